"""Who is best in each scenario, who is tied with them, and the order over all scenarios."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.criteria import Best, Kind, losses
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.means import Means
from xsmooth.studies.summary.measures import Measure

if TYPE_CHECKING:
    import pandas as pd

#: A gap of up to so many standard errors is a tie.
_TIE = 2
_ROUNDING = 1e-10
#: Beyond this ratio to the best, a tie must hold on the log scale too.
_FAR = 2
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

    @classmethod
    def of(cls, means: Means) -> _MeanScores:
        errors, (left, right) = means.scores.std_error, means.pairs
        covariances = np.where(np.eye(len(errors)), errors**2, np.nan)
        sums = errors[left] ** 2 + errors[right] ** 2 - means.differences.std_error**2
        covariances[left, right] = covariances[right, left] = sums / 2
        return cls(means.scores.mean, errors, covariances)

    def tied(self, leader: int, best: Best, width: float) -> np.ndarray:
        gaps = losses(self.values, best) - losses(self.values[leader], best)
        sides = np.ones(len(gaps)) if isinstance(best, str) else np.sign(self.values - best)
        variance = self.std_errors**2 + self.std_errors[leader] ** 2
        variance -= 2 * sides * sides[leader] * self.covariances[leader]
        tied = gaps <= width * np.sqrt(np.maximum(variance, 0)) + _ROUNDING * abs(self.values)
        if best != "min" or not self.values[leader] > 0:
            return tied
        # A few huge errors swamp the standard error of a difference, but not that of a log ratio.
        ratios = self.over(leader)
        clear = np.log(ratios.values) > width * ratios.std_errors / ratios.values
        return tied & ~(clear & (ratios.values > _FAR))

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

    def tied(self, leader: int, best: Best, width: float) -> np.ndarray:
        """By the sign test."""
        own = losses(self._scores, best)
        signs = np.nan_to_num(
            np.sign(own - own[leader]) * ~np.isclose(own, own[leader], _ROUNDING, 0)
        )
        return signs.sum(axis=1) <= width * np.sqrt(np.abs(signs).sum(axis=1))

    def over(self, reference: int) -> _MedianScores:
        """The median of each replication's ratio."""
        return _MedianScores(_ratios(self._scores, reference))


def _ratios(scores: np.ndarray, reference: int) -> np.ndarray:
    known = np.where(np.isfinite(scores), scores, np.nan)
    return known / known[reference]


