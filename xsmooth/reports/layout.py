"""Which figures a table has, and in which rows and columns."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from xsmooth.reports.tables import TextTable, with_error
from xsmooth.studies.scenario import Scenario, in_words, level_text, varying
from xsmooth.studies.summary.ranking import MOST_FAILED, Mark, Standings


class Labels(NamedTuple):
    """Of rows or of columns: a tuple for each, with its level on each of the ``axes``."""

    axes: list[str]
    levels: list[tuple[Any, ...]]

    @classmethod
    def of_scenarios(cls, scenarios: Sequence[Scenario]) -> Self:
        axes = varying(scenarios)
        return cls(axes, [tuple(map(each.level, axes)) for each in scenarios])

    @classmethod
    def of(cls, axis: str, levels: Sequence[Any]) -> Self:
        return cls([axis], [(each,) for each in levels])

    def crossed(self, inner: "Labels") -> "Labels":
        return Labels(
            self.axes + inner.axes, [a + b for a, b in product(self.levels, inner.levels)]
        )

    def renamed(self, names: Mapping[Any, str]) -> "Labels":
        levels = [
            tuple(names.get(e, e) if isinstance(e, str) else e for e in row) for row in self.levels
        ]
        return self._replace(levels=levels)


class Layout(NamedTuple):
    rows: Labels
    columns: Labels
    #: ``(rows, columns)``
    figures: Standings
    #: Each figure as text.
    cells: np.ndarray

    def transposed(self) -> "Layout":
        figures = Standings(*(each.T for each in self.figures))
        return Layout(self.columns, self.rows, figures, self.cells.T)

    def text(self, title: str, names: Mapping[str, str] = {}) -> TextTable:
        """``names`` replace those of axes and levels."""
        rows, (axes, columns) = self.rows.renamed(names), self.columns
        pairs = [list(zip(axes, each, strict=True)) for each in columns]
        header = [
            *(names.get(each, each) for each in rows.axes),
            *(in_words(e, names) for e in pairs),
        ]
        lines = [
            [*map(level_text, left), *cells]
            for left, cells in zip(rows.levels, self.cells, strict=True)
        ]
        note = ""
        if any("±" in each for each in self.cells.flat):
            kinds = {
                "function": "the Monte Carlo standard error",
                "data": "the standard error over folds",
            }
            note = f"± is {', or '.join(e for k, e in kinds.items() if k in rows.axes + axes)}."
        if self.figures.failed.any():
            note += " † Failed replications are left out; "
            note += f"with over {MOST_FAILED:.0%}, it gets no mark."
        first, marks = len(rows.axes), self.figures.marks
        marked = {(i, first + j): Mark(marks[i, j]) for i, j in np.argwhere(marks).tolist()}
        spans = [(in_words(e[:-1], names), in_words(e[-1:], names)) for e in pairs if e[1:]]
        numeric = range(first, len(header))
        return TextTable(title, header, lines, numeric, note.strip(), None, marked, spans)


def cells_of(found: Standings, errors: bool = True, digits: int | None = None) -> np.ndarray:
    def cell(value: float, error: float, failed: float) -> str:
        if not np.isfinite(value):
            return "failed†" if failed else ""
        if errors or digits is not None:
            text = with_error(value, error if errors else np.nan, digits)
        else:
            text = f"{value:#.3g}".rstrip(".")
        return f"{text}†" if failed else text

    rows = zip(found.values, found.std_errors, found.failed, strict=True)
    return np.array([list(map(cell, *row)) for row in rows], object)
