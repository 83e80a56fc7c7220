"""Bandwidths that minimise an estimate of the risk, with a pilot fit standing in for the truth.

At each grid point the risk is the squared bias that the smoother would have if the pilot were the
true curve, plus its variance. The visual rule weighs it by 1 / (1 + slope²), as in Chung's lemma.
"""

from dataclasses import replace

import numpy as np

from xsmooth.bandwidth.choice import Choice
from xsmooth.bandwidth.scores import pilot_criterion, residual_score
from xsmooth.bandwidth.search import minimise
from xsmooth.numerics.arrays import compiled, floats, namespace, to_host
from xsmooth.numerics.batches import take_rows
from xsmooth.smoothers.cells import Contents, condense
from xsmooth.smoothers.local import Curve, Local
from xsmooth.smoothers.polynomial import fit_polynomial
from xsmooth.smoothers.residuals import fit_at_data, residuals
from xsmooth.smoothers.sample import Points, Sample
from xsmooth.smoothers.spacing import default_grid
from xsmooth_backends import Array


def least_risk(sample: Sample, fit: Local, *, visual: bool) -> Choice:
    cells = condense(sample)
    pilot = Local(degree=3 if fit.degree < 2 else 5)
    search = minimise(cells.sample, residual_score(cells, pilot, pilot_criterion))
    at_data = fit_at_data(cells.sample, search.value, replace(pilot, variance=True))
    smoothed, noise = _pilot_data(cells.sample.points, cells.contents, *at_data)
    noiseless = Sample.of_sorted(smoothed)

    grid = default_grid(sample)
    truth = fit_polynomial(
        cells.sample, search.value, grid, replace(pilot, derivative=fit.derivative)
    )
    weights = _grid_weights(truth.values, grid, visual=visual)

    def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own_grid, *rest = take_rows((grid, truth.values, weights, noise), rows)
        curve = fit_polynomial(
            noiseless.take(rows), bandwidth, own_grid, replace(fit, variance=True)
        )
        bias, variance = to_host(_risk(curve, *rest))
        return bias + variance, variance > bias

    return minimise(cells.sample, score, ratio=2.0)


@compiled
def _pilot_data(
    points: Points, contents: Contents, curve: Curve, leverage: Array
) -> tuple[Points, Array]:
    """The pilot's values in place of y, and the variance of the noise."""
    xp = namespace(leverage)
    squares, _, freedom = residuals(points, contents, curve, leverage)
    weights = contents.counts if points.weights is None else points.weights
    mean_weight = xp.sum(weights, axis=1) / xp.sum(contents.counts, axis=1)
    noise = xp.sum(squares, axis=1) / (xp.sum(freedom, axis=1) * mean_weight)
    return points._replace(sums=weights * curve.values), noise


@compiled
def _grid_weights(truth: Array, grid: Array, *, visual: bool) -> Array:
    """Each point's share of the frame's width; for the eye, less where the curve is steep."""
    xp = namespace(truth)

    def across_neighbours(values: Array) -> Array:
        extended = xp.concat([values[:, :1], values, values[:, -1:]], axis=1)
        return extended[:, 2:] - extended[:, :-2]

    run = across_neighbours(grid) / (grid[:, -1:] - grid[:, :1])
    if not visual:
        return run / 2
    height = xp.max(truth, axis=1, keepdims=True) - xp.min(truth, axis=1, keepdims=True)
    height = height + floats(height == 0)
    return run**3 / (2 * (height**2 * run**2 + across_neighbours(truth) ** 2))


@compiled
def _risk(curve: Curve, truth: Array, weights: Array, noise: Array) -> Array:
    """The integrated squared bias and variance."""
    xp = namespace(truth)
    # A derivative that a candidate cannot give counts as a guess of 0, so that holes never pay.
    errors = xp.where(xp.isnan(curve.values), 0.0, curve.values) - truth

    def integral(values: Array) -> Array:
        terms = weights * values
        return xp.sum(xp.where(xp.isnan(terms), 0.0, terms), axis=1)

    return xp.stack([integral(errors**2), noise * integral(curve.variance + 0 * truth)])
