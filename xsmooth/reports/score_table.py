"""One criterion as a table for a paper: scenarios down, estimators across."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from xsmooth.atomic import write_text
from xsmooth.errors import InputError
from xsmooth.files.csv_output import csv_text
from xsmooth.reports.tables import TextTable, markdown_text, with_error
from xsmooth.studies.scenario import Scenario, level_text, varying
from xsmooth.studies.summary.ranking import MOST_FAILED, Mark, Standings

MARKS_IN_STYLE = "The best is bold, and those tied with it are in italics."
MARKS_IN_SIGNS = "* is the best, and ~ is tied with it."


def text_table(
    title: str,
    scenarios: Sequence[Scenario],
    estimators: Sequence[str],
    found: Standings,
    *,
    errors: bool = True,
    transposed: bool = False,
) -> TextTable:
    """If ``transposed``, the estimators run down."""

    def cell(value: float, error: float, failed: float) -> str:
        if not np.isfinite(value):
            return "failed†" if failed else ""
        text = with_error(value, error) if errors else f"{value:#.3g}".rstrip(".")
        return f"{text}†" if failed else text

    figures = zip(found.values, found.std_errors, found.failed, strict=True)
    cells = np.array([list(map(cell, *row)) for row in figures], dtype=object)
    axes, marks = varying(scenarios), found.marks
    header = [*axes, *estimators]
    labels = [[level_text(getattr(each, axis)) for axis in axes] for each in scenarios]
    if transposed:
        header = ["estimator", *(each.in_words(axes) for each in scenarios)]
        labels, cells, marks = [[name] for name in estimators], cells.T, marks.T
    rows, first = [[*left, *row] for left, row in zip(labels, cells, strict=True)], len(labels[0])
    note = "± is the Monte Carlo standard error." if any("±" in e for e in cells.flat) else ""
    if found.failed.any():
        note += (
            f" † Failed replications are left out; with over {MOST_FAILED:.0%}, it gets no mark."
        )
    marked = {(i, first + j): Mark(marks[i, j]) for i, j in np.argwhere(marks).tolist()}
    return TextTable(title, header, rows, range(first, len(header)), note.strip(), None, marked)


class ScoreTable(pd.DataFrame):
    """A frame of numbers that prints and saves with its standard errors and marks.

    ``std_errors``, ``marks`` ("best", "tied" or "") and ``failed`` (a share) are frames of the same
    shape. Whatever is computed from it is a plain frame, and so is it, once changed in place.
    """

    _metadata: ClassVar[list[str]] = ["_text", "_shown", "std_errors", "marks", "failed"]

    @classmethod
    def of(
        cls, text: TextTable, scenarios: Sequence[Scenario], names: Sequence[str], found: Standings
    ) -> "ScoreTable":
        axes = varying(scenarios)
        levels = pd.DataFrame(scenarios, dtype=object)[axes].infer_objects()
        labels = {"index": levels.set_index(axes).index, "columns": list(names)}
        table = cls(found.values, **labels, copy=True)
        table._text, table._shown = text, pd.DataFrame(found.values, **labels)
        table.std_errors = pd.DataFrame(found.std_errors, **labels)
        table.marks = pd.DataFrame(np.array(["", "tied", "best"])[found.marks], **labels)
        table.failed = pd.DataFrame(found.failed, **labels)
        return table

    def _caption(self, marks: str) -> str:
        parts = f"{self._text.title}.", self._text.note, marks if self._text.marks else ""
        return " ".join(filter(None, parts))

    @property
    def _intact(self) -> bool:
        return self._shown.equals(self) and self._shown.index.names == self.index.names

    def __repr__(self) -> str:
        if not self._intact:
            return super().__repr__()
        frame = pd.DataFrame(self._text.plain_rows(), columns=self._text.header)
        return f"{frame.to_string(index=False)}\n{self._caption(MARKS_IN_SIGNS)}"

    def _repr_html_(self) -> str | None:
        return None if self._intact else super()._repr_html_()

    def _repr_markdown_(self) -> str | None:
        return self.to_markdown() if self._intact else None

    def to_markdown(self, path: Any = None, **options: Any) -> str | None:
        """The text, or None once it is saved at ``path``. With ``options``, it is pandas' own."""
        if options or not self._intact:
            return _by_pandas(super().to_markdown, path, options)
        caption = markdown_text(self._caption(MARKS_IN_STYLE))
        return _saved(path, f"{self._text.markdown()}\n{caption}\n")

    def to_latex(self, path: Any = None, **options: Any) -> str | None:
        """Likewise: a ``tabular`` that needs no package, after a comment that explains it."""
        if options or not self._intact:
            return _by_pandas(super().to_latex, path, options)
        return _saved(path, f"% {self._caption(MARKS_IN_STYLE)}\n{self._text.latex()}")

    def to_csv(self, path: Any = None, **options: Any) -> str | None:
        """Likewise, with every digit. The standard errors and marks have columns of their own."""
        if options or not self._intact:
            return _by_pandas(super().to_csv, path, options)
        extras = {"std_error": self.std_errors, "mark": self.marks, "failed": self.failed}
        parts = [self._shown, *(each.add_suffix(f" {name}") for name, each in extras.items())]
        return _saved(path, csv_text(pd.concat(parts, axis=1).reset_index(allow_duplicates=True)))


def _by_pandas(write: Callable[..., str | None], path: Any, options: dict[str, Any]) -> str | None:
    """The ``options`` may give the path under pandas' own name for it."""
    return write(**options) if path is None else write(path, **options)


def _saved(path: Any, text: str) -> str | None:
    if path is None:
        return text
    if hasattr(path, "write"):
        path.write(text)
    elif not Path(path).parent.is_dir():
        raise InputError(f"There is no folder {str(Path(path).parent)!r}. Create it first.")
    else:
        write_text(Path(path), text)
    return None
