"""A CSV, TSV or Excel file as a stream of rows of text."""

import csv
import datetime
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from xsmooth.errors import InputError, check_choice
from xsmooth.files.cells import is_figure

#: For a workbook, this applies to its unpacked contents.
MOST_BYTES = 500_000_000
#: The separator and the header are judged from this many rows.
OPENING_ROWS = 200
# On a tie the first wins: commas also occur inside numbers.
_SEPARATORS = "\t;|,"


class Rows(NamedTuple):
    cells: Iterator[list[str]]
    #: None for a workbook.
    separator: str | None
    #: What a reader of the result should know about how the file was read.
    notes: tuple[str, ...] = ()


@contextmanager
def open_rows(path: Path, sheet: str | None) -> Iterator[Rows]:
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    _check_size(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in {".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".parquet"}:
        raise InputError(f"{suffix} files cannot be read. Save {path.name!r} as .xlsx or CSV.")
    if suffix in {".xlsx", ".xlsm"}:
        with _workbook_rows(path, sheet) as rows:
            yield rows
        return
    if sheet is not None:
        raise InputError(f"{path.name!r} is a text file and has no sheets. Leave out --sheet.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            opening = list(islice(file, OPENING_ROWS))
            separator = _separator(opening)
            yield Rows(_split(chain(opening, file), separator), separator)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path.name!r} is not UTF-8 text. Save it with the encoding UTF-8 "
            '(in Excel, "CSV UTF-8"), or as .xlsx.'
        ) from error


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path.name!r} holds {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} "
            "MB. Keep only the columns that you need, or pass arrays to xsmooth in Python."
        )


def _separator(lines: list[str]) -> str:
    """Of the separators that split most lines, the one that sets free the most figures."""

    def figures(separator: str) -> int:
        try:
            rows = [r for r in csv.reader(lines, delimiter=separator, skipinitialspace=True) if r]
        except csv.Error:
            return -1
        lower = rows[len(rows) // 2 :]
        if not lower or Counter(map(len, lower)).most_common(1)[0][0] < 2:
            return -1
        return sum(is_figure(cell) for row in lower for cell in row)

    scores = {separator: figures(separator) for separator in _SEPARATORS}
    return max(scores, key=scores.__getitem__) if max(scores.values()) >= 0 else ","


def _split(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"Line {line + 1:,} cannot be split into cells ({error}). Look there for a "
            "quotation mark that is not closed, or save the file again as CSV."
        ) from error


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
            yield Rows(_values(path, book[title]), None, (note,) * several)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(
            f"{path.name!r} is not a readable Excel workbook ({error}). It may be damaged or "
            "protected by a password; save it again as .xlsx or CSV."
        ) from error


def _values(path: Path, sheet: Any) -> Iterator[list[str]]:
    with _damage_reported(path):
        for row in sheet.iter_rows(values_only=True):
            yield [_as_text(value) for value in row]


def _has_table(path: Path, sheet: Any) -> bool:
    return len(list(islice(filter(any, _values(path, sheet)), 2))) == 2


def _as_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float) and str(value)[-4:-3] == "." and "e" not in str(value):
        return f"{value}0"  # unlike 1.234, 1.2340 cannot be taken for thousands
    return "" if value is None else str(value)
