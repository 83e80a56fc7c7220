"""What the adaptive fit found in the data, in an analyst's words."""

from typing import Any

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import in_column_blocks, take_columns
from xsmooth.inputs.axis import Axis, TimeAxis
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.point_set import Points, Scaling, mean_response
from xsmooth.printing import printable
from xsmooth.smoothing.adaptive.fitted import AdaptiveCurves
from xsmooth.smoothing.dependence import NOTABLE
from xsmooth.smoothing.methods import FittedPolynomial
from xsmooth_backends import Array, namespace

#: A row is far from the rest at this many standard deviations, if it is also this many times as
#: far as all but a few others: heavy tails are not news row by row.
_FAR, _APART, _MOST_NAMED = 6.0, 1.8, 3
_DAYS = {
    "years": 365.2425,
    "months": 30.436875,
    "days": 1,
    "hours": 1 / 24,
    "minutes": 1 / 1440,
    "seconds": 1 / 86_400,
}


def findings(
    fitted: AdaptiveCurves | FittedPolynomial, data: Observations, index: Any
) -> list[str]:
    """Rows are named by their ``index`` label, or else by position. A batch gets only counts."""
    usable, family = ~data.unusable, fitted.family
    yes_or_no = usable & (to_host(family.recognised)[:, 0] > 0)
    notes = _of_some(yes_or_no, "the response is yes or no; the limits stay between 0 and 1")
    if isinstance(fitted, AdaptiveCurves):
        curves, rows = fitted, np.arange(len(usable))
    elif fitted.dependent and fitted.dependent.used.any():
        curves, rows, _ = fitted.dependent
    else:
        return notes
    if len(usable) == 1:
        return notes + _of_one(curves, curves is fitted, data.axis, index)
    correlation = np.zeros(len(usable))
    correlation[rows] = curves.correlation
    correlated = usable & (np.abs(correlation) > NOTABLE)
    typical = np.median(correlation[correlated]) if correlated.any() else 0
    finding = f"errors are correlated (typically {typical:.1f}); the intervals allow for it"
    return notes + _of_some(correlated, finding)


def _of_some(which: np.ndarray, finding: str) -> list[str]:
    sentence = f"in {which.sum():,} of {len(which):,} data sets " * (len(which) > 1) + finding
    return [f"{sentence[0].upper()}{sentence[1:]}."] * bool(which.any())


def _of_one(curves: AdaptiveCurves, is_shown: bool, axis: Axis, index: Any) -> list[str]:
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
        notes.append(f"The curve {verb} a cycle of about {_period(axis, period)}.")
    if not to_host(curves.family.proportion)[0, 0]:
        names = [row if index is None else index[row] for row in _far_rows(deviations)]
        notes += [f"Row {printable(name)} is far from the rest." for name in names]
    return notes


def _period(axis: Axis, length: float) -> str:
    """In x's units; for dates and times, in the largest unit that it fills twice."""
    unit = "in x"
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
