"""Minimising a smooth function of a few variables for each row, on the host."""

from collections.abc import Callable

import numpy as np

#: For those rows at those points ``(k, p)``: the values ``(k,)`` and the gradients ``(k, p)``.
Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
_MOST_STEPS, _LONGEST_STEP, _SHORTEST_STEP = 60, 1.5, 0.01


def descend(
    objective: Objective, start: np.ndarray, limits: tuple[float, float], tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """BFGS from ``start (rows, p)``: the points, and the values there.

    A row stops where its next step promises less than ``tolerance``. Its path depends on its own
    values alone.
    """
    (count, p), point = start.shape, start.copy()
    value, gradient = objective(np.arange(count), point)
    # The first step is half a unit long, and what it finds sets the scale of the later ones.
    inverse = np.eye(p) / (2 * np.abs(gradient).max(axis=1) + 1e-12)[:, None, None]
    reach, fresh = np.full(count, _LONGEST_STEP), np.ones(count, bool)
    for _ in range(_MOST_STEPS):
        blocked = point == np.where(gradient > 0, *limits)
        step = -(inverse @ (gradient * ~blocked)[..., None])[..., 0] * ~blocked
        promise, length = -np.vecdot(step, gradient), np.abs(step).max(axis=1)
        rows = np.flatnonzero((promise > tolerance) & (reach > _SHORTEST_STEP))
        if not rows.size:
            break
        step = step[rows] * np.minimum(reach[rows] / length[rows], 1)[:, None]
        step = np.clip(point[rows] + step, *limits) - point[rows]
        found, slope = objective(rows, point[rows] + step)
        inverse[rows] = _updated(inverse[rows], step, slope - gradient[rows], fresh[rows])
        fresh[rows], better = False, found < value[rows]
        shorter = np.abs(step).max(axis=1) / 3
        reach[rows] = np.where(better, np.minimum(3 * reach[rows], _LONGEST_STEP), shorter)
        rows = rows[better]
        point[rows] = np.clip(point[rows] + step[better], *limits)
        value[rows], gradient[rows] = found[better], slope[better]
    return point, value


def _updated(
    inverse: np.ndarray, step: np.ndarray, change: np.ndarray, fresh: np.ndarray
) -> np.ndarray:
    """The inverse Hessians. Where the function does not curve upward, steps only grow."""
    bend = np.vecdot(step, change)[:, None, None]
    convex, identity = bend > 1e-14, np.eye(step.shape[1])
    scaled = identity * bend / (np.vecdot(change, change)[:, None, None] + 1e-300)
    before = np.where(fresh[:, None, None], scaled, inverse)
    weighted = step[:, :, None] / np.where(convex, bend, 1.0)
    turn = identity - weighted * change[:, None, :]
    return np.where(convex, turn @ before @ turn.mT + weighted * step[:, None, :], 2 * inverse)
