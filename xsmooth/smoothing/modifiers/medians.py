"""Running medians along x, for a robust fit's start and its scale."""

from math import ceil
from typing import NamedTuple

from xsmooth.execution.arrays import broadcast, clamp, compiled, floats, indices
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import quantile_in_rows, take_in_rows, total
from xsmooth_backends import Array, namespace

#: A window of this many points survives a run of five outliers.
WINDOW = 11
#: In median deviations: 6 standard deviations of normal noise, so that only gross errors go.
_GROSS = 9.0
#: The scale is measured at this many places, on an eighth of the data or at least this many points.
_PLACES, _PARTS, _LEAST_POINTS = 17, 8, 31
_GOLDEN = (5**0.5 - 1) / 2


class Order(NamedTuple):
    """``(rows, n)``: the points by rising x, with the absent last; and a column, their number."""

    index: Array
    count: Array


@compiled
def order_of(x: Array, y: Array, present: Array) -> Order:
    """Tied x come in an order that scatters their y evenly, and that row order cannot affect."""
    xp = namespace(y)
    x = broadcast(xp.where(present, x, xp.inf), y.shape)
    scatter = xp.argsort(floats(indices(y.shape[1], y)) * _GOLDEN % 1.0)
    index = xp.argsort(xp.where(present, y, xp.inf), axis=1)
    index = take_in_rows(index, scatter[None, :])
    index = take_in_rows(index, xp.argsort(take_in_rows(x, index), axis=1))
    return Order(index, xp.astype(total(floats(xp.isfinite(x))), xp.int64))


def _windows(
    values: Array, count: Array, centres: Array, width: Array, most: int
) -> tuple[Array, Array]:
    """A row for each of ``centres (rows, m)``: the ``width`` values nearest to it, padded to
    ``most``; and which of them count."""
    xp = namespace(values)
    width, steps = xp.minimum(count, width), indices(most, values)[None, None, :]
    first = clamp(centres - width // 2, 0, count - width)
    near = take_in_rows(values, xp.minimum(first[:, :, None] + steps, values.shape[1] - 1))
    counted = xp.broadcast_to(steps < width[:, :, None], near.shape)
    return xp.reshape(near, (-1, most)), xp.reshape(counted, (-1, most))


@compiled
def without_gross_errors(y: Array, order: Order) -> Array:
    """Hampel's filter: a y that is far from its window's median is replaced by that median."""
    xp, (index, count) = namespace(y), order
    ordered, point = take_in_rows(y, index), indices(y.shape[1], y)[None, :]
    near, counted = _windows(ordered, count, point, 0 * count + WINDOW, WINDOW)
    middle = quantile_in_rows(near, counted, 0.5)
    spread = xp.reshape(quantile_in_rows(xp.abs(near - middle), counted, 0.5), y.shape)
    spread = xp.maximum(spread, quantile_in_rows(spread, point < count, 0.5))
    middle = xp.reshape(middle, y.shape)
    cleaned = xp.where(xp.abs(ordered - middle) > _GROSS * spread, middle, ordered)
    return take_in_rows(cleaned, xp.argsort(index, axis=1))


@compiled
def local_medians(values: Array, order: Order) -> Array:
    """For each point, the median of many values around it."""
    centres = _places(order, _PLACES)
    width = namespace(values).maximum(order.count // _PARTS, _LEAST_POINTS)
    return _medians(values, order, centres, width, max(values.shape[1] // _PARTS, _LEAST_POINTS))


@compiled
def medians_within(values: Array, order: Order, *, share: float) -> Array:
    """For each point, the median of that ``share`` of the values on either side of it."""
    xp, centres = namespace(values), _places(order, ceil(2 / share) + 1)
    reach = xp.maximum(xp.astype(share * floats(order.count), xp.int64), WINDOW // 2 + 1)
    width = xp.minimum(centres, reach) + xp.minimum(order.count - centres, reach)
    most = 2 * max(int(share * values.shape[1]), WINDOW // 2 + 1)
    return _medians(values, order, centres, width, most)


def _places(order: Order, number: int) -> Array:
    return indices(number, order.count)[None, :] * (order.count - 1) // (number - 1)


def _medians(values: Array, order: Order, centres: Array, width: Array, most: int) -> Array:
    """Those of the `_windows`, interpolated for each point."""
    xp, (index, count) = namespace(values), order
    near, counted = _windows(take_in_rows(values, index), count, centres, width, most)
    medians = xp.reshape(quantile_in_rows(near, counted, 0.5), centres.shape)
    return locate(floats(centres), floats(xp.argsort(index, axis=1))).line(medians)
