"""An estimator's fits to a batch, be it a method or a user's function."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, compiled, constant, copied, to_host
from xsmooth.fitting import (
    BadResult,
    checked_bandwidths,
    checked_values,
    fit_method,
    wholly_built_in,
)
from xsmooth.inputs.placement import Placement, on_device
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.numerics.rows import sort_by_x, take_in_rows
from xsmooth.status import POINT_MEANINGS, Status
from xsmooth.studies.own_code import asks_for
from xsmooth.studies.scoring.attempts import Attempt, guarded
from xsmooth_backends import Array, backend_of, namespace

Generators = Callable[[int], np.random.Generator]


@dataclass(frozen=True)
class Estimate:
    """What a study's estimator returns when it has confidence limits.

    Parameters
    ----------
    values : array_like
        The curve on the grid: `(rows, m)`, or `(m,)` under `per_replication`.
    lower, upper : array_like, optional
        Pointwise limits at the study's level, shaped as `values`. Give both or neither.
    band : pair of array_like, optional
        Lower and upper limits that should hold at all points at once. Without it, the pointwise
        limits are judged as a band.
    bandwidth : float or array_like, optional
        The bandwidth chosen for each data set, which the study reports.

    Examples
    --------
    >>> import xsmooth as xs
    >>> @xs.per_replication
    ... def constant(x, y, grid):
    ...     mean, error = y.mean() + 0 * grid, y.std(ddof=1) / len(y) ** 0.5
    ...     return xs.Estimate(mean, mean - 1.96 * error, mean + 1.96 * error)
    >>> study = xs.Study(functions=["1"], estimators={"mean": constant}, criteria=["coverage"])
    """

    values: Any
    lower: Any = None
    upper: Any = None
    _: KW_ONLY
    band: tuple[Any, Any] | None = None
    bandwidth: Any = None


@dataclass(frozen=True)
class PerReplication(Method, built_in=True):
    function: Callable[..., Any]

    def fit(self, sample: Sample) -> Fitted:
        # The function is written for a study, where x and the grid increase.
        x, y, _ = sort_by_x(sample.x, sample.y)
        return Fitted(partial(self._predict, Sample(x, y)))

    def _predict(self, sample: Sample, at: Array) -> Array:
        order = namespace(at).argsort(at, axis=1)
        found = Fits(self, sample, take_in_rows(at, order)).curves()
        if found.message:
            raise InputError(f"the function raised {found.message}")
        return take_in_rows(found.values, namespace(at).argsort(order, axis=1))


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
        An estimator for a `Study`.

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


def predicted(fitted: Fitted, at: Array) -> Attempt:
    values, status, _ = fitted.predict_with_status(at)
    flags = fitted.bandwidth_status
    if not on_device(flags):  # An oracle's are there already.
        flags = constant(np.full(values.shape[0], flags, np.int64), values)
    return Attempt(values, fitted.bandwidth, flags if status is None else _any_flags(status, flags))


@compiled
def _any_flags(status: Array, known: Array) -> Array:
    xp, flags = namespace(status), (*POINT_MEANINGS, Status.COARSE_BINS)
    seen = reduce(or_, (xp.max(status & int(flag), axis=1) for flag in flags))
    return known | xp.astype(seen, xp.int64)


def rows_of(array: Array, rows: slice) -> Array:
    """Those rows. An array with one row is shared by all."""
    return array if array.shape[0] in (1, rows.stop - rows.start) else array[rows, ...]


class _FunctionFit(Fitted):
    """A function's answer at the points ``at``. For other points it is called again."""

    def __init__(self, call: Callable[[Array], Any], at: Array, rows: int, single: bool) -> None:
        self._call, self._at, self._rows, self._single = call, at, rows, single
        self._answer = self._ask(at)
        self.bandwidth = self._answer.bandwidth

    def _ask(self, at: Array) -> Estimate:
        def checked(values: Any, source: str) -> Array:
            shape = (at.shape[1],) if self._single else (self._rows, at.shape[1])
            values = checked_values(Placement(backend_of(at)), values, shape, source)
            return values[None] if self._single else values

        def limits(pair: Any, source: str) -> Any:
            if not isinstance(pair, tuple | list) or [each is None for each in pair] != [0, 0]:
                raise BadResult(f"{source} must have a lower and an upper limit.")
            return tuple(checked(each, source) for each in pair)

        found = self._call(at)
        if isinstance(found, tuple) and len(found) == 2:
            found = Estimate(found[0], bandwidth=found[1])
        elif isinstance(found, tuple) and len(found) == 3 and np.ndim(found[0]):
            raise BadResult("it returned three things. For limits, return xs.Estimate(...).")
        elif not isinstance(found, Estimate):
            found = Estimate(found)
        pointwise = found.lower, found.upper
        if any(each is not None for each in pointwise):
            pointwise = limits(pointwise, "its interval")
        return Estimate(
            checked(found.values, "it"),
            *pointwise,
            band=None if found.band is None else limits(found.band, "its band"),
            bandwidth=checked_bandwidths(found.bandwidth, self._rows),
        )

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        self._order(derivative)
        return (self._answer if at is self._at else self._ask(at)).values

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        found = self._answer
        if simultaneous and found.band is not None:
            return found.band
        return None if found.lower is None else (found.lower, found.upper)


