"""Loess as a method."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from xsmooth.errors import check_between, check_choice
from xsmooth.execution.arrays import broadcast, compiled, to_host
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import Points
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive, RowNoise
from xsmooth.smoothing.inference.critical_values import critical_value
from xsmooth.smoothing.local.arguments import check_powers
from xsmooth.smoothing.local.curves import restore_units
from xsmooth.smoothing.local.intervals import (
    by_squared_weight,
    error_of,
    less_biased,
    limits_around,
    tube_length,
)
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.loess.windows import Windows
from xsmooth.smoothing.local.methods import degree_title
from xsmooth.smoothing.noise.families import Family, check_noise, curve_in_range, family_of
from xsmooth.smoothing.noise.screen import window_length
from xsmooth_backends import Array, namespace


@dataclass(frozen=True)
class Loess(Method):
    """A local polynomial on the share ``span`` of the data that lies nearest to each point.

    The fields mean what they do in `smooth`.

    >>> Loess(span=0.3, degree=2).title
    'Local quadratic'
    """

    span: float = 0.75
    degree: int = 1
    kernel: str = "tricube"
    method: str = "auto"
    derivative: int = 0
    family: str = "auto"
    correlation: float | str = "auto"
    takes_weights = True

    def __post_init__(self) -> None:
        check_between("span", self.span, 0, inf)
        check_powers(self.degree, self.derivative)
        check_choice("method", self.method, ("auto", "exact"))
        check_noise(self.family, self.correlation)
        kernel_named(self.kernel)

    @property
    def model(self) -> LocalModel:
        return LocalModel(int(self.degree), int(self.derivative), kernel_named(self.kernel))

    @property
    def title(self) -> str:
        return degree_title(self.degree)

    def may_have_closed_form(self) -> bool:
        return False

    def fit(self, sample: Sample) -> Fitted:
        return FittedLoess(self, sample)


class FittedLoess(FittedWithStatus):
    """Its limits are made as in `intervals`, with the noise that the adaptive curve finds."""

    def __init__(self, method: Loess, sample: Sample) -> None:
        self._method, self._model, self._heaviest = method, method.model, sample.heaviest
        self._data = data = sample.point_set
        self._windows = Windows(
            data, float(method.span), method.model.kernel, method.method == "exact"
        )
        typical = to_host(self._windows.bandwidth(self._windows.quantiles(21)))
        self.bandwidth = data.per_row(np.exp(np.log(typical).mean(axis=1)))
        self._range = self.family if method.family in ("binomial", "poisson") else None

    @cached_property
    def family(self) -> Family:
        return family_of(self._data, self._method.family, self._heaviest)

    @cached_property
    def noise(self) -> FittedAdaptive:
        return FittedAdaptive(self._data, self.family, self._method.correlation)

    def _curve(self, at: Array, model: LocalModel) -> Curve:
        curve = self._windows.fit(at, model)[0]
        return restore_units(curve, self._data.scaling, 1.0, level=not model.derivative)

    def predict_with_status(self, at: Array) -> Curve:
        curve = self._curve(at, self._model)
        return curve if self._model.derivative else curve_in_range(self._range, curve)

    def local_bandwidth(self, at: Array) -> Array:
        return broadcast(self._windows.bandwidth(at), (self._data.rows, at.shape[1]))

    def degrees_of_freedom(self) -> Array:
        return self._windows.trace(self._model)

    @cached_property
    def _terms(self) -> Points:
        """Sums of each point's squared weight times its noise."""
        points = self._windows.points
        return by_squared_weight(points, self.noise.row_noise(points.x).variance)

    def _inflation(self, model: LocalModel) -> Array:
        return column(self.noise.inflation(window_length(self.bandwidth, model)), self._data.x)

    def _noise_at(self, at: Array, model: LocalModel) -> RowNoise:
        local = self._windows.fit(at, LocalModel(0, kernel=model.kernel), self._terms)[0].values
        return self.noise.row_noise(at)._replace(variance=self._inflation(model) * local)

    def std_error(self, at: Array) -> Array:
        noisy = self._windows.points._replace(squares=self._terms.sums)
        curve = self._windows.fit(at, replace(self._model, variance=True), noisy)[0]
        noise = RowNoise(self._inflation(self._model), None, None)
        return error_of(curve, noise, self._data.scaling.scale)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array]:
        data, model = self._data, less_biased(self._model)
        length = tube_length(data.extent.width / self.bandwidth, model) if simultaneous else None
        z = column(critical_value(level, length), at)
        own = self._curve(at, replace(self._model, variance=True))
        centre = _corrected(own, self._curve(at, model))
        family = None if model.derivative else self.family
        limits = limits_around(centre, self._noise_at(at, model), data.scaling.scale, z, family)
        return _reaching(limits, own.values, family)


@compiled
def _corrected(own: Curve, higher: Curve) -> Curve:
    """The higher degree, fading back to the fit's own where it is over twice as uncertain."""
    xp = namespace(own.values)
    error, higher_error = (xp.sqrt(xp.maximum(each.variance, 0.0)) for each in (own, higher))
    share = xp.minimum(2 * error / (higher_error + TINY), 1.0) ** 4
    variance = (error + share * (higher_error - error)) ** 2
    return Curve(own.values + share * (higher.values - own.values), own.status, variance)


@compiled
def _reaching(
    limits: tuple[Array, Array], values: Array, family: Family | None
) -> tuple[Array, Array]:
    """A wide span can be so biased that the limits would leave the curve behind."""
    xp, values = namespace(values), values if family is None else family.clip(values)
    return xp.minimum(limits[0], values), xp.maximum(limits[1], values)
