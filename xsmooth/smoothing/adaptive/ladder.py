"""The ladder of fits, at the knots: a line, a parabola, then local quadratics at halving widths.

Each level sums the knots in cells of half its bandwidth, so that every window holds 13 cells,
however many knots there are. A fit is then a short filter on cell sums, and so is its variance.
Arrays are ``(1 or rows, levels, knots)``; a window adds an axis after the first.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, elementwise, floats, indices
from xsmooth.numerics.polynomials import Terms
from xsmooth.numerics.rows import add_in_rows, average, flat_index, total
from xsmooth.numerics.soft import TINY
from xsmooth.numerics.windows import sums_in_windows
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.local_polynomial import Moments, solve
from xsmooth_backends import Array, backend_of, namespace

#: It ends at three bandwidths, which is this many cells.
_KERNEL, _REACH = kernel_named("triweight"), 6
_WIDTH = 2 * _REACH + 1
#: Its leverage times its mass, amid even knots: μ₄ / (μ₄ - μ₂²).
_INTERIOR = 27 / 16
#: Levels 0 and 1 are global. Level 2 has a third of x's range as its bandwidth.
FIRST_LOCAL = 2
#: Keeps the cells' ends off equally spaced x, where the least jitter would move a knot across.
_OFFSET = 2**0.5 / 70
#: Enough for one x that lies 10¹² median gaps from the rest.
_MOST_LEVELS = 44
#: Pulls slope and curvature toward 0 with this share of a knot's weight, so that a window with one
#: or two cells still has a fit.
_RIDGE = 0.01
#: A detail's variance is at least this share of its fit's: where two levels agree by construction,
#: their difference says nothing.
LEAST_DETAIL = 0.02


class _LevelFilters(NamedTuple):
    """The kernel; the fit's weights; those squared; and those times the coarser fit's."""

    kernel: Array
    fit: Array
    square: Array
    cross: Array


class Ladder(NamedTuple):
    """What depends on x, which runs from 0 to 1, and on the knots' precisions alone."""

    precision: Array
    #: How many points each knot counts as: 1, unless knots are merged.
    stands_for: Array
    #: ``(1, levels, 1)``
    bandwidth: Array
    #: Where each knot's cell lies in a table of all levels' cells.
    cell: Array
    filters: _LevelFilters
    #: The kernel's sum over the window.
    mass: Array
    #: The mean of the window's shares of x and of the points, so that a crowd gets its own detail.
    width: Array
    #: The weight of a knot in its own fit, and by how much that exceeds the level above's.
    leverage: Array
    dof: Array
    #: That of one of the window's points, were they equal: the share of frequencies that pass.
    passed: Array
    #: Columns for each level: the geometric mean of that, since a fit at an end is no less slow;
    #: the share of its detail that merged knots can show; and its degrees of freedom, unmerged.
    band: Array
    shown: Array
    places: Array
    #: The root mean square frequency of the fit's noise: 1 / bandwidth, and more toward an end.
    frequency: Array


def count_levels(gap: np.ndarray) -> np.ndarray:
    """Down to a window that reaches no further than the median ``gap``: the knots themselves."""
    return np.clip(np.ceil(-np.log2(1.05 * gap)), 1, _MOST_LEVELS).astype(np.int64) + FIRST_LOCAL


def coarser(values: Array, first: Array | float | None = None) -> Array:
    """At each level, the values of the level above; for level 0, ``first`` or its own."""
    top = values[:, :1, :]
    return namespace(values).concat(
        [top if first is None else 0 * top + first, values[:, :-1, :]], axis=1
    )


def level_numbers(ladder: Ladder) -> Array:
    return floats(indices(ladder.cell.shape[1], ladder.cell))[None, :, None]


def _cell_sums(cell: Array, values: Array) -> Array:
    _, levels, size = cell.shape
    return add_in_rows(cell, values, levels * (size + _REACH) + _REACH)


@compiled
def build_ladder(x: Array, precision: Array, stands_for: Array, *, levels: int) -> Ladder:
    xp, size, points = namespace(x), x.shape[1], stands_for[:, None, :]
    x, weight = (each[:, None, :] for each in xp.broadcast_arrays(x, precision))
    number = indices(levels, x)[None, :, None]
    level, local = floats(number), floats(number >= FIRST_LOCAL)
    h = 2 ** (local * (FIRST_LOCAL - level)) / 3
    place = xp.floor((x + _OFFSET) * (2 / h))
    # Only cells that hold knots are numbered, so that gaps and far outliers cost nothing.
    opens = xp.astype(place[..., 1:] > place[..., :-1], xp.int64)
    cell = xp.cumulative_sum(opens, axis=2, include_initial=True)
    cell = cell + (number * (size + _REACH) + _REACH)
    masses, members, first = _cell_sums(cell, weight), _cell_sums(cell, points), cell - _REACH
    window = flat_index(first, masses.shape[1])[:, None, ...], indices(_WIDTH, x)[:, None, None]

    centres = xp.reshape(_cell_sums(cell, weight * x) / (masses + TINY), (-1,))
    v, kernel = _in_bandwidths(centres, *window, x[:, None, ...], 1 / h, local)
    design = sums_in_windows(masses, first, (kernel,), v, order=4)
    (count,) = sums_in_windows(members, first, (kernel,))
    row = _first_row(design, count, local, 1e30 * floats(number == 0))
    fit, square = _weights(kernel, v, *(each[:, None, ...] for each in row))
    cross = _times_coarser(fit, cell, window, points, members)

    leverage, passed = (xp.minimum(row[0] * each, 1.0) for each in (weight, design[0] / count))
    shown, whole = (
        total(points * clamp(3 - 3 * each * coarser(passed, 0.0), 0.0, 1.0)) + 1e-9
        for each in (points, 1)
    )
    edge, halving = row[0] * design[0] / _INTERIOR, 2 ** ((FIRST_LOCAL - level) / (2 - local))
    return Ladder(
        precision,
        stands_for,
        bandwidth=xp.where(number < FIRST_LOCAL, 1 - level / 3, h),
        cell=cell,
        filters=_LevelFilters(kernel, fit, square, cross),
        mass=design[0],
        width=(_KERNEL.area / 3 * halving + count * (xp.maximum(halving, 1.0) / total(points))) / 2,
        leverage=leverage,
        dof=xp.maximum(leverage - coarser(leverage, 0.0), 0.0),
        passed=passed,
        band=xp.exp(average(xp.log(passed))),
        shown=shown / whole,
        places=clamp(total(leverage) * whole / shown, 1.0, total(points)),
        frequency=xp.sqrt(edge) / h,
    )


