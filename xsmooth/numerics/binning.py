"""Moving values between scattered points and equally spaced nodes.

Binning and interpolation are transposes of each other, so they share one stencil.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import elementwise, primitive
from xsmooth.numerics.polynomials import dot
from xsmooth.numerics.rows import add_in_rows, flat_index
from xsmooth_backends import Array, backend_of, namespace


class Stencil(NamedTuple):
    """For points ``(rows, n)``: the first of their neighbouring nodes, and each one's share."""

    first: Array
    shares: tuple[Array, ...]


@elementwise
def stencil(x: Array, origin: Array, per_length: Array, *, order: int) -> Stencil:
    """Lagrange weights on ``order`` nodes (2 or 4), of which ``per_length`` lie in a unit of x.

    The caller leaves room for ``order / 2`` nodes on each side of every x.
    """
    xp, position = namespace(x), (x - origin) * per_length
    left = xp.floor(position)
    right_share = position - left
    left_share = 1 - right_share
    first = xp.astype(left, xp.int64)
    if order == 2:
        return Stencil(first, (left_share, right_share))
    bend = left_share * right_share / -6
    before, after = bend * (1 + left_share), bend * (1 + right_share)
    inner = (left_share - 2 * before + after, right_share - 2 * after + before)
    return Stencil(first - 1, (before, *inner, after))


@primitive
def spread(points: Stencil, values: Array | None, *, size: int) -> Array:
    """Bin ``values (rows, n)``, or ones for None, into ``(rows, size)``."""
    xp = namespace(points.first)
    shares = [share if values is None else share * values for share in points.shares]
    if points.first.shape[1] < size:  # Then shifting tables would cost more than joining points.
        nodes = [points.first + offset for offset in range(len(shares))]
        return add_in_rows(xp.concat(nodes, axis=1), xp.concat(shares, axis=1), size)
    total, *others = (add_in_rows(points.first, share, size) for share in shares)
    # NumPy's roll takes five times as long on a small table.
    moved = (xp.concat([each[:, -k:], each[:, :-k]], axis=1) for k, each in enumerate(others, 1))
    return sum(moved, total)


@primitive
def bin_linearly(
    x: Array, origin: Array, per_length: Array, values: Array, *, size: int
) -> tuple[Array, Array]:
    """`spread` of ``values`` and of ones by the `stencil` of order 2, for x of their shape."""
    points = stencil(x, origin, per_length, order=2)
    return spread(points, values, size=size), spread(points, None, size=size)


@primitive
def interpolate(points: Stencil, tables: tuple[Array, ...]) -> tuple[Array, ...]:
    """Read each table ``(rows, size)`` at the points."""
    backend = backend_of(points.first)
    xp = backend.xp
    rows, size = points.first.shape[0], tables[0].shape[1]
    in_own_row = flat_index(points.first, size)

    def read(table: Array) -> Array:
        offsets = range(len(points.shares))
        if table.shape[0] > rows:
            neighbours = [xp.take(table, points.first[0, :] + k, axis=1) for k in offsets]
        else:
            flat = xp.reshape(table, (-1,))
            index = in_own_row if table.shape[0] > 1 else points.first
            neighbours = [backend.gather(flat[k:], index) for k in offsets]
        return dot(points.shares, neighbours)

    return tuple(read(table) for table in tables)
