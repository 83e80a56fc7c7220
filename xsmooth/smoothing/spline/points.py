"""Between the pieces of `basis` and scattered points: reading splines there, and summing over them.

A point lies on one piece, so both cost the same for any number of knots.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import broadcast, elementwise, floats, indices
from xsmooth.numerics.binning import Stencil, interpolate, spread
from xsmooth.numerics.polynomials import dot, powers
from xsmooth.numerics.rows import contract, flat_index, search_in_rows
from xsmooth_backends import Array, backend_of, namespace

#: Up to this many knots, comparing a point with all of them is quicker than a search.
_COMPARED = 24


class Position(NamedTuple):
    """For points ``(rows, m)``: their piece, and a and b there."""

    piece: Array
    a: Array
    b: Array


def columns_at_once(like: Array, splines: int = 1) -> int:
    """How many points make a block, if so many ``splines`` are read at each."""
    backend = backend_of(like)
    return min(backend.block_size // 8, backend.batch_size // splines)


def position_of(knots: Array, x: Array) -> Position:
    xp, size = namespace(x), knots.shape[1]
    if size <= _COMPARED:
        piece = xp.astype(
            xp.count_nonzero(x[:, None, :] > knots[:, :, None], axis=1), xp.int64, copy=False
        )
    else:
        piece = search_in_rows(knots, x)
    width = knots[:, -1:] - knots[:, :1]
    starts = xp.concat([knots[:, :1], knots], axis=1)
    lengths = xp.concat([width, knots[:, 1:] - knots[:, :-1], width], axis=1)
    entry = flat_index(piece, size + 1) if knots.shape[0] > 1 else piece
    tables = xp.reshape(starts, (-1,)), xp.reshape(lengths, (-1,))
    return Position(piece, *_across(x, piece, entry, *tables, last=size))


@elementwise
def _across(
    x: Array, piece: Array, entry: Array, starts: Array, lengths: Array, *, last: int
) -> tuple[Array, Array]:
    gather = backend_of(x).gather
    b = (x - gather(starts, entry)) / gather(lengths, entry)
    return 1 - b * floats((piece > 0) & (piece < last)), b


@elementwise
def _terms(position: Position, *, degree: int) -> Stencil:
    piece, a, b = position
    of_a, of_b = list(powers(a, a, degree)), list(powers(b, b, degree))
    mixed = [of_a[degree - 1 - p] * of_b[p - 1] for p in range(1, degree)]
    return Stencil(piece * (degree + 1), (of_a[-1], *mixed, of_b[-1]))


def read(pieces: Array, position: Position) -> Array:
    """``(rows, m)``: one piecewise polynomial ``(rows, k + 1, d + 1)`` for each row."""
    table = namespace(pieces).reshape(pieces, (pieces.shape[0], -1))
    return interpolate(_terms(position, degree=pieces.shape[2] - 1), (table,))[0]


def read_all(pieces: Array, position: Position) -> Array:
    """``(rows, m, splines)``: several for each row."""
    xp, (rows, count, size, splines) = namespace(pieces), pieces.shape
    first, shares = _terms(position, degree=size - 1)
    if rows > 1:
        first = flat_index(broadcast(first, (rows, first.shape[1])), count * size)
    table, entry = xp.reshape(pieces, (-1, splines)), xp.reshape(first, (-1,))
    factors = (xp.take(table, entry + p, axis=0) for p in range(size))
    factors = (xp.reshape(each, (*first.shape, splines)) for each in factors)
    return dot([each[:, :, None] for each in shares], list(factors))


def moments(position: Position, values: Array | None, knots: int, degree: int) -> Array:
    """``(rows, k + 1, d + 1)``: each piece's sums of aᵈ⁻ᵖ bᵖ times the values, or ones for None."""
    sums = spread(_terms(position, degree=degree), values, size=(knots + 1) * (degree + 1))
    return namespace(sums).reshape(sums, (-1, knots + 1, degree + 1))


def products(pieces: Array, sums: Array) -> Array:
    """``(rows, splines)``: each spline times the values whose cubic `moments` are ``sums``."""
    xp, (rows, *_, splines) = namespace(pieces), pieces.shape
    return contract(
        xp.reshape(pieces, (rows, -1, splines)).mT, xp.reshape(sums, (sums.shape[0], -1))
    )


def _powers_of_products(size: int, like: Array) -> Array:
    """p + q, for all pairs of terms."""
    power = indices(size, like)
    return namespace(like).reshape(power[:, None] + power, (-1,))


def gram(pieces: Array, sums: Array) -> Array:
    """The splines' products with each other, from the weights' `moments` of degree 6."""
    xp, splines = namespace(pieces), pieces.shape[-1]
    pairs = xp.reshape(xp.take(sums, _powers_of_products(4, sums), axis=2), (*sums.shape[:2], 4, 4))
    weighted = pairs @ pieces
    left, right = (xp.reshape(each, (each.shape[0], -1, splines)) for each in (pieces, weighted))
    return left.mT @ right


def sum_of_squares(pieces: Array, weights: Array) -> Array:
    """The pieces of Σ wⱼ fⱼ², for ``weights (rows, splines)``."""
    xp, size = namespace(pieces), pieces.shape[2]
    pairs = (pieces * weights[:, None, None, :]) @ pieces.mT
    collect = floats(_powers_of_products(size, pieces)[:, None] == indices(2 * size - 1, pieces))
    return xp.reshape(xp.reshape(pairs, (-1, size * size)) @ collect, (*pairs.shape[:2], -1))
