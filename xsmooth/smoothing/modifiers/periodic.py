"""Curves that repeat. The data are laid around the circle, and continued past both its ends.

A method that adapts does not treat two copies exactly alike. So within a quarter of a period of
the seam, the curve is a weighted mean of the fit there and a period away: the ends meet, in value
and in slope, whatever the method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, pi
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between
from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import column
from xsmooth.fitting import fit_method
from xsmooth.inputs.point_set import Circle
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.rows import quantile_in_rows, total
from xsmooth.numerics.soft import ramp
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import Smoother
from xsmooth.smoothing.modifiers.modifier import (
    Modified,
    Modifier,
    changed,
    core,
    layer,
    range_of,
)
from xsmooth.smoothing.modifiers.repeated import FittedRepeated, Repeated
from xsmooth.smoothing.noise.families import limits_in_range
from xsmooth.smoothing.noise.subjects import Subjects
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: From this many periods on, their differences show whether errors within one go together.
LEAST_CYCLES = 5
#: These copies make a Gaussian fit exact up to a bandwidth of a quarter of the period.
_COPIES = 5
#: With fewer points a period, merging those of one step would blur the curve.
_LEAST_STEPS = 24
#: Phases are rounded to this many steps, so that those which differ by rounding alone tie.
_PHASES = 2.0**34


@dataclass(frozen=True)
class Periodic(Modifier):
    """``method`` for a curve that repeats after ``period``.

    >>> from xsmooth import Adaptive
    >>> Periodic(Adaptive(), period=24).period
    24
    """

    period: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_between("period", self.period, 0, inf)
        if getattr(core(self), "method", None) == "binned":
            raise InputError("period and method='binned' cannot be combined. Leave method out.")

    def fit(self, sample: Sample) -> Fitted:
        return FittedPeriodic(self, sample)


@compiled
def wrapped(x: Array, start: Array, period: Array) -> Array:
    """Moved by whole periods, to lie from ``start`` on."""
    xp = namespace(x)
    turns = xp.round((x - start) / period * _PHASES) / _PHASES
    return start + period * (turns - xp.floor(turns))


@compiled
def _series_step(x: Array, period: Array) -> Array:
    """For sorted x that are mostly equally spaced over more than a period, about that spacing."""
    xp, gaps = namespace(x), gaps_between(x)
    usual = quantile_in_rows(gaps, gaps > 0, 0.5)
    regular = total(floats(xp.abs(gaps - usual) < 0.01 * usual)) > 0.7 * total(floats(gaps > 0))
    steps = xp.round(period / usual)
    return xp.where(
        regular & (steps >= _LEAST_STEPS) & (x[:, -1:] - x[:, :1] > period), period / steps, 0.0
    )


def _copies(sample: Sample, period: Array, count: int) -> Sample:
    """``count`` periods of data, centred on the one from 0."""
    xp = namespace(sample.x)
    x = wrapped(sample.x, period * ((1 - count) / 2), period)
    y, weights, groups = map_leaves(
        lambda each: namespace(each).concat([each] * count, axis=1),
        (sample.y, sample.weights, sample.groups),
    )
    x = xp.concat([x + turn * period for turn in range(count)], axis=1)
    circle = Circle(0 * period + count, _series_step(sample.point_set.ordered_x, period))
    return replace(sample, x=x, y=y, weights=weights, groups=groups, circle=circle)


class FittedPeriodic(Modified):
    def __init__(self, periodic: Periodic, sample: Sample) -> None:
        self._periodic, self._sample = periodic, sample
        self._period = column(np.array([float(periodic.period)]), sample.x)
        method, own = periodic.method, core(periodic)
        # With a third copy, a method that tunes itself would take the noise for a cycle.
        self._count, chosen = 2, None
        if isinstance(own, Loess):
            self._count, method = 3, changed(method, span=own.span / 3)
        elif isinstance(own, Smoother):
            chosen = fit_method(method, _copies(sample, self._period, 2))
            self._count, method = _COPIES, changed(method, bandwidth=Given(chosen.bandwidth))
        self._copies = _copies(sample, self._period, self._count)
        super().__init__(fit_method(method, self._copies))
        if chosen:
            self.bandwidth_status = chosen.bandwidth_status
            self.bandwidth_search = chosen.bandwidth_search
            self.family = None if own.bandwidth != "auto" else self.bounds

    @cached_property
    def bounds(self) -> Any:
        return None if self._periodic.derivative else range_of(self._periodic, self._sample)

    @cached_property
    def cycles(self) -> np.ndarray:
        """For each row, the number of periods that its limits take as subjects; or 0."""
        method, data = self._periodic, self._sample.point_set
        if layer(method, Repeated) or getattr(core(method), "correlation", "auto") == 0:
            return data.per_row(0)
        counts = data.per_row(np.ceil(data.extent.width / method.period))
        return np.where(counts >= LEAST_CYCLES, counts, 0)

    @cached_property
    def _by_cycles(self) -> FittedRepeated:
        data = self._sample.point_set
        cycle = (to_host(data.x) - data.extent.low[:, None]) / self._periodic.period
        labels = np.tile(np.floor(cycle + 1e-9).astype(np.int64), self._count)
        subjects = Subjects(self._copies.point_set, labels)
        return _ByCycles(self.inner, self.bounds, subjects, self._periodic.derivative)

    def _around(self, evaluate: Callable[[Array], Any], at: Array) -> Any:
        points, share = _both_sides(at, self._period)
        return map_leaves(lambda both: _joined(both, share), evaluate(points))

    def _allowing_for_cycles(self, plain: Any, widen: Callable[[FittedRepeated], Any]) -> Any:
        if plain is None or not self.cycles.any():
            return plain
        many = np.minimum(self.cycles, self._by_cycles.subjects.counts) >= LEAST_CYCLES
        xp, used = namespace(self._period), column(many, self._period)
        return map_leaves(lambda a, b: xp.where(used, a, b), widen(self._by_cycles), plain)

    def predict_with_status(self, at: Array) -> Curve:
        return self._around(super().predict_with_status, at)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        level **= self._count if simultaneous else 1  # The band need hold only one of the copies.

        def limits(points: Array) -> Any:
            plain: Any = self.inner.interval(points, level, simultaneous)
            return self._allowing_for_cycles(
                plain, lambda cycles: cycles.widened(plain, points, level, simultaneous)
            )

        return self._around(limits, at)

    def std_error(self, at: Array) -> Array | None:
        def errors(points: Array) -> Any:
            plain = self.inner.std_error(points)
            return self._allowing_for_cycles(plain, lambda cycles: cycles.raised(plain, points))

        return self._around(errors, at)

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._around(self.inner.local_bandwidth, at)

    def degrees_of_freedom(self) -> Array | None:
        whole = self.inner.degrees_of_freedom()
        return None if whole is None else whole / self._count


class _ByCycles(FittedRepeated):
    """The inner limits are of the data as they are, and so already hold all the bias."""

    bias = 0.0

    def _within_range(self, limits: tuple[Array, Array], *_: Array) -> tuple[Array, Array]:
        return limits_in_range(self.family, limits)


@compiled
def _both_sides(at: Array, period: Array) -> tuple[Array, Array]:
    """The points within the period from 0, then across the nearer seam; and the latter's share."""
    xp, phase = namespace(at), at / period - namespace(at).floor(at / period)
    share = xp.sin(pi / 2 * (1 - ramp(xp.minimum(phase, 1 - phase), -1 / 4, 1 / 4))) ** 2
    across = phase + floats(share > 0) * (1 - 2 * floats(phase > 0.5))
    return period * xp.concat([phase, across], axis=1), share


@compiled
def _joined(both: Array, share: Array) -> Array:
    xp, size = namespace(both), share.shape[1]
    own, across = both[:, :size], both[:, size:]
    if xp.isdtype(both.dtype, "integral"):  # Statuses.
        return own | across
    return xp.where(own == across, own, (1 - share) * own + share * across)
