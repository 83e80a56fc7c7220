"""Subjects that overlap in the predictors. They cannot be told apart, but patches hold a few."""

import numpy as np

from xsmooth.models.dependence.clusters import LARGEST_CLUSTER, LEAST_CLUSTERS
from xsmooth.models.dependence.copies import FEW_LEVELS, distinct_rows
from xsmooth.models.dependence.nearness import (
    central,
    count_levels,
    in_standard_errors,
    standardised,
    tree_of,
)

#: Longer steps would stray from the data, and shorter ones stay among a subject's rows.
_STEP, _PLACES_PER_ROW = 0.4, 4


def crowded_patches(
    predictors: np.ndarray, y: np.ndarray, *, evidence: float, largest: int = LARGEST_CLUSTER
) -> np.ndarray | None:
    """The patch of each row, if rows crowd together and neighbours share more than those beyond.

    Either alone is ordinary: a lumpy design crowds, and a steep curve makes neighbours alike.
    The crowding must reach ``evidence`` standard errors. A patch has up to ``largest`` points.
    """
    levels = count_levels(predictors)
    if levels.max() < 2 * LEAST_CLUSTERS:
        return None
    points, counts, inverse = distinct_rows(predictors[:, levels > FEW_LEVELS])
    points, means = standardised(points), np.bincount(inverse, y) / counts
    # Rows that pile up at a floor or a ceiling, as zeros do, crowd without being subjects.
    inner = np.flatnonzero(((points > points.min(axis=0)) & (points < points.max(axis=0))).all(1))
    if len(inner) < 2 * LEAST_CLUSTERS:
        return None
    examined = inner[central(points[inner])]
    if not _crowded_and_alike(points[examined], means[examined], evidence):
        return None
    return _patches(points, min(len(points) // LEAST_CLUSTERS, largest))[inverse]


def _crowded_and_alike(points: np.ndarray, y: np.ndarray, evidence: float) -> bool:
    """An independent row has no closer neighbours than any place nearby has.

    Those places are reached by steps from one neighbour toward another, which follow the shape
    of the data, and are reflected at its limits.
    """
    n, tree, low, high = len(points), tree_of(points), points.min(axis=0), points.max(axis=0)
    k, own = min(LARGEST_CLUSTER, n // 3), np.arange(n)[:, None]
    distances, near = tree.query(points, k + 1)
    differences = np.abs(y[near] - y[own])
    likeness = np.sign(differences[:, k // 4 : k // 2] - differences[:, 1:2]).mean(axis=1)
    if in_standard_errors(likeness) < 2:
        return False
    at_rows, crowding = _far_over_near(distances[:, 1:]), np.zeros(n)
    draws = np.random.default_rng(0).integers(k + 1, size=(_PLACES_PER_ROW, 2, n))
    for done, ranks in enumerate(draws, 1):
        start, end = points[near[own.T, ranks]]
        places = high - np.abs(high - low - np.abs(points + _STEP * (end - start) - low))
        beside, found = tree.query(places, k + 1)
        crowding += at_rows - _far_over_near(np.sort(np.where(found == own, np.inf, beside))[:, :k])
        if in_standard_errors(crowding) < evidence * done / _PLACES_PER_ROW:
            return False
    return True


def _far_over_near(distances: np.ndarray) -> np.ndarray:
    """The log ratio of the farther half of the ``distances (n, k)`` to the nearest eighth."""
    k, logs = distances.shape[1], np.log(np.maximum(distances, 1e-150))
    return logs[:, k // 2 :].mean(axis=1) - logs[:, : k // 8].mean(axis=1)


def _patches(points: np.ndarray, most: int) -> np.ndarray:
    """Numbers for patches of up to ``most`` neighbouring rows, cut apart at wide gaps."""
    numbers, pending, count = np.zeros(len(points), np.int64), [np.arange(len(points))], 0
    while pending:
        rows = pending.pop()
        if len(rows) <= most:
            numbers[rows], count = count, count + 1
            continue
        along = points[rows, points[rows].std(axis=0).argmax()]
        order, least = np.argsort(along, kind="stable"), max(len(rows) // 4, 1)
        cut = least + np.diff(along[order][least - 1 : len(rows) - least + 1]).argmax()
        pending += [rows[order[:cut]], rows[order[cut:]]]
    return numbers
