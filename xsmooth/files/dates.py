"""The usual spellings of dates."""

import re

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"(?:,?[ T]\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}[-/.]\d\d?(?:[-/.]\d\d?{_CLOCK})?")
#: The one spelling in which the day or the month may come first.
YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_CLOCK})")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_NAMED_DAY = re.compile(
    rf"((?:\w+,? )?(?:\d\d?[ ./-]+{_MONTH}[ ,/-]+|{_MONTH} \d\d?,? ))(\d{{4}}|\d\d)({_CLOCK})",
    re.IGNORECASE,
)
_NAMED_MONTH = re.compile(rf"(?:\w+,? )?{_MONTH}[ /-]\d{{4}}{_CLOCK}", re.IGNORECASE)
DATES = (_YEAR_FIRST, YEAR_LAST, _MONTH_YEAR, _NAMED_DAY, _NAMED_MONTH)
ZONED = re.compile(r":\d\d(?:\.\d+)? ?(?:[ap]m ?)?(?:Z|UTC|GMT|[-+]\d)", re.IGNORECASE)
_DOTTED_MONTH = re.compile(r"(?:0[1-9]|1[0-2])\.(?:19|20)\d\d")


def are_dotted_months(cells: list[str]) -> bool:
    """11.2020 is also a number, but no number is written 02.2020."""
    return all(map(_DOTTED_MONTH.fullmatch, cells)) and any(cell[0] == "0" for cell in cells)


def parse_dates(cells: pd.Series, order: str) -> pd.Series:
    """NaT where impossible. Times with a UTC offset become UTC; the others stay as they are."""
    cells = cells.map(lambda cell: _unambiguous(cell, order))
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if (rest := dates.isna()).any():
        lenient = pd.to_datetime(cells[rest], format="mixed", errors="coerce", utc=True)
        dates = lenient if rest.all() else dates.fillna(lenient)
    return dates.dt.tz_localize(None)


def _unambiguous(cell: str, order: str) -> str:
    if match := _NAMED_DAY.fullmatch(cell):
        return f"{match[1]}{_full_year(match[2])}{match[3]}"
    if match := _MONTH_YEAR.fullmatch(cell):
        day, month, year, clock = "1", match[1], match[2], ""
    elif match := YEAR_LAST.fullmatch(cell):
        first, _, second, year, clock = match.groups()
        day, month = (first, second) if order == "day-first" else (second, first)
    else:
        return cell
    # An impossible month must fail here: a lenient parser would swap it with the day.
    return f"{_full_year(year)}-{month:0>2}-{day:0>2}{clock}" if int(month) <= 12 else ""


def _full_year(year: str) -> str:
    """Two digits are 1969 to 2068, as POSIX has it, whatever today's date."""
    return year if len(year) == 4 else ("20" if year < "69" else "19") + year
