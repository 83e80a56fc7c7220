"""The leading terms of the local linear fit's MISE and EVE, with the Gaussian kernel."""

import math

from xsmooth.criteria.norms import integral, spacing
from xsmooth.criteria.target import extent
from xsmooth.numerics.arrays import compiled, namespace
from xsmooth_backends import Array

_KERNEL_ROUGHNESS = 1 / (2 * math.sqrt(math.pi))


def _derivatives(grid: Array, truth: Array) -> tuple[Array, Array]:
    """The slope and curvature of the parabola through each node and its neighbours."""
    xp = namespace(truth)
    steps = grid[:, 1:] - grid[:, :-1]
    chords = (truth[:, 1:] - truth[:, :-1]) / steps
    inner = 2 * (chords[:, 1:] - chords[:, :-1]) / (steps[:, 1:] + steps[:, :-1])
    curvature = xp.concat([inner[:, :1], inner, inner[:, -1:]], axis=1)
    at_starts = chords - curvature[:, :-1] * steps / 2
    at_end = chords[:, -1:] + curvature[:, -1:] * steps[:, -1:] / 2
    return xp.concat([at_starts, at_end], axis=1), curvature


@compiled
def coefficients(grid: Array, truth: Array, density: Array | None) -> Array:
    """``(4, rows)``: B and V of MISE, then of EVE, in ``error = B h**4 + V sigma**2 / (n h)``."""
    xp = namespace(truth)
    width, height = extent(grid)[1], extent(truth)[1]
    slope, curvature = _derivatives(grid, truth)
    variance = _KERNEL_ROUGHNESS * (width if density is None else 1 / density)
    vertical = spacing(grid)
    visual = vertical / (width * (height**2 + (slope * width) ** 2))
    terms = [
        integral(term, way) for way in (vertical, visual) for term in (curvature**2 / 4, variance)
    ]
    return xp.stack(xp.broadcast_arrays(*terms))
