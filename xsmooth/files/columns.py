"""From a column of text to numbers, dates, times or labels, judged by its own cells alone."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.cells import NUMBER, is_gap, plain, spelt
from xsmooth.files.date_spellings import is_date
from xsmooth.files.dates import dates
from xsmooth.files.dates_as_numbers import dates_as_numbers
from xsmooth.files.labels import labels
from xsmooth.files.numbers import Numbers, checked, code_pattern, numbers, without_sign
from xsmooth.files.reading import Reading
from xsmooth.files.times import TIME, times

_CELLS_JUDGED = 1000


def _judged(present: pd.Series) -> pd.Series:
    return present.iloc[:: max(len(present) // _CELLS_JUDGED, 1)]


def _as_texts(floats: pd.Series) -> pd.Series:
    return pd.Series(spelt(floats.to_numpy()), floats.index, object, floats.name)


def _as_they_are(floats: pd.Series, reading: Reading) -> Numbers | None:
    """None if their spelling matters, as it does for codes and dates."""
    present = floats.dropna()
    if present.empty or reading.decimal == "," or set(reading.missing) - {"none"}:
        return None
    some = _as_texts(_judged(present))
    with suppress(InputError):  # The whole column will name the right row.
        if dates_as_numbers(some, some.tolist(), replace(reading, notes=[])) is None:
            values = present.to_numpy()
            return Numbers(checked(present, values, reading), values, ".", presumed=False)
    return None


def typed(cells: pd.Series, reading: Reading, as_text: bool) -> pd.Series | Numbers:
    """The cells that are not missing, as whatever most of them are. The index is their row."""
    if cells.dtype.kind == "f":
        if not as_text and (floats := _as_they_are(cells, reading)):
            return floats
        cells = _as_texts(cells)
    if codes := [code_pattern(plain(code.strip())) for code in reading.missing if code != "none"]:
        declared = re.compile("|".join(codes), re.IGNORECASE)
        cells = cells[[not declared.fullmatch(plain(cell)) for cell in cells.to_numpy()]]
    if as_text:
        return labels(cells, reading)
    gaps = set(filter(is_gap, {cell for cell in cells.to_numpy() if not cell[-1:].isdigit()}))
    present = cells[~cells.isin(gaps)] if gaps else cells
    if present.empty:  # Several signs alone, as + and -, are labels.
        return labels(cells, reading) if cells.nunique() > 1 else present
    text = "".join(present.to_numpy())
    present = without_sign(present, text, reading)
    present = present if text.isascii() else present.map(plain).astype(object)
    sample = _judged(present).tolist()
    if (found := dates_as_numbers(present, sample, reading)) is not None:
        return found

    def mostly(test: Callable[[str], object]) -> bool:
        return 2 * sum(map(bool, map(test, sample))) >= len(sample)

    if mostly(lambda cell: any(each.fullmatch(cell) for each in NUMBER.values())):
        return numbers(present, reading)
    if mostly(is_date):
        return dates(present, present.tolist(), reading)
    return times(present, reading) if mostly(TIME.fullmatch) else labels(cells, reading)
