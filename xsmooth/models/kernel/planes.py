"""Local means and planes under a Gaussian kernel with a bandwidth for each predictor.

At a point t, observation i weighs

    Wᵢ ∝ exp(-½ Σⱼ (xᵢⱼ - tⱼ)² / hⱼ²).                        (1)

With μ and C the mean and covariance of x under these weights, the local plane's value is

    Σᵢ lᵢ yᵢ,    lᵢ = Wᵢ (1 + (t - μ)ᵀ C⁻¹ (xᵢ - μ)) / ΣW,    (2)

and the local mean has just the 1. Predictors are standardised, as ``(sets, points, p)``.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.rows import total
from xsmooth_backends import Array, backend_of, namespace

#: A direction in which a window has less than this share of its second moment is only rounding.
_SINGULAR = 1e-12
#: Where a bandwidth is chosen, a plane is followed for √(this² + p) of its window's standard
#: deviations: beside a few stray points it would otherwise run far outside y's range.
FURTHEST = 4.0


class DesignMatrices(NamedTuple):
    """``(sets, n, ...)``: 1 and x; and for planes, those followed by each product of two x."""

    linear: Array
    terms: Array


@compiled
def design_of(x: Array, *, degree: int) -> DesignMatrices:
    xp = namespace(x)
    linear = xp.concat([xp.ones_like(x[..., :1]), x], axis=2)
    if not degree:
        return DesignMatrices(linear, linear[..., :1])
    products = xp.reshape(x[..., :, None] * x[..., None, :], (*x.shape[:2], -1))
    return DesignMatrices(linear, xp.concat([linear, products], axis=2))


def _weights(x: Array, at: Array, precision: Array, excluded: Array | None = None) -> Array:
    """Those of (1), ``(sets, m, n)``. The largest in each window is 1, so that none is empty."""
    xp, scaled = namespace(x), x * precision
    left = xp.concat([at, xp.ones_like(at[..., :1])], axis=2)
    right = xp.concat([scaled, total(scaled * x) / -2], axis=2)
    exponent = backend_of(x).matmul(left, right.mT)
    exponent = exponent if excluded is None else xp.where(excluded, -1e300, exponent)
    # The floor is far below rounding, and keeps slow subnormal numbers out of products.
    return xp.exp(xp.maximum(exponent - xp.max(exponent, axis=2, keepdims=True), -300.0))


def _solved(matrix: Array, sides: Array, floor: Array) -> Array:
    """Gauss-Jordan for ``(..., p, p)`` and ``(..., p, k)``; 0 where a pivot is below its floor."""
    xp, p = namespace(matrix), matrix.shape[-1]
    rows = xp.concat([matrix, sides], axis=-1)
    for j in range(p):
        pivot, own = rows[..., j : j + 1, j : j + 1], (indices(p, matrix) == j)[:, None]
        usable = pivot > floor[..., j : j + 1, None]
        row = rows[..., j : j + 1, :] * (floats(usable) / xp.where(usable, pivot, 1.0))
        rows = xp.where(own, row, rows - rows[..., j : j + 1] * row)
    return rows[..., p:]


class _LocalMoments(NamedTuple):
    #: ``(sets, m, 1)``: ΣW. Then ``(sets, m, p)``: μ, C⁻¹ (t - μ), and C⁻¹ cov(x, y) if asked for.
    total_weight: Array
    mean: Array
    scaled_offset: Array
    slope: Array

    def linear(self, level: Array | float, gradient: Array) -> Array:
        """The coefficients of 1 and x in the plane with that ``level`` at μ."""
        return namespace(gradient).concat([level - total(gradient * self.mean), gradient], axis=2)


def _windows(
    sums: Array, at: Array, furthest: float | None, of_y: Array | None = None
) -> _LocalMoments:
    """From the weighted ``sums`` of the design's terms, and those ``of_y`` times 1 and x."""
    xp, p, total_weight = namespace(at), at.shape[2], sums[..., :1]
    if sums.shape[2] == 1:
        return _LocalMoments(total_weight, 0 * at, 0 * at, 0 * at)
    mean, second = sums[..., 1 : p + 1] / total_weight, sums[..., p + 1 :] / total_weight
    matrix = xp.reshape(second, (*mean.shape, p)) - mean[..., :, None] * mean[..., None, :]
    sides = [at - mean]
    if of_y is not None:
        sides.append((of_y[..., 1:] - of_y[..., :1] * mean) / total_weight)
    solved = _solved(matrix, xp.stack(sides, axis=3), _SINGULAR * (1 + second[..., :: p + 1]))
    scaled_offset = solved[..., 0]
    if furthest is not None:
        squared_distance = total(scaled_offset * sides[0])
        excess = xp.sqrt(xp.maximum(squared_distance / (furthest**2 + p), 1.0))
        scaled_offset = scaled_offset / excess
    return _LocalMoments(total_weight, mean, scaled_offset, solved[..., -1])


def _smoother_weights(weights: Array, design: DesignMatrices, windows: _LocalMoments) -> Array:
    """The l of (2)."""
    if design.terms.shape[2] == 1:
        return weights / windows.total_weight
    row = windows.linear(1.0, windows.scaled_offset) / windows.total_weight
    return weights * backend_of(weights).matmul(row, design.linear.mT)


@compiled
def values_at(
    design: DesignMatrices, y: Array, at: Array, precision: Array, *, furthest: float | None
) -> Array:
    """``(sets, m, c)`` for ``y (sets, n, c)``. ``precision (sets, 1, p)`` is 1 / h²."""
    matmul, weights = backend_of(y).matmul, _weights(design.linear[..., 1:], at, precision)
    windows = _windows(matmul(weights, design.terms), at, furthest)
    return matmul(_smoother_weights(weights, design, windows), y)


@compiled
def held_out_error(
    design: DesignMatrices,
    y: Array,
    unit: Array,
    targets: tuple[Array, Array, Array],
    precision: Array,
) -> Array:
    """``(sets, 1 + p)``: the sum of squared errors, and its gradient in the log bandwidths.

    ``targets`` are some of the x, y and ``unit (sets, n, 1)``. Each is predicted without the
    observations of its own unit. With rᵢ the residuals from its plane, its value moves by

        ∂ / ∂ log hⱼ = Σᵢ lᵢ rᵢ (xᵢⱼ - tⱼ)² / hⱼ².
    """
    xp, matmul, x = namespace(y), backend_of(y).matmul, design.linear[..., 1:]
    (at, observed, own), p, count = targets, x.shape[2], design.terms.shape[2]
    weights = _weights(x, at, precision, own == unit.mT)
    sums = matmul(weights, xp.concat([design.terms, y * design.linear], axis=2))
    windows = _windows(sums[..., :count], at, FURTHEST, sums[..., count:])
    level = sums[..., count : count + 1] / windows.total_weight
    covariance = sums[..., count + 1 :] / windows.total_weight - level * windows.mean
    errors = level + total(windows.scaled_offset * covariance) - observed
    plane = xp.concat([-windows.linear(level, windows.slope), xp.ones_like(level)], axis=2)
    residuals = matmul(plane, xp.concat([design.linear, y], axis=2).mT)
    terms = _smoother_weights(weights, design, windows) * residuals
    moments = matmul(terms, xp.concat([design.linear, x * x], axis=2))
    moves = moments[..., p + 1 :] - at * (2 * moments[..., 1 : p + 1] - at * moments[..., :1])
    return xp.sum(xp.concat([errors * errors, 2 * errors * moves * precision], axis=2), axis=1)
