"""Serial correlation along the knots: AR(1) noise, alone or on top of white noise.

It is seen through its spectrum. A fit of leverage ℓ passes about the lowest share ℓ of the
frequencies, so frequencies are given as shares of π.
"""

from math import pi
from typing import NamedTuple

from xsmooth.numerics.rows import average, total
from xsmooth.numerics.soft import TINY
from xsmooth_backends import Array, namespace


class Serial(NamedTuple):
    """Noise of variance 1, of which this ``share`` is AR(1) and the rest white."""

    phi: Array
    share: Array

    @property
    def lag_one(self) -> Array:
        return self.share * self.phi

    def spectrum(self, frequency: Array) -> Array:
        phi, cosine = self.phi, namespace(frequency).cos(pi * frequency)
        return 1 + self.share * ((1 - phi**2) / (1 + phi**2 - 2 * phi * cosine) - 1)

    def below(self, frequency: Array) -> Array:
        """The mean spectrum up to that frequency: how correlation inflates a fit's variance."""
        xp = namespace(self.phi)
        angle = pi / 2 * xp.minimum(frequency + 0 * self.phi, 0.9999) + 1e-12
        inflation = xp.atan((1 + self.phi) / (1 - self.phi) * xp.tan(angle)) / angle
        return 1 + self.share * (inflation - 1)

    def above(self, frequency: Array | float) -> Array:
        """The mean spectrum above that frequency: how correlation deflates residuals."""
        return Serial(-self.phi, self.share).below(1 - frequency)


def of_means(phi: Array, count: Array) -> Array:
    """The correlation between neighbouring means of ``count`` terms of an AR(1) series."""
    xp = namespace(phi)
    gone = 1 - xp.where(phi < 0, -1.0 + 0 * phi, 1.0) * xp.abs(phi) ** count
    return phi * gone**2 / (count * (1 - phi**2) - 2 * phi * gone)


def lag_one(residuals: Array) -> Array:
    """Their correlation with their neighbours. Those beyond three deviations fade out."""
    xp, squares = namespace(residuals), residuals * residuals
    r = residuals / xp.sqrt(1 + (squares / (9 * average(squares) + TINY)) ** 2)
    energy = total(r * r) - (r[:, :1] ** 2 + r[:, -1:] ** 2) / 2
    return total(r[:, 1:] * r[:, :-1]) / (energy + TINY)
