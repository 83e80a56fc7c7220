"""A table for a paper, as a data frame."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from xsmooth.atomic import write_text
from xsmooth.errors import InputError
from xsmooth.files.csv_output import csv_text
from xsmooth.reports.layout import Labels, Layout
from xsmooth.reports.tables import TextTable, latex_text, markdown_text

MARKS_IN_STYLE = "The best is bold, and those tied with it are in italics."
MARKS_IN_SIGNS = "* is the best, and ~ is tied with it."


def _index(labels: Labels) -> pd.Index:
    levels = pd.DataFrame(labels.levels, columns=labels.axes, dtype=object).infer_objects()
    return levels.set_index(labels.axes).index


class ScoreTable(pd.DataFrame):
    """A frame of numbers that prints and saves with its standard errors and marks.

    ``std_errors``, ``marks`` ("best", "tied" or "") and ``failed`` (a share) are frames of the same
    shape. Whatever is computed from it is a plain frame, and so is it, once changed in place.
    """

    _metadata: ClassVar[list[str]] = ["_text", "_plain", "_shown", "std_errors", "marks", "failed"]

    @classmethod
    def of(cls, text: TextTable, layout: Layout, plain: bool) -> "ScoreTable":
        found, columns = layout.figures, _index(layout.columns)
        simple = layout.columns.axes in (["estimator"], ["criterion"])
        labels = {"index": _index(layout.rows), "columns": list(columns) if simple else columns}
        table = cls(found.values, **labels, copy=True)
        table._text, table._shown = text, pd.DataFrame(found.values, **labels)
        table._plain = plain
        table.std_errors = pd.DataFrame(found.std_errors, **labels)
        table.marks = pd.DataFrame(np.array(["", "tied", "best"])[found.marks], **labels)
        table.failed = pd.DataFrame(found.failed, **labels)
        return table

    def _caption(self, marks: str, title: str | None = None) -> str:
        """A user's ``title`` replaces the table's, unless that tells how the figures were made."""
        own = [] if title and self._plain else [self._text.title]
        title = ". ".join([title.removesuffix("."), *own] if title else own)
        parts = f"{title}.", self._text.note, marks if self._text.marks else ""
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
        caption = self._text.escaped(markdown_text, self._caption(MARKS_IN_STYLE))
        return _saved(path, f"{self._text.markdown()}\n{caption}\n")

    def to_latex(
        self,
        path: Any = None,
        *,
        caption: str | tuple[str, str] | None = None,
        label: str | None = None,
        position: str | None = None,
        booktabs: bool = True,
        errors_below: bool = False,
        **options: Any,
    ) -> str | None:
        """Likewise: a ``tabular``, or with a caption, label or position a whole ``table``.

        The ``caption`` is text, or that and a short one. A key to the marks is added to it.
        """

        def key(title: str | None = None) -> str:
            words = self._caption(MARKS_IN_STYLE, title)
            return words.replace("± is the", "In brackets is the") if errors_below else words

        floated = {"caption": caption, "label": label, "position": position}
        if options or not self._intact:
            return _by_pandas(super().to_latex, path, options | floated)
        needs, body = (
            r"% Needs \usepackage{booktabs}." + "\n",
            self._text.latex(booktabs, errors_below),
        )
        needs = needs if booktabs else ""
        if not any(floated.values()):
            return _saved(path, f"{needs}% {key()}\n{body}")
        if not re.fullmatch(r"[\w:./ +-]*\n[!Hhtbp]*", f"{label or ''}\n{position or ''}"):
            raise InputError('Give a label such as "tab:mise", and a position such as "htbp".')
        title, *short = caption if isinstance(caption, tuple) else [caption]
        words, *short = (self._text.escaped(latex_text, each) for each in [key(title), *short])
        lines = [r"\begin{table}" + (f"[{position}]" if position else ""), r"\centering"]
        lines.append(r"\caption" + "".join(f"[{{{each}}}]" for each in short) + f"{{{words}}}")
        lines += [rf"\label{{{label}}}"] if label else []
        return _saved(path, needs + "\n".join([*lines, body + r"\end{table}", ""]))

    def to_csv(self, path: Any = None, **options: Any) -> str | None:
        """Likewise, with every digit. The standard errors and marks have columns of their own."""
        if options or not self._intact:
            return _by_pandas(super().to_csv, path, options)
        extras = {"std_error": self.std_errors, "mark": self.marks, "failed": self.failed}
        header = self._text.header[self._text.numeric.start :]
        header = list(self.columns) if self.columns.names == [None] else header
        parts = [self._shown.set_axis(header, axis=1)]
        parts += [e.set_axis(header, axis=1).add_suffix(f" {name}") for name, e in extras.items()]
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
