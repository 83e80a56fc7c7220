"""The direct plug-in bandwidth of Ruppert, Sheather and Wand (1995), as R's ``dpill`` has it.

It differs from R only where R depends on accidents: x and y are centred and scaled, a tied group
is shared between blocks by fractional weight, and empty nodes cannot spoil a pilot.
"""

from functools import partial
from math import pi, sqrt

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats, to_host
from xsmooth.execution.blocks import column, in_row_blocks, padded
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.numerics.convolution import Convolution, plan_convolution
from xsmooth.numerics.polynomials import dot
from xsmooth.smoothing.bandwidth.checked import checked_choice
from xsmooth.smoothing.bandwidth.polynomial_fits import PowerSums, least_squares, stretch_sums
from xsmooth.smoothing.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.bandwidth.search import search_in_blocks
from xsmooth.smoothing.bandwidth.thumb import kernel_constant
from xsmooth.smoothing.kernels import CUT, GAUSSIAN, Kernel
from xsmooth.smoothing.local_polynomial import LocalModel, solve
from xsmooth.smoothing.moments.binned import Bins, bin_points, cut_moments
from xsmooth.smoothing.spacing import gaps_between
from xsmooth.smoothing.ties import tie_means
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

_NODES = 401
_STEPS = _NODES - 1
#: A node's count below this is rounding error.
_EMPTY = 1e-9
#: Above this condition number a pilot fit is mostly rounding error.
_SINGULAR = 1e9
#: A residual sum of squares under this share of the total is rounding error too.
_NO_NOISE = 1e-12


class PlugIn(Rule):
    for_weights = False

    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        choice = plug_in(data, model.kernel)
        if choice.status.any():
            rows = padded(np.flatnonzero(choice.status), data.backend)
            search = partial(checked_choice, model=LocalModel(kernel=model.kernel))
            fallback = search_in_blocks(data.take(rows), search)
            choice.value[rows] = fallback.value
            choice.status[rows] |= fallback.status
        return choice


def plug_in(data: PointSet, kernel: Kernel) -> Bandwidths:
    """Each row's bandwidth for a local linear fit; NaN, with a status, where it fails."""
    widths = data.per_row(max(_NODES, data.size))
    choice = data.remember(
        "plug-in",
        lambda: in_row_blocks(data.backend, widths, lambda rows: _choose(data.take(rows))),
    )
    factor = (
        1 if kernel.gaussian else kernel_constant(kernel, 1, 0) / kernel_constant(GAUSSIAN, 1, 0)
    )
    return Bandwidths(choice.value * factor, choice.status.copy())


