"""Robust fits, by Tukey's bisquare. With s the median absolute residual, the weights are

    wᵢ = (1 - uᵢ²)² for |uᵢ| < 1, and else 0,    uᵢ = rᵢ / 6s.    (1)

A method that does not tune itself takes them as weights, as lowess does. One that does would
mistake weights for precisions, and so does an interval. Those get pseudo-values, whose plain fit
solves the same equations and has the robust fit's variance:

    yᵢ* = fᵢ + wᵢ rᵢ / mean ψ'(uᵢ),    ψ'(u) = (1 - u²)(1 - 5u²).    (2)
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import clamp, compiled, floats, to_host
from xsmooth.execution.blocks import in_row_blocks, take_rows
from xsmooth.fitting import fit_method
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted
from xsmooth.numerics.rows import quantile_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.diagnostics import OF_NOISE, Diagnostics
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.modifiers import medians
from xsmooth.smoothing.modifiers.modifier import ErrorOf, Modified, Modifier
from xsmooth.smoothing.modifiers.phases import in_phase
from xsmooth.smoothing.modifiers.trend import Trend, find_trend
from xsmooth.smoothing.noise.families import NAMED
from xsmooth.smoothing.working import last, rounds
from xsmooth.traits import Traits
from xsmooth_backends import Array, backend_of, namespace

MOST_ITERATIONS = 100
#: An outlier keeps this weight, since it still counts toward a span.
_TRACE = 1e-30
#: Residuals below this share of y's own median deviation are the smoother's error, not noise.
_NO_NOISE = 1e-3


@dataclass(frozen=True)
class Robust(Modifier, built_in=True):
    """Any method, fitted again with less weight on large residuals.

    Parameters
    ----------
    method : Method
    iterations : 1 to 100

    References
    ----------
    Cleveland (1979). Robust locally weighted regression and smoothing scatterplots. *JASA* 74,
    829-836.

    Oh, Nychka and Lee (2007). The role of pseudo data for robust smoothing with application to
    wavelet regression. *Biometrika* 94, 893-904.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.arange(30.0)
    >>> y = np.where(x == 10, 99, np.sin(x * x))
    >>> lowess = xs.smooth(x, y, estimator=Robust(xs.Loess(span=2 / 3)))
    >>> np.flatnonzero(lowess.robust_weights == 0)
    array([10])
    """

    iterations: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("robust", self.iterations, 1, MOST_ITERATIONS)
        if (family := self.traits.family) in NAMED:
            raise InputError(
                f"robust and family={family!r} cannot be combined, since rare events would pass "
                "for outliers. Leave one of them out."
            )

    @property
    def traits(self) -> Traits:
        return super().traits._replace(robust=True)

    def fit(self, sample: Sample) -> Fitted:
        return FittedRobust(self, sample)


class _Round(NamedTuple):
    """The weights of (1), the mean ψ' of (2), and the pseudo-values."""

    weights: Array
    slope: Array
    pseudo_values: Array


class FittedRobust(Modified):
    def __init__(self, robust: Robust, sample: Sample) -> None:
        self._robust, self._sample = robust, sample
        self._as_lowess = robust.method.traits.reweights
        *_, self._last = last(self._rounds())
        inner = fit_method(robust.method, self._working(self._last))
        super().__init__(robust, sample, inner, bounded=not self._as_lowess)

    def _rounds(self) -> Iterator[tuple[Fitted, Trend | None, _Round]]:
        """Each fit before the last, the trend that it leaves out, and what its residuals say."""
        sample, count, period = self._sample, self._robust.iterations, self._robust.traits.period
        start = sample.told(working=True)
        if not self._as_lowess:
            start = replace(start, y=_start(sample.y, self._neighbours))

        def fit(working: Sample) -> tuple[Fitted, Trend | None, _Round]:
            curve = working.told(derivative=0) if self._estimates_a_derivative else working
            fitted = fit_method(self._robust.method, curve)
            trend = find_trend(working.point_set, period) if period else None
            values = _with_trend(fitted.predict(sample.x), trend, working.y)
            sizes, scale = _sizes_and_median(sample.y, values, self._present)
            if not self._as_lowess:
                scale = _local_scale(sample.y, sizes, scale, self._present, self._neighbours)
            # A gross error drags a whole window of the first fit along, which the next mends.
            elif working is not start or count == 1:
                scale = self._keeping_windows(sizes, scale, fitted.diagnostics.get("span", 1.0))
            return fitted, trend, _reweight(sample.y, values, scale, self._present)

        return rounds(start, fit, lambda found: self._working(found[-1]), count)

    def _keeping_windows(self, sizes: Array, scale: Array, span: float) -> Array:
        """Where most points within a span would get no weight, the fit is at fault: s is theirs."""
        share = min(max(span, 1 / sizes.shape[1]), 1.0)
        if not to_host(_many_outliers(sizes, scale, self._present, share=share)):
            return scale
        return _where_lost(medians.medians_within(sizes, self._neighbours, share=share), scale)

    @property
    def _estimates_a_derivative(self) -> bool:
        return bool(self._sample.derivative or self._robust.traits.derivative)

    @cached_property
    def _present(self) -> Array:
        x, weights = self._sample.x, self._sample.weights
        return (namespace(x).ones_like(x[:1, :]) if weights is None else weights) > 0

    @cached_property
    def _neighbours(self) -> medians.Order:
        """On a periodic curve, they are those in phase."""
        x = in_phase(self._sample.x, self._robust.traits.period)
        return medians.order_of(x, self._sample.y, self._present)

    def _working(self, found: _Round) -> Sample:
        if not self._as_lowess:
            return replace(self._sample, y=found.pseudo_values, working=True)
        y, weights = _as_weights(self._sample.y, found.weights, self._sample.weights)
        return replace(self._sample, y=y, weights=weights, working=True)

    @cached_property
    def _held(self) -> list[tuple[Fitted, Trend | None, _Round]]:
        """Only `apply` needs the earlier fits, so they are made again for it."""
        return list(self._rounds())

    def _changed(self, y: Array, rows: Any) -> Array | None:
        if self._as_lowess:
            return _as_weights(y, take_rows(self._last.weights, rows), None)[0]
        working = _start(y, take_rows(self._neighbours, rows))
        for fit, trend, found in self._held:
            if (values := fit.apply(working, self._sample.x)) is None:
                return None
            values = _with_trend(values, trend, working, rows)
            working = _pseudo_values(y, values, *take_rows(found[:2], rows))
        return working

    @cached_property
    def _with_error(self) -> Fitted:
        if not self._as_lowess:
            return self.inner
        pseudo = replace(self._sample, y=self._last.pseudo_values, working=True)
        return fit_method(self._robust.method, pseudo)

    def _error(self, ask: ErrorOf, at: Array, order: int) -> Uncertainty | None:
        if (error := ask(self._with_error, at)) is None:
            return None
        if self._as_lowess:
            shift = self.inner.predict(at, order) - self._with_error.predict(at, order)
            curve = None if error.curve is None else error.curve + shift
            error = error._replace(centre=error.centre + shift, curve=curve)
        return error if order else error._replace(family=self._family, variance=None)

    @cached_property
    def noise(self) -> Any:
        return self._with_error.noise

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        def of_pseudo_values(name: str) -> Any:
            return self._with_error.diagnostics[name]

        found = self._inner_diagnostics()
        found |= {name: partial(of_pseudo_values, name) for name in OF_NOISE if name in found}
        return Diagnostics({}, **found | {"robust_weights": lambda: self._last.weights})


