"""How much of each detail stays at each knot, from 0 to 1. A finer level never keeps more."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled, elementwise, floats, indices
from xsmooth.numerics.rows import average, summed, total
from xsmooth.numerics.soft import chances, passes
from xsmooth.numerics.windows import running_extreme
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
#: Until the knots run out, each level adds about twice the freedom of the last, and over this.
_GROWING = 1.2


class Evidence(NamedTuple):
    """Each detail's variance under white noise; its square over that; that ratio's local mean."""

    variance: Array
    ratio: Array
    energy: Array


@compiled
def evidence_of(ladder: Ladder, details: Array, variance: Array) -> Evidence:
    ratio = _ratio(details, variance)
    return Evidence(variance, ratio, nearby(ladder, ratio))


@elementwise
def _ratio(details: Array, variance: Array) -> Array:
    return details * details / variance + 1e-9


@compiled
def inflation_of(ladder: Ladder, serial: Serial, *, seen_above: float = 0.0) -> Array:
    """For each level, by what correlation multiplies a variance seen above some frequency."""
    serial = Serial(*(each[:, :, None] for each in serial))
    seen = serial.above(seen_above) if seen_above else 1.0
    return serial.spectrum(_frequency(ladder)) / seen


def _frequency(ladder: Ladder) -> Array:
    """That in the middle of each detail's band."""
    return namespace(ladder.band).sqrt(ladder.band * coarser(ladder.band))


@compiled
def shrinkage_factors(
    ladder: Ladder, evidence: Evidence, inflation: Array, cycle: Array, scale: Array, tails: Array
) -> Array:
    """``cycle`` is the least that stays, ``scale`` the variance of y about its line, and ``tails``
    the noise's `tail_weight`."""
    xp, level = namespace(scale), level_numbers(ladder)
    sharp = _at_least_sharp(ladder, evidence.energy / inflation, cycle, tails)
    freedom = ladder.dof * floats(level > 0), ladder.dof * floats(level > FIRST_LOCAL)
    power = (ladder.width * ladder.width) ** 2
    counted, gain = _counted_and_gain(*freedom, sharp, power, evidence.variance)
    count = total(counted) + 1e-12
    mean = xp.vecdot(counted, evidence.ratio)[:, :, None] / (count * inflation)
    # Knots were merged where they were quiet, so the rest are no fair sample of their level.
    mean, unit = 1 + (mean - 1) * ladder.shown, scale[:, :, None] / inflation
    log_gain = xp.vecdot(counted, xp.log(gain))[:, :, None] / count + xp.log(unit)
    size = xp.where(level > 0, unit * _signal_size(log_gain, count, mean), 1e100)
    signal = running_extreme(gain * size, greatest=False)
    # A faint wave stands out only in the whole of its level. Few knots would be traced; and once
    # levels stop adding to each other's freedom, they speak for a few crowded knots only.
    growing = passes(total(ladder.dof) / (coarser(total(ladder.dof)) + 1e-9), _GROWING)
    whole = _beyond(mean + 1e-9, _SHARP + 2 / count) * xp.where(
        level > 3, growing, floats(level > 1)
    )
    whole = running_extreme(whole * xp.maximum(1 - 2 * ladder.passed, 0.0), greatest=True)
    return _largest(sharp, whole, signal)


@elementwise
def _counted_and_gain(
    dof: Array, local_dof: Array, sharp: Array, power: Array, variance: Array
) -> tuple[Array, Array]:
    return dof - sharp * local_dof, power / variance


@elementwise
def _largest(sharp: Array, whole: Array, signal: Array) -> Array:
    xp = namespace(sharp)
    return xp.maximum(xp.maximum(sharp, whole), signal / (1 + signal))


