"""Sums over short windows of a table, and running extremes, for arrays ``(rows, levels, n)``."""

from collections.abc import Sequence
from itertools import accumulate

from xsmooth.execution.arrays import indices, primitive
from xsmooth.numerics.polynomials import powers
from xsmooth.numerics.rows import flat_index, summed, take_in_rows
from xsmooth_backends import Array, backend_of, namespace


@primitive
def sums_in_windows(
    table: Array, first: Array, filters: Sequence[Array], v: Array = None, *, order: int = 0
) -> list[Array]:
    """Σⱼ ``table[row, first + j] filter[row, j] v[row, j]ʳ``, for each filter and r to ``order``.

    ``first``, the filters and v may have one row that serves all.
    """
    steps = indices(filters[0].shape[1], first)[None, :, None, None]
    if first.shape[0] < table.shape[0]:
        near = take_in_rows(table, first[:, None, ...] + steps)
    else:
        index = flat_index(first, table.shape[1])[:, None, ...] + steps
        near = backend_of(table).gather(namespace(table).reshape(table, (-1,)), index)
    sums = []
    for weights in filters:
        sums.append(summed(near, weights))
        sums += [summed(each, v) for each in powers(near * weights, v, order)] if order else []
    return sums


@primitive
def running_extreme(values: Array, *, greatest: bool) -> Array:
    """Along axis 1: the greatest of this and all later values, or the least of all so far."""
    xp = namespace(values)
    pick, way = (xp.maximum, -1) if greatest else (xp.minimum, 1)
    return xp.stack(list(accumulate(xp.unstack(values, axis=1)[::way], pick))[::way], axis=1)
