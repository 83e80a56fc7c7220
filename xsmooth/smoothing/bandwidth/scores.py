"""Scores built from a fit's residuals and its degrees of freedom. Less is better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.rows import search_in_rows, take_in_rows
from xsmooth.smoothing.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.bandwidth.search import Scorer, minimise, search_in_blocks
from xsmooth.smoothing.condensing import Condensed, Contents, condense, neighbour_variance
from xsmooth.smoothing.local_polynomial import LocalModel
from xsmooth.smoothing.residuals import fit_at_data, residuals
from xsmooth.smoothing.ties import tie_means
from xsmooth_backends import Array, namespace

#: Above this leverage, leaving a point out leaves next to nothing in its window.
_ISOLATED = 0.95
#: Mean squared residuals of standardised y are not told apart below this: it is the fit's error.
_NO_RESIDUAL = 1e-11


class FitSummary(NamedTuple):
    """Per row, on the host."""

    n: np.ndarray
    trace: np.ndarray
    mean_square: np.ndarray
    left_out_mean_square: np.ndarray


def leave_one_out_error(fit: FitSummary) -> np.ndarray:
    return fit.left_out_mean_square


def generalised_cv(fit: FitSummary) -> np.ndarray:
    return np.where(fit.trace < fit.n - 1, fit.mean_square / (1 - fit.trace / fit.n) ** 2, np.inf)


def corrected_aic(fit: FitSummary) -> np.ndarray:
    """The AICc of Hurvich, Simonoff and Tsai (1998)."""
    spare = fit.n - fit.trace - 2
    return np.where(spare > 0, np.log(fit.mean_square) + 1 + 2 * (fit.trace + 1) / spare, np.inf)


def pilot_criterion(fit: FitSummary) -> np.ndarray:
    """Between AIC and BIC: a pilot must be smoother than the best fit, yet miss no feature."""
    penalty = 0.75 * np.log(fit.n) * fit.trace / fit.n
    return np.where(fit.trace < 0.75 * fit.n, np.log(fit.mean_square) + penalty, np.inf)


@dataclass(frozen=True)
class LeastScore(Rule):
    criterion: Callable[[FitSummary], np.ndarray] = leave_one_out_error
    for_derivatives = False

    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        return search_in_blocks(data, partial(self._search, model=model))

    def _search(self, data: PointSet, model: LocalModel) -> Bandwidths:
        cells = condense(data)
        choice = minimise(cells.data, residual_score(cells, model, self.criterion))
        scale = to_host(data.scaling.scale)
        if self.criterion is corrected_aic:
            return choice._replace(scores=choice.scores + 2 * np.log(scale))
        return choice._replace(scores=choice.scores * scale**2)


def residual_score(
    cells: Condensed, model: LocalModel, criterion: Callable[[FitSummary], np.ndarray]
) -> Scorer:
    level = replace(model, derivative=0)
    isolated = (
        _neighbour_errors(cells.data.points, cells.contents)
        if criterion is leave_one_out_error
        else None
    )

    size, noise = cells.data.size, cells.data.per_row(0.0)
    if not cells.data.weighted:
        variance, pairs = neighbour_variance(cells.data)
        noise = np.where(pairs == size - 1, variance, 0.0)

    def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data, contents = cells.take(rows)
        fitted = fit_at_data(data, bandwidth, level)
        sums = _sums(data.points, contents, *fitted, take_rows(isolated, rows))
        summary = FitSummary(*to_host(sums))
        # A smaller bandwidth can gain at most the residuals' excess over the noise, give or take
        # chance, and pays for it with its degrees of freedom.
        share = summary.trace / size
        excess = np.maximum(summary.mean_square / (1 - share) / noise[rows] - 1, 0)
        hopeless = share > np.minimum(excess + 4 / np.sqrt(size), 1 / 3)
        return criterion(summary), hopeless & (summary.trace > 10)

    return score


@compiled
def _sums(
    points: Points, contents: Contents, curve: Curve, leverage: Array, isolated: Array
) -> Array:
    xp = namespace(leverage)
    squares, trace, _ = residuals(points, contents, curve, leverage)
    mass = xp.sum(contents.counts if points.weights is None else points.weights, axis=1)
    left_out = squares
    if isolated is not None:
        each = trace / xp.maximum(contents.counts, 1.0)
        left_out = xp.where(each > _ISOLATED, isolated, squares / (1 - each) ** 2)
    means = [xp.maximum(xp.sum(each, axis=1) / mass, _NO_RESIDUAL) for each in (squares, left_out)]
    return xp.stack(
        xp.broadcast_arrays(xp.sum(contents.counts, axis=1), xp.sum(trace, axis=1), *means)
    )


@compiled
def _neighbour_errors(points: Points, contents: Contents) -> Array:
    """Weighted squared errors of the straight line between each point's neighbours."""
    xp, x, size = namespace(points.x), points.x, points.x.shape[1]
    below, above = search_in_rows(x, x) - 1, search_in_rows(x, x, side="right")
    below, above = xp.where(below < 0, above, below), xp.where(above == size, below, above)
    below, above = below % size, above % size
    left, right = take_in_rows(x, below), take_in_rows(x, above)
    share = (x - left) / (right - left + floats(left == right))
    y = tie_means(points)
    start = take_in_rows(y, below)
    errors = (contents.means - start - share * (take_in_rows(y, above) - start)) ** 2
    return errors if points.weights is None else points.weights * errors
