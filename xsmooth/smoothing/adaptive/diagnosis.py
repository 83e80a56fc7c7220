"""What the adaptive fit shows about the rows: their correlation, copies, outliers and a cycle."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import in_column_blocks, take_columns
from xsmooth.inputs.point_set import Points, PointSet, Scaling, mean_response
from xsmooth.numerics.rows import total
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.parts import Part
from xsmooth.smoothing.condensing import neighbour_variance
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.model import Noise
from xsmooth.smoothing.noise.screen import NOTABLE
from xsmooth_backends import Array, namespace

#: A row is far from the rest at this many standard deviations, if it is also this many times as
#: far as all but a few others: heavy tails are not news row by row.
_FAR, _APART, _MOST_NAMED = 6.0, 1.8, 3


class RowCorrelation(NamedTuple):
    """For each data set: that of neighbouring rows, and whether its cells average it away."""

    value: np.ndarray
    is_hidden: np.ndarray


def row_correlation(
    data: PointSet, parts: list[Part], of_knots: np.ndarray, given: float | str
) -> RowCorrelation:
    if not isinstance(given, str):
        return RowCorrelation(data.per_row(given), data.per_row(False))
    value, averaged = of_knots.copy(), data.per_row(False)
    for part in (each for each in parts if each.plan.condensed and each.plan.sizes.tied):
        rows = part.plan.rows
        between, pairs = neighbour_variance(data.take(rows))
        found = 1 - between / to_host(_residual_variance(part.knots, part.fit.values))
        averaged[rows] = pairs > 0.9 * data.size
        value[rows] = np.where(averaged[rows], np.fmax(found, 0), value[rows])
    return RowCorrelation(value, averaged & (value > NOTABLE))


@compiled
def _residual_variance(knots: Knots, values: Array) -> Array:
    squares = knots.scatter + knots.weights * (knots.means - values) ** 2
    return (total(squares) / total(knots.counts))[:, 0] + 1e-12


class RowResiduals(NamedTuple):
    """Of one data set: their spread in standardised y, and each one's size in deviations."""

    spread: float
    sizes: np.ndarray


def row_residuals(data: PointSet, predict: Callable[[Array], Array], noise: Noise) -> RowResiduals:
    def of_block(span: slice) -> tuple[Array, Array]:
        points = take_columns(data.points, span)
        return _residuals(points, data.scaling, predict(points.x), noise.standardised(points.x))

    residuals, sizes = (to_host(each)[0] for each in in_column_blocks(data.x, 1, of_block))
    return RowResiduals(np.std(residuals), sizes)


@compiled
def _residuals(points: Points, scaling: Scaling, curve: Array, noise: Array) -> tuple[Array, Array]:
    xp, weights = namespace(curve), points.weights
    residuals = mean_response(points.sums, weights) - (curve - scaling.centre) / scaling.scale
    residuals = residuals if weights is None else xp.where(weights > 0, residuals, 0.0)
    return residuals, xp.abs(residuals) / xp.sqrt(noise + 1e-12)


def far_rows(residuals: RowResiduals, family: Family) -> list[int]:
    if to_host(family.proportion)[0, 0]:
        return []
    largest = np.argsort(-residuals.sizes)[: _MOST_NAMED + 1]
    least = max(_FAR, _APART * residuals.sizes[largest[-1]])
    return sorted(largest[residuals.sizes[largest] > least].tolist())


def copies(part: Part) -> int:
    """How many times over the table holds each row."""
    return 1 if part.knots.copies is None else int(to_host(part.knots.copies)[0, 0])


class Cycle(NamedTuple):
    period: float
    is_followed: bool


def cycle(part: Part, width: float, turns: float, bandwidth: float) -> Cycle | None:
    if not turns:
        return None
    period = width / turns * (1 + 1 / part.knots.x.shape[1])
    # A local quadratic passes half of a cycle that is 3.5 bandwidths long.
    followed = bool(period > 3.5 * bandwidth)
    # The means of tied rows can alternate by chance, and are seldom a series.
    is_series = not part.plan.sizes.tied or part.plan.condensed
    return Cycle(period, followed) if followed or is_series else None
