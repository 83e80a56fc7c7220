"""Data sets that are fitted together. Nothing but the fit is computed until it is asked for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, copied, to_host
from xsmooth.execution.blocks import column
from xsmooth.fitting import fit_method
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.shapes import Shape
from xsmooth.method import Curve, Fitted, Method
from xsmooth.numerics.rows import total
from xsmooth.smoothing.inference.limits import error_or_limits
from xsmooth.smoothing.inference.prediction import prediction_limits
from xsmooth.smoothing.local.bandwidth.choice import BandwidthChoice, in_callers_terms
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths
from xsmooth.smoothing.local.gaps import on_trend
from xsmooth.smoothing.noise.families import family_of, in_range
from xsmooth.smoothing.results.view import View
from xsmooth_backends import Array, namespace


class Batch:
    """Arrays have a row for each data set, on the backend, whose scope the caller enters.

    Those ``(rows, n)`` are NaN for absent points.
    """

    def __init__(self, data: Observations, method: Method, flags: int = 0) -> None:
        self.data, self.method, self.traits = data, method, method.traits
        self.view, self._sample = View(data, self.traits), data.sample
        # Any other method may look at y again, after the caller has changed it.
        self._keeps_y = not (method.built_in and self.traits.standardises)
        if self._keeps_y:
            self._sample = replace(data.sample, y=copied(data.sample.y))
        self.fitted = fitted = fit_method(method, self._sample)
        self.flags = self.view.points.per_row(fitted.bandwidth_status | flags)
        held = data.sample.bandwidth is not None
        self.one_bandwidth = held or self.traits.one_bandwidth
        self.choice: BandwidthChoice | None = None
        if fitted.bandwidth is not None:
            found = Bandwidths(fitted.bandwidth, self.flags, *fitted.bandwidth_search)
            self.choice = in_callers_terms(data, found, None if held else self.traits.rule)

    @property
    def diagnostics(self) -> Mapping[str, Any]:
        return self.fitted.diagnostics

    def result(self, array: Array | None, shape: Shape, blank: float = np.nan) -> Array:
        """In the caller's form, and ``blank`` for a data set that could not be fitted."""
        if array is None:
            return None
        if self.data.unusable.any():
            array = namespace(array).where(column(self.data.unusable, array), blank, array)
        return self.data.shaped(array, shape)

    def curve(self, at: Array, derivative: int | None = None) -> Curve:
        fitted = self._level if derivative == 0 else self.fitted
        if self.data.sample.bandwidth is not None and (derivative or 0) > fitted.highest_derivative:
            return Curve(fitted.predict(at) * np.nan)  # A sparse group must not stop the others.
        curve = fitted.predict_with_status(at, derivative)
        # Studies and cross-validation need a value everywhere, and so keep the lower degree.
        if self.one_bandwidth and not self.traits.period and curve.status is not None:
            return on_trend(curve, self.view.points, fitted.bandwidth, at)
        return curve

    @cached_property
    def _level(self) -> Fitted:
        """A fit that can give the curve itself. A rule for a derivative chose too wide a window."""
        own, by_rule = self.fitted, self.one_bandwidth and self.choice and self.choice.rule
        if not own.derivative or (own.highest_derivative and not by_rule):
            return own
        return fit_method(self.method, self._sample.told(derivative=0))

    def bandwidths(self, at: Array) -> np.ndarray:
        if (varying := self.fitted.local_bandwidth(at)) is not None:
            return to_host(varying)
        return self.fitted.bandwidth[:, None] * np.ones(at.shape[1])

    @cached_property
    def y(self) -> Array:
        if not self._keeps_y:
            return self.data.sample.point_set.observed()[1]
        # Beside a huge outlier, standardised y would keep no digits.
        y, weights = self._sample.y, self._sample.weights
        return y if weights is None else namespace(y).where(weights > 0, y, namespace(y).nan)

    @cached_property
    def at_data(self) -> Array:
        return _where_present(self._level.predict(self.data.sample.point_set.x, 0), self.y)

    def residuals(self) -> Array:
        return self.y - self.at_data

    def robust_weights(self) -> Array | None:
        weights = self.diagnostics.get("robust_weights")
        return None if weights is None else _where_present(weights, self.y)

    @cached_property
    def trace(self) -> Array | None:
        return self._level.degrees_of_freedom()

    def degrees_of_freedom(self) -> Array:
        return None if self.trace is None else self.result(self.trace[:, None], self.data.batch)

    def _counted(self) -> tuple[Array, Array]:
        """The residuals without a robust fit's outliers, and the degrees of freedom or else 0."""
        xp, residuals, weights = namespace(self.y), self.residuals(), self.robust_weights()
        trace = xp.zeros_like(self.y[:, 0]) if self.trace is None else self.trace
        return residuals if weights is None else xp.where(weights > 0, residuals, xp.nan), trace

    def figures(self) -> np.ndarray:
        """``(rows, 4)``: the points that count, degrees of freedom, residual deviation and R²."""
        weights = self.data.sample.weights
        count, deviation, explained = to_host(_closeness(self.y, *self._counted(), weights)).T
        trace = np.nan * count if self.trace is None else to_host(self.trace)
        table = np.c_[count, trace, deviation, explained]
        return np.where(self.data.unusable[:, None], np.nan, table)

    def predictions(self, at: Array, level: float) -> tuple[Array, Array] | None:
        """Limits for a new observation."""
        if (error := error_or_limits(self.fitted, at, level)) is None:
            return None
        family = family_of(self.data.sample, self.traits.family)
        if (to_host(family.recognised + family.tallied) > 0).all():
            raise InputError(
                "y is yes or no, so limits for a new y would say nothing. The curve is its chance, "
                "and kind='confidence' gives limits for that."
            )
        x, curve = self.view.points.x, (self.curve(at).values, error)
        lower, upper = prediction_limits(x, *self._counted(), self.view.place(at), *curve, level)
        return in_range(family, lower), in_range(family, upper)


@compiled
def _where_present(values: Array, y: Array) -> Array:
    xp = namespace(y)
    return xp.where(xp.isnan(y), xp.nan, values)


@compiled
def _closeness(y: Array, residuals: Array, trace: Array, weights: Array | None) -> Array:
    xp = namespace(y)
    counts = ~xp.isnan(residuals)
    ones = xp.astype(counts, xp.float64)
    y, residuals = (xp.where(counts, each, 0.0) for each in (y, residuals))
    weights = ones if weights is None else ones * weights
    weights, count = weights / total(weights), total(ones)
    unexplained = total(weights * residuals**2)
    spread = total(weights * (y - total(weights * y)) ** 2)
    left = count - xp.where(xp.isnan(trace), 0.0, trace)[:, None]
    deviation = xp.where(left > 1e-6, xp.sqrt(unexplained * count / left), xp.nan)
    return xp.concat([count, deviation, 1 - unexplained / spread], axis=1)
