"""The fast path of ``method="auto"``: moments on fine nodes, with a bound on their error.

The nodes are a fixed fraction of the bandwidth apart, so all rows share one set of filters. The
data are binned onto them, convolved, and the moments interpolated to the points asked for. A point
whose error bound is too large, or where the data may be thin, is left pending for the exact fit.
"""

from math import factorial
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import clamp, compiled, floats, indices, namespace, to_host
from xsmooth.numerics.batches import column, in_column_blocks, take_columns
from xsmooth.numerics.binning import Stencil, interpolate, stencil
from xsmooth.numerics.convolution import (
    Convolution,
    Filters,
    plan_convolution,
)
from xsmooth.numerics.polynomials import coefficients, dot
from xsmooth.smoothers.binned import (
    Bins,
    bin_points,
    node_moments,
    solve_unless_thin,
)
from xsmooth.smoothers.kernels import Kernel
from xsmooth.smoothers.local import Curve, Local, Moments, powers
from xsmooth.smoothers.sample import Points, Sample, Scaling
from xsmooth.smoothers.spacing import close_gaps, move_with, sketch_gaps
from xsmooth_backends import Array

#: The error allowed, in standard deviations of y.
TOLERANCE = 1e-3
MOST_NODES = 2**20
#: In bandwidths. Here the Gaussian is 1e-16, the level of the FFT's own noise.
_GAUSSIAN_REACH = 8.6


class Layout(NamedTuple):
    """Each row's nodes, on the host."""

    #: The step between nodes, as a fraction of `Extent.unit` and of the bandwidth, and in x.
    per_unit: np.ndarray
    per_bandwidth: np.ndarray
    step: np.ndarray
    #: The number of steps that the data span, and of spare ones at either end.
    span: np.ndarray
    margin: np.ndarray
    #: Gaps are shrunk to this width, across which no kernel reaches; infinite where none is.
    widest_gap: np.ndarray

    @property
    def nodes(self) -> np.ndarray:
        return self.span + 2 * self.margin + 2


def _reach(kernel: Kernel) -> float:
    return min(kernel.radius, _GAUSSIAN_REACH)


@compiled
def _closed_width(x: Array, widest: Array) -> Array:
    return close_gaps(x, widest)[:, -1]


def lay_out(sample: Sample, bandwidth: np.ndarray, kernel: Kernel, fineness: Array) -> Layout:
    """Nodes ``fineness`` to the bandwidth, with wide gaps closed so that outliers cost none."""
    unit, width = sample.extent.unit(bandwidth), sample.extent.width
    widest = (2 * _reach(kernel) + 1) * bandwidth
    closing = width / unit > 64
    if closing.any():
        closing &= sketch_gaps(sample).widest > 8 * widest
    # Closing also counts x from 0, which steps as fine as x's own rounding need.
    closing |= unit / fineness < 4 * np.spacing(np.abs(sample.extent).max(axis=0))
    widest = np.where(closing, widest, np.inf)
    if closing.any():
        width = to_host(_closed_width(sample.ordered_x, column(widest, sample.x)))
    fineness = np.minimum(fineness, np.maximum(MOST_NODES / (width / unit + 3), 12))
    step = unit / fineness
    margin = np.ceil(fineness / 2) + 2
    return Layout(1 / fineness, unit / bandwidth / fineness, step, width / step, margin, widest)


