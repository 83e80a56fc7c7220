"""The fit at the data of a long, equally spaced series.

Away from the ends every window has the same moments, so the fit is one filter, with the taps

    lⱼ = K(uⱼ) Σᵣ (S⁻¹)ᵥᵣ uⱼʳ,    uⱼ = j × step / h.                              (1)
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import broadcast, compiled, constant, floats, indices, to_host
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.convolution import slide_inside
from xsmooth.numerics.polynomials import dot, powers
from xsmooth.numerics.rows import ends_and_total
from xsmooth.smoothing.local.local_polynomial import LocalModel, moments_at
from xsmooth.smoothing.local.moments.layout import kernel_reach
from xsmooth.smoothing.local.thin_data import full_degree
from xsmooth_backends import Array, namespace

#: A shorter series gains nothing, since its ends take two more fits.
_SHORTEST = 2**14
#: The ends may be this share of it.
_MOST_AT_ENDS = 1 / 16
#: x counts as equally spaced where its rounding moves no weight, and no u, by more than this.
_MOST_MOVED = 1e-5


class Steps(NamedTuple):
    """The mean step of x, and how far any x is from its place."""

    step: Array
    jitter: Array


def _steps(data: PointSet) -> Steps:
    return _steps_of(data.x)


@compiled
def _steps_of(x: Array) -> Steps:
    size = x.shape[1]
    step = (x[:, -1:] - x[:, :1]) / (size - 1)
    least, most, _ = ends_and_total(x - floats(indices(size, x)) * step)
    return Steps(step[:, 0], (most - least)[:, 0])


@compiled
def _equal(at: Array, x: Array) -> Array:
    return namespace(x).all(at == x)


def series_taps(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel
) -> np.ndarray | None:
    """Those of (1), for j from -reach to reach; None unless they give the fit at ``at``."""
    if not at.shape == data.x.shape == (1, data.size) or data.size < _SHORTEST or data.weighted:
        return None
    h, kernel = bandwidth[0], model.kernel
    share = kernel_reach(kernel) * h / data.extent.width[0]
    if not share < _MOST_AT_ENDS or np.ptp(bandwidth) or not to_host(_equal(at, data.x)):
        return None
    step, jitter = (each[0] / h for each in data.read(_steps))
    reach = int(share * data.size) + 1
    u = np.arange(-reach, reach + 1.0)[None] * step
    moved = np.ptp([kernel.weight(u - jitter), kernel.weight(u + jitter)], axis=0).max()
    if jitter > abs(step) or max(moved, jitter) > _MOST_MOVED or abs(step) > kernel.widest_gap:
        return None
    origin, plain = np.zeros((1, 1)), replace(model, variance=False)
    moments = moments_at(Points(u, 0 * u), origin, 1 + origin, None, model=plain)
    _, sound, solution = full_degree(moments, plain)
    taps = dot(solution.row, list(powers(kernel.weight(u), u, model.degree + 1)))
    return taps[0] if sound.all() else None


def filtered(points: Points, taps: np.ndarray, model: LocalModel) -> Curve:
    """The coefficients at all but the ends."""
    xp, values = namespace(points.x), slide_inside(points.sums, taps)
    variance = None
    if model.variance:
        alike = points.squares is None
        variance = (
            constant([[taps @ taps]], values) if alike else slide_inside(points.squares, taps**2)
        )
        variance = broadcast(variance, values.shape)
    return Curve(values, xp.zeros_like(values, dtype=xp.int16), variance)
