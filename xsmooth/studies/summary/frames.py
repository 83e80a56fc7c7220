"""A study's results, as tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError
from xsmooth.status import DATA_SET_MEANINGS, POINT_MEANINGS
from xsmooth.studies.scenario import Scenario, axes_of
from xsmooth.studies.scoring.chunk import FIT, UNSCORED
from xsmooth.studies.scoring.criteria import Kind, kind_of
from xsmooth.studies.storage.description import read_criterion
from xsmooth.studies.storage.store import Store
from xsmooth.studies.summary.tally import FLAGS, QUANTILES, RunningMean, Tally, score_table

if TYPE_CHECKING:
    import pandas as pd

_FIGURE = ["criterion", "mean", "std_error", "replications", "failed"]


class StudyFrames:
    """Each table is a pandas frame whose first columns name the scenario.

    A mean is over the ``replications`` less the ``failed`` ones, and ``std_error`` is its Monte
    Carlo standard error. A time has none, as it is measured for a batch.
    """

    def __init__(
        self, record: dict[str, Any], store: Store, tallied: Mapping[Scenario, Tally] | None = None
    ) -> None:
        """Scenarios that are already ``tallied`` are not loaded from the store."""
        #: The study, its seed, and the versions and backends that ran it.
        self.record = record
        self._store, study = store, record["study"]
        self.estimators, self.criteria = list(study["estimators"]), list(study["criteria"])
        #: What has a mean: the criteria, and the bandwidth.
        self.measures = [*self.criteria, "bandwidth"]
        #: Each combination of the study's levels.
        self.scenarios = [Scenario(*levels) for levels in record["scenarios"]]
        #: The columns that name a scenario.
        self.axes = axes_of(self.scenarios)
        #: Where the curves were scored.
        self.grid = np.linspace(study["interval"][0], study["interval"][1], study["grid"])
        #: Each scenario's running sums.
        self.tallies = {e: (tallied or {}).get(e) or self._tally(e) for e in self.scenarios}

    def _tally(self, scenario: Scenario) -> Tally:
        tally = Tally(self.estimators, self.criteria, len(self.grid))
        for task, chunk in self._store.finished(scenario, self.record["replications"]):
            tally.add(chunk, task.size)
        return tally

    def built_in(self, criterion: str) -> tuple[str, float | None]:
        """The built-in name behind a criterion's own, and for a coverage its nominal level."""
        return read_criterion(self.record["study"]["criteria"].get(criterion, ""))

    def kind(self, criterion: str) -> Kind | None:
        """What a built-in criterion measures, such as an error or a coverage."""
        return kind_of(self.built_in(criterion)[0])

    def truth(self, scenario: Scenario) -> np.ndarray | None:
        """On the grid; None where errors were measured at test points."""
        values = None if scenario.p else self.record["truths"].get(scenario.function)
        return None if values is None else np.array(values)

    def scores(
        self, scenario: Scenario, criteria: Sequence[str], most: float = np.inf
    ) -> np.ndarray:
        """``(estimators, criteria, replications)``, up to the chunk that reaches ``most``."""
        columns = [FIT if each == "bandwidth" else each for each in criteria]
        tables = [np.empty((len(self.estimators), len(columns), 0))]
        for task, chunk in self._store.finished(scenario, self.tallies[scenario].replications):
            tables.append(score_table(chunk, self.estimators, columns, task.size))
            if task.stop >= most:
                break
        return np.concatenate(tables, axis=2)

    def levels(self, scenario: Scenario) -> dict[str, Any]:
        """The scenario's value on each of the `axes`."""
        return {axis: getattr(scenario, axis) for axis in self.axes}

    def _table(self, columns: list[str], rows: Callable[[Tally], Iterator[Any]]) -> pd.DataFrame:
        import pandas as pd

        found = []
        for scenario, tally in self.tallies.items():
            levels = self.levels(scenario).values()
            found += [(*levels, *row) for row in rows(tally)]
        return pd.DataFrame(found, columns=self.axes + columns)

    def _scored(self, tally: Tally) -> Iterator[tuple[tuple[int, int], str, str]]:
        """The place and names of each score; a bandwidth only for estimators that have one."""
        scores = tally.scores
        for row, column in np.ndindex(scores.count.shape):
            if (scores.tried if column < len(self.criteria) else scores.count)[row, column]:
                yield (row, column), self.estimators[row], self.measures[column]

    def _figures(self, means: RunningMean) -> tuple[np.ndarray, ...]:
        errors = means.std_error
        times = [index for index, each in enumerate(self.criteria) if self.kind(each) is Kind.TIME]
        errors[:, times] = np.nan
        return means.mean, errors, means.tried, means.tried - means.count

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each estimator's mean scores and bandwidth. ``extended`` counts curves held level."""

        def rows(tally: Tally) -> Iterator[Any]:
            figures = self._figures(tally.scores)
            for place, *names in self._scored(tally):
                yield *names, *(each[place] for each in figures), tally.extended[place[0]]

        return self._table(["estimator", *_FIGURE, "extended"], rows)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """``estimator`` minus ``baseline`` on the same draws, where neither failed."""

        def rows(tally: Tally) -> Iterator[Any]:
            figures = self._figures(tally.differences)
            for place in map(tuple, np.argwhere(tally.differences.tried)):
                names = (self.estimators[side[place[0]]] for side in tally.pairs)
                yield *names, self.criteria[place[1]], *(each[place] for each in figures)

        return self._table(["estimator", "baseline", *_FIGURE], rows)

    @cached_property
    def machines(self) -> pd.DataFrame:
        """Where each estimator was timed."""

        def rows(tally: Tally) -> Iterator[Any]:
            return ((*names, count) for names, count in tally.machines.items())

        return self._table(["estimator", "machine", "replications"], rows)

    @cached_property
    def bandwidths(self) -> pd.DataFrame:
        """Quantiles of the bandwidths chosen in the first 10,000 replications."""

        def rows(tally: Tally) -> Iterator[Any]:
            for index, quantiles in tally.bandwidth_quantiles().items():
                yield self.estimators[index], *quantiles

        return self._table(["estimator", *QUANTILES], rows)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Each estimator that failed: how often, the first such replication, and a reason."""

        def rows(tally: Tally) -> Iterator[Any]:
            for index, first in sorted(tally.first_failures.items()):
                tried, count = tally.scores.tried[index], tally.scores.count[index]
                yield self.estimators[index], (tried - count)[:-1].max(), tried.max(), *first

        return self._table(["estimator", "failed", "replications", "first", "reason"], rows)

    @cached_property
    def statuses(self) -> pd.DataFrame:
        """How often an estimator could not do as asked, at some point or for its bandwidth."""
        meanings = POINT_MEANINGS | DATA_SET_MEANINGS

        def rows(tally: Tally) -> Iterator[Any]:
            for index, column in np.argwhere(tally.flagged):
                flag, flagged = FLAGS[column], tally.flagged[index, column]
                tried = tally.scores.tried[index, -1]
                yield self.estimators[index], flagged, tried, flag.name, meanings[flag]

        return self._table(["estimator", "flagged", "replications", "status", "meaning"], rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """At each grid point: the truth, the mean curve, and its bias, variance and MSE.

        If the study judges pointwise intervals, also their ``coverage`` and ``length``.
        """
        import pandas as pd

        built_in = {self.built_in(each)[0]: each for each in reversed(self.criteria)}
        of_intervals = {name: built_in[name] for name in ("coverage", "length") if name in built_in}
        frames = []
        for scenario, tally in self.tallies.items():
            if (truth := self.truth(scenario)) is None:
                continue
            error = tally.curves
            columns = {"estimator": np.array(self.estimators)[:, None], "x": self.grid}
            columns |= {"truth": truth, "mean": truth + error.bias} | error._asdict()
            columns["failed"] = tally.failed[:, None]
            columns |= {name: tally.pointwise(own) for name, own in of_intervals.items()}
            flat = {
                name: np.broadcast_to(each, error.bias.shape).ravel()
                for name, each in columns.items()
            }
            frames.append(pd.DataFrame(self.levels(scenario) | flat))
        usual = ["estimator", "x", "truth", "mean", *PointwiseError._fields, "failed"]
        empty = pd.DataFrame(columns=self.axes + usual)
        return pd.concat(frames or [empty], ignore_index=True)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The least-squares slope of log mean on log n, where there are several n."""
        import pandas as pd

        keys = [name for name in self.axes if name != "n"] + ["estimator", "criterion"]
        coverages = [each for each in self.criteria if self.kind(each) is Kind.COVERAGE]
        usable = (self.summary["mean"] > 0) & ~self.summary["criterion"].isin(coverages)
        several_n, rows = len({each.n for each in self.scenarios}) > 1, []
        for key, group in self.summary[usable & several_n].groupby(keys, sort=False, dropna=False):
            if len(group) > 1:
                centred = np.log(group["n"]) - np.log(group["n"]).mean()
                weights = centred / (centred @ centred)
                # Each n has its own draws, so the errors are independent.
                error = np.linalg.norm(weights * group["std_error"] / group["mean"])
                # What is left of a constant, such as a fixed bandwidth, is rounding.
                slope, error = np.round([weights @ np.log(group["mean"]), error], 12) + 0.0
                rows.append((*key, slope, error, group["failed"].sum()))
        return pd.DataFrame(rows, columns=[*keys, "slope", "std_error", "failed"])

    def to_pandas(self) -> pd.DataFrame:
        """Every replication's scores.

        Returns
        -------
        DataFrame
            The scenario's levels, `estimator`, `criterion`, `replication` and `score`, which is NaN
            where the replication failed.

        Examples
        --------
        >>> import xsmooth as xs
        >>> study = xs.Study(functions=["m1"], estimators={"line": xs.Linear()}, replications=3)
        >>> xs.simulate(study).to_pandas()["criterion"].tolist()
        ['mise', 'mise', 'mise', 'eve', 'eve', 'eve']
        """
        import pandas as pd

        names, numbers, values = [], [np.empty(0, np.int64)], [np.empty(0)]
        for scenario, tally in self.tallies.items():
            scores = self.scores(scenario, self.measures)
            for place, estimator, criterion in self._scored(tally):
                names.append((*self.levels(scenario).values(), estimator, criterion))
                numbers.append(np.flatnonzero(scores[place] != UNSCORED))
                values.append(scores[place][numbers[-1]])
        frame = pd.DataFrame(names, columns=[*self.axes, "estimator", "criterion"])
        frame = frame.take(np.repeat(frame.index, list(map(len, numbers[1:]))))
        found = {"replication": np.concatenate(numbers), "score": np.concatenate(values)}
        return frame.reset_index(drop=True).assign(**found)
