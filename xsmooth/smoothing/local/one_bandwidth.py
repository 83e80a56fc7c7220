"""The fit of a kernel smoother with one bandwidth.

Its residuals give its noise. They cannot tell that of tied or correlated rows, proportions or
counts; the adaptive fit supplies that.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import padded, take_rows
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.fitted import Dependent, FittedLocal, under_noise
from xsmooth.smoothing.local.gaps import on_trend
from xsmooth.smoothing.local.leave_one_out import left_out_values
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import hat_trace
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.local_variance import local_variance
from xsmooth.smoothing.noise.model import Noise, NoiseTable
from xsmooth.smoothing.noise.screen import screen
from xsmooth.status import Status
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

_FEW_POINTS = 5
_HOLES = int(Status.OUT_OF_REACH | Status.GAP_BRIDGED)


class FittedSmoother(FittedLocal):
    def __init__(self, method: Any, sample: Sample, bounded: bool = False) -> None:
        super().__init__(method, sample, bounded)
        self.bandwidth, self.bandwidth_status, candidates, scores = method.choose(sample)
        self.bandwidth_search = candidates, scores

    def _curve(
        self, data: PointSet, rows: Any, at: Array, model: LocalModel, debiased: bool = False
    ) -> Curve:
        return self._method.curve(data, self.bandwidth[rows], _rows_of(at, rows), model)

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {"title": self._method.title, "kernel": self._method.kernel}

    @cached_property
    def _narrowed(self) -> np.ndarray:
        """From degree 2 on, a window is often so wide that no further power removes the bias."""
        most = self._data.extent.width / 12 if self._own_model.degree >= 2 else np.inf
        return np.minimum(self.bandwidth, most)

    @cached_property
    def _dependent(self) -> Dependent | None:
        data, correlation = self._data, self._method.correlation
        certain, suspect = to_host(self._family.bounded)[:, 0] > 0, data.per_row(False)
        for some, part in self._sample.without_absent():
            tied, suspect[some], _ = screen(part.point_set, correlation)
            # So few points, or so narrow a window, may leave a fit no residuals.
            traces = self.bandwidth[some] < part.point_set.gaps.median
            certain[some] |= tied | traces | (part.point_set.size < _FEW_POINTS)
        certain = (certain | (suspect & (correlation != "auto"))) & (data.extent.width > 0)
        if not (certain | suspect).any():
            return None
        rows = np.flatnonzero(certain | suspect)
        rows = rows if len(rows) == data.rows else padded(rows, data.backend)
        fit = FittedAdaptive(data.take(rows), take_rows(self._family, rows), correlation)
        return Dependent(fit, rows, certain[rows] | fit.is_correlated)

    @cached_property
    def noise(self) -> Noise:
        data, found = self._data, self._dependent
        if found and found.used.all() and np.array_equal(found.rows, np.arange(data.rows)):
            return found.fit.noise
        model = replace(self._own_model.less_biased, derivative=0, variance=True)
        tables = [local_variance(data, self._narrowed, model)]
        (serial, gap), family = (np.zeros((2, data.rows)), data.per_row(1.0)), None
        if found:
            theirs, taken = found.fit.noise, found.rows[found.used]
            serial[:, taken] = np.array(theirs.serial)[:, found.used]
            gap[taken] = theirs.gap[found.used]
            family = theirs.family and self._family
            for rows, *table in (each for each in theirs.tables if found.used[each.rows].any()):
                used = padded(np.flatnonzero(found.used[rows]), data.backend)
                tables.append(NoiseTable(found.rows[rows[used]], *take_rows(table, used)))
        return Noise(data.points, data.scaling.scale, tables, Serial(*serial), gap, family)


class FittedPolynomial(FittedSmoother):
    def _curve(
        self, data: PointSet, rows: Any, at: Array, model: LocalModel, debiased: bool = False
    ) -> Curve:
        if not debiased:
            return super()._curve(data, rows, at, model)
        at, narrow = _rows_of(at, rows), self._narrowed[rows]
        centre = _on_trend(data, narrow, at, model.less_biased)
        if to_host(_has_holes(centre)):  # The fit itself may reach further, across gaps or beyond.
            centre = _filled(centre, _on_trend(data, self.bandwidth[rows], at, model))
        return centre

    @cached_property
    def _noisy(self) -> tuple[PointSet, Array, Array]:
        """The data under their noise, as a share of its largest; and the least and largest."""
        data = self._data.in_order()
        shares, *ends = _shares(self.noise.standardised(data.x))
        data.points = under_noise(data.points, shares)
        return data, *ends  # type: ignore[return-value]

    def _with_noise(self, fit: Any, at: Array) -> Curve:
        """``fit`` to the data, with its variance under their noise."""
        noisy, *ends = self._noisy
        return _summed(fit(self._data), fit(noisy), self.noise.standardised(at), *ends)

    def error(self, at: Array, derivative: int | None = None) -> Uncertainty:
        model = replace(self._model(derivative), variance=True)
        centre = self._with_noise(lambda data: self._curve(data, slice(None), at, model, True), at)
        return self._uncertainty(centre, at, self._narrowed, model.less_biased)

    def std_error(self, at: Array) -> Array:
        model = replace(self._own_model, variance=True)
        curve = self._with_noise(lambda data: _on_trend(data, self.bandwidth, at, model), at)
        return self._std_error(curve, self.bandwidth, model)

    def degrees_of_freedom(self) -> Array:
        return hat_trace(self._data, self.bandwidth, self._model(0))

    def leave_one_out(self) -> Array | None:
        method, sample = self._method, self._sample
        if not method.traits.closed_form or sample.weights is not None:
            return None
        return left_out_values(sample.x, sample.y, self.bandwidth, method.model)

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self._described(**super().diagnostics)


def _rows_of(at: Array, rows: Any) -> Array:
    return at if isinstance(rows, slice) else take_rows(at, rows)


def _on_trend(data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel) -> Curve:
    return on_trend(fit_polynomial(data, bandwidth, at, model), data, bandwidth, at)


@compiled
def _has_holes(curve: Curve) -> Array:
    return namespace(curve.values).any(curve.status & _HOLES != 0)


@compiled
def _filled(curve: Curve, other: Curve) -> Curve:
    xp, hole = namespace(curve.values), curve.status & _HOLES != 0
    return map_leaves(lambda own, spare: xp.where(hole, spare, own), curve, other)


@compiled
def _shares(variance: Array) -> tuple[Array, Array, Array]:
    xp = namespace(variance)
    least, most = xp.min(variance, axis=1, keepdims=True), xp.max(variance, axis=1, keepdims=True)
    # A thin window magnifies their last digits, which depend on y's units. This keeps seven.
    shares = variance / (most + TINY)
    larger = shares * (2.0**29 + 1)
    return larger - (larger - shares), least, most


@compiled
def _summed(plain: Curve, noisy: Curve, here: Array, least: Array, most: Array) -> Curve:
    """Shares of at most 1 lower the degree only where the plain fit does. In so thin a window the
    two fits may differ, and the noise ``here`` stands for all."""
    xp = namespace(here)
    summed = xp.maximum(noisy.variance * most, plain.variance * least)  # An FFT rounds.
    thin = (plain.status | noisy.status) != 0
    return plain._replace(variance=xp.where(thin, plain.variance * here, summed))
