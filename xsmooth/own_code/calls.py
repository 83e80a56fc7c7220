"""Calling a function of (x, y, grid) on the rows of a sample, and such a function as a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Any
from zlib import crc32

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, constant, copied, to_host
from xsmooth.fitting import BadResult
from xsmooth.inputs.placement import Placement
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.method import Fitted, Method
from xsmooth.numerics.rows import sort_by_x
from xsmooth.own_code.arguments import asks_for, check_callable, needs
from xsmooth.own_code.estimate import Estimate, along_points, checked
from xsmooth.traits import Traits
from xsmooth_backends import Array, backend_of, namespace

#: From the number of a row.
Generators = Callable[[int], np.random.Generator]


@dataclass(frozen=True)
class PerReplication(Method, built_in=True):
    function: Callable[..., Any]

    def fit(self, sample: Sample) -> Fitted:
        return FunctionMethod(self).fit(sample)


def per_replication(fit: Callable[..., Any]) -> Method:
    """Enter a NumPy function that fits one data set in a study, on any backend.

    Parameters
    ----------
    fit : callable
        A function of `x (n,)`, `y (n,)` and `grid (m,)`, which also gets a NumPy generator if it
        has a parameter `rng`. It returns the curve `(m,)`, the pair of that and a bandwidth, or an
        `Estimate`. A replication in which it raises is counted as failed.

    Returns
    -------
    Method
        An estimator for a `Study`, or for `cross_validate`.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> @xs.per_replication
    ... def cubic(x, y, grid):
    ...     return np.polyval(np.polyfit(x, y, 3), grid)
    >>> study = xs.Study(functions=["m1"], estimators={"cubic": cubic})
    """
    if not callable(fit):
        raise InputError(
            f"fit must be a function of (x, y, grid); got {fit!r}. For a scikit-learn model: "
            "lambda x, y, grid: model.fit(x[:, None], y).predict(grid[:, None])."
        )
    return PerReplication(fit)


def function_of(estimator: Any) -> Callable[..., Any] | None:
    """None for a method, or whatever else is no function of (x, y, grid)."""
    if isinstance(estimator, PerReplication):
        return estimator.function
    return estimator if callable(estimator) and not isinstance(estimator, Method | type) else None


def rows_of(array: Array, rows: slice) -> Array:
    """Those rows. An array with one row is shared by all."""
    return array if array.shape[0] in (1, rows.stop - rows.start) else array[rows, ...]


def generators_of_data(seed: int, y: Array) -> Generators:
    """Each row's depends on its y alone, so a fold gets the same in any order of fitting."""
    return lambda row: np.random.default_rng([seed, crc32(to_host(y[row, :]).tobytes())])


class Caller:
    """The function sees x, if it is one predictor, and the points in increasing order.

    ``offers`` are what it may ask for. An array among them has a value for each observation.
    """

    def __init__(
        self,
        estimator: Any,
        sample: Sample,
        offers: Mapping[str, Any],
        generators: Generators,
        *,
        in_order: bool,
    ) -> None:
        #: Whether it takes one data set, in NumPy.
        self.single = isinstance(estimator, PerReplication)
        self._function = estimator.function if self.single else estimator
        x, y = sample.x, sample.y
        if x.ndim == 2 and not in_order:
            x, y, _ = sort_by_x(x, y)
        self._x, self._y = self.placed(x), self.placed(y)
        self._named = {name: offers[name] for name in needs(self._function, offers, after=3)}
        self._generators = generators if asks_for(self._function, "rng", after=3) else None

    def placed(self, array: Array) -> Array:
        return to_host(array) if self.single else array

    def one_by_one(self, *places: Array) -> bool:
        """A generator belongs to one row, and a batch has one grid for all its rows."""
        own_grids = any(each.ndim == 2 and each.shape[0] > 1 for each in places)
        return self.single or self._generators is not None or own_grids

    def answers(self, rows: slice, places: Sequence[Array]) -> list[Estimate]:
        """At each of the `placed` points, from one call."""
        places = [rows_of(each, rows) for each in places]
        xp = namespace(places[0])
        points = xp.concat(places, axis=1) if places[1:] else places[0]
        listed = to_host(points)[0] if points.ndim == 2 else np.arange(points.shape[1])
        if not places[1:] and (listed[1:] > listed[:-1]).all():
            return [self._call(rows, points)]
        distinct, order = np.unique(listed, return_inverse=True)
        whole = self._call(rows, constant(distinct[None], points) if points.ndim == 2 else points)

        def part(start: int, stop: int) -> Estimate:
            at = constant(order[start:stop], points)
            return along_points(whole, lambda each: xp.take(each, at, axis=1))

        return list(starmap(part, pairwise(accumulate([0, *(each.shape[1] for each in places)]))))

    def _call(self, rows: slice, at: Array) -> Estimate:
        count = rows.stop - rows.start

        def own(array: Array) -> Array:
            array = self.placed(rows_of(array, rows))
            return copied(array[0] if self.single else broadcast(array, (count, *array.shape[1:])))

        named = {key: own(each) if np.ndim(each) else each for key, each in self._named.items()}
        named |= {"rng": self._generators(rows.start)} if self._generators else {}
        grid = copied(at[0, :]) if at.ndim == 2 else own(at)
        found = self._function(own(self._x), own(self._y), grid, **named)
        shape = (at.shape[1],) if self.single else (count, at.shape[1])
        return checked(found, Placement(backend_of(at)), shape)


@dataclass(frozen=True)
class FunctionMethod(Method, built_in=True):
    """A study's function, wherever a method is needed. ``several`` is for several predictors."""

    estimator: Any
    several: bool = False
    seed: int = 0

    @property
    def traits(self) -> Traits:
        return Traits(several_predictors=self.several, closed_form=False)

    def fit(self, sample: Sample) -> Fitted:
        function, offers = function_of(self.estimator), {"n": sample.y.shape[1], "level": 0.95}
        check_callable(function or self.estimator, ("x", "y", "grid"), ["rng"], offers)
        generators = generators_of_data(self.seed, sample.y)
        caller = Caller(self.estimator, sample.with_own_x(), offers, generators, in_order=False)
        return Fitted(partial(_predict, caller, sample.y.shape[0]))


def _predict(caller: Caller, count: int, at: Array) -> Array:
    points = caller.placed(repeat_rows(at, count) if at.shape[0] > 1 else at)
    step = 1 if caller.one_by_one(points) else count
    try:
        found = [caller.answers(slice(i, i + step), [points])[0] for i in range(0, count, step)]
    except BadResult:
        raise
    except Exception as error:
        raise InputError(f"the function raised {type(error).__name__}: {error}") from error
    if any(each.values is None for each in found):
        raise InputError("the function returns no curve, so it cannot predict.")
    values = namespace(points).concat([each.values for each in found])
    return constant(values, at) if caller.single else values
