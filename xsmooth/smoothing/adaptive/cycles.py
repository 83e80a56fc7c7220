"""Cycles: bands of the spectrum that stand above both their sides, as correlation never does."""

from math import pi
from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled, elementwise, floats, indices
from xsmooth.inputs.point_set import Points, mean_response
from xsmooth.numerics.rows import average, sums_between, take_in_rows, total
from xsmooth.numerics.soft import TINY, passes
from xsmooth.smoothing.adaptive.ladder import Ladder, coarser
from xsmooth_backends import Array, namespace

#: A band reaches this share of its frequency either way, which holds a cycle as irregular as the
#: sunspots'; and at least the taper's own 1.5 turns.
_BAND, _LEAST_BAND = 0.18, 1.5
#: Slower cycles are found as any other curve is. With fewer knots a turn, only tracing follows one.
_LEAST_TURNS, _LEAST_KNOTS = 3.0, 4.5
#: A few swings are followed, but not yet called a cycle.
_LEAST_NAMED = 4.5
#: At this many times its sides, a band holds more than the noise that following it lets in. Chance
#: raises a narrow band further: by the second number over its reach.
_WORTH_FOLLOWING, _CHANCE = 4.0, 9.0


class Cycles(NamedTuple):
    #: ``(rows, levels, 1)``: how far each level stays everywhere, so that the cycles pass.
    shrinkage: Array
    #: A column: how often the strongest comes round; 0 if there is none.
    turns: Array


def _bands(residuals: Array) -> tuple[Array, Array, Array]:
    """Around each frequency: the mean power, its centre in turns, and how far that is a cycle."""
    xp, size = namespace(residuals), residuals.shape[1]
    tapered = residuals * xp.sin((floats(indices(size, residuals)) + 0.5) * (pi / size)) ** 2
    waves = xp.fft.rfft(tapered, n=2 * size)
    power = xp.real(waves) ** 2 + xp.imag(waves) ** 2
    turns = floats(indices(size + 1, residuals))[None, :] / 2
    reach = xp.maximum(_BAND * turns, _LEAST_BAND)
    # Each frequency's band lies between two others of its width.
    ends = turns[:, None, :] + reach[:, None, :] * (2 * floats(indices(4, turns))[:, None] - 3)
    ends = xp.astype(clamp(2 * ends + 0.501, 0.0, size + 1.0), xp.int64)
    low, high = ends[:, :-1, :], ends[:, 1:, :]
    count = xp.maximum(floats(high - low), 1.0)
    below, band, above = xp.unstack(sums_between(power, low, high) / count, axis=1)
    sides = xp.maximum(xp.maximum(below, above), _of_spikes(tapered))
    height = band / (sides + 1e-6 * total(power) / size + 1e-12)
    centre = sums_between(power * turns, low[:, 1, :], high[:, 1, :]) / count[:, 1, :]
    centre = centre / (band + TINY)
    strength = passes(height, _WORTH_FOLLOWING + _CHANCE / reach)
    return band, centre, strength * passes(centre, _LEAST_TURNS)


def _of_spikes(tapered: Array) -> Array:
    """About the mean power of a few spikes, such as rare events, whose interference makes bands.

    It comes from the steps' fourth cumulant, so a wave or normal noise has none.
    """
    xp, squares = namespace(tapered), (tapered[:, 1:] - tapered[:, :-1]) ** 2
    # The taper doubles the normal kurtosis of 3.
    cumulant = total(squares * squares) - 6 * total(squares) * average(squares)
    return 2 * xp.sqrt(xp.maximum(cumulant, TINY))


def _strongest(band: Array, centre: Array, strength: Array) -> Array:
    named = floats((strength > 0.5) & (centre > _LEAST_NAMED))
    return take_in_rows(centre * named, namespace(band).argmax(band * named, axis=1, keepdims=True))


@compiled
def turns_of_rows(points: Points) -> Array:
    """For sorted rows, how often the strongest cycle of their differences comes round; or 0."""
    y = mean_response(points.sums, points.weights)
    return _strongest(*_bands(y[:, 1:] - y[:, :-1]))


@compiled
def find_cycles(residuals: Array, ladder: Ladder, prior_odds: Array) -> Cycles:
    """For standardised residuals of a stiff fit. Few or uneven x have none."""
    xp, size, (band, centre, strength) = namespace(residuals), residuals.shape[1], _bands(residuals)
    strength = strength * (1 - passes(prior_odds, 2.0))
    followed = strength * passes(size / (centre + TINY) - _LEAST_KNOTS + 1, 1.0)
    shrinkage = xp.max(
        _needed(centre[:, None, :], coarser(ladder.bandwidth), followed[:, None, :]),
        axis=2,
        keepdims=True,
    )
    return Cycles(shrinkage, _strongest(band, centre, strength))


@elementwise
def _needed(turns: Array, above: Array, followed: Array) -> Array:
    """A level is needed where the one above loses much of a cycle: its gain is 0.93 at 1 radian a
    bandwidth, and 0.75 at 1.4."""
    return followed * passes(2 * pi * above * turns, 1.3)
