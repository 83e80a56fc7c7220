"""From a column of text to numbers, dates, times or labels. Ambiguity is an error."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.cells import MISSING_FIGURE, NUMBER, plain
from xsmooth.files.dates import DATES, YEAR_LAST, ZONED, are_dotted_months, parse_dates
from xsmooth.files.labels import labels

_TIME = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)
_SIGNS = "$€£¥%"


class StrayCellError(InputError):
    """A cell is not of its column's type. A command that can take the column as text says how."""


@dataclass(frozen=True)
class Notation:
    """How to read the cells that could mean two things. None refuses them."""

    decimal: str | None = None
    #: The file's own decimal mark, which settles a column that fits both.
    usual_decimal: str | None = None
    #: Whether 1.234 is a fraction when nothing says otherwise, as in a comma-separated file.
    point_is_decimal: bool = False
    date_order: str | None = None

    @property
    def doubtful_marks(self) -> set[str]:
        """The marks that nothing settles, in a column that fits both notations."""
        if self.usual_decimal is None:
            return {","} if self.point_is_decimal else {",", "."}
        return {"."} if self.point_is_decimal and self.usual_decimal == "," else set()


def usual_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of those ``cells`` that allow only one, if they agree."""
    allowed = ([mark for mark in NUMBER if NUMBER[mark].fullmatch(plain(c))] for c in cells)
    marks = {each[0] for each in allowed if len(each) == 1}
    return marks.pop() if len(marks) == 1 else None


def typed(cells: pd.Series, notation: Notation, notes: list[str]) -> pd.Series:
    """The cells that are not missing, as whatever most of them are. The index is their row."""
    present = cells[[cell.lower() not in MISSING_FIGURE for cell in cells.to_numpy()]]
    if present.empty:
        return present.astype(np.float64)
    present = _without_sign(present)
    spread = [plain(cell) for cell in present.iloc[:: max(len(present) // 1000, 1)]]

    def mostly(*patterns: re.Pattern[str]) -> bool:
        return 2 * sum(any(p.fullmatch(c) for p in patterns) for c in spread) >= len(spread)

    if mostly(*NUMBER.values()) and not are_dotted_months(spread):
        return _numbers(present, notation)
    if mostly(*DATES):
        if any(map(ZONED.search, present.to_numpy())):
            notes.append(f"In {cells.name!r}, times with a time zone are converted to UTC.")
        return _dates(present.map(plain), notation.date_order)
    if mostly(_TIME):
        _require(present, _TIME.fullmatch, "is not a time, as the rest of the column is")
        return pd.to_timedelta(present.map(_seconds), unit="s")
    return labels(cells, notes)


def _about(cells: pd.Series, position: int) -> str:
    return f"Column {cells.name!r}, row {cells.index[position]:,}: {cells.iloc[position][:60]!r}"


def _require(cells: pd.Series, test: Callable[[str], object] | np.ndarray, problem: str) -> None:
    passed = test if isinstance(test, np.ndarray) else [bool(test(c)) for c in cells.to_numpy()]
    if not np.all(passed):
        cell = _about(cells, int(np.argmin(passed)))
        raise StrayCellError(f"{cell} {problem}. Correct the cell, or empty it.")


def _without_sign(cells: pd.Series) -> pd.Series:
    """Drop a currency or percent sign that every cell has."""
    for sign in _SIGNS:
        if all(sign in cell for cell in cells.to_numpy()):
            return cells.map(lambda cell, sign=sign: cell.replace(sign, "", 1).strip())
    return cells


def _numbers(cells: pd.Series, notation: Notation) -> pd.Series:
    texts = [plain(cell) for cell in cells.to_numpy()]
    marks = [notation.decimal] if notation.decimal else list(NUMBER)
    fitting = [mark for mark in marks if all(map(NUMBER[mark].fullmatch, texts))]
    if not fitting:
        fits = {mark: np.array([bool(NUMBER[mark].fullmatch(t)) for t in texts]) for mark in marks}
        mark = max(marks, key=lambda each: fits[each].sum())
        _require(cells, fits[mark], f"is not a number with the decimal mark {mark!r}")
    mark = fitting[0]
    if len(fitting) == 2:
        mark = notation.usual_decimal or "."
        doubtful = notation.doubtful_marks
        marked = next((i for i, text in enumerate(texts) if not doubtful.isdisjoint(text)), None)
        if marked is not None:
            raise InputError(
                f"{_about(cells, marked)} may have a decimal mark or a thousands separator. "
                "Give --decimal point or --decimal comma."
            )
    grouping = {" ": None, "'": None, "." if mark == "," else ",": None}
    ordinary = "\n".join(texts).translate(str.maketrans({**grouping, mark: "."}))
    values = np.array(ordinary.split("\n"), dtype=np.float64)
    _require(cells, np.isfinite(values), "is infinite")
    return pd.Series(values, cells.index, name=cells.name)


def _dates(cells: pd.Series, order: str | None) -> pd.Series:
    problem = "is not a date, as the rest of the column is"
    _require(cells, lambda cell: any(each.fullmatch(cell) for each in DATES), problem)
    readings = {}
    for each in [order] if order else ["day-first", "month-first"]:
        readings[each] = parse_dates(cells, each)
        if not any(map(YEAR_LAST.fullmatch, cells.to_numpy())):
            break
    best, *other = sorted(readings.values(), key=lambda dates: dates.isna().sum())
    _require(cells, best.notna().to_numpy(), problem)
    if other and other[0].notna().all() and (differ := (best != other[0]).to_numpy()).any():
        raise InputError(
            f"{_about(cells, int(differ.argmax()))} may have the day or the month first. "
            "Give --dates day-first or --dates month-first, or write dates as 2024-01-31."
        )
    return best


def _seconds(cell: str) -> float:
    sign, hours, minutes, seconds, half = _TIME.findall(cell)[0]
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return (hour * 3600 + int(minutes) * 60 + float(seconds or 0)) * (-1 if sign else 1)
