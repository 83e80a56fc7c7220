"""Tables as text, for the page, the terminal, Markdown and LaTeX."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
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
_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma"
_GREEK += " tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_LATEX |= {
    letter: rf"$\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)
}
#: A figure, its error, any power of ten, and any mark of failures.
_WITH_ERROR = re.compile(r"^\(?(\S+) ± ([\d.]+)\)?([^†]*)(†?)$")
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
#: Between dollar signs, where the user has said that those mark mathematics.
_MATH = re.compile(r"(\$[^$]+\$)")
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
    #: If columns come in groups: for each numeric one, its group's name and its own.
    spans: Sequence[tuple[str, str]] = ()
    math: bool = False

    def escaped(self, escape: Callable[[str], str], text: str) -> str:
        parts = _MATH.split(text) if self.math else [text]
        return "".join(each if index % 2 else escape(each) for index, each in enumerate(parts))

    def _styled(self, escape: Callable[[str], str], best: str, tied: str) -> list[list[str]]:
        """The header and the rows."""
        forms = {Mark.NONE: "{}", Mark.BEST: best, Mark.TIED: tied}
        return [
            [
                forms[self.marks.get((i, j), Mark.NONE)].format(self.escaped(escape, cell))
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

    def _with_errors_below(self) -> TextTable:
        """Each row is followed by one of its standard errors, in brackets."""
        rows = []
        for row in self.rows:
            labels, cells = row[: self.numeric.start], row[self.numeric.start :]
            rows.append(labels + [_WITH_ERROR.sub(r"\1\3\4", each) for each in cells])
            rows.append(labels + [_WITH_ERROR.sub(r"(\2\3)", e) if "±" in e else "" for e in cells])
        return self._replace(rows=rows, marks={(2 * i, j): e for (i, j), e in self.marks.items()})

    def latex(self, booktabs: bool = True, errors_below: bool = False) -> str:
        source = self._with_errors_below() if errors_below else self
        header, *rows = source._styled(latex_text, r"\textbf{{{}}}", r"\textit{{{}}}")
        top, middle, end = (
            rf"\{e}rule" if booktabs else r"\hline" for e in ("top", "mid", "bottom")
        )
        first, lines = self.numeric.start, [top]
        if self.spans:
            header[first:] = [self.escaped(latex_text, own) for _, own in self.spans]
            lines += self._spanners(r"\cmidrule(lr)" if booktabs else r"\cline")
        lines += [_latex_row(header), middle]
        grouped = booktabs and len({row[0] for row in self.rows}) < len(self.rows)
        for row, above in zip(rows, [[], *rows], strict=False):
            # A label that only repeats the one above is left out.
            same = sum(row[: i + 1] == above[: i + 1] for i in range(first))
            lines += [r"\addlinespace"] if grouped and above and not same else []
            lines.append(_latex_row([""] * same + row[same:]))
        columns = "".join("r" if index in self.numeric else "l" for index in range(len(header)))
        return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, end, r"\end{tabular}", ""])

    def _spanners(self, rule: str) -> list[str]:
        cells, rules, start = [""] * self.numeric.start, "", self.numeric.start + 1
        for name, members in groupby(self.spans, lambda each: each[0]):
            size = len(list(members))
            cells.append(rf"\multicolumn{{{size}}}{{c}}{{{self.escaped(latex_text, name)}}}")
            rules += f"{rule}{{{start}-{start + size - 1}}}"
            start += size
        return [_latex_row(cells), rules]


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def latex_text(cell: str) -> str:
    escaped = "".join(_LATEX.get(each, each) for each in cell)
    escaped = re.sub(r"^(\(?)\{-\}(?=\d)", r"\1$-$", escaped)
    lowered = str.maketrans(_RAISED, "-0123456789")
    return re.sub(f"[{_RAISED}]+", lambda power: f"$^{{{power[0].translate(lowered)}}}$", escaped)


def power_of_ten(power: int) -> str:
    return "×10" + str(power).translate(str.maketrans("-0123456789", _RAISED))


def with_error(mean: float, std_error: float, places: int | None = None) -> str:
    """By default the standard error to two digits, and the mean to the same place.

    >>> with_error(0.00486267, 4.19e-04), with_error(0.05, 0.0), with_error(1.16e-5, 4.7e-6)
    ('0.00486 ± 0.00042', '0.05', '(1.16 ± 0.47)×10⁻⁵')
    """
    if not math.isfinite(mean):
        return "none"
    if not 1e-12 * abs(mean) < std_error < math.inf:
        digits, _, raised = (f"{mean:.4g}" if places is None else f"{mean:z.{places}f}").partition(
            "e"
        )
        return digits + (raised and power_of_ten(int(raised)))
    if places is not None:
        return f"{mean:z.{places}f} ± {std_error:.{places}f}"
    places = 1 - math.floor(math.log10(std_error))
    if not -3 <= places <= 6:
        power = math.floor(math.log10(max(abs(mean), std_error)))
        scaled = with_error(mean / 10**power, std_error / 10**power, places + power)
        return f"({scaled}){power_of_ten(power)}"
    return with_error(mean, std_error, max(places, 0))
