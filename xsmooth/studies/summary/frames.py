"""A study's results, as tables."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError
from xsmooth.status import DATA_SET_MEANINGS, POINT_MEANINGS
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import UNSCORED
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.summary.means import RunningMean
from xsmooth.studies.summary.measures import POINTWISE, AtPoint, Measured
from xsmooth.studies.summary.tally import FLAGS, QUANTILES, Tally

if TYPE_CHECKING:
    import pandas as pd

_FIGURE = ["criterion", "mean", "std_error", "replications", "failed"]


class StudyFrames(Measured):
    """Each table is a pandas frame whose first columns name the scenario.

    A mean is over the ``replications`` less the ``failed`` ones, and ``std_error`` is its Monte
    Carlo standard error. A time has none, as it is measured for a batch.
    """

    def levels(self, scenario: Scenario, beside: Collection[str] = ()) -> dict[str, Any]:
        """The scenario's value on each of the `axes`. One named as a column ``beside`` gets a _."""
        return {f"{e}_" if e in beside else e: scenario.level(e) for e in self.axes}

    def _table(self, columns: list[str], rows: Callable[[Tally], Iterator[Any]]) -> pd.DataFrame:
        import pandas as pd

        found = []
        for scenario, tally in self.tallies.items():
            levels = self.levels(scenario).values()
            found += [(*levels, *row) for row in rows(tally)]
        return pd.DataFrame(found, columns=[*self.levels(self.scenarios[0], columns), *columns])

    def _scored(self, tally: Tally) -> Iterator[tuple[int, str]]:
        """Each estimator's index and measures; an extra only for estimators that have it."""
        for index, (name, means) in product(range(len(self.estimators)), tally.means.items()):
            if (means.scores.tried if name in self.criteria else means.scores.count)[index]:
                yield index, name

    def _figures(self, measure: str, means: RunningMean) -> np.ndarray:
        errors = means.std_error * (np.nan if self.kind(measure) is Kind.TIME else 1)
        return np.array([means.mean, errors, means.tried, means.tried - means.count], object).T

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each estimator's mean scores and extras. ``extended`` counts curves held level."""

        def rows(tally: Tally) -> Iterator[Any]:
            figures = {name: self._figures(name, e.scores) for name, e in tally.means.items()}
            for index, name in self._scored(tally):
                yield self.estimators[index], name, *figures[name][index], tally.extended[index]

        return self._table(["estimator", *_FIGURE, "extended"], rows)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """``estimator`` minus ``baseline`` on the same draws, where neither failed."""

        def rows(tally: Tally) -> Iterator[Any]:
            figures = {e: self._figures(e, tally.means[e].differences) for e in self.criteria}
            for index, names in enumerate(combinations(self.estimators, 2)):
                for name in self.criteria:
                    if tally.means[name].differences.tried[index]:
                        yield *names, name, *figures[name][index]

        return self._table(["estimator", "baseline", *_FIGURE], rows)

    @cached_property
    def points(self) -> pd.DataFrame:
        """At each of the study's chosen points: the bias, variance, MSE, coverage and length."""
        import pandas as pd

        columns = ["estimator", "x", *(e + end for e in POINTWISE for end in ("", "_std_error"))]
        columns, frames = [*columns, "failed"], []
        for scenario, x in product(self.scored(AtPoint("bias", 0), self.scenarios), self.at):
            means = [self.means(scenario, AtPoint(name, x)).scores for name in POINTWISE]
            figures = [figure for each in means for figure in (each.mean, each.std_error)]
            failed = np.max([each.tried - each.count for each in means], axis=0)
            own = dict(zip(columns, [self.estimators, x, *figures, failed], strict=True))
            frames.append(pd.DataFrame(self.levels(scenario, columns) | own))
        empty = pd.DataFrame(columns=[*self.levels(self.scenarios[0], columns), *columns])
        return pd.concat(frames or [empty], ignore_index=True)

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
                scores = [tally.means[name].scores for name in self.criteria]
                failed = max(each.tried[index] - each.count[index] for each in scores)
                failed = max(failed, tally.failed[index])
                yield self.estimators[index], failed, tally.fitted[index], *first

        return self._table(["estimator", "failed", "replications", "first", "reason"], rows)

    @cached_property
    def statuses(self) -> pd.DataFrame:
        """How often an estimator could not do as asked, at some point or for its bandwidth."""
        meanings = POINT_MEANINGS | DATA_SET_MEANINGS

        def rows(tally: Tally) -> Iterator[Any]:
            for index, column in np.argwhere(tally.flagged):
                flag, flagged = FLAGS[column], tally.flagged[index, column]
                tried = tally.fitted[index]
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
            for name, own in of_intervals.items():
                pointwise = tally.pointwise(own, of_shares=name == "coverage")
                columns[name], columns[f"{name}_std_error"] = pointwise
            flat = {
                name: np.broadcast_to(each, error.bias.shape).ravel()
                for name, each in columns.items()
            }
            frames.append(pd.DataFrame(self.levels(scenario, flat) | flat))
        usual = ["estimator", "x", "truth", "mean", *PointwiseError._fields, "failed"]
        empty = pd.DataFrame(columns=self.axes + usual)
        return pd.concat(frames or [empty], ignore_index=True)

    def has_rate(self, measure: str) -> bool:
        """Whether it may go as a power of n."""
        return self.best(measure) == "min" or measure == "bandwidth"

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The least-squares slope of log mean on log n, where there are several n."""
        import pandas as pd

        keys = [name for name in self.axes if name != "n"] + ["estimator", "criterion"]
        falling = [each for each in self.measures if self.has_rate(each)]
        usable = (self.summary["mean"] > 0) & self.summary["criterion"].isin(falling)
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
        keys = ["slope_" if key == "slope" else key for key in keys]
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
            scores = {name: self.scores(scenario, name) for name in tally.means}
            for index, name in self._scored(tally):
                names.append((*self.levels(scenario).values(), self.estimators[index], name))
                numbers.append(np.flatnonzero(scores[name][index] != UNSCORED))
                values.append(scores[name][index, numbers[-1]])
        axes = self.levels(self.scenarios[0], ["score"])
        frame = pd.DataFrame(names, columns=[*axes, "estimator", "criterion"])
        frame = frame.take(np.repeat(frame.index, list(map(len, numbers[1:]))))
        found = {"replication": np.concatenate(numbers), "score": np.concatenate(values)}
        return frame.reset_index(drop=True).assign(**found)
