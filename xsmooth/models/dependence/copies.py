"""Rows that repeat more often than chance explains. Held out apart, each gives its twin away."""

from typing import NamedTuple

import numpy as np

from xsmooth.models.dependence.nearness import central, chances_of, jumps, standardised, tree_of

#: Columns that depend on each other make a row recur more often than `_matches` expects.
_MARGIN = 3
_LEAST_LIKELY = 1e-3
#: A column with up to so many values has levels, and so has a table with fewer different rows.
FEW_LEVELS, _LEAST_ROWS = 12, 8
#: So many counts are all even by chance in under 0.1% of tables. Equal counts may also be a
#: balanced experiment on a few levels, so it takes more of those.
_UNEQUAL_COUNTS, _EQUAL_COUNTS = 10, 30
#: One row that makes up more of the table than this is a level of it, as all zeros often is.
_MODAL_SHARE = 0.1
#: A row may have so many near copies. This share of those found may be chance, and it takes
#: so many rows to show that there are any.
_MOST_NEAR, _FALSE_SHARE, _LEAST_NEAR = 4, 0.05, 8


class Distinct(NamedTuple):
    """The different rows of a table."""

    #: ``(d, columns)`` and ``(d,)``: each row, and how often it occurs.
    rows: np.ndarray
    counts: np.ndarray
    #: ``(n,)``: which of them each row of the table is.
    inverse: np.ndarray


def distinct_rows(table: np.ndarray) -> Distinct:
    inverse = np.zeros(len(table), np.int64)
    for column in table.T:
        values, codes = np.unique(column, return_inverse=True)
        inverse = np.unique(inverse * len(values) + codes, return_inverse=True)[1]
        if inverse.max() + 1 == len(table):
            break
    _, first, counts = np.unique(inverse, return_index=True, return_counts=True)
    return Distinct(table[first], counts, inverse)


def originals(table: np.ndarray) -> np.ndarray:
    """For each row of ``table (n, columns)``, the row that it is a copy of, or else itself."""
    n = len(table)
    rows, counts, inverse = distinct_rows(table)
    if len(rows) == n:
        return np.arange(n)
    # A table that was pasted several times over has counts with a common factor.
    needed = _UNEQUAL_COUNTS if np.ptp(counts) else _EQUAL_COUNTS
    kept = counts // np.gcd.reduce(counts) if len(rows) >= needed else counts
    modal = kept > max(_MODAL_SHARE * kept.sum(), 3 * np.median(kept))
    kept = np.where(beyond_chance(rows, kept, kept > 1) & ~modal, 1, kept)
    order = np.argsort(inverse, kind="stable")
    start = (np.cumsum(counts) - counts)[inverse]
    return order[start + (np.argsort(order) - start) % kept[inverse]]


def without_near_copies(table: np.ndarray) -> np.ndarray:
    """The rows of ``table (n, columns)`` that are left when copies and near copies count once."""
    rows, _, inverse = distinct_rows(table)
    kept = np.unique(originals(table)) if len(rows) < len(table) else np.arange(len(table))
    if len(rows) < 2 * _LEAST_NEAR:
        return kept
    points = standardised(rows)
    examined = central(points)
    links = _links_to_near_copies(points[examined])
    if not links[0].size:
        return kept
    if len(examined) < len(points):
        links = _links_to_near_copies(points)
    first = np.unique(components(*links, len(points)), return_index=True)[1]
    return kept[np.isin(inverse[kept], first)]


