"""The tables of a study's report."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from xsmooth.reports.result import StudyResult
from xsmooth.reports.tables import TextTable, with_error
from xsmooth.studies.scenario import level_text, varying
from xsmooth.studies.scoring.criteria import BUILT_IN, Kind
from xsmooth.studies.summary.ranking import MOST_FAILED, Mark

if TYPE_CHECKING:
    import pandas as pd


def definitions(result: StudyResult) -> dict[str, str]:
    """What each built-in criterion measures."""
    found = {}
    for criterion in (each for each in result.criteria if result.kind(each)):
        name, nominal = result.built_in(criterion)
        found[criterion] = BUILT_IN[name].meaning + (f", nominally {nominal:g}" if nominal else "")
        if name in ("mise", "l1") and "p" in result.axes:
            found[criterion] = found[criterion].replace(" integrated", "") + " at fresh test points"
    return found


def ranking_table(result: StudyResult) -> TextTable:
    def figure(row: Any) -> str:
        if not math.isfinite(row.typical):
            return "failed"
        if result.kind(row.criterion) is Kind.TIME:
            return f"{1000 * row.typical:.3g} ms" if row.typical < 1 else f"{row.typical:.3g} s"
        if math.isfinite(row.distance):
            return f"{with_error(row.distance, row.std_error)} off"
        if math.isfinite(row.ratio):
            return f"{row.ratio:.2f}×" + (f" ± {row.std_error:.2f}" if row.std_error >= 0 else "")
        return with_error(row.typical, row.std_error)

    ranking = result.ranking
    found = {(row.estimator, row.criterion): row for row in ranking.itertuples()}
    count = len(result.scored(result.criteria[0], result.scenarios))
    rows: list[list[str]] = []
    marks: dict[tuple[int, int], Mark] = {}
    for index, name in enumerate(ranking["estimator"].unique()):
        own = [found.get((name, criterion)) for criterion in result.criteria]
        cells = [f"{figure(e)} ({e.place}){'†' if e.failed_in else ''}" if e else "" for e in own]
        rows.append([name, *cells, f"{own[0].best_in} of {count}" if own[0] else ""])
        marks |= {
            (index, j + 1): Mark.BEST for j, each in enumerate(own) if each and each.place == 1
        }
    note = (
        "Places are in brackets, and ± is a standard error. The last column counts the scenarios "
        "in which an estimator is best, or tied with the best."
    )
    if any("×" in cell for row in rows for cell in row[1:]):
        note += " 1.20× is 20% above each scenario's best, as a geometric mean over the scenarios."
    for name in (each for each in result.criteria if result.best(each) != "min"):
        if (best := result.best(name)) == "max":
            note += f" For {name}, more is better."
        else:
            note += f" For {name}, the figure is the mean distance from {best:g}."
    if ranking["failed_in"].any():
        note += (
            f" † In some scenario over {MOST_FAILED:.0%} failed or are missing, so it comes last."
        )
    header = ["estimator", *result.criteria, f"best {result.criteria[0]} in"]
    return TextTable("Ranking", header, rows, range(1, len(header)), note, ranking, marks)


def _own(keys: list[str], frame: pd.DataFrame) -> list[str]:
    """The frame's names for them. See `StudyFrames.levels`."""
    axes = keys.index("estimator")
    return [f"{key}_" if f"{key}_" in frame else key for key in keys[:axes]] + keys[axes:]


def _by_criterion(
    title: str, frame: pd.DataFrame, keys: list[str], note: str, value: str = "mean"
) -> TextTable:
    """A row for each of the ``keys``' values, and a column for each criterion."""
    criteria = list(dict.fromkeys(frame["criterion"]))
    groups: dict[tuple[str, ...], dict[str, tuple[str, int]]] = {}
    columns = frame[[*_own(keys, frame), "criterion", value, "std_error", "failed"]]
    for *key, criterion, figure, error, failed in columns.itertuples(index=False):
        cells = groups.setdefault(tuple(map(level_text, key)), {})
        cells[criterion] = with_error(figure, error), failed
    rows = [
        [
            *key,
            *(cells[name][0] if name in cells else "" for name in criteria),
            f"{max(failed for _, failed in cells.values()):,}",
        ]
        for key, cells in groups.items()
    ]
    header = [*keys, *criteria, "failed"]
    return TextTable(title, header, rows, range(len(keys), len(header)), note, frame)


def summary_table(result: StudyResult) -> TextTable:
    keys = [*varying(result.scenarios), "estimator"]
    note = "Mean ± standard error, over the replications or folds that did not fail."
    return _by_criterion("Mean scores", result.summary, keys, note=note)


def study_tables(result: StudyResult) -> dict[str, TextTable]:
    """Each table, under the name of the result's frame that holds its numbers."""
    keys = [*varying(result.scenarios), "estimator"]

    def plain(title: str, frame: pd.DataFrame, numbers: int, note: str) -> TextTable:
        figures = list(frame.columns[len(result.axes) + 1 :])
        rows = [
            [*map(level_text, row[: len(keys)])]
            + [f"{each:.4g}" if isinstance(each, float) else str(each) for each in row[len(keys) :]]
            for row in frame[_own(keys, frame) + figures].itertuples(index=False)
        ]
        numeric = range(len(keys), len(keys) + numbers)
        return TextTable(title, keys + figures, rows, numeric, note, frame)

    return {
        "ranking": ranking_table(result),
        "summary": summary_table(result),
        "differences": _by_criterion(
            "Paired differences",
            result.differences,
            [*keys, "baseline"],
            note="Estimator minus baseline, on the same draws.",
        ),
        "rates": _by_criterion(
            "Fitted rates",
            result.rates,
            [key for key in keys if key != "n"],
            value="slope",
            note="The slope of log mean on log n, ± its Monte Carlo standard error.",
        ),
        "bandwidths": plain(
            "Chosen bandwidths", result.bandwidths, 5, "From the first 10,000 replications at most."
        ),
        "failures": plain(
            "Failures", result.failures, 3, "Study.draw gives the data of the first that failed."
        ),
        "statuses": plain(
            "Statuses",
            result.statuses,
            2,
            "Fits that departed from the method as asked, at some point or in their bandwidth. "
            "They are scored like the rest.",
        ),
    }
