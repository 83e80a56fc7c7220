"""The ladder of fits, at the knots: a line, a parabola, then local quadratics at halving widths.

Each level sums the knots in cells of half its bandwidth, so that every window holds 13 cells,
however many knots there are. A fit is then a short filter on cell sums, and so is its variance.
Arrays are ``(1 or rows, levels, knots)``; a window adds an axis after the first.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, floats, indices
from xsmooth.numerics.polynomials import powers
from xsmooth.numerics.rows import add_in_rows, average, flat_index, summed, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.local_polynomial import Moments, solve
from xsmooth_backends import Array, backend_of, namespace

#: It ends at three bandwidths, which is this many cells.
_KERNEL, _REACH = kernel_named("triweight"), 6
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
    #: Where each knot's cell lies in a table of all levels' cells, and the cells of its window.
    cell: Array
    window: Array
    filters: _LevelFilters
    #: The kernel's sum over the window.
    mass: Array
    #: The mean of the window's shares of x and of the knots, so that a crowd gets its own detail.
    width: Array
    #: The weight of a knot in its own fit, and by how much that exceeds the level above's.
    leverage: Array
    dof: Array
    #: That weight if the window's knots were equally precise: the share of frequencies that pass.
    passed: Array
    #: Columns for each level: the share of its detail that merged knots show, and its freedom.
    shown: Array
    places: Array
    #: A column for each level: the geometric mean of that, since a fit at an end is no less slow.
    band: Array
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
    xp, size = namespace(x), x.shape[1]
    x, weight = (each[:, None, :] for each in xp.broadcast_arrays(x, precision))
    number = indices(levels, x)[None, :, None]
    level, local = floats(number), floats(number >= FIRST_LOCAL)
    h = 2 ** (local * (FIRST_LOCAL - level)) / 3
    place = xp.floor((x + _OFFSET) * (2 / h))
    # Only cells that hold knots are numbered, so that gaps and far outliers cost nothing.
    opens = xp.astype(place[..., 1:] > place[..., :-1], xp.int64)
    cell = xp.cumulative_sum(opens, axis=2, include_initial=True)
    cell = cell + (number * (size + _REACH) + _REACH)
    masses = _cell_sums(cell, weight)
    offsets = (indices(2 * _REACH + 1, x) - _REACH)[None, :, None, None]
    window = flat_index(cell, masses.shape[1])[:, None, ...] + offsets

    centres = _cell_sums(cell, weight * x) / (masses + TINY)
    v = (_in_windows(centres, window) - x[:, None, ...]) * (1 / h)
    kernel = _KERNEL.weight(v * local)
    terms = list(powers(kernel * _in_windows(masses, window), v, 4))
    design = xp.sum(terms[0], axis=1), *(summed(each, v) for each in terms)
    members = _cell_sums(cell, xp.ones_like(weight))
    knots = summed(kernel, _in_windows(_cell_sums(cell, stands_for[:, None, :]), window))
    typical = design[0] / knots
    ridge = _RIDGE * typical * local + 1e-10 * design[0]
    row = solve(Moments(design, ()), ridge=(ridge, ridge + 1e30 * floats(number == 0))).row
    constant, slope, bend = (each[:, None, ...] for each in row)
    fit = kernel * (constant + v * (slope + v * bend))
    above = _coarser_weights(fit, cell, window, members) * floats(number > 0)
    leverage, passed = (xp.minimum(row[0] * each, 1.0) for each in (weight, typical))
    edge, halving = row[0] * design[0] / _INTERIOR, 2 ** ((FIRST_LOCAL - level) / (2 - local))
    above_passed, points = coarser(passed, 0.0), stands_for[:, None, :]
    shown, whole = (
        total(points * clamp(3 - 3 * each, 0.0, 1.0)) + 1e-9
        for each in (points * above_passed, above_passed)
    )
    shown = shown / whole
    return Ladder(
        precision,
        stands_for,
        bandwidth=xp.where(number < FIRST_LOCAL, 1 - level / 3, h),
        cell=cell,
        window=window,
        filters=_LevelFilters(kernel, fit, fit * fit, fit * above),
        mass=design[0],
        width=(
            _KERNEL.area / 3 * halving
            + knots * (xp.maximum(halving, 1.0) / total(stands_for)[:, :, None])
        )
        / 2,
        leverage=leverage,
        dof=xp.maximum(leverage - coarser(leverage, 0.0), 0.0),
        passed=passed,
        shown=shown,
        places=clamp(total(leverage) / shown, 1.0, total(points)),
        band=xp.exp(average(xp.log(passed))),
        frequency=xp.sqrt(edge) / h,
    )


def _coarser_weights(fit: Array, cell: Array, window: Array, members: Array) -> Array:
    """The weight that the level above gives to each cell of a window, through the cell's parent."""
    xp, (_, width, levels, size) = namespace(fit), fit.shape
    above = coarser(cell)
    parents = xp.astype(_cell_sums(cell, floats(above)) / xp.maximum(members, 1.0), xp.int64)
    offset = clamp(_in_windows(parents, window) + (_REACH - above)[:, None, ...], 0, width - 1)
    own = coarser(xp.reshape(indices(levels * size, fit), (1, levels, size)))
    own = flat_index(xp.broadcast_to(own, cell.shape), width * levels * size)[:, None, ...]
    return _in_windows(fit, offset * (levels * size) + own)