@compiled
def with_summed_bias(
    ladder: Ladder, shrinkage: Array, details: Array, of_fits: Array, serial: Serial, tails: Array
) -> Array:
    """Dropped details may each be faint, and yet add up. Their sum is judged as a detail is."""
    level = level_numbers(ladder)
    dropped = floats(level >= level.mT) @ ((1 - shrinkage) * details)
    inflation = Serial(*(each[:, :, None] for each in serial)).below(ladder.band)
    evidence = evidence_of(ladder, dropped, of_fits * (1 + _FEW_KNOTS * ladder.passed))
    return _at_least_sharp(ladder, evidence.energy / inflation, shrinkage, tails)


@compiled
def spectrum_of(
    ladder: Ladder, evidence: Evidence, of_fits: Array, cycle: Array, answers: Array
) -> tuple[Array, Array, Array]:
    """``(rows, levels)``: each level's mean energy, its degrees of freedom, and its frequency.

    Noise is alike everywhere, so detail that stands out from the rest of its level is left out.
    Not so in proportions, the ``answers``, whose runs end in jumps.
    """
    xp = namespace(cycle)
    typical, mean = xp.exp(average(xp.log(evidence.energy))), average(evidence.energy)
    usual = xp.maximum(xp.where(answers[:, :, None] > 0, mean, typical), 1.0)
    # What is left of a cycle still shows on the next level.
    sharp = _at_least_sharp(ladder, evidence.energy / usual, coarser(cycle), 0 * usual[:, 0, :])
    counted = ladder.dof * (1 - sharp)
    count = xp.vecdot(counted, 1 - LEAST_DETAIL * of_fits / evidence.variance) + 1e-9
    # Far less than the noise's own variance is the error of a fit to exact data.
    energy = xp.maximum(xp.vecdot(counted, evidence.ratio) / count, 0.5)
    return energy[:, 1:], count[:, 1:], _frequency(ladder)[:, 1:, 0]


def _at_least_sharp(ladder: Ladder, energy: Array, least: Array, tails: Array) -> Array:
    xp, above = namespace(energy), coarser(energy)
    # The global levels have nothing sharp. Among few places, those above may be blind to a bend.
    threshold = xp.where(level_numbers(ladder) < FIRST_LOCAL, 1e50, _SHARP + xp.log(ladder.places))
    blind = 1 / (passes(ladder.places, _FEW_PLACES) + 1e-9)
    energies = energy, above, coarser(above)
    sharp = _sharp(*energies, threshold, blind, tails[:, :, None], ladder.passed, least)
    return running_extreme(sharp, greatest=True)


@elementwise
def _sharp(
    energy: Array,
    above: Array,
    two_above: Array,
    threshold: Array,
    blind: Array,
    tails: Array,
    passed: Array,
    least: Array,
) -> Array:
    xp, (wide, narrow) = namespace(energy), _AGREEMENT
    # A detail averages about 1 / passed knots, which divides their excess kurtosis.
    threshold = threshold + _HEAVY_TAILS * threshold * tails * passed
    threshold = threshold * (1 - _FOLLOWING / (1 + 9 * (threshold / above) ** 2))
    support = (wide + (narrow - wide) * passed) * blind * xp.maximum(above, two_above)
    return xp.maximum(_beyond(xp.minimum(energy, support), threshold), least)


def _beyond(energy: Array, threshold: Array) -> Array:
    return namespace(energy).maximum(1 - (threshold / energy) ** 2, 0.0)


def _signal_size(log_gain: Array, count: Array, mean: Array) -> Array:
    """s, for a signal of variance s × width⁴, as a cubic spline assumes.

    √s is its posterior mean, given each level's ``count`` of degrees of freedom and ``mean`` ratio.
    """
    xp, log_s = namespace(count), floats(indices(37, count)) - 12
    spread = 1 + xp.exp(log_s) * xp.exp(log_gain)
    cost = summed(count, xp.log(spread) + mean / spread) / 2
    return _UNDERRATED * total(chances(cost) * xp.exp(log_s / 2))[:, :, None] ** 2


def blend(shrinkage: Array, values: Array) -> Array:
    """The curve is a weighted mean of the levels' fits. This is the same mean of ``values``."""
    return summed(shrinkage, values - coarser(values, 0.0))
