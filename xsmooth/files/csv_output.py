"""Writing CSV files in which text stays text."""

import csv
import re
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from xsmooth.atomic import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED = re.compile(r"[+-][0-9.,]*([eE][+-]?[0-9]+)?%?")


def write_csv(path: str | Path, frame: pd.DataFrame, *, figures: bool = False) -> None:
    """Write ``frame`` without its index, as UTF-8; the file is either whole or untouched.

    ``figures`` says that its text may be numbers as a file spelt them, which stay as they are.
    """
    with replacing(Path(path)) as file:
        _write(file, frame, figures)


def csv_text(frame: pd.DataFrame) -> str:
    _write(file := BytesIO(), frame)
    return file.getvalue().decode()


def _write(file: BinaryIO, frame: pd.DataFrame, figures: bool = False) -> None:
    """A name or text cell that a spreadsheet would run as a formula gets an apostrophe in front.

    Numbers keep every digit.
    """
    safe = frame.copy(deep=False)
    texts = [name for name in frame.columns if isinstance(name, str)]
    for position, dtype in enumerate(frame.dtypes):
        if dtype == "float64":  # Python spells a float as NumPy does, in half the time.
            safe.isetitem(position, frame.iloc[:, position].astype(object))
        elif dtype.kind not in "biufmM":
            cells = frame.iloc[:, position].astype(object)
            own = [cell for cell in cells.unique() if isinstance(cell, str)]
            texts += own
            if any(cell.lstrip().startswith(_FORMULA_STARTS) for cell in own):
                safe.isetitem(position, cells.map(_as_figure_or_text if figures else _as_text))
    safe.columns = [_as_text(name) for name in frame.columns]
    # Unquoted, these would start a new cell or row in some spreadsheets.
    splits = any(map("".join(texts).__contains__, ";\t\r"))
    quoting = csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL
    safe.to_csv(file, index=False, lineterminator="\n", quoting=quoting)


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if runs else cell


def _as_figure_or_text(cell: object) -> object:
    return cell if isinstance(cell, str) and _SIGNED.fullmatch(cell) else _as_text(cell)
