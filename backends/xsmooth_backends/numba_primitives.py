"""Numba's forms of the primitives that xsmooth defines, and documents, under the same names.

Numba checks no bounds, so an index that came from data is first cut to its table. An unsigned one
also spares the test for counting from the end.
"""

from typing import Any

import numpy as np

from xsmooth_backends.base import Array
from xsmooth_backends.choice import backend_of
from xsmooth_backends.numba_compiling import jit
from xsmooth_backends.numba_lanes import LANES, add_multiple, load, store, zeros

_PIECE = 2**19
_UNCHANGED = np.array([[0.0, 1.0]])


def _plain(array: Array) -> Array:
    """Contiguous and writable, since each other kind of array would be compiled for again."""
    return array if array.flags.carray else array.copy()


@jit
def _row(array: Array, row: int) -> Array:
    return array[min(row, len(array) - 1)]


@jit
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
    totals = np.zeros((max(len(points.first), 0 if values is None else len(values)), size))
    _spread(points.first, points.shares, None if values is None else _plain(values), totals)
    return totals


@jit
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
    rows, size = first.shape
    results = tuple([np.empty((max(rows, len(table)), size)) for table in tables])
    for table, found in zip(tables, results, strict=True):
        _interpolate(first, shares, _plain(table), found)
    return results


@jit
def _bin_linearly(x: Array, origin: Array, per_length: Array, values: Array, bins: Array) -> None:
    """Each node's sum and count lie side by side, so a point touches one stretch of memory."""
    last, slots, shares = np.uint64(bins.shape[1] - 2), np.empty(256, np.int64), np.empty(256)
    for row in range(len(bins)):
        low, factor, own = origin[row, 0], per_length[row, 0], bins[row].reshape(-1)
        for start in range(0, x.shape[1], 256):
            places, terms = x[row, start : start + 256], values[row, start : start + 256]
            for point in range(len(places)):  # Apart, this loop can use vector instructions.
                position = (places[point] - low) * factor
                left = np.floor(position)
                slots[point] = 2 * np.int64(min(np.uint64(np.int64(left)), last))
                shares[point] = position - left
            for point in range(len(places)):
                slot, right_share, value = slots[point], shares[point], terms[point]
                own[np.uint64(slot)] += (1 - right_share) * value
                own[np.uint64(slot + 1)] += 1 - right_share
                own[np.uint64(slot + 2)] += right_share * value
                own[np.uint64(slot + 3)] += right_share


def bin_linearly(x: Array, origin: Array, per_length: Array, values: Array, *, size: int) -> Any:
    bins = np.zeros((len(x), size, 2))
    columns = (np.full((len(x), 1), each) for each in (origin, per_length))
    _bin_linearly(_plain(x), *columns, _plain(values), bins)
    return bins[..., 0].copy(), bins[..., 1].copy()


@jit
def _slide(
    values: Array,
    one: Array,
    two: Array,
    three: Array,
    four: Array,
    count: int,
    nodes: Array,
    found: Array,
) -> None:
    """The first ``count`` of four filters, which are even, odd, even and odd."""
    size, margin = values.shape[1], one.shape[1] + LANES
    extended, sums = np.zeros(size + 2 * margin), np.empty((4, size + LANES))
    for row in range(found.shape[1]):
        source, first, second = _row(values, row), _row(one, row), _row(two, row)
        third, fourth, reach = _row(three, row), _row(four, row), len(first)
        for node in range(size):
            extended[np.uint64(margin + node)] = source[node]
        while reach > 1 and not (
            first[reach - 1] or second[reach - 1] or third[reach - 1] or fourth[reach - 1]
        ):
            reach -= 1
        for node in range(0, size, LANES):
            here, b, d = load(extended, margin + node), zeros(), zeros()
            a, c = add_multiple(b, first[0], here), add_multiple(d, third[0], here)
            for tap in range(1, min(reach, max(node + LANES, size - node))):
                ahead = load(extended, margin + node + tap)
                behind = load(extended, margin + node - tap)
                even, odd = add_multiple(ahead, 1.0, behind), add_multiple(ahead, -1.0, behind)
                a, b = add_multiple(a, first[tap], even), add_multiple(b, second[tap], odd)
                if count > 2:
                    c, d = add_multiple(c, third[tap], even), add_multiple(d, fourth[tap], odd)
            for k, lanes in enumerate((a, b, c, d)):
                store(sums, k * sums.shape[1] + node, lanes)
        for k in range(count):
            for place in range(found.shape[2]):
                found[k, row, place] = sums[k, place] if nodes is None else sums[k, nodes[place]]


