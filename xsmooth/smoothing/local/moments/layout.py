"""The plan of a lattice: where its nodes lie, a fixed fraction of the bandwidth apart."""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.numerics.convolution import plan_convolution
from xsmooth.smoothing.local.kernels import KernelFunction
from xsmooth.smoothing.local.moments.lattice import Lattice, Nodes
from xsmooth.smoothing.spacing import close_gaps, move_with, sketch_gaps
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


def kernel_reach(kernel: KernelFunction) -> float:
    return min(kernel.radius, _GAUSSIAN_REACH)


@compiled
def _closed_width(x: Array, widest: Array) -> Array:
    return close_gaps(x, widest)[:, -1]


def lay_out(
    data: PointSet, bandwidth: np.ndarray, kernel: KernelFunction, fineness: Array
) -> Layout:
    """Nodes ``fineness`` to the bandwidth, with wide gaps closed so that outliers cost none."""
    unit, width = data.extent.unit(bandwidth), data.extent.width
    widest = (2 * kernel_reach(kernel) + 1) * bandwidth
    closing = width / unit > 64
    if closing.any():
        closing &= sketch_gaps(data).widest > 8 * widest
    # Closing also counts x from 0, which steps as fine as x's own rounding need.
    closing |= unit / fineness < 4 * np.spacing(np.abs(data.extent).max(axis=0))
    widest = np.where(closing, widest, np.inf)
    if closing.any():
        width = to_host(_closed_width(data.ordered_x, column(widest, data.x)))
    fineness = np.minimum(fineness, np.maximum(MOST_NODES / (width / unit + 3), 12))
    step = unit / fineness
    margin = np.ceil(fineness / 2) + 2
    return Layout(1 / fineness, unit / bandwidth / fineness, step, width / step, margin, widest)


def plan_lattice(
    data: PointSet, layout: Layout, kernel: KernelFunction, order: int, at: Array = None
) -> tuple[Points, Nodes, Lattice, Array]:
    """The points with their gaps closed, their nodes, the static sizes, and where ``at`` moves."""
    points, low = data.points, data.extent.low
    if np.isfinite(layout.widest_gap).any():
        widest = column(layout.widest_gap, data.x)
        points, low = data.ordered._replace(x=close_gaps(data.ordered.x, widest)), 0 * low
        at = None if at is None else move_with(at, data.ordered.x, points.x, widest)
    origin, last = low - layout.margin * layout.step, layout.span + 2 * layout.margin - 1
    nodes = origin, layout.step, layout.per_unit, layout.per_bandwidth, last
    reach = kernel_reach(kernel) / layout.per_bandwidth + 2
    plan = Lattice(order, plan_convolution(layout.nodes, reach, data.backend))
    return points, Nodes(*(column(each, data.x) for each in nodes)), plan, at
