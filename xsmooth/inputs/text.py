"""Text that callers pass for numbers: answers, dates and durations."""

import re
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.placement import on_device, unmasked

_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0, "": np.nan}
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d(-\d\d.*)?\s*")
#: Means of the Gregorian calendar.
DAYS_IN_YEAR = 365.2425
DAYS_IN_MONTH = DAYS_IN_YEAR / 12
_CALENDAR = re.compile(r"(\d+\.?\d*|\.\d+) *(?:(M|(?i:mo|months?))|(?i:y|years?))")


def _cells(values: Any) -> np.ndarray | None:
    """``values`` as objects, if the first that is not missing is text."""
    if on_device(values) or getattr(getattr(values, "dtype", None), "kind", "O") not in "OUT":
        return None
    try:
        array = np.asarray(unmasked(values))
    except ValueError:
        return None
    if array.dtype.kind not in "OUT":
        return None
    import pandas as pd

    array = np.asarray(unmasked(values), dtype=object)  # Among text, NaN would become "nan".
    known = array[pd.notna(array)]
    return array if known.size and isinstance(known[0], str) else None


def _like(values: Any, array: Any) -> Any:
    """With the index and name of a pandas Series, by which rows are paired."""
    if hasattr(values, "iloc") and values.ndim == 1:
        return type(values)(array, index=values.index, name=values.name)
    return array


def read_answers(name: str, values: Any) -> Any:
    """Yes and no, or true and false, in any letter case, as 1 and 0. All else stays as it is."""
    if (cells := _cells(values)) is None:
        return values
    import pandas as pd

    codes, labels = pd.factorize(cells.ravel())
    words = [str(each).strip().lower() for each in labels]
    if not set(words) & (_ANSWERS.keys() - {""}):
        return values
    if other := [each for each, word in zip(labels, words, strict=True) if word not in _ANSWERS]:
        raise InputError(f"{name} holds yes or no, but also {other[0]!r}. Replace or drop it.")
    return _like(values, np.array([*map(_ANSWERS.get, words), np.nan])[codes].reshape(cells.shape))


def read_dates(name: str, values: Any) -> Any:
    """ISO 8601 dates as dates, in UTC if they have offsets. All else stays as it is."""
    if (cells := _cells(values)) is None:
        return values
    import pandas as pd

    texts = pd.Series(cells.ravel(), dtype="string").str.strip().replace("", None)
    known = texts.dropna()
    if known.empty or not _ISO_DATE.fullmatch(known.iloc[0]):
        return values
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if len(bad := known[dates[known.index].isna()]):
        raise InputError(f"{name} holds {bad.iloc[0]!r}, which is no date such as 2024-01-31.")
    zoned = known.str.contains(r":.*(?:Z|[+-]\d\d(?::?\d\d)?)$")
    if zoned.any() != zoned.all():
        raise InputError(f"{name} mixes dates with and without a time zone. Give all of them one.")
    dates = dates if zoned.any() else dates.dt.tz_localize(None)
    return _like(values, dates.array if cells.ndim == 1 else dates.to_numpy().reshape(cells.shape))


def read_duration(name: str, text: str) -> np.timedelta64 | None:
    """``"7D"``, ``"90min"``, ``"6M"`` for mean months, or ``"1Y"``; None if it has no unit."""
    import pandas as pd

    text = text.strip()
    # pandas would read a bare number as nanoseconds.
    if text[:1].isalpha() or not text[-1:].isalpha():
        return None
    try:
        if found := _CALENDAR.fullmatch(text):
            days = float(found[1]) * (DAYS_IN_MONTH if found[2] else DAYS_IN_YEAR)
            return np.timedelta64(round(days * 86_400e3), "ms")
        return pd.Timedelta(text).to_timedelta64()
    except (ValueError, OverflowError):
        raise InputError(
            f"{name}={text!r} is not a duration. Write one as '90min', '24h', '7D', '6M' or '1Y'."
        ) from None
