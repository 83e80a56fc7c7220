"""The ways in which one date is written, and what each can mean."""

import re
from typing import NamedTuple

from xsmooth.files.times import hour_of_day

ORDERS = ("day-first", "month-first", "year-first")
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: n for n, name in enumerate(_NAMES.split(), 1) for end in (3, 9)} | {
    "sept": 9
}
_FIELD = rf"(\d{{4}}|\d\d?|{'|'.join(_MONTHS)})(?:st|nd|rd|th)?"
_DASH, _SPACE = r"\.?[-/]", r"(?:\.|\.?,?\s\s?|,)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
#: The two kinds of break do not mix: May 3-14 is a range of days.
_DAYS = [
    re.compile(rf"{_WEEKDAY}{_FIELD}{gap}{_FIELD}(?:{gap}{_FIELD})?") for gap in (_DASH, _SPACE)
]
_CLOCK_START = re.compile(r"(?:,?\s+(?:at )?|(?<=\d)T)(?=\d\d?:\d\d)")
_CLOCK = re.compile(
    r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)(?:\s?([ap])\.?m\.?)?"
    r"\s?((?:Z|UTC|GMT)?(?:\s?([-+])(\d\d?):?(\d\d)?)?)(?: \(.*\))?",
    re.IGNORECASE,
)


class Day(NamedTuple):
    #: As written, in two digits or four.
    year: str
    month: int
    day: int
    whole_month: bool = False


def day_and_clock(cell: str) -> tuple[str, str]:
    day, *clock = _CLOCK_START.split(cell, maxsplit=1)
    return day, "".join(clock)


def is_date(cell: str) -> bool:
    return bool(meanings(day_and_clock(cell)[0]))


def meanings(text: str) -> dict[str, Day]:
    """What a date without its time of day would be, in each of the `ORDERS` that it allows."""
    if not (found := _DAYS[0].fullmatch(text.lower()) or _DAYS[1].fullmatch(text.lower())):
        return {}
    first, second, third = fields = found.groups()
    if not any(each in _MONTHS for each in fields) and not re.search("[-/.]", text):
        return {}
    readings: dict[str, tuple[str, str, str | None]]
    if third is None:
        readings = {"year-first": (first, second, None), "month-first": (second, first, None)}
    else:
        readings = {
            "day-first": (third, second, first),
            "month-first": (third, first, second),
            "year-first": (first, second, third),
        }
    days = {order: day for order, each in readings.items() if (day := _day(*each))}
    if second in _MONTHS and "day-first" in days:
        days["month-first"] = days["day-first"]
    # One reading with a full year, or a named month in front, holds whatever a column's order.
    if len(days) == 1 and (4 in map(len, filter(None, fields)) or (third and first in _MONTHS)):
        return dict.fromkeys(ORDERS, *days.values())
    return days


def _day(year: str, month: str, day: str | None) -> Day | None:
    if not year.isdecimal() or len(year) == 1 or (month not in _MONTHS and len(month) > 2):
        return None
    if day is None:  # 10-12 is more often a range than a month
        return Day(year, _number(month), 1, True) if len(year) == 4 or month in _MONTHS else None
    return Day(year, _number(month), int(day)) if len(day) <= 2 else None


def _number(month: str) -> int:
    return _MONTHS.get(month) or int(month)


def iso_clock(text: str) -> tuple[str, bool]:
    """A time of day as the end of an ISO 8601 date, and whether it has a zone."""
    if not (found := _CLOCK.fullmatch(text.replace("−", "-") or "0:00")):
        return "?", False
    hour, rest, half, zone, sign, hours, minutes = found.groups("")
    # Never without one: pandas 2 would lend it the offset of the cell before.
    offset = f"{sign}{hours:0>2}:{minutes:0>2}" if sign else "Z"
    return f"T{hour_of_day(hour, half):02}{rest.replace(',', '.')}{offset}", bool(zone)