def _with_trend(values: Array, trend: Trend | None, y: Array, rows: Any = None) -> Array:
    return values if trend is None else values + trend.of(y, rows)


def _start(y: Array, order: Any) -> Array:
    """A method that tunes itself would follow a gross error, and leave it no residual."""

    def of_block(rows: np.ndarray) -> Array:
        return medians.without_gross_errors(*take_rows((y, order), rows))

    return in_row_blocks(backend_of(y), np.full(y.shape[0], y.shape[1] * medians.WINDOW), of_block)


@compiled
def _sizes_and_median(y: Array, values: Array, present: Array) -> tuple[Array, Array]:
    xp = namespace(y)
    sizes = xp.abs(_residuals(y, values))
    return sizes, quantile_in_rows(sizes, xp.broadcast_to(present, y.shape), 0.5)


@compiled
def _local_scale(
    y: Array, sizes: Array, scale: Array, present: Array, order: medians.Order
) -> Array:
    """s rises where the noise is larger, so that a noisy stretch is kept."""
    xp, present = namespace(y), namespace(y).broadcast_to(present, y.shape)
    spread = quantile_in_rows(xp.abs(y - quantile_in_rows(y, present, 0.5)), present, 0.5)
    return xp.maximum(xp.maximum(scale, _NO_NOISE * spread), medians.local_medians(sizes, order))


@compiled
def _many_outliers(sizes: Array, scale: Array, present: Array, *, share: float) -> Array:
    """Whether any data set has enough to be half of a window."""
    outliers = total(floats(present & (sizes > 6 * scale)))
    return namespace(sizes).any(2 * outliers + 1 >= share * total(floats(present)))


@compiled
def _where_lost(local: Array, scale: Array) -> Array:
    return namespace(local).where(local > 6 * scale, local, scale)


@compiled
def _reweight(y: Array, values: Array, scale: Array, present: Array) -> _Round:
    xp = namespace(y)
    residuals, present = _residuals(y, values), xp.broadcast_to(present, y.shape)
    # Residuals that are only rounding must not decide which points are outliers.
    scale = xp.maximum(scale, 1e-14 * xp.abs(y) + TINY)
    squares = xp.minimum(xp.abs(residuals) / (6 * scale), 1.0) ** 2
    weights, counted = (1 - squares) ** 2, floats(present)  # Equation (1).
    slope = xp.maximum(total(counted * (1 - squares) * (1 - 5 * squares)) / total(counted), 0.5)
    return _Round(weights, slope, _pseudo_values(y, values, weights, slope))


def _residuals(y: Array, values: Array) -> Array:
    return namespace(y).where(namespace(y).isnan(values), 0.0, y - values)


@compiled
def _pseudo_values(y: Array, values: Array, weights: Array, slope: Array) -> Array:
    """Equation (2)."""
    xp = namespace(y)
    return xp.where(xp.isnan(values), y, values + weights * (y - values) / slope)


@compiled
def _as_weights(y: Array, robust: Array, own: Array | None) -> tuple[Array, Array]:
    """An outlier is brought within the others' range, or a huge one would outweigh its trace."""
    xp = namespace(y)
    least = xp.min(xp.where(robust > 0, y, xp.inf), axis=1, keepdims=True)
    most = xp.max(xp.where(robust > 0, y, -xp.inf), axis=1, keepdims=True)
    return clamp(y, least, most), (robust + _TRACE) * (1.0 if own is None else own)
