"""Splines on y's own scale: one pass over the data, in blocks, and then `by_reml`."""

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import sum_over_columns, take_columns
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.rows import contract, total
from xsmooth.smoothing.spline.basis import identity, pieces_of
from xsmooth.smoothing.spline.points import gram, moments, position_of, products, read_all
from xsmooth.smoothing.spline.reml import Splines, by_reml
from xsmooth_backends import Array, backend_of, namespace


def fit_least_squares(knots: Array, points: Points, energy: Array) -> Splines:
    squares, sums, count = _in_blocks(knots, points, with_gram=True)
    return by_reml(knots, squares, sums, energy, count)


def products_with(knots: Array, x: Array, values: Array) -> Array:
    """``(rows, k)``: those of the B-splines."""
    return _in_blocks(knots, Points(x, values), with_gram=False)[1]


def _in_blocks(knots: Array, points: Points, with_gram: bool) -> tuple[Array, ...]:
    def of_block(span: slice) -> tuple[Array, ...]:
        return _sums(knots, take_columns(points, span), with_gram=with_gram)

    return sum_over_columns(points.x, columns_at_once(knots), of_block)


def columns_at_once(knots: Array) -> int:
    return backend_of(knots).block_size // 8


@compiled
def _sums(knots: Array, points: Points, *, with_gram: bool) -> tuple[Array, ...]:
    xp, size, (x, values, weights, _) = namespace(knots), knots.shape[1], points
    position, basis = position_of(knots, x), pieces_of(knots, identity(size, knots))
    if position.piece.shape[0] == 1 and values.shape[0] > size // 4:  # One matrix serves all rows.
        sums = contract(read_all(basis, position).mT, values)
    else:
        sums = products(basis, moments(position, values, size, 3))
    if not with_gram:
        return None, sums, None
    count = xp.full_like(x[:1, :1], x.shape[1]) if weights is None else total(floats(weights > 0))
    return gram(basis, moments(position, weights, size, 6)), sums, count