def _choose(data: PointSet) -> Bandwidths:
    """The rule's steps, with the trimmed range of x as the unit of length."""
    if data.size < 6:
        return Bandwidths(data.per_row(np.nan), data.per_row(Status.PLUG_IN_FAILED))
    points, energy = _trim(data)
    n = points.x.shape[1]
    low, step = _node_spacing(points.x)
    bins = bin_points(points, low, step, _NODES)
    nodes = np.arange(_NODES)
    if points.x.shape[0] == 1 and data.rows >= 16:
        # The pilots are needed only at the nodes that hold data, and many rows share those.
        nodes = np.flatnonzero(to_host(bins[1])[0] > _EMPTY)
    # The curvature leaves out 5% of the nodes at each end.
    inner = nodes[np.abs(nodes - _STEPS / 2) <= _STEPS / 2 - _NODES // 20]

    def pilot(bandwidth: np.ndarray) -> tuple[Array, Convolution]:
        steps = np.where(np.isfinite(bandwidth), bandwidth * _STEPS, 1.0)
        return column(steps, low), plan_convolution(_NODES, CUT * steps, data.backend)

    rough_noise, theta24, noise_free = _blocked_quartics(points, energy)
    kappa = np.where(theta24 < 0, 3 / 8, 15 / 16) / sqrt(pi)
    g = (kappa * rough_noise / (np.abs(theta24) * n)) ** (1 / 7)

    steps, plan = pilot(g)
    theta22 = to_host(_total_curvature(bins, constant(inner, low), steps, plan=plan)) / n
    factor = 4 * (1 / 2 + 2 * sqrt(2) - 4 / sqrt(3)) / sqrt(2 * pi)
    lam = (factor * (rough_noise / (theta22 * n)) ** 2) ** (1 / 9)

    steps, plan = pilot(lam)
    noise = to_host(_noise_variance(bins, constant(nodes, low), steps, energy, plan=plan))
    h = (noise / (2 * sqrt(pi) * theta22 * n)) ** (1 / 5) * _STEPS * to_host(step)[:, 0]

    failed = ~(np.isfinite(g * h) & (h > 0))
    status = np.where(noise_free, Status.NOISE_FREE, failed * Status.PLUG_IN_FAILED)
    return Bandwidths(np.where(status == 0, h, np.nan), status)


def _trim(data: PointSet) -> tuple[Points, Array]:
    """The sorted points less 1% at each end, and their sum of squares."""
    points = data.ordered
    means = tie_means(points) if to_host(_has_ties(points.x)) else None
    return _trimmed(points, means)


@compiled
def _has_ties(x: Array) -> Array:
    return namespace(x).any(gaps_between(x) == 0)


@compiled
def _trimmed(points: Points, means: Array | None) -> tuple[Points, Array]:
    xp, size = namespace(points.x), points.x.shape[1]
    kept = slice(size // 100, size - size // 100)
    x, y = points.x[:, kept], points.sums[:, kept]
    if means is None:
        return Points(x, y), xp.vecdot(y, y)
    # Giving each member of a tied group its mean y and y² shares the group by fractional weight.
    squares = tie_means(Points(points.x, points.sums**2))
    return Points(x, means[:, kept]), xp.sum(squares[:, kept], axis=1)


@compiled
def _node_spacing(x: Array) -> tuple[Array, Array]:
    width = x[:, -1:] - x[:, :1]
    return x[:, :1], (width + floats(width == 0)) / _STEPS


def _blocked_quartics(points: Points, energy: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The noise variance and the mean of m″m⁗, from as many quartics as Mallows' Cp favours."""
    n = points.x.shape[1]
    counts = np.arange(1, max(min(n // 20, 5), 1) + 1)
    blocks = tuple(
        (index * (n // count), n if index == count - 1 else (index + 1) * (n // count))
        for count in counts.tolist()
        for index in range(count)
    )
    sums = stretch_sums(points, blocks, degree=4)
    by_block = to_host(_quartic_sums(sums, energy))
    explained, roughness = np.add.reduceat(by_block[:2], counts * (counts - 1) // 2, axis=2)
    total = by_block[2, :, 0]
    rss = total[:, None] - explained
    mallows = (n - 5 * counts[-1]) * rss / rss[:, -1:] - (n - 10 * counts)
    best = np.arange(len(rss)), np.argmin(mallows, axis=1)
    noise_free = rss.min(axis=1) <= _NO_NOISE * total
    return rss[best] / (n - 5 * counts[best[1]]), roughness[best] / n, noise_free


@compiled
def _quartic_sums(sums: PowerSums, energy: Array) -> Array:
    """For each block, the sum of squares explained and the sum of q″q⁗; then the total."""
    xp = namespace(energy)
    beta, explained, moments = least_squares(sums)
    # The first block is the whole range, which is the unit.
    half_width = sums.width[..., 0] / (2 * sums.width[:, :1, 0])
    roughness = 24 * beta[4] * dot([2 * beta[2], 6 * beta[3], 12 * beta[4]], moments)
    roughness = xp.where(half_width > 0, roughness / half_width**6, 0.0)
    return xp.stack([explained, roughness, xp.broadcast_to(energy[:, None], explained.shape)])


def _sum_over_data(terms: Array, counts: Array, regular: Array) -> Array:
    """Sum over the nodes that hold data; NaN if the pilot is singular at any of them."""
    xp = namespace(terms)
    return xp.sum(xp.where(counts > _EMPTY, xp.where(regular, terms, xp.nan), 0.0), axis=1)


@compiled
def _total_curvature(bins: Bins, nodes: Array, bandwidth: Array, *, plan: Convolution) -> Array:
    """The sum of m″² over those nodes, by a local cubic."""
    xp = namespace(bandwidth)
    cubic = solve(cut_moments(bins, bandwidth, LocalModel(degree=3), plan, nodes), power=2)
    counts = xp.take(bins[1], nodes, axis=1)
    total = _sum_over_data(counts * cubic.coefficient**2, counts, cubic.is_regular(_SINGULAR))
    return 4 * total / xp.minimum(bandwidth[:, 0] / _STEPS, 1.0) ** 4


@compiled
def _noise_variance(
    bins: Bins, nodes: Array, bandwidth: Array, energy: Array, *, plan: Convolution
) -> Array:
    """The residual sum of squares of a local linear fit, over its degrees of freedom."""
    sums, counts = (namespace(nodes).take(each, nodes, axis=1) for each in bins[:2])
    line = solve(cut_moments(bins, bandwidth, LocalModel(degree=1, variance=True), plan, nodes))
    fitted, regular = line.coefficient, line.is_regular(_SINGULAR)
    rss = energy + _sum_over_data(fitted * (counts * fitted - 2 * sums), counts, regular)
    freedom = counts * (1 - 2 * line.row[0] + line.variance)
    return rss / _sum_over_data(freedom, counts, regular)
