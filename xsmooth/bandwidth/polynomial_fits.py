"""Ordinary polynomials over a stretch of the data: the first pilots of the plug-in rules."""

from xsmooth.numerics.arrays import compiled, floats, namespace
from xsmooth.numerics.batches import sum_over_columns, take_columns
from xsmooth.numerics.polynomials import Terms, combine, dot, orthogonal_basis
from xsmooth.smoothers.local import powers
from xsmooth.smoothers.sample import Points
from xsmooth_backends import Array, backend_of


@compiled
def _products(points: Points, low: Array, high: Array, *, degree: int) -> tuple[Array, Array]:
    xp = namespace(low)
    t = (points.x - (low + high) / 2) * (2 / (high - low + floats(high == low)))
    terms = xp.stack([xp.ones_like(t), *powers(t, t, degree)], axis=1)
    weighted = terms if points.weights is None else terms * points.weights[:, None, :]
    if t.shape[0] == 1:
        response = points.sums @ terms[0, ...].T
    else:
        response = (terms @ points.sums[:, :, None])[:, :, 0]
    return weighted @ xp.matrix_transpose(terms), response


def cross_products(points: Points, low: Array, high: Array, degree: int) -> tuple[Array, Array]:
    """XᵀWX and XᵀWy for the powers of t, which runs from -1 at ``low`` to 1 at ``high``."""
    step = max(backend_of(low).block_size // (4 * points.sums.shape[0]), 1024)
    return sum_over_columns(
        points.x, step, lambda span: _products(take_columns(points, span), low, high, degree=degree)
    )


def least_squares(gram: Array, response: Array) -> tuple[Terms, Array, Terms]:
    """The coefficients, the sum of squares they explain, and the moments of t.

    A power that too few distinct x cannot tell from the lower ones is left out.
    """
    xp, degree = namespace(gram), gram.shape[-1] - 1
    moments = [gram[..., power // 2, (power + 1) // 2] for power in range(2 * degree + 1)]
    targets = [response[..., power] for power in range(degree + 1)]
    basis = orthogonal_basis(moments)
    kept, safe, factors = moments[0] > 0, [], []
    for each in basis:
        kept = kept & (each.scale > 0) & (each.scale * moments[0] < 1e11)
        safe.append(each._replace(lower=[xp.where(kept, term, 0.0) for term in each.lower]))
        factors.append(xp.where(kept, each.dot(targets) * each.scale, 0.0))
    fitted = combine(safe, factors)
    return fitted, dot(fitted, targets), moments
