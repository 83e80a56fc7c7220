"""Sums over short windows of a table, and running extremes, for arrays ``(rows, levels, n)``."""

from itertools import accumulate

from xsmooth.execution.arrays import indices, primitive
from xsmooth.numerics.polynomials import powers
from xsmooth.numerics.rows import flat_index, summed, take_in_rows
from xsmooth_backends import Array, backend_of, namespace


@primitive
def sums_in_windows(
    table: Array, first: Array, weights: Array, v: Array = None, *, order: int = 0
) -> tuple[Array, ...]:
    """Σⱼ ``table[row, first + j] weights[row, j] v[row, j]ʳ``, for each r up to ``order``.

    ``first``, ``weights`` and v may have one row that serves all.
    """
    steps = indices(weights.shape[1], first)[None, :, None, None]
    if first.shape[0] < table.shape[0]:
        near = take_in_rows(table, first[:, None, ...] + steps)
    else:
        index = flat_index(first, table.shape[1])[:, None, ...] + steps
        near = backend_of(table).gather(namespace(table).reshape(table, (-1,)), index)
    higher = [summed(each, v) for each in powers(near * weights, v, order)] if order else []
    return summed(near, weights), *higher


@primitive
def running_extreme(values: Array, *, greatest: bool) -> Array:
    """Along axis 1: the greatest of this and all later values, or the least of all so far."""
    xp = namespace(values)
    pick, way = (xp.maximum, -1) if greatest else (xp.minimum, 1)
    return xp.stack(list(accumulate(xp.unstack(values, axis=1)[::way], pick))[::way], axis=1)
