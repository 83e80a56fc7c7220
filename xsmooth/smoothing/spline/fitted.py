"""The splines of a batch: their values and errors anywhere, their noise, and what was found."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host, to_host_together
from xsmooth.execution.blocks import join_rows, take_rows
from xsmooth.inputs.point_set import Points, PointSet, Scaling, owners
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, FittedWithStatus
from xsmooth.numerics.rows import add_in_rows, contract, search_in_rows, take_in_rows, total
from xsmooth.smoothing.diagnostics import Diagnostics
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.families import Family, family_of, in_range, range_factor, yes_or_no
from xsmooth.smoothing.noise.model import Noise, NoiseLevel, NoiseTable
from xsmooth.smoothing.spline import reading
from xsmooth.smoothing.spline.least_squares import products_with
from xsmooth.smoothing.spline.parts import Part, band_lengths, fit_parts, read_in_blocks
from xsmooth.smoothing.spline.reml import Splines
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

HIGHEST_DERIVATIVE = 2


class FittedSpline(FittedWithStatus):
    built_in = True
    highest_derivative = HIGHEST_DERIVATIVE

    def __init__(self, sample: Sample, size: int, family: str, derivative: int) -> None:
        self._data = data = sample.point_set
        self._family, self.derivative = family_of(sample, family), derivative
        flags = self._family.bounded, self._family.follows_mean
        bounded, linked = (each[:, 0] > 0 for each in to_host_together(flags, data.backend))
        self._bounds, self._any_link = self._family if bounded.any() else None, linked.any()
        # Data that are laid out several times get their knots in each period.
        self._periods = 1 if sample.circle is None else int(to_host(sample.circle.periods)[0, 0])
        self._asked, self._size = size, (size - 1) * self._periods + 1
        self._parts = list(fit_parts(data, self._size, self._family, linked, sample.heaviest))
        self.bandwidth_status = data.per_row(0)
        for part in (each for each in self._parts if each.family):
            self.bandwidth_status[part.rows] = ~to_host(part.settled)[:, 0] * Status.NO_MAXIMUM

    def _each(self, compute: Callable[[Part], Any]) -> Any:
        found = list(map(compute, self._parts))
        return join_rows([part.rows for part in self._parts], found) if found[1:] else found[0]

    def _own(self, tree: Any, part: Part) -> Any:
        return take_rows(tree, part.rows) if self._parts[1:] else tree

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        order = self._order(derivative)
        values = self._each(lambda part: _read(part, self._own(at, part), order)[0])
        return Curve(values if order or self._bounds is None else in_range(self._bounds, values))

    def _pointwise(self, at: Array, order: int) -> Uncertainty:
        def of_part(part: Part) -> tuple[Array, ...]:
            if self._periods > 1:
                part = part._replace(splines=_for_copies(part.splines, periods=self._periods))
            values, error, *linked = _read(part, self._own(at, part), order, with_error=True)
            if order or not self._any_link:
                return values, error, None
            return values, error, linked[0] if linked else (values * np.nan,) * 2

        values, error, linked = self._each(of_part)
        return Uncertainty(values, error, family=None if order else self._bounds, on_link=linked)

    def error(self, at: Array, derivative: int | None = None) -> Uncertainty:
        order = self._order(derivative)
        length = self._each(lambda part: band_lengths(part.splines, order))
        return self._pointwise(at, order)._replace(length=to_host(length)[:, 0])

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array]:
        error = self.error(at) if simultaneous else self._pointwise(at, self.derivative)
        return error.limits(level, simultaneous)

    def std_error(self, at: Array) -> Array:
        return self._pointwise(at, self.derivative).std_error

    def degrees_of_freedom(self) -> Array:
        return self._each(lambda part: _trace(part.splines.kept))

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array:
        order, owner = self._order(derivative), owners(y, self._data.rows, self._data.size)
        count, groups, found = len(owner) // self._data.rows, [], []
        for part in self._parts:
            rows = (count * part.rows[:, None] + np.arange(count)).ravel()
            held = take_rows(part, np.arange(len(part.rows)).repeat(count))
            points, its_at = take_rows((self._data.points, at), owner[rows])
            values = _applied(held, points, take_rows(y, rows), its_at, order, debiased)
            if self._bounds and not (order or debiased or part.family):
                own = _read(held, its_at, 0)[0]
                values = values * range_factor(take_rows(self._bounds, owner[rows]), own)
            groups.append(rows)
            found.append(values)
        return join_rows(groups, found)

    @cached_property
    def noise(self) -> Noise:
        data, tables = self._data, []
        for part in self._parts:
            x, _, weights, _ = data.take(part.rows).ordered
            mean = _read(part, x, 0)[0] if part.family else None
            level = _noise_level(x, weights, mean, *part[1:5])
            tables.append(NoiseTable(part.rows, x, level))
        independent = Serial(data.per_row(0.0), data.per_row(0.0))
        gap = data.per_row(data.gaps.median)
        return Noise(data.points, data.scaling.scale, tables, independent, gap, self._bounds)

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        few = self._data.per_row(False)
        for part in self._parts:
            few[part.rows] = part.splines.knots.shape[1] < self._size
        known = {"title": "Spline", "knots": self._asked, "few_knots": few}
        return Diagnostics(known, yes_or_no=partial(yes_or_no, self._family))


def _read(part: Part, at: Array, order: int, with_error: bool = False) -> tuple[Array, ...]:
    read: Any = reading.on_link if part.family else reading.on_own_scale
    kernel = partial(read, order=order, with_error=with_error)
    return read_in_blocks(kernel, part.splines, at, part.family or part.scaling)


def _applied(part: Part, points: Points, y: Array, at: Array, order: int, linear: bool) -> Array:
    """On the logit or log scale, this is one more round with the working weights held."""
    splines = part.splines
    if not part.family:
        # Its level would cost y its digits.
        other = PointSet.standardised(points.x, y, points.weights)
        sums = products_with(splines.knots, points.x, other.points.sums)
        splines = splines._replace(coefficients=_shrunk(splines, sums))
        return _read(part._replace(splines=splines, scaling=other.scaling), at, order)[0]
    events = _events(y, points, part.trials, None if linear else part.scaling)
    change = _shrunk(splines, products_with(splines.knots, points.x, events))
    if linear:
        read = partial(reading.change_on_link, order=order)
        return read_in_blocks(read, splines, at, part.family, change)
    splines = splines._replace(coefficients=splines.coefficients + change)
    return _read(part._replace(splines=splines), at, order)[0]


@compiled
def _events(y: Array, points: Points, trials: Array, less: Scaling | None) -> Array:
    """y times its trials or exposure; or how far that exceeds the data's own."""
    weights = 1.0 if points.weights is None else points.weights
    if less is None:
        return trials * weights * y
    return trials * (weights * (y - less.centre) - less.scale * points.sums)