class Fits:
    """Each row of ``sample``, fitted when first needed. ``at`` is laid out as its x.

    ``estimator`` is a `Method`, a user's function, or an oracle's `Fitted`.
    """

    def __init__(
        self, estimator: Any, sample: Sample, at: Array, generators: Generators | None = None
    ) -> None:
        self._home = backend_of(at)
        self._single = isinstance(estimator, PerReplication)
        if self._single:
            estimator, at = estimator.function, to_host(at)
            sample = Sample(to_host(sample.x), to_host(sample.y))
        self._estimator, self._sample, self._at = estimator, sample, at
        self._is_function = self._single or not isinstance(estimator, Method | Fitted)
        self._trusted = not self._is_function and wholly_built_in(estimator)
        random = self._is_function and asks_for(estimator, "rng", after=3)
        self._generators = generators if random else None
        #: A generator belongs to one replication.
        self._singly = self._single or random
        self._parts: dict[tuple[int, int], tuple[Fitted, Array]] = {}

    def _fit(self, rows: slice) -> tuple[Fitted, Array]:
        if (key := (rows.start, rows.stop)) not in self._parts:
            at = rows_of(self._at, rows)
            if self._is_function:
                fitted: Fitted = _FunctionFit(
                    partial(self._call, rows), at, key[1] - key[0], self._single
                )
            elif isinstance(self._estimator, Fitted):
                fitted = self._estimator
            else:
                own = Sample(rows_of(self._sample.x, rows), rows_of(self._sample.y, rows))
                fitted = fit_method(self._estimator, self._sample if self._trusted else own)
            self._parts[key] = fitted, at
        return self._parts[key]

    def _call(self, rows: slice, at: Array) -> Any:
        x, y = rows_of(self._sample.x, rows), rows_of(self._sample.y, rows)
        x = broadcast(x, (y.shape[0], *x.shape[1:]))
        arrays = (x[0], y[0], at[0]) if self._single else (x, y, at[0, :] if at.ndim == 2 else at)
        named = {"rng": self._generators(rows.start)} if self._generators else {}
        return self._estimator(*map(copied, arrays), **named)

    def _ask(self, call: Callable[[slice], Attempt], size: int, singly: bool = False) -> Attempt:
        rows = self._sample.y.shape[0]
        if self._trusted:
            return call(slice(0, rows))
        found = guarded(call, backend_of(self._at), (rows, size), singly=singly or self._singly)
        if self._single and found.values is not None:
            return found._replace(values=self._home.to_device(found.values))
        return found

    def curves(self) -> Attempt:
        return self._ask(lambda rows: predicted(*self._fit(rows)), self._at.shape[1])

    def at_data(self) -> Attempt:
        """The fitted values at the observations."""
        x = self._sample.x

        def call(rows: slice) -> Attempt:
            return Attempt(self._fit(rows)[0].predict(rows_of(x, rows)))

        # A function takes one grid for all its rows.
        return self._ask(call, x.shape[1], self._is_function and x.ndim == 2 and x.shape[0] > 1)

    def limits(self, level: float, simultaneous: bool) -> Attempt:
        """The lower and the upper limits, side by side."""

        def call(rows: slice) -> Attempt:
            fitted, at = self._fit(rows)
            pair = fitted.interval(at, level, simultaneous)
            if pair is None:
                return Attempt(None)
            if not self._trusted and to_host(namespace(at).all(pair[0] > pair[1])):
                raise BadResult("its lower limits lie above its upper ones. Swap them.")
            return Attempt(namespace(at).concat(pair, axis=1))

        return self._ask(call, 2 * self._at.shape[1])
