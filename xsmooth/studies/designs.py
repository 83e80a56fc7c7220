"""Where a study's x lie, and the noise on its y. Draws start at a `random.address`."""

from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np

from xsmooth.execution.arrays import clamp
from xsmooth.numerics import random
from xsmooth.numerics.rows import sort_rows
from xsmooth_backends import Array, backend_of


@dataclass(frozen=True)
class Design:
    """Uniform, unless a subclass says otherwise."""

    def draw(self, start: Array, rows: int, n: int) -> Array:
        """``(rows, n)`` increasing x from 0 to 1."""
        return sort_rows(random.uniform(start, rows=rows, count=n))

    def fixed(self, interval: tuple[float, float], n: int) -> np.ndarray | None:
        """In place of draws, the x that every replication shares."""
        return None


class Equispaced(Design):
    def fixed(self, interval: tuple[float, float], n: int) -> np.ndarray:
        return np.linspace(*interval, n)


class CutNormal(Design):
    """Centred, and cut two standard deviations out."""

    def draw(self, start: Array, rows: int, n: int) -> Array:
        tail = erfc(sqrt(2)) / 2
        levels = tail + (1 - 2 * tail) * super().draw(start, rows, n)
        return clamp(0.5 + backend_of(start).normal_quantile(levels) / 4, 0.0, 1.0)


@dataclass(frozen=True)
class Noise:
    """Normal, unless a subclass says otherwise."""

    def draw(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        """``(rows, n)`` errors at ``x`` from 0 to 1, whose variance averages σ² over that range."""
        return sigma * random.normal(start, rows=rows, count=x.shape[1])


@dataclass(frozen=True)
class Student(Noise):
    degrees: int

    def draw(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        errors = random.student(start, rows=rows, count=x.shape[1], degrees=self.degrees)
        return sigma * sqrt(1 - 2 / self.degrees) * errors


class Unequal(Noise):
    def draw(self, start: Array, rows: int, x: Array, sigma: Array) -> Array:
        return super().draw(start, rows, x, sigma * (0.5 + x) / sqrt(13 / 12))


DESIGNS = {"equispaced": Equispaced(), "uniform": Design(), "normal": CutNormal()}
# Under 5 degrees of freedom, squared errors would have no variance, and so no standard error.
NOISES = {"normal": Noise(), "heavy-tailed": Student(5), "unequal": Unequal()}
