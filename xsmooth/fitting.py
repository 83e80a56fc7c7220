"""Fitting any `Method`: a user's own gets copies of the data, and its results are checked."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import copied
from xsmooth.execution.blocks import join_rows, take_rows
from xsmooth.inputs.placement import Placement, host_array, host_floats
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import Shape, repeat_rows
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method
from xsmooth_backends import Array, backend_of


class BadResult(InputError):
    """A user's code returned something of the wrong kind or shape."""


def ships_with_xsmooth(method: object) -> bool:
    return type(method).__module__.startswith("xsmooth.")


def check_predicts_y(method: object) -> None:
    """Refuse what cannot be scored against y or its mean."""
    if isinstance(method, type):
        raise InputError(f"got the class {method.__name__}, but it must be a method. Call it.")
    if not isinstance(method, Method):
        raise InputError(f"it must be a method such as Linear() or Neighbors(k=5); got {method!r}.")
    if getattr(method, "derivative", 0):
        raise InputError("it estimates a derivative, but the curve is needed. Set derivative=0.")


def fit_method(method: Method, sample: Sample) -> Fitted:
    """``method.fit``. Weights that the method does not take must only mark absent points."""
    if sample.weights is not None and not method.takes_weights:
        return _InGroups(method, sample)
    return method.fit(sample) if ships_with_xsmooth(method) else _Checked(method, sample)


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
        self._name, self._place = type(method).__name__, Placement(backend_of(sample.y))
        self._rows, self._size = sample.y.shape
        self._adds_axis = method.several_predictors and sample.x.ndim == 2
        own = sample.with_own_x()
        self._own = method.fit(replace(own, x=own.x[..., None]) if self._adds_axis else own)
        if not isinstance(self._own, Fitted):
            raise BadResult(f"{self._name}.fit must return an xs.Fitted; got {self._own!r:.80}.")
        self.bandwidth = checked_bandwidths(self._own.bandwidth, self._rows)
        self.bandwidth_status = self._own.bandwidth_status
        self.bandwidth_search = self._own.bandwidth_search

    def _points(self, at: Array) -> Array:
        return repeat_rows(at[..., None] if self._adds_axis else at, self._rows)

    def _checked(self, values: Any, size: int) -> Array:
        return checked_values(self._place, values, (self._rows, size), self._name)

    def _optional(self, values: Any, *size: int) -> Array | None:
        shape = self._rows, *size
        return None if values is None else checked_values(self._place, values, shape, self._name)

    def predict_with_status(self, at: Array) -> Curve:
        curve = self._own.predict_with_status(self._points(at))
        return curve._replace(values=self._checked(curve.values, at.shape[1]))

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        if (limits := self._own.interval(self._points(at), level, simultaneous)) is None:
            return None
        return self._checked(limits[0], at.shape[1]), self._checked(limits[1], at.shape[1])

    def std_error(self, at: Array) -> Array | None:
        return self._optional(self._own.std_error(self._points(at)), at.shape[1])

    def degrees_of_freedom(self) -> Array | None:
        return self._optional(self._own.degrees_of_freedom())

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._optional(self._own.local_bandwidth(self._points(at)), at.shape[1])

    def leave_one_out(self) -> Array | None:
        # A built-in fit's closed form knows nothing of what the user's method learnt before it.
        values = None if ships_with_xsmooth(self._own) else self._own.leave_one_out()
        return self._optional(values, self._size)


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

    def _joined(self, evaluate: Callable[[Fitted, Array], Any], at: Array) -> Any:
        pairs = zip(self._fits, self._groups, strict=True)
        return join_rows(self._groups, [evaluate(fit, take_rows(at, rows)) for fit, rows in pairs])

    def predict_with_status(self, at: Array) -> Curve:
        return self._joined(lambda fit, own: fit.predict_with_status(own), at)

    def interval(self, at: Array, level: float, simultaneous: bool) -> Any:
        return self._joined(lambda fit, own: fit.interval(own, level, simultaneous), at)

    def std_error(self, at: Array) -> Array | None:
        return self._joined(lambda fit, own: fit.std_error(own), at)

    def degrees_of_freedom(self) -> Array | None:
        return join_rows(self._groups, [fit.degrees_of_freedom() for fit in self._fits])

    def local_bandwidth(self, at: Array) -> Array | None:
        return self._joined(lambda fit, own: fit.local_bandwidth(own), at)
