"""A trend across periods, which a periodic fit would take for noise or for part of its curve.

    y = a level for each narrow bin of phase + a broken line in x + noise             (1)

is fitted by least squares. The line counts as a trend if it explains far more than noise would,
and if the levels of successive periods lie close together, by von Neumann's (1941) ratio

    Σ (mᵢ₊₁ - mᵢ)² / Σ (mᵢ - m̄)².                                                    (2)

That is near 2 for periods that merely differ, and near 0 under a trend of any shape.
"""

from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, floats, indices, to_host
from xsmooth.execution.blocks import column, take_rows
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.rows import add_in_rows, contract, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth_backends import Array, namespace

#: From this many periods on, their differences show whether errors within one go together.
LEAST_PERIODS = 5
#: The most bins of phase, and levels in (2). Fewer periods than the above are cut into 8 levels.
_MOST_BINS, _MOST_LEVELS, _LEAST_LEVELS = 64, 64, 8
#: The periods in a piece of the line, and the most pieces. A piece or level needs so many x.
_PERIODS_PER_PIECE, _MOST_PIECES, _LEAST_VISITS = 4, 32, 16
#: Independent levels take (2) below the first bound in about 1% of samples at most. Parts of a
#: period are closer together, and get the second, which is twice a straight line's.
_ALIKE, _PARTS_ALIKE = 0.55, 1 / 3
#: Each knot of the line must explain this many times the noise's variance.
_CLEAR = 4.0
#: This share of x's variance must lie within the bins, or a trend cannot be told from the curve.
_REVISITED = 0.25


class _Design(NamedTuple):
    """That of (1). Each point's weight, bin, piece of the line, and how far it is along that."""

    weights: Array
    bin: Array
    piece: Array
    share: Array
    #: Each bin's weight; and the inverse of the normal equations of the line's knots.
    mass: Array
    inverse: Array


class Trend(NamedTuple):
    #: ``(rows,)``, on the host: which data sets have one.
    found: np.ndarray
    design: _Design

    def of(self, y: Array, rows: Any = None) -> Array:
        """At each point, with a mean of 0; for ``y`` of the data sets ``rows``, or of all."""
        own = self.design, column(self.found * 1.0, y)
        return _trend(y, *(own if rows is None else take_rows(own, rows)))


def find_trend(data: PointSet, period: float) -> Trend | None:
    """None if no data set has one."""
    low, turns = data.extent.low, data.extent.width / period
    if not (turns > 1).any():
        return None
    pieces = np.minimum(np.ceil(turns / _PERIODS_PER_PIECE) + 1, np.round(turns) - 1)
    pieces = np.clip(pieces, 1, _MOST_PIECES)
    lengths = (column(each, data.x) for each in (low, np.array([period * 1.0]), turns, pieces))
    design, found = _search(data.points, data.ordered_x, *lengths, most=int(pieces.max()))
    found = data.per_row(to_host(found)[:, 0])
    return Trend(found, design) if found.any() else None


@compiled
def _search(
    points: Points,
    ordered_x: Array,
    low: Array,
    period: Array,
    turns: Array,
    pieces: Array,
    *,
    most: int,
) -> tuple[_Design, Array]:
    x, sums, weights, _ = points
    xp, y = namespace(x), mean_response(sums, weights)
    weights = xp.ones_like(x[:1, :]) if weights is None else weights
    count, time = total(floats(weights > 0)), (x - low) / period
    along = time / (turns + TINY)
    # Rows that tie, or nearly, make one visit to their phase.
    near = 0.1 * period * xp.minimum(turns / count, 1 / _MOST_BINS)
    visits = total(floats(ordered_x[:, 1:] - ordered_x[:, :-1] > near)) + 1
    pieces = clamp(xp.floor(visits / _LEAST_VISITS), 1.0, pieces)
    bins = clamp(xp.floor(visits / 2), 1.0, float(_MOST_BINS))
    design, revisited = _design(time, along * pieces, weights, bins, pieces, most)

    line, rest = _fitted(y, design)
    left = rest - _within_bins(line, design)
    noise, whole = total(weights * left * left), total(weights * rest * rest)
    dof = count - total(floats(design.mass > 0)) - pieces
    explained = whole - noise - 1e-20 * count  # Rounding is no trend.
    clear = (dof >= 2) & (explained * dof > _CLEAR * (pieces + 1) * noise)

    periods = xp.floor(turns + 1e-9) + 1
    levels = clamp(xp.floor(visits / _LEAST_VISITS), float(_LEAST_LEVELS), float(_MOST_LEVELS))
    several = turns > LEAST_PERIODS - 1
    level = xp.where(
        several,
        xp.floor(time + 1e-9) * xp.minimum(levels / periods, 1.0),
        xp.minimum(along * _LEAST_LEVELS + 1e-9, _LEAST_LEVELS - 1.0),
    )
    ratio = _von_neumann(line + left, weights, xp.astype(level, xp.int64))
    alike = xp.where(several, ratio < _ALIKE, ratio < _PARTS_ALIKE)
    return design, revisited & clear & alike & (turns > 1)


