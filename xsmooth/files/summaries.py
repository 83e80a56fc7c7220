"""Rows that sum up the others. Each would pass for one more observation, often a wild one."""

import re
from collections import Counter
from itertools import compress
from math import comb, prod
from typing import NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.files.cells import is_figure, is_filled, spelt
from xsmooth.files.numbers import Numbers

_WORD = re.compile(
    r"(?:(?:grand|sub)?[ -]*totals?|sum|mean|average|summe|gesamt)\s*(?:\(.*\))?[:*]*",
    re.IGNORECASE,
)
#: These may begin a name, so the row's values must bear them out.
_HINT = re.compile(r"\b(?:total|sum\b|mean\b|median|average|overall|gesamt|mittel)", re.IGNORECASE)
#: A total may be followed by a mean, a median and the like.
_LAST_ROWS = 5
_LEAST_OTHERS = 4
_LEAST_LIKELY = 1e-3


class _Match(NamedTuple):
    statistic: str
    column: str
    #: That an ordinary row would come as near.
    chance: float


def refuse_by_word(table: list[np.ndarray], row_numbers: np.ndarray) -> None:
    """Look at the first cell that each row fills. A label that recurs is a category."""
    found, blank = list[tuple[int, str, np.ndarray]](), np.ones(len(row_numbers), bool)
    for column in table:
        if column.dtype.kind != "f":
            rows = np.flatnonzero(blank & ((column < "0") | (column >= ":")))  # No digit leads.
            cells = column[rows].tolist()
            pairs = compress(zip(rows.tolist(), cells, strict=True), map(_WORD.fullmatch, cells))
            found += [(row, label, column) for row, label in pairs]
        if not (blank := blank & ~is_filled(column)).any():
            break
    counts = Counter(label for _, label, _ in found)
    for row, label, column in sorted(found, key=lambda each: each[0]):
        if counts[label] == 1 and np.sum(column == label) == 1:
            raise InputError(
                f"Row {row_numbers[row]:,} starts with {label!r}, so it looks like a summary of "
                "other rows. Delete it; if it is an observation, give it another label."
            )


def refuse_by_value(
    table: list[np.ndarray], row_numbers: np.ndarray, columns: list[Numbers]
) -> None:
    """Look at the first row and the last few that have numbers in these ``columns``."""
    if not columns:
        return
    first = min(each.values.index[0] for each in columns)
    last = sorted({row for each in columns for row in each.values.index[-_LAST_ROWS:]})
    for row in [*last[-_LAST_ROWS:], first]:
        own = [each for each in columns if row in each.values.index]
        found = [match for each in own if (match := _match(each, row, row == first))]
        if not found or 2 * len(found) < len(own):
            continue
        label, chance = _label(table, int(np.searchsorted(row_numbers, row)))
        # Without a label, only sums in every column are out of the ordinary.
        if label is None and sum(each.statistic == "sum" for each in found) < len(own):
            continue
        if label and _HINT.search(label):
            chance = 0.0
        if row != last[-1]:
            chance *= _LAST_ROWS  # The others are several tries.
        chance *= comb(len(own), len(found)) * prod(each.chance for each in found)
        if chance < _LEAST_LIKELY:
            held = " and ".join(f"the {each.statistic} of {each.column!r}" for each in found)
            raise InputError(
                f"Row {row:,}{f' ({label[:60]!r})' if label else ''} looks like a summary of the "
                f"other rows: it holds {held}. Delete it; if it "
                "is an observation, move it to the middle of the table."
            )


def _match(column: Numbers, row: int, first: bool) -> _Match | None:
    """What the value is of those above it (or below a first row), and how likely that is."""
    values, position = column.values.to_numpy(), column.values.index.get_loc(row)
    value, others = values[position], values[1:] if first else values[:position]
    if len(others) < _LEAST_OTHERS or not np.ptp(others) or np.abs(values).max() > 1e300:
        return None
    # Spreadsheets drop a last 0, so the row above may show the rounding better.
    step = min(map(_last_place, spelt(column.written[max(position - 1, 0) : position + 2])))
    step = max(step, 1e-12 * abs(value))
    # Sorting is slow, and the median can match only if no more than half lie to either side.
    central = 2 * max(np.sum(others < value - step), np.sum(others > value + step)) <= len(others)
    total, median = others.sum(), np.median(others) if central else np.inf
    for name, statistic, window in [
        ("sum", total, step * len(others) ** 0.5),  # Its terms were rounded too.
        ("sum", total / 2, step * len(others) ** 0.5),  # With subtotals, each counts twice.
        ("mean", others.mean(), step),
        ("median", median, step),
    ]:
        if abs(value - statistic) <= 0.5001 * window:
            # A median is often one of the others, which is no sign that values recur.
            near = np.sum(np.abs(others - value) <= window / 2) - (name == "median")
            low, middle, high = np.quantile(others, [0.25, 0.5, 0.75])
            spread = max(2 * (high - low), abs(value - middle), window)
            beyond = 1 if others.min() <= value <= others.max() else len(others)
            chance = max(window / spread / beyond, near / len(others))
            return _Match(name, column.values.name, float(chance))
    return None


def _last_place(number: str) -> float:
    digits, _, exponent = number.lower().partition("e")
    return float(f"1e{int(exponent or 0) - len(digits.partition('.')[2])}")


def _label(table: list[np.ndarray], position: int) -> tuple[str | None, float]:
    """The row's first word that no other row has, and the share of rows that have such a one."""
    for column in (each for each in table if each.dtype.kind != "f"):
        if (cell := column[position]) and not is_figure(cell) and np.sum(column == cell) == 1:
            counts = Counter(column.tolist())
            singletons = sum(count == 1 and not is_figure(text) for text, count in counts.items())
            return cell, singletons / len(column)
    return None, 1.0
