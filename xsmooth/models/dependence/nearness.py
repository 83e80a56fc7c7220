"""Rows that lie nearer to each other than scattered points would, in tables ``(n, p)``."""

from typing import Any

import numpy as np

#: A search for dependence looks at so many rows at most.
MOST_EXAMINED = 1_000


def tree_of(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False)


def standardised(table: np.ndarray) -> np.ndarray:
    """The columns that vary, each with the standard deviation 1."""
    ranges = np.ptp(table, axis=0)
    shares = (table - table.min(axis=0))[:, ranges > 0] / ranges[ranges > 0]
    return shares / shares.std(axis=0)


def central(points: np.ndarray) -> np.ndarray:
    """The `MOST_EXAMINED` rows about the middle. A sample of rows would part them from twins."""
    if len(points) <= MOST_EXAMINED:
        return np.arange(len(points))
    offsets = points - np.median(points, axis=0)
    return np.sort(np.argpartition(np.vecdot(offsets, offsets), MOST_EXAMINED)[:MOST_EXAMINED])


def count_levels(table: np.ndarray) -> np.ndarray:
    return 1 + np.count_nonzero(np.diff(np.sort(table, axis=0), axis=0), axis=0)


def in_standard_errors(values: np.ndarray) -> float:
    return float(values.mean() * len(values) ** 0.5 / max(values.std(), 1e-12))


def jumps(distances: np.ndarray, p: int) -> np.ndarray:
    """The D j log(d_{j+1} / d_j), where d_j is the j-th of the increasing ``distances (m, k)``.

    For points scattered independently in D ≤ p dimensions, they are independent and exponential.
    """
    steps = np.arange(1, distances.shape[1]) * np.diff(np.log(np.maximum(distances, 1e-150)))
    median = np.partition(steps, steps.size // 2, axis=None)[steps.size // 2]
    return steps * (np.log(2) / max(median, np.log(2) / p))


def chances_of(jumps: np.ndarray) -> np.ndarray:
    """Of a jump so large at any j, as the 1 / j(j + 1) add up to 1."""
    j = np.arange(1, jumps.shape[1] + 1)
    return j * (j + 1) * np.exp(-jumps)


def with_levels_tied(table: np.ndarray) -> np.ndarray:
    """The table with each column of jittered levels put back on them."""
    table, trimmed = table.copy(), len(table) // 20
    ordered = np.sort(table, axis=0)
    # Levels leave many narrow gaps, and a few far wider ones that take up most of the range.
    gaps = np.sort(np.diff(ordered[trimmed : len(table) - trimmed], axis=0), axis=0)
    covered, many = gaps.cumsum(axis=0), len(gaps) // 3
    parts = ((gaps[1:] > 4 * gaps[:-1]) & (covered[:-1] < covered[-1:] / 3))[many:]
    for j in np.flatnonzero(parts.any(axis=0)):
        widest_within = 2 * gaps[many + parts[:, j].argmax(), j]
        levels = ordered[np.diff(ordered[:, j], prepend=-np.inf) > widest_within, j]
        table[:, j] = levels[np.searchsorted(levels, table[:, j], side="right") - 1]
    return table
