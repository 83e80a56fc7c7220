"""From a caller's X and y to the batch layout of the models, and back."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from xsmooth.api.placement import Placement, check_aligned, check_finite, placed
from xsmooth.errors import InputError
from xsmooth.numerics.arrays import to_host
from xsmooth_backends import Array, owner_of

MOST_CLASSES = 1_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checked float64 data. Responses that share one X form the c columns of a single set."""

    place: Placement
    #: ``(sets, n, p)``
    predictors: Array
    #: ``(sets, c, n)``; class numbers where there are ``labels``.
    responses: Array
    batch: tuple[int, ...]
    #: A data frame's column names.
    columns: tuple[Any, ...] | None
    labels: np.ndarray | None

    @property
    def n(self) -> int:
        return self.predictors.shape[1]

    @property
    def p(self) -> int:
        return self.predictors.shape[2]

    @property
    def classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    def result(self, array: Array) -> Array:
        """``(sets, c, ...)`` as the caller's ``(*batch, ...)``; a lone number as a scalar."""
        xp = np if isinstance(array, np.ndarray) else self.place.backend.xp
        shaped = self.place.result(xp.reshape(array, (*self.batch, *array.shape[2:])))
        return shaped[()] if isinstance(shaped, np.ndarray) else shaped

    def labelled(self, codes: Array) -> Array:
        """Like `result`, with class numbers turned into their labels."""
        if self.labels is None:
            return self.result(codes)
        labels = self.labels[to_host(codes).astype(np.int64)]
        if self.place.device_dtype is not None and labels.dtype.kind in "biuf":
            return self.result(labels)
        return labels.reshape(*self.batch, *labels.shape[2:])

    def facing(self, at: Any, name: str = "X") -> tuple[Self, Array]:
        """New points as ``(sets, m, p)``, and this data laid out to match their batch."""
        xp = self.place.backend.xp
        if self.columns and hasattr(at, "columns") and tuple(at.columns) != self.columns:
            if absent := [each for each in self.columns if each not in at.columns]:
                raise InputError(f"{name} lacks the columns {absent} that the model was fitted to.")
            at = at[list(self.columns)]
        points = _matrix(self.place, name, at)
        if points.shape[-1] != self.p:
            raise InputError(
                f"{name} must have the shape (..., m, {self.p}), a row for each point; got "
                f"{points.shape}. A single point is a list within a list."
            )
        batch = _common_batch(self.batch, points.shape[:-2], f"the fit and of {name}")
        data = self if batch == self.batch else self._apart(batch)
        if prod(points.shape[:-2]) > 1 and data.responses.shape[1] > 1:
            data = self._apart(batch)
        if prod(points.shape[:-2]) > 1:
            points = xp.broadcast_to(points, (*batch, *points.shape[-2:]))
        points = xp.reshape(points, (-1, *points.shape[-2:]))
        return data, xp.broadcast_to(points, (data.predictors.shape[0], *points.shape[1:]))

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = to_host(self.predictors), to_host(self.responses)
        return _restored, (*arrays, self.batch, self.columns, self.labels)

    def _apart(self, batch: tuple[int, ...]) -> Self:
        """One set for each member of ``batch``."""
        xp = self.place.backend.xp
        own = self.batch if self.predictors.shape[0] > 1 else ()
        predictors = xp.reshape(self.predictors, (*own, self.n, self.p))
        responses = xp.reshape(self.responses, (*self.batch, self.n))
        return replace(self, batch=batch, **_one_set_each(xp, predictors, responses, batch))


def dataset(place: Placement, X: Any, y: Any, *, classify: bool = False) -> Dataset:
    """Check ``X (..., n, p)`` and ``y (..., n)``. Call it within the backend's scope."""
    xp = place.backend.xp
    # A data frame of responses has its observations along the columns.
    check_aligned(X=X, y=y if getattr(y, "ndim", 1) == 1 else None)
    predictors = _matrix(place, "X", X)
    labels = None
    if classify:
        labels, y = _class_numbers(y)
    responses = place.floats("y", y)
    n, p = predictors.shape[-2:]
    if responses.shape[-1:] != (n,):
        raise InputError(
            f"y must have one value for each of X's {n:,} rows, along its last axis; X has the "
            f"shape {predictors.shape} and y {responses.shape}."
        )
    check_finite("y", responses)
    batch = _common_batch(predictors.shape[:-2], responses.shape[:-1], "X and y")
    # A fit must not change when the caller later writes to these arrays.
    predictors, responses = (xp.asarray(each, copy=True) for each in (predictors, responses))
    if prod(predictors.shape[:-2]) > 1:
        predictors, responses = _one_set_each(xp, predictors, responses, batch).values()
    else:
        predictors, responses = xp.reshape(predictors, (1, n, p)), xp.reshape(responses, (1, -1, n))
    columns = tuple(X.columns) if hasattr(X, "columns") else None
    return Dataset(place, predictors, responses, batch, columns, labels)


def _restored(predictors: np.ndarray, responses: np.ndarray, *rest: Any) -> Dataset:
    """Unpickled data are host data: they go to whichever backend is then in use."""
    with placed() as place:
        return Dataset(place, place.floats("X", predictors), place.floats("y", responses), *rest)


def _one_set_each(xp: Any, predictors: Array, responses: Array, batch: tuple[int, ...]) -> Any:
    n, p = predictors.shape[-2:]
    return {
        "predictors": xp.reshape(xp.broadcast_to(predictors, (*batch, n, p)), (-1, n, p)),
        "responses": xp.reshape(xp.broadcast_to(responses, (*batch, n)), (-1, 1, n)),
    }


def _common_batch(first: tuple[int, ...], second: tuple[int, ...], owners: str) -> tuple[int, ...]:
    try:
        batch = np.broadcast_shapes(first, second)
    except ValueError:
        raise InputError(
            f"The leading axes of {owners} must broadcast; got {first} and {second}."
        ) from None
    if 0 in batch:
        raise InputError(f"The batch of {owners} is empty; its shape is {batch}.")
    return batch


def _matrix(place: Placement, name: str, values: Any) -> Array:
    if hasattr(values, "columns") and hasattr(values, "items"):
        for column, series in values.items():
            if series.dtype.kind not in "biuf":
                place.floats(f"{name}'s column {column!r}", series)
    matrix = place.floats(name, values)
    if 0 in matrix.shape:
        raise InputError(f"{name} is empty; its shape is {matrix.shape}.")
    check_finite(name, matrix)
    return place.backend.xp.reshape(matrix, (-1, 1)) if matrix.ndim < 2 else matrix


def _class_numbers(y: Any) -> tuple[np.ndarray, np.ndarray]:
    values = to_host(y) if owner_of(y) else np.asarray(y)
    try:
        labels, numbers = np.unique(values, return_inverse=True)
        missing = np.ma.is_masked(y) or any(each is None or each != each for each in labels)
    except TypeError:  # None or NaN among text, or text among numbers
        missing = True
    if missing or (isinstance(y, list) and any(each != each for each in y)):
        raise InputError("y must hold class labels of one type, none of them missing.")
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"y has {len(labels):,} distinct labels, and the limit is {MOST_CLASSES:,} classes. "
            "If y is a quantity, use regression."
        )
    return labels, numbers.reshape(values.shape)
