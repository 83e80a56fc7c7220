"""Splines on y's own scale: one pass over the data, in blocks, and then `by_reml`."""

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import sum_over_columns, take_columns
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.rows import contract, total
from xsmooth.smoothing.spline.basis import b_splines
from xsmooth.smoothing.spline.points import (
    columns_at_once,
    gram,
    moments,
    position_of,
    products,
    read_all,
)
from xsmooth.smoothing.spline.reml import Splines, by_reml
from xsmooth_backends import Array, namespace


def fit_least_squares(knots: Array, points: Points, energy: Array) -> Splines:
    basis = b_splines(knots)
    sums, weights, count = _in_blocks(knots, basis, points, with_weights=True)
    return _solved(knots, basis, sums, weights, count, energy)


def products_with(knots: Array, x: Array, values: Array) -> Array:
    """``(rows, k)``: those of the B-splines."""
    return _in_blocks(knots, b_splines(knots), Points(x, values), with_weights=False)[0]


def _in_blocks(knots: Array, basis: Array, points: Points, with_weights: bool) -> tuple[Array, ...]:
    size = knots.shape[1]
    shared = knots.shape[0] == points.x.shape[0] == 1 and points.sums.shape[0] > 1 + size // 4

    def of_block(span: slice) -> tuple[Array, ...]:
        own = take_columns(points, span)
        return _sums(knots, basis, own, shared=shared, with_weights=with_weights)

    return sum_over_columns(points.x, columns_at_once(knots, size if shared else 1), of_block)


@compiled
def _sums(
    knots: Array, basis: Array, points: Points, *, shared: bool, with_weights: bool
) -> tuple[Array, ...]:
    """The B-splines' products with y; and the weights' moments, and how many are not 0."""
    xp, size, (x, values, weights, _) = namespace(knots), knots.shape[1], points
    position = position_of(knots, x)
    if shared:  # One matrix serves all rows.
        sums = contract(read_all(basis, position).mT, values)
    else:
        sums = products(basis, moments(position, values, size, 3))
    if not with_weights:
        return (sums,)
    count = xp.full_like(x[:1, :1], x.shape[1]) if weights is None else total(floats(weights > 0))
    return sums, moments(position, weights, size, 6), count


@compiled
def _solved(
    knots: Array, basis: Array, sums: Array, weights: Array, count: Array, energy: Array
) -> Splines:
    return by_reml(knots, gram(basis, weights), sums, energy, count)
