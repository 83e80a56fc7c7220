"""Ordinary polynomials over a stretch of the data: the first pilots of the plug-in rules."""

from typing import NamedTuple

from xsmooth.numerics.arrays import compiled, floats, namespace
from xsmooth.numerics.batches import sum_over_columns, take_columns
from xsmooth.numerics.polynomials import Terms, combine, dot, orthogonal_basis
from xsmooth.smoothers.local import powers
from xsmooth.smoothers.sample import Points
from xsmooth_backends import Array, backend_of


class PowerSums(NamedTuple):
    """Weighted sums of the powers of t, which runs from -1 to 1 over a stretch of x."""

    design: Array
    response: Array
    width: Array


def power_sums(points: Points, stretch: slice, degree: int) -> PowerSums:
    """Over that stretch of sorted points."""
    part = take_columns(points, stretch)
    low, width = _start_and_width(part.x)
    step = max(backend_of(low).block_size // (4 * points.sums.shape[0]), 1024)
    sums = sum_over_columns(
        part.x, step, lambda span: _sums(take_columns(part, span), low, width, degree=degree)
    )
    return PowerSums(*sums, width)


@compiled
def _start_and_width(x: Array) -> tuple[Array, Array]:
    return x[:, :1], x[:, -1:] - x[:, :1]


@compiled
def _sums(points: Points, low: Array, width: Array, *, degree: int) -> tuple[Array, Array]:
    xp = namespace(low)
    t = (points.x - low) * (2 / (width + floats(width == 0))) - 1
    terms = [xp.ones_like(t), *powers(t, t, degree)]
    weighted = terms if points.weights is None else [points.weights * each for each in terms]
    design = [xp.vecdot(weighted[r // 2], terms[(r + 1) // 2]) for r in range(2 * degree + 1)]
    response = [xp.vecdot(points.sums, each) for each in terms]
    return xp.stack(design, axis=1), xp.stack(response, axis=1)


def least_squares(sums: PowerSums) -> tuple[Terms, Array, Terms]:
    """The coefficients, the sum of squares they explain, and the moments of t.

    A power that too few distinct x cannot tell from the lower ones is left out.
    """
    xp = namespace(sums.design)
    moments, targets = xp.unstack(sums.design, axis=-1), xp.unstack(sums.response, axis=-1)
    basis = orthogonal_basis(moments)
    kept, safe, factors = moments[0] > 0, [], []
    for each in basis:
        kept = kept & (each.scale > 0) & (each.scale * moments[0] < 1e11)
        safe.append(each._replace(lower=[xp.where(kept, term, 0.0) for term in each.lower]))
        factors.append(xp.where(kept, each.dot(targets) * each.scale, 0.0))
    fitted = combine(safe, factors)
    return fitted, dot(fitted, targets), moments
