"""What the modifiers share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from xsmooth.errors import InputError
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method
from xsmooth.smoothing.noise.families import Family, curve_in_range, family_of, limits_in_range
from xsmooth_backends import Array

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Modifier(Method):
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
        return getattr(self.method, "derivative", 0)

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        self.method.check(n, p, rows)

    def may_have_closed_form(self) -> bool:
        return False


def layers(method: Any) -> Iterator[Any]:
    """The modifiers from the outside in, and then the method that they modify."""
    yield method
    if isinstance(method, Modifier):
        yield from layers(method.method)


def layer(method: Any, kind: type[Kind]) -> Kind | None:
    return next((each for each in layers(method) if isinstance(each, kind)), None)


def core(method: Any) -> Any:
    return list(layers(method))[-1]


def with_core(method: Any, new: Method) -> Any:
    if isinstance(method, Modifier):
        return replace(method, method=with_core(method.method, new))
    return new


def changed(method: Any, **values: Any) -> Any:
    """With those of the fields changed that its core has."""
    own: Any = core(method)
    known = getattr(own, "__dataclass_fields__", {})
    values = {name: value for name, value in values.items() if name in known}
    return with_core(method, replace(own, **values)) if values else method


def range_of(method: Any, sample: Sample) -> Family:
    """The family that the method would give y, before a modifier changes it."""
    name = getattr(core(method), "family", "gaussian")
    return family_of(sample.point_set, name, sample.heaviest)


class Modified(FittedWithStatus):
    """The ``inner`` fit, kept within the range of ``family`` if there is one."""

    def __init__(self, inner: Fitted, family: Family | None = None) -> None:
        self.inner, self.family = inner, family
        self.bandwidth, self.bandwidth_status = inner.bandwidth, inner.bandwidth_status
        self.bandwidth_search = inner.bandwidth_search

    def predict_with_status(self, at: Array) -> Curve:
        return curve_in_range(self.family, self.inner.predict_with_status(at))

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        return limits_in_range(self.family, self.inner.interval(at, level, simultaneous))

    def std_error(self, at: Array) -> Array | None:
        return self.inner.std_error(at)

    def degrees_of_freedom(self) -> Array | None:
        return self.inner.degrees_of_freedom()

    def local_bandwidth(self, at: Array) -> Array | None:
        return self.inner.local_bandwidth(at)
