"""The errors on a study's y. The variance of each built-in kind averages σ² over the interval."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, located
from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.numerics import random
from xsmooth.studies.arguments import from_zero
from xsmooth.studies.data.designs import Interval
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.spelling import WithParameters, parse_spelling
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
        return self.spread(x, sigma) * random.normal(start, rows=rows, count=x.shape[1])

    def spread(self, x: Array, sigma: Array) -> Array:
        """The standard deviation at that rescaled x."""
        return sigma

    def quantile(self, level: float) -> float:
        """That of an error whose `spread` is 1."""
        return NormalDist().inv_cdf(level)


def along(x: Array, ends: Array) -> Array:
    """The first predictor, rescaled to run from 0 to 1."""
    return ((x if x.ndim == 2 else x[..., 0]) - ends[0]) / (ends[1] - ends[0])


@compiled
def _errors(
    start: Array, x: Array, sigma: Array, ends: Array, *, noise: NoiseDistribution, rows: int
) -> Array:
    return noise.errors(start, rows, along(x, ends), sigma)


@dataclass(frozen=True)
class Student(NoiseDistribution):
    degrees: float

    def __post_init__(self) -> None:
        check_between("degrees", self.degrees, 2, 1e6)

    def errors(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        errors = random.student(start, rows=rows, count=x.shape[1], degrees=self.degrees)
        return sigma * sqrt(1 - 2 / self.degrees) * errors

    def quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        return sqrt(1 - 2 / self.degrees) * float(stdtrit(self.degrees, level))


class Heteroscedastic(NoiseDistribution):
    def spread(self, x: Array, sigma: Array) -> Array:
        return sigma * (0.5 + x) / sqrt(13 / 12)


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
        clean = super().errors(start, rows, x, sigma / self._inflation)
        outlier = random.uniform(random.following(start), rows=rows, count=x.shape[1]) < self.share
        return namespace(x).where(outlier, self.factor * clean, clean)

    @property
    def _inflation(self) -> float:
        return sqrt(1 + self.share * (self.factor**2 - 1))

    def quantile(self, level: float) -> float:
        from scipy.optimize import brentq

        def excess(z: float) -> float:
            clean, outlying = (NormalDist().cdf(each) for each in (z, z / self.factor))
            return (1 - self.share) * clean + self.share * outlying - level

        reach = 40 * max(self.factor, 1)
        return float(brentq(excess, -reach, reach, xtol=1e-15)) / self._inflation


@dataclass(frozen=True)
class OwnNoise(NoiseDistribution):
    own: OwnDraws
    #: SciPy's, if the errors are drawn from one.
    distribution: Any = None

    def draw(self, stream: Stream, x: Array, sigma: Array, interval: Interval) -> Array:
        return sigma * self.own.stacked(stream, (x.shape[1],), to_host(x))

    def quantile(self, level: float) -> float:
        if self.distribution is None:
            raise InputError(
                "the quantiles of your own draws are unknown. Give a distribution of SciPy, such "
                "as scipy.stats.expon(), in place of the function."
            )
        return float(self.distribution.ppf(level))


def _drawn_from(distribution: Any, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return distribution.rvs(size=len(x), random_state=rng)


NOISES: dict[str, Any] = {
    "normal": NoiseDistribution,
    # Under 5 degrees of freedom, squared errors have no variance, and so no standard error.
    "heavy-tailed": partial(Student, 5),
    "unequal": Heteroscedastic,
    "t(degrees)": Student,
    "ar1(rho)": Autoregressive,
    "contaminated(share, factor)": Contaminated,
}


def as_noise(value: Any, parameters: Collection[str] = ()) -> NoiseDistribution | WithParameters:
    if isinstance(value, NoiseDistribution | WithParameters):
        return value
    if hasattr(value, "rvs"):
        return OwnNoise(OwnDraws(partial(_drawn_from, value), "(x, rng)"), value)
    if callable(value):
        return OwnNoise(OwnDraws(value, "(x, rng)"))
    return parse_spelling(value, NOISES, "a function or a distribution of SciPy", parameters)


def as_sigma(name: str, value: Any, parameters: Mapping[str, Any]) -> float | str:
    if callable(value):
        raise InputError(f'{name} must be a number, or a formula such as "0.1 + x".')
    if not isinstance(value, str):
        return from_zero(name, value, below=1e50)
    with located(name):
        return " ".join(Formula(value, parameters).text.split())
