"""How y is drawn from its mean, where that is not by adding noise."""

from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.numerics import random, rejection
from xsmooth.studies.data.spelling import parse_spelling
from xsmooth.studies.data.streams import OwnDraws, Stream
from xsmooth_backends import Array, namespace

#: A mean this near to a bound is on it, as sin(πx) is at 1.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Gaussian:
    """The mean plus the study's noise."""


@dataclass(frozen=True)
class ResponseDistribution:
    """Yes or no, unless a subclass says otherwise."""

    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)

    def draw(self, stream: Stream, x: Array, mean: Array) -> Array:
        """``(rows, n)``, for ``mean (1 or rows, n)``."""
        return _bernoulli(stream.start, mean, rows=stream.rows)

    def check(self, mean: Array) -> None:
        least, most = self.bounds
        for found in to_host(_extremes(mean)):
            if not least - _ROUNDING <= found <= most + _ROUNDING:
                raise InputError(
                    f"the function is the mean of y, so it must lie from {least:g} to {most:g}; it "
                    f"reaches {found:.4g}. Put any link, such as exp(...), into the function."
                )


@compiled
def _extremes(values: Array) -> Array:
    xp = namespace(values)
    return xp.stack([xp.min(values), xp.max(values)])


@compiled
def _bernoulli(start: Array, mean: Array, *, rows: int) -> Array:
    return floats(random.uniform(start, rows=rows, count=mean.shape[1]) < mean)


class Poisson(ResponseDistribution):
    bounds = (0.0, rejection.LARGEST_MEAN)

    def draw(self, stream: Stream, x: Array, mean: Array) -> Array:
        return rejection.poisson(stream.start, mean, rows=stream.rows)


@dataclass(frozen=True)
class OwnResponse(ResponseDistribution):
    own: OwnDraws
    bounds = (-inf, inf)

    def draw(self, stream: Stream, x: Array, mean: Array) -> Array:
        return self.own.stacked(stream, (mean.shape[1],), to_host(mean), x=to_host(x))


RESPONSES: dict[str, Any] = {
    "gaussian": Gaussian,
    "bernoulli": ResponseDistribution,
    "poisson": Poisson,
}


def as_response(value: Any) -> Gaussian | ResponseDistribution:
    if isinstance(value, Gaussian | ResponseDistribution):
        return value
    if callable(value):
        return OwnResponse(OwnDraws(value, "(mean, rng)"))
    return parse_spelling(value, RESPONSES, "a function")
