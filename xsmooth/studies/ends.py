"""The rule for grid points that a random design leaves far from all data."""

from xsmooth.numerics.arrays import clamp, compiled, indices, namespace, take_in_rows
from xsmooth_backends import Array


@compiled
def hold_ends(curves: Array, grid: Array, x: Array) -> tuple[Array, Array]:
    """Continue each curve level where it stops outside its increasing ``x``; say which did.

    Dropping those replications instead would favour estimators that give up on the hardest
    samples. A value missing within x's range stays missing.
    """
    xp = namespace(curves)
    size = curves.shape[1]
    node, known = indices(size, curves), xp.isfinite(curves)
    first = xp.min(xp.where(known, node, size - 1), axis=1, keepdims=True)
    last = xp.max(xp.where(known, node, 0), axis=1, keepdims=True)
    held = ~known & ((grid < x[:, :1]) | (grid > x[:, -1:]))
    continued = xp.where(held, take_in_rows(curves, clamp(node, first, last)), curves)
    return continued, xp.any(held, axis=1)
