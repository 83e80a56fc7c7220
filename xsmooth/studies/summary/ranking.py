"""Who is best in each scenario, who is tied with them, and the order over all scenarios."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.summary.frames import StudyFrames

if TYPE_CHECKING:
    import pandas as pd

#: A gap of up to so many standard errors is a tie.
_TIE = 2
#: Failing on the hard samples flatters a mean, so with more than this share it cannot win.
MOST_FAILED = 0.05
#: As a reference: each scenario's best.
BEST = -1


class Mark(IntEnum):
    NONE = 0
    TIED = 1
    BEST = 2


class Standings(NamedTuple):
    """One criterion. Each is ``(scenarios, estimators)``, and a value is NaN if there is none."""

    values: np.ndarray
    std_errors: np.ndarray
    marks: np.ndarray
    #: The share of replications that failed.
    failed: np.ndarray


class _MeanScores(NamedTuple):
    """A scenario's mean scores."""

    values: np.ndarray
    std_errors: np.ndarray
    #: Between the values of any two estimators, which saw the same draws.
    covariances: np.ndarray

    def tied(self, best: int, nominal: float | None) -> np.ndarray:
        losses = _losses(self.values, nominal)
        sides = np.ones(len(losses)) if nominal is None else np.sign(self.values - nominal)
        variance = self.std_errors**2 + self.std_errors[best] ** 2
        variance -= 2 * sides * sides[best] * self.covariances[best]
        return losses - losses[best] <= _TIE * np.sqrt(np.maximum(variance, 0))

    def over(self, reference: int) -> _MeanScores:
        """Ratios of means, with standard errors by the delta method."""
        base, ratios = self.values[reference], self.values / self.values[reference]
        variance = self.std_errors**2 + (ratios * self.std_errors[reference]) ** 2
        variance -= 2 * ratios * self.covariances[reference]
        return self._replace(values=ratios, std_errors=np.sqrt(np.maximum(variance, 0)) / abs(base))


class _MedianScores:
    """A scenario's median scores, from every replication's."""

    def __init__(self, scores: np.ndarray) -> None:
        self._scores = np.where(np.isfinite(scores), scores, np.nan)
        self.values, self.std_errors = _medians(self._scores)

    def tied(self, best: int, nominal: float | None) -> np.ndarray:
        """By the sign test."""
        losses = _losses(self._scores, nominal)
        signs = np.nan_to_num(np.sign(losses - losses[best]))
        return signs.sum(axis=1) <= _TIE * np.sqrt(np.abs(signs).sum(axis=1))

    def over(self, reference: int) -> _MedianScores:
        """The median of each replication's ratio."""
        return _MedianScores(self._scores / self._scores[reference])


def _losses(values: np.ndarray, nominal: float | None) -> np.ndarray:
    return values if nominal is None else np.abs(values - nominal)


