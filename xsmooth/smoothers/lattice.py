"""The fast path of ``method="auto"``: moments on fine nodes, with a bound on their error.

The nodes are a fixed fraction of the bandwidth apart, so all rows share one set of filters. The
data are binned onto them, convolved, and the moments interpolated to the points asked for. A point
whose error bound is too large, or where the data may be thin, is left pending for the exact fit.
"""

from math import factorial
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import clamp, compiled, floats, indices, namespace
from xsmooth.numerics.batches import in_column_blocks, take_columns
from xsmooth.numerics.binning import interpolate, stencil
from xsmooth.numerics.convolution import (
    Convolution,
    Filters,
)
from xsmooth.numerics.polynomials import coefficients, dot
from xsmooth.smoothers.binned import (
    Bins,
    bin_points,
    node_moments,
    solve_unless_thin,
)
from xsmooth.smoothers.layout import (
    Layout,
    convolution_for,
    lay_out,
    place_on_nodes,
    read_moments,
    taps_at,
)
from xsmooth.smoothers.local import Curve, Local, Moments, powers
from xsmooth.smoothers.sample import Sample, Scaling
from xsmooth.smoothers.spacing import move_with
from xsmooth_backends import Array

#: The error allowed, in standard deviations of y.
TOLERANCE = 1e-3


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
    filters = powers(kernel, v, 2 * fit.degree + 1)
    errors = xp.abs(xp.diff(xp.stack(xp.broadcast_arrays(*filters)), n=order, axis=-1))
    peaks = xp.max(errors, axis=-1, keepdims=True) + 1e-15
    exposure = xp.abs(Filters([xp.max(errors / peaks, axis=0)], plan).slide(bins[1])[0])
    fft_noise = 1e-15 * xp.sum(bins[1], axis=1, keepdims=True) / peaks[0, ...]
    return _Tables(
        moments,
        exposure + fft_noise,
        tuple(multiple * peaks[r, ...] for r in range(peaks.shape[0])),
    )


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
