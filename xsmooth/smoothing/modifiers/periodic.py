"""Curves that repeat. The data are laid around the circle, and continued past both its ends.

A method that adapts does not treat two copies exactly alike. So within a quarter of a period of
the seam, the curve is a weighted mean of the fit there and a period away: the ends meet, in value
and in slope, whatever the method. First, a trend across periods is taken away.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, pi
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between
from xsmooth.execution.arrays import compiled, floats, indices, to_host
from xsmooth.execution.blocks import column, take_rows
from xsmooth.fitting import fit_method
from xsmooth.inputs.point_set import Circle, owners
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted
from xsmooth.numerics.rows import take_in_rows
from xsmooth.numerics.soft import ramp
from xsmooth.smoothing.diagnostics import OF_ROWS, Diagnostics
from xsmooth.smoothing.inference.clustered import Clustered
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.modifiers.modifier import ErrorOf, Modified, Modifier
from xsmooth.smoothing.modifiers.phases import series_step, with_tied_phases, wrapped
from xsmooth.smoothing.modifiers.trend import LEAST_PERIODS, find_trend
from xsmooth.smoothing.noise.families import NAMED, yes_or_no
from xsmooth.smoothing.noise.subjects import Subjects
from xsmooth.traits import Traits
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: These copies make a Gaussian fit exact up to a bandwidth of a quarter of the period.
_COPIES = 5


@dataclass(frozen=True)
class Periodic(Modifier, built_in=True):
    """Any method, for a curve that repeats.

    Parameters
    ----------
    method : Method
    period : number
        In x's units; in days for dates.

    References
    ----------
    Di Marzio, Panzera and Taylor (2009). Local polynomial regression for circular predictors.
    *Statistics & Probability Letters* 79, 2066-2075. Here the data are wrapped, not the kernel.

    Examples
    --------
    >>> import xsmooth as xs
    >>> hour = np.arange(24.0)
    >>> fit = xs.smooth(hour, np.cos(hour * np.pi / 12), estimator=Periodic(xs.Adaptive(), 24))
    >>> fit.predict([0, 24, 60]).round(1)
    array([ 1.,  1., -1.])
    """

    period: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_between("period", self.period, 0, inf)
        if self.traits.bins:
            raise InputError("period and method='binned' cannot be combined. Leave method out.")

    @property
    def traits(self) -> Traits:
        return super().traits._replace(period=self.period)

    def fit(self, sample: Sample) -> Fitted:
        return FittedPeriodic(self, sample)


def _repeated(arrays: Any, count: int) -> Any:
    return map_leaves(lambda each: namespace(each).concat([each] * count, axis=1), arrays)


def _copies(sample: Sample, period: Array, step: Array, count: int) -> Sample:
    """``count`` periods of data, centred on the one from 0."""
    xp = namespace(sample.x)
    x = wrapped(sample.x, period * ((1 - count) / 2), period)
    y, weights, groups = _repeated((sample.y, sample.weights, sample.groups), count)
    x = xp.concat([x + turn * period for turn in range(count)], axis=1)
    circle = Circle(0 * period + count, step)
    return replace(sample, x=x, y=y, weights=weights, groups=groups, circle=circle)


class FittedPeriodic(Modified):
    def __init__(self, periodic: Periodic, sample: Sample) -> None:
        self._period = column(np.array([float(periodic.period)]), sample.x)
        method, traits, chosen = periodic.method, periodic.traits, None
        step, usual_gap = series_step(sample.point_set.ordered_x, self._period)
        self._x = with_tied_phases(sample.point_set, self._period, usual_gap)
        self._trend, level = (
            find_trend(sample.point_set, periodic.period),
            replace(sample, x=self._x),
        )
        if self._trend:
            # Without its trend, y may leave the range that a named family insists on.
            working = sample.working or traits.family in NAMED
            level = replace(level, y=sample.y - self._trend.of(sample.y), working=working)
        # With a third copy, a method that tunes itself would take the noise for a cycle.
        if traits.one_bandwidth and sample.bandwidth is None:
            chosen = fit_method(method, _copies(level, self._period, step, 2))
            level = level.told(bandwidth=chosen.bandwidth)
        self._count = traits.periods if level.bandwidth is None else _COPIES
        self._copies = _copies(level, self._period, step, self._count)
        inner = fit_method(method, self._copies)
        super().__init__(periodic, sample, inner, bounded=self._trend is not None)
        if chosen:
            self.bandwidth_status = chosen.bandwidth_status
            self.bandwidth_search = chosen.bandwidth_search

    @cached_property
    def _periods(self) -> np.ndarray:
        """For each row, the number of periods that its limits take as subjects; or 0."""
        traits, data = self._modifier.traits, self._sample.point_set
        if traits.subjects or traits.correlation == 0:
            return data.per_row(0)
        counts = data.per_row(np.ceil(data.extent.width / traits.period))
        return np.where(counts >= LEAST_PERIODS, counts, 0)

    @cached_property
    def _clustered(self) -> Clustered | None:
        if not self._periods.any():
            return None
        x = to_host(self._x)
        periods = (x - x.min(axis=1, keepdims=True)) / self._modifier.traits.period
        labels = np.tile(np.floor(periods + 1e-9).astype(np.int64), self._count)
        subjects = Subjects(self._copies.point_set, labels)
        used = np.minimum(self._periods, subjects.counts) >= LEAST_PERIODS
        # The inner error is of the data as they are, and so already holds all the bias.
        return Clustered(subjects, self.bandwidth, used, bias=0.0)

    def _around(self, evaluate: Callable[[Array], Any], at: Array, rows: Any = None) -> Any:
        points, share = _both_sides(at, self._period)
        share = share if rows is None else take_rows(share, rows)
        return map_leaves(lambda both: _joined(both, share), evaluate(points))

    def _of_originals(self, values: Array) -> Array:
        """``values`` for all copies, at each point's copy in the period from 0."""
        return _central(values, self._copies.x, self._period, count=self._count)

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        return self._around(partial(super().predict_with_status, derivative=derivative), at)

    def _changed(self, y: Array, rows: Any) -> Array:
        return _repeated(y - self._trend.of(y, rows) if self._trend else y, self._count)

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array | None:
        rows = owners(y, *self._sample.y.shape)
        y = _repeated(y, self._count) if debiased else y
        return self._around(
            partial(super().apply, y, derivative=derivative, debiased=debiased), at, rows
        )

    def _error(self, ask: ErrorOf, at: Array, order: int) -> Uncertainty | None:
        points, share = _both_sides(at, self._period)
        if (error := ask(self.inner, points)) is None:
            return None
        if self._clustered:
            error = self._clustered.error(error, points, order)
        joined = map_leaves(lambda both: _joined(both, share), error._replace(length=None))
        if family := self._range(order):
            joined = joined._replace(family=family)
        # The band need hold only one of the copies.
        return joined._replace(length=None if error.length is None else error.length / self._count)

    def std_error(self, at: Array) -> Array | None:
        def errors(points: Array) -> Array | None:
            own, clustered = self.inner.std_error(points), self._clustered
            return clustered.std_error(own, points, self.derivative) if clustered else own

        return self._around(errors, at)

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._around(self.inner.local_bandwidth, at)

    def degrees_of_freedom(self) -> Array | None:
        whole = self.inner.degrees_of_freedom()
        return None if whole is None else whole / self._count

    @cached_property
    def noise(self) -> Any:
        if (noise := self.inner.noise) is None:
            return None
        clusters = self._clustered.clusters() if self._clustered else noise.clusters
        clusters = map_leaves(self._of_originals, clusters)
        points, period = self._sample.point_set.points, self._modifier.traits.period
        return replace(noise, points=points, clusters=clusters, period=period)

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        found = self._inner_diagnostics(without=OF_ROWS) | {"periods": lambda: self._periods}
        if trend := self._trend:
            found |= {"trend": lambda: trend.found, "yes_or_no": lambda: yes_or_no(self._family)}
        if weights := found.get("robust_weights"):
            found["robust_weights"] = lambda: self._of_originals(weights())
        return Diagnostics({}, **found)


@compiled
def _central(values: Array, x: Array, period: Array, *, count: int) -> Array:
    xp, size = namespace(x), x.shape[1] // count
    copy = xp.astype(xp.ceil(-x[:, :size] / period), xp.int64)
    return take_in_rows(values, copy * size + indices(size, x))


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
    if both.shape[1] == 1:  # A column holds for all points.
        return both
    own, across = both[:, :size], both[:, size:]
    if xp.isdtype(both.dtype, "integral"):  # Statuses.
        return own | across
    return xp.where(own == across, own, (1 - share) * own + share * across)
