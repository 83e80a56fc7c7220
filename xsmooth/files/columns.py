"""From a column of text to numbers, dates, times or labels, judged by its own cells alone."""

import re
from collections.abc import Callable

import pandas as pd

from xsmooth.files.cells import NUMBER, is_gap, plain
from xsmooth.files.date_spellings import is_date
from xsmooth.files.dates import dates
from xsmooth.files.dates_as_numbers import dates_as_numbers
from xsmooth.files.labels import labels
from xsmooth.files.numbers import Numbers, code_pattern, numbers, without_sign
from xsmooth.files.reading import Reading
from xsmooth.files.times import TIME, times

_CELLS_JUDGED = 1000


def typed(cells: pd.Series, reading: Reading, as_text: bool) -> pd.Series | Numbers:
    """The cells that are not missing, as whatever most of them are. The index is their row."""
    if codes := [code_pattern(plain(code.strip())) for code in reading.missing if code != "none"]:
        declared = re.compile("|".join(codes), re.IGNORECASE)
        cells = cells[[not declared.fullmatch(plain(cell)) for cell in cells.to_numpy()]]
    if as_text:
        return labels(cells, reading)
    present = cells[[not is_gap(cell) for cell in cells.to_numpy()]]
    if present.empty:  # Several signs alone, as + and -, are labels.
        return labels(cells, reading) if cells.nunique() > 1 else present
    present = without_sign(present, reading).map(plain)
    sample = present.iloc[:: max(len(present) // _CELLS_JUDGED, 1)].tolist()
    if (found := dates_as_numbers(present, sample, reading)) is not None:
        return found

    def mostly(test: Callable[[str], object]) -> bool:
        return 2 * sum(map(bool, map(test, sample))) >= len(sample)

    if mostly(lambda cell: any(each.fullmatch(cell) for each in NUMBER.values())):
        return numbers(present, reading)
    if mostly(is_date):
        return dates(present, present.tolist(), reading)
    return times(present, reading) if mostly(TIME.fullmatch) else labels(cells, reading)
