"""What single cells look like: missing values, figures and numbers in either notation."""

import datetime
import re
import unicodedata

import numpy as np
import pandas as pd

TEXT = np.dtypes.StringDType()
_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #nv #wert! #zahl!"
#: Missing in any column, in lower case.
MISSING = frozenset(["", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", *_ERRORS.split()])
_MISSING_FIGURE = MISSING | {"none", "nil", "missing", "-nan"}
_PUNCTUATION = re.compile(r"(?:[^\w∞]|_)+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))

_FIGURE = re.compile(r"[-+−$€£(]?[.,]?\d[\d.,:/'’ \u00a0\u202fTZeE+-]*[%€)]?")


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+"
    digits = rf"(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))")


#: The numbers that can be written with each decimal mark.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}


def is_figure(cell: str) -> bool:
    """Whether ``cell`` looks like a number, a date or a time."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def is_gap(cell: str) -> bool:
    """Whether it is missing among figures. Among text, "none" or "-" may well be a category."""
    return cell.lower() in _MISSING_FIGURE or _PUNCTUATION.fullmatch(cell) is not None


def plain(cell: str) -> str:
    """A figure with ordinary digits, spaces, apostrophes and minus signs."""
    if cell.isascii() or not is_figure(cell.replace("．", ".").replace("，", ",")):
        return cell
    return unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")


def tidy(cell: str) -> str:
    """Text that looks the same becomes the same: in its spaces, and in how accents are stored."""
    return unicodedata.normalize("NFC", " ".join(cell.translate(_INVISIBLE).split()))


def as_text(value: object) -> str:
    """The cell that holds a value of a workbook or a Parquet file."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    text = "" if value is None or value is pd.NA else str(value)
    # Unlike 1.234, 1.2340 cannot be taken for thousands.
    return (
        f"{text}0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
    )


def spelt(column: np.ndarray) -> np.ndarray:
    """A column as Python strings. Floats are spelt only on demand, as that is slow."""
    if column.dtype.kind != "f":
        return column.astype(object)
    return np.array([as_text(each) if each == each else "" for each in column.tolist()], object)


def is_filled(column: np.ndarray) -> np.ndarray:
    return ~np.isnan(column) if column.dtype.kind == "f" else column != ""
