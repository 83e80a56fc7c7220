"""The direct plug-in bandwidth of Ruppert, Sheather and Wand (1995), as R's ``dpill`` has it.

It differs from R only where R depends on accidents: x and y are centred and scaled, a tied group
is shared between blocks by fractional weight, and empty nodes cannot spoil a pilot.
"""

from functools import lru_cache, partial
from itertools import pairwise
from math import pi, sqrt
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, elementwise, floats, indices, to_host
from xsmooth.execution.blocks import in_row_blocks, padded
from xsmooth.inputs.point_set import LARGE, Points, PointSet
from xsmooth.numerics.convolution import Convolution, plan_convolution
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.polynomials import Terms, dot
from xsmooth.numerics.rows import take_in_rows, total
from xsmooth.smoothing.local.bandwidth.checked import checked_choice
from xsmooth.smoothing.local.bandwidth.polynomial_fits import PowerSums, least_squares, stretch_sums
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.local.bandwidth.search import search_in_blocks
from xsmooth.smoothing.local.bandwidth.thumb import kernel_constant
from xsmooth.smoothing.local.kernels import CUT, GAUSSIAN, KernelFunction
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, Solution, solve
from xsmooth.smoothing.local.moments.binned import Bins, bin_points, cut_moments
from xsmooth.smoothing.local.ties import tie_means
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

_FEWEST, _NODES = 6, 401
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
            rows = padded(np.flatnonzero(choice.status), data.backend, data.rows)
            search = partial(checked_choice, model=LocalModel(kernel=model.kernel))
            fallback = search_in_blocks(data.take(rows), search)
            choice.value[rows] = fallback.value
            choice.status[rows] |= fallback.status
        return choice


def plug_in(data: PointSet, kernel: KernelFunction) -> Bandwidths:
    """Each row's bandwidth for a local linear fit; NaN, with a status, where it fails."""
    if data.size < _FEWEST:
        return Bandwidths(data.per_row(np.nan), data.per_row(Status.PLUG_IN_FAILED))
    value, status = data.read(gaussian_plug_in)
    factor = (
        1 if kernel.gaussian else kernel_constant(kernel, 1, 0) / kernel_constant(GAUSSIAN, 1, 0)
    )
    return Bandwidths(value * factor, status.copy())


def gaussian_plug_in(data: PointSet) -> tuple[Array, ...]:
    """The bandwidths and statuses, on the device."""
    if data.size < _FEWEST:
        return ()
    widths = data.per_row(max(_NODES, data.size))
    return in_row_blocks(data.backend, widths, lambda rows: _choose(data.take(rows)))