def _medians(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A standard error is a quarter of the interval between the ranks n/2 ± √n."""
    found = np.full((len(scores), 3), np.nan)
    for index, row in enumerate(scores):
        if (row := row[np.isfinite(row)]).size:
            half_width = min(row.size**-0.5, 0.5)
            found[index] = np.quantile(row, [0.5, 0.5 - half_width, 0.5 + half_width])
    return found[:, 0], (found[:, 2] - found[:, 1]) / 4


def _means(result: StudyFrames, scenario: Scenario, column: int) -> _MeanScores:
    tally = result.tallies[scenario]
    errors, (left, right) = tally.scores.std_error[:, column], tally.pairs
    covariances = np.diag(errors**2)
    # Differences of bandwidths are not tallied.
    gaps = tally.differences.std_error[:, column] if column < len(result.criteria) else np.nan
    covariances[left, right] = (errors[left] ** 2 + errors[right] ** 2 - gaps**2) / 2
    covariances[right, left] = covariances[left, right]
    return _MeanScores(tally.scores.mean[:, column], errors, covariances)


def standings(
    result: StudyFrames,
    criterion: str,
    scenarios: Sequence[Scenario],
    estimators: Sequence[int],
    *,
    median: bool = False,
    reference: int | None = None,
) -> Standings:
    """Among the ``estimators`` with those indices. The ``reference`` may be another, or `BEST`."""
    column, chosen = result.measures.index(criterion), list(estimators)
    nominal, judged = result.built_in(criterion)[1], criterion != "bandwidth"
    timed = np.bool_(result.kind(criterion) is Kind.TIME)

    def standing(scenario: Scenario) -> tuple[np.ndarray, ...]:
        tally, scores = result.tallies[scenario], result.tallies[scenario].scores
        lost = (scores.tried - scores.count)[:, column] if judged else tally.failed
        failed = lost / np.maximum(scores.tried[:, column], 1)
        eligible = np.isin(np.arange(len(failed)), chosen) & (scores.count[:, column] > 0)
        if (reliable := eligible & (failed <= MOST_FAILED)).any():
            eligible = reliable

        def best_of(values: np.ndarray) -> int:
            return int(np.argmin(np.where(eligible, _losses(values, nominal), np.inf)))

        row: _MeanScores | _MedianScores = _means(result, scenario, column)
        if median:
            row = _MedianScores(result.scores(scenario, [criterion])[:, 0])
        shown = row
        if reference is not None:
            shown = row.over(best_of(row.values) if reference == BEST else reference)
        # Medians of ratios may come in another order than the medians themselves.
        ranked = shown if median and np.isfinite(shown.values[eligible]).all() else row
        best, losses = best_of(ranked.values), _losses(ranked.values, nominal)
        marks = np.where(losses == losses[best], Mark.BEST, ranked.tied(best, nominal) & ~timed)
        marks = np.where(eligible & judged, marks, Mark.NONE)
        found = shown.values, np.where(timed, np.nan, shown.std_errors), marks
        return tuple(each[chosen] for each in (*found, failed))

    with np.errstate(all="ignore"):
        return Standings(*map(np.array, zip(*map(standing, scenarios), strict=True)))


def ranking(result: StudyFrames) -> pd.DataFrame:
    import pandas as pd

    everyone, frames = range(len(result.estimators)), []
    for criterion in result.criteria:
        values, _, marks, failed = standings(result, criterion, result.scenarios, everyone)
        nominal, known = result.built_in(criterion)[1], np.isfinite(values)
        best = np.fmin.reduce(np.where(marks == Mark.BEST, values, np.nan), axis=1, keepdims=True)
        # Scenarios differ in scale, which a geometric mean allows for.
        geometric = nominal is None and np.all(values[known] > 0)
        with warnings.catch_warnings(action="ignore"):  # An estimator may have no score at all.
            typical = np.exp(np.nanmean(np.log(values), 0)) if geometric else np.nanmean(values, 0)
            ratio = np.exp(np.nanmean(np.log(values / best), 0)) if geometric else np.nan * typical
            losses = ratio if geometric else np.nanmean(_losses(values, nominal), 0)
        failed_in = np.sum(
            known.any(axis=1, keepdims=True) & ~known | (failed > MOST_FAILED), axis=0
        )
        order = np.lexsort([np.nan_to_num(losses, nan=np.inf), failed_in])
        columns = {"typical": typical, "ratio": ratio, "best_in": np.sum(marks > 0, axis=0)}
        frame = pd.DataFrame(
            {"criterion": criterion, "estimator": result.estimators}
            | columns
            | {"failed_in": failed_in}
        ).iloc[[index for index in order if known[:, index].any() or failed[:, index].any()]]
        keys = list(zip(failed_in[frame.index], np.nan_to_num(losses[frame.index]), strict=True))
        frame.insert(2, "place", np.array([keys.index(each) + 1 for each in keys], np.int64))
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)
