"""A fit at its own observations. Nothing is computed until it is asked for."""

from dataclasses import replace
from functools import cached_property

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.fitting import fit_method
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.numerics.rows import take_in_rows, total
from xsmooth.smoothing.inference.prediction import prediction_limits
from xsmooth.smoothing.modifiers.modifier import Modifier, changed, range_of
from xsmooth.smoothing.modifiers.robust import FittedRobust
from xsmooth.smoothing.noise.families import limits_in_range
from xsmooth.smoothing.results.view import View
from xsmooth_backends import Array, namespace


class AtData:
    """Arrays are ``(rows, n)``, with NaN for absent points."""

    def __init__(self, sample: Sample, points: PointSet, method: Method, fitted: Fitted) -> None:
        self._sample, self._points, self._method, self._own = sample, points, method, fitted

    @cached_property
    def y(self) -> Array:
        """From the fit's own copy, since the caller may have changed its array."""
        xp, y, weights = namespace(self._points.x), self._sample.y, self._sample.weights
        if not isinstance(self._method, Modifier):
            return self._points.observed()[1]
        # A modifier has y as it was given. Beside a huge outlier, standardised y keeps no digits.
        return y if weights is None else xp.where(weights > 0, y, xp.nan)

    @cached_property
    def _level(self) -> Fitted:
        """The fit of the curve itself, even if a derivative was asked for."""
        if not getattr(self._method, "derivative", 0):
            return self._own
        xp, y = namespace(self.y), self.y
        first = take_in_rows(y, xp.argmax(floats(~xp.isnan(y)), axis=1, keepdims=True))
        sample = replace(self._sample, y=xp.where(xp.isnan(y), first, y))
        return fit_method(changed(self._method, derivative=0), sample)

    @cached_property
    def fitted(self) -> Array:
        return _where_present(self._level.predict(self._points.x), self.y)

    @property
    def residuals(self) -> Array:
        return self.y - self.fitted

    @property
    def robust_weights(self) -> Array | None:
        own = self._own
        return _where_present(own.weights, self.y) if isinstance(own, FittedRobust) else None

    @cached_property
    def trace(self) -> Array | None:
        return self._level.degrees_of_freedom()

    def _counted(self, values: Array) -> Array:
        """Without a robust fit's outliers."""
        xp, weights = namespace(values), self.robust_weights
        return values if weights is None else xp.where(weights > 0, values, xp.nan)

    def closeness(self) -> Array:
        """``(rows, 3)``: the points that count, their residual standard deviation, and R²."""
        trace = 0 * self.y[:, 0] if self.trace is None else self.trace
        return _closeness(self.y, self._counted(self.residuals), self._points.points.weights, trace)

    def predictions(
        self, view: View, at: Array, values: Array, limits: tuple[Array, Array], level: float
    ) -> tuple[Array, Array]:
        """Limits for a new observation, from the curve's ``values`` and confidence ``limits``."""
        family, xp = range_of(self._method, self._sample), namespace(at)
        if (to_host(family.recognised + family.tallied) > 0).all():
            raise InputError(
                "y is yes or no, so limits for a new y would say nothing. The curve is its chance, "
                "and kind='confidence' gives limits for that."
            )
        trace = xp.zeros_like(values[:, 0]) if self.trace is None else self.trace
        residuals = self._counted(self.residuals)
        found = prediction_limits(
            view.points.x, residuals, trace, view.place(at), values, limits, level
        )
        return limits_in_range(family, found)


@compiled
def _where_present(values: Array, y: Array) -> Array:
    xp = namespace(y)
    return xp.where(xp.isnan(y), xp.nan, values)


@compiled
def _closeness(y: Array, residuals: Array, weights: Array | None, trace: Array) -> Array:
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
