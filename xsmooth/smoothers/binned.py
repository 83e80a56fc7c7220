"""Linear binning, and moments at the nodes by convolution: the algorithm of R's KernSmooth."""

from dataclasses import replace

from xsmooth.numerics.arrays import compiled, floats, indices, namespace
from xsmooth.numerics.batches import sum_over_columns, take_columns
from xsmooth.numerics.binning import spread, stencil
from xsmooth.numerics.convolution import Convolution, Filters
from xsmooth.numerics.polynomials import (
    Orthogonal,
    Terms,
    condition,
    dot,
    inverse_row,
    orthogonal_basis,
    quadratic_form,
)
from xsmooth.smoothers.kernels import CUT, Kernel
from xsmooth.smoothers.local import SINGULAR, TOO_NOISY, Curve, Local, Moments, as_curve, powers
from xsmooth.smoothers.sample import Points
from xsmooth_backends import Array, backend_of

Bins = tuple[Array, Array, Array | None]


def cut_kernel(kernel: Kernel) -> Kernel:
    return replace(kernel, radius=min(kernel.radius, CUT))


@compiled
def _bin_block(points: Points, low: Array, step: Array, *, size: int, order: int) -> Bins:
    shares = stencil((points.x - low) * (1 / step), order)

    def binned(values: Array | None) -> Array:
        # A point on the last node has a share, of zero, in one node more.
        return spread(shares, values, size + 1)[:, :size]

    squares = None if points.squares is None else binned(points.squares)
    return binned(points.sums), binned(points.weights), squares


def bin_points(points: Points, low: Array, step: Array, size: int, order: int = 2) -> Bins:
    """Sums, weights and squared weights on ``size`` nodes, the first of them at ``low``."""
    block = max(backend_of(low).block_size // (2 * points.sums.shape[0]), 2 * size)

    def bin_block(span: slice) -> Bins:
        return _bin_block(take_columns(points, span), low, step, size=size, order=order)

    return sum_over_columns(points.x, block, bin_block)


def node_moments(
    bins: Bins, kernel: Array, v: Array, fit: Local, plan: Convolution, nodes: Array | None = None
) -> Moments:
    """The moments at the nodes, given the kernel and v at offsets 0, 1, 2 and so on."""
    sums, weights, squares = bins

    def filters(first: Array) -> Filters:
        return Filters(list(powers(first, v, 2 * fit.degree + 1)), plan, nodes)

    plain = filters(kernel)
    moments = Moments(plain.slide(weights), plain.slide(sums, fit.degree + 1))
    if not fit.variance:
        return moments
    return moments._replace(
        squared=filters(kernel * kernel).slide(weights if squares is None else squares)
    )


def cut_moments(
    bins: Bins, bandwidth: Array, fit: Local, plan: Convolution, nodes: Array | None = None
) -> Moments:
    """The moments at the nodes, for a bandwidth counted in steps and the kernel cut at 4."""
    xp, size = namespace(bandwidth), bins[0].shape[1]
    offsets = floats(indices(plan.taps, bandwidth))[None, :]
    kernel = cut_kernel(fit.kernel).weight(offsets / bandwidth)
    v = offsets / xp.minimum(bandwidth, size - 1.0)
    return node_moments(bins, kernel, v, fit, plan, nodes)


def solve_unless_thin(
    moments: Moments, fit: Local, margin: float = 1.0
) -> tuple[Curve, Array, list[Orthogonal], Terms]:
    """The fit at full degree, where the rule for thin data surely leaves it so, the basis, and the
    row of the inverse moment matrix that gave the fit.

    The leverage bounds the sum of squared weights, which spares the squared moments.
    """
    xp = namespace(moments.design[0])
    basis = orthogonal_basis(moments.design)
    level = inverse_row(basis, 0)
    row = inverse_row(basis, fit.derivative) if fit.derivative else level
    sound = (condition(basis, moments.design) < margin * SINGULAR) & (
        xp.abs(level[0]) < margin * TOO_NOISY
    )
    variance = quadratic_form(row, moments.squared) if fit.variance else None
    status = xp.zeros_like(sound, dtype=xp.int16)
    return as_curve(dot(row, moments.response), status, variance, fit), sound, basis, row


@compiled
def fit_at_nodes(
    bins: Bins, bandwidth: Array, *, fit: Local, plan: Convolution
) -> tuple[Curve, Array]:
    """The binned fit at its nodes, and where it is pending because the data may be thin."""
    curve, sound, *_ = solve_unless_thin(cut_moments(bins, bandwidth, fit, plan), fit)
    return curve, namespace(sound).broadcast_to(~sound, curve.values.shape)
