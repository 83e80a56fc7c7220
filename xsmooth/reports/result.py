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
    """A study's scores, as `simulate` and `open_result` return them.

    The first columns of each frame but the ranking name the scenario. A mean leaves out the
    replications that failed, and `std_error` is its Monte Carlo standard error.

    Attributes
    ----------
    summary : DataFrame
        Each estimator's mean scores and bandwidth, with counts of failures.
    differences : DataFrame
        The mean difference between each pair of estimators, on the same draws.
    ranking : DataFrame
        For each criterion, the estimators in order over all scenarios.
    curves : DataFrame
        At each grid point: the truth, the mean curve, its bias, variance and mean squared error,
        and any coverage and length.
    rates : DataFrame
        Slopes of log mean on log n.
    bandwidths : DataFrame
        Quantiles of the bandwidths chosen in the first 10,000 replications.
    failures : DataFrame
        Each estimator that failed: how often, the first such replication, and why.
    statuses : DataFrame
        In how many replications each fit departed from the method as asked.
    machines : DataFrame
        Where each estimator was timed.
    notes : list of str
        What a reader of the means must know.

    Examples
    --------
    >>> import xsmooth as xs
    >>> methods = xs.sweep(xs.Neighbors, k=[1, 9])
    >>> result = xs.simulate(xs.Study(functions=["m1"], estimators=methods, replications=50))
    >>> result.ranking.query("criterion == 'mise'")["estimator"].tolist()
    ['Neighbors(k=9)', 'Neighbors(k=1)']
    """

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
        """For each criterion, the estimators in the order of their `place` over all scenarios.

        `ratio` is to each scenario's best, and `typical` is the score itself. Both are
        geometric means, except for a coverage or scores that are not positive. `best_in` counts
        the scenarios in which it is best or tied. `failed_in` counts those in which over 5% of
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
        """One criterion, with a row for each scenario and a column for each estimator.

        Parameters
        ----------
        criterion : str, optional
            One of the study's, or "bandwidth". By default the first.
        statistic : {"mean", "median"}, default "mean"
            Over the replications.
        relative_to : str, optional
            An estimator, or "best" for each row's. It gives ratios of means, or medians of each
            replication's ratio.
        std_errors : bool, default True
            Whether to print them.
        times : float, default 1
            Multiplies the figures.
        estimators : list of str, optional
            Those to show. By default all.
        **scenarios
            The levels to show, as in `n=100` or `function=["m1", "m2"]`.

        Returns
        -------
        DataFrame
            It prints with standard errors and marks, as do its `to_latex`, `to_markdown` and
            `to_csv`. Its `std_errors`, `marks` and `failed` are frames of the same shape.

        Examples
        --------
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
        """Draw one criterion, with a panel for each scenario or group of scenarios.

        Parameters
        ----------
        criterion : str, optional
            One of the study's, or "bandwidth". By default the first.
        against : str, optional
            "n", "p", "sigma", "snr", a setting of a `sweep`, "seconds", or "x" for the MSE,
            coverage or length at each point. Bars span two standard errors on each side. Without it
            there are box plots, with whiskers to 5% and 95%.
        estimators : list of str, optional
            Those to show. By default all.
        **scenarios
            The levels to show, as in `n=100` or `function=["m1", "m2"]`.

        Returns
        -------
        matplotlib.figure.Figure
            Its `savefig` writes PDF, SVG or PNG.

        Examples
        --------
        >>> from matplotlib import pyplot
        >>> import xsmooth as xs
        >>> methods = xs.sweep(xs.Neighbors, k=[1, 9])
        >>> result = xs.simulate(xs.Study(functions=["m1"], estimators=methods, replications=50))
        >>> figure = result.plot("mise", against="k")
        >>> figure.axes[0].get_xlabel()
        'k'
        >>> pyplot.close(figure)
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
    """Read the results in a study folder, as far as they are finished. Nothing is run or written.

    Parameters
    ----------
    folder : str or Path
        The `out` of `simulate` or of a command. A study may still be running in it.
    hidden : bool, default False
        Also show what its last study left out: other estimators, criteria, scenarios and
        replications, and an estimator's earlier runs, named as in "mine (run 1)".

    Returns
    -------
    StudyResult
        The saved scores, with their tables and figures.

    Examples
    --------
    >>> import tempfile
    >>> import xsmooth as xs
    >>> study = xs.Study(functions=["x1"], estimators={"line": xs.Linear()}, p=2, replications=5)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = xs.simulate(study, out=folder)
    ...     xs.open_result(folder).summary["replications"].tolist()
    [5]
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
