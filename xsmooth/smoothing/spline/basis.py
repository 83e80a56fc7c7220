"""Natural cubic splines on k knots: their pieces, and their roughness.

A spline is given by k control points c, the coefficients of its B-splines. Unlike values at the
knots, those stay well conditioned however unevenly the knots lie. With h the gaps between knots,
the first and last repeated beyond the ends, the control polygon has the slopes

    mⱼ = 3 (cⱼ₊₁ - cⱼ) / (hⱼ₋₁ + hⱼ + hⱼ₊₁),                                       (1)

and the spline's second derivative, which is linear between knots and 0 at the ends, is

    γⱼ = 2 (mⱼ - mⱼ₋₁) / (hⱼ₋₁ + hⱼ).                                              (2)

The knots cut the line into k + 1 pieces. On each, a polynomial of degree d is held as the factors
of aᵈ⁻ᵖ bᵖ, where b is the share of the way across and a = 1 - b (Bernstein's form). On the two
outer pieces, which are straight, a is 1 and b the way beyond the end.

Lengths are shares of the knots' range. Several splines at once lie along a last axis.
"""

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.rows import search_in_rows, take_in_rows, with_ends
from xsmooth_backends import Array, namespace

#: The roughness of a narrower piece could overflow.
_NARROWEST = 1e-50
#: A piece counts as at least this share of the widest. Between x that are all but tied, its
#: roughness would drown the others' in rounding.
_UNEVEN = 1e-6


@compiled
def count_distinct(x: Array) -> Array:
    """For each row of sorted x. Values that differ only by rounding are one."""
    return 1 + namespace(x).count_nonzero(gaps_between(x), axis=1)


@compiled
def place_knots(x: Array, *, count: int, tied: bool) -> Array:
    """Equally spaced quantiles of the distinct values of sorted x."""
    xp, last = namespace(x), x.shape[1] - 1.0
    if tied:
        rank = xp.cumulative_sum(floats(gaps_between(x) > 0), axis=1, include_initial=True)
        last = rank[:, -1:]
    wanted = xp.minimum(floats(indices(count, x))[None, :] * last / (count - 1), last)
    below = xp.floor(wanted)
    ranks = xp.concat([below, xp.ceil(wanted)], axis=1)
    found = take_in_rows(x, search_in_rows(rank, ranks) if tied else xp.astype(ranks, xp.int64))
    return found[:, :count] + (wanted - below) * (found[:, count:] - found[:, :count])


def identity(size: int, like: Array) -> Array:
    place = indices(size, like)
    return floats(place[None, :, None] == place)


def _gaps(knots: Array) -> Array:
    """h, as ``(rows, k + 1, 1)``."""
    xp = namespace(knots)
    gaps = (knots[:, 1:] - knots[:, :-1]) / (knots[:, -1:] - knots[:, :1])
    if gaps.shape[1] > 2:  # The outer two may reach to a far x, beside which all are narrow.
        gaps = xp.maximum(gaps, _UNEVEN * xp.max(gaps[:, 1:-1], axis=1, keepdims=True))
    return with_ends(xp.maximum(gaps, _NARROWEST))[:, :, None]


def _slopes(h: Array, control: Array) -> Array:
    """Equation (1), laid out as h."""
    m = (control[:, 1:, :] - control[:, :-1, :]) * (
        3 / (h[:, :-2, :] + h[:, 1:-1, :] + h[:, 2:, :])
    )
    return namespace(h).concat([m[:, :1, :], m, m[:, -1:, :]], axis=1)


def _bends(h: Array, m: Array) -> Array:
    """Equation (2)."""
    return (m[:, 1:, :] - m[:, :-1, :]) * (2 / (h[:, :-1, :] + h[:, 1:, :]))


def pieces_of(knots: Array, control: Array, order: int = 0) -> Array:
    """``(rows, k + 1, 4 - order, splines)``: a derivative of ``control (rows, k, splines)``."""
    xp, h = namespace(knots), _gaps(knots)
    m = _slopes(h, control)
    before, after, inner = h[:, :-1, :], h[:, 1:, :], m[:, 1:-1, :]
    left, right = (
        (after / (before + after)) * m[:, :-1, :],
        (before / (before + after)) * m[:, 1:, :],
    )
    none = xp.zeros_like(m[:, :1, :])
    if order == 0:
        at_knots = control + (before / 3 * right - after / 3 * left)
        early = 3 * control[:, :-1, :] + h[:, :-2, :] * inner
        late = 3 * control[:, 1:, :] - h[:, 2:, :] * inner
        middle = [[m[:, :1, :], early, m[:, -1:, :]], [none, late, none]]
    elif order == 1:
        at_knots, middle = left + right, [[none, 2 * inner, none]]
    else:
        at_knots, middle = _bends(h, m), []
    factors = [[at_knots[:, :1, :], at_knots], *middle, [none, at_knots[:, 1:, :], none]]
    return xp.stack([xp.concat(each, axis=1) for each in factors], axis=2)


@compiled
def b_splines(knots: Array) -> Array:
    """Their pieces."""
    return pieces_of(knots, identity(knots.shape[1], knots))


def roughness_root(knots: Array) -> Array:
    """``(rows, k - 2, k)``: the matrix E for which ∫ f''² = |E c|², with k above 2."""
    xp, h, size = namespace(knots), _gaps(knots), knots.shape[1]
    unit = identity(size, knots)
    bends = _bends(h, _slopes(h, unit))[:, 1:-1, :]
    # The integrals of the products of γ's hat functions.
    lower = h[:, 1:-2, :] / 6 * unit[:, :-2, 1:-1]
    overlaps = (h[:, 1:-2, :] + h[:, 2:-1, :]) / 3 * unit[:, 1:-1, 1:-1] + lower + lower.mT
    return xp.linalg.cholesky(overlaps).mT @ bends
