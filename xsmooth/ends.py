"""Where a prediction is needed beyond a curve's reach, the curve is continued level."""

from collections.abc import Callable

from xsmooth.execution.arrays import compiled, indices
from xsmooth.numerics.rows import take_in_rows
from xsmooth_backends import Array, namespace


@compiled
def hold_ends(values: Array, at: Array, ends: Array, levels: Array) -> tuple[Array, Array]:
    """Fill in ``values (rows, m)`` that are missing below or above ``ends (1 or rows, 2)`` with
    that side's ``levels (rows, 2)``, and say which they were. A hole between the ends stays.

    Dropping such points instead would favour methods that give up on the hardest samples.
    """
    xp = namespace(values)
    below, above = at < ends[:, :1], at > ends[:, 1:]
    held = ~xp.isfinite(values) & (below | above)
    return xp.where(held, xp.where(below, levels[:, :1], levels[:, 1:]), values), held


def predict_held(predict: Callable[[Array], Array], x: Array, at: Array) -> tuple[Array, Array]:
    """`hold_ends` at the curve's values at the least and greatest ``x``."""
    xp = namespace(x)
    ends = xp.stack([xp.min(x, axis=1), xp.max(x, axis=1)], axis=1)
    values = predict(xp.concat([ends, at], axis=1))
    return hold_ends(values[:, 2:], at, ends, values[:, :2])


def extend_on_grid(curves: Array, grid: Array, x: Array) -> tuple[Array, Array]:
    """`hold_ends` at the outermost values known on the ``grid``, outside the increasing ``x``."""
    xp, size = namespace(curves), curves.shape[1]
    node, known = indices(size, curves), xp.isfinite(curves)
    first = xp.min(xp.where(known, node, size - 1), axis=1)
    last = xp.max(xp.where(known, node, 0), axis=1)
    levels = take_in_rows(curves, xp.stack([first, last], axis=1))
    return hold_ends(curves, grid, xp.concat([x[:, :1], x[:, -1:]], axis=1), levels)
