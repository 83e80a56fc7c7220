"""How much of each detail stays at each knot, from 0 to 1. A finer level never keeps more."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.rows import average, summed, total
from xsmooth.numerics.soft import chances, passes
from xsmooth.smoothing.adaptive.ladder import (
    FIRST_LOCAL,
    LEAST_DETAIL,
    Ladder,
    coarser,
    level_numbers,
    nearby,
)
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth_backends import Array, namespace

#: Sharp detail stays where its energy passes this plus the log of the level's degrees of freedom:
#: the more places there are, the larger the largest that chance gives.
_SHARP = 1.8
#: Noise shows on one level and a feature on several, so energy counts up to a multiple of the most
#: on the two levels above. It falls from the first to the second as windows shrink to single
#: knots, where a burst of noise is as strong as above and a jump only half as strong.
_AGREEMENT = 2.0, 0.5
#: Below a level that stands far out, the threshold falls by up to this share.
_FOLLOWING = 0.7
#: The threshold rises by this much for each unit of `tail_weight` in a detail.
_HEAVY_TAILS = 0.3
#: The likelihood is fitted where nothing is sharp, and so underrates that variance by about this.
_UNDERRATED = 2.0
#: A window of fewer knots than this shows an outlier sooner than a bias.
_FEW_KNOTS = 15
#: A level with about this many degrees of freedom or fewer needs no support from above.
_FEW_PLACES = 8.0


class Evidence(NamedTuple):
    """Each detail's variance under noise; its square over that; and that ratio's local mean."""

    variance: Array
    ratio: Array
    energy: Array

    def inflated(self, factor: Array) -> "Evidence":
        return Evidence(self.variance * factor, self.ratio / factor, self.energy / factor)


@compiled
def evidence_of(ladder: Ladder, details: Array, variance: Array) -> Evidence:
    ratio = details * details / variance
    return Evidence(variance, ratio, namespace(ratio).maximum(nearby(ladder, ratio), 1e-9))


@compiled
def correlated(
    evidence: Evidence, ladder: Ladder, serial: Serial, *, seen_above: float = 0.0
) -> Evidence:
    """From the ``evidence`` under white noise, whose variance was seen above some frequency."""
    serial = Serial(*(each[:, :, None] for each in serial))
    seen = serial.above(seen_above) if seen_above else 1.0
    return evidence.inflated(serial.spectrum(_frequency(ladder)) / seen)


def _frequency(ladder: Ladder) -> Array:
    """That in the middle of each detail's band."""
    return namespace(ladder.band).sqrt(ladder.band * coarser(ladder.band))


def _running(pick: Callable[[Array, Array], Array], values: Array, upward: bool) -> Array:
    """The running maximum or minimum down the levels, or up them."""
    xp, way = namespace(values), -1 if upward else 1
    return xp.stack(list(accumulate(xp.unstack(values, axis=1)[::way], pick))[::way], axis=1)


@compiled
def shrinkage_factors(
    ladder: Ladder, evidence: Evidence, cycle: Array, scale: Array, tails: Array
) -> Array:
    """``cycle`` is the least that stays, ``scale`` the variance of y about its line, and ``tails``
    the noise's `tail_weight`."""
    xp, level = namespace(scale), level_numbers(ladder)
    sharp = _at_least_sharp(ladder, evidence, cycle, tails)
    counted = ladder.dof * floats(level > 0) * (1 - sharp * floats(level > FIRST_LOCAL))
    count = total(counted) + 1e-12
    mean = xp.vecdot(counted, evidence.ratio)[:, :, None] / count
    # Knots were merged where they were quiet, so the rest are no fair sample of their level.
    mean = 1 + (mean - 1) * ladder.shown
    wiener = xp.maximum(_wiener(ladder, evidence, counted, count, mean, scale), floats(level == 0))
    # A faint wave stands out only in the whole of its level. Few knots would be traced.
    whole = _beyond(mean + 1e-9, _SHARP + 2 / count) * floats(level > 1)
    whole = whole * xp.maximum(1 - 2 * ladder.passed, 0.0)
    sharp = xp.maximum(sharp, _running(xp.maximum, whole, upward=True))
    return xp.maximum(sharp, _running(xp.minimum, wiener, upward=False))


