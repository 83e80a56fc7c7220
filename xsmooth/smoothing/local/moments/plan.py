"""Planning on the host: which source gives each row's moments, and in blocks of what size."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.execution.blocks import padded, power_of_two
from xsmooth.inputs.point_set import LARGE, Points, PointSet, sort_points
from xsmooth.inputs.shapes import Shape
from xsmooth.numerics.convolution import Convolution, plan_convolution
from xsmooth.numerics.rows import take_in_rows
from xsmooth.smoothing.local.kernels import NEGLIGIBLE, KernelFunction
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.moments.layout import MOST_NODES, Layout, lay_out
from xsmooth.smoothing.local.moments.windows import window_ends
from xsmooth.smoothing.spacing import sketch_gaps
from xsmooth_backends import Array, Backend, backend_of, namespace
from xsmooth_backends.trees import map_leaves

METHODS = ("auto", "exact", "binned")
#: Above this many points, planning each target's window on the host pays.
_MOST_UNPLANNED = 1024
#: A lattice is large above this many nodes, each of which costs about so many terms of a sum.
_MANY_NODES, _TERMS_PER_NODE = 2**14, 16


class Route(IntEnum):
    """The lattice routes are numbered by their order of interpolation."""

    DENSE = 0
    WINDOWS = 1
    LINEAR_LATTICE = 2
    BINNED = 3
    CUBIC_LATTICE = 4


class Plan(NamedTuple):
    """For each row: its `Route`, the elements in its largest temporary, and its nodes."""

    route: np.ndarray
    widths: np.ndarray
    may_have_gaps: np.ndarray
    layout: Layout | None = None


def may_have_gaps(data: PointSet, bandwidth: np.ndarray, kernel: KernelFunction) -> np.ndarray:
    return sketch_gaps(data).widest > kernel.widest_gap * bandwidth


def plan_rows(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel, method: str, bins: int
) -> Plan:
    targets, gaps = at.shape[1], may_have_gaps(data, bandwidth, model.kernel)
    if method == "binned":
        return Plan(data.per_row(Route.BINNED), data.per_row(max(bins, targets, data.size)), gaps)
    window = 2 * min(model.kernel.radius, NEGLIGIBLE) * bandwidth
    narrow = (data.size > 512) & (4 * window < data.extent.width)
    route = np.where(narrow, int(Route.WINDOWS), int(Route.DENSE))
    # Rows that share x and a bandwidth share the kernel too, so blocks of many pay.
    shared = data.x.shape[0] == at.shape[0] == 1 and (bandwidth == bandwidth[0]).all()
    widths = data.per_row(targets if shared else targets * data.size)
    if method == "exact":
        return Plan(route, widths, gaps)
    fineness, order = _fineness(data, bandwidth, model)
    layout = lay_out(data, bandwidth, model.kernel, fineness)
    # Judged for a usual grid, so that a value seldom depends on which others are asked for.
    pays = layout.nodes < min(100 * data.size, 2 * MOST_NODES)
    if (large := layout.nodes > _MANY_NODES).any():  # A sort and a few windows may then cost less.
        spread = sketch_gaps(data)
        share = np.where(narrow, np.minimum(window / (spread.median * spread.number), 1), 1)
        pays &= ~large | (layout.nodes < data.size * (1 / 4 + share * targets / _TERMS_PER_NODE))
    widths = np.where(pays, np.maximum(layout.nodes, max(targets, data.size)), widths)
    return Plan(np.where(pays, order, route), widths, gaps, layout)


def _fineness(data: PointSet, bandwidth: np.ndarray, model: LocalModel) -> tuple[Any, Any]:
    """Nodes to the bandwidth that pass the error bound where data are ample, and their order.

    Cubic binning allows few nodes; linear binning is the cheaper per observation, and the only
    one that helps with a kernel that has corners.
    """
    extra = 2 ** (model.degree // 2)
    if not model.kernel.gaussian:
        return extra * (1024 if model.kernel.outer else 32768), Route.LINEAR_LATTICE
    linear = 256 * extra**2
    many = data.size > 8 * linear * data.extent.width / data.extent.unit(bandwidth)
    order = np.where(many, int(Route.LINEAR_LATTICE), int(Route.CUBIC_LATTICE))
    return np.where(many, linear, 12 * extra), order


def plan_binned(
    data: PointSet, bins: int, steps: np.ndarray, kernel: KernelFunction
) -> Convolution:
    """For bandwidths of so many ``steps`` between bins."""
    # Bandwidths that vary differ in the next batch too, which must compile nothing.
    widest = np.array(bins) if data.backend.compiles and np.ptp(steps) else steps
    return plan_convolution(bins, kernel.radius * widest, data.backend)


def refits_in_place(data: PointSet, points: Points) -> bool:
    """Whether pending targets are fitted under a mask, with no windows planned for them."""
    backend = data.backend
    # For one data set, JAX would spend longer compiling this than it could save.
    worthwhile = backend.skips_masked and (backend.on_gpu or data.rows > 1)
    return worthwhile and points.x.shape[1] <= _MOST_UNPLANNED


def window_step(width: int, backend: Backend) -> int:
    """How many points of windows that wide are summed at once."""
    return min(power_of_two(width) if backend.compiles else width, backend.block_size)


class Targets(NamedTuple):
    """Distinct pairs of a row and a position, and which pair each masked point is."""

    row: np.ndarray
    at: np.ndarray
    #: A column in which each pair occurs.
    column: np.ndarray
    source: np.ndarray


def masked_targets(mask: Array, at: Array, shape: Shape) -> Targets | None:
    if not to_host(_any(mask)):
        return None
    rows, columns = np.nonzero(np.broadcast_to(to_host(mask), shape))
    points = np.broadcast_to(to_host(at), shape)[rows, columns]
    _, first, source = np.unique(rows + 1j * points, return_index=True, return_inverse=True)
    found = rows[first], points[first], columns[first], source
    return Targets(*(padded(each, backend_of(at)) for each in found))


def plan_windows(
    x: Array, row: np.ndarray, at: np.ndarray, bandwidth: np.ndarray, kernel: KernelFunction
) -> tuple[np.ndarray, np.ndarray]:
    """Where each target's window starts in its ``row`` of the sorted x, and its width."""
    # The margin keeps a point in its own window when the bandwidth is below x's rounding.
    reach = min(kernel.radius * 1.001, NEGLIGIBLE) * bandwidth + 2 * np.spacing(np.abs(at))
    start, stop = to_host(window_ends(x, *(constant(each, x) for each in (row, at, reach))))
    return start, np.maximum(stop - start, 16)


def ordered_near(data: PointSet, at: np.ndarray, reach: float) -> Points:
    """Sorted points that include all within ``reach`` of ``at``.

    The thin parts of a huge sample are mostly its tails, so its middle need not be sorted.
    """
    if data.has_order or data.x.shape[0] > 1 or data.size < LARGE or data.backend.compiles:
        return data.ordered
    marks = np.sort(np.concatenate([at, data.extent.low - reach, data.extent.high + reach]))
    widest = np.argmax(np.diff(marks))
    low, high = float(marks[widest] + reach), float(marks[widest + 1] - reach)
    kept = np.flatnonzero(to_host((data.x <= low) | (data.x >= high)))
    if not 0 < len(kept) < data.size / 4:
        return data.ordered
    kept = constant(kept[None, :], data.x)
    return sort_points(map_leaves(lambda each: take_in_rows(each, kept), data.points))


@compiled
def _any(mask: Array) -> Array:
    return namespace(mask).any(mask)
