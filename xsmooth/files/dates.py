"""A column of dates. Each is rewritten in ISO 8601, the one spelling that pandas cannot misread."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.date_spellings import ORDERS, Day, day_and_clock, iso_clock, meanings
from xsmooth.files.reading import Reading, about, require

_NO_DATE = "is not a date, as the rest of the column is"
#: Two-digit years are cut here, as POSIX has it, unless that breaks a run of them.
_PIVOT = 69
#: A run that starts with these two digits or more lies in the last century.
_LAST_CENTURY = 40
_AS_ZEROS = str.maketrans("123456789", "0" * 9)
_ISO = re.compile(r"0000-00-00[ T]00:00(?::00(?:\.0+)?)?")


def dates(cells: pd.Series, texts: Sequence[str], reading: Reading) -> pd.Series:
    """The dates that ``texts`` spell, one for each of the ``cells``. Zones become UTC."""
    if _all_in_iso(texts):
        parsed = pd.to_datetime(np.array(texts, object), format="ISO8601", errors="coerce")
        if parsed.notna().all():
            return pd.Series(parsed, cells.index, name=cells.name)
    parts = np.array(list(map(day_and_clock, texts)), dtype=object)
    (day_of, days), (clock_of, clocks) = map(pd.factorize, parts.T)
    readings = list(map(meanings, days))
    require(cells, np.array(list(map(bool, readings)))[day_of], _NO_DATE)
    given = any(reading.dates in each for each in readings)
    orders = [str(reading.dates)] if given else ORDERS
    found = {order: _calendar([each.get(order) for each in readings]) for order in orders}
    order = min(found, key=lambda order: found[order].isna().sum())
    require(cells, found[order].notna()[day_of], _NO_DATE)
    if not given:
        _check_for_typos(cells, day_of, found, order)
        order = _settled(cells, day_of, days, found)
        _check_months(cells, [each[order] for each in readings], found[order], order)
    _say_how(cells, day_of, readings, order, found[order], reading)

    endings, zoned = (
        np.array(each)[clock_of] for each in zip(*map(iso_clock, clocks), strict=True)
    )
    iso = np.strings.add(found[order].to_numpy().astype("M8[D]").astype(str)[day_of], endings)
    parsed = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)
    require(cells, parsed.notna(), "has no time of day such as 09:30, 9:30 pm or 09:30+02:00")
    if zoned.any():
        require(cells, zoned, "has no time zone, as others in the column have")
        reading.note(cells, "times with a time zone are converted to UTC.")
    return pd.Series(parsed.tz_localize(None), cells.index, name=cells.name)


def _all_in_iso(texts: Sequence[str]) -> bool:
    """In one form, with a time of day and no zone, as long logs are. They need no rewriting."""
    first, whole = (each.translate(_AS_ZEROS) for each in (texts[0], "\n".join(texts)))
    return bool(_ISO.fullmatch(first)) and whole + "\n" == (first + "\n") * len(texts)


def _calendar(days: list[Day | None]) -> pd.DatetimeIndex:
    """NaT where impossible."""
    years = _full_years({each.year for each in days if each and len(each.year) == 2})
    iso = [
        each and f"{years.get(each.year, each.year)}-{each.month:02}-{each.day:02}" for each in days
    ]
    return pd.to_datetime(iso, format="%Y-%m-%d", errors="coerce")


def _full_years(short: set[str]) -> dict[str, int]:
    """One unbroken run of years, which does not depend on today's date."""
    if not short:
        return {}
    ordered = np.sort([_PIVOT + (int(each) - _PIVOT) % 100 for each in short])
    gaps = np.diff(ordered, prepend=ordered[-1] - 100)
    first = int(ordered[0 if 2 * gaps[0] >= gaps.max() else gaps.argmax()]) % 100
    run = {each: first + (int(each) - first) % 100 for each in short}
    century = 1900 if first >= _LAST_CENTURY or max(run.values()) >= _PIVOT else 2000
    return {each: century + year for each, year in run.items()}


def _check_for_typos(
    cells: pd.Series, day_of: np.ndarray, found: dict[str, pd.DatetimeIndex], order: str
) -> None:
    """29/02/23 among dates that have the day first is a typo, and not a day of 2029."""
    if order != "year-first":
        return
    for other in ORDERS[:2]:
        valid = found[other].notna()[day_of]
        if valid.mean() >= 0.9:
            require(cells, valid, "is no date, unless all need --dates year-first")


def _settled(
    cells: pd.Series, day_of: np.ndarray, days: np.ndarray, found: dict[str, pd.DatetimeIndex]
) -> str:
    """The one order that the column allows."""
    possible = {order: each for order, each in found.items() if each.notna().all()}
    order, usual = next(iter(possible.items()))
    if (year_first := possible.get("year-first")) is not None and order != "year-first":
        # 31/01/24 seldom has its year first, so it takes a sign of that. 24-01-31 often has.
        closer = year_first.max() - year_first.min() < usual.max() - usual.min()
        in_order = _is_sorted(year_first) and not _is_sorted(usual)
        sign = closer or in_order or re.fullmatch(r"\d+-\d+-\d+", days[0])
        if not sign or (_is_regular(usual) and not _is_regular(year_first)):
            del possible["year-first"]
    differ = np.any([each != usual for each in possible.values()], axis=0)[day_of]
    if differ.any():
        position = int(differ.argmax())
        choices = {each[day_of[position]]: name for name, each in reversed(possible.items())}
        listed = " or ".join(
            f"--dates {choices[day]} ({_in_words(day)})" for day in reversed(choices)
        )
        raise InputError(f"{about(cells, position)} can be read in several ways. Give {listed}.")
    return order


def _is_sorted(days: pd.DatetimeIndex) -> bool:
    return days.is_monotonic_increasing or days.is_monotonic_decreasing


def _is_regular(days: pd.DatetimeIndex) -> bool:
    """Daily, weekly or monthly, for long enough to be no accident."""
    steps = np.diff(np.unique(days))
    return len(steps) > 5 and bool(steps.max() / steps.min() < 1.2)


def _check_months(cells: pd.Series, days: list[Day], read: pd.DatetimeIndex, order: str) -> None:
    """Jan-20 is a month if it cannot be a day, or if it belongs to a regular series of them."""
    if all(each.whole_month and len(each.year) == 2 and 1 <= int(each.year) <= 31 for each in days):
        steps = np.diff(np.unique(12 * read.year + read.month))
        if len(set(read.month)) == 1 or np.ptp(steps):
            raise InputError(
                f"{about(cells, 0)} may be a month of {read[0].year}, or a day without its year. "
                f"For the month give --dates {order}; for the day, add the year to the file."
            )


def _say_how(
    cells: pd.Series,
    day_of: np.ndarray,
    readings: list[dict[str, Day]],
    order: str,
    read: pd.DatetimeIndex,
    reading: Reading,
) -> None:
    short = np.array([len(each[order].year) == 2 for each in readings])
    ambiguous = (short | [len(set(each.values())) > 1 for each in readings])[day_of]
    if ambiguous.any():
        position = int(ambiguous.argmax())
        meaning = _in_words(read[day_of[position]])
        years = dict.fromkeys(map(str, np.unique(read.year)[[0, -1]]))
        span = f", and two-digit years as {' to '.join(years)}" if short.any() else ""
        reading.note(cells, f"{cells.iloc[position]} is read as {meaning}{span}.")


def _in_words(day: pd.Timestamp) -> str:
    return f"{day.day} {day.month_name()} {day.year}"
