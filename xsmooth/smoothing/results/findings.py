"""A fit's diagnostics, in an analyst's words. A batch gets only counts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.axis import Axis, LogAxis, TimeAxis
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.text import DAYS_IN_MONTH, DAYS_IN_YEAR
from xsmooth.printing import printable
from xsmooth.smoothing.noise.screen import NOTABLE
from xsmooth.smoothing.results.batch import Batch

_MOST_OUTLIERS_NAMED = 8
#: x spans decades if its ninth decile is this many times its first. A uniform x has 9.
_DECADES = 30.0
_DAYS = {
    "years": DAYS_IN_YEAR,
    "months": DAYS_IN_MONTH,
    "days": 1,
    "hours": 1 / 24,
    "minutes": 1 / 1440,
    "seconds": 1 / 86_400,
}
_FLAGS = {
    "yes_or_no": "the response is yes or no; the limits stay between 0 and 1",
    "few_knots": "x has fewer distinct values than k, so each is a knot",
    "trend": "y drifts from period to period; the curve leaves that trend out, at its mean level",
    "wanders": "the curve follows swings that persistent noise could also make; the interval takes "
    "them as real",
    "periods": "x covers several periods; the interval allows for errors that each one shares",
}


def findings(batch: Batch, index: Any) -> list[str]:
    """Rows are named by their label in the ``index``, or else by position."""

    def name(position: int) -> str:
        return printable(position if index is None else index[position])

    found, usable = batch.diagnostics, ~batch.data.unusable
    notes = _of_outliers(batch.robust_weights(), name)
    for key in (each for each in _FLAGS if each in found):
        notes += _of_some(usable & (found[key] > 0), _FLAGS[key])
    if "subjects" in found:
        least, most = found["subjects"][usable].min(), found["subjects"][usable].max()
        count = f"{most:,}" if least == most else f"{least:,} to {most:,}"
        subjects = "subject" if most == 1 else "subjects"
        notes.append(f"The curve and its interval allow for {count} {subjects}.")
    # Where y wanders, the interval does not allow for all of the correlation.
    correlation = usable * np.where(found.get("wanders", False), 0, found.get("correlation", 0.0))
    if len(usable) == 1:
        notes += _of_one(found, correlation[0], batch.data.axis, name)
    else:
        notes += _of_correlations(correlation)
    return notes if batch.traits.period else notes + _spans_decades(batch.data)


def _of_some(which: np.ndarray, finding: str) -> list[str]:
    if not which.any():
        return []
    if len(which) > 1:
        return [f"In {which.sum():,} of {len(which):,} data sets {finding}."]
    return [
        f"{finding}." if finding.startswith(("x ", "y ")) else f"{finding[0].upper()}{finding[1:]}."
    ]


def _of_outliers(weights: Any, name: Callable[[int], str]) -> list[str]:
    if weights is None or not len(rows := np.nonzero(to_host(weights) == 0)[1]):
        return []
    note = f"Outliers, given no weight: {len(rows):,}"
    if weights.shape[0] > 1:
        return [f"{note}."]
    named = list(map(name, rows[:_MOST_OUTLIERS_NAMED]))
    named = [*named, "..."] if len(rows) > len(named) else named
    return [f"{note} ({'rows' if len(rows) > 1 else 'row'} {', '.join(named)})."]


def _of_correlations(correlation: np.ndarray) -> list[str]:
    if not (correlated := np.abs(correlation) > NOTABLE).any():
        return []
    size = f"typically {np.median(correlation[correlated]):.1f}"
    return _of_some(correlated, f"errors are correlated ({size}); the intervals allow for it")


def _of_one(
    found: Mapping[str, Any], correlation: float, axis: Axis, name: Callable[[int], str]
) -> list[str]:
    notes, cycle, in_cell = [], found.get("cycle"), found.get("rows_per_cell")
    if (copies := found.get("copies", 1)) > 1:
        notes.append(f"Every row occurs {copies} times; the interval counts each once.")
    if in_cell:
        notes.append(
            f"Detail finer than about {5 * in_cell:.0f} rows counts as noise; "
            "bandwidth='cv' would follow it."
        )
    if abs(correlation) > NOTABLE:
        shown = f"{correlation:.1f}" if abs(correlation) < 0.95 else f"{min(correlation, 0.99):.2f}"
        notes.append(f"Errors are correlated ({shown}); the interval allows for it.")
        if "cycle" in found and not (cycle or in_cell):
            notes.append("The curve follows the trend, and no cycle.")
    if cycle:
        verb = "follows" if cycle.is_followed else "smooths over"
        notes.append(f"The curve {verb} a cycle of about {_period(axis, cycle.period)}.")
    return notes + [f"Row {name(row)} is far from the rest." for row in found.get("far_rows", [])]


def _period(axis: Axis, length: float) -> str:
    """In x's units; for dates and times, in the largest unit that it fills twice."""
    unit = "in log x" if isinstance(axis, LogAxis) else "in x"
    if isinstance(axis, TimeAxis):
        unit = next((name for name, days in _DAYS.items() if length >= 1.9 * days), "seconds")
        length /= _DAYS[unit]
    return f"{float(f'{length:.2g}'):g} {unit}"


def _spans_decades(data: Observations) -> list[str]:
    points = data.sample.point_set
    low, high = points.extent
    wide = ~data.unusable & (low > 0) & (high >= 100 * low)
    if type(data.axis) is not Axis or not wide.any():
        return []
    some = slice(None, None, -(-points.size // 10_000))
    x, weights = to_host(points.x[:, some]), points.points.weights
    x = x if weights is None else np.where(to_host(weights[:, some]) > 0, x, np.nan)
    first, middle, ninth = np.nanquantile(x, [0.1, 0.5, 0.9], axis=1)
    wide &= (ninth >= _DECADES * first) & (middle < high / 8)
    return _of_some(wide, "x spans several decades; log_x=True or --log-x may suit it better")
