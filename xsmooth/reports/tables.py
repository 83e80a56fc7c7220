"""A study's tables as text, for the page, the terminal, Markdown and LaTeX."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, NamedTuple

from xsmooth.studies.result import SCENARIO, StudyResult

if TYPE_CHECKING:
    import pandas as pd

_LATEX = {mark: rf"\{mark}" for mark in "&%$#_{}"} | {mark: f"{{{mark}}}" for mark in "[]*-`'"}
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|#!~&$^:@]|(?<=www)\.", re.IGNORECASE)


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    #: The columns that hold numbers.
    numeric: range
    note: str = ""
    #: The same figures in full, for CSV.
    numbers: pd.DataFrame | None = None

    def markdown(self) -> str:
        header, *rows = (
            [_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in [self.header, *self.rows]
        )
        rule = ["---:" if index in self.numeric else "---" for index in range(len(header))]
        return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])

    def latex(self) -> str:
        def line(row: list[str]) -> str:
            return " & ".join(map(_latex_cell, row)) + r" \\"

        columns = "".join(
            "r" if index in self.numeric else "l" for index in range(len(self.header))
        )
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(self.header), r"\hline"]
        return "\n".join([*lines, *map(line, self.rows), r"\hline", r"\end{tabular}", ""])


def _latex_cell(cell: str) -> str:
    escaped = "".join(_LATEX.get(each, each) for each in cell)
    return re.sub(r"^\{-\}(?=\d)", "$-$", escaped)


def with_error(mean: float, std_error: float) -> str:
    """The standard error to two digits, and the mean to the same place.

    >>> with_error(0.00486267, 4.19e-05), with_error(0.05, 0.0)
    ('0.004863 ± 0.000042', '0.05')
    """
    if not math.isfinite(mean):
        return "none"
    if not 1e-12 * abs(mean) < std_error < math.inf:
        return f"{mean:.4g}"
    places = 1 - math.floor(math.log10(std_error))
    if not 0 <= places <= 9:
        return f"{mean:.3e} ± {std_error:.1e}"
    return f"{mean:.{places}f} ± {std_error:.{places}f}"


def _cell(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def by_criterion(
    title: str, frame: pd.DataFrame, keys: list[str], value: str = "mean", note: str = ""
) -> TextTable:
    """A row for each of the ``keys``' values, and a column for each criterion."""
    criteria = list(dict.fromkeys(frame["criterion"]))
    groups: dict[tuple[object, ...], dict[str, tuple[str, int]]] = {}
    columns = frame[[*keys, "criterion", value, "std_error", "failed"]]
    for *key, criterion, figure, error, failed in columns.itertuples(index=False):
        groups.setdefault(tuple(key), {})[criterion] = with_error(figure, error), failed
    rows = [
        [
            *map(_cell, key),
            *(cells[name][0] if name in cells else "" for name in criteria),
            f"{max(failed for _, failed in cells.values()):,}",
        ]
        for key, cells in groups.items()
    ]
    header = [*keys, *criteria, "failed"]
    return TextTable(title, header, rows, range(len(keys), len(header)), note, frame)


def varying(result: StudyResult) -> list[str]:
    """The columns that tell the scenarios apart."""
    levels = zip(SCENARIO, zip(*result.scenarios, strict=True), strict=True)
    return [name for name, each in levels if name == "function" or len(set(each)) > 1]


def study_tables(result: StudyResult) -> dict[str, TextTable]:
    """Each table, under the name of the result's frame that holds its numbers."""
    keys = [*varying(result), "estimator"]

    def plain(title: str, frame: pd.DataFrame, numbers: int, note: str) -> TextTable:
        figures = list(frame.columns[len(SCENARIO) + 1 :])
        rows = [
            [*map(_cell, row[: len(keys)])]
            + [f"{each:.4g}" if isinstance(each, float) else str(each) for each in row[len(keys) :]]
            for row in frame[keys + figures].itertuples(index=False)
        ]
        numeric = range(len(keys), len(keys) + numbers)
        return TextTable(title, keys + figures, rows, numeric, note, frame)

    return {
        "summary": by_criterion(
            "Mean scores",
            result.summary,
            keys,
            note="Mean ± Monte Carlo standard error, over the replications that did not fail.",
        ),
        "differences": by_criterion(
            "Paired differences",
            result.differences,
            [*keys, "baseline"],
            note="Estimator minus baseline on the same draws: below zero favours the estimator.",
        ),
        "rates": by_criterion(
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
