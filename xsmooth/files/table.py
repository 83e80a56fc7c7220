"""The one reader of users' tables: text, Excel and Parquet, as people save them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from xsmooth.errors import InputError, check_choice, suggestion
from xsmooth.files.cells import tidy
from xsmooth.files.columns import typed
from xsmooth.files.date_spellings import ORDERS
from xsmooth.files.header import header_position
from xsmooth.files.numbers import Numbers, check_marks_agree
from xsmooth.files.reading import Reading
from xsmooth.files.rows import OPENING_ROWS, Rows, check_cells, open_rows
from xsmooth.files.summaries import refuse_by_value, refuse_by_word

DECIMAL_MARKS = {"point": ".", "comma": ","}
_CELLS_AT_ONCE = 100_000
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
    _reading: Reading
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
        listed = ", ".join(map(repr, names[:100])) + (", ..." if len(names) > 100 else "")
        problem = f"There is no column {name!r}. The columns are {listed}.{suggestion(name, names)}"
        raise InputError(" ".join([problem, *self._notes]))

    def unnamed(self) -> list[int]:
        """The columns, counted from 1, that have values but no name."""
        blank = (i for i, name in enumerate(self.header) if not name)
        return [i + 1 for i in blank if np.any(self._cells[:, i] != "")]

    def cells(self, numeric: Collection[str] = ()) -> pd.DataFrame:
        """Every column as the text that the file holds, indexed by its rows there.

        Those named in ``numeric`` become numbers if they are spelt in another way, as 1,5 is.
        """
        cells = self._cells.astype(object)
        frame = pd.DataFrame(cells, self._row_numbers, list(self.header), object)
        for name in numeric:
            (values,) = self.select([name]).columns
            if values.dtype.kind == "f":
                plain = pd.to_numeric(frame[name][values.index], errors="coerce")
                frame[name] = frame[name] if np.allclose(plain, values, 1e-12, 0) else values
        return frame

    def select(self, names: Sequence[str], *, as_text: Collection[str] = ()) -> Selection:
        """The columns ``names``, without the rows in which any of them is missing.

        Those also in ``as_text``, such as group labels, stay text.
        """
        kept_as_text = {self.find(name) for name in as_text}
        reading = replace(self._reading, notes=[])
        columns, numeric, present, markers = [], [], [], set()
        for name in map(self.find, names):
            texts = self._cells[:, self.header.index(name)].astype(object)
            cells = pd.Series(texts, self._row_numbers, dtype=object, name=name)
            column = typed(cells, reading, name in kept_as_text)
            if isinstance(column, Numbers):
                numeric.append(column)
                column = column.values
            if column.empty:
                raise InputError(f"Column {name!r} has no values. Fill it in, or do without it.")
            columns.append(column)
            present.append(np.isin(self._row_numbers, column.index))
            markers |= set(texts[~present[-1]])
        check_marks_agree(numeric)
        refuse_by_value(self._cells, self._row_numbers, numeric)
        complete = np.logical_and.reduce(present)
        gaps = ", ".join(
            f"{column.name!r} in {np.sum(~has):,}"
            for column, has in zip(columns, present, strict=True)
            if not has.all()
        )
        if marked := sorted(markers - {""})[:5]:
            gaps += f"; read as missing: {', '.join(map(repr, marked))}"
        if not complete.any():
            raise InputError(f"Every row has a missing value ({gaps}). Use fewer columns.")
        left_out, total = int(np.sum(~complete)), complete.size
        notes = [*self._notes, *dict.fromkeys(reading.notes)]
        if left_out:
            notes.append(f"Left out {left_out:,} of {total:,} rows for missing values ({gaps}).")
        kept = tuple(column[complete[has]] for column, has in zip(columns, present, strict=True))
        return Selection(kept, left_out, tuple(notes))


def read_table(
    path: str | Path,
    *,
    decimal: str | None = None,
    dates: str | None = None,
    times: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a text table, a workbook or a Parquet file, of up to 500 MB and 100 million cells.

    The separator and the header row are found from the file, and text is UTF-8 unless ``encoding``
    names another. ``decimal`` ("point" or "comma"), ``dates`` ("day-first", "month-first",
    "year-first" or "none") and ``times`` ("hours" or "minutes") are needed only where a column
    could mean several things. ``missing`` lists codes that stand for missing values.

    >>> from importlib.resources import files
    >>> table = read_table(files("xsmooth.datasets") / "blood-pressure.csv")
    >>> age, pressure = table.select(["AGE", "sbp"]).columns
    >>> age.name, len(age), float(pressure.max())
    ('age', 30, 220.0)
    """
    mark = decimal and DECIMAL_MARKS[check_choice("--decimal", decimal, DECIMAL_MARKS)]
    dates = dates and check_choice("--dates", dates, [*ORDERS, "none"])
    times = times and check_choice("--times", times, ["hours", "minutes"])
    codes = tuple(map(str, [missing] if isinstance(missing, str | float | int) else missing))
    with open_rows(Path(path), sheet, encoding) as rows:
        opening = list(islice(rows.cells, OPENING_ROWS))
        position = 0 if rows.named else header_position(opening)
        header = tuple(map(tidy, opening[position]))
        body = rows._replace(cells=chain(opening[position + 1 :], rows.cells))
        blocks = list(_blocks(body, len(header), first_number=position + 2))
    if not sum(len(numbers) for numbers, _ in blocks):
        raise InputError(f"The file has column names in row {position + 1}, but no data below.")
    numbers, cells = (np.concatenate(each) for each in zip(*blocks, strict=True))
    refuse_by_word(cells, numbers)
    reading = Reading(
        mark, dates, times, codes, point_is_decimal=rows.separator in {",", " ", None}
    )
    return Table(header, cells, numbers, opening[:position], reading, rows.notes)


def _key(name: str) -> str:
    return tidy(name).casefold().removeprefix("# ")  # as NumPy writes a header


def _blocks(rows: Rows, width: int, first_number: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The numbers and cells of the rows that are not empty, packed a block at a time."""
    number, cells_read = first_number, 0
    while block := list(islice(rows.cells, max(_CELLS_AT_ONCE // width, 1))):
        numbers = [number + i for i, row in enumerate(block) if any(row)]
        number += len(block)
        block = [row for row in block if any(row)]
        cells_read += len(block) * width
        check_cells(cells_read)
        for i, row in enumerate(block):
            if len(row) == width:
                continue
            if rows.separator == " ":  # An empty cell cannot be seen, and shifts the rest.
                raise InputError(
                    f"Row {numbers[i]:,} has {len(row)} cells between its spaces, but the header "
                    f"has {width}. Write NA in empty cells, and quote cells that hold a space."
                )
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
