"""Local means and planes under a Gaussian kernel with a bandwidth for each predictor.

At a point t, observation i weighs

    Wᵢ ∝ exp(-½ Σⱼ (xᵢⱼ - tⱼ)² / hⱼ²).                        (1)

With μ and C the mean and covariance of x under these weights, the local plane's value is

    Σᵢ lᵢ yᵢ,    lᵢ = Wᵢ (1 + (t - μ)ᵀ C⁻¹ (xᵢ - μ)) / ΣW,    (2)

and the local mean has just the 1. Predictors are standardised, as ``(sets, points, p)``.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled, floats, indices
from xsmooth.numerics.rows import total
from xsmooth_backends import Array, backend_of, namespace

#: A direction in which a window has less than this share of its second moment is only rounding.
_SINGULAR = 1e-12
#: Where a bandwidth is chosen, a plane is followed for √(this² + p) of its window's standard
#: deviations: beside a few stray points it would otherwise run far outside y's range.
FURTHEST = 4.0


class Rows(NamedTuple):
    """``(sets, n, ...)``: the data, in each form that some sum needs."""

    #: 1 and x. For a plane, the terms are those and each product of two x; for a mean, just the 1.
    linear: Array
    terms: Array
    y: Array
    #: Times 1 and t, they give the exponent of (1), but for a term in t alone.
    exponents: Array
    #: The terms, followed by each y times the plane's 1 and x, or the mean's 1.
    columns: Array = None
    #: For held-out errors: 1, x and x²; and a number for the rows that are left out together.
    with_squares: Array = None
    unit: Array = None


class Targets(NamedTuple):
    """``(sets, m, ...)``: where to fit. Rows that are held out also bring their y and unit."""

    x: Array
    y: Array = None
    unit: Array = None


class Found(NamedTuple):
    """``(sets, m, ...)``. The leverage is the l that a row at t would have: high in thin data."""

    results: Array
    leverage: Array


def _linear(x: Array) -> Array:
    return namespace(x).concat([namespace(x).ones_like(x[..., :1]), x], axis=2)


def _terms(x: Array, degree: int) -> Array:
    if not degree:
        return namespace(x).ones_like(x[..., :1])
    products = [x[..., j : j + 1] * x[..., j:] for j in range(x.shape[2])]
    return namespace(x).concat([_linear(x), *products], axis=2)


def _columns(terms: Array, y: Array, p: int) -> Array:
    xp, of_y = namespace(y), y[..., :, None] * terms[..., None, : min(p + 1, terms.shape[2])]
    return xp.concat([terms, xp.reshape(of_y, (*y.shape[:2], -1))], axis=2)


@compiled
def rows_of(
    x: Array, y: Array, precision: Array, unit: Array = None, *, degree: int, summed: bool
) -> Rows:
    """``precision (sets, 1, p)`` is 1 / h². Only ``summed`` rows get their columns."""
    xp, scaled, linear, terms = namespace(x), x * precision, _linear(x), _terms(x, degree)
    exponents = xp.concat([xp.vecdot(scaled, x)[..., None] / -2, scaled], axis=2)
    columns = _columns(terms, y, x.shape[2]) if summed else None
    with_squares = None if unit is None else xp.concat([linear, x * x], axis=2)
    return Rows(linear, terms, y, exponents, columns, with_squares, unit)


def _weights(
    rows: Rows, at: Array, precision: Array, excluded: Array | None = None
) -> tuple[Array, Array]:
    """Those of (1), ``(sets, m, n)``, over the largest in each window, so that none is empty; and
    that largest."""
    xp, exponent = namespace(at), backend_of(at).matmul(_linear(at), rows.exponents.mT)
    exponent = exponent if excluded is None else xp.where(excluded, -1e300, exponent)
    most = xp.max(exponent, axis=2, keepdims=True)
    # The floor is far below rounding, and keeps slow subnormal numbers out of products.
    weights = xp.exp(xp.maximum(exponent - most, -300.0))
    return weights, xp.exp(clamp(most - total(at * at * precision) / 2, -300.0, 0.0))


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


def _moment_matrix(sums: Array, p: int) -> Array:
    """``(sets, m, 1 + p, 1 + p)``: the sums of a plane's terms, as the matrix of 1 and x."""
    xp, position = namespace(sums), indices(p + 1, sums)
    low, high = (pick(position[:, None], position[None, :]) for pick in (xp.minimum, xp.maximum))
    place = xp.reshape(low * (2 * p + 1 - low) // 2 + high, (-1,))
    return xp.reshape(xp.take(sums, place, axis=2), (*sums.shape[:2], p + 1, p + 1))


class _LocalMoments(NamedTuple):
    #: ``(sets, m, 1)``: ΣW, and `Found.leverage`.
    total_weight: Array
    leverage: Array
    #: ``(sets, m, p)``: μ, C⁻¹ (t - μ), and C⁻¹ cov(x, y) if asked for. A mean has none of them.
    mean: Array = None
    scaled_offset: Array = None
    slope: Array = None

    def linear(self, level: Array | float, gradient: Array) -> Array:
        """The coefficients of 1 and x in the plane with that ``level`` at μ."""
        return namespace(gradient).concat([level - total(gradient * self.mean), gradient], axis=2)

    @property
    def row(self) -> Array:
        """The l of (2) are W times this combination of 1 and x, or for a mean of the 1."""
        return (
            1.0 if self.mean is None else self.linear(1.0, self.scaled_offset)
        ) / self.total_weight

    def fitted(self, of_y: Array) -> Array:
        """The coefficients of the plane or mean, from the sums of y times 1 and x."""
        level = of_y[..., :1] / self.total_weight
        return level if self.mean is None else self.linear(level, self.slope)


def _windows(
    sums: Array, at: Array, furthest: float | None, of_y: Array | None = None
) -> _LocalMoments:
    """From the weighted ``sums`` of the terms, and those ``of_y`` times 1 and x."""
    xp, p, total_weight = namespace(at), at.shape[2], sums[..., :1]
    if sums.shape[2] == 1:
        return _LocalMoments(total_weight, 1 / total_weight)
    moments = _moment_matrix(sums / total_weight, p)
    mean, second = moments[..., 0, 1:], moments[..., 1:, 1:]
    sides = [at - mean]
    if of_y is not None:
        sides.append((of_y[..., 1:] - of_y[..., :1] * mean) / total_weight)
    floor = _SINGULAR * (1 + xp.reshape(second, (*mean.shape[:2], -1))[..., :: p + 1])
    matrix = second - mean[..., :, None] * mean[..., None, :]
    solved = _solved(matrix, xp.stack(sides, axis=3), floor)
    scaled_offset = solved[..., 0]
    squared_distance = total(scaled_offset * sides[0])
    # Along a direction that got no slope, the faintest row could still give it one.
    unreached = total((sides[0] - xp.vecdot(matrix, scaled_offset[..., None, :])) ** 2 / floor)
    if furthest is not None:
        excess = xp.sqrt(xp.maximum(squared_distance / (furthest**2 + p), 1.0))
        scaled_offset = scaled_offset / excess
    leverage = (1 + squared_distance + unreached) / total_weight
    return _LocalMoments(total_weight, leverage, mean, scaled_offset, solved[..., -1])


def _combination(coefficients: Array, rows: Rows) -> Array:
    """``(sets, m, n or 1)``: that of each row's 1 and x."""
    if coefficients.shape[2] == 1:
        return coefficients
    return backend_of(coefficients).matmul(coefficients, rows.linear.mT)


def _term_count(p: int, degree: int) -> int:
    return (p + 1) * (p + 2) // 2 if degree else 1


@compiled
def values_from_rows(
    rows: Rows, targets: Targets, precision: Array, *, furthest: float | None
) -> Found:
    """``(sets, m, c)`` for ``y (sets, n, c)``."""
    matmul, (weights, largest) = backend_of(precision).matmul, _weights(rows, targets.x, precision)
    if rows.columns is not None:
        sums, degree = matmul(weights, rows.columns), int(rows.terms.shape[2] > 1)
        values, leverage = values_from_sums((sums,), targets, degree=degree, furthest=furthest)
        return Found(values, leverage / largest)
    windows = _windows(matmul(weights, rows.terms), targets.x, furthest)
    values = matmul(weights * _combination(windows.row, rows), rows.y)
    return Found(values, windows.leverage / largest)


@compiled
def values_from_sums(
    sums: tuple[Array], targets: Targets, *, degree: int, furthest: float | None
) -> Found:
    """The same, from the weighted sums of the columns."""
    xp, count = namespace(targets.x), _term_count(targets.x.shape[2], degree)
    windows = _windows(sums[0][..., :count], targets.x, furthest)
    row = windows.row
    of_y = xp.reshape(sums[0][..., count:], (*row.shape[:2], -1, row.shape[2]))
    return Found(xp.vecdot(of_y, row[..., None, :]), windows.leverage)


def _held_out(sums: Array, count: int, targets: Targets) -> tuple[_LocalMoments, Array, Array]:
    """The windows, their planes or means, and the errors."""
    of_y = sums[..., count:]
    windows = _windows(sums[..., :count], targets.x, FURTHEST, of_y)
    return windows, windows.fitted(of_y), total(windows.row * of_y) - targets.y


def _squared(errors: Array, moves: Array) -> Array:
    return namespace(errors).concat([errors * errors, 2 * errors * moves], axis=2)


@compiled
def errors_from_rows(rows: Rows, targets: Targets, precision: Array) -> Found:
    """``(sets, m, 1 + p)``: the squared errors, and their gradients in the log bandwidths.

    Each target is predicted without the rows of its own unit. With rᵢ the residuals from its plane,
    its value moves by

        ∂ / ∂ log hⱼ = Σᵢ lᵢ rᵢ (xᵢⱼ - tⱼ)² / hⱼ².                (3)
    """
    matmul, at, p = backend_of(precision).matmul, targets.x, precision.shape[2]
    weights, largest = _weights(rows, at, precision, targets.unit == rows.unit.mT)
    windows, plane, errors = _held_out(matmul(weights, rows.columns), rows.terms.shape[2], targets)
    terms = weights * _combination(windows.row, rows) * (rows.y.mT - _combination(plane, rows))
    moments = matmul(terms, rows.with_squares)
    moves = moments[..., p + 1 :] - at * (2 * moments[..., 1 : p + 1] - at * moments[..., :1])
    return Found(_squared(errors, moves * precision), windows.leverage / largest)


@compiled
def errors_from_sums(sums: tuple[Array, ...], targets: Targets, *, degree: int) -> Found:
    """The same where each row is its own unit, from the columns' sums over all rows and their
    derivatives. In those, the last factor of (3) is part of the weights."""
    xp, p, terms = namespace(targets.x), targets.x.shape[2], _terms(targets.x, degree)
    count, own = terms.shape[2], _columns(terms, targets.y, p)
    windows, plane, errors = _held_out(sums[0] - own, count, targets)

    def move(changes: Array) -> Array:
        matrix = _moment_matrix(changes, p * degree)
        return total(windows.row * (changes[..., count:] - xp.vecdot(matrix, plane[..., None, :])))

    moves = xp.concat([move(each) for each in sums[1:]], axis=2)
    # An isolated row is left with a weight that is only the lattice's error, of either sign.
    leverage = xp.maximum(xp.abs(windows.leverage), 1 / xp.abs(windows.total_weight))
    return Found(_squared(errors, moves), leverage)
