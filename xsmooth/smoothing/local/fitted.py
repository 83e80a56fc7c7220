"""What fits with one bandwidth or span share: their range, their noise and their standard error.

A fit is Σ lᵢ yᵢ, so under the noise σ²(x) its standard error is

    √(c Σ lᵢ² σ²(xᵢ)),                                                            (1)

where c allows for correlation. The limits are centred on a fit of higher degree in the same window,
whose bias is of smaller order, and use that fit's standard error.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import column, take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, FittedWithStatus, where_known
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.diagnostics import Diagnostics
from xsmooth.smoothing.inference.critical_values import tube_length
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.noise.families import (
    Family,
    curve_in_range,
    family_of,
    range_factor,
    yes_or_no,
)
from xsmooth.smoothing.noise.model import Noise
from xsmooth.smoothing.noise.screen import window_length
from xsmooth_backends import Array, namespace


class Dependent(NamedTuple):
    """The adaptive fit to the data sets ``rows``, and for which of those it supplies the noise."""

    fit: FittedAdaptive
    rows: np.ndarray
    used: np.ndarray


class FittedLocal(FittedWithStatus):
    """A subclass sets the bandwidth, and gives `_curve`, `noise` and `_dependent`."""

    built_in = True

    def __init__(self, method: Any, sample: Sample, bounded: bool) -> None:
        """Values are least squares unless they are ``bounded`` by their family."""
        self._method, self._sample, self._data = method, sample, sample.point_set
        self._own_model: LocalModel = method.model
        self.derivative, self.highest_derivative = (
            self._own_model.derivative,
            self._own_model.degree,
        )
        self._range = self._family if bounded else None

    @cached_property
    def _family(self) -> Family:
        return family_of(self._sample, self._method.traits.family)

    @cached_property
    def _dependent(self) -> Dependent | None:
        raise NotImplementedError

    @cached_property
    def noise(self) -> Noise:
        raise NotImplementedError

    def _model(self, derivative: int | None) -> LocalModel:
        return (
            self._own_model
            if derivative is None
            else replace(self._own_model, derivative=self._order(derivative))
        )

    def _curve(
        self, data: PointSet, rows: Any, at: Array, model: LocalModel, debiased: bool = False
    ) -> Curve:
        """The fit to ``data``, whose rows have the tuning of the data sets ``rows``."""
        raise NotImplementedError

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        model = self._model(derivative)
        curve = self._curve(self._data, slice(None), at, model)
        return curve if model.derivative else curve_in_range(self._range, curve)

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array:
        model, (data, rows) = self._model(derivative), self._data.responding(y)
        values = self._curve(data, rows, at, model, debiased).values
        if model.derivative or debiased or self._range is None:
            return values
        own = self._curve(self._data, slice(None), at, model).values
        return values * take_rows(range_factor(self._range, own), rows)

    def _std_error(self, curve: Curve, bandwidth: np.ndarray, model: LocalModel) -> Array:
        """Equation (1), for a ``curve`` whose variance is that sum."""
        inflation = column(self.noise.inflation(window_length(bandwidth, model)), curve.values)
        return _std_error(curve, inflation, self._data.scaling.scale)

    def _uncertainty(
        self, centre: Curve, at: Array, bandwidth: np.ndarray, model: LocalModel
    ) -> Uncertainty:
        dof, variance = self.noise.for_limits(at)
        family = None if model.derivative else self.noise.family
        return Uncertainty(
            centre.values,
            self._std_error(centre, bandwidth, model),
            _at_least_one(dof),
            tube_length(self._data.extent.width / bandwidth, model),
            family,
            variance,
        )

    def _described(self, **how: Any) -> Mapping[str, Any]:
        """The diagnostics: ``how`` it was fitted, and what the adaptive fit found, if any did."""
        later = {"yes_or_no": lambda: yes_or_no(self._family)}
        later |= {name: partial(self._of_noise, name) for name in ("correlation", "wanders")}
        if self._data.rows == 1:
            later["copies"] = partial(self._of_rows, "copies", 1)
            later["far_rows"] = partial(self._of_rows, "far_rows", [])
        return Diagnostics(how, **later)

    def _of_noise(self, name: str) -> np.ndarray:
        values, found = self._data.per_row(0.0), self._dependent
        if found and found.used.any():
            values[found.rows] = found.fit.diagnostics[name]
        return values

    def _of_rows(self, name: str, plain: Any) -> Any:
        found = self._dependent
        return found.fit.diagnostics[name] if found and found.used.any() else plain


@compiled
def under_noise(points: Points, variance: Array) -> Points:
    """Points on which a fit's `Curve.variance` is the sum in (1)."""
    return points._replace(
        squares=variance if points.squares is None else points.squares * variance
    )


@compiled
def _std_error(curve: Curve, inflation: Array, scale: Array) -> Array:
    return where_known(curve, scale * namespace(scale).sqrt(inflation * curve.variance))


@compiled
def _at_least_one(dof: Array) -> Array:
    """Less than one residual tells nothing."""
    return namespace(dof).where(dof >= 1, dof, 0.0)
