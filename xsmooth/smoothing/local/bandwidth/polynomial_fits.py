"""Ordinary polynomials over a stretch of the data: the first pilots of the plug-in rules."""

from itertools import pairwise
from typing import NamedTuple

from xsmooth.execution.arrays import compiled, constant, floats, indices
from xsmooth.execution.blocks import join_columns, sum_over_columns, take_columns
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.polynomials import Terms, combine, dot, orthogonal_basis, powers
from xsmooth_backends import Array, backend_of, namespace

#: Up to this size, masking every stretch out of the whole costs less than a pass for each.
_FEW_POINTS = 1024
#: The starts and stops of runs of sorted points.
Stretches = tuple[tuple[int, int], ...]


class PowerSums(NamedTuple):
    """``(rows, stretches, powers)``: weighted sums of powers of t, which runs from -1 to 1 over a
    stretch of x; and ``(rows, stretches, 1)``, the stretch's width."""

    design: Array
    response: Array
    width: Array

    def by_power(self) -> tuple[Terms, Terms]:
        """The first two, as an array ``(rows, stretches)`` for each power."""
        xp = namespace(self.design)
        return xp.unstack(self.design, axis=-1), xp.unstack(self.response, axis=-1)


def stretch_sums(points: Points, stretches: Stretches, degree: int) -> PowerSums:
    """Over each stretch of the sorted points, given by its start and stop."""
    backend = backend_of(points.x)
    if points.x.shape[1] <= _FEW_POINTS:
        return _all_at_once(points, stretches=stretches, degree=degree)
    step = max(backend.block_size // (2 * points.sums.shape[0]), _FEW_POINTS)

    def one_stretch(stretch: tuple[int, int]) -> PowerSums:
        part = take_columns(points, slice(*stretch))
        low, width = _ends(points.x, backend.to_device([stretch]))
        sums = sum_over_columns(
            part.x,
            step,
            lambda span: _sums(take_columns(part, span), low, width, None, degree=degree),
        )
        return PowerSums(*sums, width)

    # Stretches overlap, so the points are summed once, in the pieces between all their ends.
    pieces = tuple(pairwise(sorted({end for stretch in stretches for end in stretch})))
    sums = join_columns(backend.map(one_stretch, pieces))
    return (
        sums
        if pieces == stretches
        else _from_pieces(points.x, sums, pieces=pieces, stretches=stretches)
    )


@compiled
def _from_pieces(
    x: Array, sums: PowerSums, *, pieces: Stretches, stretches: Stretches
) -> PowerSums:
    """A stretch's t is a + b × a piece's own, with |a| + |b| ≤ 1: so no digits are lost."""
    xp, outer, inner = namespace(x), constant(stretches, x), constant(pieces, x)
    (low, width), (start, length) = _ends(x, outer), _ends(x, inner)
    inside = floats((outer[:, :1] <= inner[:, 0]) & (inner[:, 1] <= outer[:, 1:]))[..., None]
    scale = inside / (width + floats(width == 0))[:, :, None, :]
    b = length[:, None, ...] * scale
    a = 2 * (start[:, None, ...] - low[:, :, None, :]) * scale + b - 1

    def moved(own: Array) -> Array:
        own, found = own[:, None, ...] * inside, []
        for _ in range(own.shape[-1]):  # Each turn multiplies by t once more.
            found.append(xp.sum(own[..., 0], axis=2))
            own = a * own[..., :-1] + b * own[..., 1:] if own.shape[-1] > 1 else own
        return xp.stack(found, axis=-1)

    return PowerSums(moved(sums.design), moved(sums.response), width)


@compiled
def _ends(x: Array, stretches: Array) -> tuple[Array, Array]:
    xp = namespace(x)
    low, high = xp.take(x, stretches[:, 0], axis=1), xp.take(x, stretches[:, 1] - 1, axis=1)
    return low[..., None], (high - low)[..., None]


@compiled
def _all_at_once(points: Points, *, stretches: Stretches, degree: int) -> PowerSums:
    ends, position = constant(stretches, points.x), indices(points.x.shape[1], points.x)
    inside = floats((ends[:, :1] <= position) & (position < ends[:, 1:]))
    low, width = _ends(points.x, ends)
    return PowerSums(*_sums(points, low, width, inside[None, ...], degree=degree), width)


@compiled
def _sums(
    points: Points, low: Array, width: Array, inside: Array | None, *, degree: int
) -> tuple[Array, Array]:
    xp = namespace(low)
    t = (points.x[:, None, :] - low) * (2 / (width + floats(width == 0))) - 1
    terms = [xp.ones_like(t), t] if inside is None else [inside, inside * t]
    terms[1:] = powers(terms[1], t, degree)
    weighted = (
        terms if points.weights is None else [points.weights[:, None, :] * each for each in terms]
    )
    design = [xp.vecdot(weighted[r // 2], terms[(r + 1) // 2]) for r in range(2 * degree + 1)]
    response = [xp.vecdot(points.sums[:, None, :], each) for each in terms]
    return xp.stack(xp.broadcast_arrays(*design), axis=-1), xp.stack(response, axis=-1)


def least_squares(moments: Terms, targets: Terms) -> tuple[Terms, Array]:
    """The coefficients, and the sum of squares they explain.

    A power that too few distinct x cannot tell from the lower ones is left out.
    """
    xp = namespace(moments[0])
    basis = orthogonal_basis(moments)
    kept, safe, factors = moments[0] > 0, [], []
    for each in basis:
        kept = kept & (each.scale > 0) & (each.scale * moments[0] < 1e11)
        safe.append(each._replace(lower=[xp.where(kept, term, 0.0) for term in each.lower]))
        factors.append(xp.where(kept, each.dot(targets) * each.scale, 0.0))
    fitted = combine(safe, factors)
    return fitted, dot(fitted, targets)
