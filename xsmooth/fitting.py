"""Fitting any `Method`: a user's own gets copies of the data, and its results are checked."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, copied
from xsmooth.execution.blocks import join_rows, take_rows
from xsmooth.inputs.placement import Placement, host_array, host_floats
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import Shape, repeat_rows
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method, error_of
from xsmooth.traits import Traits
from xsmooth_backends import Array, backend_of


class BadResult(InputError):
    """A user's code returned something of the wrong kind or shape."""


def check_predicts_y(method: object) -> None:
    """Refuse what cannot be scored against y or its mean."""
    if isinstance(method, type):
        raise InputError(f"got the class {method.__name__}, but it must be a method. Call it.")
    if not isinstance(method, Method):
        raise InputError(f"it must be a method such as Linear() or Neighbors(k=5); got {method!r}.")
    if method.traits.derivative:
        raise InputError("it estimates a derivative, but the curve is needed. Set derivative=0.")


def fit_method(method: Method, sample: Sample) -> Fitted:
    """``method.fit``. Weights that the method does not take must only mark absent points."""
    method = method.with_derivative(sample.derivative)
    if sample.weights is not None and not (
        method.traits.takes_weights or method.traits.skips_absent
    ):
        return _InGroups(method, sample)
    return method.fit(sample) if method.built_in else _Checked(method, sample)


def wholly_built_in(method: Any) -> bool:
    """Whether it is xsmooth's, and so is each method that it holds."""
    return method.built_in and all(
        wholly_built_in(each) for each in vars(method).values() if isinstance(each, Method)
    )


@dataclass(frozen=True, eq=False)
class Told(Method, built_in=True):
    """``method``, whose samples carry these instructions. See `Sample`."""

    method: Method
    instructions: dict[str, Any]

    @property
    def traits(self) -> Traits:
        own, told = self.method.traits, self.instructions
        rule = None if "bandwidth" in told else own.rule
        order = told.get("derivative", own.derivative)
        return own._replace(rule=rule, derivative=order, standardises=False)

    def fit(self, sample: Sample) -> Fitted:
        return fit_method(self.method, sample.told(**self.instructions))


def checked_values(place: Placement, values: Any, shape: Shape, source: str = "it") -> Array:
    """A copy on the backend, since a function may return the same buffer each time."""
    try:
        values = place.floats("its result", values)
    except InputError as error:
        raise BadResult(str(error)) from None
    if values.shape != shape:
        raise BadResult(
            f"{source} must return the shape {tuple(shape)}; got {tuple(values.shape)}."
        )
    return copied(values)


def checked_bandwidths(bandwidth: Any, rows: int) -> np.ndarray | None:
    if bandwidth is None:
        return None
    bandwidth = host_floats("its bandwidth", host_array(bandwidth))
    if bandwidth.size not in (1, rows):
        raise BadResult(f"it must return one bandwidth per data set; got {bandwidth.shape}.")
    return np.full(rows, bandwidth.ravel())


