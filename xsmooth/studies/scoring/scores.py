"""Scoring by any criterion. A user's own gets copies, and may ask for the data."""

from typing import Any

import numpy as np

from xsmooth.execution.arrays import broadcast, constant, copied, to_host
from xsmooth.fitting import checked_values
from xsmooth.inputs.numpy_code import OnNumpy
from xsmooth.inputs.placement import Placement
from xsmooth.own_code.arguments import asks_for, needs
from xsmooth.own_code.calls import rows_of
from xsmooth.studies.scoring.attempts import Attempt, guarded
from xsmooth.studies.scoring.chunk import BatchScores
from xsmooth.studies.scoring.criteria import BUILT_IN, OF_CURVES, kind_of, scorer_of
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth_backends import Array


class _Lacking(Exception):
    """A criterion asked for what the estimator or the data cannot give, and scores nothing."""


class _Extras(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise _Lacking


class CriterionData:
    """What a criterion gets in its parameter ``data``. Each has a row for each replication."""

    def __init__(self, evaluation: Evaluation, rows: slice, on_host: bool) -> None:
        self._trial, self._rows, self._on_host = evaluation, rows, on_host

    def _own(self, array: Array) -> Array:
        count = self._rows.stop - self._rows.start
        array = broadcast(rows_of(array, self._rows), (count, *array.shape[1:]))
        return np.array(to_host(array)) if self._on_host else copied(array)

    def _limit(self, side: int) -> Array:
        if (limits := self._trial.interval.values) is None:
            return None
        end = (side + 1) * limits.shape[1] // 2
        return self._own(limits[:, end - self._trial.target.size : end])

    @property
    def x(self) -> Array:
        return self._own(self._trial.batch.sample.x)

    @property
    def y(self) -> Array:
        return self._own(self._trial.batch.sample.y)

    @property
    def truth(self) -> Array:
        """At the observations."""
        if self._trial.batch.scenario.data:
            raise _Lacking
        return self._own(self._trial.batch.truth_at_data)

    @property
    def fitted(self) -> Array:
        """The estimate at the observations."""
        if not self._trial.has_curve:
            raise _Lacking
        return self._own(self._trial.fitted.values)

    @property
    def lower(self) -> Array:
        """On the grid; None if the estimator has no interval."""
        return self._limit(0)

    @property
    def upper(self) -> Array:
        return self._limit(1)

    @property
    def extras(self) -> dict[str, Array]:
        found, like = self._trial.fit.extras, self._trial.target.truth
        given = {name: each for name, each in found.items() if not np.isinf(each[self._rows]).any()}
        return _Extras({name: self._own(constant(each, like)) for name, each in given.items()})

    @property
    def p_value(self) -> Array:
        return self.extras["p_value"]


def score(criterion: Any, evaluation: Evaluation) -> BatchScores:
    """None for values means that there is nothing to judge."""
    criterion, kind = scorer_of(criterion), kind_of(criterion)
    needs_curve = kind in OF_CURVES if kind else not asks_for(criterion, "data", after=3)
    if needs_curve and not evaluation.has_curve:
        return BatchScores(None)
    return BUILT_IN[criterion].score(evaluation) if kind else _own_score(criterion, evaluation)


def _own_score(criterion: Any, evaluation: Evaluation) -> BatchScores:
    batch, target, on_host = evaluation.batch, evaluation.target, isinstance(criterion, OnNumpy)
    sees_data, random = (asks_for(criterion, name, after=3) for name in ("data", "rng"))
    asked = needs(criterion, batch.offers, after=3)
    curves = evaluation.curves if evaluation.has_curve else evaluation.curves + np.nan
    points, own_truths = batch.points, not batch.shares_truth

    def call(rows: slice) -> Attempt:
        at, truth = rows_of(points, rows)[:, -target.size :, ...], rows_of(target.truth, rows)
        at = at[0, :] if at.ndim == 2 and not batch.scenario.data else at
        data, named = CriterionData(evaluation, rows, on_host), {e: batch.offers[e] for e in asked}
        named |= {name: data._own(each) for name, each in named.items() if np.ndim(each)}
        named |= {"rng": batch.generator("criterion", rows.start)} if random else {}
        named |= {"data": data} if sees_data else {}
        arrays = at, rows_of(curves, rows), truth if own_truths else truth[0, :]
        try:
            returned = criterion(*map(copied, arrays), **named)
        except _Lacking:
            if rows.stop - rows.start > 1 and any(
                np.isinf(e).any() for e in evaluation.fit.extras.values()
            ):
                raise  # Some rows may have it, so each is tried alone.
            return Attempt(None)
        return Attempt(
            checked_values(Placement(batch.backend), returned, (rows.stop - rows.start,))
        )

    found = guarded(call, batch.backend, batch.rows, singly=random)
    if found.values is None and np.any(found.raised):
        found = found._replace(values=constant(np.full(batch.rows, np.nan), curves))
    return BatchScores(found.values, message=found.message, lacking=found.lacking)