@compiled
def with_summed_bias(
    ladder: Ladder, shrinkage: Array, details: Array, of_fits: Array, serial: Serial, tails: Array
) -> Array:
    """Dropped details may each be faint, and yet add up. Their sum is judged as a detail is."""
    dropped = namespace(details).cumulative_sum((1 - shrinkage) * details, axis=1)
    inflation = Serial(*(each[:, :, None] for each in serial)).below(ladder.band)
    evidence = evidence_of(ladder, dropped, of_fits * inflation * (1 + _FEW_KNOTS * ladder.passed))
    return _at_least_sharp(ladder, evidence, shrinkage, tails)


def _at_least_sharp(ladder: Ladder, evidence: Evidence, least: Array, tails: Array) -> Array:
    xp = namespace(tails)
    return _running(xp.maximum, xp.maximum(_sharp(ladder, evidence, tails), least), upward=True)


@compiled
def spectrum_of(
    ladder: Ladder, evidence: Evidence, of_fits: Array, cycle: Array, answers: Array
) -> tuple[Array, Array, Array]:
    """``(rows, levels)``: each level's mean energy, its degrees of freedom, and its frequency.

    Noise is alike everywhere, so detail that stands out from the rest of its level is left out.
    Not so in proportions, the ``answers``, whose runs end in jumps.
    """
    xp = namespace(of_fits)
    typical, mean = xp.exp(average(xp.log(evidence.energy))), average(evidence.energy)
    usual = xp.maximum(xp.where(answers[:, :, None] > 0, mean, typical), 1.0)
    # What is left of a cycle still shows on the next level.
    sharp = _at_least_sharp(ladder, evidence.inflated(usual), coarser(cycle), 0 * usual[:, 0, :])
    counted = ladder.dof * (1 - sharp)
    count = total(counted * (1 - LEAST_DETAIL * of_fits / evidence.variance)) + 1e-9
    energy = total(counted * evidence.ratio) / count
    # Far less than the noise's own variance is the error of a fit to exact data.
    energy = xp.maximum(energy, 0.5)
    return energy[:, 1:, 0], count[:, 1:, 0], _frequency(ladder)[:, 1:, 0]


def _sharp(ladder: Ladder, evidence: Evidence, tails: Array) -> Array:
    xp, energy = namespace(tails), evidence.energy
    threshold = _SHARP + xp.log(ladder.places)
    # A detail averages about 1 / passed knots, which divides their excess kurtosis.
    threshold = threshold * (1 + _HEAVY_TAILS * tails[:, :, None] * ladder.passed)
    above = coarser(energy)
    lead = above * above
    threshold = threshold * (1 - _FOLLOWING * lead / (lead + 9 * threshold * threshold))
    # Among few places, the levels above may be blind to a bend.
    support = xp.maximum(above, coarser(above)) / (passes(ladder.places, _FEW_PLACES) + 1e-9)
    wide, narrow = _AGREEMENT
    energy = xp.minimum(energy, (wide + (narrow - wide) * ladder.passed) * support)
    return _beyond(energy, threshold) * floats(level_numbers(ladder) >= FIRST_LOCAL)


def _beyond(energy: Array, threshold: Array) -> Array:
    return namespace(energy).maximum(1 - (threshold / energy) ** 2, 0.0)


def _wiener(
    ladder: Ladder, evidence: Evidence, counted: Array, count: Array, mean: Array, scale: Array
) -> Array:
    """Wiener factors for a signal of variance s × width⁴, as a cubic spline assumes.

    √s is its posterior mean, given the ``counted`` degrees of freedom of each detail, and each
    level's ``count`` of them and ``mean`` ratio.
    """
    xp = namespace(scale)
    gain = (ladder.width * ladder.width) ** 2 * (scale[:, :, None] / evidence.variance)
    log_gain = xp.vecdot(counted, xp.log(gain))[:, :, None] / count
    log_gain, count, ratio = (xp.matrix_transpose(each) for each in (log_gain, count, mean))
    log_s = (floats(indices(37, scale)) - 12)[None, :, None]
    spread = 1 + xp.exp(log_s) * xp.exp(log_gain)
    cost = total(count * (xp.log(spread) + ratio / spread)) / 2
    root = xp.sum(chances(cost) * xp.exp(log_s / 2), axis=1, keepdims=True)
    signal = gain * (_UNDERRATED * root * root)
    return signal / (1 + signal)


def blend(shrinkage: Array, values: Array) -> Array:
    """The curve is a weighted mean of the levels' fits. This is the same mean of ``values``."""
    return summed(shrinkage, values - coarser(values, 0.0))
