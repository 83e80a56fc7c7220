"""From a caller's X and y to the batch layout of the models, and back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import constant, copied, to_host
from xsmooth.inputs.labels import label_numbers, responses_for
from xsmooth.inputs.placement import Placement, check_finite, placed
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import common_batch, every_row, shared_rows
from xsmooth_backends import Array, namespace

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

    def sample(self, loss: str | None = None) -> Sample:
        y = namespace(self.responses).reshape(self.responses, (-1, self.n))
        loss = loss or ("zero-one" if self.classes else "squared")
        return Sample(self.predictors, y, None, self.classes, loss)

    def take(self, rows: np.ndarray) -> Self:
        xp, index = namespace(self.predictors), constant(rows, self.predictors)
        predictors = xp.take(self.predictors, index, axis=1)
        return replace(
            self, predictors=predictors, responses=xp.take(self.responses, index, axis=2)
        )

    def result(self, array: Array, axes: int = 2) -> Array:
        """As the caller's ``(*batch, ...)``. The first ``axes`` run over the data sets."""
        shape = (*self.batch, *array.shape[axes:])
        return self.place.scalar_or_array(namespace(array).reshape(array, shape))

    def labelled(self, codes: Array, axes: int = 2) -> Array:
        """Like `result`, with class numbers turned into their labels."""
        if self.labels is None:
            return self.result(codes, axes)
        codes = to_host(codes)
        if not np.isin(codes, np.arange(self.classes)).all():
            raise InputError(f"Predictions must be class numbers from 0 to {self.classes - 1}.")
        labels = self.labels[codes.astype(np.int64)]
        if self.place.device_dtype is not None and labels.dtype.kind in "biuf":
            return self.result(labels, axes)
        return labels.reshape(*self.batch, *labels.shape[axes:])

    def facing(self, at: Any, name: str = "X") -> tuple[Self, Array]:
        """New points as ``(1 or sets, m, p)``, and this data laid out to match their batch."""
        if self.columns and hasattr(at, "columns") and tuple(at.columns) != self.columns:
            if absent := [each for each in self.columns if each not in at.columns]:
                raise InputError(f"{name} lacks the columns {absent} that the model was fitted to.")
            at = at[list(self.columns)]
        points = _matrix(self.place, name, at)
        if points.shape[-1] != self.p:
            raise InputError(
                f"{name} must have the shape (..., m, {self.p}), a row for each point; got "
                f"{tuple(points.shape)}. A single point is a list within a list."
            )
        batch = common_batch({"the fit": self.batch, name: points.shape[:-2]})
        points = shared_rows(points, batch, 2)
        if batch == self.batch and points.shape[0] <= self.predictors.shape[0]:
            return self, points
        xp, own = namespace(points), self.batch if self.predictors.shape[0] > 1 else ()
        predictors = every_row(xp.reshape(self.predictors, (*own, self.n, self.p)), batch, 2)
        responses = every_row(xp.reshape(self.responses, (*self.batch, 1, self.n)), batch, 2)
        return replace(self, predictors=predictors, responses=responses, batch=batch), points

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = to_host(self.predictors), to_host(self.responses)
        return _restored, (*arrays, self.batch, self.columns, self.labels)


def dataset(place: Placement, X: Any, y: Any, *, classify: bool = False) -> Dataset:
    """Check ``X (..., n, p)`` and ``y (..., n)``. Call it within the backend's scope."""
    xp = place.backend.xp
    predictors = _matrix(place, "X", X)
    y = responses_for(X, predictors.shape[-2], y)
    labels = None
    if classify:
        labels, y = _class_numbers(y)
    responses = place.floats("y", y)
    n = predictors.shape[-2]
    if responses.shape[-1:] != (n,):
        raise InputError(
            f"y must have one value for each of X's {n:,} rows, along its last axis; X has the "
            f"shape {tuple(predictors.shape)} and y {tuple(responses.shape)}."
        )
    check_finite("y", responses)
    batch = common_batch({"X": predictors.shape[:-2], "y": responses.shape[:-1]})
    # A fit must not change when the caller later writes to these arrays.
    predictors, responses = copied(predictors), copied(responses)
    predictors = shared_rows(predictors, batch, 2)
    responses = xp.reshape(every_row(responses, batch), (predictors.shape[0], -1, n))
    columns = tuple(X.columns) if hasattr(X, "columns") else None
    return Dataset(place, predictors, responses, batch, columns, labels)


def _restored(predictors: np.ndarray, responses: np.ndarray, *rest: Any) -> Dataset:
    """Unpickled data are host data: they go to whichever backend is then in use."""
    with placed() as place:
        return Dataset(place, place.floats("X", predictors), place.floats("y", responses), *rest)


def _matrix(place: Placement, name: str, values: Any) -> Array:
    if hasattr(values, "columns") and hasattr(values, "items"):
        for column, series in values.items():
            if series.dtype.kind not in "biuf":
                place.floats(f"{name}'s column {column!r}", series)
    matrix = place.floats(name, values)
    if 0 in matrix.shape:
        raise InputError(f"{name} is empty; its shape is {tuple(matrix.shape)}.")
    check_finite(name, matrix)
    return place.backend.xp.reshape(matrix, (-1, 1)) if matrix.ndim < 2 else matrix


def _class_numbers(y: Any) -> tuple[np.ndarray, np.ndarray]:
    labels, numbers = label_numbers("y", y)
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"y has {len(labels):,} distinct labels, and the limit is {MOST_CLASSES:,} classes. "
            "If y is a quantity, use regression."
        )
    return labels, numbers