def plan_lattice(sample: Sample, bandwidth: np.ndarray, fit: Local) -> tuple[Layout, np.ndarray]:
    """A layout fine enough to pass the error bound where data are ample, and each row's order.

    Cubic binning allows few nodes; linear binning is the cheaper per observation, and the only
    one that helps with a kernel that has corners.
    """
    extra = 2 ** (fit.degree // 2)
    if not fit.kernel.gaussian:
        fineness = extra * (1024 if fit.kernel.outer else 32768)
        return lay_out(sample, bandwidth, fit.kernel, fineness), sample.per_row(2)
    linear = 256 * extra**2
    many = sample.size > 8 * linear * sample.extent.width / sample.extent.unit(bandwidth)
    layout = lay_out(sample, bandwidth, fit.kernel, np.where(many, linear, 12 * extra))
    return layout, np.where(many, 2, 4)


def convolution_for(sample: Sample, layout: Layout, kernel: Kernel) -> Convolution:
    reach = _reach(kernel) / layout.per_bandwidth + 2
    return plan_convolution(layout.nodes, reach, sample.backend)


def taps_at(
    offsets: Array, per_unit: Array, per_bandwidth: Array, kernel: Kernel
) -> tuple[Array, Array]:
    """The kernel and v at those offsets, counted in steps."""
    u = offsets * per_bandwidth
    return kernel.weight(u), offsets * per_unit


def read_moments(points: Stencil, tables: Moments) -> Moments:
    return Moments(*(interpolate(points, part) if part else () for part in tables))


class _Tables(NamedTuple):
    moments: Moments
    #: Interpolation changes the r-th design moment by at most ``peaks[r] * exposure``.
    exposure: Array
    peaks: tuple[Array, ...]


@compiled
def _tabulate(
    bins: Bins, per_unit: Array, per_bandwidth: Array, *, fit: Local, order: int, plan: Convolution
) -> _Tables:
    xp = namespace(per_unit)
    spare = order // 2
    offsets = floats(indices(plan.taps + 2 * spare, per_unit) - spare)[None, :]
    kernel, v = taps_at(offsets, per_unit, per_bandwidth, fit.kernel)
    inner = (slice(None), slice(spare, -spare))
    moments = node_moments(bins, kernel[inner], v[inner], fit, plan)

    # Interpolating a filter errs by a multiple of its differences of that order, once in binning
    # and once in reading. The multiples are Lagrange's with a margin, or the worst for a corner.
    multiple = 2 * ({2: 0.15, 4: 0.03}[order] if fit.kernel.gaussian else 1.0)
    filters = xp.stack(xp.broadcast_arrays(*powers(kernel, v, 2 * fit.degree + 1)))
    errors = xp.abs(xp.diff(filters, n=order, axis=-1))
    peaks = xp.max(errors, axis=-1, keepdims=True) + 1e-15
    exposure = xp.abs(Filters([xp.max(errors / peaks, axis=0)], plan).slide(bins[1])[0])
    fft_noise = 1e-15 * xp.sum(bins[1], axis=1, keepdims=True) / peaks[0, ...]
    return _Tables(moments, exposure + fft_noise, tuple(xp.unstack(multiple * peaks)))


@compiled
def _read(
    tables: _Tables,
    at: Array,
    layout: Layout,
    origin: Array,
    scaling: Scaling,
    *,
    fit: Local,
    order: int,
) -> tuple[Curve, Array]:
    xp = namespace(at)
    position = (at - origin) / layout.step
    inside = clamp(position, 1.0, layout.span + 2 * layout.margin - 1)
    points = stencil(inside, order)
    moments = read_moments(points, tables.moments)
    curve, sound, basis, row = solve_unless_thin(moments, fit, margin=0.9)

    # To first order the coefficients move by S⁻¹ (δT - δS β).
    exposure = xp.abs(interpolate(points, (tables.exposure,))[0])
    sizes = [xp.abs(each) for each in coefficients(basis, moments.response)]
    # By Cauchy-Schwarz, a few large values cannot fill every window.
    sizes[0] = sizes[0] + xp.minimum(xp.sqrt(scaling.energy / exposure), scaling.largest)
    row = [xp.abs(each) for each in row]
    bound = exposure * dot(row, [dot(sizes, tables.peaks[power:]) for power in range(len(row))])
    # Splitting a lone point between nodes gives it a spread, which must not pass for the data's.
    sound = sound & (xp.abs(basis[-1].scale) * exposure < 0.05 / tables.peaks[-1])
    allowed = TOLERANCE * xp.sqrt(scaling.energy / scaling.mass) / factorial(fit.derivative)
    allowed = allowed * (layout.per_bandwidth / layout.per_unit) ** fit.derivative
    return curve, ~(sound & (inside == position) & ((bound <= allowed) | (allowed == 0)))


def place_on_nodes(sample: Sample, layout: Layout) -> tuple[Points, Layout, Array]:
    """The points with their gaps closed, the layout as columns on the device, and node 0."""
    points, low = sample.points, sample.extent.low
    closing = np.isfinite(layout.widest_gap).any()
    columns = Layout(*(column(each, sample.x) for each in layout))
    if closing:
        points = sample.ordered._replace(x=close_gaps(sample.ordered.x, columns.widest_gap))
    return points, columns, column((0 if closing else low) - layout.margin * layout.step, sample.x)


def fit_on_lattice(
    sample: Sample, layout: Layout, at: Array, fit: Local, order: int
) -> tuple[Curve, Array]:
    """The fit at ``at``, and where it is pending."""
    points, columns, origin = place_on_nodes(sample, layout)
    if np.isfinite(layout.widest_gap).any():
        at = move_with(at, sample.ordered.x, points.x, columns.widest_gap)
    plan = convolution_for(sample, layout, fit.kernel)
    bins = bin_points(points, origin, columns.step, plan.length, order)
    tables = _tabulate(
        bins, columns.per_unit, columns.per_bandwidth, fit=fit, order=order, plan=plan
    )

    def read(span: slice) -> tuple[Curve, Array]:
        targets = take_columns(at, span)
        return _read(tables, targets, columns, origin, sample.scaling, fit=fit, order=order)

    return in_column_blocks(at, sample.rows, read)
