"""Numba's forms of the primitives that xsmooth defines, and documents, under the same names."""

from typing import Any

import numpy as np

from xsmooth_backends.base import Array
from xsmooth_backends.fusion.loops import jit

#: The order of a sum's terms is free, so that it can use vector instructions.
_ANY_ORDER = {"reassoc", "contract"}


def _plain(array: Array) -> Array:
    """Contiguous and writable, since each other kind of array would be compiled for again."""
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy()


def _rows(*arrays: Array) -> int:
    return max(len(each) for each in arrays if each is not None)


@jit()
def _row(array: Array, row: int) -> Array:
    return array[min(row, len(array) - 1)]


@jit()
def _spread(first: Array, shares: Any, values: Array, totals: Array) -> None:
    last = np.uint64(totals.shape[1] - len(shares))
    for row in range(len(totals)):
        own = min(row, len(first) - 1)
        for point in range(first.shape[1]):
            node = np.int64(min(np.uint64(first[own, point]), last))
            value = 1.0 if values is None else values[min(row, len(values) - 1), point]
            for offset in range(len(shares)):
                totals[row, np.uint64(node + offset)] += shares[offset][own, point] * value


def spread(points: Any, values: Array | None, *, size: int) -> Array:
    totals = np.zeros((_rows(points.first, values), size))
    _spread(points.first, points.shares, None if values is None else _plain(values), totals)
    return totals


@jit()
def _interpolate(first: Array, shares: Any, table: Array, found: Array) -> None:
    last = np.uint64(table.shape[1] - len(shares))
    for row in range(len(found)):
        own, entries = min(row, len(first) - 1), _row(table, row)
        for point in range(first.shape[1]):
            node, total = np.int64(min(np.uint64(first[own, point]), last)), 0.0
            for offset in range(len(shares)):
                total += shares[offset][own, point] * entries[np.uint64(node + offset)]
            found[row, point] = total


def interpolate(points: Any, tables: tuple[Array, ...]) -> tuple[Array, ...]:
    first, shares = points
    results = tuple(np.empty((_rows(first, table), first.shape[1])) for table in tables)
    for table, found in zip(tables, results, strict=True):
        _interpolate(first, shares, _plain(table), found)
    return results


@jit(fastmath=_ANY_ORDER)
def _slide(values: Array, even: Array, odd: Array, evens: Array, odds: Array) -> None:
    """An even and an odd filter at once, four taps a pass."""
    size, taps = values.shape[1], even.shape[1]
    margin = taps + 4
    extended, weights = np.zeros(size + 2 * margin), np.zeros((2, margin))
    for row in range(len(evens)):
        for node in range(size):
            extended[margin + node] = _row(values, row)[node]
        reach = 0
        for tap in range(taps):
            weights[0, tap], weights[1, tap] = _row(even, row)[tap], _row(odd, row)[tap]
            reach = tap + 1 if weights[0, tap] != 0 or weights[1, tap] != 0 else reach
        weights[0, 0] /= 2
        sums, differences = evens[row], odds[row]
        for start in range(0, min(reach, size), 4):
            a, b, c, d = weights[0, start : start + 4]
            e, f, g, h = weights[1, start : start + 4]
            ahead, behind = extended[margin + start :], extended[margin - start - 3 :]
            for j in range(size):
                p, q, r, s = ahead[j], ahead[j + 1], ahead[j + 2], ahead[j + 3]
                t, u, v, w = behind[j + 3], behind[j + 2], behind[j + 1], behind[j]
                sums[j] += a * (p + t) + b * (q + u) + c * (r + v) + d * (s + w)
                differences[j] += e * (p - t) + f * (q - u) + g * (r - v) + h * (s - w)


def slide_directly(values: Array, taps: Any, nodes: Array | None) -> tuple[Array, ...]:
    values, filters = _plain(values), [_plain(each) for each in (*taps, taps[-1])]
    sums = np.zeros((len(filters), _rows(values, *taps), values.shape[1]))
    for k in range(0, len(taps), 2):
        _slide(values, filters[k], filters[k + 1], sums[k], sums[k + 1])
    return tuple(each if nodes is None else each.take(nodes, axis=1) for each in sums[:-1])


FORMS = {each.__name__: each for each in (spread, interpolate, slide_directly)}
