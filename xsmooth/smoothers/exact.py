"""Weighted least squares by direct sums: over all the data, or over each point's window."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import compiled, floats, indices, namespace, power_of_two, to_host
from xsmooth.numerics.batches import (
    add_trees,
    in_column_blocks,
    in_row_blocks,
    map_leaves,
    padded,
    sum_over_columns,
    take_columns,
)
from xsmooth.smoothers.local import Curve, Local, Moments, powers, solve
from xsmooth.smoothers.sample import Points
from xsmooth_backends import Array, backend_of

#: Beyond this many bandwidths the Gaussian changes no sum, even in its last digit.
NEGLIGIBLE = 13.0


class Scale(NamedTuple):
    """Per row: the bandwidth, and `Extent.unit`."""

    bandwidth: Array
    unit: Array


@compiled
def _moments(points: Points, at: Array, scale: Scale, *, fit: Local) -> Moments:
    """The rows × targets × data contraction."""
    xp = namespace(at)
    distance = points.x[:, None, :] - at[:, :, None]
    v = distance * (1 / scale.unit[:, :, None])
    kernel = fit.kernel.weight(distance * (1 / scale.bandwidth[:, :, None]))
    ones = xp.ones_like(points.x[:1, :])
    weights = ones if points.weights is None else points.weights
    squares = ones if points.squares is None else points.squares

    def contract(terms: Array, values: Array) -> Array:
        if terms.shape[0] == 1:
            return values @ terms[0, ...].T
        return (terms @ values[:, :, None])[:, :, 0]

    design, response, squared = [], [], []
    for power, terms in enumerate(powers(kernel, v, 2 * fit.degree + 1)):
        design.append(contract(terms, weights))
        squared.append(contract(terms * kernel, squares))
        if power <= fit.degree:
            response.append(contract(terms, points.sums))
    return Moments(tuple(design), tuple(response), tuple(squared))


@compiled
def _solve(moments: Moments, *, fit: Local) -> Curve:
    return solve(moments, fit)[0]


def fit_everywhere(points: Points, at: Array, scale: Scale, fit: Local) -> Curve:
    """Fit at ``at (1 or rows, m)`` from all the points, at a cost of m × n for each row."""
    rows = max(each.shape[0] for each in (points.x, at, *scale))
    block_size = backend_of(at).block_size
    step = min(points.x.shape[1], max(block_size // 16, 1))

    def fit_targets(span: slice) -> Moments:
        targets = take_columns(at, span)
        return sum_over_columns(
            points.x,
            step,
            lambda part: _moments(take_columns(points, part), targets, scale, fit=fit),
        )

    return _solve(in_column_blocks(at, rows * step, fit_targets), fit=fit)


@compiled
def _window_ends(x: Array, row: Array, at: Array, reach: Array) -> Array:
    """By bisection, how many points of its row lie before each end of each window."""
    backend = backend_of(x)
    xp, size = backend.xp, x.shape[1]
    flat, before_row = xp.reshape(x, (-1,)), (row % x.shape[0]) * size - 1
    ends = xp.stack([at - reach, at + reach])
    passed = xp.zeros_like(ends, dtype=xp.int64)
    for bit in reversed(range(size.bit_length())):
        trial = xp.minimum(passed + 2**bit, size)
        passed = xp.where(backend.gather(flat, before_row + trial) <= ends, trial, passed)
    return passed


@compiled
def _window_moments(
    points: Points, row: Array, start: Array, at: Array, scale: Scale, *, fit: Local, width: int
) -> Moments:
    backend = backend_of(at)
    xp, size = backend.xp, points.x.shape[1]
    position = start + indices(width, at)[None, :]
    present, position = floats(position < size), xp.minimum(position, size - 1)

    def gather(table: Array) -> Array:
        return backend.gather(xp.reshape(table, (-1,)), (row % table.shape[0]) * size + position)

    x, *rest = map_leaves(gather, points)
    window = Points(x, *(present if each is None else present * each for each in rest))
    return _moments(window, at, scale, fit=fit)


def fit_in_windows(
    points: Points, row: np.ndarray, at: np.ndarray, scale: Scale, fit: Local
) -> Curve:
    """Fit row ``row[i]`` of sorted points at ``at[i]``, from the points within reach alone.

    ``scale`` is on the host. The result is a column, which may have spare entries at its end.
    """
    backend = backend_of(points.x)
    chosen = padded(np.arange(len(row)), backend)
    row, at = row[chosen], at[chosen]
    reach = min(fit.kernel.radius * 1.001, NEGLIGIBLE) * scale.bandwidth[row]
    # The margin keeps a point in its own window when the bandwidth is below x's rounding.
    reach = reach + 2 * np.spacing(np.abs(at))
    start, stop = to_host(_window_ends(points.x, *map(backend.to_device, (row, at, reach))))
    widths = np.maximum(stop - start, 16)

    def fit_block(pairs: np.ndarray) -> Curve:
        width = int(widths[pairs].max())
        step = min(power_of_two(width) if backend.compiles else width, backend.block_size)
        own_row, own_at, *own_scale = (
            backend.to_device(each[:, None])
            for each in (row[pairs], at[pairs], *(each[row[pairs]] for each in scale))
        )

        def sum_from(offset: int) -> Moments:
            first = backend.to_device(start[pairs, None] + offset)
            return _window_moments(
                points, own_row, first, own_at, Scale(*own_scale), fit=fit, width=step
            )

        return _solve(reduce(add_trees, map(sum_from, range(0, width, step))), fit=fit)

    return in_row_blocks(backend, widths, fit_block)
