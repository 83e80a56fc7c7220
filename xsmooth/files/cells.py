"""What single cells look like: missing values, figures and numbers in either notation."""

import re
import unicodedata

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
    if cell[-1:].isdigit():
        return False
    return cell.lower() in _MISSING_FIGURE or _PUNCTUATION.fullmatch(cell) is not None


def plain(cell: str) -> str:
    """A figure with ordinary digits, spaces, apostrophes and minus signs."""
    if cell.isascii() or not is_figure(cell.replace("．", ".").replace("，", ",")):
        return cell
    return unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")


def tidy(cell: str) -> str:
    """Text that looks the same becomes the same: in its spaces, and in how accents are stored."""
    return unicodedata.normalize("NFC", " ".join(cell.translate(_INVISIBLE).split()))
