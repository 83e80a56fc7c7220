"""A text or Excel file as a stream of rows of text, and a Parquet file as its columns."""

import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xsmooth.errors import InputError, check_choice
from xsmooth.files.cells import TEXT, as_text
from xsmooth.files.separators import separator_of, split

#: For a workbook or a compressed file, this applies to its unpacked contents.
MOST_BYTES = 500_000_000
MOST_CELLS = 100_000_000
#: The separator and the header are judged from this many rows.
OPENING_ROWS = 200
_WORKBOOKS = (".xlsx", ".xlsm")


class Rows(NamedTuple):
    cells: Iterator[list[str]]
    #: None unless the file is text.
    separator: str | None
    #: What a reader of the result should know about how the file was read.
    notes: tuple[str, ...] = ()
    #: If the file has them whole, as text or floats. The one row then holds their names.
    columns: list[np.ndarray] | None = None


def open_rows(path: Path, sheet: str | None, encoding: str | None) -> AbstractContextManager[Rows]:
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    _check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz"}:
        raise InputError(f"{suffix} files cannot be read. Save {path.name!r} as .xlsx or CSV.")
    if suffix in _WORKBOOKS:
        return _workbook_rows(path, sheet)
    if sheet is not None:
        raise InputError(f"{path.name!r} is no workbook and has no sheets. Leave out --sheet.")
    return _parquet_rows(path) if suffix == ".parquet" else _text_rows(path, encoding or "UTF-8")


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(
            f"The table has over {MOST_CELLS:,} cells, which is the limit. "
            "Keep only the columns that you need."
        )


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name!r} is too large: the limit is {MOST_BYTES / 1e6:,.0f} MB, unpacked. "
            "Keep only the columns that you need, or pass arrays to xsmooth in Python."
        )


@contextmanager
def _text_rows(path: Path, encoding: str) -> Iterator[Rows]:
    if packed := path.suffix.lower() == ".gz":
        with _damage_reported(path, "gzip file"), gzip.open(path) as unpacked:
            _check_size(path, unpacked.seek(MOST_BYTES + 1))
    opener: Any = gzip.open if packed else open
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Try cp1252 or utf-16.") from None
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            opening = [line.removeprefix("\ufeff") for line in islice(file, OPENING_ROWS)]
            separator = separator_of(opening)
            note = "The columns were told apart by the spaces between them."
            yield Rows(
                split(opening, file, separator), separator, (note,) if separator == " " else ()
            )
    except UnicodeError as error:
        raise InputError(
            f"{path.name!r} is not {encoding} text. Name its encoding with --encoding: from Excel, "
            'usually cp1252 for "CSV" and utf-16 for "Unicode Text".'
        ) from error


@contextmanager
def _parquet_rows(path: Path) -> Iterator[Rows]:
    try:
        from pyarrow.parquet import read_metadata
    except ImportError:
        raise InputError("Parquet files need pyarrow. Run: pip install pyarrow") from None
    with _damage_reported(path, "Parquet file"):
        about = read_metadata(path)
        check_cells(about.num_rows * about.num_columns)
        _check_size(
            path, sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        )
        frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    columns = [_whole(column) for _, column in frame.items()]
    yield Rows(iter([list(map(as_text, frame.columns))]), None, columns=columns)


def _whole(column: pd.Series) -> np.ndarray:
    if column.dtype == "Float64":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "M" and isinstance(column.dtype, np.dtype):
        seconds = column.to_numpy().astype("M8[s]")
        if (seconds == column.to_numpy()).all():
            return np.strings.replace(seconds.astype(str).astype(TEXT), "T", " ")
    try:
        places, distinct = column.factorize()
    except TypeError:  # It holds lists or the like.
        places, distinct = np.arange(len(column)), column
    texts = [as_text(each).strip() for each in distinct]
    return np.array([*texts, ""], object)[places].astype(TEXT)  # A missing cell has the place -1.


@contextmanager
def _workbook_rows(path: Path, sheet: str | None) -> Iterator[Rows]:
    from openpyxl import load_workbook

    # openpyxl warns of the styles and extensions that it skips; only values matter here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        with _damage_reported(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(path, sum(member.file_size for member in archive.infolist()))
            book = load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            for each in book.worksheets:
                each.reset_dimensions()  # some programs record them wrongly
            filled = [each.title for each in book.worksheets if _has_table(path, each)]
            if not filled:
                raise InputError(f"{path.name!r} has no sheet with column names and data.")
            shown = [title for title in filled if book[title].sheet_state == "visible"] or filled
            title = shown[0] if sheet is None else check_choice("--sheet", sheet, filled)
            note = f"Read the sheet {title!r}, the first of {len(shown)}; --sheet picks another."
            several = sheet is None and len(shown) > 1
            yield Rows(_values(path, book[title]), None, (note,) if several else ())


@contextmanager
def _damage_reported(path: Path, kind: str = "Excel workbook") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # The libraries pass on whatever their own readers raise.
        raise InputError(
            f"{path.name!r} is not a readable {kind} ({error}). It may be damaged or protected by "
            "a password; save it again as .xlsx or CSV."
        ) from error


def _values(path: Path, sheet: Any) -> Iterator[list[str]]:
    with _damage_reported(path):
        for row in sheet.iter_rows():
            yield [_as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> str:
    """A percentage is stored as a fraction, unless its sign is only quoted text."""
    if type(cell.value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{as_text(float(Decimal(str(cell.value)).scaleb(2)))}%"
    return as_text(cell.value)


def _has_table(path: Path, sheet: Any) -> bool:
    return len(list(islice(filter(any, _values(path, sheet)), 2))) == 2
