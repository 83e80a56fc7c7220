"""The fast path of ``method="auto"``: moments on fine nodes, with a bound on their error.

The nodes are a fixed fraction of the bandwidth apart, so all rows share one set of filters. The
data are binned onto them, convolved, and the moments interpolated to the points asked for. A point
whose error bound is too large, or where the data may be thin, is left pending for the exact fit.
"""

from math import factorial
from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled, elementwise, floats, indices
from xsmooth.execution.blocks import in_column_blocks, take_columns
from xsmooth.inputs.point_set import Points, Scaling
from xsmooth.method import Curve
from xsmooth.numerics.binning import Stencil, interpolate, stencil
from xsmooth.numerics.convolution import Convolution, Filters
from xsmooth.numerics.polynomials import coefficients, dot, powers
from xsmooth.smoothing.local.kernels import KernelFunction
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments
from xsmooth.smoothing.local.moments.binned import Bins, bin_points, node_moments, to_bins
from xsmooth.smoothing.local.thin_data import full_degree
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import Tree, leaves_of, with_leaves

#: The error allowed, in standard deviations of y.
TOLERANCE = 1e-3
#: By order: interpolating a smooth filter errs by at most this multiple of its differences of that
#: order. They are Lagrange's 1/8 and 3/128, with a fifth or more to spare.
_LAGRANGE = {2: 0.15, 4: 0.03}
#: An FFT's rounding, as a share of the total that it convolves: a few times float64's epsilon.
_FFT_NOISE = 1e-15
#: The limits for thin data are lowered by this factor, since these moments are approximate.
_THIN_MARGIN = 0.9
#: Splitting a lone point between nodes gives it a spread, which must not pass for the data's. So
#: the error may be at most this share of the squared norm of the highest orthogonal polynomial.
_MOST_FALSE_SPREAD = 0.05


class Lattice(NamedTuple):
    """The static sizes: how many nodes share a point (2 or 4), and those of the convolution."""

    order: int
    convolution: Convolution


class Nodes(NamedTuple):
    """Columns ``(1 or rows, 1)``. The step is in x, then as a share of the unit and of h."""

    origin: Array
    step: Array
    per_unit: Array
    per_bandwidth: Array
    #: The last position, in steps from the origin, that has nodes enough around it.
    last: Array


class ErrorBound(NamedTuple):
    """Interpolation changes the r-th design moment by at most ``peaks[r] * exposure``."""

    exposure: Array
    peaks: tuple[Array, ...]


def _taps(nodes: Nodes, kernel: KernelFunction, start: int, stop: int) -> tuple[Array, Array]:
    """The kernel and v at those offsets, counted in steps."""
    offsets = floats(indices(stop - start, nodes.step))[None, :]
    offsets = offsets + start if start else offsets
    return kernel.weight(offsets * nodes.per_bandwidth), offsets * nodes.per_unit


def _read(points: Stencil, tables: Tree) -> Tree:
    return with_leaves(tables, interpolate(points, tuple(leaves_of(tables))))


def moments_at_data(points: Points, nodes: Nodes, model: LocalModel, plan: Lattice) -> Moments:
    """At the points' own positions, where binning and reading share their stencil."""
    shares = stencil(points.x, nodes.origin, 1 / nodes.step, order=plan.order)
    needed = points if model.variance else points._replace(squares=None)
    bins = to_bins(shares, needed, plan.convolution.length)
    taps = _taps(nodes, model.kernel, 0, plan.convolution.taps)
    return _read(shares, node_moments(bins, *taps, model, plan.convolution))


@compiled
def _bounded_tables(
    bins: Bins, nodes: Nodes, *, model: LocalModel, plan: Lattice
) -> tuple[Moments, ErrorBound]:
    xp, spare = namespace(nodes.step), plan.order // 2
    taps = _taps(nodes, model.kernel, -spare, plan.convolution.taps + spare)
    filters = xp.stack(xp.broadcast_arrays(*powers(*taps, 2 * model.degree + 1)))
    errors = xp.abs(xp.diff(filters, n=plan.order, axis=-1))
    peaks = xp.max(errors, axis=-1, keepdims=True) + _FFT_NOISE
    exposure = xp.abs(Filters([xp.max(errors / peaks, axis=0)], plan.convolution).slide(bins[1])[0])
    exposure = exposure + _FFT_NOISE * xp.sum(bins[1], axis=1, keepdims=True) / peaks[0, ...]
    # Once in binning and once in reading. At a kernel's corner, the whole difference can be lost.
    multiple = 2 * (_LAGRANGE[plan.order] if model.kernel.gaussian else 1.0)
    bound = ErrorBound(exposure, tuple(multiple * peaks[r, ...] for r in range(peaks.shape[0])))
    kernel, v = (each[:, spare:-spare] for each in taps)
    return node_moments(bins, kernel, v, model, plan.convolution), bound


@compiled
def _fit_from_tables(
    tables: tuple[Moments, ErrorBound],
    at: Array,
    nodes: Nodes,
    scaling: Scaling,
    *,
    model: LocalModel,
    order: int,
) -> tuple[Curve, Array]:
    moments, (exposure, peaks) = tables
    position = (at - nodes.origin) / nodes.step
    inside = clamp(position, 1.0, nodes.last)
    points = stencil(inside, 0.0, 1.0, order=order)
    moments, exposure = _read(points, (moments, exposure))
    return _draft(
        moments, ErrorBound(exposure, peaks), inside == position, nodes, scaling, model=model
    )


@elementwise
def _draft(
    moments: Moments,
    error: ErrorBound,
    on_nodes: Array,
    nodes: Nodes,
    scaling: Scaling,
    *,
    model: LocalModel,
) -> tuple[Curve, Array]:
    xp, exposure, peaks = namespace(on_nodes), abs(error.exposure), error.peaks
    curve, sound, (_, basis, row) = full_degree(moments, model, _THIN_MARGIN)

    # To first order the coefficients move by S⁻¹ (δT - δS β).
    sizes = [xp.abs(each) for each in coefficients(basis, moments.response)]
    # By Cauchy-Schwarz, a few large values cannot fill every window.
    sizes[0] = sizes[0] + xp.minimum(xp.sqrt(scaling.energy / exposure), scaling.largest)
    row = [xp.abs(each) for each in row]
    bound = exposure * dot(row, [dot(sizes, peaks[power:]) for power in range(len(row))])
    sound = sound & (xp.abs(basis[-1].scale) * exposure < _MOST_FALSE_SPREAD / peaks[-1])
    allowed = TOLERANCE * xp.sqrt(scaling.energy / scaling.mass) / factorial(model.derivative)
    allowed = allowed * (nodes.per_bandwidth / nodes.per_unit) ** model.derivative
    return curve, ~(sound & on_nodes & ((bound <= allowed) | (allowed == 0)))


def fit_on_lattice(
    points: Points, nodes: Nodes, plan: Lattice, at: Array, scaling: Scaling, model: LocalModel
) -> tuple[Curve, Array]:
    """The fit at ``at``, and where it is pending."""
    bins = bin_points(points, nodes.origin, nodes.step, plan.convolution.length, plan.order)
    tables = _bounded_tables(bins, nodes, model=model, plan=plan)

    def read(span: slice) -> tuple[Curve, Array]:
        some = take_columns(at, span)
        return _fit_from_tables(tables, some, nodes, scaling, model=model, order=plan.order)

    return in_column_blocks(at, points.sums.shape[0], read)
