"""Tables as text, for the page, the terminal, Markdown and LaTeX."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from xsmooth.studies.summary.ranking import Mark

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
    "×": r"$\times$",
    "†": r"$^\dagger$",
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
    #: By row and column: the best, shown bold, and those tied with it, in italics.
    marks: Mapping[tuple[int, int], Mark] = {}

    def _styled(self, escape: Callable[[str], str], best: str, tied: str) -> list[list[str]]:
        """The header and the rows."""
        forms = {Mark.NONE: "{}", Mark.BEST: best, Mark.TIED: tied}
        return [
            [
                forms[self.marks.get((i, j), Mark.NONE)].format(escape(cell))
                for j, cell in enumerate(row)
            ]
            for i, row in enumerate([self.header, *self.rows], start=-1)
        ]

    def plain_rows(self) -> list[list[str]]:
        return self._styled(str, "* {}", "~ {}")[1:]

    def markdown(self) -> str:
        header, *rows = self._styled(markdown_text, "**{}**", "*{}*")
        rule = ["---:" if index in self.numeric else "---" for index in range(len(header))]
        return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])

    def latex(self) -> str:
        styled = self._styled(_latex_cell, r"\textbf{{{}}}", r"\textit{{{}}}")
        header, *rows = (" & ".join(row) + r" \\" for row in styled)
        columns = "".join(
            "r" if index in self.numeric else "l" for index in range(len(self.header))
        )
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline"]
        return "\n".join([*lines, *rows, r"\hline", r"\end{tabular}", ""])


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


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
