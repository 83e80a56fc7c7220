"""Loess as a method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from xsmooth.errors import check_between, check_choice
from xsmooth.execution.arrays import broadcast, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, Method
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.local.arguments import check_powers
from xsmooth.smoothing.local.curves import restore_units
from xsmooth.smoothing.local.fitted import Dependent, FittedLocal
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.loess.windows import Windows
from xsmooth.smoothing.noise.families import NAMED, check_noise
from xsmooth.smoothing.noise.model import Noise
from xsmooth.traits import Traits
from xsmooth_backends import Array


@dataclass(frozen=True)
class Loess(Method, built_in=True):
    """A local polynomial on the share of the data that lies nearest to each point.

    Parameters
    ----------
    span : number
        That share.
    degree, kernel, derivative, family, correlation
        As in `smooth`.
    method : "auto" or "exact"
        Above 2,500 points, "auto" may fit narrow cells of them, and interpolate.

    References
    ----------
    Cleveland (1979). Robust locally weighted regression and smoothing scatterplots. *JASA* 74,
    829-836.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 50)
    >>> xs.smooth(x, x**2, estimator=Loess(span=0.3, degree=2), at=[0.5]).values.round(3)
    array([0.25])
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
        """The local polynomial."""
        return LocalModel(int(self.degree), int(self.derivative), kernel_named(self.kernel))

    @property
    def traits(self) -> Traits:
        return Traits(
            takes_weights=self.takes_weights,
            closed_form=False,
            derivative=self.derivative,
            takes_derivative=True,
            family=self.family,
            correlation=self.correlation,
            fewest_points=max(self.degree + 1, 2),
            periods=3,
            reweights=True,
            explains=True,
            standardises=True,
            description=f"{self.model.title}, with the span {self.span:.4g}",
        )

    def fit(self, sample: Sample) -> Fitted:
        return FittedLoess(self.with_derivative(sample.derivative), sample)


class FittedLoess(FittedLocal):
    """A wide span leaves much of the curve in its residuals, so it takes the adaptive noise."""

    def __init__(self, method: Loess, sample: Sample) -> None:
        super().__init__(method, sample, bounded=method.family in NAMED)
        periods = 1 if sample.circle is None else to_host(sample.circle.periods)[0, 0]
        self._span = float(method.span / periods)
        self._windows = self._windows_of(self._data)

    @cached_property
    def bandwidth(self) -> np.ndarray:
        typical = to_host(self._windows.bandwidth(self._windows.quantiles(21)))
        return self._data.per_row(np.exp(np.log(typical).mean(axis=1)))

    def _windows_of(self, data: PointSet) -> Windows:
        return Windows(data, self._span, self._own_model.kernel, self._method.method == "exact")

    @cached_property
    def _dependent(self) -> Dependent:
        fit = FittedAdaptive(self._data, self._family, self._method.correlation)
        return Dependent(fit, np.arange(self._data.rows), self._data.per_row(True))

    @cached_property
    def noise(self) -> Noise:
        return self._dependent.fit.noise

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        method = self._method
        return self._described(title=method.model.title, kernel=method.kernel, span=method.span)

    def _curve(
        self, data: PointSet, rows: Any, at: Array, model: LocalModel, debiased: bool = False
    ) -> Curve:
        if data is self._data:
            return _fit(self._windows, at, model)

        def noise(x: Array) -> Array:  # The less biased fit's mix of degrees depends on it.
            own = take_rows(x, np.arange(0, data.rows, data.rows // self._data.rows))
            return take_rows(self.noise.standardised(own), rows)

        windows = self._windows_of(data)
        return _fit(windows, take_rows(at, rows), model, noise if debiased else None, debiased)

    def error(self, at: Array, derivative: int | None = None) -> Uncertainty:
        model = self._model(derivative)
        centre = _fit(self._windows, at, model, self.noise.standardised, debiased=True)
        error = self._uncertainty(centre, at, self.bandwidth, model.less_biased)
        # A wide span can be so biased that the limits would leave the curve behind.
        return error._replace(curve=self.predict(at, derivative))

    def std_error(self, at: Array) -> Array:
        model = replace(self._own_model, variance=True)
        curve = _fit(self._windows, at, model, self.noise.standardised)
        return self._std_error(curve, self.bandwidth, model)

    def local_bandwidth(self, at: Array) -> Array:
        return broadcast(self._windows.bandwidth(at), (self._data.rows, at.shape[1]))

    def degrees_of_freedom(self) -> Array:
        return self._windows.trace(self._own_model)


def _fit(
    windows: Windows,
    at: Array,
    model: LocalModel,
    noise: Callable[[Array], Array] | None = None,
    debiased: bool = False,
) -> Curve:
    curve = windows.fit(at, model, noise, debiased)
    return restore_units(curve, windows.data.scaling, 1.0, level=not model.derivative)