def _in_windows(table: Array, window: Array) -> Array:
    if window.shape[0] < table.shape[0]:
        return take_in_rows(table, window)
    return backend_of(table).gather(namespace(table).reshape(table, (-1,)), window)


@compiled
def with_matrices(ladder: Ladder) -> Ladder:
    """One row's filters as matrices ``(levels, knots, knots)``, which many rows apply faster."""
    xp, (_, width, levels, size) = namespace(ladder.cell), ladder.filters.fit.shape
    offset = ladder.cell[0, :, :, None] - ladder.cell[0, :, None, :] + _REACH
    own = xp.reshape(indices(levels * size, offset), (levels, 1, size))
    index = clamp(offset, 0, width - 1) * (levels * size) + own
    weight = floats((offset >= 0) & (offset < width)) * ladder.precision[:, :, None]
    matrices = (weight * _in_windows(each, index[None, ...])[0, ...] for each in ladder.filters)
    return ladder._replace(filters=_LevelFilters(*matrices), window=None)


def _filtered(ladder: Ladder, values: Array, *filters: Array) -> list[Array]:
    """Each filter, applied to the cells' sums of precision times ``values``."""
    xp = namespace(values)
    if ladder.window is None:
        by_level = xp.permute_dims(values, (1, 0, 2))
        return [xp.permute_dims(by_level @ each, (1, 0, 2)) for each in filters]
    sums = _cell_sums(ladder.cell, values * ladder.precision[:, None, :])
    near = _in_windows(sums, ladder.window)
    return [summed(near, each) for each in filters]


@compiled
def details(ladder: Ladder, y: Array) -> Array:
    """dₖ = fₖ - fₖ₋₁, for ``y (rows, knots)``."""
    (fits,) = _filtered(ladder, y[:, None, :], ladder.filters.fit)
    return fits - coarser(fits, 0.0)


@compiled
def variances(ladder: Ladder, noise: Array) -> tuple[Array, Array]:
    """Those of fₖ and of dₖ, for independent knots of variance ``noise / precision``."""
    fits, shared = _filtered(ladder, noise[:, None, :], ladder.filters.square, ladder.filters.cross)
    differences = namespace(noise).maximum(fits + coarser(fits, 0.0) - 2 * shared, 0.0)
    return fits, differences + LEAST_DETAIL * fits


@compiled
def nearby(ladder: Ladder, values: Array) -> Array:
    """The mean of each level's ``values`` in its window."""
    return _filtered(ladder, values, ladder.filters.kernel)[0] / ladder.mass
