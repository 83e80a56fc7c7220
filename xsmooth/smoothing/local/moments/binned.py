"""Linear binning, and moments at the nodes by convolution: the algorithm of R's KernSmooth."""

from dataclasses import replace
from functools import cache, partial

from xsmooth.execution.arrays import broadcast, compiled, elementwise, floats, indices
from xsmooth.execution.blocks import sum_over_columns, take_columns
from xsmooth.inputs.point_set import Points
from xsmooth.method import Curve
from xsmooth.numerics.binning import Stencil, bin_linearly, spread, stencil
from xsmooth.numerics.convolution import Convolution, Filters
from xsmooth.numerics.polynomials import powers
from xsmooth.smoothing.local.kernels import CUT, KernelFunction
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments
from xsmooth.smoothing.local.thin_data import full_degree
from xsmooth_backends import Array, backend_of, namespace

Bins = tuple[Array, Array, Array | None]


@cache
def cut_kernel(kernel: KernelFunction) -> KernelFunction:
    return replace(kernel, radius=min(kernel.radius, CUT))


def to_bins(shares: Stencil, points: Points, size: int) -> Bins:
    binned = partial(spread, shares, size=size)
    squares = None if points.squares is None else binned(points.squares)
    return binned(points.sums), binned(points.weights), squares


@compiled
def _bin_block(points: Points, low: Array, step: Array, *, size: int, order: int) -> Bins:
    # A point on the last node has a share, of zero, in one node more.
    plain = points.weights is None and points.squares is None
    if order == 2 and plain and points.x.shape == points.sums.shape:
        bins: Bins = (*bin_linearly(points.x, low, 1 / step, points.sums, size=size + 1), None)
    else:
        bins = to_bins(stencil(points.x, low, 1 / step, order=order), points, size + 1)
    return take_columns(bins, slice(0, size))


def bin_points(points: Points, low: Array, step: Array, size: int, order: int = 2) -> Bins:
    """Sums, weights and squared weights on ``size`` nodes, the first of them at ``low``."""
    backend = backend_of(low)
    # Each block fills tables of its own, which costs most where a loop does the binning.
    elements = backend.batch_size if backend.has_loops else backend.block_size
    block = max(elements // (2 * points.sums.shape[0]), 2 * size)

    def bin_block(span: slice) -> Bins:
        return _bin_block(take_columns(points, span), low, step, size=size, order=order)

    return sum_over_columns(points.x, block, bin_block)


def node_moments(
    bins: Bins,
    kernel: Array,
    v: Array,
    model: LocalModel,
    plan: Convolution,
    nodes: Array | None = None,
) -> Moments:
    """The moments at the nodes, given the kernel and v at offsets 0, 1, 2 and so on."""
    sums, weights, squares = bins

    def filters(first: Array) -> Filters:
        return Filters(list(powers(first, v, 2 * model.degree + 1)), plan, nodes)

    plain = filters(kernel)
    moments = Moments(plain.slide(weights), plain.slide(sums, model.degree + 1))
    if not model.variance:
        return moments
    return moments._replace(
        squared=filters(kernel * kernel).slide(weights if squares is None else squares)
    )


def cut_moments(
    bins: Bins, bandwidth: Array, model: LocalModel, plan: Convolution, nodes: Array | None = None
) -> Moments:
    """The moments at the nodes, for a bandwidth counted in steps and the kernel cut at 4."""
    xp, size = namespace(bandwidth), bins[0].shape[1]
    offsets = floats(indices(plan.taps, bandwidth))[None, :]
    kernel = cut_kernel(model.kernel).weight(offsets / bandwidth)
    v = offsets / xp.minimum(bandwidth, size - 1.0)
    return node_moments(bins, kernel, v, model, plan, nodes)


@compiled
def fit_at_nodes(
    bins: Bins,
    bandwidth: Array,
    at: Array,
    low: Array,
    step: Array,
    *,
    model: LocalModel,
    plan: Convolution,
) -> tuple[Curve, Array]:
    """The binned fit at its nodes, and where it is pending: at thin data, or off the nodes."""
    nodes = low + floats(indices(at.shape[1], at)) * step
    elsewhere = abs(at - nodes) > 1e-10 * step + 1e-15 * abs(at)
    curve, pending = _draft(cut_moments(bins, bandwidth, model, plan), elsewhere, model=model)
    return curve, broadcast(pending, curve.values.shape)


@elementwise
def _draft(moments: Moments, elsewhere: Array, *, model: LocalModel) -> tuple[Curve, Array]:
    curve, sound, _ = full_degree(moments, model)
    return curve, ~sound | elsewhere


@compiled
def bins_as_points(bins: Bins, step: Array) -> Points:
    """With x counted from the first node."""
    sums, weights, squares = bins
    offsets = floats(indices(sums.shape[1], step)) * step
    return Points(offsets, sums, weights, weights if squares is None else squares)
