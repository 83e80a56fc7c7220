"""The one reader of users' tables: CSV, TSV and Excel, as people save them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from xsmooth.errors import InputError, check_choice, suggestion
from xsmooth.files.cells import tidy
from xsmooth.files.columns import Notation, typed, usual_decimal
from xsmooth.files.header import header_position
from xsmooth.files.labels import labels
from xsmooth.files.rows import OPENING_ROWS, Rows, open_rows

MOST_CELLS = 100_000_000
DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = ("day-first", "month-first")
_CELLS_AT_ONCE = 100_000
_SUMMARY = re.compile(
    r"(?:(?:grand|sub)?[ -]*totals?|sum|mean|average|summe|gesamt)\s*(?:\(.*\))?[:*]*",
    re.IGNORECASE,
)
_TEXT = np.dtypes.StringDType()


@dataclass(frozen=True)
class Selection:
    """The complete rows of some columns."""

    #: In the order asked for, named as in the file and indexed by their row in it. Each holds
    #: float64, datetime64, timedelta64 (times of day and durations) or text.
    columns: tuple[pd.Series, ...]
    #: How many rows had a missing value in one of these columns.
    left_out: int
    #: Sentences for the user: the rows left out, and anything else about the reading.
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """A file's cells as text. `select` gives them their types."""

    #: The header as written; a column without a name has ``""``.
    header: tuple[str, ...]
    _cells: np.ndarray
    _row_numbers: np.ndarray
    _above: list[list[str]]
    _notation: Notation
    _notes: tuple[str, ...]

    def find(self, name: str) -> str:
        """The file's spelling of the column ``name``, which may be in any letter case."""
        names = list(filter(None, self.header))
        found = [tidy(name)] * names.count(tidy(name))
        found = found or [each for each in names if _key(each) == _key(name)]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name!r}. Rename all but one.")
        if found:
            return found[0]
        for number, row in enumerate(self._above, 1):
            if _key(name) in map(_key, filter(None, row)):
                raise InputError(
                    f"{name!r} is in row {number}, but row {len(self._above) + 1} is the last row "
                    "of words above the data. If it holds units or notes, delete it."
                )
        listed = ", ".join(map(repr, names[:100])) + ", ..." * (len(names) > 100)
        problem = f"There is no column {name!r}. The columns are {listed}.{suggestion(name, names)}"
        raise InputError(" ".join([problem, *self._notes]))

    def unnamed(self) -> list[int]:
        """The columns, counted from 1, that have values but no name."""
        blank = (i for i, name in enumerate(self.header) if not name)
        return [i + 1 for i in blank if np.any(self._cells[:, i] != "")]

    def select(self, names: Sequence[str], *, as_text: Collection[str] = ()) -> Selection:
        """The columns ``names``, without the rows in which any of them is missing.

        Those also in ``as_text``, such as group labels, stay text.
        """
        kept_as_text = {self.find(name) for name in as_text}
        columns, notes = [], list(self._notes)
        for name in map(self.find, names):
            texts = self._cells[:, self.header.index(name)].astype(object)
            cells = pd.Series(texts, self._row_numbers, dtype=object, name=name)
            is_text = name in kept_as_text
            columns.append(labels(cells, notes) if is_text else typed(cells, self._notation, notes))
            if columns[-1].empty:
                raise InputError(f"Column {name!r} has no values. Fill it in, or do without it.")
        present = [np.isin(self._row_numbers, column.index) for column in columns]
        complete = np.logical_and.reduce(present)
        gaps = ", ".join(
            f"{column.name!r} in {np.sum(~has):,}"
            for column, has in zip(columns, present, strict=True)
            if not has.all()
        )
        if not complete.any():
            raise InputError(f"Every row has a missing value ({gaps}). Use fewer columns.")
        left_out = int(np.sum(~complete))
        note = f"Left out {left_out:,} of {complete.size:,} rows for missing values ({gaps})."
        return Selection(
            tuple(column[complete[has]] for column, has in zip(columns, present, strict=True)),
            left_out,
            (*dict.fromkeys(notes), *[note] * (left_out > 0)),
        )


