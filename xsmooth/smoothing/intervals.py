"""Confidence intervals and bands that allow for bias and for unequal noise.

The interval is centred on a fit of higher degree at the same bandwidth, whose bias is of smaller
order, and uses that fit's own standard error. The noise variance is a local mean of its squared
residuals, and Student's t allows for how few of them that mean rests on.
"""

from dataclasses import replace
from math import pi, sqrt
from statistics import NormalDist

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.smoothing.condensing import condense, cut_into
from xsmooth.smoothing.curves import fit_polynomial
from xsmooth.smoothing.kernels import equivalent_kernel
from xsmooth.smoothing.local_polynomial import LocalModel
from xsmooth.smoothing.residuals import fit_at_data, residuals
from xsmooth.status import Status
from xsmooth_backends import Array, backend_of, namespace

#: The noise is averaged over this many bandwidths.
_NOISE_WINDOW = 1.5
#: Where the local residuals have fewer degrees of freedom, the overall variance tops them up.
_LEAST_FREEDOM = 5.0


def confidence_limits(
    data: PointSet,
    bandwidth: np.ndarray,
    at: Array,
    model: LocalModel,
    level: float,
    simultaneous: bool,
) -> tuple[Array, Array]:
    """Lower and upper limits ``(rows, m)``; NaN in gaps and out of reach."""
    # One more degree removes the leading bias only when degree - derivative is odd.
    degree = model.degree + 2 - (model.degree - model.derivative) % 2
    corrected = replace(model, degree=degree, variance=True)
    if model.degree >= 2:
        # Such fits often get a window so wide that no single further power removes their bias.
        bandwidth = np.minimum(bandwidth, data.extent.width / 12)
    centre = fit_polynomial(data, bandwidth, at, corrected)
    noise, freedom = _local_noise(data, bandwidth, at, replace(corrected, derivative=0))
    if simultaneous:
        critical = _band_critical_value(data.extent.width / bandwidth, corrected, level)
    else:
        critical = np.array([NormalDist().inv_cdf((1 + level) / 2)])
    return _limits(centre, noise, freedom, data.scaling.scale, column(critical, at))


def _local_noise(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel
) -> tuple[Array, Array]:
    """The variance of standardised y near each point, and its degrees of freedom."""
    cells = condense(data)
    fitted = fit_at_data(cells.data, bandwidth, model)
    points, contents = cells.data.points, cells.contents
    freedom = residuals(points, contents, *fitted).freedom
    if data.weighted:
        # An observation's noise enters the fit's variance by its weight squared.
        cells = cut_into(PointSet.of_sorted(_squared_weights(data.ordered)), cells.data.size)
    squares = residuals(cells.data.points, cells.contents, *fitted).squares
    terms = _noise_terms(cells.data.points, contents.counts, squares, freedom)

    def local_mean(points: Points) -> Curve:
        return fit_polynomial(
            PointSet.of_sorted(points),
            _NOISE_WINDOW * bandwidth,
            at,
            LocalModel(degree=0, variance=True),
        )

    return _pool(local_mean(terms[0]), local_mean(terms[1]), *terms, freedom)


@compiled
def _squared_weights(points: Points) -> Points:
    return Points(points.x, points.sums * points.weights, points.squares, points.squares**2)  # type: ignore[operator]


@compiled
def _noise_terms(
    points: Points, counts: Array, squares: Array, freedom: Array
) -> tuple[Points, Points]:
    """Squared residuals, and what they would be expected to be under noise of variance 1."""
    xp = namespace(counts)
    expected = (
        freedom if points.weights is None else freedom * points.weights / xp.maximum(counts, 1.0)
    )
    return points._replace(sums=squares), points._replace(sums=expected)


@compiled
def _pool(
    squares: Curve, expected: Curve, all_squares: Points, all_expected: Points, freedom: Array
) -> tuple[Array, Array]:
    xp = namespace(freedom)
    overall = xp.sum(all_squares.sums, axis=1) / xp.sum(all_expected.sums, axis=1)
    local_sum = xp.maximum(squares.values, 0.0) / squares.variance
    local_freedom = xp.maximum(expected.values, 0.0) / expected.variance
    borrowed = xp.maximum(_LEAST_FREEDOM - local_freedom, 0.0)
    noise = (local_sum + borrowed * overall[:, None]) / (local_freedom + borrowed)
    return noise, xp.minimum(local_freedom + borrowed, xp.sum(freedom, axis=1, keepdims=True))


def _band_critical_value(
    bandwidths_across: np.ndarray, model: LocalModel, level: float
) -> np.ndarray:
    """The z that the standardised fit exceeds somewhere with chance 1 - level: the tube formula."""
    u, weights = equivalent_kernel(model.kernel, model.degree, model.derivative)
    # The angle through which the weights turn per bandwidth, in steps that a corner survives.
    lag = round(0.05 / (u[1] - u[0]))
    turning = np.arccos(weights[lag:] @ weights[:-lag] / (weights @ weights)) / 0.05
    # The weights turn faster near the ends, by about a radian for each degree.
    length = turning * bandwidths_across + model.degree
    z = np.full_like(length, 3.0)
    for _ in range(8):
        # The pointwise tail, 2 (1 - Φ(z)), is close to exp(-z²/2) √(2/π) / (z + 0.7 / (z + 1)).
        pointwise = sqrt(2 / pi) / (z + 0.7 / (z + 1))
        z = np.sqrt(2 * np.log((length / pi + pointwise) / (1 - level)).clip(0))
    return np.maximum(z, NormalDist().inv_cdf((1 + level) / 2))


@compiled
def _limits(
    centre: Curve, noise: Array, freedom: Array, scale: Array, z: Array
) -> tuple[Array, Array]:
    xp = namespace(noise)
    # Student's quantile at z's tail probability, to 1% from 3 degrees of freedom on.
    t = xp.sqrt(freedom * xp.expm1(z**2 * (freedom - 1.5) / (freedom - 1) ** 2))
    # Below that, the exact quantile for the whole number of degrees under it.
    tail = backend_of(z).normal_cdf(-z)
    few = xp.where(
        freedom < 2, 1 / xp.tan(pi * tail), (1 - 2 * tail) / xp.sqrt(2 * tail * (1 - tail))
    )
    half_width = xp.where(freedom < 3, few, t) * scale * xp.sqrt(noise * centre.variance)
    known = (freedom >= 1) & (centre.status & int(Status.GAP_BRIDGED) == 0)
    half_width = xp.where(known, half_width, xp.nan)
    return centre.values - half_width, centre.values + half_width
