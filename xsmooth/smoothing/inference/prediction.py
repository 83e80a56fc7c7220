"""Limits for a new observation, from the residuals of any fit that has an error.

With σ²(x) the residuals' variance, fitted as the adaptive curve fits its noise, and e(x) the
curve's own error, a limit lies at f + q √(σ² + e²). q starts as Student's quantile. As more
residuals fall in that tail it moves to theirs, so that skewed noise gets skewed limits.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import column, join_rows, take_rows
from xsmooth.inputs.observations import weigh
from xsmooth.inputs.point_set import Points, PointSet, sort_points
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import quantile_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.adaptive.design import unit_range
from xsmooth.smoothing.adaptive.knots import Knots, knots_of
from xsmooth.smoothing.adaptive.pilots import TAKEN
from xsmooth.smoothing.adaptive.plan import plan_knots
from xsmooth.smoothing.inference.critical_values import NO_DOF, critical_value, student
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.noise.variance import Replicates, fit_variance, variance_basis
from xsmooth_backends import Array, namespace

#: The residuals' own quantile counts for half when this many of them lie beyond it.
_HALF_TRUSTED = 4.0


class _Spread(NamedTuple):
    """The residuals' standard deviation at the data and at the points asked for; its freedom."""

    at_data: Array
    at: Array
    dof: Array


def prediction_limits(
    x: Array,
    residuals: Array,
    trace: Array,
    at: Array,
    values: Array,
    error: Uncertainty,
    level: float,
) -> tuple[Array, Array]:
    """``residuals`` are NaN for rows that do not count, and ``error`` is that of ``values``."""
    x, residuals, present, _, _ = weigh(x, residuals, None, complete=False)
    squares, scale = _squares(x, residuals, present)
    groups, spreads = [], []
    for plan, data in plan_knots(PointSet.of_sorted(sort_points(squares))):
        rows, knots = plan.rows, knots_of(data, plan.sizes, plan.near)
        sums, unit_x, ties = _sums(knots)
        noise = fit_variance(sums, variance_basis(unit_x, ties, knots.stands_for))
        groups.append(rows)
        spreads.append(_read(knots.x, *noise[:2], *take_rows((x, at, scale), rows)))
    z = column(critical_value(level), at)
    tail = column(np.array([(1 - level) / 2]), at)
    own, spread = _squared_error(error._replace(length=None), z), join_rows(groups, spreads)
    return _limits(values, own, spread, residuals, present, trace, z, tail)


@compiled
def _squared_error(error: Uncertainty, z: Array) -> Array:
    """Limits that are stretched to reach a biased curve count at their whole width."""
    xp, own = namespace(z), error.std_error
    if error.curve is not None:
        own = xp.maximum(own, (own + xp.abs(error.centre - error.curve) / z) / 2)
    squared = own**2
    if error.dof is None:
        return squared
    return squared + xp.where(error.dof + 0 * squared < NO_DOF, inf, 0 * squared)


@compiled
def _squares(x: Array, residuals: Array, present: Array) -> tuple[Points, Array]:
    xp = namespace(x)
    scale = xp.max(xp.abs(residuals), axis=1, keepdims=True) + TINY
    return Points(x, present * (residuals / scale) ** 2, present, present), scale


@compiled
def _sums(knots: Knots) -> tuple[tuple[Array, Array], Array, Replicates]:
    counts = knots.weights
    ties = Replicates(1 + 0 * counts, 0 * counts[:, :1], 0 * counts, counts)
    return (knots.means * counts, counts), unit_range(knots.x), ties


@compiled
def _read(knots: Array, variance: Array, dof: Array, x: Array, at: Array, scale: Array) -> _Spread:
    deviation = scale * namespace(x).sqrt(variance)
    return _Spread(locate(knots, x).line(deviation), locate(knots, at).line(deviation), dof)


@compiled
def _limits(
    values: Array,
    squared_error: Array,
    spread: _Spread,
    residuals: Array,
    present: Array,
    trace: Array,
    z: Array,
    tail: Array,
) -> tuple[Array, Array]:
    xp, count = namespace(values), total(present)
    left = xp.maximum(count - TAKEN * trace[:, None], xp.maximum(count - trace[:, None], 1e-9) / 3)
    t = student(z, xp.minimum(spread.dof, left))
    noise = spread.at * xp.sqrt(count / left)
    trust = tail * count / (tail * count + _HALF_TRUSTED)
    standardised = residuals / (spread.at_data + TINY)

    def limit(side: int) -> Array:
        own = quantile_in_rows(side * standardised, present > 0, 1 - tail)
        q = (1 - trust) * t + trust * own
        return values + side * xp.where(q < xp.inf, q * xp.sqrt(noise**2 + squared_error), q)

    return limit(-1), limit(1)
