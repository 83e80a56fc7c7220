"""A study's result as users get it: its frames, and its tables and figures for a paper."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_choice
from xsmooth.reports.table_request import TableRequest, measures_at
from xsmooth.studies.arguments import listed
from xsmooth.studies.scenario import Scenario, matching
from xsmooth.studies.storage.folder import Folder, run_names
from xsmooth.studies.storage.store import Store
from xsmooth.studies.summary import notes, ranking
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.measures import POINTWISE, AtPoint, Measure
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
        Each estimator's mean scores, bandwidth and extras, with counts of failures.
    differences : DataFrame
        The mean difference between each pair of estimators, on the same draws.
    ranking : DataFrame
        For each criterion, the estimators in order over all scenarios.
    curves : DataFrame
        At each grid point: the truth, the mean curve, its bias, variance and mean squared error,
        and any coverage and length.
    points : DataFrame
        At each of the study's points `at`: the bias, variance, mean squared error, coverage and
        length, each with its standard error.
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

        The place goes by `ratio`, the geometric mean of the ratios to each scenario's best. For a
        score that should be near a number, it goes by the mean `distance` from that; and for
        rejections or scores that are not positive, by the mean score, `typical`. `std_error` is
        that of whichever it goes by. `best_in` counts the scenarios in which the estimator is
        best or tied. `failed_in` counts those in which over 5% of
        its replications failed or none were run, which puts it last.
        """
        return ranking.ranking(self)

    def _chosen(self, estimators: Any) -> list[int]:
        names = self.estimators if estimators is None else listed("estimators", estimators)
        names = [check_choice("estimators", name, self.estimators) for name in names]
        return [self.estimators.index(name) for name in dict.fromkeys(names)]

    def table(
        self,
        criterion: str | Sequence[str] | None = None,
        *,
        at: float | Sequence[float] | None = None,
        statistic: str = "mean",
        relative_to: str | None = None,
        within: bool = False,
        std_errors: bool = True,
        times: float | Mapping[str, float] = 1,
        digits: int | Mapping[str, int] | None = None,
        transposed: bool = False,
        names: Mapping[str, str] | None = None,
        math: bool = False,
        estimators: Sequence[str] | None = None,
        **scenarios: Any,
    ) -> ScoreTable:
        """One criterion, with a row for each scenario and a column for each estimator.

        Parameters
        ----------
        criterion : str or list of str, optional
            One of the study's, "bandwidth", "p_value" or an extra; by default the first. At the
            study's points: "bias", "variance", "mse", "coverage" or "length". A list gives a
            column for each, and a row for each estimator.
        at : float or list of float, optional
            Some of the study's points. By default all, for what is known only there.
        statistic : {"mean", "median"}, default "mean"
            Over the replications.
        relative_to : str, optional
            An estimator, or "best" for each row's. It gives ratios of means, or medians of each
            replication's ratio.
        within : bool, default False
            With `relative_to`, gives the mean of each replication's ratio.
        std_errors : bool, default True
            Whether to print them.
        times : float or dict, default 1
            Multiplies the figures, or those of the criteria that it names.
        digits : int or dict, optional
            Decimal places, likewise. By default a standard error has two significant digits.
        transposed : bool, default False
            Exchanges rows and columns.
        names : dict, optional
            What to print in place of the names of estimators, criteria, functions or axes.
        math : bool, default False
            Whether text between dollar signs in names and captions is LaTeX's mathematics.
        estimators : list of str, optional
            Those to show. By default all.
        **scenarios
            The levels to show, as in `n=100` or `function=["m1", "m2"]`.

        Returns
        -------
        DataFrame
            It prints with standard errors and marks, as do its `to_latex`, `to_markdown` and
            `to_csv`. Its `std_errors`, `marks` and `failed` are frames of the same shape.
            `to_latex` takes a `caption`, a `label`, a `position`, `booktabs=False`, and
            `errors_below=True` for a narrow table.

        Examples
        --------
        >>> import xsmooth as xs
        >>> methods = xs.sweep(xs.Neighbors, k=[1, 9])
        >>> result = xs.simulate(xs.Study(functions=["m1"], estimators=methods, replications=50))
        >>> result.table("mise", relative_to="best").marks.loc["m1"].tolist()
        ['', 'best']
        """
        from xsmooth.reports.score_table import ScoreTable

        shown = _checked_names(names)
        options = statistic, relative_to, within, std_errors, times, digits
        request = TableRequest(self, self._chosen(estimators), *options)
        criteria = listed("criterion", self.criteria[0] if criterion is None else criterion)
        measures, long = measures_at(self, criteria, at), not isinstance(criterion, str | None)
        layout = request.layout(criteria, measures, matching(self.scenarios, scenarios), long)
        title = request.title(criteria, shown, pointwise="x" in layout.rows.axes)
        layout = layout.transposed() if transposed else layout
        return ScoreTable.of(
            layout.text(title, shown)._replace(math=math), layout, request.is_plain
        )

    def plot(
        self,
        criterion: str | None = None,
        against: str | None = None,
        *,
        at: float | None = None,
        ax: Any = None,
        names: Mapping[str, str] | None = None,
        math: bool = False,
        estimators: Sequence[str] | None = None,
        **scenarios: Any,
    ) -> Figure:
        """Draw one criterion, with a panel for each scenario or group of scenarios.

        Parameters
        ----------
        criterion : str, optional
            Any one that `table` takes. By default the first.
        against : str, optional
            "n", "p", "sigma", "snr", "quantile", a parameter, a setting of a `sweep`, "seconds",
            or "x" for the bias, variance, MSE, coverage or length at each point. Bars and bands
            span two standard errors on each side. Without it there are box plots, with whiskers to
            5% and 95%, and the mean beneath.
        at : float, optional
            One of the study's points.
        ax : Axes or array of Axes, optional
            One for each panel, to draw in. By default those of a new figure.
        names : dict, optional
            As in `table`.
        math : bool, default False
            Whether text between dollar signs in names is mathematics.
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
        from xsmooth.reports.study_plots import Plot

        name = self.criteria[0] if criterion is None else criterion
        if against == "x" and at is None and name in POINTWISE and name not in self.measures:
            measure: Measure = AtPoint(name, np.nan)
        else:
            (measure,), *others = measures_at(self, [name], at)
            if others:
                raise InputError(f"Choose one of the points {self.at} with at, or plot against x.")
        rows = matching(self.scenarios, scenarios)
        plot = Plot(
            self,
            measure,
            self.scored(measure, rows) or rows,
            self._chosen(estimators),
            _checked_names(names),
            math,
        )
        if ax is not None:
            return plot.drawn_in(list(np.ravel(ax)), against)
        # pyplot picks a window system, so only this imports it.
        from matplotlib import pyplot

        return plot.figure(against, pyplot.figure)

    def __repr__(self) -> str:
        return "\n".join([self.summary.to_string(index=False, max_rows=60), *self.notes])


def _checked_names(names: Any) -> Mapping[str, str]:
    names = {} if names is None else names
    texts = names.values() if isinstance(names, Mapping) else [None]
    if not all(isinstance(each, str) and each.isprintable() for each in texts):
        raise InputError(f"names must map names to printable text; got {names!r:.80}.")
    return names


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
        study["at"] = held.get("at", [])
        record = record | {"study": study, "scenarios": record["held_scenarios"]}
        drawn = [each for each in map(Scenario.read, record["scenarios"]) if not each.data]
        record["replications"] = max((t.stop for e in drawn for t in store.tasks(e)), default=0)
    return StudyResult(record, store, complete=not hidden)
