"""Scoring by any criterion. A user's own gets copies, and may ask for the data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xsmooth.execution.arrays import broadcast, copied, to_host
from xsmooth.fitting import checked_values
from xsmooth.inputs.numpy_code import OnNumpy
from xsmooth.inputs.placement import Placement
from xsmooth.studies.own_code import asks_for
from xsmooth.studies.scoring.attempts import Attempt, guarded
from xsmooth.studies.scoring.criteria import BUILT_IN, BatchScores
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import rows_of
from xsmooth_backends import Array


class CriterionData:
    """What a criterion gets in its parameter ``data``. Each has a row for each replication."""

    def __init__(self, evaluation: Evaluation, rows: slice, on_host: bool) -> None:
        self._trial, self._rows, self._on_host = evaluation, rows, on_host

    def _own(self, array: Array) -> Array:
        count = self._rows.stop - self._rows.start
        array = broadcast(rows_of(array, self._rows), (count, *array.shape[1:]))
        return np.array(to_host(array)) if self._on_host else copied(array)

    def _limit(self, side: int) -> Array:
        limits, size = self._trial.interval.values, self._trial.target.size
        return None if limits is None else self._own(limits[:, side * size : (side + 1) * size])

    @property
    def x(self) -> Array:
        return self._own(self._trial.batch.sample.x)

    @property
    def y(self) -> Array:
        return self._own(self._trial.batch.sample.y)

    @property
    def truth(self) -> Array:
        """At the observations."""
        return self._own(self._trial.batch.truth_at_data)

    @property
    def fitted(self) -> Array:
        """The estimate at the observations."""
        return self._own(self._trial.fitted.values)

    @property
    def lower(self) -> Array:
        """On the grid; None if the estimator has no interval."""
        return self._limit(0)

    @property
    def upper(self) -> Array:
        return self._limit(1)


def score(criterion: str | Callable[..., Any], evaluation: Evaluation) -> BatchScores:
    if isinstance(criterion, str):
        return BUILT_IN[criterion].score(evaluation)
    batch, backend = evaluation.batch, evaluation.target.backend
    sees_data, random = (asks_for(criterion, name, after=3) for name in ("data", "rng"))

    def call(rows: slice) -> Attempt:
        points, truth = rows_of(batch.points, rows), rows_of(evaluation.target.truth, rows)
        if points.ndim == 2:
            points, truth = points[0, :], truth[0, :]
        named: dict[str, Any] = {"rng": batch.generator("criterion", rows.start)} if random else {}
        if sees_data:
            named["data"] = CriterionData(evaluation, rows, on_host=isinstance(criterion, OnNumpy))
        returned = criterion(
            *map(copied, (points, rows_of(evaluation.curves, rows), truth)), **named
        )
        return Attempt(checked_values(Placement(backend), returned, (rows.stop - rows.start,)))

    found = guarded(call, backend, evaluation.curves.shape[:1], singly=random)
    return BatchScores(found.values, message=found.message)
