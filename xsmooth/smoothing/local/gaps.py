"""Points with no data nearby: bridged inside a gap, and NaN too far outside the data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import PointSet
from xsmooth.method import Curve
from xsmooth.numerics.rows import search_in_rows, take_in_rows
from xsmooth.smoothing.local.kernels import SLACK, KernelFunction
from xsmooth.status import Status
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves


class Surroundings(NamedTuple):
    """Masks over the points asked for, and the observations on either side of each."""

    outside: Array
    in_gap: Array = None
    left: Array = None
    right: Array = None


@compiled
def _survey(
    at: Array, low: Array, high: Array, bandwidth: Array, x: Array, *, kernel: KernelFunction
) -> Surroundings:
    reach = kernel.reach * bandwidth
    outside = (low - at > reach) | (at - high > reach)
    if x is None:
        return Surroundings(outside)
    above = clamp(search_in_rows(x, at), 1, x.shape[1] - 1)
    left, right = take_in_rows(x, above - 1), take_in_rows(x, above)
    in_gap = (right - left > kernel.widest_gap * bandwidth) & (left < at) & (at < right)
    return Surroundings(outside, in_gap, left, right)


def survey(
    data: PointSet, bandwidth: np.ndarray, at: Array, kernel: KernelFunction, may_have_gaps: bool
) -> Surroundings:
    x = data.ordered_x if may_have_gaps else None
    low, high = (column(end, at) for end in data.extent)
    return _survey(at, low, high, column(bandwidth, at), x, kernel=kernel)


@compiled
def near_data(mask: Array, around: Surroundings) -> Array:
    """``mask``, less the points that are outside or in a gap."""
    return mask & ~(around.outside if around.in_gap is None else around.outside | around.in_gap)


@compiled
def _fill(curve: Curve, at: Array, around: Surroundings, ends: tuple[Curve, Curve] | None) -> Curve:
    xp = namespace(at)
    status, numbers = curve.status, curve._replace(status=None)
    if around.in_gap is not None:
        status = xp.where(around.in_gap, int(Status.GAP_BRIDGED), status)

        def bridge(own: Array, left: Array = xp.nan, right: Array = xp.nan) -> Array:
            share = (at - around.left) / (around.right - around.left)
            return xp.where(around.in_gap, left + share * (right - left), own)

        numbers = map_leaves(bridge, numbers, *(end._replace(status=None) for end in ends or ()))
    numbers = map_leaves(lambda own: xp.where(around.outside, xp.nan, own), numbers)
    return numbers._replace(status=xp.where(around.outside, int(Status.OUT_OF_REACH), status))


def fill_in(
    curve: Curve, at: Array, around: Surroundings, fit_at: Callable[[Array], Curve] | None
) -> Curve:
    """Bridge gaps between the values that ``fit_at`` gives at their ends, or with NaN for None."""
    if around.in_gap is None or fit_at is None:
        return _fill(curve, at, around, None)
    return _fill(curve, at, around, (fit_at(around.left), fit_at(around.right)))


def on_trend(curve: Curve, data: PointSet, bandwidth: np.ndarray, at: Array) -> Curve:
    """NaN where the degree was lowered over a bandwidth beyond the data, off the curve's trend."""
    low, high = data.extent.low - SLACK * bandwidth, data.extent.high + SLACK * bandwidth
    return _on_trend(curve, at, column(low, at), column(high, at))


@compiled
def _on_trend(curve: Curve, at: Array, low: Array, high: Array) -> Curve:
    xp = namespace(at)
    lost = ((at < low) | (at > high)) & (curve.status & int(Status.DEGREE_LOWERED) != 0)
    numbers = map_leaves(lambda own: xp.where(lost, xp.nan, own), curve._replace(status=None))
    change = int(Status.OUT_OF_REACH) - int(Status.DEGREE_LOWERED)
    return numbers._replace(status=xp.where(lost, curve.status + change, curve.status))
