"""The errors on a study's y. The variance of each built-in kind averages σ² over the interval."""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, located
from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.numerics import random
from xsmooth.studies.arguments import from_zero
from xsmooth.studies.data.designs import Interval
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.spelling import parse_spelling
from xsmooth.studies.data.streams import OwnDraws, Stream
from xsmooth_backends import Array, namespace


@dataclass(frozen=True)
class NoiseDistribution:
    """Normal, unless a subclass says otherwise."""

    def draw(self, stream: Stream, x: Array, sigma: Array, interval: Interval) -> Array:
        """``(rows, n)`` errors. ``sigma`` is a number, or has one for each point."""
        ends = constant(np.array(interval), x)
        return _errors(stream.start, x, sigma, ends, noise=self, rows=stream.rows)

    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        """As a pure function of the first predictor, rescaled to run from 0 to 1."""
        return sigma * random.normal(start, rows=rows, count=x.shape[1])


@compiled
def _errors(
    start: Array, x: Array, sigma: Array, ends: Array, *, noise: NoiseDistribution, rows: int
) -> Array:
    first = x if x.ndim == 2 else x[..., 0]
    return noise.errors(start, rows, (first - ends[0]) / (ends[1] - ends[0]), sigma)


@dataclass(frozen=True)
class Student(NoiseDistribution):
    degrees: float

    def __post_init__(self) -> None:
        check_between("degrees", self.degrees, 2, 1e6)

    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        errors = random.student(start, rows=rows, count=x.shape[1], degrees=self.degrees)
        return sigma * sqrt(1 - 2 / self.degrees) * errors


class Heteroscedastic(NoiseDistribution):
    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        return super().errors(start, rows, x, sigma * (0.5 + x) / sqrt(13 / 12))


@dataclass(frozen=True)
class Autoregressive(NoiseDistribution):
    """e[t] = rho e[t - 1] + an innovation, in the order of the rows, stationary from the first."""

    rho: float

    def __post_init__(self) -> None:
        check_between("rho", self.rho, -1, 1)

    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        draws = random.normal(start, rows=rows, count=x.shape[1])
        return sigma * random.autoregressive(draws, self.rho)


@dataclass(frozen=True)
class Contaminated(NoiseDistribution):
    """Normal errors, of which a ``share`` is ``factor`` times as large."""

    share: float
    factor: float

    def __post_init__(self) -> None:
        check_between("share", self.share, 0, 1)
        check_between("factor", self.factor, 0, 1e6)

    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        clean = super().errors(start, rows, x, sigma / sqrt(1 + self.share * (self.factor**2 - 1)))
        outlier = random.uniform(random.following(start), rows=rows, count=x.shape[1]) < self.share
        return namespace(x).where(outlier, self.factor * clean, clean)


@dataclass(frozen=True)
class OwnNoise(NoiseDistribution):
    own: OwnDraws

    def draw(self, stream: Stream, x: Array, sigma: Array, interval: Interval) -> Array:
        return sigma * self.own.stacked(stream, (x.shape[1],), to_host(x))


NOISES: dict[str, Any] = {
    "normal": NoiseDistribution,
    # Under 5 degrees of freedom, squared errors have no variance, and so no standard error.
    "heavy-tailed": partial(Student, 5),
    "unequal": Heteroscedastic,
    "t(degrees)": Student,
    "ar1(rho)": Autoregressive,
    "contaminated(share, factor)": Contaminated,
}


def as_noise(value: Any) -> NoiseDistribution:
    if isinstance(value, NoiseDistribution):
        return value
    if callable(value):
        return OwnNoise(OwnDraws(value, "(x, rng)"))
    return parse_spelling(value, NOISES, "a function")


def as_sigma(name: str, value: Any) -> float | str:
    if callable(value):
        raise InputError(f'{name} must be a number, or a formula such as "0.1 + x".')
    if not isinstance(value, str):
        return from_zero(name, value, below=1e50)
    with located(name):
        return " ".join(Formula(value).text.split())
