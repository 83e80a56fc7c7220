"""Where x lies within its period."""

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats, to_host
from xsmooth.inputs.point_set import PointSet
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.rows import (
    quantile_in_rows,
    search_in_rows,
    sort_rows,
    take_in_rows,
    total,
)
from xsmooth_backends import Array, namespace

#: With fewer points a period, merging those of one step would blur the curve.
_LEAST_STEPS = 24
#: Phases are rounded to this many steps, so that those which differ by rounding alone tie.
_PHASES = 2.0**34
#: Bunches of phases lie over half of x's usual gap apart, and span at most a quarter of it. That
#: gap counts as at most this share of the period, so that tying a bunch blurs no curve.
_WIDEST_GAP = 1 / 12


@compiled
def wrapped(x: Array, start: Array, period: Array) -> Array:
    """Moved by whole periods, to lie from ``start`` on."""
    xp = namespace(x)
    turns = xp.round((x - start) / period * _PHASES) / _PHASES
    return start + period * (turns - xp.floor(turns))


def in_phase(x: Array, period: float | None) -> Array:
    """Within the period from 0, if there is one."""
    if period is None:
        return x
    length = constant(np.array([[float(period)]]), x)
    return wrapped(x, 0 * length, length)


@compiled
def series_step(x: Array, period: Array) -> tuple[Array, Array]:
    """For sorted x that are mostly equally spaced over more than a period, about that spacing, and
    else 0. Also their usual gap."""
    xp, gaps = namespace(x), gaps_between(x)
    usual = quantile_in_rows(gaps, gaps > 0, 0.5)
    regular = total(floats(xp.abs(gaps - usual) < 0.01 * usual)) > 0.7 * total(floats(gaps > 0))
    steps = xp.round(period / usual)
    interleaved = regular & (steps >= _LEAST_STEPS) & (x[:, -1:] - x[:, :1] > period)
    return xp.where(interleaved, period / steps, 0.0), usual


def with_tied_phases(data: PointSet, period: Array, usual_gap: Array) -> Array:
    """x; but where all phases come in narrow bunches, as the first days of months do in years of
    unequal length, each is moved to the middle of its bunch."""
    phases, gap, possible = _sorted_phases(data.x, period, usual_gap)
    return _tied(data.x, period, phases, gap) if to_host(possible) else data.x


@compiled
def _sorted_phases(x: Array, period: Array, usual_gap: Array) -> tuple[Array, Array, Array]:
    """Those, and the usual gap, as shares of the period; and whether any row may have bunches."""
    xp = namespace(x)
    phases = sort_rows(wrapped(x, 0 * period, period) / period)
    gap, steps = xp.minimum(usual_gap / period, _WIDEST_GAP), phases[:, 1:] - phases[:, :-1]
    apart = floats(steps > gap / 2)
    within = total((1 - apart) * steps)
    return phases, gap, xp.any((within > 0) & (within <= (total(apart) + 1) * gap / 4))


@compiled
def _tied(x: Array, period: Array, phases: Array, gap: Array) -> Array:
    xp, size = namespace(x), x.shape[1]
    around = xp.concat([phases - 1, phases, phases + 1], axis=1)
    apart = floats(around[:, 1:] - around[:, :-1] > gap / 2)
    bunch = xp.cumulative_sum(apart, axis=1, include_initial=True)
    own = wrapped(x, 0 * period, period) / period
    number = take_in_rows(bunch, size + search_in_rows(phases, own))
    first = take_in_rows(around, search_in_rows(bunch, number))
    last = take_in_rows(around, search_in_rows(bunch, number, side="right") - 1)
    widest = xp.max(last - first, axis=1, keepdims=True)
    bunched = (widest > 0) & (widest <= gap / 4) & (total(apart[:, :size]) > 1)
    # On one of the steps that `wrapped` rounds to, a bunch cannot be split again.
    middle = xp.round((first + last) / 2 * _PHASES) / _PHASES
    return xp.where(bunched, period * (xp.round(x / period - own) + middle), x)