def slide_directly(values: Array, taps: Any, nodes: Array | None) -> tuple[Array, ...]:
    values, filters = _plain(values), [*map(_plain, taps)]
    size = values.shape[1] if nodes is None else len(nodes)
    found = np.empty((len(taps), max(len(values), *map(len, taps)), size))
    for k in range(0, len(taps), 4):
        _slide(values, *(filters[k:] * 4)[:4], min(len(taps) - k, 4), nodes, found[k:])
    return tuple([found[k] for k in range(len(taps))])


@jit
def _scan(values: Array, start: int, stop: int, line: Array, copy: Array | None) -> Array:
    """Columns: the least, greatest, sum and sum of squares of the values less a centre, times a
    factor. They are kept for 128 interleaved parts of a row, to suit vector instructions."""
    found, parts = np.empty((4, len(values), 1)), np.empty((4, min(stop - start, 128)))
    lows, highs, totals, squares = parts[0], parts[1], parts[2], parts[3]
    for row in range(len(values)):
        centre, factor = _row(line, row)
        for k in range(len(lows)):
            lows[k], highs[k], totals[k], squares[k] = np.inf, -np.inf, 0.0, 0.0
        for first in range(start, stop, len(lows)):
            for k in range(min(len(lows), stop - first)):
                value = (values[row, np.uint64(first + k)] - centre) * factor
                lows[k], highs[k] = np.minimum(lows[k], value), np.maximum(highs[k], value)
                totals[k], squares[k] = totals[k] + value, squares[k] + value * value
                if copy is not None:
                    copy[row, np.uint64(first + k)] = value
        found[:, row, 0] = lows.min(), highs.max(), totals.sum(), squares.sum()
    return found


def _scanned(values: Array, line: Array, copy: Array | None) -> Array:
    """Long rows in pieces, on all cores."""
    values, size = _plain(values), values.shape[1]
    if size <= _PIECE:
        return _scan(values, 0, size, line, copy)
    # Threads that wrote side by side would wait for the same new pages of memory.
    shares = np.array_split(range(0, size, _PIECE), (backend := backend_of(values)).threads)

    def scan(starts: Array) -> list[Array]:
        return [_scan(values, start, min(start + _PIECE, size), line, copy) for start in starts]

    pieces = np.array([piece for share in backend.map(scan, shares) for piece in share])
    return pieces.min(0)[0], pieces.max(0)[1], *pieces.sum(0)[2:]


def ends_and_total(values: Array) -> tuple[Array, ...]:
    return tuple(_scanned(values, _UNCHANGED, None)[:3])


def copy_and_ends(values: Array) -> tuple[Array, ...]:
    return (copy := np.empty(values.shape)), *_scanned(values, _UNCHANGED, copy)[:2]


def rescaled_and_energy(values: Array, centre: Array, factor: Array) -> tuple[Array, Array]:
    copy = np.empty(values.shape)
    return copy, _scanned(values, np.concatenate([centre, factor], axis=1), copy)[3]


@jit
def _sum_windows(table: Array, first: Array, weights: Array, v: Array | None, sums: Array) -> None:
    width, size = weights.shape[1:]
    last, terms = np.uint64(table.shape[1] - width), np.empty(size)
    for row in range(len(table)):
        starts, entries, own = _row(first, row), table[row], min(row, len(weights) - 1)
        for step in range(width):
            for place in range(size):
                entry = entries[min(np.uint64(starts[place]), last) + np.uint64(step)]
                terms[place] = entry * weights[own, step, place]
            for power in range(len(sums)):
                totals = sums[power, row]
                for place in range(size):
                    totals[place] += terms[place]
                    if v is not None:
                        terms[place] *= v[own, step, place]