@elementwise
def _in_bandwidths(
    centres: Array, first: Array, step: Array, x: Array, per_bandwidth: Array, local: Array
) -> tuple[Array, Array]:
    """How far each cell of a window is from its knot, and the kernel there."""
    v = (backend_of(x).gather(centres, first + step) - x) * per_bandwidth
    return v, _KERNEL.weight(v * local)


@elementwise
def _first_row(design: Terms, count: Array, local: Array, flat: Array) -> Terms:
    ridge = design[0] * (_RIDGE * local / count + 1e-10)
    return solve(Moments(tuple(design), ()), ridge=(ridge, ridge + flat)).row


@elementwise
def _weights(
    kernel: Array, v: Array, level: Array, slope: Array, bend: Array
) -> tuple[Array, Array]:
    fit = kernel * (level + v * (slope + v * bend))
    return fit, fit * fit


def _times_coarser(
    fit: Array, cell: Array, window: tuple[Array, Array], points: Array, members: Array
) -> Array:
    """``fit`` times the weight that the level above gives to each cell, through its parent."""
    xp, (_, _, levels, size) = namespace(fit), fit.shape
    above, stride = coarser(cell), levels * size
    parents = _cell_sums(cell, points * floats(above)) / (members + TINY) + 0.5
    parents = xp.reshape(xp.astype(parents, xp.int64) * stride, (-1,))
    own = coarser(xp.reshape(indices(stride, fit), (1, levels, size)))
    own = flat_index(xp.broadcast_to(own, cell.shape), _WIDTH * stride) + (_REACH - above) * stride
    return _times_gathered(fit, xp.reshape(fit, (-1,)), parents, *window, own[:, None, ...])


@elementwise
def _times_gathered(
    fit: Array, weights: Array, parents: Array, first: Array, step: Array, own: Array
) -> Array:
    """An empty cell has the parent 0, and no mass."""
    gather = backend_of(fit).gather
    return fit * gather(weights, namespace(fit).maximum(gather(parents, first + step) + own, 0))


@compiled
def with_matrices(ladder: Ladder) -> Ladder:
    """One row's filters as matrices ``(knots, levels, knots)``, which many rows apply faster."""
    xp, (_, levels, size) = namespace(ladder.cell), ladder.cell.shape
    offset = ladder.cell[0, ...].T[:, :, None] - ladder.cell + _REACH
    own = xp.reshape(indices(levels * size, offset), (levels, size))
    index = clamp(offset, 0, _WIDTH - 1) * (levels * size) + own
    weight = floats((offset >= 0) & (offset < _WIDTH)) * ladder.precision.T[:, :, None]
    flat = (xp.reshape(each, (-1,)) for each in ladder.filters)
    matrices = (weight * backend_of(index).gather(each, index) for each in flat)
    return ladder._replace(filters=_LevelFilters(*matrices))


def _times(values: Array, matrices: Array) -> Array:
    """Values that all levels share take one product."""
    xp, (size, levels, _) = namespace(values), matrices.shape
    if values.shape[1] == 1:
        return xp.reshape(values[:, 0, :] @ xp.reshape(matrices, (size, -1)), (-1, levels, size))
    swapped = partial(xp.permute_dims, axes=(1, 0, 2))
    return swapped(swapped(values) @ swapped(matrices))


def _filtered(ladder: Ladder, values: Array, *filters: Array) -> list[Array]:
    """Each filter, applied to the cells' sums of precision times ``values``."""
    if ladder.filters.fit.ndim == 3:
        return [_times(values, each) for each in filters]
    sums = _cell_sums(ladder.cell, values * ladder.precision[:, None, :])
    return sums_in_windows(sums, ladder.cell - _REACH, filters)


@compiled
def details(ladder: Ladder, y: Array) -> Array:
    """dₖ = fₖ - fₖ₋₁, for ``y (rows, knots)``."""
    (fits,) = _filtered(ladder, y[:, None, :], ladder.filters.fit)
    return fits - coarser(fits, 0.0)


@compiled
def variances(ladder: Ladder, noise: Array) -> tuple[Array, Array]:
    """Those of fₖ and of dₖ, for independent knots of variance ``noise / precision``."""
    fits, shared = _filtered(ladder, noise[:, None, :], ladder.filters.square, ladder.filters.cross)
    return fits, _of_details(fits, coarser(fits, 0.0), shared, floats(level_numbers(ladder) > 0))


@elementwise
def _of_details(own: Array, above: Array, shared: Array, has_above: Array) -> Array:
    return namespace(own).maximum(own + above - 2 * has_above * shared, 0.0) + LEAST_DETAIL * own


@compiled
def nearby(ladder: Ladder, values: Array) -> Array:
    """The mean of each level's ``values`` in its window."""
    return _filtered(ladder, values, ladder.filters.kernel)[0] / ladder.mass
