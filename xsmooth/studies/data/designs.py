"""Where a study's x lie."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from math import erfc, prod, sqrt
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between
from xsmooth.execution.arrays import clamp, compiled, constant
from xsmooth.inputs.placement import check_finite, host_floats
from xsmooth.inputs.shapes import Shape
from xsmooth.numerics import random, rejection
from xsmooth.studies.data.spelling import WithParameters, parse_spelling
from xsmooth.studies.data.streams import OwnDraws, Stream
from xsmooth_backends import Array, backend_of, namespace

Interval = tuple[float, float]


@dataclass(frozen=True)
class SamplingDesign:
    """Uniform, unless a subclass says otherwise. Predictors are independent."""

    def draw(self, stream: Stream, shape: Shape, interval: Interval) -> Array:
        """``(rows, *shape)`` points in no order, where ``shape`` is ``(n,)`` or ``(n, p)``."""
        units = self.units(stream.start, stream.rows, prod(shape))
        return _stretched(units, constant(np.array(interval), units), shape=shape)

    def units(self, start: Array, rows: int, count: int) -> Array:
        """``(rows, count)`` draws from 0 to 1."""
        return random.uniform(start, rows=rows, count=count)


@compiled
def _stretched(units: Array, ends: Array, *, shape: Shape) -> Array:
    return namespace(units).reshape(ends[0] + (ends[1] - ends[0]) * units, (-1, *shape))


class TruncatedNormal(SamplingDesign):
    """Centred, and cut two standard deviations out."""

    def units(self, start: Array, rows: int, count: int) -> Array:
        return _truncated_normal(super().units(start, rows, count))


@compiled
def _truncated_normal(uniform: Array) -> Array:
    tail = erfc(sqrt(2)) / 2
    levels = tail + (1 - 2 * tail) * uniform
    return clamp(0.5 + backend_of(uniform).normal_quantile(levels) / 4, 0.0, 1.0)


@dataclass(frozen=True)
class Beta(SamplingDesign):
    a: float
    b: float

    def __post_init__(self) -> None:
        check_between("a", self.a, 1e-3, 1e6)
        check_between("b", self.b, 1e-3, 1e6)

    def units(self, start: Array, rows: int, count: int) -> Array:
        return rejection.beta(start, rows=rows, count=count, a=self.a, b=self.b)


@dataclass(frozen=True)
class OwnDesign(SamplingDesign):
    own: OwnDraws

    def draw(self, stream: Stream, shape: Shape, interval: Interval) -> Array:
        return self.own.stacked(stream, shape, shape[0], p=prod(shape[1:]))


class Fixed(SamplingDesign):
    """The same x in every replication: equally spaced, unless a subclass says otherwise."""

    def points(self, interval: Interval, n: int) -> np.ndarray:
        return np.linspace(*interval, n)


class GivenPoints(Fixed):
    def __init__(self, values: Any) -> None:
        x = host_floats("a given design", values)
        check_finite("a given design", x)
        if x.ndim != 1 or np.unique(x).size < 2:
            raise InputError(
                f"a given design must be one list with several different x; got the shape {x.shape}"
                ". For several predictors, give a function of (n, rng, p) that draws rows."
            )
        self.x = np.sort(x)

    def points(self, interval: Interval, n: int) -> np.ndarray:
        return self.x

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GivenPoints) and np.array_equal(self.x, other.x)

    def __repr__(self) -> str:
        digest = hashlib.sha256(self.x.astype("<f8").tobytes()).hexdigest()
        return f"{len(self.x):,} given points, checksum {digest[:12]}"


DESIGNS = {
    "equispaced": Fixed,
    "uniform": SamplingDesign,
    "normal": TruncatedNormal,
    "beta(a, b)": Beta,
}


def as_design(value: Any, parameters: Collection[str] = ()) -> SamplingDesign | WithParameters:
    if isinstance(value, SamplingDesign | WithParameters):
        return value
    if callable(value):
        return OwnDesign(OwnDraws(value, "(n, rng)"))
    if np.iterable(value) and not isinstance(value, str):
        return GivenPoints(value)
    return parse_spelling(value, DESIGNS, "a list of x, or a function", parameters)
