"""A study's results, as tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.criteria.window import MOST_POINTS
from xsmooth.errors import InputError
from xsmooth.status import DATA_SET_MEANINGS, POINT_MEANINGS
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.store import RECORD, Folder, Store
from xsmooth.studies.tally import FLAGS, QUANTILES, Tally

if TYPE_CHECKING:
    import pandas as pd

SCENARIO = list(Scenario._fields)
_FIGURE = ["criterion", "mean", "std_error", "replications", "failed"]
#: A good fit's MISE is about 1% of the truth's variance, so the grid must miss far less.
_COARSE = 1e-3


class StudyResult:
    """Each table is a pandas frame whose first columns name the scenario.

    A mean is over the ``replications`` less the ``failed`` ones, and ``std_error`` is its Monte
    Carlo standard error.
    """

    def __init__(self, record: dict[str, Any], store: Store, remarks: Sequence[str] = ()) -> None:
        #: The study, its seed, and the versions and backends that ran it.
        self.record, self._remarks = record, remarks
        self._store, study = store, record["study"]
        self.estimators, self.criteria = list(study["estimators"]), list(study["criteria"])
        axes = (study[name] for name in ("functions", *SCENARIO[1:]))
        self.scenarios = [Scenario(*levels) for levels in product(*axes)]
        self.grid = np.linspace(study["interval"][0], study["interval"][1], study["grid"])
        self.tallies = {}
        for index, scenario in enumerate(self.scenarios):
            tally = Tally(len(self.estimators), len(self.criteria), len(self.grid))
            for _, chunk in store.finished(index, record["replications"]):
                if (chunk.scores.shape[:2], chunk.sums.shape[2]) != (
                    tally.scores.count.shape,
                    len(self.grid),
                ):
                    raise InputError(
                        f"The chunks do not have the estimators, criteria and grid of {RECORD}. "
                        "Delete that file, and run the study that made them in its folder."
                    )
                tally.add(chunk)
            self.tallies[scenario] = tally

    def _table(self, columns: list[str], rows: Callable[[Tally], Iterator[Any]]) -> pd.DataFrame:
        import pandas as pd

        found = [(*key, *row) for key, tally in self.tallies.items() for row in rows(tally)]
        return pd.DataFrame(found, columns=SCENARIO + columns)

    def _scored(self, tally: Tally) -> Iterator[tuple[tuple[int, int], str, str]]:
        """The place and names of each score; a bandwidth only for estimators that have one."""
        for place in np.ndindex(len(self.estimators), len(self.criteria) + 1):
            if place[1] < len(self.criteria) or tally.scores.count[place]:
                names = self.estimators[place[0]], [*self.criteria, "bandwidth"][place[1]]
                yield (place[0], place[1]), *names

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each estimator's mean scores and bandwidth. ``extended`` counts curves held level."""

        def rows(tally: Tally) -> Iterator[Any]:
            scores, total = tally.scores, tally.replications
            figures = scores.mean, scores.std_error, total + 0 * scores.count, total - scores.count
            for place, *names in self._scored(tally):
                yield *names, *(each[place] for each in figures), tally.extended[place[0]]

        return self._table(["estimator", *_FIGURE, "extended"], rows)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """``estimator`` minus ``baseline`` on the same draws, where neither failed."""

        def rows(tally: Tally) -> Iterator[Any]:
            found, total = tally.differences, tally.replications
            figures = found.mean, found.std_error, total + 0 * found.count, total - found.count
            for place in np.ndindex(found.count.shape):
                names = (self.estimators[side[place[0]]] for side in tally.pairs)
                yield *names, self.criteria[place[1]], *(each[place] for each in figures)

        return self._table(["estimator", "baseline", *_FIGURE], rows)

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
                failed = tally.replications - tally.scores.count[index, :-1].min()
                yield self.estimators[index], failed, tally.replications, *first

        return self._table(["estimator", "failed", "replications", "first", "reason"], rows)

    @cached_property
    def statuses(self) -> pd.DataFrame:
        """How often an estimator could not do as asked, at some point or for its bandwidth."""
        meanings = POINT_MEANINGS | DATA_SET_MEANINGS

        def rows(tally: Tally) -> Iterator[Any]:
            for index, column in np.argwhere(tally.flagged):
                flag, counts = FLAGS[column], (tally.flagged[index, column], tally.replications)
                yield self.estimators[index], *counts, flag.name, meanings[flag]

        return self._table(["estimator", "flagged", "replications", "status", "meaning"], rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """At each grid point: the truth, the mean curve, and its bias, variance and MSE."""
        import pandas as pd

        def frame(scenario: Scenario, tally: Tally) -> pd.DataFrame:
            truth, error = np.array(self.record["truths"][scenario.function]), tally.curves
            columns = {"estimator": np.array(self.estimators)[:, None], "x": self.grid}
            columns |= {"truth": truth, "mean": truth + error.bias} | error._asdict()
            columns["failed"] = tally.failed[:, None]
            flat = {
                name: np.broadcast_to(each, error.bias.shape).ravel()
                for name, each in columns.items()
            }
            return pd.DataFrame(scenario._asdict() | flat)

        return pd.concat([frame(*each) for each in self.tallies.items()], ignore_index=True)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The least-squares slope of log mean on log n, where there are several n."""
        import pandas as pd

        keys = [name for name in SCENARIO if name != "n"] + ["estimator", "criterion"]
        rows = []
        for key, group in self.summary[self.summary["mean"] > 0].groupby(keys, sort=False):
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
        """One row for each replication, estimator and criterion; a failed ``score`` is NaN."""
        import pandas as pd

        frames = []
        for index, (scenario, tally) in enumerate(self.tallies.items()):
            chunks = self._store.finished(index, tally.replications)
            empty = np.empty((*tally.scores.count.shape, 0))
            scores = np.concatenate([empty, *(chunk.scores for _, chunk in chunks)], axis=2)
            for place, estimator, criterion in self._scored(tally):
                names = scenario._asdict() | {"estimator": estimator, "criterion": criterion}
                values = {"replication": np.arange(scores.shape[2]), "score": scores[place]}
                frames.append(pd.DataFrame(names | values))
        return pd.concat(frames, ignore_index=True)

    @property
    def notes(self) -> list[str]:
        """In words, what a reader of the means must know."""
        tallies, notes = self.tallies.values(), list(self._remarks)
        total = sum(each.replications for each in tallies)
        if total < (planned := self.record["replications"] * len(tallies)):
            notes.append(f"Unfinished: these are {total:,} of {planned:,} replications.")
        shares = self.record.get("unresolved", {})
        if coarse := [f"{name} ({each:.1%})" for name, each in shares.items() if each > _COARSE]:
            notes.append(
                f"The grid of {len(self.grid):,} points is too coarse for some functions, so their "
                "scores depend on where it falls. Lines between its points miss this much of the "
                f"variance: {', '.join(coarse)}. Raise grid=, up to {MOST_POINTS:,}."
            )
        for name, rows in self.failures.groupby("estimator", sort=False):
            notes.append(
                f"{name} failed in {rows['failed'].sum():,} of {total:,} replications, which "
                f"its means leave out. First reason: {rows['reason'].iloc[0]}"
            )
        extended = zip(self.estimators, np.sum([each.extended for each in tallies], 0), strict=True)
        if listed := ", ".join(f"{name} in {count:,}" for name, count in extended if count):
            notes.append(
                "Curves that stopped short of the interval's ends, beyond their data, were "
                f"continued level: {listed} of {total:,} replications."
            )
        for meaning, rows in self.statuses.groupby("meaning", sort=False):
            counts = rows.groupby("estimator", sort=False)["flagged"].sum()
            listed = ", ".join(f"{name} in {count:,}" for name, count in counts.items())
            notes.append(f"For {listed} of {total:,} replications, {meaning}.")
        return notes

    def __repr__(self) -> str:
        return "\n".join([self.summary.to_string(index=False, max_rows=60), *self.notes])


def open_result(folder: str | Path) -> StudyResult:
    """The results in a study folder, as far as they are finished. Nothing is run or written."""
    store = Folder(Path(folder))
    return StudyResult(store.read_record(), store)
