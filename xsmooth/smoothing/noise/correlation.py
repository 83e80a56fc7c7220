"""Serial correlation along the knots: AR(1) noise, alone or on top of white noise.

It is seen through its spectrum. A fit of leverage ℓ passes about the lowest share ℓ of the
frequencies, so frequencies are given as shares of π.
"""

from math import log, pi
from typing import NamedTuple

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.rows import average, total
from xsmooth.numerics.soft import TINY, chances, ramp
from xsmooth_backends import Array, namespace

#: Between these numbers of knots, correlation comes to be told from the curve.
_FEW_KNOTS, _ENOUGH_KNOTS = 18, 32
#: The log odds against correlation that uneven x add, since they are seldom times.
_UNEVEN = 4.0
_STEPS = 14
_CURVE_ODDS, _INTERVAL_ODDS = 2.5, 2.0
_FREE = 0.09
_POW = 1
_KEEP = 1
_C = -0.45, 0.0
_P = 1.25
_X = 0.3, 1.0
_EFF = 1.4
_CW = -2
_SWINGS = 6.0
_MIXED = 0.0
_WALK = 0.0
_CAP = 0.7
_TILT = 0.0
_ITILT = 0.0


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


class Persistence(NamedTuple):
    """Columns: the noise that the curve allows for, that which the interval does, and the chance
    that y wanders like a random walk."""

    curve: Serial
    interval: Serial
    wanders: Array


@compiled
def fit_persistence(
    energy: Array, count: Array, band: Array, odds: Array, *, size: int
) -> Persistence:
    """From the mean ``energy`` in bands of rising frequency, ``(rows, bands)``."""
    xp = namespace(energy)
    step = (floats(indices(_STEPS, energy))[None, :] + 1) / _STEPS
    gain = max(2 * size / (pi * _SWINGS), 12.0) ** step**_P
    phi, ones = (gain - 1) / (gain + 1), 1 + 0 * step
    crossing = 2 * (4 / size) ** (1 - step)
    walks = Serial(ones - 2 / size, 1 / (1 + 4 / size / (pi * crossing) ** 2))
    stationary = [Serial(phi[:, :1], 0 * phi[:, :1]), Serial(phi, ones)]
    stationary += [Serial(phi, 1 / (1 + gain**c)) for c in _C]

    def joined(parts):
        return xp.concat(parts, axis=1)

    candidates = Serial(*map(joined, zip(*stationary, walks)))
    noise = Serial(*map(joined, zip(*stationary, Serial(_CAP * ones, ramp(crossing, *_X)))))
    prior = joined([0 * phi[:, :1], 0 * ones, *[_MIXED * ones] * len(_C), _WALK * ones])
    number = indices(prior.shape[1], energy)[None, :]
    is_walk = floats(number >= prior.shape[1] - _STEPS)
    cost = _whittle(energy, _EFF * count, band, candidates)
    curve, interval = (
        chances(cost + floats(number > 0) * (prior + log(_STEPS) + odds + each + w * is_walk))
        for each, w in ((_CURVE_ODDS, _CW), (_INTERVAL_ODDS, 0))
    )
    return Persistence(_typical(noise, curve), _typical(noise, interval), total(curve * is_walk))


def _whittle(energy: Array, count: Array, band: Array, candidates: Serial) -> Array:
    xp, bands = namespace(energy), energy.shape[1]
    energy, count = energy[:, None, :], count[:, None, :]
    shape = Serial(*(each[:, :, None] for each in candidates)).spectrum(band[:, None, :])

    def onward(values: Array) -> Array:
        return xp.flip(xp.cumulative_sum(xp.flip(values, axis=2), axis=2), axis=2)

    ratio = energy / shape
    scale = onward(count * ratio) / onward(count)
    noise = onward(count * xp.log(shape)) + onward(count) * xp.log(scale)
    first = indices(bands, energy)
    low = xp.minimum(ratio[:, :, None, :] / scale[..., None], 1.0)
    price = count * xp.log(energy) + _FREE * count**_POW
    free = price[:, :, None, :] + count[:, :, None, :] * (low - 1 - xp.log(low))
    cost = (noise + xp.sum(floats(first[None, :] < first[:, None]) * free, axis=3)) / 2
    least = xp.min(cost, axis=2, keepdims=True)
    return (least - xp.log(total(xp.exp(least - cost))))[:, :, 0]


def _typical(noise: Serial, chance: Array) -> Serial:
    """That with the mean correlation of neighbours, and the geometric mean gain at frequency 0."""
    xp = namespace(chance)
    lag = total(chance * noise.lag_one) + 1e-9
    gain = xp.exp(total(chance * xp.log(1 + 2 * noise.lag_one / (1 - noise.phi))))
    phi = xp.maximum(1 - 2 * lag / (gain - 1 + TINY), lag)
    return Serial(phi, lag / phi)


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


def lag_one(residuals: Array) -> Array:
    """Their correlation with their neighbours. Those beyond three deviations fade out."""
    xp, squares = namespace(residuals), residuals * residuals
    r = residuals / xp.sqrt(1 + (squares / (9 * average(squares) + TINY)) ** 2)
    energy = total(r * r) - (r[:, :1] ** 2 + r[:, -1:] ** 2) / 2
    return total(r[:, 1:] * r[:, :-1]) / (energy + TINY)