def _design(
    time: Array, place: Array, weights: Array, bins: Array, pieces: Array, most: int
) -> tuple[_Design, Array]:
    """``time`` counts periods, and ``place`` pieces. Also whether phases come round again."""
    xp, size = namespace(time), most + 1
    # The offset keeps the bins' ends away from round x.
    phase = xp.astype(xp.floor(time * bins + 2**0.5), xp.int64) % xp.astype(bins, xp.int64)
    left = xp.minimum(xp.floor(place), pieces - 1)
    piece, share = xp.astype(left, xp.int64), place - left

    def table(values: Array) -> Array:
        sums = add_in_rows(phase * size + piece, values, _MOST_BINS * size)
        return xp.reshape(sums, (-1, _MOST_BINS, size))

    knot = floats(indices(size, time))
    same, following = (floats(knot[None, :] - knot[:, None] == step) for step in (0, 1))
    ones, shares = table(weights), table(weights * share)
    cross, mass = ones - shares + shares @ following, xp.sum(ones, axis=2)
    # The normal equations of the knots, and then with the bins' levels taken out.
    squares = add_in_rows(piece, weights * share * share, size)
    ones, shares = xp.sum(ones, axis=1), xp.sum(shares, axis=1)
    diagonal = ones - 2 * shares + squares + squares @ following
    beside = (shares - squares)[:, :, None] * following
    gram = diagonal[:, :, None] * same + beside + beside.mT
    normal = gram - cross.mT @ (cross / (mass[:, :, None] + TINY))

    centred = knot - total(weights * place) / total(mass)
    within, whole = (total(centred * contract(each, centred)) for each in (normal, gram))
    # The ridge settles the line's level, and knots that have no data.
    inverse = xp.linalg.inv(normal + 1e-9 * total(mass)[:, :, None] * same)
    return _Design(weights, phase, piece, share, mass, inverse), within > _REVISITED * whole


def _within_bins(values: Array, design: _Design) -> Array:
    means = add_in_rows(design.bin, design.weights * values, _MOST_BINS) / (design.mass + TINY)
    return values - take_in_rows(means, design.bin)


def _fitted(y: Array, design: _Design) -> tuple[Array, Array]:
    """The line of (1) at each point; and y less its mean in each bin."""
    (weights, _, piece, share, _, inverse), rest = design, _within_bins(y, design)
    size, after = inverse.shape[1], weights * rest * share
    sums = add_in_rows(piece, weights * rest - after, size) + add_in_rows(piece + 1, after, size)
    knots = contract(inverse, sums)
    return (1 - share) * take_in_rows(knots, piece) + share * take_in_rows(knots, piece + 1), rest


def _von_neumann(values: Array, weights: Array, level: Array) -> Array:
    """Equation (2), in which a level counts by its weight."""
    mass, sums = (add_in_rows(level, each, _MOST_LEVELS) for each in (weights, weights * values))
    means, count = sums / (mass + TINY), total(floats(mass > 0))
    pairs = mass[:, 1:] * mass[:, :-1] / (mass[:, 1:] + mass[:, :-1] + TINY)
    steps = total(pairs * (means[:, 1:] - means[:, :-1]) ** 2) / (total(pairs) + TINY)
    spread = total(mass * (means - total(sums) / total(mass)) ** 2) / total(mass)
    return (count - 1) * steps / (count * spread + TINY)


@compiled
def _trend(y: Array, design: _Design, found: Array) -> Array:
    line = _fitted(y, design)[0]
    return found * (line - total(design.weights * line) / total(design.mass))
