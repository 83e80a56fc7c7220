"""Users' own estimators and criteria: they get copies of the data, and may fail."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xsmooth.api.method import Estimate, Method
from xsmooth.api.placement import Placement, host_floats
from xsmooth.criteria.target import Target
from xsmooth.errors import InputError
from xsmooth.numerics.arrays import namespace, to_host
from xsmooth.smoothers.sample import Sample
from xsmooth_backends import Array, backend_of, load_backend, owner_of

_LONGEST_MESSAGE = 300


class Attempt(NamedTuple):
    """What a user's code gave for a batch, with NaN in the rows where it raised."""

    values: Array
    bandwidth: np.ndarray | None
    #: The first exception, in words; empty if there was none.
    message: str
    status: np.ndarray | None = None


def _copy(array: Array) -> Array:
    return namespace(array).asarray(array, copy=True)


def _in_words(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
    return "".join(each if each.isprintable() else " " for each in text)


def _checked(returned: Any, place: Placement, shape: tuple[int, ...], rows: int) -> Attempt:
    if not isinstance(returned, Estimate):
        paired = isinstance(returned, tuple) and len(returned) == 2
        returned = Estimate(*returned) if paired else Estimate(returned)
    values, bandwidth, status = returned
    values = place.floats("its result", values)
    if values.shape != shape:
        raise InputError(f"it must return the shape {shape}; got {values.shape}.")
    if bandwidth is not None:
        bandwidth = host_floats(
            "its bandwidth", to_host(bandwidth) if owner_of(bandwidth) else bandwidth
        )
        if bandwidth.size not in (1, rows):
            raise InputError(f"it must return one bandwidth per data set; got {bandwidth.shape}.")
        bandwidth = np.full(rows, bandwidth.ravel())
    # A function may return the same buffer each time.
    return Attempt(_copy(values), bandwidth, "", status)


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
        except Exception as error:
            returned = np.full(shape, np.nan)
            message = message or _in_words(error)
        one = _checked(returned, place, shape, 1)
        values.append(one.values)
        bandwidths[row] = np.nan if one.bandwidth is None else one.bandwidth[0]
        statuses[row : row + 1] = 0 if one.status is None else one.status
    return Attempt(backend.xp.stack(values), bandwidths, message, statuses)


def _as_batch(call: Callable[[slice], Any], place: Placement, shape: tuple[int, ...]) -> Attempt:
    """``call`` on all rows at once; if that raises, on each alone, so that only culprits fail."""
    rows = shape[0]
    try:
        returned = call(slice(None))
    except Exception:
        each = _row_by_row(lambda row: call(slice(row, row + 1)), place, rows, (1, *shape[1:]))
        return each._replace(values=place.backend.xp.reshape(each.values, shape))
    return _checked(returned, place, shape, rows)


class OwnEstimator(Method):
    @abstractmethod
    def attempt(self, sample: Sample, at: Array) -> Attempt:
        """Like `estimate`, with the reason for any failure."""

    def estimate(self, sample: Sample, at: Array) -> Estimate:
        found = self.attempt(sample, at)
        return Estimate(found.values, found.bandwidth, found.status)


@dataclass(frozen=True)
class Batched(OwnEstimator):
    """A user's `Method`, or function of ``x (rows, n)``, ``y (rows, n)`` and ``grid (m,)``."""

    fit: Method | Callable[[Array, Array, Array], Any]

    def attempt(self, sample: Sample, at: Array) -> Attempt:
        x = sample.backend.xp.broadcast_to(sample.x, sample.y.shape)

        def call(rows: slice) -> Any:
            data = _copy(x[rows, :]), _copy(sample.y[rows, :])
            if isinstance(self.fit, Method):
                return self.fit.estimate(Sample(*data), _copy(at))
            return self.fit(*data, _copy(at[0, :]))

        return _as_batch(call, Placement(sample.backend), (sample.rows, at.shape[1]))


@dataclass(frozen=True)
class PerReplication(OwnEstimator):
    fit: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]

    def attempt(self, sample: Sample, at: Array) -> Attempt:
        arrays = [
            np.broadcast_to(to_host(each), (sample.rows, each.shape[1]))
            for each in (sample.x, sample.y, at)
        ]
        found = _row_by_row(
            lambda row: self.fit(*(each[row].copy() for each in arrays)),
            Placement(load_backend("numpy")),
            sample.rows,
            at.shape[1:],
        )
        return found._replace(values=sample.backend.to_device(found.values))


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
        return criterion(*map(_copy, (target.grid[0, :], curves[rows, :], target.truth[0, :])))

    return _as_batch(call, Placement(backend_of(curves)), curves.shape[:1])