def _medians(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A standard error is a quarter of the interval between the ranks n/2 ± √n."""
    found = np.full((len(scores), 3), np.nan)
    for index, row in enumerate(scores):
        if (row := row[np.isfinite(row)]).size:
            half_width = min(row.size**-0.5, 0.5)
            found[index] = np.quantile(row, [0.5, 0.5 - half_width, 0.5 + half_width])
    return found[:, 0], (found[:, 2] - found[:, 1]) / 4


def standings(
    result: StudyFrames,
    measure: Measure,
    scenarios: Sequence[Scenario],
    estimators: Sequence[int],
    *,
    median: bool = False,
    reference: int | None = None,
    within: bool = False,
) -> Standings:
    """Among the ``estimators`` with those indices. The ``reference`` may be another, or `BEST`.

    With ``within``, ratios to it are taken in each replication, as they always are for medians.
    """
    chosen, declared = list(estimators), result.best(measure)
    judged, best = declared is not None, "min" if declared is None else declared
    timed = np.bool_(result.kind(measure) is Kind.TIME)

    def standing(scenario: Scenario) -> tuple[np.ndarray, ...]:
        tally = result.tallies[scenario]
        means = result.means(scenario, measure, paired=judged or reference is not None)
        tried, count = means.scores.tried, means.scores.count
        failed = (tried - count if judged else tally.failed) / np.maximum(tried, 1)
        eligible = np.isin(np.arange(len(failed)), chosen) & (count > 0)
        if (reliable := eligible & (failed <= MOST_FAILED)).any():
            eligible = reliable

        def leader_of(values: np.ndarray) -> int:
            return int(np.argmin(np.where(eligible, losses(values, best), np.inf)))

        row = _MedianScores(result.scores(scenario, measure)) if median else _MeanScores.of(means)
        shown, base = row, leader_of(row.values) if reference == BEST else reference
        if base is not None and within and not median:
            ratios, scores = Means(len(failed), tally.folds), result.scores(scenario, measure)
            if np.any(scores[base] == 0):
                raise InputError(
                    f"{result.estimators[base]!r} scores 0 in some replications, so they have no "
                    "ratio. Leave within out."
                )
            ratios.add(_ratios(scores, base))
            shown = _MeanScores.of(ratios)
        elif base is not None:
            shown = row.over(base)
        # Each replication's ratios may come in another order than the scores themselves.
        ranked = shown if (median or within) and np.isfinite(shown.values[eligible]).all() else row
        leader, own = leader_of(ranked.values), losses(ranked.values, best)
        # Training sets overlap, so folds' differences vary more than they seem: Nadeau and Bengio.
        width = _TIE * np.sqrt(1 + tally.planned / (tally.planned - 1)) if tally.folds else _TIE
        marks = np.where(own == own[leader], Mark.BEST, ranked.tied(leader, best, width) & ~timed)
        marks = np.where(eligible & judged, marks, Mark.NONE)
        found = shown.values, np.where(timed, np.nan, shown.std_errors), marks
        return tuple(each[chosen] for each in (*found, failed))

    with np.errstate(all="ignore"):
        return Standings(*map(np.array, zip(*map(standing, scenarios), strict=True)))


def _ranked_by(
    result: StudyFrames, criterion: str, scenarios: list[Scenario], found: Standings
) -> dict[str, np.ndarray]:
    """Of ``ratio`` and ``distance`` one at most is known. If neither is, ``typical`` ranks."""
    best, values, errors = result.best(criterion), found.values, found.std_errors
    known, unknown = np.isfinite(values), np.full(values.shape[1], np.nan)
    columns = {"typical": np.nanmean(values, 0), "ratio": unknown, "distance": unknown}
    if not isinstance(best, str):
        columns["distance"] = np.nanmean(np.abs(values - best), 0)
    # Scenarios differ in scale, which a geometric mean allows for. Powers share theirs.
    elif np.all(values[known] > 0) and result.kind(criterion) is not Kind.TEST:
        ratios = standings(result, criterion, scenarios, range(len(unknown)), reference=BEST)
        columns["typical"] = np.exp(np.nanmean(np.log(values), 0))
        columns["ratio"] = np.exp(np.nanmean(np.log(ratios.values), 0))
        errors = ratios.std_errors / ratios.values * columns["ratio"]
    return columns | {
        "std_error": error_of_sum(result, scenarios, np.where(known, errors, 0)) / known.sum(axis=0)
    }


def error_of_sum(
    result: StudyFrames, scenarios: Sequence[Scenario], errors: np.ndarray
) -> np.ndarray:
    """Over the scenarios. Those that share their draws are taken to move together."""
    own = {name for each in scenarios for name, _ in each.parameters} - set(result.record["told"])
    shared: dict[Scenario, np.ndarray] = {}
    for each, error in zip(scenarios, errors, strict=True):
        drawn = each.with_only(own)._replace(quantile=None)
        shared[drawn] = shared.get(drawn, 0) + error
    return np.linalg.norm(list(shared.values()), axis=0)


def ranking(result: StudyFrames) -> pd.DataFrame:
    import pandas as pd

    everyone, frames = range(len(result.estimators)), []
    for criterion in result.criteria:
        scenarios = result.scored(criterion, result.scenarios) or result.scenarios
        found = standings(result, criterion, scenarios, everyone)
        known, failed = np.isfinite(found.values), found.failed
        with warnings.catch_warnings(action="ignore"):  # An estimator may have no score at all.
            columns = _ranked_by(result, criterion, scenarios, found)
        figure = np.where(np.isnan(columns["ratio"]), columns["typical"], columns["ratio"])
        figure = np.where(np.isnan(columns["distance"]), figure, columns["distance"])
        figure = np.nan_to_num(-figure if result.best(criterion) == "max" else figure, nan=np.inf)
        missing = np.array([result.tallies[each].fitted == 0 for each in scenarios])
        failed_in = np.sum(known.any(axis=1)[:, None] & missing | (failed > MOST_FAILED), axis=0)
        order = np.lexsort([figure, failed_in])
        frame = pd.DataFrame(
            {"criterion": criterion, "estimator": result.estimators}
            | columns
            | {"best_in": np.sum(found.marks > 0, axis=0), "failed_in": failed_in}
        ).iloc[[index for index in order if known[:, index].any() or failed[:, index].any()]]
        keys = list(zip(failed_in[frame.index], figure[frame.index], strict=True))
        frame.insert(2, "place", np.array([keys.index(each) + 1 for each in keys], np.int64))
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)
