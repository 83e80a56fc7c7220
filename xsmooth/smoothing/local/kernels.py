"""Kernels, scaled to unit variance so that a bandwidth means the same for all of them."""

from dataclasses import dataclass
from functools import cache
from math import comb, exp, inf, pi, sqrt

import numpy as np

from xsmooth.errors import check_choice
from xsmooth.execution.arrays import clamp, floats
from xsmooth_backends import Array, backend_of, namespace

#: Keeps rounding from deciding whether a point exactly on a limit lies inside it.
SLACK = 1 + 1e-9
#: In bandwidths: R's cut, the widest gap that is smoothed across, and the furthest extrapolation.
CUT = 4.0
#: Beyond this many bandwidths the Gaussian changes no sum, even in its last digit.
NEGLIGIBLE = 13.0
FAINTEST = exp(-(NEGLIGIBLE**2) / 2)


@dataclass(frozen=True)
class KernelFunction:
    """The Gaussian, or ``(1 - |u / radius|**inner)**outer``; zero beyond ``radius``."""

    radius: float
    inner: int = 0
    outer: int = 0

    @property
    def gaussian(self) -> bool:
        return self.inner == 0

    @property
    def reach(self) -> float:
        """How far outside the data a fit is given, in bandwidths."""
        return min(CUT, self.radius) * SLACK

    @property
    def widest_gap(self) -> float:
        """The widest gap that is not bridged, in bandwidths."""
        return min(CUT, 2 * self.radius) * SLACK

    def weight(self, u: Array) -> Array:
        """The kernel at ``u`` bandwidths from its centre, where it is 1."""
        xp = namespace(u)
        if not self.gaussian and self.outer:
            scaled = xp.minimum(xp.abs(u if self.radius == 1 else u / self.radius), 1.0)
            return _power(1 - _power(scaled, self.inner), self.outer)
        if not self.gaussian:
            return floats(xp.abs(u) <= self.radius * SLACK**2)
        # The floor is far below rounding, and keeps slow subnormal numbers out of products.
        weight = xp.exp(xp.maximum(-0.5 * u * u, -300.0))
        return weight if self.radius == inf else weight * floats(xp.abs(u) <= self.radius * SLACK)

    def expanded(self, size: Array) -> Array:
        """The polynomial at ``size`` radii, if none of its terms cancelled."""
        return _power(1 + _power(size, self.inner), self.outer)

    @property
    def area(self) -> float:
        return sqrt(2 * pi) if self.gaussian else 2 * self.radius * self._integral(1.0)

    def cdf(self, u: Array) -> Array:
        if self.gaussian:
            return backend_of(u).normal_cdf(u)
        xp = namespace(u)
        scaled = clamp(xp.abs(u) / self.radius, 0.0, 1.0)
        half = self._integral(scaled) * (self.radius / self.area)
        return 0.5 + xp.where(u < 0, -half, half)

    def _integral(self, upper: Array) -> Array:
        powers = [self.inner * k + 1 for k in range(self.outer + 1)]
        return sum((-1) ** k * comb(self.outer, k) * upper**p / p for k, p in enumerate(powers))


def _power(base: Array, exponent: int) -> Array:
    # NumPy's ** is many times slower than multiplying, above the square.
    return base if exponent == 1 else base * _power(base, exponent - 1)


GAUSSIAN = KernelFunction(inf)
KERNELS = {
    "gaussian": GAUSSIAN,
    "epanechnikov": KernelFunction(sqrt(5), 2, 1),
    "biweight": KernelFunction(sqrt(7), 2, 2),
    "triweight": KernelFunction(3.0, 2, 3),
    "tricube": KernelFunction(sqrt(243 / 35), 3, 3),
    "uniform": KernelFunction(sqrt(3), 1, 0),
}


def kernel_named(name: str) -> KernelFunction:
    return KERNELS[check_choice("kernel", name, KERNELS)]


@cache
def equivalent_kernel(kernel: KernelFunction, degree: int, derivative: int) -> tuple[Array, Array]:
    """Equally spaced offsets, and the weight per unit length that a fit amid dense data gives."""
    reach, count = min(kernel.radius, 10.0), 20_000
    step = 2 * reach / count
    u = (np.arange(count) + 0.5) * step - reach
    powers = np.vander(u, degree + 1, increasing=True)
    weighted = powers.T * kernel.weight(u)
    return u, np.linalg.solve(weighted @ powers * step, weighted)[derivative]
