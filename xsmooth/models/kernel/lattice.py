"""Gaussian sums in up to three predictors, through a lattice. Lengths are in bandwidths.

Each row is spread over three nodes along each axis by the quadratic B-spline, the nodes are blurred
by a Gaussian, and the same spline reads them. Each spline has the variance step² / 4, which leaves

    σ² = 1 - step² / 2.                                                           (1)

Every weight stays positive, and at a distance u along an axis it errs by at most about
step³ |u³ - 3u| / 60 of itself. A fit is thus exact least squares, with slightly different weights.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, copied, floats, indices
from xsmooth_backends import Array, backend_of, namespace

#: By the number of predictors. With more, the nodes cost more than the pairs of rows do.
STEPS = {1: 0.1, 2: 0.2, 3: 0.4}


class Box(NamedTuple):
    """The first node along each axis, and how many there are."""

    origin: np.ndarray
    sizes: tuple[int, ...]

    @classmethod
    def around(cls, low: np.ndarray, high: np.ndarray) -> "Box":
        step = STEPS[len(low)]
        return cls(low - step, tuple(int(each) + 4 for each in (high - low) / step))


def _stencil(points: Array, origin: Array, sizes: tuple[int, ...]) -> tuple[Array, Array]:
    """``(3ᵖ, n)``: each point's nodes, and its shares in them. It has none outside the box."""
    xp, count = namespace(points), points.shape[0]
    offsets = indices(3, points)[:, None] - 1
    for axis, size in enumerate(sizes):
        position = (points[:, axis] - origin[axis]) / STEPS[len(sizes)]
        nearest = clamp(xp.round(position), 1.0, size - 2.0)
        past = position - nearest
        spline = xp.stack([(0.5 - past) ** 2 / 2, 0.75 - past**2, (0.5 + past) ** 2 / 2])
        own, spline = (
            xp.astype(nearest, xp.int64) + offsets,
            xp.where(abs(past) <= 0.5, spline, 0.0),
        )
        if not axis:
            nodes, shares = own, spline
            continue
        nodes = xp.reshape(size * nodes[:, None, :] + own, (-1, count))
        shares = xp.reshape(shares[:, None, :] * spline, (-1, count))
    return nodes, shares


@compiled
def spread(points: Array, columns: Array, origin: Array, *, sizes: tuple[int, ...]) -> Array:
    """``(k, nodes)`` for ``points (n, p)`` and ``columns (n, k)``."""
    backend, (nodes, shares) = backend_of(points), _stencil(points, origin, sizes)
    xp, size = backend.xp, prod(sizes)
    each_column = map(copied, xp.unstack(columns, axis=1))
    return xp.stack([backend.scatter_add(nodes, shares * each, size) for each in each_column])


@compiled
def blurred(
    table: Array, shift: Array, *, sizes: tuple[tuple[int, ...], ...], gradient: bool
) -> tuple[Array, ...]:
    """``(nodes, k)`` in a second box, ``shift`` beyond the first; and with ``gradient``, the
    derivatives of that in each log bandwidth."""
    xp, matmul, step = namespace(table), backend_of(table).matmul, STEPS[len(sizes[0])]
    variance, tables = 1 - step**2 / 2, [table]  # Equation (1).
    for axis in reversed(range(len(sizes[0]))):
        before, after = (floats(indices(each[axis], table)) for each in sizes)
        squares = (shift[axis] + step * (after[:, None] - before[None, :])) ** 2 / variance
        # The floor is far below rounding, and keeps slow subnormal numbers out of products.
        blur = xp.exp(xp.maximum(-squares / 2, -100.0)) / variance**0.5
        # Each product brings the last axis to the front.
        turned = [xp.reshape(each, (-1, before.shape[0])).T for each in tables]
        tables = [matmul(blur, each) for each in turned]
        if gradient:
            tables.insert(1, matmul(blur * (1 + (squares - 1) / variance), turned[0]))
    return tuple(xp.reshape(each, (-1, table.shape[0])) for each in tables)


@compiled
def read(
    tables: tuple[Array, ...], points: Array, origin: Array, *, sizes: tuple[int, ...]
) -> tuple[Array, ...]:
    """``(1, m, k)`` from each table."""
    xp, (nodes, shares) = namespace(points), _stencil(points, origin, sizes)
    near = (xp.take(each, xp.reshape(nodes.T, (-1,)), axis=0) for each in tables)
    return tuple(
        (shares.T[:, None, :] @ xp.reshape(each, (*nodes.T.shape, -1)))[None, :, 0, :]
        for each in near
    )
