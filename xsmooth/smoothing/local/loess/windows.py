"""Local polynomial fits in nearest-neighbour windows.

Of n points, the window at t holds k = ⌊span × n⌋. Its radius is the distance from t to the k-th
nearest x, times √span if the span is above 1. The kernel ends at that radius.

In a large sample, cells stand in for the data, and nodes for a long list of t. Either moves the
weights by about step / radius of themselves, and so the fit by about

    √leverage × step / radius                                                     (1)

of the noise. Where that is not small, as in a gap or a sparse tail, t gets a fit of its own, to
finer cells, and in the end to the data.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import (
    broadcast,
    clamp,
    compiled,
    constant,
    floats,
    indices,
    to_host,
    to_host_together,
)
from xsmooth.execution.blocks import in_row_blocks, padded, power_of_two, take_rows
from xsmooth.inputs.point_set import Points, PointSet, sort_points
from xsmooth.method import Curve
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import search_in_rows, sort_rows, take_in_rows, total
from xsmooth.smoothing.condensing import cut_into
from xsmooth.smoothing.local.curves import in_windows, patch
from xsmooth.smoothing.local.fitted import under_noise
from xsmooth.smoothing.local.kernels import KERNELS, KernelFunction
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, derivative_factor
from xsmooth.smoothing.local.loess.solving import debiased_fit, plain_fit, running_fit
from xsmooth.smoothing.local.moments.dense import dense_moments
from xsmooth.smoothing.local.moments.plan import masked_targets
from xsmooth.smoothing.local.moments.running import Anchors, lay_runs, running_sums
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import Tree, map_leaves

#: Above this many points, cells stand in for the data, and nodes for as many points to fit at.
MOST_EXACT = 2_500
_CELLS_PER_WINDOW, _NODES_PER_WINDOW, _EVEN_NODES, _END_NODES = 512, 128, 257, 64
#: Points at the very radius get a trace of weight, so that a window of ties is never empty.
_WIDER = 1 + 1e-11
#: The most that (1) may be, and how much finer the cells then get.
_TOLERANCE, _FINER = 1e-3, 8
#: With running sums, the data cost less than cells do up to this many points to a cell.
_POINTS_PER_CELL = 16
#: What running sums cost for a point, for a window and for a call, in terms of a direct sum.
_PER_POINT, _PER_WINDOW, _PER_CALL = 20, 60, 90_000
#: And what a point costs that is gathered into its window.
_PER_GATHERED = 3


class _Window(NamedTuple):
    """The first of the k points nearest to t, the distance to the furthest, and the radius."""

    first: Array
    distance: Array
    radius: Array


def _can_run(model: LocalModel, debiased: bool) -> bool:
    """Running sums need a polynomial that falls to 0. Its square would cancel too many digits."""
    return model.kernel.outer > 0 and not (model.variance or debiased)


class Windows:
    """The windows of a batch, for one span and kernel."""

    def __init__(self, data: PointSet, span: float, kernel: KernelFunction, exact: bool) -> None:
        self.data, self._span, self._exact = data, span, exact or data.size <= MOST_EXACT
        # The Gaussian has no end, and gets the tricube's standard deviation.
        self._reach = (KERNELS["tricube"] if kernel.gaussian else kernel).radius
        whole = not data.weighted or to_host(_all_positive(data.points.weights))
        self._x = data.ordered_x if whole else self._absent_last.x
        self._whole, (self._count, self._k) = whole, _sizes(self._x, span=span)
        cells = max(power_of_two(min(_CELLS_PER_WINDOW / span, data.size)), 2048)
        self._cell_count = data.size if self._exact else cells
        self._known_cells: dict[int, Points] = {}

    @cached_property
    def _absent_last(self) -> Points:
        return _absent_last(self.data.points)

    def _cells(self, count: int) -> Points:
        """That many, or the sorted points if they are no more."""
        if count >= self.data.size:
            return self.data.ordered
        if count not in self._known_cells:
            points = cut_into(self.data, count).data.points
            self._known_cells[count] = points._replace(x=_on_ties(points.x, self._x))
        return self._known_cells[count]

    def quantiles(self, count: int) -> Array:
        return _quantiles(self._x, self._count, number=count)

    def radius(self, at: Array) -> Array:
        """``(1 or rows, m)``"""
        return self._windows(at).radius

    def _windows(self, at: Array) -> _Window:
        first, distance = _nearest(self._x, self._count, self._k, at)
        radius = distance
        if not to_host(_all_positive(distance)):
            radius = _past_ties(self._x, self._count, at, distance)
        return _Window(first, distance, radius * (_WIDER * sqrt(max(self._span, 1))))

    def bandwidth(self, at: Array) -> Array:
        """The kernel's standard deviation."""
        return self.radius(at) / self._reach

    def fit(
        self,
        at: Array,
        model: LocalModel,
        noise: Callable[[Array], Array] | None = None,
        debiased: bool = False,
    ) -> Curve:
        """The `plain_fit` or `debiased_fit`. ``noise`` gives the variance at any x."""

        few = self.data.size <= _POINTS_PER_CELL * self._cell_count
        first = self.data.size if few and _can_run(model, debiased) else self._cell_count

        def fit_at(at: Array, count: int = first) -> tuple[Curve, Array]:
            cells = self._cells(count)
            cells = cells if noise is None else under_noise(cells, noise(cells.x))
            found = self._fit_at(at, model, cells, debiased)
            if count >= self.data.size:
                return found
            error = _error_of_cells(self._error_rate(found[1], at), cells.x, at)
            return _mended(found, error, at, partial(fit_at, count=_FINER * count))

        if (nodes := self._nodes(at)) is None:
            return fit_at(at)[0]
        found = fit_at(nodes)
        error = _error_of_nodes(self._error_rate(found[1], nodes), nodes, at)
        return _mended(_between_nodes(found, nodes, at), error, at, fit_at)[0]

    def _nodes(self, at: Array) -> Array | None:
        """None if they would be no fewer."""
        count = ceil(min(_NODES_PER_WINDOW / self._span, self.data.size)) + 1
        if self._exact or at.shape[1] <= count + 2 * (_EVEN_NODES + _END_NODES):
            return None
        return _nodes(self.quantiles(count), self._x, self._count, at)

    def _error_rate(self, leverage: Array, at: Array) -> Array:
        return _error_rate(leverage, self.radius(at), self.data.scaling.mass, self._count)

    def _fit_at(
        self, at: Array, model: LocalModel, points: Points, debiased: bool = False
    ) -> tuple[Curve, Array]:
        data, window, size = self.data, self._windows(at), points.x.shape[1]
        radius = window.radius
        own, bandwidth, unit = model, radius / self._reach, radius
        if not model.kernel.gaussian:
            # With the kernel stretched to end at 1, the radius serves as bandwidth and as unit.
            own = replace(model, kernel=replace(model.kernel, radius=1))
            bandwidth, unit = radius, None
        shared, shape = radius.shape[0] == points.x.shape[0] == 1, (data.rows, at.shape[1])

        finish = partial(debiased_fit if debiased else plain_fit, model=own)
        own = replace(own.less_biased, variance=True) if debiased else own

        def dense(rows: np.ndarray) -> tuple[Curve, Array]:
            def sums(some: np.ndarray) -> Moments:
                return dense_moments(*take_rows((points, at, bandwidth, unit), rows[some]), own)

            widths = np.full(len(rows), 1 if shared else shape[1] * size // 4)
            return finish(in_row_blocks(data.backend, widths, sums))

        # Rows that share their windows share the kernel too, and then even wide windows are quick.
        wide = self._span + 16 / size > 1 / 3 or (shared and data.rows > 1 / self._span)
        direct = shape[1] * size * (1 if wide else _PER_GATHERED * self._span)
        direct *= 1 + data.rows / 200 if shared else data.rows
        running = data.rows * (_PER_POINT * size + _PER_WINDOW * shape[1]) + _PER_CALL
        running /= 5 if data.backend.has_loops else 1
        runs = running < direct and size == data.size and _can_run(model, debiased)
        if runs and (found := self._running_fit(at, window, own, direct)):
            curve, leverage = found
        elif wide:
            widths = data.per_row(shape[1] if shared else 4 * shape[1])
            curve, leverage = in_row_blocks(data.backend, widths, dense)
        else:
            t, h, r = (np.broadcast_to(to_host(a), shape).ravel() for a in (at, bandwidth, radius))
            found = in_windows(points, np.indices(shape)[0].ravel(), t, h, r, own, finish)
            curve, leverage = map_leaves(lambda a: namespace(a).reshape(a, shape), found)
        if model.derivative:
            curve = _per_unit_of_x(curve, radius, derivative=model.derivative)
        return curve, leverage

    def _running_fit(
        self, at: Array, window: _Window, model: LocalModel, direct: float
    ) -> tuple[Curve, Array] | None:
        """None if its doubtful windows, one by one, would cost more than all ``direct`` sums."""
        data, sizes = self.data, (self._count, self._k)
        points = data.ordered if self._whole else self._absent_last
        plan = Anchors.of(*to_host_together(sizes, data.backend))

        def of_block(rows: np.ndarray) -> tuple[tuple[Curve, Array], Array]:
            own = take_rows((points, sizes, at, window), rows)
            return _from_running_sums(*own, model=model, plan=plan, exact=self._exact)

        widths = data.per_row(8 * max(data.size, at.shape[1]))
        found, doubtful = in_row_blocks(data.backend, widths, of_block)
        if (targets := masked_targets(doubtful, at, doubtful.shape)) is None:
            return found
        if len(targets.row) * _PER_GATHERED * min(self._span, 1) * data.size > direct:
            return None
        radius = np.broadcast_to(to_host(window.radius), doubtful.shape)[
            targets.row, targets.column
        ]
        finish = partial(plain_fit, model=model)
        exact = in_windows(data.ordered, targets.row, targets.at, radius, radius, model, finish)
        return patch(found, doubtful, exact, constant(targets.source, at))

    def trace(self, model: LocalModel) -> Array:
        """``(rows,)``: the fit's degrees of freedom."""
        cells = self._cells(self._cell_count)
        # Between few nodes, a stray x's leverage would be spread over its neighbours.
        nodes = None if self._span > 1 / 8 else self._nodes(cells.x)
        found = self._fit_at(
            cells.x if nodes is None else nodes, replace(model, derivative=0), cells
        )
        leverage = (found if nodes is None else _between_nodes(found, nodes, cells.x))[1]
        return total(leverage if cells.weights is None else cells.weights * leverage)[:, 0]


def _mended(quick: Tree, error: Array, at: Array, fit_at: Callable[[Array], Tree]) -> Tree:
    """``quick``, but what ``fit_at`` gives where the ``error`` is too large."""
    columns = np.flatnonzero(to_host(_any_doubtful(error)))
    if not len(columns):
        return quick
    columns = constant(padded(columns, backend_of(at)), at)
    return _where_doubtful(error, fit_at(namespace(at).take(at, columns, axis=1)), quick)


@compiled
def _from_running_sums(
    points: Points,
    sizes: tuple[Array, Array],
    at: Array,
    window: _Window,
    *,
    model: LocalModel,
    plan: Anchors,
    exact: bool,
) -> tuple[tuple[Curve, Array], Array]:
    """The fit, and where it is doubtful: also in a window of ties, which may hold over k."""
    middle = clamp(search_in_rows(points.x, at), window.first, window.first + sizes[1])
    laid = lay_runs(points.x, sizes, (window.first, middle), at, window.radius, plan=plan)
    sums = running_sums(points, *laid, model=model, plan=plan)
    found, doubtful = running_fit(*sums, model=model, exact=exact)
    return found, doubtful | (window.distance == 0)


@compiled
def _all_positive(values: Array) -> Array:
    return namespace(values).all(values > 0)


@compiled
def _absent_last(points: Points) -> Points:
    xp, (x, _, weights, _) = namespace(points.x), points
    return sort_points(points._replace(x=xp.where(weights > 0, x, xp.inf)))  # type: ignore[operator]


@compiled
def _sizes(x: Array, *, span: float) -> tuple[Array, Array]:
    """Columns: the number of points, and of those in a window."""
    xp = namespace(x)
    count = total(floats(xp.isfinite(x)))
    k = clamp(xp.floor(span * count + 1e-9), 2.0, count)  # 0.29 × 100 falls just short of 29.
    return xp.astype(count, xp.int64), xp.astype(k, xp.int64)


@compiled
def _quantiles(x: Array, count: Array, *, number: int) -> Array:
    return take_in_rows(x, indices(number, x)[None, :] * (count - 1) // (number - 1))


@compiled
def _nearest(x: Array, count: Array, k: Array, at: Array) -> tuple[Array, Array]:
    """A window moves on by one point where t passes the middle of its first and the next."""
    xp = namespace(x)
    beyond = indices(x.shape[1], x)[None, :] + k
    following = xp.where(beyond < count, take_in_rows(x, xp.minimum(beyond, count - 1)), xp.inf)
    first = search_in_rows(x / 2 + following / 2, at)
    return first, xp.maximum(at - take_in_rows(x, first), take_in_rows(x, first + k - 1) - at)


@compiled
def _past_ties(x: Array, count: Array, at: Array, distance: Array) -> Array:
    """Where k points tie at t, half the distance to the next x takes in just those."""
    xp = namespace(x)
    below, above = search_in_rows(x, at) - 1, search_in_rows(x, at, side="right")
    left = xp.where(below < 0, xp.inf, at - take_in_rows(x, xp.maximum(below, 0)))
    right = xp.where(above < count, take_in_rows(x, xp.minimum(above, count - 1)) - at, xp.inf)
    return xp.where(distance > 0, distance, xp.minimum(left, right) / 2)


@compiled
def _on_ties(cells: Array, x: Array) -> Array:
    """A cell of one x goes back onto it exactly, since a window may end just there."""
    xp = namespace(x)
    rounding = 1e-12 * xp.max(xp.abs(cells), axis=1, keepdims=True)
    nearest = take_in_rows(x, xp.minimum(search_in_rows(x, cells - rounding), x.shape[1] - 1))
    return xp.where(xp.abs(nearest - cells) <= rounding, nearest, cells)


@compiled
def _nodes(quantiles: Array, x: Array, count: Array, at: Array) -> Array:
    """Those, more of them toward both ends of x, and even steps across both x and ``at``."""
    xp = namespace(at)
    ranks = xp.astype(2 ** (floats(indices(_END_NODES, at)) / 4), xp.int64)
    ranks = xp.minimum(ranks[None, :], count - 1)
    tails = take_in_rows(x, xp.concat([ranks, count - 1 - ranks], axis=1))
    steps = floats(indices(_EVEN_NODES, at)) / (_EVEN_NODES - 1)
    ends = [
        (xp.min(each, axis=1, keepdims=True), xp.max(each, axis=1, keepdims=True))
        for each in (quantiles, at)
    ]
    parts = [quantiles, tails, *(low + steps * (high - low) for low, high in ends)]
    rows = max(x.shape[0], at.shape[0])
    return sort_rows(xp.concat([broadcast(each, (rows, each.shape[1])) for each in parts], axis=1))


@compiled
def _error_rate(leverage: Array, radius: Array, mass: Array, count: Array) -> Array:
    """Equation (1) for a step of 1, and a point of the mean weight."""
    xp = namespace(leverage)
    return xp.sqrt(xp.abs(leverage) * mass / floats(count)) / radius


@compiled
def _error_of_cells(rate: Array, cells: Array, at: Array) -> Array:
    """The step is that between the cells around t, or at most that of the equally spaced cuts."""
    xp, left = namespace(at), locate(cells, at).knot
    step = take_in_rows(cells, left + 1) - take_in_rows(cells, left)
    widest = (cells[:, -1:] - cells[:, :1]) * (2 / cells.shape[1])
    inside = (cells[:, :1] < at) & (at < cells[:, -1:])
    return rate * xp.where(inside, xp.minimum(step, widest), widest)


@compiled
def _error_of_nodes(rate: Array, nodes: Array, at: Array) -> Array:
    xp, place = namespace(at), locate(nodes, at)
    across = xp.maximum(rate[:, :-1], rate[:, 1:]) * (nodes[:, 1:] - nodes[:, :-1])
    return take_in_rows(across, place.knot) * place.share * (1 - place.share)


@compiled
def _between_nodes(fit: tuple[Curve, Array], nodes: Array, at: Array) -> tuple[Curve, Array]:
    place, (curve, leverage) = locate(nodes, at), fit
    numbers = map_leaves(place.line, curve._replace(status=None))
    return numbers._replace(status=take_in_rows(curve.status, place.knot)), place.line(leverage)


@compiled
def _any_doubtful(error: Array) -> Array:
    return namespace(error).any(error > _TOLERANCE, axis=0)


@compiled
def _where_doubtful(error: Array, better: Tree, quick: Tree) -> Tree:
    """``better`` has only the columns that are doubtful in some row."""
    xp, doubtful = namespace(error), error > _TOLERANCE
    place = xp.cumulative_sum(xp.astype(xp.any(doubtful, axis=0), xp.int64))
    place = xp.maximum(place - 1, 0)[None, :]
    return map_leaves(
        lambda own, other: xp.where(doubtful, take_in_rows(own, place), other), better, quick
    )


@compiled
def _per_unit_of_x(curve: Curve, unit: Array, *, derivative: int) -> Curve:
    factor = derivative_factor(unit, derivative)
    variance = None if curve.variance is None else curve.variance * factor**2
    return Curve(curve.values * factor, curve.status, variance)
