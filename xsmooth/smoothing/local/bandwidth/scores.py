"""Scores built from a fit's residuals and its degrees of freedom. Less is better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import padded, take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.rows import search_in_rows, take_in_rows
from xsmooth.smoothing.condensing import Condensed, Contents, condense, neighbour_variance
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.local.bandwidth.schedule import scores_ahead
from xsmooth.smoothing.local.bandwidth.search import Scorer, minimise, search_in_blocks
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import fit_at_data, residuals
from xsmooth.smoothing.local.ties import tie_means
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
    return Summaries(cells, model, criterion is leave_one_out_error).scorer(criterion)


class Summaries:
    """The `FitSummary` of rows at bandwidths. It has true ``left_out`` errors only if asked."""

    def __init__(self, cells: Condensed, model: LocalModel, left_out: bool) -> None:
        self._cells, self._model = cells, replace(model, derivative=0)
        self._isolated = _neighbour_errors(cells.data.points, cells.contents) if left_out else None
        self._noise = cells.data.per_row(0.0)
        if not cells.data.weighted:
            variance, pairs = neighbour_variance(cells.data)
            self._noise = np.where(pairs == cells.data.size - 1, variance, 0.0)

    def at(self, rows: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
        data, contents = self._cells.take(rows)
        fitted = fit_at_data(data, bandwidth, self._model)
        return to_host(_sums(data.points, contents, *fitted, take_rows(self._isolated, rows)))

    def with_left_out(self) -> "Summaries":
        return Summaries(self._cells, self._model, True) if self._isolated is None else self

    def expect(self, bandwidths: np.ndarray) -> None:
        """Told that those of ``(k, rows)`` that are not NaN may be asked for."""

    def scorer(self, criterion: Callable[[FitSummary], np.ndarray]) -> Scorer:
        size = self._cells.data.size

        def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            summary = FitSummary(*self.at(rows, bandwidth))
            # A smaller bandwidth can gain at most the residuals' excess over the noise, give or
            # take chance, and pays for it with its degrees of freedom.
            share = summary.trace / size
            excess = np.maximum(summary.mean_square / (1 - share) / self._noise[rows] - 1, 0)
            hopeless = share > np.minimum(excess + 4 / np.sqrt(size), 1 / 3)
            return criterion(summary), hopeless & (summary.trace > 10)

        return score


class KeptSummaries(Summaries):
    """For a GPU: none is computed twice, and those expected come with the next that are lacking."""

    def __init__(self, cells: Condensed, model: LocalModel) -> None:
        super().__init__(cells, model, left_out=True)
        # A row and a bandwidth are the two parts of a complex key.
        self._keys = self._expected = np.empty(0, complex)
        self._values = np.empty((len(FitSummary._fields), 0))

    def expect(self, bandwidths: np.ndarray) -> None:
        keys = np.arange(bandwidths.shape[1]) + 1j * bandwidths
        self._expected = np.append(self._expected, keys[~np.isnan(bandwidths)])

    def at(self, rows: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
        keys = rows + 1j * bandwidth
        places = self._places(keys)
        if len(lacking := keys[places < 0]):
            places[places < 0] = len(self._keys) + np.arange(len(lacking))
            new, self._expected = np.append(lacking, self._expected), lacking[:0]
            new = new[padded(np.arange(len(new)), self._cells.data.backend)]
            found = super().at(new.real.astype(np.int64), new.imag)
            self._keys, self._values = np.append(self._keys, new), np.hstack([self._values, found])
        return self._values[:, places]

    def _places(self, keys: np.ndarray) -> np.ndarray:
        """Where those keys are kept, or -1."""
        near = np.flatnonzero(np.isin(self._keys.imag, keys.imag))
        if not len(near):
            return np.full(len(keys), -1)
        near = near[np.argsort(self._keys[near])]
        places = near[np.minimum(np.searchsorted(self._keys[near], keys), len(near) - 1)]
        return np.where(self._keys[places] == keys, places, -1)


def summaries_of(cells: Condensed, model: LocalModel) -> Summaries:
    """For a search that may be followed by another."""
    ahead = scores_ahead(cells.data)
    return KeptSummaries(cells, model) if ahead else Summaries(cells, model, left_out=False)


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
