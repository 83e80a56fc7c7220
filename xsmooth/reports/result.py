"""A study's result as users get it: its frames, and its tables and figures for a paper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice
from xsmooth.studies.arguments import listed
from xsmooth.studies.scenario import Scenario, matching
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.storage.folder import Folder, run_names
from xsmooth.studies.storage.store import Store
from xsmooth.studies.summary import notes, ranking
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.tally import Tally

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from xsmooth.reports.score_table import ScoreTable


class StudyResult(StudyFrames):
    """What `simulate` and `open_result` return. Its frames' first columns name the scenario."""

    def __init__(
        self,
        record: dict[str, Any],
        store: Store,
        remarks: Sequence[str] = (),
        tallied: Mapping[Scenario, Tally] | None = None,
        complete: bool = True,
    ) -> None:
        """``complete`` says that every estimator is meant to have every score."""
        super().__init__(record, store, tallied)
        self._remarks = [*remarks, *(notes.unfinished(self) if complete else ())]

    @property
    def notes(self) -> list[str]:
        """In words, what a reader of the means must know."""
        return self._remarks + notes.notes_on(self)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """For each criterion, the estimators in the order of their ``place`` over all scenarios.

        ``ratio`` is to each scenario's best, and ``typical`` is the score itself. Both are
        geometric means, except for a coverage or scores that are not positive. ``best_in`` counts
        the scenarios in which it is best or tied. ``failed_in`` counts those in which over 5% of
        its replications failed or none were run, which puts it last.
        """
        return ranking.ranking(self)

    def _chosen(self, criterion: str | None, estimators: Any) -> tuple[str, list[int]]:
        criterion = check_choice("criterion", criterion or self.criteria[0], self.measures)
        names = self.estimators if estimators is None else listed("estimators", estimators)
        names = [check_choice("estimators", name, self.estimators) for name in names]
        return criterion, [self.estimators.index(name) for name in dict.fromkeys(names)]

    def table(
        self,
        criterion: str | None = None,
        *,
        statistic: str = "mean",
        relative_to: str | None = None,
        std_errors: bool = True,
        times: float = 1,
        estimators: Sequence[str] | None = None,
        **scenarios: Any,
    ) -> ScoreTable:
        """A data frame with a row for each scenario and a column for each estimator.

        It prints with standard errors and marks, as do its ``to_latex``, ``to_markdown`` and
        ``to_csv``. The ``statistic`` is "mean" or "median". ``relative_to`` names an estimator, or
        else is "best" for each row's: it gives ratios of means, or medians of each replication's
        ratio. ``times`` multiplies the figures. Other keywords choose scenarios, as n=100 does.

        >>> import xsmooth as xs
        >>> methods = xs.sweep(xs.Neighbors, k=[1, 9])
        >>> result = xs.simulate(xs.Study(functions=["m1"], estimators=methods, replications=50))
        >>> result.table("mise", relative_to="best").marks.loc["m1"].tolist()
        ['', 'best']
        """
        from xsmooth.reports.score_table import ScoreTable, text_table

        criterion, chosen = self._chosen(criterion, estimators)
        check_choice("statistic", statistic, ("mean", "median"))
        times = check_between("times", times, 0, 1e100)
        title, reference = f"{statistic.capitalize()} {criterion}", None
        if relative_to is not None:
            check_choice("relative_to", relative_to, [*self.estimators, "best"])
            named = relative_to in self.estimators
            if self.kind(criterion) is Kind.COVERAGE or (criterion == "bandwidth" and not named):
                raise InputError(f"Less {criterion} is not better. Leave relative_to out.")
            reference = self.estimators.index(relative_to) if named else ranking.BEST
            title += f", relative to {relative_to if named else 'the best in each row'}"
        rows, names = matching(self.scenarios, scenarios), [self.estimators[i] for i in chosen]
        found = ranking.standings(
            self, criterion, rows, chosen, median=statistic == "median", reference=reference
        )
        if relative_to is not None and not np.isfinite(found.values).any():
            raise InputError(f"{relative_to!r} has no {criterion} to divide by. Choose another.")
        found = found._replace(values=times * found.values, std_errors=times * found.std_errors)
        if times != 1:
            title += f", times {times:g}"
        return ScoreTable.of(
            text_table(title, rows, names, found, errors=std_errors), rows, names, found
        )

    def plot(
        self,
        criterion: str | None = None,
        against: str | None = None,
        *,
        estimators: Sequence[str] | None = None,
        **scenarios: Any,
    ) -> Figure:
        """A matplotlib figure, whose ``savefig`` writes PDF, SVG or PNG.

        By default it has box plots: the median, the quartiles, and whiskers to 5% and 95%.
        ``against`` is "n", "p", "sigma", "snr", a setting of a `sweep`, "seconds", or "x" for the
        MSE, coverage or length at each point. Bars span two standard errors on each side. Other
        keywords choose scenarios, as n=100 does.
        """
        # pyplot picks a window system, so only this imports it.
        from matplotlib import pyplot

        from xsmooth.reports.study_plots import Plot

        criterion, chosen = self._chosen(criterion, estimators)
        rows = matching(self.scenarios, scenarios)
        return Plot(self, criterion, rows, chosen, pyplot.figure).figure(against)

    def __repr__(self) -> str:
        return "\n".join([self.summary.to_string(index=False, max_rows=60), *self.notes])


def open_result(folder: str | Path, *, hidden: bool = False) -> StudyResult:
    """The results in a study folder, as far as they are finished. Nothing is run or written.

    ``hidden`` adds what its last study left out: other estimators, criteria, scenarios and
    replications, and an estimator's earlier runs, named as in "mine (run 1)".
    """
    store = Folder(Path(folder))
    store.use_record(record := store.read_record())
    if hidden:
        held = record["held"]
        runs = {label: held["estimators"][e][run] for (e, run), label in run_names(held).items()}
        study = record["study"] | {"estimators": runs, "criteria": held["criteria"]}
        record = record | {"study": study, "scenarios": record["held_scenarios"]}
        stops = [task.stop for each in record["scenarios"] for task in store.tasks(Scenario(*each))]
        record["replications"] = max(stops, default=0)
    return StudyResult(record, store, complete=not hidden)
