"""Smoothers of one predictor as candidates in cross-validation."""

from typing import Any

from xsmooth.api.smoothing_methods import LocalPolynomial
from xsmooth.numerics.arrays import compiled, namespace, take_in_rows
from xsmooth.selection.family import Family
from xsmooth.smoothers.residuals import fit_at_data
from xsmooth.smoothers.sample import Sample
from xsmooth_backends import Array

# Leverages come from a lattice. Below these, for the Gaussian and for kernels with corners, their
# error stays within the tolerance of method="auto"; other points are fitted anew.
_MOST_LEVERAGE = {True: 0.2, False: 0.01}


class CurveFamily(Family):
    """A smoother of one predictor. Beyond its reach, it keeps its value at the nearest end."""

    def __init__(self, method: Any, columns: dict[str, int], loss: str, classes: int) -> None:
        super().__init__(method, columns, loss, classes)
        self.has_closed_form = (
            type(method) is LocalPolynomial
            and method.method == "auto"
            and not isinstance(method.bandwidth, str)
        )

    def predict(self, predictors: Array, responses: Array, at: Array) -> tuple[Array, Array]:
        x, y, points = _as_curves(predictors, responses, at)
        values = self.method.estimate(Sample(x, y), points).values
        return _held_at_ends(values, points, columns=responses.shape[1])

    def leave_one_out(self, predictors: Array, responses: Array) -> Array:
        x, y, _ = _as_curves(predictors, responses, predictors)
        x, y, order = _sorted(x, y)
        sample, local = Sample(x, y), self.method.local()
        fitted, bandwidth, _ = self.method.estimate(sample, x)
        leverage = fit_at_data(sample, bandwidth, local)[1]
        gap = local.kernel.widest_gap * float(self.method.bandwidth)
        most = _MOST_LEVERAGE[local.kernel.gaussian]
        values = _without_each(x, y, order, fitted, leverage, gap=gap, most=most)
        return namespace(values).reshape(values, (*responses.shape, 1))


@compiled
def _sorted(x: Array, y: Array) -> tuple[Array, Array, Array]:
    order = namespace(x).argsort(x, axis=1)
    return take_in_rows(x, order), take_in_rows(y, order), order


@compiled
def _without_each(
    x: Array, y: Array, order: Array, fitted: Array, leverage: Array, *, gap: float, most: float
) -> Array:
    """In the original order; NaN where a point's absence leaves a gap or thin data."""
    xp = namespace(x)
    framed = xp.concat([x[:, :1], x, x[:, -1:]], axis=1)
    holds = (leverage < most) & (framed[:, 2:] - framed[:, :-2] <= gap)
    values = xp.where(holds, y - (y - fitted) / (1 - leverage), xp.nan)
    return take_in_rows(values, xp.argsort(order, axis=1))


@compiled
def _as_curves(predictors: Array, responses: Array, at: Array) -> tuple[Array, Array, Array]:
    xp = namespace(predictors)
    sets, columns, n = responses.shape
    x = predictors[..., 0]
    ends = [xp.min(x, axis=1, keepdims=True), xp.max(x, axis=1, keepdims=True)]
    points = xp.concat([*ends, at[..., 0]], axis=1)
    if sets > 1 and columns > 1:
        x, points = (xp.repeat(each, columns, axis=0) for each in (x, points))
    return x, xp.reshape(responses, (-1, n)), points


@compiled
def _held_at_ends(values: Array, points: Array, *, columns: int) -> tuple[Array, Array]:
    xp = namespace(values)
    below, above = points[:, 2:] < points[:, :1], points[:, 2:] > points[:, 1:2]
    beyond = xp.isnan(values[:, 2:]) & (below | above)
    held = xp.where(beyond, xp.where(below, values[:, :1], values[:, 1:2]), values[:, 2:])
    shape = (-1, columns, held.shape[1], 1)
    return xp.reshape(held, shape), xp.reshape(beyond, shape)
