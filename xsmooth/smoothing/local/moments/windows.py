"""Exact moments from the sorted points within reach of each target alone."""

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.inputs.point_set import Points
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, moments_at
from xsmooth_backends import Array, backend_of
from xsmooth_backends.trees import map_leaves


@compiled
def window_ends(x: Array, row: Array, at: Array, reach: Array) -> Array:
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
def window_moments(
    points: Points,
    row: Array,
    start: Array,
    target: tuple[Array, ...],
    *,
    model: LocalModel,
    width: int,
) -> Moments:
    """From ``width`` points of each ``row``, from ``start`` on. All but ``points`` are columns, and
    ``target`` holds the position, the bandwidth and the unit."""
    backend = backend_of(row)
    xp, size = backend.xp, points.x.shape[1]
    position = start + indices(width, row)[None, :]
    present, position = floats(position < size), xp.minimum(position, size - 1)

    def gather(table: Array) -> Array:
        return backend.gather(xp.reshape(table, (-1,)), (row % table.shape[0]) * size + position)

    x, *rest = map_leaves(gather, points)
    window = Points(x, *(present if each is None else present * each for each in rest))
    return moments_at(window, *target, model=model)
