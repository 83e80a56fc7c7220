"""Times of day and durations."""

import re

import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.reading import Reading, about, require

TIME = re.compile(
    r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))?(?:\s?([ap])\.?m\.?)?", re.IGNORECASE
)


def times(cells: pd.Series, reading: Reading) -> pd.Series:
    found = [TIME.fullmatch(cell) for cell in cells.to_numpy()]
    require(cells, list(map(bool, found)), "is not a time, as the rest of the column is")
    parts = [each.groups("") for each in found if each]
    short = [i for i, each in enumerate(parts) if not each[3]]
    unit = reading.times or "hours"
    if short and not reading.times and not any(each[5] for each in parts):
        # As in race times, which gain a third part at an hour.
        long = next((i for i in short if int(parts[i][1]) > 23), None)
        if long is not None and len(short) < len(parts):
            raise InputError(
                f"{about(cells, long)} may begin with hours or with minutes. "
                "Give --times hours or --times minutes."
            )
        unit = "minutes" if any(parts[i][4] for i in short) else "hours"
        words = "minutes and seconds" if unit == "minutes" else "hours and minutes"
        remedy = "; --times minutes reads minutes and seconds" if unit == "hours" else ""
        reading.note(cells, f"{cells.iloc[short[0]]} is read as {words}{remedy}.")
    seconds = pd.Series([_seconds(each, unit) for each in parts], cells.index, name=cells.name)
    return pd.to_timedelta(seconds, unit="s")


def hour_of_day(hour: str, half: str) -> int:
    if not half:
        return int(hour)
    return int(hour) % 12 + (12 if half.lower() == "p" else 0)


def _seconds(parts: tuple[str, ...], unit: str) -> float:
    sign, first, second, third, fraction, half = parts
    lead, rest = hour_of_day(first, half) * 60 + int(second), float(f"0.{fraction}")
    last_unit = 1 if unit == "minutes" and not half else 60
    total = lead * 60 + int(third) + rest if third else (lead + rest) * last_unit
    return -total if sign else total
