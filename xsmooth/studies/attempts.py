"""Running estimators and criteria. Users' own get copies of the data, and may fail."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, compiled, constant, copied, to_host
from xsmooth.fitting import (
    BadResult,
    checked_bandwidths,
    checked_values,
    fit_method,
    ships_with_xsmooth,
)
from xsmooth.inputs.numpy_code import hint
from xsmooth.inputs.placement import Placement
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import Shape, repeat_rows
from xsmooth.method import Fitted, Method
from xsmooth.numerics.rows import sort_by_x, take_in_rows
from xsmooth.status import POINT_MEANINGS, Status
from xsmooth_backends import Array, backend_of, load_backend, namespace

_LONGEST_MESSAGE = 300


class Attempt(NamedTuple):
    """What an estimator or a criterion gave for a batch, with NaN in the rows where it raised."""

    values: Array
    #: ``(rows,)``, on the host: the bandwidths, and every `Status` that a row has at any point.
    bandwidth: Any = None
    status: Any = 0
    #: The first exception, in words; empty if there was none.
    message: str = ""


def estimate(method: Method, sample: Sample, at: Array) -> Attempt:
    fitted = fit_method(method, sample)
    values, status, _ = fitted.predict_with_status(at)
    flags = 0 if status is None else to_host(_any_flags(status))
    return Attempt(values, fitted.bandwidth, fitted.bandwidth_status | flags)


@compiled
def _any_flags(status: Array) -> Array:
    xp, flags = namespace(status), (*POINT_MEANINGS, Status.COARSE_BINS)
    return reduce(or_, (xp.max(status & int(flag), axis=1) for flag in flags))


def _in_words(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
    return "".join(each if each.isprintable() else " " for each in text)


def _checked(returned: Any, place: Placement, shape: Shape, rows: int) -> Attempt:
    if isinstance(returned, Attempt):
        return returned
    values, bandwidth = (
        returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, None)
    )
    return Attempt(checked_values(place, values, shape), checked_bandwidths(bandwidth, rows))


def _row_by_row(
    call: Callable[[int], Any], place: Placement, rows: int, shape: tuple[int, ...]
) -> Attempt:
    """Stack ``call(row)``, each of the given shape."""
    backend = place.backend
    values, bandwidths, message = [], np.full(rows, np.nan), ""
    statuses = np.zeros(rows, np.int64)
    for row in range(rows):
        try:
            returned = call(row)
        except BadResult:
            raise
        except Exception as error:
            returned = np.full(shape, np.nan)
            message = message or _in_words(error) + hint(backend) * isinstance(error, TypeError)
        one = _checked(returned, place, shape, 1)
        values.append(one.values)
        bandwidths[row] = np.nan if one.bandwidth is None else one.bandwidth[0]
        statuses[row : row + 1] = one.status
    return Attempt(backend.xp.stack(values), bandwidths, statuses, message)


def _as_batch(call: Callable[[slice], Any], place: Placement, shape: tuple[int, ...]) -> Attempt:
    """``call`` on all rows at once; if that raises, on each alone, so that only culprits fail."""
    rows = shape[0]
    try:
        returned = call(slice(None))
    except BadResult:
        raise
    except Exception:
        each = _row_by_row(lambda row: call(slice(row, row + 1)), place, rows, (1, *shape[1:]))
        return each._replace(values=place.backend.xp.reshape(each.values, shape))
    return _checked(returned, place, shape, rows)


def attempt_estimator(estimator: Any, sample: Sample, at: Array) -> Attempt:
    """A `Method`, or a function of ``x (rows, n)``, ``y (rows, n)`` and ``grid (m,)``."""
    if isinstance(estimator, PerReplication):
        return estimator.attempt(sample, at)
    if isinstance(estimator, Method) and ships_with_xsmooth(estimator):
        return estimate(estimator, sample, at)
    x = broadcast(sample.x, sample.y.shape)

    def call(rows: slice) -> Any:
        if isinstance(estimator, Method):
            return estimate(estimator, Sample(x[rows, :], sample.y[rows, :]), at)
        return estimator(*map(copied, (x[rows, :], sample.y[rows, :], at[0, :])))

    return _as_batch(call, Placement(backend_of(at)), (sample.y.shape[0], at.shape[1]))


@dataclass(frozen=True)
class PerReplication(Method):
    function: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]

    def fit(self, sample: Sample) -> Fitted:
        # The function is written for a study, where x and the grid increase.
        x, y, _ = sort_by_x(sample.x, sample.y)
        return Fitted(partial(self._predict, Sample(x, y)))

    def _predict(self, sample: Sample, at: Array) -> Array:
        order = namespace(at).argsort(at, axis=1)
        found = self.attempt(sample, take_in_rows(at, order))
        if found.message:
            raise InputError(f"the function raised {found.message}")
        return take_in_rows(found.values, namespace(at).argsort(order, axis=1))

    def attempt(self, sample: Sample, at: Array) -> Attempt:
        rows = sample.y.shape[0]
        arrays = [repeat_rows(to_host(each), rows) for each in (sample.x, sample.y, at)]
        found = _row_by_row(
            lambda row: self.function(*(each[row] for each in arrays)),
            Placement(load_backend("numpy")),
            rows,
            tuple(at.shape[1:]),
        )
        return found._replace(values=constant(found.values, at))


def per_replication(fit: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]) -> Method:
    """Enter a NumPy function that fits one data set in a study, on any backend.

    ``fit(x, y, grid)`` gets arrays ``(n,)``, ``(n,)`` and ``(m,)``. It returns the curve ``(m,)``,
    or the pair of that and a bandwidth. A replication in which it raises is counted as failed.

    >>> cubic = per_replication(lambda x, y, grid: np.polyval(np.polyfit(x, y, 3), grid))
    """
    if not callable(fit):
        raise InputError(
            f"fit must be a function of (x, y, grid); got {fit!r}. For a scikit-learn model: "
            "lambda x, y, grid: model.fit(x[:, None], y).predict(grid[:, None])."
        )
    return PerReplication(fit)


def attempt_criterion(criterion: Callable[..., Any], target: Target, curves: Array) -> Attempt:
    """A user's function of ``grid (m,)``, ``estimates (rows, m)`` and ``truth (m,)``."""

    def call(rows: slice) -> Any:
        return criterion(*map(copied, (target.grid[0, :], curves[rows, :], target.truth[0, :])))

    return _as_batch(call, Placement(backend_of(curves)), curves.shape[:1])
