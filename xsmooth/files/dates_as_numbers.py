"""Dates that pass for numbers, among which 20231231 and 20240101 would lie far apart."""

import re

import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.dates import dates
from xsmooth.files.reading import Reading, about

_Y, _M, _D = r"((?:18|19|20)\d\d)", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_HOUR, _SIXTY = r"[T ]?([01]\d|2[0-3])", r"([0-5]\d)"
#: How each is spelt out. Numbers hardly ever all look like these.
_LONG = {
    f"{_Y}{_M}{_D}": r"\1-\2-\3",
    f"{_Y}{_M}{_D}{_HOUR}": r"\1-\2-\3 \4:00",
    f"{_Y}{_M}{_D}{_HOUR}{_SIXTY}": r"\1-\2-\3 \4:\5",
    f"{_Y}{_M}{_D}{_HOUR}{_SIXTY}{_SIXTY}(Z?)": r"\1-\2-\3 \4:\5:\6\7",
    rf"(0?[1-9]|[12]\d|3[01]){_D}{_Y}": r"\1-\2-\3",
}
#: These are taken for dates only where numbers would leave a false gap.
_SHORT = {f"{_Y}[.,]?{_M}": r"\1-\2", rf"(\d\d){_M}{_D}": r"\1-\2-\3"}
#: 11.2020 is also a number, but no number is written 02.2020.
_DOTTED_MONTH = {rf"{_M}\.{_Y}": r"\2-\1"}
#: A year with the number of a quarter, month or week.
_PERIODS = [
    re.compile(r"(?P<year>(?:19|20)\d\d)[.,]?(?P<part>0?[1-9]|[1-5]\d)"),
    re.compile(r"(?P<part>[1-9]|1[0-2])\.(?P<year>(?:19|20)\d\d)"),
]
#: The rest are typos or codes, and are refused by row.
_LEAST_SHARE = 0.9
_REMEDY = "--dates none keeps them as numbers."


def dates_as_numbers(cells: pd.Series, judged: list[str], reading: Reading) -> pd.Series | None:
    """The dates, if that is what the ``judged`` ones among the cells are."""
    if reading.dates == "none":
        return None
    distinct = set(judged)
    _check_periods(cells, distinct)
    for shape, spelling in (_LONG | _SHORT | _DOTTED_MONTH).items():
        pattern = re.compile(rf"^{shape}(?:\.0)?$")
        spelt = [pattern.sub(spelling, cell) for cell in distinct if pattern.match(cell)]
        if (
            len(spelt) < _LEAST_SHARE * len(distinct)
            or (shape in _SHORT and (len(spelt) < 3 or len({each[:-3] for each in spelt}) < 2))
            or (shape in _DOTTED_MONTH and not any(cell[0] == "0" for cell in distinct))
        ):
            continue
        reading.note(cells, f"numbers such as {cells.iloc[0]} are read as dates; {_REMEDY}")
        try:
            return dates(cells, [pattern.sub(spelling, cell) for cell in cells.to_numpy()], reading)
        except InputError as error:
            raise InputError(f"{error} If they are no dates, {_REMEDY}") from None
    return None


def _check_periods(cells: pd.Series, distinct: set[str]) -> None:
    """2020.1 may be January, October that has lost its 0, or a quarter; 202052 may be a week."""
    for pattern in _PERIODS:
        found = [each for each in map(pattern.fullmatch, distinct) if each]
        if not len(found) == len(distinct) > 2:
            continue
        periods = {(int(each["year"]), int(each["part"])) for each in found}
        last = max(part for _, part in periods)
        turns = any(part == last and (year + 1, 1) in periods for year, part in periods)
        unpadded = any(len(each["part"]) == 1 for each in found)
        if turns and (last in (4, 52, 53) or (last == 12 and unpadded)):
            raise InputError(
                f"{about(cells, 0)} may be a year with its month, quarter or week. Write each as "
                f"a date, such as 2020-10 or 2020-10-01; {_REMEDY}"
            )