@compiled
def _shrunk(splines: Splines, sums: Array) -> Array:
    return splines.kept * contract(splines.modes.mT, sums)


@compiled
def _for_copies(splines: Splines, *, periods: int) -> Splines:
    """A fit so stiff that it averages over the periods would count each copy of a row as new."""
    counted = namespace(splines.kept).maximum(2 * periods / total(splines.kept), 1.0)
    return splines._replace(variance=counted * splines.variance)


@compiled
def _trace(kept: Array) -> Array:
    return total(kept)[:, 0]


@compiled
def _noise_level(
    x: Array,
    weights: Array | None,
    mean: Array | None,
    splines: Splines,
    scaling: Scaling,
    family: Family | None,
    trials: Array | None,
) -> NoiseLevel:
    """At sorted x. Weights are precisions here, so the heavier rows are the less noisy."""
    xp, squared = namespace(x), scaling.scale**2
    weights = xp.ones_like(x) if weights is None else weights
    first = search_in_rows(x, x)
    mass, squares = (add_in_rows(first, weights**power, x.shape[1]) for power in (1, 2))
    share = take_in_rows(mass, first) / take_in_rows(squares, first)
    dof = total(floats(weights > 0)) - total(splines.kept)
    if family is None:
        return NoiseLevel(splines.variance * share, splines.variance * share * squared, dof)
    of_one = family.variance(mean)
    return NoiseLevel(of_one * share / (trials * squared), of_one, dof)
