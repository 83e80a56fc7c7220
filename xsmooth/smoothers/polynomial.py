"""Local polynomial regression at given bandwidths: picks each row's route and follows it."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from math import factorial

import numpy as np

from xsmooth.numerics.arrays import compiled, floats, indices, namespace, to_host
from xsmooth.numerics.batches import column, in_row_blocks, map_leaves, padded, take_rows
from xsmooth.numerics.convolution import plan_convolution
from xsmooth.smoothers.binned import Bins, bin_points, cut_kernel, fit_at_nodes
from xsmooth.smoothers.exact import NEGLIGIBLE, Scale, fit_everywhere, fit_in_windows
from xsmooth.smoothers.gaps import fill_in, may_have_gaps, near_data, survey
from xsmooth.smoothers.lattice import MOST_NODES, fit_on_lattice, plan_lattice
from xsmooth.smoothers.local import Curve, Local, as_curve
from xsmooth.smoothers.sample import Points, Sample, Scaling
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array, backend_of

METHODS = ("auto", "exact", "binned")
#: Fits row ``rows[i]`` at ``at[i]`` by direct sums; both are on the host.
Direct = Callable[[np.ndarray, np.ndarray], Curve]


class _Route(IntEnum):
    """The lattice routes are numbered by their order of interpolation."""

    EVERYWHERE = 0
    WINDOWS = 1
    LINEAR_LATTICE = 2
    CUBIC_LATTICE = 4


def fit_polynomial(
    sample: Sample,
    bandwidth: np.ndarray,
    at: Array,
    fit: Local,
    method: str = "auto",
    bins: int = 401,
) -> Curve:
    """Fit each row at its ``bandwidth (rows,)``, at the points ``at (1 or rows, m)``."""
    if method == "binned":
        return _fit_binned(sample, bandwidth, at, fit, bins)
    targets = at.shape[1]
    window = 2 * min(fit.kernel.radius, NEGLIGIBLE) * bandwidth
    narrow = (sample.size > 512) & (4 * window < sample.extent.width)
    route = np.where(narrow, _Route.WINDOWS, _Route.EVERYWHERE)
    # Rows that share x and a bandwidth share the kernel too, so blocks of many pay.
    shared = sample.x.shape[0] == at.shape[0] == 1 and (bandwidth == bandwidth[0]).all()
    widths = sample.per_row(targets if shared else targets * sample.size)
    if method == "auto":
        layout, order = plan_lattice(sample, bandwidth, fit)
        # Judged for a usual grid, so that a value never depends on which others are asked for.
        pays = layout.nodes < min(100 * sample.size, 2 * MOST_NODES)
        route = np.where(pays, order, route)
        widths = np.where(pays, np.maximum(layout.nodes, max(targets, sample.size)), widths)

    def fit_block(rows: np.ndarray) -> Curve:
        part, own_bandwidth, own_at = sample.take(rows), bandwidth[rows], take_rows(at, rows)
        scale = Scale(own_bandwidth, part.extent.unit(own_bandwidth))
        if route[rows[0]] == _Route.EVERYWHERE:
            columns = Scale(*(column(each, at) for each in scale))
            draft = fit_everywhere(part.points, own_at, columns, fit), None
        elif route[rows[0]] == _Route.WINDOWS:
            draft = _all_pending(own_at, part.scaling.centre, fit=fit)
        else:
            draft = fit_on_lattice(part, take_rows(layout, rows), own_at, fit, int(route[rows[0]]))

        def direct(row: np.ndarray, points: np.ndarray) -> Curve:
            nearby = part.ordered_near(points, 1.01 * NEGLIGIBLE * own_bandwidth.max())
            return fit_in_windows(nearby, row, points, scale, fit)

        return _complete(part, own_bandwidth, own_at, fit, *draft, direct)

    kinds = 2 * route + may_have_gaps(sample, bandwidth, fit.kernel)
    return in_row_blocks(sample.backend, widths, fit_block, kinds)


def _fit_binned(sample: Sample, bandwidth: np.ndarray, at: Array, fit: Local, bins: int) -> Curve:
    cut = replace(fit, kernel=cut_kernel(fit.kernel))

    def fit_block(rows: np.ndarray) -> Curve:
        part, own_bandwidth, own_at = sample.take(rows), bandwidth[rows], take_rows(at, rows)
        low, width = part.extent.low, part.extent.width
        step = np.where(width > 0, width, own_bandwidth) / (bins - 1)
        nodes = column(low, at), column(step, at)
        binned = part.remember(("bins", bins), lambda: bin_points(part.points, *nodes, bins))
        if at.shape[1] == bins:
            steps = own_bandwidth / step
            plan = plan_convolution(bins, cut.kernel.radius * steps, sample.backend)
            curve, thin = fit_at_nodes(binned, column(steps, at), fit=fit, plan=plan)
            pending = _or_off_nodes(thin, own_at, *nodes)
        else:
            curve, pending = _all_pending(own_at, part.scaling.centre, fit=fit)

        def direct(row: np.ndarray, points: np.ndarray) -> Curve:
            scale = Scale(own_bandwidth, part.extent.unit(own_bandwidth))
            offsets = points - part.per_row(low)[row]
            return fit_in_windows(_bins_as_points(binned, nodes[1]), row, offsets, scale, cut)

        curve = _complete(part, own_bandwidth, own_at, fit, curve, pending, direct)
        coarse = step > own_bandwidth
        return add_status(curve, coarse * Status.COARSE_BINS)

    widths = sample.per_row(max(bins, at.shape[1], sample.size))
    return in_row_blocks(
        sample.backend, widths, fit_block, may_have_gaps(sample, bandwidth, fit.kernel)
    )


def _complete(
    sample: Sample,
    bandwidth: np.ndarray,
    at: Array,
    fit: Local,
    curve: Curve,
    pending: Array,
    direct: Direct,
) -> Curve:
    """Fit the pending points directly, bridge gaps, and return to the units of x and y."""
    around = survey(sample, bandwidth, at, fit.kernel)
    if pending is not None:
        curve = _refit(curve, near_data(pending, around), at, direct)

    def fit_at(ends: Array) -> Curve:
        return _refit(curve, around.in_gap, ends, direct)

    curve = fill_in(curve, at, around, None if fit.derivative else fit_at)
    factor = factorial(fit.derivative) / sample.extent.unit(bandwidth) ** fit.derivative
    return _restore_units(curve, sample.scaling, column(factor, at), level=fit.derivative == 0)


def _refit(curve: Curve, mask: Array, at: Array, direct: Direct) -> Curve:
    """Replace the masked entries by direct fits at ``at``, fitting a repeated point once."""
    backend = backend_of(at)
    if not to_host(_any(mask)):
        return curve
    shape = curve.values.shape
    rows, columns = np.nonzero(np.broadcast_to(to_host(mask), shape))
    points = np.broadcast_to(to_host(at), shape)[rows, columns]
    distinct, source = np.unique(rows + 1j * points, return_inverse=True)
    fitted = direct(distinct.real.astype(np.int64), distinct.imag)
    return _patch(curve, mask, fitted, backend.to_device(padded(source, backend)))


@compiled
def _any(mask: Array) -> Array:
    return namespace(mask).any(mask)


@compiled
def _patch(curve: Curve, mask: Array, fitted: Curve, source: Array) -> Curve:
    backend = backend_of(mask)
    xp = backend.xp
    flat_mask = xp.reshape(xp.broadcast_to(mask, curve.values.shape), (-1,))
    rank = xp.maximum(xp.cumulative_sum(xp.astype(flat_mask, xp.int64)) - 1, 0)
    index = xp.reshape(backend.gather(source, rank), curve.values.shape)
    return map_leaves(
        lambda old, new: xp.where(mask, backend.gather(new[:, 0], index), old), curve, fitted
    )


@compiled
def _all_pending(at: Array, per_row: Array, *, fit: Local) -> tuple[Curve, Array]:
    xp = namespace(at)
    zeros = xp.zeros_like(at + per_row)
    return as_curve(zeros, zeros, zeros, fit), zeros == 0


@compiled
def _or_off_nodes(mask: Array, at: Array, low: Array, step: Array) -> Array:
    xp = namespace(at)
    nodes = low + floats(indices(at.shape[1], at)) * step
    return mask | (xp.abs(at - nodes) > 1e-10 * step + 1e-15 * xp.abs(at))


@compiled
def _bins_as_points(bins: Bins, step: Array) -> Points:
    sums, weights, squares = bins
    offsets = floats(indices(sums.shape[1], step)) * step
    return Points(offsets, sums, weights, weights if squares is None else squares)


@compiled
def _restore_units(curve: Curve, scaling: Scaling, factor: Array, *, level: bool) -> Curve:
    values = curve.values * (scaling.scale * factor)
    return curve._replace(
        values=values + scaling.centre if level else values,
        variance=None if curve.variance is None else curve.variance * factor**2,
    )


@compiled
def _combine_flags(status: Array, flags: Array) -> Array:
    return status | flags


def add_status(curve: Curve, flags: np.ndarray) -> Curve:
    """Mark every point of each row with that row's ``flags``."""
    if not flags.any():
        return curve
    own_flags = column(flags.astype(np.int16), curve.status)
    return curve._replace(status=_combine_flags(curve.status, own_flags))