def _links_to_near_copies(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that lie too close together for chance, by Benjamini and Hochberg's rule."""
    (n, p), (distances, near) = points.shape, tree_of(points).query(points, _MOST_NEAR + 2)
    chances = chances_of(jumps(distances[:, 1:], p))
    ordered = np.sort(chances.min(axis=1))
    passed = (ordered <= _FALSE_SHARE * np.arange(1, n + 1) / n)[_LEAST_NEAR - 1 :]
    breaks = chances <= ordered[_LEAST_NEAR - 1 :][passed].max(initial=-1)
    own, rank = np.nonzero(np.logical_or.accumulate(breaks[:, ::-1], axis=1)[:, ::-1])
    return own, near[own, rank + 1]


def groups_with_copies_joined(table: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A subject that was pasted in again under a new name is still the same subject."""
    # Within a group, equal rows are no sign of anything.
    once = distinct_rows(np.column_stack([table, groups])).rows
    rows, counts, inverse = distinct_rows(once[:, :-1])
    shared = (counts > 1) & (counts <= max(_MODAL_SHARE * groups.max(), 3))
    copied = beyond_chance(rows, counts, shared)[inverse]
    own, count = once[copied, -1].astype(np.int64), groups.max() + 1
    parts = components(own, count + inverse[copied], count + len(rows))
    return np.unique(parts[groups], return_inverse=True)[1]


def components(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """A number for each of ``size`` items, equal where links from ``first`` to ``second`` join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def beyond_chance(rows: np.ndarray, counts: np.ndarray, recur: np.ndarray) -> np.ndarray:
    """Which of the distinct ``rows`` ``recur`` without cause, if far more do than chance allows."""
    from scipy.special import pdtrc

    if not recur.any() or len(rows) < _LEAST_ROWS:
        return np.zeros_like(recur)
    matches = _matches(rows, counts)
    found, expected = recur.sum(), -np.expm1(-matches).sum()
    suspect = found > _MARGIN * expected and pdtrc(found - 1, expected) < _LEAST_LIKELY
    return recur & (matches < 1) & suspect


def _variables(rows: np.ndarray) -> list[np.ndarray]:
    """The columns that vary. 0-1 columns that exclude each other are one category."""
    variables, categories = [], list[np.ndarray]()
    for column in rows.T[np.ptp(rows, axis=0) > 0]:
        marked = column == column.max()
        if not np.all(marked | (column == column.min())):
            variables.append(column)
        elif free := [each for each in categories if not each[marked].any()]:
            free[0][marked] = free[0].max() + 1
        else:
            categories.append(marked.astype(float))
    return variables + categories


def _matches(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How many others would equal each row by chance: the larger of two estimates.

    One takes the columns as independent. The other counts near misses, the rows that differ in a
    single column, and multiplies by the odds of a tie in that column.
    """
    # Columns that rise or fall together, as a dose and its log do, tie together and count once.
    columns: dict[bytes, tuple[float, np.ndarray]] = {}
    for column in _variables(rows):
        values, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
        order = min(codes.tobytes(), (len(values) - 1 - codes).tobytes())
        tie = max(_chance_of_a_tie(values, sizes), columns.get(order, (0,))[0])
        columns[order] = tie, codes
    ties = np.array([tie for tie, _ in columns.values()])
    matches = np.full(len(rows), counts.sum() * ties.prod())
    # A row's key is a sum of random numbers, so that one column is taken out by subtraction.
    draw = np.random.default_rng(0).bit_generator.random_raw
    parts = [draw(codes.max() + 1)[codes] for _, codes in columns.values()]
    keys = np.sum(parts, axis=0)
    for part, tie in zip(parts, ties, strict=True):
        alike = np.unique(keys - part, return_inverse=True)[1]
        near = np.bincount(alike, counts)[alike] - counts
        matches = np.maximum(matches, near * tie / (1 - tie))
    return matches


def _chance_of_a_tie(values: np.ndarray, sizes: np.ndarray) -> float:
    """As seen among distinct rows, or as the spacing implies: 1/L for L evenly spaced levels."""
    gaps = np.diff(values)
    seen = sizes @ (sizes - 1.0) / (sizes.sum() * (sizes.sum() - 1.0))
    evenness = 1 if len(values) <= FEW_LEVELS else gaps.min() / np.median(gaps)
    return max(seen, evenness / len(values))