def read_table(
    path: str | Path,
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a UTF-8 text table or an ``.xlsx`` workbook of up to 500 MB and 100 million cells.

    The separator and the header row are found from the file. ``decimal`` ("point" or "comma")
    and ``dates`` ("day-first" or "month-first") are needed only where the file could mean either;
    commands offer all three options through `xsmooth.cli.table_options`.

    >>> from importlib.resources import files
    >>> table = read_table(files("xsmooth.datasets") / "blood-pressure.csv")
    >>> age, pressure = table.select(["AGE", "sbp"]).columns
    >>> age.name, len(age), float(pressure.max())
    ('age', 30, 220.0)
    """
    mark = decimal and DECIMAL_MARKS[check_choice("--decimal", decimal, DECIMAL_MARKS)]
    order = dates and check_choice("--dates", dates, DATE_ORDERS)
    with open_rows(Path(path), sheet) as rows:
        opening = list(islice(rows.cells, OPENING_ROWS))
        position = header_position(opening)
        header = tuple(map(tidy, opening[position]))
        body = rows._replace(cells=chain(opening[position + 1 :], rows.cells))
        blocks = list(_blocks(body, len(header), first_number=position + 2))
    if not sum(len(numbers) for numbers, _ in blocks):
        raise InputError(f"The file has column names in row {position + 1}, but no data below.")
    numbers, cells = (np.concatenate(each) for each in zip(*blocks, strict=True))
    _refuse_summary_row(cells, numbers)
    usual = usual_decimal(cells[:1000].ravel()[:_CELLS_AT_ONCE].tolist())
    notation = Notation(mark, usual, rows.separator in {",", None}, order)
    return Table(header, cells, numbers, opening[:position], notation, rows.notes)


def _key(name: str) -> str:
    return " ".join(tidy(name).casefold().split())


def _blocks(rows: Rows, width: int, first_number: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The numbers and cells of the rows that are not empty, packed a block at a time."""
    number, cells_read = first_number, 0
    while block := list(islice(rows.cells, max(_CELLS_AT_ONCE // width, 1))):
        numbers = [number + i for i, row in enumerate(block) if any(row)]
        number += len(block)
        block = [row for row in block if any(row)]
        cells_read += len(block) * width
        if cells_read > MOST_CELLS:
            raise InputError(
                f"The table has over {MOST_CELLS:,} cells, which is the limit. "
                "Keep only the columns that you need."
            )
        for i, row in enumerate(block):
            if len(row) == width:
                continue
            # In a workbook, a note beside the table shifts nothing.
            if rows.separator and any(map(str.strip, row[width:])):
                raise InputError(
                    f"Row {numbers[i]:,} has {len(row)} cells, but the header has {width}. Name "
                    f"every column, and put quotes around cells that contain {rows.separator!r}."
                )
            block[i] = (row + [""] * width)[:width]
        cells = np.strings.strip(np.array(block, dtype=_TEXT).reshape(-1, width))
        filled = np.any(cells != "", axis=1)
        yield np.array(numbers, dtype=np.int64)[filled], cells[filled]


def _refuse_summary_row(cells: np.ndarray, numbers: np.ndarray) -> None:
    """A total would pass for one wild observation. A label that recurs is a category."""
    leading = cells[np.arange(len(cells)), np.argmax(cells != "", axis=1)].tolist()
    counts = Counter(filter(_SUMMARY.fullmatch, leading))
    for label in (label for label, count in counts.items() if count == 1):
        row = leading.index(label)
        if np.sum(cells[:, np.argmax(cells[row] != "")] == label) == 1:
            raise InputError(
                f"Row {numbers[row]:,} starts with {label!r}, so it looks like a summary of other "
                "rows. Delete it; if it is an observation, give it another label."
            )
