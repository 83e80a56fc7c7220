"""How to read what could mean two things, and how a column's faults are told."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.cells import as_text


class StrayCellError(InputError):
    """A cell is not of its column's type. A command that can take the column as text says how."""


@dataclass(frozen=True)
class Reading:
    """The user's choices; None leaves one to each column, which settles it or is refused."""

    decimal: str | None = None
    dates: str | None = None
    times: str | None = None
    missing: tuple[str, ...] = ()
    #: Whether 1.234 is a fraction when nothing says otherwise, as in a comma-separated file.
    point_is_decimal: bool = False
    #: Sentences that say how such cells were read.
    notes: list[str] = field(default_factory=list)

    def note(self, cells: pd.Series, sentence: str) -> None:
        self.notes.append(f"In {cells.name!r}, {sentence}")


def about(cells: pd.Series, position: int) -> str:
    cell = as_text(cells.iloc[position])
    return f"Column {cells.name!r}, row {cells.index[position]:,}: {cell[:60]!r}"


def require(cells: pd.Series, passed: np.ndarray | list[bool], problem: str) -> None:
    if not np.all(passed):
        raise StrayCellError(
            f"{about(cells, int(np.argmin(passed)))} {problem}. Correct the cell, or if it stands "
            "for a missing value, declare it with --missing CODE."
        )