def _choose(data: PointSet) -> tuple[Array, Array]:
    """The rule's steps, with the trimmed range of x as the unit of length."""
    ordered = data.ordered
    distinct = data.gaps.number + 1 if data.size < LARGE else None
    tied = to_host(_has_ties(ordered.x)) if distinct is None else distinct.min() < data.size
    points, energy, low, step = _trimmed(ordered, tied=bool(tied))
    n, bins = points.x.shape[1], bin_points(points, low, step, _NODES)
    nodes = None
    if data.x.shape[0] == 1 and data.rows >= 16 and distinct is not None:
        # The pilots are needed only at the nodes that hold data, and many rows share those.
        nodes = _fullest_nodes(bins[1], count=min(2 * int(distinct[0]), _NODES))

    def plan_for(bandwidth: Array) -> Convolution:
        widest = np.array(_NODES) if data.backend.sizes_ahead else to_host(bandwidth)
        return plan_convolution(_NODES, CUT * widest, data.backend)

    counts = tuple(range(1, max(min(n // 20, 5), 1) + 1))
    sums = stretch_sums(points, _blocks(n, counts), degree=4)
    rough, g = _blocked_quartics(sums, energy, n=n, counts=counts)
    theta22, lam = _curvature(bins, nodes, g, rough.noise, n=n, plan=plan_for(g))
    return _bandwidth(bins, nodes, lam, (theta22, energy, step), rough, n=n, plan=plan_for(lam))


@compiled
def _has_ties(x: Array) -> Array:
    return namespace(x).any(gaps_between(x) == 0)


@compiled
def _trimmed(points: Points, *, tied: bool) -> tuple[Points, Array, Array, Array]:
    """The sorted points less 1% at each end; their sum of squares, first node and step."""
    xp, size = namespace(points.x), points.x.shape[1]
    kept = slice(size // 100, size - size // 100)
    x, y = points.x[:, kept], points.sums[:, kept]
    if tied:  # Giving each member its group's mean y and y² shares the group by fractional weight.
        y, squares = tie_means(points)[:, kept], tie_means(Points(points.x, points.sums**2))
    energy = total(squares[:, kept]) if tied else xp.vecdot(y, y)[:, None]
    width = x[:, -1:] - x[:, :1]
    return Points(x, y), energy, x[:, :1], (width + floats(width == 0)) / _STEPS


@compiled
def _fullest_nodes(counts: Array, *, count: int) -> Array:
    xp = namespace(counts)
    return xp.sort(xp.argsort(-counts[0, :])[:count])


@lru_cache(64)
def _blocks(n: int, counts: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """For each count in turn, the starts and stops of that many blocks."""
    return tuple(
        (index * (n // count), n if index == count - 1 else (index + 1) * (n // count))
        for count in counts
        for index in range(count)
    )


class _Rough(NamedTuple):
    """Columns: the quartics' noise variance, whether there is none, and whether they failed."""

    noise: Array
    noise_free: Array
    failed: Array


def _in_steps(bandwidth: Array) -> Array:
    xp = namespace(bandwidth)
    return xp.where(xp.isfinite(bandwidth), bandwidth * _STEPS, 1.0)


@compiled
def _blocked_quartics(
    sums: PowerSums, energy: Array, *, n: int, counts: tuple[int, ...]
) -> tuple[_Rough, Array]:
    """From as many quartics as Mallows' Cp favours: the noise, and the cubic pilot's bandwidth."""
    xp, number = namespace(energy), floats(indices(len(counts), energy))[None, :] + 1
    # The first block is the whole range, which is the unit.
    half_width = sums.width[..., 0] / (2 * sums.width[:, :1, 0])
    by_block = xp.stack(xp.broadcast_arrays(*_quartic(*sums.by_power(), half_width)))
    ends = [count * (count + 1) // 2 for count in (0, *counts)]
    by_count = xp.concat([total(by_block[..., a:b]) for a, b in pairwise(ends)], axis=-1)
    rss = energy - by_count[0, ...]
    mallows = (n - 5 * counts[-1]) * rss / rss[:, -1:] - (n - 10 * number)
    best = xp.argmin(mallows, axis=1, keepdims=True)
    noise = take_in_rows(rss / (n - 5 * number), best)
    roughness, least = take_in_rows(by_count[1, ...], best), xp.min(rss, axis=1, keepdims=True)
    g, failed = _cubic_pilot(noise, roughness / n, xp.full_like(noise, n))
    return _Rough(noise, least <= _NO_NOISE * energy, failed), g


@elementwise
def _cubic_pilot(noise: Array, theta24: Array, n: Array) -> tuple[Array, Array]:
    """Its bandwidth in steps, and whether there is none."""
    xp = namespace(noise)
    kappa = xp.where(theta24 < 0, 3 / 8, 15 / 16 + 0 * noise) / sqrt(pi)
    g = (kappa * noise / (xp.abs(theta24) * n)) ** (1 / 7)
    return _in_steps(g), ~xp.isfinite(g)


@elementwise
def _quartic(moments: Terms, targets: Terms, half_width: Array) -> tuple[Array, Array]:
    """The sum of squares that a block's quartic q explains, and the sum of q″q⁗."""
    beta, explained = least_squares(moments, targets)
    roughness = 24 * beta[4] * dot([2 * beta[2], 6 * beta[3], 12 * beta[4]], moments)
    return explained, namespace(explained).where(half_width > 0, roughness / half_width**6, 0.0)


def _at(nodes: Array | None, values: Array) -> Array:
    return values if nodes is None else namespace(nodes).take(values, nodes, axis=1)


def _where_data(term: Array, counts: Array, fit: Solution) -> Array:
    """0 at nodes that hold no data, and NaN at others where the pilot is singular."""
    xp = namespace(term)
    return xp.where(counts > _EMPTY, xp.where(fit.is_regular(_SINGULAR), term, xp.nan), 0.0)


@compiled
def _curvature(
    bins: Bins, nodes: Array | None, bandwidth: Array, noise: Array, *, n: int, plan: Convolution
) -> tuple[Array, Array]:
    """The mean of m″² by a local cubic, and from it the linear pilot's bandwidth."""
    xp = namespace(bandwidth)
    # It leaves out 5% of the nodes at each end.
    inner = xp.abs(floats(indices(_NODES, noise)) - _STEPS / 2) <= _STEPS / 2 - _NODES // 20
    moments = cut_moments(bins, bandwidth, LocalModel(degree=3), plan, nodes)
    squares = total(_squared_bend(moments, _at(nodes, bins[1] * floats(inner))))
    return _linear_pilot(squares, bandwidth, noise, xp.full_like(noise, n))


@elementwise
def _linear_pilot(squares: Array, g: Array, noise: Array, n: Array) -> tuple[Array, Array]:
    theta22 = 4 * squares / namespace(g).minimum(g / _STEPS, 1.0) ** 4 / n
    factor = 4 * (1 / 2 + 2 * sqrt(2) - 4 / sqrt(3)) / sqrt(2 * pi)
    return theta22, _in_steps((factor * (noise / (theta22 * n)) ** 2) ** (1 / 9))


@elementwise
def _squared_bend(moments: Moments, counts: Array) -> Array:
    cubic = solve(moments, power=2)
    return _where_data(counts * cubic.coefficient**2, counts, cubic)


@compiled
def _bandwidth(
    bins: Bins,
    nodes: Array | None,
    bandwidth: Array,
    known: tuple[Array, Array, Array],
    rough: _Rough,
    *,
    n: int,
    plan: Convolution,
) -> tuple[Array, Array]:
    """With the noise as a local line's residual sum of squares, over its degrees of freedom."""
    theta22, energy, step = known
    moments = cut_moments(bins, bandwidth, LocalModel(degree=1, variance=True), plan, nodes)
    change, dof = _line_terms(moments, _at(nodes, bins[0]), _at(nodes, bins[1]))
    noise = (energy + total(change)) / total(dof)
    h, status = _optimum(noise, theta22 * n, step, rough)
    return h[:, 0], status[:, 0]


@elementwise
def _optimum(noise: Array, bends: Array, step: Array, rough: _Rough) -> tuple[Array, Array]:
    """The bandwidth of least asymptotic error, for the sum of m″² over the data; and a status."""
    xp = namespace(noise)
    h = (noise / (2 * sqrt(pi) * bends)) ** (1 / 5) * _STEPS * step
    failed = xp.astype(rough.failed | ~(xp.isfinite(h) & (h > 0)), xp.int64)
    status = xp.where(rough.noise_free, int(Status.NOISE_FREE), failed * int(Status.PLUG_IN_FAILED))
    return xp.where(status == 0, h, xp.nan), status


@elementwise
def _line_terms(moments: Moments, sums: Array, counts: Array) -> tuple[Array, Array]:
    """What a node adds to the residual sum of squares beyond y's own, and to its freedom."""
    line = solve(moments)
    fitted, dof = line.coefficient, counts * (1 - 2 * line.row[0] + line.variance)
    change = fitted * (counts * fitted - 2 * sums)
    return _where_data(change, counts, line), _where_data(dof, counts, line)
