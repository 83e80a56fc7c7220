"""Nearest points by a k-d tree that Numba compiles.

It outruns SciPy's by measuring a whole leaf with vector instructions, and by keeping no heap:
near points collect in a buffer, which is cut back to the best ones whenever it fills.
"""

import numpy as np

from xsmooth_backends.numba_compiling import jit

_LEAF_SIZE = 64


class NumbaTree:
    """An index of the first ``count`` rows of ``points (n, p)``."""

    def __init__(self, points: np.ndarray, count: int) -> None:
        points = np.asarray_chkfinite(points[:count], np.float64, order="C")
        leaves = 1 << (max(count - 1, 0) // _LEAF_SIZE).bit_length()
        # Node i has the children 2i and 2i + 1. Leaves fill from the left; the rest stay empty.
        self._rows = np.arange(count)
        self._boxes = np.empty((2 * leaves, 2, points.shape[1]))
        _build(points, self._rows, self._boxes)
        nowhere = np.full((-count % _LEAF_SIZE, points.shape[1]), np.inf)
        filled = np.concatenate([points[self._rows], nowhere])
        self._leaves = filled.reshape(-1, _LEAF_SIZE, points.shape[1]).swapaxes(1, 2).copy()

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For ``queries (m, p)``: the ``count`` nearest rows, and the distance to the farthest."""
        # Nothing is found at a distance whose square overflows.
        queries = np.asarray_chkfinite(np.clip(queries, -1e150, 1e150), np.float64, order="C")
        found, bounds = np.zeros((len(queries), count), np.int64), np.empty(len(queries))
        _search(self._leaves, self._boxes, queries, found, bounds)
        return self._rows[found], np.sqrt(bounds)


@jit
def _select(keys: np.ndarray, rows: np.ndarray, size: int, rank: int) -> float:
    """Move the key of this ``rank`` to its place, and lesser ones before it. ``rows`` follow."""
    start, stop = 0, size
    while True:
        pivot, split = keys[(start + stop) // 2], start
        for i in range(start, stop):  # Always swapping costs less than a branch that is a toss-up.
            one, other = np.uint64(i), np.uint64(split)  # Unsigned, they need no test of the sign.
            key, row = keys[one], rows[one]
            keys[one], rows[one], keys[other], rows[other] = keys[other], rows[other], key, row
            split += key < pivot
        if rank < split:
            stop = split
        elif split > start:
            start = split
        else:  # The pivot is the least, so set all its equals aside.
            for i in range(split, stop):
                if not keys[i] > pivot:
                    keys[i], keys[start] = keys[start], keys[i]
                    rows[i], rows[start] = rows[start], rows[i]
                    start += 1
            if rank < start:
                return pivot


@jit
def _build(points: np.ndarray, rows: np.ndarray, boxes: np.ndarray) -> None:
    """Bound each node's rows by a box, and divide them across its longest side."""
    keys, first, room = np.empty(len(rows)), 1, len(boxes) // 2 * _LEAF_SIZE
    for node in range(1, len(boxes)):
        if node == 2 * first:
            first, room = node, room // 2
        start = (node - first) * room
        stop = min(start + room, len(rows))
        longest, length = 0, 0.0
        for axis in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                low, high = min(low, points[rows[i], axis]), max(high, points[rows[i], axis])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if high - low > length:
                longest, length = axis, high - low
        if room > _LEAF_SIZE and stop - start > room // 2:
            for i in range(start, stop):
                keys[i - start] = points[rows[i], longest]
            _select(keys, rows[start:stop], stop - start, room // 2)


@jit
def _search(
    leaves: np.ndarray,
    boxes: np.ndarray,
    queries: np.ndarray,
    found: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill in each query's nearest places in the ``leaves``, and the largest squared distance."""
    count = found.shape[1]
    keys, places = np.empty(2 * count + _LEAF_SIZE), np.zeros(2 * count + _LEAF_SIZE, np.int64)
    squares, nodes, reaches = np.empty(_LEAF_SIZE), np.empty(64, np.int64), np.empty(64)
    for query in range(len(queries)):
        bound, size, waiting = np.inf, 0, 1
        nodes[0], reaches[0] = 1, 0.0
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if reaches[waiting] >= bound:
                continue
            if 2 * node < len(boxes):
                left = right = 0.0
                for axis in range(queries.shape[1]):
                    at, one, other = queries[query, axis], 2 * node, 2 * node + 1
                    left += max(boxes[one, 0, axis] - at, at - boxes[one, 1, axis], 0.0) ** 2
                    right += max(boxes[other, 0, axis] - at, at - boxes[other, 1, axis], 0.0) ** 2
                nodes[waiting], reaches[waiting] = 2 * node + (left <= right), max(left, right)
                nodes[waiting + 1], reaches[waiting + 1] = nodes[waiting] ^ 1, min(left, right)
                waiting += 2
                continue
            leaf = node - len(boxes) // 2
            squares[:] = 0.0
            for axis in range(queries.shape[1]):
                at = queries[query, axis]
                for i in range(_LEAF_SIZE):
                    squares[i] += (leaves[leaf, axis, i] - at) ** 2
            for i in range(_LEAF_SIZE):
                square, end = squares[i], np.uint64(size)
                keys[end], places[end] = square, leaf * _LEAF_SIZE + i
                size += square < bound
            if size >= 2 * count:
                bound, size = _select(keys, places, size, count - 1), count
        bounds[query] = _select(keys, places, size, count - 1) if size >= count else np.inf
        for i in range(min(size, count)):
            found[query, i] = places[i]
