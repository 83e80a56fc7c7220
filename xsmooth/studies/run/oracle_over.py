"""An oracle among any estimators: each is fitted once, and a row takes its best one's answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.execution.arrays import compiled, constant, to_host, to_host_together
from xsmooth.own_code.estimate import OWN_CLOCK
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.batch import Batch, OracleSearch
from xsmooth.studies.scoring.chunk import UNSCORED, BatchScores
from xsmooth.studies.scoring.criteria import Criterion, losses
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import Fits, Place
from xsmooth.studies.scoring.scores import score
from xsmooth.studies.sweep import setting_of, swept_settings
from xsmooth_backends import Array, namespace


def judged(oracle: Oracle, evaluation: Evaluation) -> BatchScores:
    """A candidate's losses by the oracle's criterion."""
    found = score(oracle.criterion, evaluation)
    if found.values is None and np.all(evaluation.fit.raised):
        return found._replace(values=evaluation.or_failed(evaluation.fit, 1)[:, 0])
    if found.values is None:
        raise InputError("a candidate lacks what the oracle's criterion judges, such as a curve.")
    best = oracle.criterion.best if isinstance(oracle.criterion, Criterion) else "min"
    return found._replace(values=losses(found.values, best))


def check_any_scored(chosen: Array, message: str) -> None:
    if message and np.isnan(to_host(chosen)).all():
        raise InputError(f"its criterion raised {message}")


@compiled
def _where_chosen(chosen: Array, values: Array, others: Array | None) -> Array:
    xp = namespace(values)
    return xp.where(chosen[:, None], values, xp.nan if others is None else others)


@dataclass(frozen=True, eq=False)
class _Winners(Fits):
    """For each candidate that is best somewhere: its rows, its evaluation and its settings."""

    batch: Batch
    winners: list[tuple[np.ndarray, Evaluation, dict[str, float]]]
    #: Why candidates failed, for the rows in which all did.
    message: str

    def _joined(self, ask: Callable[[Evaluation], Attempt]) -> Attempt:
        values, rows, message = None, self.batch.rows, self.message
        bandwidth, status, raised = np.full(rows, np.nan), np.zeros(rows, int), np.ones(rows, bool)
        extras, lacking = dict[str, np.ndarray](), np.zeros(rows, bool)
        for chosen, evaluation, settings in self.winners:
            found = ask(evaluation)
            if found.values is not None:
                values = _where_chosen(constant(chosen, found.values), found.values, values)
            lacking |= (
                chosen & (found.lacking | (found.values is None)) & np.logical_not(found.raised)
            )
            own = to_host_together((found.bandwidth, found.status), self.batch.backend)
            bandwidth = np.where(chosen, np.float64(own[0]), bandwidth)
            status, raised = (
                np.where(chosen, own[1], status),
                np.where(chosen, found.raised, raised),
            )
            message = message or (found.message if np.any(chosen & found.raised) else "")
            for name, each in [*settings.items(), *found.extras.items()]:
                extras[name] = np.where(chosen, np.asarray(each), extras.get(name, UNSCORED))
        # The oracle's time is that of all its candidates.
        extras.pop(OWN_CLOCK, None)
        return Attempt(values, bandwidth, status, message, raised, extras, lacking)

    def at(self, place: Place = Place.GRID) -> Attempt:
        return self._joined(lambda each: each.fit if place is Place.GRID else each.fits.at(place))

    def limits(self, level: float, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        return self._joined(lambda each: each.fits.limits(level, simultaneous, place))


@dataclass(frozen=True, eq=False)
class AmongEstimators(OracleSearch):
    """The ``given`` candidates are the oracle's, before any was set to the study's derivative."""

    oracle: Oracle
    given: Mapping[str, Any]

    def _settings(self, name: str, batch: Batch) -> dict[str, float]:
        """Those of a sweep, which are reported as extras. A method reports its own bandwidth."""
        keys = swept_settings(list(self.given)).keys() - {"bandwidth", *batch.study.criteria}
        found = {key: setting_of(self.given[name], key) for key in sorted(keys)}
        return {key: float(each) for key, each in found.items() if isinstance(each, Real)}

    def best(self, batch: Batch) -> Fits:
        evaluations, scores = {}, []
        for name, candidate in (self.oracle.over or {}).items():
            with located(f"over[{name!r}]"):
                evaluations[name] = Evaluation(batch, batch.fits(candidate))
                scores.append(judged(self.oracle, evaluations[name]))
        pairs = [(s.values, e.succeeded) for s, e in zip(scores, evaluations.values(), strict=True)]
        table = np.array(
            [np.where(*each[::-1], np.nan) for each in to_host_together(pairs, batch.backend)]
        )
        scored = np.isfinite(table)
        best = np.where(scored.any(axis=0), np.where(scored, table, np.inf).argmin(axis=0), -1)
        winners = [
            (best == index, each, self._settings(name, batch))
            for index, (name, each) in enumerate(evaluations.items())
            if index in best
        ]
        messages = [each.fit.message for each in evaluations.values()] + [e.message for e in scores]
        return _Winners(batch, winners, next(filter(None, messages), "") if -1 in best else "")
