"""How x is spread out: its gaps, and the grid that shows it."""

from collections.abc import Callable

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, constant, floats, indices, to_host
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import LARGE, PointSet
from xsmooth.numerics.gaps import Gaps, describe_gaps, gaps_between
from xsmooth.numerics.rows import search_in_rows, sort_rows, take_in_rows
from xsmooth_backends import Array, namespace

GRID_SIZE = 401
#: A grid that resolves a fit has at most this many points, and a batch this many values.
MOST_RESOLVED, _MOST_VALUES = 20_001, 4_000_000
#: Large samples are first judged by a subsample of about this size, which spares a sort.
_SKETCH_SIZE = LARGE // 2
#: Most of the data are short of grid points when the mean gap is this many median gaps.
_CROWDED = 15.0


@compiled
def _sketch(x: Array, low: Array, high: Array) -> Array:
    xp = namespace(x)
    ends = [xp.broadcast_to(end, (x.shape[0], 1)) for end in (low, high)]
    return sort_rows(xp.concat([x[:, :: x.shape[1] // _SKETCH_SIZE], *ends], axis=1))


def _sketched(data: PointSet) -> Gaps:
    return describe_gaps(_sketch(data.x, *(column(end, data.x) for end in data.extent)))


def sketch_gaps(data: PointSet) -> Gaps:
    """The gaps of a subsample: none in the whole sample is wider than its widest."""
    return data.gaps if data.size < LARGE else data.read(_sketched)


@compiled
def even_steps(low: Array, high: Array, *, size: int) -> Array:
    xp = namespace(low)
    steps = indices(size, low)[None, :]
    return xp.where(steps == size - 1, high, low + floats(steps) * ((high - low) / (size - 1)))


def even_grid(data: PointSet, size: int) -> Array:
    """``(1 or rows, size)`` equally spaced points over x's range."""
    low, high = (data.backend.to_device(end[:, None]) for end in data.extent)
    return even_steps(low, high, size=size)


@compiled
def _follow_data(x: Array, even: Array, crowded: Array) -> Array:
    """Quantiles of an equal mixture of the distinct x and the uniform distribution."""
    xp = namespace(x)
    rank = xp.cumulative_sum(floats(gaps_between(x) > 0), axis=1, include_initial=True)
    level = (rank / rank[:, -1:] + (x - x[:, :1]) / (x[:, -1:] - x[:, :1])) / 2
    wanted = floats(indices(even.shape[1], x))[None, :] / (even.shape[1] - 1)
    above = clamp(search_in_rows(level, wanted), 1, x.shape[1] - 1)
    start, stop = take_in_rows(level, above - 1), take_in_rows(level, above)
    share = xp.where(stop > start, (wanted - start) / (stop - start), 0.0)
    grid = (1 - share) * take_in_rows(x, above - 1) + share * take_in_rows(x, above)
    return xp.where(crowded, clamp(grid, x[:, :1], x[:, -1:]), even)


def default_grid(data: PointSet) -> Array:
    """Equally spaced points, unless they would leave most of the data with too few."""
    even = even_grid(data, GRID_SIZE)

    def crowded(gaps: Gaps, limit: float) -> np.ndarray:
        return data.extent.width > limit * gaps.median * gaps.number

    if not crowded(sketch_gaps(data), _CROWDED / 2).any():
        return even
    chosen = crowded(data.gaps, _CROWDED)
    return _follow_data(data.ordered_x, even, column(chosen, even)) if chosen.any() else even


def resolving_grid(
    data: PointSet, grid: Array, bandwidths_at: Callable[[Array], np.ndarray]
) -> Array:
    """``grid``, with every step that is longer than the bandwidth cut to about half of that."""
    most = min(MOST_RESOLVED, max(_MOST_VALUES // data.rows, GRID_SIZE))
    # A narrow feature may lie between grid points, but not away from the data.
    probes = data.ordered_x[:, :: -(-data.size // most)]
    points, places = to_host(grid), to_host(probes)
    least = bandwidths_at(grid)
    least = np.minimum(least[:, :-1], least[:, 1:])
    for row, bandwidths in enumerate(bandwidths_at(probes)):
        step = np.searchsorted(points[row % len(points), 1:-1], places[row % len(places)])
        np.minimum.at(least[row], step, bandwidths)
    ratios = (np.diff(points) / least).max(axis=0)
    extra = np.where(ratios > 1, np.ceil(2 * ratios - 1e-9) - 1, 0)
    if not extra.any():
        return grid
    parts = 1 + (extra * min((most - points.shape[1]) / extra.sum(), 1)).astype(np.int64)
    position = np.append(
        np.concatenate([i + np.arange(n) / n for i, n in enumerate(parts)]), len(parts)
    )
    return constant(
        np.array([np.interp(position, np.arange(len(row)), row) for row in points]), grid
    )


@compiled
def close_gaps(x: Array, widest: Array) -> Array:
    """Sorted x, starting from 0, with no gap wider than ``widest``."""
    xp = namespace(x)
    return xp.cumulative_sum(xp.minimum(x[:, 1:] - x[:, :-1], widest), axis=1, include_initial=True)


@compiled
def move_with(at: Array, x: Array, closed: Array, widest: Array) -> Array:
    """Where `close_gaps` takes the points ``at``: each follows its nearest observation."""
    xp = namespace(x)
    above = clamp(search_in_rows(x, at), 1, x.shape[1] - 1)
    nearer_below = at - take_in_rows(x, above - 1) < take_in_rows(x, above) - at
    nearest = above - xp.astype(nearer_below, xp.int64)
    offset = clamp(at - take_in_rows(x, nearest), -widest / 2, widest / 2)
    return take_in_rows(closed, nearest) + offset
