"""The methods that take any number of predictors."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import broadcast, compiled
from xsmooth.inputs.point_set import owners
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.method import Fitted, Method
from xsmooth.models.dependence.tuning import dependent_sets
from xsmooth.models.linear import fit_line, leave_one_out, predict_line, squared_weights
from xsmooth.models.losses import indicators, winners
from xsmooth.models.neighbors import Neighborhood
from xsmooth.traits import Traits
from xsmooth_backends import Array, namespace

MOST_DEGREE = 10
MOST_TERMS = 2_000


class FittedTable(Fitted):
    """A fit to ``predictors (sets, n, p)`` and ``responses (sets, c, n)``: rows share their x."""

    built_in = True

    def __init__(self, method: Any, sample: Sample) -> None:
        self.method, self.sample = method, sample
        self.predictors = sample.x if sample.x.ndim == 3 else sample.x[..., None]
        sets, n, p = self.predictors.shape
        self.responses = namespace(sample.y).reshape(sample.y, (sets, -1, n))
        method.check(n, p)

    @abstractmethod
    def predict_sets(self, at: Array) -> Array:
        """``(sets, c, m, ...)`` for ``at (sets, m, p)``."""

    def _held(self, sample: Sample) -> "FittedTable":
        """The fit to a ``sample`` with a row of x for each row of y, at this fit's tuning."""
        return self.method.fit(sample)

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array:
        own = self.sample.with_own_x()
        x = repeat_rows(own.x, len(owners(y, *own.y.shape)))
        return self._held(replace(own, x=x, y=y)).predict(repeat_rows(at, y.shape[0]), derivative)

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        self._order(derivative)
        if at.shape[0] > self.predictors.shape[0]:  # Then rows can no longer share their work.
            return self.method.fit(self.sample.with_own_x()).predict(at)
        return _as_rows(self.predict_sets(self.for_each_set(at)))

    def for_each_set(self, at: Array) -> Array:
        at = at if at.ndim == 3 else at[..., None]
        return broadcast(at, (self.predictors.shape[0], *at.shape[1:]))


def most_searches(n: int) -> int:
    """`Method.most_refits` where each fit to n rows searches around every one of them."""
    return max(500**2 // n, 100)


def _count_rows(n: int) -> str:
    return f"{n:,} rows" if n > 1 else f"{n} row"


def _as_rows(values: Array) -> Array:
    return namespace(values).reshape(values, (-1, *values.shape[2:]))


@dataclass(frozen=True)
class Linear(Method, built_in=True):
    """Linear regression as a method: least squares on an intercept and each predictor's powers.

    Parameters
    ----------
    degree : int
        The highest power of each predictor, from 1 to 10. There are no interactions.

    References
    ----------
    Golub, G. (1965). Numerical methods for solving linear least squares problems.
    *Numerische Mathematik* 7, 206–216.

    Examples
    --------
    >>> import xsmooth as xs
    >>> fit = xs.smooth([0, 1, 2, 3], [0, 1, 4, 9], estimator=xs.Linear(degree=2), at=[1.5])
    >>> fit.values.round(6)
    array([2.25])
    """

    degree: int = 1
    several_predictors = True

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
            if most := (n - 1) // p:
                remedy = f"The largest degree that would do is {most}."
            elif n > 1:
                remedy = f"Use more rows, or at most {n - 1:,} predictors."
            else:
                remedy = "Use more rows."
            raise InputError(
                f"The linear model has {terms + 1:,} coefficients, "
                f"more than the {_count_rows(n)} of {rows}. {remedy}"
            )

    @property
    def traits(self) -> Traits:
        return super().traits._replace(description="Least squares")

    def fit(self, sample: Sample) -> "FittedLine":
        return FittedLine(self, sample)


class FittedLine(FittedTable):
    def __init__(self, method: Linear, sample: Sample) -> None:
        super().__init__(method, sample)
        self.line = fit_line(self.predictors, self.responses, method.degree)

    def predict_sets(self, at: Array) -> Array:
        return predict_line(self.line, at)

    def leave_one_out(self) -> Array:
        return _as_rows(leave_one_out(self.line, self.predictors, self.responses))

    def mean_and_variance(self, at: Array) -> tuple[Array, Array]:
        """A prediction's expectation ``(sets, c, m)`` and its variance over σ² ``(sets, m)``."""
        return self.predict_sets(at), squared_weights(self.line, at, n=self.predictors.shape[1])


@dataclass(frozen=True)
class Neighbors(Method, built_in=True):
    """k-NN as a method: the mean, or for classes the vote, of the k nearest observations.

    Under the balanced loss, a class's votes are divided by its size.

    Parameters
    ----------
    k : int or "auto"
        How many neighbours. With `"auto"`, each fit chooses on its own training data, by
        leave-one-out or by holding out its groups. Without groups, copies of a row count once,
        and clusters of rows are held out whole.
    standardize : bool
        Divide each predictor by its standard deviation in the training data.
    max_k : int, optional
        The largest k that `"auto"` tries; by default 2√n, but from 50 to 320.

    References
    ----------
    Cover, T. M. and Hart, P. E. (1967). Nearest neighbor pattern classification.
    *IEEE Transactions on Information Theory* 13, 21–27.

    Stone, C. J. (1977). Consistent nonparametric regression.
    *The Annals of Statistics* 5, 595–620.

    Examples
    --------
    >>> import xsmooth as xs
    >>> xs.smooth([0, 1, 2, 3], [0, 1, 4, 9], estimator=xs.Neighbors(k=2), at=[1.5]).values
    array([2.5])
    """

    k: int | Literal["auto"] = 5
    standardize: bool = False
    max_k: int | None = None
    several_predictors = classifies = True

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
                f"{name} is {k:,}, more than the {_count_rows(n)} of {rows}. "
                f"The largest {name} that would do is {n:,}."
            )

    @property
    def traits(self) -> Traits:
        description = "The mean of the k nearest observations"
        return super().traits._replace(closed_form=self.k != "auto", description=description)

    def most_refits(self, n: int) -> int:
        """Each fold has its own scaling, and so its own search around every row to choose k."""
        return most_searches(n) if self.k == "auto" else super().most_refits(n)

    def fit(self, sample: Sample) -> "FittedNeighbors":
        return FittedNeighbors(self, sample)


