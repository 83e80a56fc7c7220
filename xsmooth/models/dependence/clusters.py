"""Tight clusters of rows, such as repeated measures of subjects leave in the predictors."""

import numpy as np

from xsmooth.models.dependence.copies import FEW_LEVELS, beyond_chance, components, distinct_rows
from xsmooth.models.dependence.nearness import (
    MOST_EXAMINED,
    chances_of,
    count_levels,
    jumps,
    standardised,
    tree_of,
)

#: Fewer clusters than this are levels of the predictors, which new rows will share.
LEAST_CLUSTERS = 15
#: In rows, where they are not equal, and as a share of the table.
LARGEST_CLUSTER, _MOST_SHARE = 64, 0.2
#: This share of the rows must lie in clusters; 5% seem to by chance.
LEAST_SHARE, BY_CHANCE = 0.3, 0.05
_LINKS = 8


def tight_clusters(predictors: np.ndarray) -> np.ndarray | None:
    """The cluster of each row of ``predictors (n, p)``; None if they do not form tight ones.

    A subject's rows may differ in a time or a treatment, so fewer columns are tried as well.
    """
    levels = count_levels(predictors)
    if (clusters := tied_clusters(predictors, levels)) is not None:
        return clusters
    if levels.max() < 2 * LEAST_CLUSTERS:
        return None
    for chosen in dict.fromkeys(tuple(levels > least) for least in (1, FEW_LEVELS)):
        points, _, inverse = distinct_rows(predictors[:, list(chosen)])
        if (clusters := _linked(standardised(points))) is not None:
            sizes = np.bincount(clusters[inverse])
            if len(sizes) >= LEAST_CLUSTERS and sizes.max() <= _MOST_SHARE * len(inverse):
                return clusters[inverse]
    return None


def tied_clusters(predictors: np.ndarray, levels: np.ndarray) -> np.ndarray | None:
    """Those of `tight_clusters` whose rows are equal, in all columns or in the ones that recur."""
    possible = levels <= (1 - LEAST_SHARE / 2) * len(predictors)
    if possible.all() and (clusters := _tied(predictors)) is not None:
        return clusters
    possible &= levels >= LEAST_CLUSTERS
    recurring = [j for j in np.flatnonzero(possible) if _tied(predictors[:, [j]]) is not None]
    return _tied(predictors[:, recurring]) if recurring else None


def _tied(predictors: np.ndarray) -> np.ndarray | None:
    points, counts, inverse = distinct_rows(predictors)
    if len(points) < LEAST_CLUSTERS or counts.max() > _MOST_SHARE * len(inverse):
        return None
    tied = beyond_chance(points, np.ones_like(counts), counts > 1)
    return inverse if counts[tied].sum() >= LEAST_SHARE * len(inverse) else None


def _linked(points: np.ndarray) -> np.ndarray | None:
    """Single linkage, at the typical distance beyond which a point's neighbours break off."""
    (n, p), tree = points.shape, tree_of(points)
    sampled = points[:: -(-n // MOST_EXAMINED)]
    distances = tree.query(sampled, min(LARGEST_CLUSTER + 1, n // 2))[0][:, 1:]
    breaks = chances_of(jumps(distances, p)) < BY_CHANCE
    if (clustered := breaks.any(axis=1)).mean() < LEAST_SHARE:
        return None
    radius = np.quantile(distances[clustered, breaks[clustered].argmax(axis=1)], 0.75)
    near = tree.query(points, _LINKS + 1, distance_upper_bound=radius * (1 + 1e-9))[1]
    found = np.nonzero(near < n)
    return components(found[0], near[found], n)
