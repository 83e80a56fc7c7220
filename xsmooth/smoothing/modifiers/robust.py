"""Robust fits, by Tukey's bisquare. With s the median absolute residual, the weights are

    wᵢ = (1 - uᵢ²)² for |uᵢ| < 1, and else 0,    uᵢ = rᵢ / 6s.    (1)

Loess takes them as weights, as lowess does. A method that tunes itself would mistake weights for
precisions, and so does an interval. Those get pseudo-values, whose plain fit solves the same
equations and has the robust fit's variance:

    yᵢ* = fᵢ + wᵢ rᵢ / mean ψ'(uᵢ),    ψ'(u) = (1 - u²)(1 - 5u²).    (2)
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import clamp, compiled, constant, floats
from xsmooth.execution.blocks import in_row_blocks, take_rows
from xsmooth.fitting import fit_method
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.numerics.rows import quantile_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.modifiers import medians
from xsmooth.smoothing.modifiers.modifier import (
    Modified,
    Modifier,
    changed,
    core,
    layer,
    range_of,
)
from xsmooth.smoothing.modifiers.periodic import Periodic, wrapped
from xsmooth.smoothing.noise.families import limits_in_range
from xsmooth_backends import Array, namespace

MOST_ITERATIONS = 100
#: An outlier keeps this weight, since it still counts toward a span.
_TRACE = 1e-30
#: Residuals below this share of y's own median deviation are the smoother's error, not noise.
_NO_NOISE = 1e-3


@dataclass(frozen=True)
class Robust(Modifier):
    """``method``, fitted again ``iterations`` times with less weight on large residuals.

    >>> Robust(Loess(span=2 / 3)).iterations  # lowess
    3
    """

    iterations: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("robust", self.iterations, 1, MOST_ITERATIONS)
        if (family := getattr(core(self), "family", None)) in ("binomial", "poisson"):
            raise InputError(
                f"robust and family={family!r} cannot be combined, since rare events would pass "
                "for outliers. Leave one of them out."
            )

    def fit(self, sample: Sample) -> Fitted:
        return FittedRobust(self, sample)


class _Round(NamedTuple):
    weights: Array
    pseudo_values: Array


class FittedRobust(Modified):
    def __init__(self, robust: Robust, sample: Sample) -> None:
        family, self._sample = range_of(robust, sample), sample
        self._method = method = changed(robust.method, family="gaussian")
        self._as_lowess = isinstance(method, Loess)
        level, x = changed(method, derivative=0), sample.x
        present = (
            namespace(x).ones_like(x[:1, :]) > 0 if sample.weights is None else sample.weights > 0
        )
        order = None if self._as_lowess else medians.order_of(_places(x, method), sample.y, present)

        working = sample if order is None else replace(sample, y=self._start(order))
        for _ in range(robust.iterations):
            values = fit_method(level, working).predict(x)
            self._round = _reweight(sample.y, values, present, order)
            working = self._weighted() if self._as_lowess else self._pseudo_sample()
        bounded = not (self._as_lowess or robust.derivative)
        super().__init__(fit_method(method, working), family if bounded else None)
        self._range = None if robust.derivative else family

    @property
    def weights(self) -> Array:
        """``(rows, n)``: those of (1) in the last round."""
        return self._round.weights

    def _start(self, order: medians.Order) -> Array:
        """A method that tunes itself would follow a gross error, and leave it no residual."""
        data, both = self._sample.point_set, (self._sample.y, order)

        def of_block(rows: np.ndarray) -> Array:
            return medians.without_gross_errors(*take_rows(both, rows))

        return in_row_blocks(data.backend, data.per_row(data.size * medians.WINDOW), of_block)

    def _weighted(self) -> Sample:
        y, weights = _as_weights(self._sample.y, self._round.weights, self._sample.weights)
        return replace(self._sample, y=y, weights=weights)

    def _pseudo_sample(self) -> Sample:
        return replace(self._sample, y=self._round.pseudo_values)

    @cached_property
    def of_pseudo_values(self) -> Fitted:
        return fit_method(self._method, self._pseudo_sample()) if self._as_lowess else self.inner

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        limits = self.of_pseudo_values.interval(at, level, simultaneous)
        if limits and self._as_lowess:
            shift = self.inner.predict(at) - self.of_pseudo_values.predict(at)
            limits = limits[0] + shift, limits[1] + shift
        return limits_in_range(self._range, limits)

    def std_error(self, at: Array) -> Array | None:
        return self.of_pseudo_values.std_error(at)


def _places(x: Array, method: Method) -> Array:
    """Where points lie along the curve: on a periodic one, neighbours are those in phase."""
    if (periodic := layer(method, Periodic)) is None:
        return x
    period = constant(np.array([[float(periodic.period)]]), x)
    return wrapped(x, 0 * period, period)


@compiled
def _reweight(y: Array, values: Array, present: Array, order: medians.Order | None) -> _Round:
    """Given an ``order``, s rises where the noise is larger, so that a noisy stretch is kept."""
    xp = namespace(y)
    values = xp.where(xp.isnan(values), y, values)
    residuals, present = y - values, xp.broadcast_to(present, y.shape)
    scale = quantile_in_rows(xp.abs(residuals), present, 0.5)
    if order is not None:
        spread = quantile_in_rows(xp.abs(y - quantile_in_rows(y, present, 0.5)), present, 0.5)
        scale = xp.maximum(scale, _NO_NOISE * spread)
        scale = xp.maximum(scale, medians.local_medians(xp.abs(residuals), order))
    # Residuals that are only rounding must not decide which points are outliers.
    scale = xp.maximum(scale, 1e-14 * xp.abs(y) + TINY)
    squares = xp.minimum(xp.abs(residuals) / (6 * scale), 1.0) ** 2
    weights, counted = (1 - squares) ** 2, floats(present)  # Equation (1).
    slope = total(counted * (1 - squares) * (1 - 5 * squares)) / total(counted)
    return _Round(weights, values + weights * residuals / xp.maximum(slope, 0.5))  # Equation (2).


@compiled
def _as_weights(y: Array, robust: Array, own: Array | None) -> tuple[Array, Array]:
    """An outlier is brought within the others' range, or a huge one would outweigh its trace."""
    xp = namespace(y)
    least = xp.min(xp.where(robust > 0, y, xp.inf), axis=1, keepdims=True)
    most = xp.max(xp.where(robust > 0, y, -xp.inf), axis=1, keepdims=True)
    return clamp(y, least, most), (robust + _TRACE) * (1.0 if own is None else own)