class _Checked(FittedWithStatus):
    def __init__(self, method: Method, sample: Sample) -> None:
        self._method, self._place = method, Placement(backend_of(sample.y))
        self._name, traits = type(method).__name__, method.traits
        self._rows, self._size = sample.y.shape
        self._adds_axis = traits.several_predictors and sample.x.ndim == 2
        own = sample.with_own_x()
        self._own = method.fit(replace(own, x=own.x[..., None]) if self._adds_axis else own)
        if not isinstance(self._own, Fitted):
            raise BadResult(f"{self._name}.fit must return an xs.Fitted; got {self._own!r:.80}.")
        self.bandwidth = checked_bandwidths(self._own.bandwidth, self._rows)
        self.bandwidth_status = self._own.bandwidth_status
        self.bandwidth_search = self._own.bandwidth_search
        self.derivative = traits.derivative if sample.derivative is None else sample.derivative
        self.highest_derivative = self._own.highest_derivative

    @cached_property
    def noise(self) -> Any:
        return self._own.noise

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        own: Any = self._own.diagnostics if self._method.traits.explains else {}
        return ChainMap({"title": repr(self._method)}, own)

    def _points(self, at: Array, derivative: int | None = None) -> tuple[Any, ...]:
        """A user's function need take a derivative only if its fit has others than its own."""
        at = repeat_rows(at[..., None] if self._adds_axis else at, self._rows)
        return (at,) if self._order(derivative) == self.derivative else (at, derivative)

    def _checked(self, values: Any, *size: int, rows: int = 0) -> Array | None:
        shape = rows or self._rows, *size
        return None if values is None else checked_values(self._place, values, shape, self._name)

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        curve = self._own.predict_with_status(*self._points(at, derivative))
        shape = self._rows, at.shape[1]
        return curve._replace(values=checked_values(self._place, curve.values, shape, self._name))

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array | None:
        values = self._own.apply(copied(y), self._points(at)[0], derivative, debiased)
        return self._checked(values, at.shape[1], rows=y.shape[0])

    def error(self, at: Array, derivative: int | None = None) -> Any:
        if (error := error_of(self._own, *self._points(at, derivative))) is None:
            return None
        if not hasattr(error, "limits"):
            raise BadResult(f"{self._name}'s error must be an xs.Uncertainty; got {error!r:.80}.")
        centre, std_error = (self._checked(each, at.shape[1]) for each in error[:2])
        dof = None if error.dof is None else self._place.floats("its dof", error.dof)
        if dof is not None and dof.ndim == 1:
            raise BadResult("its dof must be a number, (rows, 1) or (rows, m); got one axis.")
        dof = None if dof is None else broadcast(dof, (self._rows, at.shape[1]))
        length = None if error.length is None else np.full(self._rows, error.length, np.float64)
        return error._replace(centre=centre, std_error=std_error, dof=dof, length=length)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        if type(self._own).interval is Fitted.interval:
            return super().interval(at, level, simultaneous)
        if (limits := self._own.interval(self._points(at)[0], level, simultaneous)) is None:
            return None
        return self._checked(limits[0], at.shape[1]), self._checked(limits[1], at.shape[1])

    def std_error(self, at: Array) -> Array | None:
        return self._checked(self._own.std_error(*self._points(at)), at.shape[1])

    def degrees_of_freedom(self) -> Array | None:
        return self._checked(self._own.degrees_of_freedom())

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._checked(self._own.local_bandwidth(*self._points(at)), at.shape[1])

    def leave_one_out(self) -> Array | None:
        return self._checked(None if self._own.built_in else self._own.leave_one_out(), self._size)


class _InGroups(FittedWithStatus):
    """A fit for each group of rows that have equally many points."""

    def __init__(self, method: Method, sample: Sample) -> None:
        self._groups, parts = zip(*sample.without_absent(), strict=True)
        self._fits = [fit_method(method, part) for part in parts]
        choices = [
            (fit.bandwidth, np.full(len(rows), fit.bandwidth_status))
            for fit, rows in zip(self._fits, self._groups, strict=True)
        ]
        self.bandwidth, self.bandwidth_status = join_rows(self._groups, choices)
        self.derivative = self._fits[0].derivative
        self.highest_derivative = self._fits[0].highest_derivative

    def _each(self, evaluate: Callable[[Fitted, Array], Any], at: Array) -> list[Any]:
        pairs = zip(self._fits, self._groups, strict=True)
        return [evaluate(fit, take_rows(at, rows)) for fit, rows in pairs]

    def _joined(self, evaluate: Callable[[Fitted, Array], Any], at: Array) -> Any:
        return join_rows(self._groups, self._each(evaluate, at))

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        return self._joined(lambda fit, own: fit.predict_with_status(own, derivative), at)

    def error(self, at: Array, derivative: int | None = None) -> Any:
        errors = self._each(lambda fit, own: fit.error(own, derivative), at)
        # Errors that have different parts cannot be joined; their limits can.
        forms = {each and tuple(part is None for part in each) for each in errors}
        return join_rows(self._groups, errors) if len(forms) == 1 else None

    def interval(self, at: Array, level: float, simultaneous: bool) -> Any:
        return self._joined(lambda fit, own: fit.interval(own, level, simultaneous), at)

    def std_error(self, at: Array) -> Array | None:
        return self._joined(lambda fit, own: fit.std_error(own), at)

    def degrees_of_freedom(self) -> Array | None:
        return join_rows(self._groups, [fit.degrees_of_freedom() for fit in self._fits])

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._joined(lambda fit, own: fit.local_bandwidth(own), at)
