"""What a fit found in the data, in an analyst's words."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import in_column_blocks, take_columns
from xsmooth.inputs.axis import Axis, LogAxis, TimeAxis
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.point_set import Points, Scaling, mean_response
from xsmooth.inputs.text import DAYS_IN_MONTH, DAYS_IN_YEAR
from xsmooth.method import Fitted
from xsmooth.printing import printable
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.local.loess.method import FittedLoess
from xsmooth.smoothing.local.methods import FittedPolynomial
from xsmooth.smoothing.modifiers.periodic import FittedPeriodic
from xsmooth.smoothing.modifiers.repeated import FittedRepeated
from xsmooth.smoothing.modifiers.robust import FittedRobust
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.screen import NOTABLE
from xsmooth_backends import Array, namespace

#: A row is far from the rest at this many standard deviations, if it is also this many times as
#: far as all but a few others: heavy tails are not news row by row.
_FAR, _APART, _MOST_NAMED = 6.0, 1.8, 3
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


class Context(NamedTuple):
    """Rows are named by their ``index`` label, or else by position. A batch gets only counts."""

    data: Observations
    index: Any

    def row(self, position: int) -> str:
        return printable(position if self.index is None else self.index[position])


@singledispatch
def findings(fitted: Fitted, context: Context) -> list[str]:
    return []


@findings.register
def _(fitted: FittedAdaptive, context: Context) -> list[str]:
    rows = np.arange(fitted.data.rows)
    return _of_family(fitted.family, context) + _of_noise(fitted, rows, True, context)


@findings.register
def _(fitted: FittedPolynomial, context: Context) -> list[str]:
    notes, found = _of_family(fitted.family, context), fitted.dependent
    if not (found and found.used.any()):
        return notes
    return notes + _of_noise(found.curves, found.rows, False, context)


@findings.register
def _(fitted: FittedLoess, context: Context) -> list[str]:
    rows = np.arange(fitted.noise.data.rows)
    return _of_family(fitted.family, context) + _of_noise(fitted.noise, rows, False, context)


@findings.register
def _(fitted: FittedRobust, context: Context) -> list[str]:
    present = context.data.sample.weights
    outlying = (to_host(fitted.weights) == 0) & (present is None or to_host(present) > 0)
    rows, notes = np.nonzero(outlying)[1], findings(fitted.of_pseudo_values, context)
    named = ", ".join(map(context.row, rows[:_MOST_OUTLIERS_NAMED]))
    named = f" (row{'s' * (len(rows) > 1)} {named}{', ...' * (len(rows) > _MOST_OUTLIERS_NAMED)})"
    named *= len(outlying) == 1
    return [f"Outliers, given no weight: {len(rows):,}{named}."] * bool(len(rows)) + notes


@findings.register
def _(fitted: FittedPeriodic, context: Context) -> list[str]:
    if isinstance(fitted.inner, FittedRepeated):
        return findings(fitted.inner, context)
    finding = "x covers several periods; the interval allows for errors that each one shares"
    many = ~context.data.unusable & (fitted.cycles > 0)
    notes = _of_family(fitted.bounds, context) + _of_some(many, finding)
    if not isinstance(curves := fitted.inner, FittedAdaptive):
        return notes
    return notes + _of_correlation(curves, np.arange(curves.data.rows), context)


@findings.register
def _(fitted: FittedRepeated, context: Context) -> list[str]:
    counts = fitted.subjects.counts[~context.data.unusable]
    count = " to ".join(dict.fromkeys(f"{each:,}" for each in (counts.min(), counts.max())))
    note = f"The curve and its interval allow for {count} subject{'s' * (count != '1')}."
    return [*_of_family(fitted.family, context), note]


def spans_decades(data: Observations) -> list[str]:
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


def _of_family(family: Family | None, context: Context) -> list[str]:
    if family is None:
        return []
    yes_or_no = ~context.data.unusable & (to_host(family.recognised)[:, 0] > 0)
    return _of_some(yes_or_no, "the response is yes or no; the limits stay between 0 and 1")


def _of_noise(
    curves: FittedAdaptive, rows: np.ndarray, is_shown: bool, context: Context
) -> list[str]:
    if len(context.data.unusable) == 1:
        return _of_one(curves, is_shown, context)
    return _of_correlation(curves, rows, context)


def _of_correlation(curves: FittedAdaptive, rows: np.ndarray, context: Context) -> list[str]:
    usable = ~context.data.unusable
    correlation = np.zeros(len(usable))
    correlation[rows] = curves.correlation
    correlated = usable & (np.abs(correlation) > NOTABLE)
    typical = np.median(correlation[correlated]) if correlated.any() else 0
    size = "typically " * (len(usable) > 1) + f"{typical:.1f}"
    finding = f"errors are correlated ({size}); the intervals allow for it"
    return _of_some(correlated, finding)


def _of_some(which: np.ndarray, finding: str) -> list[str]:
    sentence = f"in {which.sum():,} of {len(which):,} data sets " * (len(which) > 1) + finding
    start = sentence[0] if sentence.startswith("x ") else sentence[0].upper()
    return [f"{start}{sentence[1:]}."] * bool(which.any())


def _of_one(curves: FittedAdaptive, is_shown: bool, context: Context) -> list[str]:
    """``is_shown`` says that the adaptive curve is the one that the user gets."""
    data, (part,) = curves.data, curves.parts

    def of_block(span: slice) -> tuple[Array, Array]:
        points = take_columns(data.points, span)
        curve, noise = curves.level(points.x), curves.row_noise(points.x).variance
        return _residuals(points, data.scaling, curve, noise)

    residuals, deviations = (to_host(each)[0] for each in in_column_blocks(data.x, 1, of_block))
    notes, correlation = [], curves.correlation[0]
    if part.knots.copies is not None and (copies := int(to_host(part.knots.copies)[0, 0])) > 1:
        notes.append(f"Every row occurs {copies} times; the interval counts each once.")
    turns, size = curves.turns[0] * is_shown, part.knots.x.shape[1]
    if curves.averaged[0] and correlation > NOTABLE and is_shown:
        notes.append(
            f"Detail finer than about {5 * data.size / size:.0f} rows counts as noise; "
            "bandwidth='cv' would follow it."
        )
        # A faint cycle of the cells may be the alias of a faster one of the rows.
        turns *= np.std(to_host(part.fit.values)) > np.std(residuals) / 2
    if abs(correlation) > NOTABLE:
        shown = f"{correlation:.1f}" if abs(correlation) < 0.95 else f"{min(correlation, 0.99):.2f}"
        notes.append(f"Errors are correlated ({shown}); the interval allows for it.")
        notes += ["The curve follows the trend, and no cycle."] * (
            is_shown and not turns and not curves.averaged[0]
        )
    if turns:
        period = data.extent.width[0] / turns * (1 + 1 / size)
        # A local quadratic passes half of a cycle that is 3.5 bandwidths long.
        verb = "follows" if period > 3.5 * curves.bandwidth[0] else "smooths over"
        # The means of tied rows can alternate by chance, and are seldom a series.
        if verb == "follows" or part.knots.counts is None or part.condensed:
            notes.append(f"The curve {verb} a cycle of about {_period(context.data.axis, period)}.")
    if not to_host(curves.family.proportion)[0, 0]:
        notes += [f"Row {context.row(row)} is far from the rest." for row in _far_rows(deviations)]
    return notes


def _period(axis: Axis, length: float) -> str:
    """In x's units; for dates and times, in the largest unit that it fills twice."""
    unit = "in log x" if isinstance(axis, LogAxis) else "in x"
    if isinstance(axis, TimeAxis):
        unit = next((name for name, days in _DAYS.items() if length >= 1.9 * days), "seconds")
        length /= _DAYS[unit]
    return f"{float(f'{length:.2g}'):g} {unit}"


@compiled
def _residuals(points: Points, scaling: Scaling, curve: Array, noise: Array) -> tuple[Array, Array]:
    """Of standardised y, 0 for an absent point; and their size in standard deviations."""
    xp, weights = namespace(curve), points.weights
    residuals = mean_response(points.sums, weights) - (curve - scaling.centre) / scaling.scale
    residuals = residuals if weights is None else xp.where(weights > 0, residuals, 0.0)
    return residuals, xp.abs(residuals) / xp.sqrt(noise + 1e-12)


def _far_rows(deviations: np.ndarray) -> list[int]:
    largest = np.argsort(-deviations)[: _MOST_NAMED + 1]
    least = max(_FAR, _APART * deviations[largest[-1]])
    return sorted(largest[deviations[largest] > least].tolist())
