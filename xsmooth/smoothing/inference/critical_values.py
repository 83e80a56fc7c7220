"""How many standard errors wide an interval or a band is."""

from functools import cache
from math import pi, sqrt
from statistics import NormalDist

import numpy as np

from xsmooth.smoothing.local.kernels import KernelFunction, equivalent_kernel
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth_backends import Array, backend_of, namespace

#: Fewer degrees of freedom than this are none.
NO_DOF = 1e-6


def critical_value(level: float, length: np.ndarray | None = None) -> np.ndarray:
    """The z that a standardised fit exceeds with chance 1 - level: at one point, or by the tube
    formula anywhere on a curve along which its weights turn through ``length`` radians."""
    pointwise = np.array([NormalDist().inv_cdf((1 + level) / 2)])
    if length is None:
        return pointwise
    z = np.full_like(length, 3.0)
    for _ in range(8):
        # The pointwise tail, 2 (1 - Φ(z)), is close to exp(-z²/2) √(2/π) / (z + 0.7 / (z + 1)).
        tail = sqrt(2 / pi) / (z + 0.7 / (z + 1))
        z = np.sqrt(2 * np.log((length / pi + tail) / (1 - level)).clip(0))
    return np.maximum(z, pointwise)


def tube_length(bandwidths_across: np.ndarray, model: LocalModel) -> np.ndarray:
    """The angle through which a local polynomial's weights turn along the curve."""
    # The weights turn faster near the ends, by about a radian for each degree.
    return _turning(model.kernel, model.degree, model.derivative) * bandwidths_across + model.degree


@cache
def _turning(kernel: KernelFunction, degree: int, derivative: int) -> float:
    """In radians a bandwidth, measured in steps that a corner survives."""
    u, weights = equivalent_kernel(kernel, degree, derivative)
    lag = round(0.05 / (u[1] - u[0]))
    return np.arccos(weights[lag:] @ weights[:-lag] / (weights @ weights)) / 0.05


def student(z: Array, dof: Array) -> Array:
    """Student's quantile at z's tail probability; infinite with no degree of freedom."""
    xp = namespace(z)
    # To 3% at 3 degrees of freedom, and to 1% from 5 on.
    t = xp.sqrt(dof * xp.expm1(z**2 * (dof - 1.5) / (dof - 1) ** 2))
    # Below that, the exact quantile for the whole number of degrees under it.
    tail = backend_of(z).normal_cdf(-z)
    few = xp.where(dof < 2, 1 / xp.tan(pi * tail), (1 - 2 * tail) / xp.sqrt(2 * tail * (1 - tail)))
    return xp.where(dof < NO_DOF, xp.inf, xp.where(dof < 3, few, t))
