"""The bandwidth of least estimated visual error, with a pilot fit standing in for the truth.

At each grid point a candidate's error is taken to be normal, with the bias that it would have if
the pilot were the true curve. The visual rule prices that error by how far from the pilot's graph
it would put the estimate. Chung's lemma does so by the tangent, 1 / (1 + slope²), which overstates
the distance inside a peak: the very side to which a smoother errs. So the distance is measured, for
an error of typical size, above and below the curve apart.
"""

from dataclasses import replace
from functools import partial
from math import pi, sqrt

import numpy as np

from xsmooth.criteria.window import squared_distances
from xsmooth.execution.arrays import compiled, floats, indices, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.rows import with_ends
from xsmooth.smoothing.condensing import Contents, condense
from xsmooth.smoothing.local.bandwidth.piloted import bias_and_variance
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.local.bandwidth.scores import pilot_criterion, residual_score
from xsmooth.smoothing.local.bandwidth.search import Scorer, Search, minimise, search_in_blocks
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import fit_at_data, residuals
from xsmooth.smoothing.spacing import default_grid
from xsmooth.status import Status
from xsmooth_backends import Array, backend_of, namespace

#: The mean of a normal error's size, weighted by its square, in root mean squares: 2√(2/π).
_TYPICAL_ERROR = 1.6
#: The cost of a squared error above and below the truth, at each grid point.
Prices = tuple[Array, Array]


class Visual(Rule):
    for_derivatives = False

    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        return search_in_blocks(data, partial(_least_visual_error, model=model))


def _least_visual_error(data: PointSet, model: LocalModel) -> Bandwidths:
    cells = condense(data)
    grid = default_grid(data)
    pilot = LocalModel(degree=3 if model.degree < 2 else 5)
    wide = minimise(cells.data, residual_score(cells, pilot, pilot_criterion), ratio=2.0).value
    at_data = fit_at_data(cells.data, wide, replace(pilot, variance=True))
    smoothed, noise = _pilot_data(cells.data.points, cells.contents, *at_data)
    noiseless = PointSet.of_sorted(smoothed)
    truth, status, _ = fit_polynomial(cells.data, wide, grid, pilot)

    def errors(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[Array, Array]:
        own_grid, *rest = take_rows((grid, truth, noise), rows)
        curve = fit_polynomial(
            noiseless.take(rows), bandwidth, own_grid, replace(model, variance=True)
        )
        return bias_and_variance(curve, *rest)

    def risk(prices: Prices) -> Scorer:
        def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            total, from_noise = to_host(_risk(errors(rows, bandwidth), take_rows(prices, rows)))
            return total, 2 * from_noise > total

        return score

    across, shares = _width_without_gaps(grid, status)
    search = Search(cells.data, risk((shares, shares)))
    search.descend(ratio=2.0)
    search.refine(ratio=2.0)
    frame, rise, height = _frame(across, truth, errors(np.arange(data.rows), search.best))
    above, below = (
        _price(
            squared_distances((frame[0], frame[1] + shift), frame, "segments"), rise, height, shares
        )
        for shift in (rise, -rise)
    )
    return minimise(cells.data, risk((above, below)), ratio=2.0)


@compiled
def _pilot_data(
    points: Points, contents: Contents, curve: Curve, leverage: Array
) -> tuple[Points, Array]:
    """The pilot's values in place of y, and the variance of the noise."""
    xp = namespace(leverage)
    squares, _, dof = residuals(points, contents, curve, leverage)
    weights = contents.counts if points.weights is None else points.weights
    mean_weight = xp.sum(weights, axis=1) / xp.sum(contents.counts, axis=1)
    noise = xp.sum(squares, axis=1) / (xp.sum(dof, axis=1) * mean_weight)
    return points._replace(sums=weights * curve.values), noise[:, None]


@compiled
def _width_without_gaps(grid: Array, status: Array) -> tuple[Array, Array]:
    """The grid from 0 to 1 with bridged gaps closed up, and each point's share of that width."""
    xp = namespace(grid)
    seen = floats(status & int(Status.GAP_BRIDGED) == 0)
    runs = (grid[:, 1:] - grid[:, :-1]) * (seen[:, 1:] * seen[:, :-1] + 1e-14)
    across = xp.cumulative_sum(runs, axis=1, include_initial=True)
    across = across / across[:, -1:] + 1e-12 * floats(indices(grid.shape[1], grid))
    extended = with_ends(across)
    return across, (extended[:, 2:] - extended[:, :-2]) / 2


@compiled
def _frame(
    across: Array, truth: Array, errors: tuple[Array, Array]
) -> tuple[tuple[Array, Array], Array, Array]:
    """The truth in a frame of width and height 1, a typical error in it, and the true height."""
    xp, (bias, variance) = namespace(truth), errors
    height = xp.max(truth, axis=1, keepdims=True) - xp.min(truth, axis=1, keepdims=True)
    height = height + floats(height == 0)
    rise = _TYPICAL_ERROR * xp.sqrt(bias**2 + variance) / height + 1e-9
    return (across, truth / height), rise, height


@compiled
def _price(squared_distance: Array, rise: Array, height: Array, shares: Array) -> Array:
    return shares * squared_distance / (rise * height) ** 2


@compiled
def _risk(errors: tuple[Array, Array], prices: Prices) -> Array:
    """The expected cost of the errors, and of their variance alone."""
    (bias, variance), (above, below) = errors, prices
    xp = namespace(bias)
    spread = xp.sqrt(variance) + 1e-150
    z, mean_square = bias / spread, bias**2 + variance
    # The part of a normal error's mean square that comes from its being positive.
    positive = mean_square * backend_of(z).normal_cdf(z) + bias * spread * xp.exp(
        -z * z / 2
    ) / sqrt(2 * pi)
    total = positive * above + (mean_square - positive) * below
    return xp.stack([xp.sum(total, axis=1), xp.sum(variance * (above + below) / 2, axis=1)])
