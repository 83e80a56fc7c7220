"""Serial correlation: AR(1) noise along the knots, seen through its spectrum.

A fit of leverage ℓ passes about the lowest share ℓ of the frequencies, so frequencies are given
as shares of π.
"""

from math import log, pi

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.rows import average, total
from xsmooth.numerics.soft import TINY, chances, ramp
from xsmooth_backends import Array, namespace

#: The correlations considered: 0, 0.05 and so on.
_STEP, _CANDIDATES = 0.05, 20
#: Between these numbers of knots, correlation comes to be told from the curve.
_FEW_KNOTS, _ENOUGH_KNOTS = 18, 32
#: The log odds against correlation that uneven x add, since they are seldom times.
_UNEVEN = 4.0
#: A fit's cut is not sharp, which leaves this times its square as an error in `lag_one`.
_BLUR = 0.8
#: The log odds against correlation, times the share of frequencies that the fit has taken. Where
#: it has taken most, what is left is its own error and no evidence.
_BLIND = 3.0


def spectrum(phi: Array, frequency: Array) -> Array:
    """Of AR(1) noise with variance 1."""
    return (1 - phi**2) / (1 + phi**2 - 2 * phi * namespace(phi).cos(pi * frequency))


def mean_spectrum(phi: Array, frequency: Array) -> Array:
    """The mean of `spectrum` up to that frequency: how correlation inflates a fit's variance."""
    xp = namespace(phi)
    angle = pi / 2 * xp.minimum(frequency, 0.9999) + 1e-12
    return xp.atan((1 + phi) / (1 - phi) * xp.tan(angle)) / angle


def left_in_residuals(phi: Array, frequency: Array) -> Array:
    """The mean of `spectrum` above that frequency: how correlation deflates residuals."""
    return mean_spectrum(-phi, 1 - frequency)


def left_in_differences(phi: Array) -> Array:
    """How correlation deflates the variance of second differences."""
    return 1 - 4 / 3 * phi + phi**2 / 3


def of_means(phi: Array, count: Array) -> Array:
    """The correlation between neighbouring means of ``count`` terms of an AR(1) series."""
    xp = namespace(phi)
    gone = 1 - xp.where(phi < 0, -1.0 + 0 * phi, 1.0) * xp.abs(phi) ** count
    return phi * gone**2 / (count * (1 - phi**2) - 2 * phi * gone)


@compiled
def prior_odds(x: Array) -> Array:
    """``(1 or rows, 1)``: the log odds against correlation that x itself adds."""
    xp, size = namespace(x), x.shape[1]
    unevenness = average(((x[:, 1:] - x[:, :-1]) * (size - 1) - 1) ** 2)
    few = 1 - ramp(xp.zeros_like(unevenness) + size, _FEW_KNOTS, _ENOUGH_KNOTS)
    return _UNEVEN * xp.minimum(unevenness, 1.0) + 30 * few


def lag_one(residuals: Array, least: Array | float = 0.0) -> Array:
    """Their correlation with their neighbours. Those beyond three deviations fade out.

    Where their sum of squares falls short of ``least``, the rest counts as independent.
    """
    xp, squares = namespace(residuals), residuals * residuals
    r = residuals / xp.sqrt(1 + (squares / (9 * average(squares) + TINY)) ** 2)
    energy = total(r * r) - (r[:, :1] ** 2 + r[:, -1:] ** 2) / 2
    return total(r[:, 1:] * r[:, :-1]) / (xp.maximum(energy, least) + TINY)


def posterior_mean(rho: Array, cut: Array, size: int, odds: Array) -> Array:
    """The correlation, by Whittle's likelihood of the frequencies above ``cut``.

    ``rho`` is `lag_one` of the residuals, and ``odds`` the log odds against any correlation.
    """
    xp = namespace(rho)
    phi = _STEP * floats(indices(_CANDIDATES, rho))[None, :]
    # The log spectrum sums to 0, so its sum above the cut is minus that below: four midpoints.
    low = (floats(indices(4, rho)) + 0.5)[None, None, :] * (pi / 4 * cut[:, :, None])
    below = average(xp.log((1 + phi**2)[:, :, None] - 2 * phi[:, :, None] * xp.cos(low)))[:, :, 0]
    counted = size / (1 + size * (_BLUR * cut * cut) ** 2)
    cost = counted / 2 * ((1 - cut) * xp.log(1 + phi**2 - 2 * phi * rho) + cut * below)
    odds = odds + _BLIND * cut + size * ramp(cut, 0.6, 0.9) + log(_CANDIDATES - 1)
    return total(phi * chances(cost + floats(phi > 0) * odds))
