"""The methods that take any number of predictors."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from xsmooth.api.method import Estimate, Method
from xsmooth.errors import InputError, check_integer
from xsmooth.models.linear import fit_line, predict_line, squared_weights
from xsmooth.models.losses import indicators, winners
from xsmooth.models.neighbors import Neighborhood
from xsmooth.numerics.arrays import compiled, namespace
from xsmooth.smoothers.sample import Sample
from xsmooth_backends import Array

MOST_DEGREE = 10
MOST_TERMS = 2_000


class TableMethod(Method):
    """A method for ``predictors (sets, n, p)`` and ``responses (sets, c, n)``."""

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        """Refuse, before any work, what cannot be fitted to n ``rows`` of p predictors."""

    @abstractmethod
    def predict(self, predictors: Array, responses: Array, at: Array) -> Array:
        """Fit, and return ``(sets, c, m)`` for ``at (sets, m, p)``."""

    def estimate(self, sample: Sample, at: Array) -> Estimate:
        rows, n = sample.y.shape
        self.check(n, 1)
        values = self.predict(*_as_table(sample.x, sample.y, at))
        return Estimate(namespace(values).reshape(values, (rows, -1)))


@dataclass(frozen=True)
class Linear(TableMethod):
    """Least squares on an intercept and each predictor's powers up to ``degree`` (1 to 10).

    >>> Linear(degree=2)
    Linear(degree=2)
    """

    degree: int = 1

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 1, MOST_DEGREE)

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        terms = p * self.degree
        if terms > MOST_TERMS:
            raise InputError(
                f"The linear model would have {terms:,} terms, and the limit is {MOST_TERMS:,}. "
                "Use fewer predictors or a lower degree."
            )
        if terms >= n:
            most = (n - 1) // p
            remedy = f"The largest degree that would do is {most}."
            if not most:
                remedy = f"Use more rows{f', or at most {n - 1:,} predictors' * (n > 1)}."
            raise InputError(
                f"The linear model has {terms + 1:,} coefficients, more than the {n:,} "
                f"row{'s' * (n > 1)} of {rows}. {remedy}"
            )

    def predict(self, predictors: Array, responses: Array, at: Array) -> Array:
        return predict_line(fit_line(predictors, responses, self.degree), at)

    def moments(self, predictors: Array, truth: Array, at: Array) -> tuple[Array, Array]:
        """A prediction's expectation ``(sets, c, m)`` and its variance over σ² ``(sets, m)``."""
        line = fit_line(predictors, truth, self.degree)
        return predict_line(line, at), squared_weights(line, at, n=predictors.shape[1])


@dataclass(frozen=True)
class Neighbors(TableMethod):
    """The mean, or under the 0-1 loss the vote, of the ``k`` nearest observations.

    With ``k="auto"``, each fit chooses k by leave-one-out on its own training data, up to
    ``max_k`` (by default 2√n, but from 50 to 320). ``standardize`` divides each predictor by
    its standard deviation in those data.

    >>> Neighbors(k=5)
    Neighbors(k=5, standardize=False, max_k=None)
    """

    k: int | Literal["auto"] = 5
    standardize: bool = False
    max_k: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.k, str):
            check_integer("k", self.k, 1)
        elif self.k != "auto":
            raise InputError(f"k must be a whole number or 'auto'; got {self.k!r}.")
        if not isinstance(self.standardize, bool | np.bool_):
            raise InputError(f"standardize must be True or False; got {self.standardize!r}.")
        if self.max_k is not None:
            check_integer("max_k", self.max_k, 1)
            if self.k != "auto":
                raise InputError(f"max_k applies only with k='auto'; got k={self.k!r}.")

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        name, k = ("max_k", self.max_k or 1) if self.k == "auto" else ("k", self.k)
        if k > n:
            raise InputError(
                f"{name} is {k:,}, more than the {n:,} row{'s' * (n > 1)} of {rows}. "
                f"The largest {name} that would do is {n:,}."
            )

    def k_for(self, neighborhood: Neighborhood, loss: str) -> np.ndarray:
        """The k of each response, as ``(sets, c)``."""
        if self.k == "auto":
            return neighborhood.best_k(loss, self.max_k)
        return np.full(neighborhood.shape, self.k)

    def predict(self, predictors: Array, responses: Array, at: Array) -> Array:
        neighborhood = Neighborhood(predictors, responses, standardize=self.standardize)
        return neighborhood.predict(at, self.k_for(neighborhood, "squared"))

    def moments(self, predictors: Array, truth: Array, at: Array) -> tuple[Array, Array]:
        """A prediction's expectation ``(sets, c, m)`` and its variance over σ² ``(sets, m)``."""
        if self.k == "auto":
            raise InputError("k='auto' depends on the noise, so it has no closed form. Give k.")
        means = Neighborhood(predictors, truth, standardize=self.standardize).means(at, [self.k])
        return means.values[..., 0], means.squared_weights[..., 0]


@dataclass(frozen=True)
class Baseline(TableMethod):
    """Ignores the predictors: the mean, or under the 0-1 loss the most common class.

    >>> Baseline()
    Baseline()
    """

    def predict(self, predictors: Array, responses: Array, at: Array, classes: int = 0) -> Array:
        return _overall(responses, m=at.shape[1], classes=classes)


@compiled
def _overall(responses: Array, *, m: int, classes: int) -> Array:
    xp = namespace(responses)
    means = xp.mean(indicators(responses, classes) if classes else responses, axis=-1)[..., None]
    return xp.broadcast_to(winners(means, classes) if classes else means, (*responses.shape[:2], m))


@compiled
def _as_table(x: Array, y: Array, at: Array) -> tuple[Array, Array, Array]:
    xp = namespace(x)
    sets = max(x.shape[0], at.shape[0])
    x, at = (xp.broadcast_to(each, (sets, each.shape[1]))[..., None] for each in (x, at))
    return x, xp.reshape(y, (sets, -1, y.shape[1])), at
