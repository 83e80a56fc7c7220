"""Local polynomial curves at given bandwidths: follows the plan, from moments to finished values.

A quick route may leave points pending. Those are fitted in their own windows, and gaps bridged.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from xsmooth.execution.arrays import compiled, constant
from xsmooth.execution.blocks import (
    add_trees,
    column,
    in_row_blocks,
    join_columns,
    take_columns,
    take_rows,
)
from xsmooth.inputs.point_set import Points, PointSet, Scaling
from xsmooth.method import Curve, add_status
from xsmooth.smoothing.local.gaps import fill_in, near_data, survey
from xsmooth.smoothing.local.kernels import NEGLIGIBLE
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, derivative_factor
from xsmooth.smoothing.local.moments import masked
from xsmooth.smoothing.local.moments.binned import (
    bin_points,
    bins_as_points,
    cut_kernel,
    fit_at_nodes,
)
from xsmooth.smoothing.local.moments.dense import dense_moments
from xsmooth.smoothing.local.moments.lattice import fit_on_lattice
from xsmooth.smoothing.local.moments.layout import plan_lattice
from xsmooth.smoothing.local.moments.plan import (
    Route,
    masked_targets,
    ordered_near,
    plan_binned,
    plan_rows,
    plan_windows,
    refits_in_place,
    window_step,
)
from xsmooth.smoothing.local.moments.windows import window_moments
from xsmooth.smoothing.local.series import filtered, series_taps
from xsmooth.smoothing.local.thin_data import as_curve, highest_degree
from xsmooth.smoothing.spacing import GRID_SIZE
from xsmooth.status import Status
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import Tree, leaves_of, map_leaves


def fit_polynomial(
    data: PointSet,
    bandwidth: np.ndarray,
    at: Array,
    model: LocalModel,
    method: str = "auto",
    bins: int = GRID_SIZE,
) -> Curve:
    """Fit each row at its ``bandwidth (rows,)``, at the points ``at (1 or rows, m)``."""
    if method == "auto" and (taps := series_taps(data, bandwidth, at, model)) is not None:
        return _fit_series(data, bandwidth, taps, model)
    plan = plan_rows(data, bandwidth, at, model, method, bins)

    def fit_block(rows: np.ndarray) -> Curve:
        own = data.take(rows), bandwidth[rows], take_rows(at, rows), model
        route = Route(plan.route[rows[0]])
        block = _BinnedBlock(*own, bins) if route == Route.BINNED else _Block(*own)
        draft = block.draft(route, take_rows(plan.layout, rows))
        return block.finish(*draft, plan.may_have_gaps[rows[0]])

    return in_row_blocks(data.backend, plan.widths, fit_block, 2 * plan.route + plan.may_have_gaps)


def _fit_series(
    data: PointSet, bandwidth: np.ndarray, taps: np.ndarray, model: LocalModel
) -> Curve:
    reach, size = len(taps) // 2, data.size

    def end(within_reach: slice, own: slice) -> Curve:
        part = PointSet(take_columns(data.points, within_reach), data.scaling)
        return fit_polynomial(part, bandwidth, take_columns(data.x, own), model)

    factor = column(derivative_factor(bandwidth, model.derivative), data.x)
    middle = filtered(data.points, taps, model)
    return join_columns(
        [
            end(slice(0, 2 * reach), slice(0, reach)),
            restore_units(middle, data.scaling, factor, level=not model.derivative),
            end(slice(size - 2 * reach, size), slice(size - reach, size)),
        ]
    )


class _Block:
    """Rows that take one route."""

    def __init__(self, data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel) -> None:
        self.data, self.bandwidth, self.at, self.model = data, bandwidth, at, model
        self.unit = data.extent.unit(bandwidth)

    def draft(self, route: Route, layout: Any) -> tuple[Curve, Array]:
        """The coefficients, and which are pending."""
        data, at, model = self.data, self.at, self.model
        if route == Route.WINDOWS:
            return _all_pending(at, data.scaling.centre, model=model)
        if route == Route.DENSE:
            scale = column(self.bandwidth, at), column(self.unit, at)
            moments = dense_moments(data.points, at, *scale, replace(model, variance=True))
            return highest_degree(moments, model=model)[0], None
        lattice = plan_lattice(data, layout, model.kernel, int(route), at)
        return fit_on_lattice(*lattice, data.scaling, model)

    def finish(self, curve: Curve, pending: Array, may_have_gaps: bool) -> Curve:
        at, derivative = self.at, self.model.derivative
        around = survey(self.data, self.bandwidth, at, self.model.kernel, may_have_gaps)
        if pending is not None:
            curve = self._refit(curve, near_data(pending, around), at)
        fit_ends = None if derivative else partial(self._refit, curve, around.in_gap)
        curve = fill_in(curve, at, around, fit_ends)
        factor = column(derivative_factor(self.unit, derivative), at)
        return restore_units(curve, self.data.scaling, factor, level=derivative == 0)

    def _refit(self, curve: Curve, mask: Array, at: Array) -> Curve:
        """Replace the masked entries by exact fits at ``at``."""
        points, origin, model = self._exact()
        if refits_in_place(self.data, points):
            lengths = (column(each, at) for each in (origin, self.bandwidth, self.unit))
            return masked.refit_where(mask, curve, points, (at, *lengths), model=model)
        if (targets := masked_targets(mask, at, curve.values.shape)) is None:
            return curve
        row, at = targets.row, targets.at - self.data.per_row(origin)[targets.row]
        windows = self._ordered_near(points, at), row, at, self.bandwidth[row], self.unit[row]
        finish = partial(highest_degree, model=model)
        fitted = in_windows(*windows, replace(model, variance=True), finish)[0]
        return patch(curve, mask, fitted, constant(targets.source, mask))

    def _exact(self) -> tuple[Points, np.ndarray, LocalModel]:
        """What an exact fit sums over, where its x is counted from, and its model."""
        return self.data.points, np.zeros(1), self.model

    def _ordered_near(self, points: Points, at: np.ndarray) -> Points:
        return ordered_near(self.data, at, 1.01 * NEGLIGIBLE * self.bandwidth.max())


class _BinnedBlock(_Block):
    """The data are replaced by their bins, and the kernel is cut."""

    def __init__(
        self, data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel, count: int
    ) -> None:
        super().__init__(data, bandwidth, at, model)
        self.count, self.cut = count, replace(model, kernel=cut_kernel(model.kernel))
        self.step = np.where(data.extent.width > 0, data.extent.width, bandwidth) / (count - 1)
        self.nodes = column(data.extent.low, at), column(self.step, at)
        self.bins = data.remember(
            ("bins", count), lambda: bin_points(data.points, *self.nodes, count)
        )

    def draft(self, route: Route, layout: Any) -> tuple[Curve, Array]:
        if self.at.shape[1] != self.count:
            return super().draft(Route.WINDOWS, layout)
        steps = self.bandwidth / self.step
        plan = plan_binned(self.data, self.count, steps, self.cut.kernel)
        return fit_at_nodes(
            self.bins, column(steps, self.at), self.at, *self.nodes, model=self.model, plan=plan
        )

    def finish(self, curve: Curve, pending: Array, may_have_gaps: bool) -> Curve:
        coarse = (self.step > self.bandwidth) * Status.COARSE_BINS
        return add_status(super().finish(curve, pending, may_have_gaps), coarse)

    def _exact(self) -> tuple[Points, np.ndarray, LocalModel]:
        return bins_as_points(self.bins, self.nodes[1]), self.data.extent.low, self.cut

    def _ordered_near(self, points: Points, at: np.ndarray) -> Points:
        return points


@compiled
def _all_pending(at: Array, per_row: Array, *, model: LocalModel) -> tuple[Curve, Array]:
    zeros = namespace(at).zeros_like(at + per_row)
    return as_curve(zeros, zeros, zeros, model), zeros == 0


@compiled
def patch(draft: Tree, mask: Array, fitted: Tree, source: Array) -> Tree:
    """``draft``, but under the mask the ``fitted`` columns of its `masked_targets`."""
    backend, shape = backend_of(mask), leaves_of(draft)[0].shape
    xp = backend.xp
    flat_mask = xp.reshape(xp.broadcast_to(mask, shape), (-1,))
    rank = xp.maximum(xp.cumulative_sum(xp.astype(flat_mask, xp.int64)) - 1, 0)
    index = xp.reshape(backend.gather(source, rank), shape)
    return map_leaves(
        lambda old, new: xp.where(mask, backend.gather(new[:, 0], index), old), draft, fitted
    )


@compiled
def restore_units(curve: Curve, scaling: Scaling, factor: Array | float, *, level: bool) -> Curve:
    values = curve.values * (scaling.scale * factor)
    return curve._replace(
        values=values + scaling.centre if level else values,
        variance=None if curve.variance is None else curve.variance * factor**2,
    )


def in_windows(
    points: Points,
    row: np.ndarray,
    at: np.ndarray,
    bandwidth: np.ndarray,
    unit: np.ndarray,
    model: LocalModel,
    finish: Callable[[Moments], Tree],
) -> Tree:
    """Columns of what ``finish`` makes of each target's moments, from its sorted window alone."""
    backend = backend_of(points.x)
    start, widths = plan_windows(points.x, row, at, bandwidth, model.kernel)

    def fit_block(some: np.ndarray) -> Tree:
        width = int(widths[some].max())
        step = window_step(width, backend)
        rows, *target = (backend.to_device(a[some, None]) for a in (row, at, bandwidth, unit))
        firsts = (backend.to_device(start[some, None] + past) for past in range(0, width, step))
        sums = partial(window_moments, model=model, width=step)
        return finish(
            reduce(add_trees, (sums(points, rows, first, tuple(target)) for first in firsts))
        )

    return in_row_blocks(backend, widths, fit_block)
