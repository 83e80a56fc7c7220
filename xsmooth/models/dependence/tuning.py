"""The data on which a method should choose its smoothness.

Leave-one-out predicts a row from its twin, and so chooses to follow the noise that they share.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xsmooth.execution.arrays import constant, to_host
from xsmooth.inputs.sample import Sample
from xsmooth.models.dependence import clusters, nearness
from xsmooth.models.dependence.copies import FEW_LEVELS, distinct_rows, without_near_copies
from xsmooth.models.dependence.patches import crowded_patches
from xsmooth_backends import Array

#: Nobody is told of patches here. So chance must hardly ever make them, at this many standard
#: errors, and they hold so few points that a lumpy design loses little by them.
_SURE, _LARGEST_PATCH = 5.0, 12
#: A first look at so many rows spares most data the full search.
_GLANCED_AT = 32


def dependent_sets(
    sample: Sample, predictors: Array, responses: Array
) -> Iterator[tuple[tuple[int, int], Sample]]:
    """Each of the ``responses (sets, c, n)`` whose rows share noise, unless groups are named.

    It comes as its index, and a sample of it alone that has no copies and names its groups.
    """
    if sample.groups is not None:
        return
    host_y = to_host(responses)
    for i, (x, recurs) in enumerate(zip(to_host(predictors), _values_recur(host_y), strict=True)):
        tied = nearness.with_levels_tied(x)
        suspect = _may_be_clustered(tied)
        for j in np.flatnonzero(recurs | suspect).tolist():
            y, groups = host_y[i, j], None
            kept = without_near_copies(np.column_stack([tied, y]))
            if suspect and (groups := clusters.tight_clusters(tied[kept])) is None:
                groups = crowded_patches(
                    tied[kept], y[kept], evidence=_SURE, largest=_LARGEST_PATCH
                )
            if groups is not None or len(kept) < len(y):
                own_x, own_y = (constant(each[None, kept], predictors) for each in (x, y))
                groups = np.arange(len(kept)) if groups is None else groups
                yield (i, j), replace(sample, x=own_x, y=own_y, groups=groups[None])


def _values_recur(y: np.ndarray) -> np.ndarray:
    """``(...)`` for ``y (..., n)``: whether any are equal, or thrice as many as usual nearly so."""
    gaps = np.diff(np.sort(y))
    close = 100 * gaps[..., 2:] < (gaps[..., 1:-1] + gaps[..., :-2]) / 2
    return (gaps == 0).any(axis=-1) | (close.sum(axis=-1) > 3 + y.shape[-1] / 30)


def _may_be_clustered(predictors: np.ndarray) -> bool:
    levels = nearness.count_levels(predictors)
    if clusters.tied_clusters(predictors, levels) is not None:
        return True
    if levels.max() < 2 * clusters.LEAST_CLUSTERS:
        return False
    points = nearness.standardised(distinct_rows(predictors[:, levels > FEW_LEVELS]).rows)
    points = points[nearness.central(points)]
    (n, p), lengths = points.shape, np.vecdot(points, points)
    some = slice(None, None, -(-n // _GLANCED_AT))
    squares = np.sort(lengths[some, None] + lengths - 2 * points[some] @ points.T)
    distances = squares[:, 1 : min(clusters.LARGEST_CLUSTER, n // 3) + 1].clip(1e-14) ** 0.5
    jumps = nearness.jumps(distances, p)
    breaks = (nearness.chances_of(jumps) < clusters.BY_CHANCE).any(axis=1)
    # Overlapping subjects leave no break, but many jumps that are a little above their mean of 1.
    excess = (jumps - 1) @ (1 / np.arange(1, distances.shape[1]).clip(distances.shape[1] // 8))
    return breaks.mean() > clusters.LEAST_SHARE / 2 or nearness.in_standard_errors(excess) > 2
