"""Local polynomial regression at given bandwidths: picks each row's route and follows it."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from xsmooth.numerics.arrays import compiled, floats, indices, namespace
from xsmooth.numerics.batches import column, in_row_blocks, take_rows
from xsmooth.numerics.convolution import plan_convolution
from xsmooth.smoothers.binned import Bins, bin_points, cut_kernel, fit_at_nodes
from xsmooth.smoothers.completion import add_status, all_pending, complete
from xsmooth.smoothers.exact import NEGLIGIBLE, Scale, fit_everywhere, fit_in_windows
from xsmooth.smoothers.gaps import may_have_gaps
from xsmooth.smoothers.lattice import fit_on_lattice, plan_lattice
from xsmooth.smoothers.layout import MOST_NODES
from xsmooth.smoothers.local import Curve, Local
from xsmooth.smoothers.sample import Points, Sample
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array

METHODS = ("auto", "exact", "binned")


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
            draft = all_pending(own_at, part.scaling.centre, fit=fit)
        else:
            draft = fit_on_lattice(part, take_rows(layout, rows), own_at, fit, int(route[rows[0]]))

        def direct(row: np.ndarray, points: np.ndarray) -> Curve:
            nearby = part.ordered_near(points, 1.01 * NEGLIGIBLE * own_bandwidth.max())
            return fit_in_windows(nearby, row, points, scale, fit)

        return complete(part, own_bandwidth, own_at, fit, *draft, direct)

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
            curve, pending = all_pending(own_at, part.scaling.centre, fit=fit)

        def direct(row: np.ndarray, points: np.ndarray) -> Curve:
            scale = Scale(own_bandwidth, part.extent.unit(own_bandwidth))
            offsets = points - part.per_row(low)[row]
            return fit_in_windows(_bins_as_points(binned, nodes[1]), row, offsets, scale, cut)

        curve = complete(part, own_bandwidth, own_at, fit, curve, pending, direct)
        coarse = step > own_bandwidth
        return add_status(curve, coarse * Status.COARSE_BINS)

    widths = sample.per_row(max(bins, at.shape[1], sample.size))
    return in_row_blocks(
        sample.backend, widths, fit_block, may_have_gaps(sample, bandwidth, fit.kernel)
    )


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
