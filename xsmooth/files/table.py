"""The one reader of users' tables: text, Excel and Parquet, as people save them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
import pandas as pd

from xsmooth.errors import InputError, check_choice, suggestion
from xsmooth.files.cells import TEXT, is_filled, spelt, tidy
from xsmooth.files.columns import typed
from xsmooth.files.date_spellings import ORDERS
from xsmooth.files.header import header_position
from xsmooth.files.numbers import Numbers, check_marks_agree
from xsmooth.files.reading import Reading
from xsmooth.files.rows import OPENING_ROWS, Rows, check_cells, open_rows
from xsmooth.files.summaries import refuse_by_value, refuse_by_word

DECIMAL_MARKS = {"point": ".", "comma": ","}
#: So few rows are gone again before Python's garbage collector looks at them.
_CELLS_AT_ONCE = 1000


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
    """A file's cells as text, or a Parquet file's floats. `select` gives them their types."""

    #: The header as written; a column without a name has ``""``.
    header: tuple[str, ...]
    _columns: list[np.ndarray]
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
        return [i + 1 for i in blank if is_filled(self._columns[i]).any()]

    def cells(self, numeric: Collection[str] = ()) -> pd.DataFrame:
        """Every column as the text that the file holds, indexed by its rows there.

        Those named in ``numeric`` become numbers if they are spelt in another way, as 1,5 is.
        """
        cells = np.stack(list(map(spelt, self._columns)), axis=1)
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
            own = self._columns[self.header.index(name)]
            kind = np.float64 if own.dtype.kind == "f" else object
            cells = pd.Series(own.astype(kind), self._row_numbers, kind, name, copy=False)
            column = typed(cells, reading, name in kept_as_text)
            if isinstance(column, Numbers):
                numeric.append(column)
                column = column.values
            if column.empty:
                raise InputError(f"Column {name!r} has no values. Fill it in, or do without it.")
            columns.append(column)
            present.append(np.isin(self._row_numbers, column.index))
            markers |= set(spelt(own[~present[-1]]))
        check_marks_agree(numeric)
        refuse_by_value(self._columns, self._row_numbers, numeric)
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
        position = header_position(opening) if rows.columns is None else 0
        header = tuple(map(tidy, opening[position]))
        if rows.columns:
            columns, numbers = rows.columns, 2 + np.arange(len(rows.columns[0]))
        else:
            body = rows._replace(cells=chain(opening[position + 1 :], rows.cells))
            columns, numbers = _packed(body, max(len(header), 1), first_number=position + 2)
    filled = np.any(list(map(is_filled, columns)), axis=0)
    if not filled.any():
        raise InputError(f"The file has column names in row {position + 1}, but no data below.")
    if not filled.all():
        columns, numbers = [each[filled] for each in columns], numbers[filled]
    refuse_by_word(columns, numbers)
    reading = Reading(
        mark, dates, times, codes, point_is_decimal=rows.separator in {",", " ", None}
    )
    return Table(header, columns, numbers, opening[:position], reading, rows.notes)


def _key(name: str) -> str:
    return tidy(name).casefold().removeprefix("# ")  # as NumPy writes a header


def _packed(rows: Rows, width: int, first_number: int) -> tuple[list[np.ndarray], np.ndarray]:
    """The columns and numbers of the rows that are not empty, packed a block at a time."""
    blocks: list[np.ndarray] = [np.empty(0, TEXT)]
    kept, number, count = [np.empty(0, bool)], first_number, 0
    while block := list(islice(rows.cells, max(_CELLS_AT_ONCE // width, 1))):
        kept.append(np.array(list(map(any, block))))
        if set(map(len, block)) != {width} or not kept[-1].all():
            numbered = compress(enumerate(block, number), kept[-1])
            block = [_evened(row, own, width, rows.separator) for own, row in numbered]
        number, count = number + len(kept[-1]), count + len(block)
        check_cells(count * width)
        cells = list(map(str.strip, chain.from_iterable(block)))
        if "\0" in "".join(cells):  # Databases pad their cells so, and loggers their files.
            cells = [cell.rstrip("\0").strip() for cell in cells]
        blocks.append(np.array(cells, TEXT))
    columns = list(np.concatenate(blocks).reshape(-1, width).T)
    return columns, first_number + np.flatnonzero(np.concatenate(kept))


def _evened(row: list[str], number: int, width: int, separator: str | None) -> list[str]:
    if separator == " " and len(row) != width:
        raise InputError(  # An empty cell cannot be seen, and shifts the rest.
            f"Row {number:,} has {len(row)} cells between its spaces, but the header "
            f"has {width}. Write NA in empty cells, and quote cells that hold a space."
        )
    # In a workbook, a note beside the table shifts nothing.
    if separator and any(map(str.strip, row[width:])):
        raise InputError(
            f"Row {number:,} has {len(row)} cells, but the header has {width}. Name "
            f"every column, and put quotes around cells that contain {separator!r}."
        )
    return (row + [""] * width)[:width]
