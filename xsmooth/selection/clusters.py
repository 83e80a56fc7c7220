"""Tight clusters of rows, such as repeated measures of subjects leave in the predictors."""

import numpy as np

from xsmooth.models.scaling import center_and_scale
from xsmooth.selection.copies import FEW_LEVELS, beyond_chance, components, distinct_rows

#: Fewer clusters than this are levels of the predictors, which new rows will share.
_LEAST_CLUSTERS = 15
#: In rows, where they are not equal, and as a share of the table.
_LARGEST_CLUSTER, _MOST_SHARE = 64, 0.2
#: This share of the rows must lie in clusters; 5% seem to by chance.
_LEAST_SHARE, _BY_CHANCE = 0.3, 0.05
_ROWS_SAMPLED, _LINKS = 1_000, 8


def tight_clusters(predictors: np.ndarray) -> np.ndarray | None:
    """The cluster of each row of ``predictors (n, p)``; None if they do not form tight ones.

    A subject's rows may differ in a time or a treatment, so fewer columns are tried as well.
    """
    if (clusters := _tied(predictors)) is not None:
        return clusters
    recurring = [_tied(column[:, None]) is not None for column in predictors.T]
    if any(recurring) and (clusters := _tied(predictors[:, recurring])) is not None:
        return clusters
    levels = np.array([len(np.unique(column)) for column in predictors.T])
    if levels.max() < 2 * _LEAST_CLUSTERS:
        return None
    for chosen in dict.fromkeys(tuple(levels > least) for least in (1, FEW_LEVELS)):
        points, _, inverse = distinct_rows(predictors[:, list(chosen)])
        if (clusters := _linked(points)) is not None:
            sizes = np.bincount(clusters[inverse])
            if len(sizes) >= _LEAST_CLUSTERS and sizes.max() <= _MOST_SHARE * len(inverse):
                return clusters[inverse]
    return None


def _tied(predictors: np.ndarray) -> np.ndarray | None:
    points, counts, inverse = distinct_rows(predictors)
    tied = beyond_chance(points, np.ones_like(counts), counts > 1)
    enough = len(points) >= _LEAST_CLUSTERS and counts[tied].sum() >= _LEAST_SHARE * len(inverse)
    return inverse if enough and counts.max() <= _MOST_SHARE * len(inverse) else None


def _linked(points: np.ndarray) -> np.ndarray | None:
    """Single linkage, at the typical distance beyond which a point's neighbours break off.

    For points scattered independently in D dimensions, with d_j the distance to the j-th nearest,
    the D j log(d_{j+1} / d_j) are independent and exponential. A break is one too large for that.
    """
    from scipy.spatial import KDTree

    center, scale = center_and_scale(points[None])
    points = (points - center[0]) * scale[0]
    (n, p), tree = points.shape, KDTree(points)
    sampled = points[np.lexsort(points.T)[:: -(-n // _ROWS_SAMPLED)]]
    distances = tree.query(sampled, min(_LARGEST_CLUSTER + 1, n // 2))[0][:, 1:]
    j = np.arange(1, distances.shape[1])
    jumps = j * np.diff(np.log(np.maximum(distances, 1e-150)))
    dimension = np.log(2) / max(np.median(jumps), np.log(2) / p)
    # The chances 1 / j(j + 1) add up to 1.
    breaks = dimension * jumps > np.log(j * (j + 1) / _BY_CHANCE)
    if (clustered := breaks.any(axis=1)).mean() < _LEAST_SHARE:
        return None
    radius = np.quantile(distances[clustered, breaks[clustered].argmax(axis=1)], 0.75)
    near = tree.query(points, _LINKS + 1, distance_upper_bound=radius * (1 + 1e-9))[1]
    found = np.nonzero(near < n)
    return components(found[0], near[found], n)