@dataclass(frozen=True)
class EveryK(Method, built_in=True):
    """`Neighbors` for increasing ``ks``, from one search. Its results have a last axis of k."""

    ks: tuple[int, ...]
    standardize: bool
    several_predictors = classifies = True

    def fit(self, sample: Sample) -> "_FittedEveryK":
        return _FittedEveryK(self, sample)


class _Indexed(FittedTable):
    def __init__(self, method: Neighbors | EveryK, sample: Sample) -> None:
        super().__init__(method, sample)
        self.near = Neighborhood(
            self.predictors,
            self.responses,
            standardize=method.standardize,
            classes=sample.classes,
            loss=sample.loss,
        )


class _FittedEveryK(_Indexed):
    def predict_sets(self, at: Array) -> Array:
        return self.near.means(at, self.method.ks).values

    def leave_one_out(self) -> Array:
        return _as_rows(self.near.leave_one_out(self.method.ks))


class FittedNeighbors(_Indexed):
    def __init__(self, method: Neighbors, sample: Sample, k: Any = None) -> None:
        super().__init__(method, sample)
        if k is None:
            k = self._chosen_k() if method.k == "auto" else method.k
        #: ``(sets, c)``
        self.k = np.full(self.responses.shape[:2], k)

    def _chosen_k(self) -> np.ndarray:
        most, n = self.method.max_k, self.responses.shape[2]
        k = self.near.best_k(most, self.sample.groups)
        for index, part in dependent_sets(self.sample, self.predictors, self.responses):
            near = FittedNeighbors(replace(self.method, max_k=None), part, k=1).near
            # Copies count in the fit, so it takes more rows to reach as far.
            reaching = round(near.best_k(most, part.groups).item() * n / part.y.shape[1])
            k[index] = min(reaching, most or n)
        return k

    def _held(self, sample: Sample) -> "FittedNeighbors":
        k = self.k.ravel().repeat(sample.y.shape[0] // self.k.size)
        return FittedNeighbors(self.method, sample, k[:, None])

    def predict_sets(self, at: Array) -> Array:
        return self.near.predict(at, self.k)

    def leave_one_out(self) -> Array | None:
        k = self.method.k
        return None if k == "auto" else _as_rows(self.near.leave_one_out([k])[..., 0])

    def mean_and_variance(self, at: Array) -> tuple[Array, Array]:
        means = self.near.means(at, [self.method.k])
        return means.values[..., 0], means.squared_weights[..., 0]


@dataclass(frozen=True)
class Baseline(Method, built_in=True):
    """A method that ignores the predictors: the mean, or the most common class.

    These are the best constant predictions under the squared and the 0-1 loss.

    References
    ----------
    Gneiting, T. (2011). Making and evaluating point forecasts.
    *Journal of the American Statistical Association* 106, 746–762.

    Examples
    --------
    >>> import xsmooth as xs
    >>> xs.smooth([0, 1, 2, 3], [0, 1, 4, 9], estimator=xs.Baseline(), at=[0, 3]).values
    array([3.5, 3.5])
    """

    several_predictors = classifies = True

    @property
    def traits(self) -> Traits:
        return super().traits._replace(description="The mean of y")

    def fit(self, sample: Sample) -> Fitted:
        return _FittedBaseline(self, sample)


class _FittedBaseline(FittedTable):
    def predict_sets(self, at: Array) -> Array:
        return _overall(self.responses, m=at.shape[1], classes=self.sample.classes)

    def leave_one_out(self) -> Array | None:
        # With every observation at one place, all the others tie for the nearest.
        nowhere = namespace(self.predictors).zeros_like(self.predictors[..., :1])
        return Neighbors(1).fit(replace(self.sample, x=nowhere, loss="zero-one")).leave_one_out()


@compiled
def _overall(responses: Array, *, m: int, classes: int) -> Array:
    xp = namespace(responses)
    means = xp.mean(indicators(responses, classes) if classes else responses, axis=-1)[..., None]
    return xp.broadcast_to(winners(means, classes) if classes else means, (*responses.shape[:2], m))
