"""What the modifiers share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from xsmooth.errors import InputError
from xsmooth.execution.blocks import take_rows
from xsmooth.inputs.point_set import owners
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method
from xsmooth.smoothing.diagnostics import passed_on
from xsmooth.smoothing.inference.limits import Uncertainty, error_or_limits
from xsmooth.smoothing.noise.families import Family, curve_in_range, family_of, range_factor
from xsmooth.traits import Traits
from xsmooth_backends import Array

#: The error of some fit at some points.
ErrorOf = Callable[[Fitted, Array], Uncertainty | None]


@dataclass(frozen=True)
class Modifier(Method, built_in=True):
    """A method that fits ``method``, which may be any, to data that it has changed."""

    method: Method
    takes_weights = True

    def __post_init__(self) -> None:
        if not isinstance(self.method, Method):
            raise InputError(
                f"{type(self).__name__} takes a method such as Adaptive(); got {self.method!r}."
            )

    @property
    def derivative(self) -> int:
        """That of ``method``."""
        return self.traits.derivative

    @property
    def traits(self) -> Traits:
        inner = self.method.traits
        return inner._replace(
            several_predictors=False,
            classifies=False,
            skips_absent=True,
            closed_form=False,
            reweights=False,
            explains=True,
            keeps_lines=False,
            standardises=False,
            description=f"{inner.description}; {type(self).__name__.lower()}",
        )

    def with_derivative(self, order: int | None) -> Self:
        return self if order is None else replace(self, method=self.method.with_derivative(order))

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        self.method.check(n, p, rows)


class Modified(FittedWithStatus):
    """The ``inner`` fit, kept within the range of y's family if it is ``bounded``.

    A subclass changes the error in `_error`, and other y in `_changed`.
    """

    def __init__(self, modifier: Modifier, sample: Sample, inner: Fitted, bounded: bool) -> None:
        self._modifier, self._sample, self.inner, self._bounded = modifier, sample, inner, bounded
        self.bandwidth, self.bandwidth_status = inner.bandwidth, inner.bandwidth_status
        self.bandwidth_search = inner.bandwidth_search
        self.derivative, self.highest_derivative = inner.derivative, inner.highest_derivative
        if bounded:
            self._range(0)  # Which refuses y that leave a named family's range.

    @cached_property
    def _family(self) -> Family:
        """That which the method would give y, before it is changed."""
        return family_of(self._sample, self._modifier.traits.family)

    def _range(self, derivative: int | None) -> Family | None:
        return self._family if self._bounded and not self._order(derivative) else None

    def _inner_diagnostics(self, without: tuple[str, ...] = ()) -> dict[str, Any]:
        return {"title": lambda: repr(self._modifier.method)} | passed_on(
            self.inner.diagnostics, without
        )

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        curve = self.inner.predict_with_status(at, derivative)
        return curve_in_range(self._range(derivative), curve)

    def _changed(self, y: Array, rows: Any) -> Array | None:
        """What the inner fit would have been given for ``y``, whose data sets are ``rows``."""
        raise NotImplementedError

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array | None:
        if debiased:  # The noise is that of the changed y already.
            return self._with_error.apply(y, at, derivative, debiased)
        rows = owners(y, *self._sample.y.shape)
        changed, family = self._changed(y, rows), self._range(derivative)
        values = None if changed is None else self.inner.apply(changed, at, derivative)
        if values is None or family is None:
            return values
        return values * take_rows(range_factor(family, self.inner.predict(at, derivative)), rows)

    @property
    def _with_error(self) -> Fitted:
        """The fit whose error and noise this one starts from."""
        return self.inner

    def _error(self, ask: ErrorOf, at: Array, order: int) -> Uncertainty | None:
        raise NotImplementedError

    def error(self, at: Array, derivative: int | None = None) -> Uncertainty | None:
        order = self._order(derivative)
        return self._error(lambda fit, points: fit.error(points, derivative), at, order)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        def ask(fit: Fitted, points: Array) -> Uncertainty | None:
            return error_or_limits(fit, points, level, simultaneous)

        error = self._error(ask, at, self.derivative)
        return None if error is None else error.limits(level, simultaneous)

    def std_error(self, at: Array) -> Array | None:
        return self._with_error.std_error(at)

    def degrees_of_freedom(self) -> Array | None:
        return self.inner.degrees_of_freedom()

    def local_bandwidth(self, at: Array) -> Array | None:
        return self.inner.local_bandwidth(at)
