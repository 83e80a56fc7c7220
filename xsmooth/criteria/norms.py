"""Criteria built on vertical distances. Curves are ``(1 or rows, m)``; scores are ``(rows,)``."""

from xsmooth.execution.arrays import compiled
from xsmooth_backends import Array, namespace


@compiled
def spacing(grid: Array) -> Array:
    """Each node's weight in an integral: on an even grid, the step, at both ends too."""
    xp = namespace(grid)
    if grid.shape[1] == 1:  # A lone test point is its own mean.
        return xp.ones_like(grid)
    steps = grid[:, 1:] - grid[:, :-1]
    return xp.concat([steps[:, :1], (steps[:, 1:] + steps[:, :-1]) / 2, steps[:, -1:]], axis=1)


@compiled
def integral(values: Array, weights: Array) -> Array:
    return namespace(values).sum(values * weights, axis=-1)


@compiled
def squared_error(estimate: Array, truth: Array, weights: Array) -> Array:
    return integral((estimate - truth) ** 2, weights)


@compiled
def absolute_error(estimate: Array, truth: Array, weights: Array) -> Array:
    return integral(abs(estimate - truth), weights)


@compiled
def largest_error(estimate: Array, truth: Array, weights: Array) -> Array:
    xp = namespace(estimate)
    return xp.max(xp.where(weights > 0, abs(estimate - truth), 0.0), axis=-1)


@compiled
def of_distances(squares: Array, weights: Array, *, norm: float) -> Array:
    """That norm of the distances with these ``squares``. For 2 it is left squared."""
    if norm == 2:
        return integral(squares, weights)
    of_gaps = absolute_error if norm == 1 else largest_error
    return of_gaps(namespace(squares).sqrt(squares), 0 * weights, weights)
