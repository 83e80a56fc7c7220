"""The bandwidth of least squared error, with the adaptive curve and its noise taken as true.

Scores of residuals take every row as independent, and collapse on ties, copies and correlation.
"""

from dataclasses import replace

import numpy as np

from xsmooth.execution.arrays import compiled, indices, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.inputs.point_set import Points, PointSet, Scaling
from xsmooth.method import Curve
from xsmooth.numerics.rows import take_in_rows
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.adaptive.joining import HIGHEST_DERIVATIVE
from xsmooth.smoothing.condensing import condense
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths
from xsmooth.smoothing.local.bandwidth.search import minimise
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.noise.families import recognise
from xsmooth.smoothing.noise.screen import window_length
from xsmooth_backends import Array, namespace


def least_risk(data: PointSet, model: LocalModel, correlation: float | str) -> Bandwidths:
    order, gaussian = model.derivative, recognise(data, "gaussian")[0]
    pilot = FittedAdaptive(data, gaussian, correlation, 0 if order > HIGHEST_DERIVATIVE else order)
    cells = condense(data).data
    noiseless = PointSet.of_sorted(
        _with_values(cells.points, pilot.predict(cells.x, 0), data.scaling)
    )
    # A derivative is judged away from the ends, where its variance would drown the rest.
    grid = _quantiles(data.ordered_x, trim=5 if order else 0)
    if order > HIGHEST_DERIVATIVE:
        truth = fit_polynomial(noiseless, pilot.bandwidth, grid, LocalModel(5, order)).values
    else:
        truth = _standardised(pilot.predict(grid, order), data.scaling, level=order == 0)
    noise = pilot.noise.standardised(grid)

    def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at, *rest = take_rows((grid, truth, noise), rows)
        curve = fit_polynomial(noiseless.take(rows), bandwidth, at, replace(model, variance=True))
        bias, variance = to_host(_mean_errors(*bias_and_variance(curve, *rest)))
        variance = variance * pilot.noise.inflation(window_length(bandwidth, model), rows)
        return bias + variance, variance > 4 * bias

    return minimise(cells, score, ratio=2.0)


@compiled
def _standardised(values: Array, scaling: Scaling, *, level: bool) -> Array:
    return (values - scaling.centre if level else values) / scaling.scale


@compiled
def _with_values(points: Points, values: Array, scaling: Scaling) -> Points:
    z = _standardised(values, scaling, level=True)
    return points._replace(sums=z if points.weights is None else points.weights * z)


@compiled
def _quantiles(x: Array, *, trim: int) -> Array:
    """Percentiles of sorted x."""
    return take_in_rows(x, (indices(101 - 2 * trim, x)[None, :] + trim) * (x.shape[1] - 1) // 100)


@compiled
def bias_and_variance(curve: Curve, truth: Array, noise: Array) -> tuple[Array, Array]:
    xp = namespace(truth)
    # A derivative that a candidate cannot give counts as a guess of 0, so that holes never pay.
    missing, unknown = xp.isnan(curve.values), xp.isnan(truth)
    bias = xp.where(unknown, 0.0, xp.where(missing, 0.0, curve.values) - truth)
    return bias, xp.where(missing | unknown, 0.0, noise * curve.variance)


@compiled
def _mean_errors(bias: Array, variance: Array) -> Array:
    xp = namespace(bias)
    return xp.stack([xp.mean(bias**2, axis=1), xp.mean(variance, axis=1)])
