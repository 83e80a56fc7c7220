"""The variance of independent rows, as a local mean of the squared residuals of a fit.

Student's t allows for how few of them that mean rests on.
"""

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.condensing import condense, cut_into
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import fit_at_data, residuals
from xsmooth.smoothing.noise.model import NoiseLevel, NoiseTable
from xsmooth_backends import Array, namespace

#: The noise is averaged over this many bandwidths.
_WINDOW = 1.5
#: Where the local residuals have fewer degrees of freedom, the overall variance tops them up.
_LEAST_DOF = 5.0


def local_variance(data: PointSet, bandwidth: np.ndarray, model: LocalModel) -> NoiseTable:
    cells = condense(data)
    fitted = fit_at_data(cells.data, bandwidth, model)
    points, contents = cells.data.points, cells.contents
    dof = residuals(points, contents, *fitted).dof
    if data.weighted:
        # An observation's noise enters the fit's variance by its weight squared.
        cells = cut_into(PointSet.of_sorted(_squared_weights(data.ordered)), cells.data.size)
    squares = residuals(cells.data.points, cells.contents, *fitted).squares
    terms = _terms(cells.data.points, contents.counts, squares, dof)

    def local_mean(terms: Points) -> Curve:
        mean = LocalModel(degree=0, variance=True)
        return fit_polynomial(PointSet.of_sorted(terms), _WINDOW * bandwidth, points.x, mean)

    level = _pooled(local_mean(terms[0]), local_mean(terms[1]), *terms, dof)
    return NoiseTable(np.arange(data.rows), points.x, level)


@compiled
def _squared_weights(points: Points) -> Points:
    return Points(points.x, points.sums * points.weights, points.squares, points.squares**2)  # type: ignore[operator]


@compiled
def _terms(points: Points, counts: Array, squares: Array, dof: Array) -> tuple[Points, Points]:
    """Squared residuals, and what they would be expected to be under noise of variance 1."""
    xp = namespace(counts)
    expected = dof if points.weights is None else dof * points.weights / xp.maximum(counts, 1.0)
    return points._replace(sums=squares), points._replace(sums=expected)


@compiled
def _pooled(
    squares: Curve, expected: Curve, all_squares: Points, all_expected: Points, dof: Array
) -> NoiseLevel:
    xp = namespace(dof)
    overall = xp.sum(all_squares.sums, axis=1) / (xp.sum(all_expected.sums, axis=1) + TINY)
    local_sum = xp.maximum(squares.values, 0.0) / squares.variance
    local_dof = xp.maximum(expected.values, 0.0) / expected.variance
    borrowed = xp.maximum(_LEAST_DOF - local_dof, 0.0)
    variance = (local_sum + borrowed * overall[:, None]) / (local_dof + borrowed)
    dof = xp.minimum(local_dof + borrowed, xp.sum(dof, axis=1, keepdims=True))
    return NoiseLevel(variance, variance, dof)
