"""How many standard errors wide an interval or a band is."""

from math import pi, sqrt
from statistics import NormalDist

import numpy as np

from xsmooth_backends import Array, backend_of, namespace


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


def student(z: Array, dof: Array) -> Array:
    """Student's quantile at z's tail probability; infinite with no degree of freedom."""
    xp = namespace(z)
    # To 1% from 3 degrees of freedom on.
    t = xp.sqrt(dof * xp.expm1(z**2 * (dof - 1.5) / (dof - 1) ** 2))
    # Below that, the exact quantile for the whole number of degrees under it.
    tail = backend_of(z).normal_cdf(-z)
    few = xp.where(dof < 2, 1 / xp.tan(pi * tail), (1 - 2 * tail) / xp.sqrt(2 * tail * (1 - tail)))
    return xp.where(dof < 1e-6, xp.inf, xp.where(dof < 3, few, t))