def sums_in_windows(
    table: Array, first: Array, filters: Any, v: Array = None, *, order: int = 0
) -> list[Array]:
    def flat(array: Array, axes: int) -> Array:
        return None if array is None else _plain(array).reshape(*array.shape[:axes], -1)

    sums = np.zeros((len(filters), order + 1, len(table), first[0].size))
    for weights, own in zip(filters, sums, strict=True):
        _sum_windows(_plain(table), flat(first, 1), flat(weights, 2), flat(v, 2), own)
    return list(sums.reshape(-1, len(table), *first.shape[1:]))


@jit
def _run(values: Array, greatest: bool) -> None:
    for levels in values:
        for step in range(1, len(levels)):
            own, before = (
                (levels[-1 - step], levels[-step]) if greatest else (levels[step], levels[step - 1])
            )
            for k in range(len(own)):
                own[k] = (
                    np.maximum(own[k], before[k]) if greatest else np.minimum(own[k], before[k])
                )


def running_extreme(values: Array, *, greatest: bool) -> Array:
    _run(values := values.copy(), greatest)
    return values


@jit
def _running_powers(values: Array, z: Array, found: Array) -> None:
    """Two powers at a time, since each sum must wait for its last addition."""
    terms = np.empty(z.shape[1])
    for row in range(len(z)):
        for place in range(len(terms)):
            terms[place] = values[row, place]
        for power in range(0, len(found), 2):
            lower = higher = 0.0
            for place in range(len(terms)):
                term, factor = terms[place], z[row, place]
                lower, higher = lower + term, higher + term * factor
                found[power, row, place], found[power + 1, row, place] = lower, higher
                terms[place] = term * factor * factor


def running_powers(values: Array, z: Array, *, count: int) -> tuple[Array, ...]:
    found = np.empty((count + count % 2, *z.shape))
    _running_powers(_plain(values), _plain(z), found)
    return tuple(found[:count])


@jit
def _scatter(values: Array, index: Array, totals: Array) -> None:
    last = np.uint64(totals.shape[1] - 1)
    for row, own in enumerate(totals):
        for level in range(max(values.shape[1], index.shape[1])):
            terms, slots = _row(_row(values, row), level), _row(_row(index, row), level)
            for place in range(len(slots)):
                own[min(np.uint64(slots[place]), last)] += terms[min(place, len(terms) - 1)]


def scattered(values: Array, index: Array, *, size: int) -> Array:
    totals = np.zeros((max(len(values), len(index)), size))
    arrays = (_plain(each if each.ndim == 3 else each[:, None]) for each in (values, index))
    _scatter(*arrays, totals)
    return totals


@jit
def _sum_between(values: Array, start: Array, stop: Array, sums: Array) -> None:
    running, last = np.zeros(values.shape[1] + 1), np.uint64(values.shape[1])
    for row, own in enumerate(sums):
        total = 0.0
        for place in range(values.shape[1]):
            running[place + 1] = total = total + values[row, place]
        for k in range(len(own)):
            low, high = min(np.uint64(start[k]), last), min(np.uint64(stop[k]), last)
            own[k] = running[high] - running[low]


def sums_between(values: Array, start: Array, stop: Array) -> Array:
    sums = np.empty((len(values), start.size))
    _sum_between(_plain(values), _plain(start).ravel(), _plain(stop).ravel(), sums)
    return sums.reshape(-1, *start.shape[1:])


@jit
def _search(ordered: Array, values: Array, right: bool, found: Array) -> None:
    """A value often lies in the same gap as the last."""
    for row, own in enumerate(ordered):
        k = 0
        for place, value in enumerate(values[row]):
            if not (0 < k < len(own) and own[k - 1] < value < own[k]):
                k = np.searchsorted(own, value, "right") if right else np.searchsorted(own, value)
            found[row, place] = k


def search_rows(ordered: Array, values: Array, right: bool) -> Array:
    found = np.empty(values.shape, np.int64)
    _search(_plain(ordered), _plain(values), right, found)
    return found


_FORMS: list[Any] = [spread, interpolate, bin_linearly, slide_directly, running_powers]
_FORMS += [ends_and_total, copy_and_ends, rescaled_and_energy]
_FORMS += [sums_in_windows, running_extreme, scattered, sums_between]
FORMS = {each.__name__: each for each in _FORMS}
