"""Nodes for the fits that choose their own: a fixed fraction of the bandwidth apart."""

from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import compiled, to_host
from xsmooth.numerics.batches import column
from xsmooth.numerics.binning import Stencil, interpolate
from xsmooth.numerics.convolution import (
    Convolution,
    plan_convolution,
)
from xsmooth.smoothers.kernels import Kernel
from xsmooth.smoothers.local import Moments
from xsmooth.smoothers.sample import Points, Sample
from xsmooth.smoothers.spacing import close_gaps, sketch_gaps
from xsmooth_backends import Array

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


def convolution_for(sample: Sample, layout: Layout, kernel: Kernel) -> Convolution:
    reach = _reach(kernel) / layout.per_bandwidth + 2
    return plan_convolution(layout.nodes, reach, sample.backend)


def place_on_nodes(sample: Sample, layout: Layout) -> tuple[Points, Layout, Array]:
    """The points with their gaps closed, the layout as columns on the device, and node 0."""
    points, low = sample.points, sample.extent.low
    closing = np.isfinite(layout.widest_gap).any()
    columns = Layout(*(column(each, sample.x) for each in layout))
    if closing:
        points = sample.ordered._replace(x=close_gaps(sample.ordered.x, columns.widest_gap))
    return points, columns, column((0 if closing else low) - layout.margin * layout.step, sample.x)


def taps_at(
    offsets: Array, per_unit: Array, per_bandwidth: Array, kernel: Kernel
) -> tuple[Array, Array]:
    """The kernel and v at those offsets, counted in steps."""
    u = offsets * per_bandwidth
    return kernel.weight(u), offsets * per_unit


def read_moments(points: Stencil, tables: Moments) -> Moments:
    return Moments(*(interpolate(points, part) if part else () for part in tables))
