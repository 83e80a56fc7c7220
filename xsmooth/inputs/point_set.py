"""A batch of data sets as the smoothers see it: y standardised, and what is derived kept."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import clamp, compiled, floats, to_host_together
from xsmooth.execution.blocks import share_row, take_rows
from xsmooth.numerics.gaps import Gaps, describe_gaps
from xsmooth.numerics.rows import (
    copy_and_ends,
    ends_and_total,
    rescaled_and_energy,
    sort_rows,
    take_in_rows,
)
from xsmooth_backends import Array, backend_of, namespace

Value = TypeVar("Value")
#: From this many points on, x is sorted only where that cannot be avoided.
LARGE = 2**17


class Points(NamedTuple):
    """Observations, or bins of them. Each array is ``(1 or rows, n)``."""

    x: Array
    #: The sum of weight times response.
    sums: Array
    #: The sums of the weights and of their squares; None where every weight is 1.
    weights: Array | None = None
    squares: Array | None = None


class Extent(NamedTuple):
    """The least and greatest x of each row, on the host."""

    low: np.ndarray
    high: np.ndarray

    @property
    def width(self) -> np.ndarray:
        return self.high - self.low

    def unit(self, bandwidth: np.ndarray) -> np.ndarray:
        """The length in which local polynomials measure x."""
        return np.where(self.width > 0, np.minimum(bandwidth, self.width), bandwidth)


class Scaling(NamedTuple):
    """Columns ``(rows, 1)``: y is ``centre + scale * z``, and |z| is at most ``largest``."""

    centre: Array
    scale: Array
    largest: Array
    #: The weighted sum of z squared, and the sum of the weights.
    energy: Array
    mass: Array


class Circle(NamedTuple):
    """Columns, for data that were wrapped around a period and laid out several times over."""

    periods: Array
    #: The gap of a regular series whose periods interleave; 0 for other data.
    step: Array


class PointSet:
    """`Points`, and the `Scaling` that takes a fit to them back to the units of the response.

    What is derived from them is computed on first use and kept, so methods share that work.
    """

    def __init__(self, points: Points, scaling: Scaling, *, is_sorted: bool = False) -> None:
        self.points, self.scaling, self._is_sorted = points, scaling, is_sorted
        self.backend = backend_of(points.sums)
        self._known: dict[Hashable, Any] = {}

    @classmethod
    def standardised(cls, x: Array, y: Array, weights: Array | None = None) -> "PointSet":
        """Observations, with y standardised so that its level and units cost no precision.

        x is copied, so the caller may then change its own arrays.
        """
        backend = backend_of(y)
        jobs: list[Callable[[], Any]] = [lambda: _own_copy(x), lambda: _standardise(y, weights)]
        # A loop shares a long row among the cores by itself.
        run = backend.map if y.shape[1] > backend.block_size and not backend.has_loops else map
        (x, extent), (sums, scaling, squares) = run(lambda job: job(), jobs)
        data = cls(Points(x, sums, weights, squares), scaling)
        data._known["extremes"] = extent
        return data

    @classmethod
    def of_sorted(cls, points: Points) -> "PointSet":
        """Sorted points or cells, whose response needs no scaling."""
        return cls(points, _unscaled(points), is_sorted=True)

    @property
    def x(self) -> Array:
        return self.points.x

    @property
    def weighted(self) -> bool:
        return self.points.weights is not None

    @property
    def rows(self) -> int:
        return self.points.sums.shape[0]

    @property
    def size(self) -> int:
        return self.x.shape[1]

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a tree of arrays with one row per data set, once."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def read(self, summary: Callable[["PointSet"], Value], *next_ones: Any) -> Value:
        """`remember` a summary on the host. A GPU sends the ``next_ones`` in the same copy."""
        if summary not in self._known:
            ahead = [each for each in next_ones if self.backend.on_gpu and each not in self._known]
            wanted = [summary, *ahead]
            found = to_host_together([each(self) for each in wanted], self.backend)
            self._known.update(zip(wanted, found, strict=True))
        return self._known[summary]

    def in_order(self, *summaries: Any) -> "PointSet":
        """`of_sorted` for the `ordered` points, with what has been read of x, and those too."""
        data = PointSet.of_sorted(self.ordered)
        kept = {_extent, _gaps, *summaries} & self._known.keys()
        data._known = {key: self._known[key] for key in kept}
        return data

    def take(self, rows: np.ndarray) -> "PointSet":
        """Those rows, with all that is known about them."""
        if len(rows) == self.rows and (len(rows) == 1 or (rows == np.arange(self.rows)).all()):
            return self
        known = self._known.copy()
        points, scaling, values = take_rows((self.points, self.scaling, [*known.values()]), rows)
        part = PointSet(points, scaling, is_sorted=self._is_sorted)
        part._known = dict(zip(known, values, strict=True))
        if self.rows == 1:  # Copies of one data set, to be fitted at several bandwidths.
            sums, part.scaling = share_row((self.points.sums, self.scaling), len(rows))
            part.points = self.points._replace(sums=sums)
            if ordered := part._known.get("ordered"):
                part._known["ordered"] = ordered._replace(sums=share_row(ordered.sums, len(rows)))
        return part

    def responding(self, y: Array) -> tuple["PointSet", np.ndarray]:
        """The same x and weights with other ``y``, and the data set of each of its rows."""
        rows = owners(y, self.rows, self.size)
        x, weights, circle = take_rows((self.x, self.points.weights, self.circle), rows)
        data = PointSet.standardised(x, y, weights)
        data._known["circle"] = circle
        return data, rows

    def per_row(self, values: Any) -> np.ndarray:
        """Host numbers, one for all rows or one for each, as ``(rows,)``."""
        return np.full(self.rows, values)

    @property
    def extent(self) -> Extent:
        known, ahead = self._known.get(_extent), [_gaps] if 1 < self.size < LARGE else []
        return known or self.read(_extent, _energy, *ahead)

    @property
    def gaps(self) -> Gaps:
        """On the host."""
        return self.read(_gaps, _extent)

    @property
    def circle(self) -> Circle | None:
        return self._known.get("circle")

    @property
    def has_order(self) -> bool:
        """Whether `ordered` costs nothing."""
        return self._is_sorted or "ordered" in self._known

    @property
    def ordered(self) -> Points:
        """`points`, sorted by x."""
        if self._is_sorted:
            return self.points
        return self.remember("ordered", lambda: sort_points(self.points))

    @property
    def ordered_x(self) -> Array:
        if self.has_order:
            return self.ordered.x
        return self.remember("ordered x", lambda: sort_rows(self.x))

    def is_finite(self) -> bool:
        """Whether x and y are, judged by the summaries that every fit needs anyway."""
        return bool(np.isfinite(self.extent.width + self.read(_energy)[:, 0]).all())

    def observed(self) -> tuple[Array, Array]:
        """x and y; NaN for points that are absent."""
        _, sums, weights, _ = self.points
        z = sums if weights is None else sums / weights
        return self.x, self.scaling.centre + self.scaling.scale * z


def owners(y: Array, rows: int, size: int) -> np.ndarray:
    """For ``y`` with equally many consecutive rows for each of ``rows`` data sets: which."""
    if y.ndim != 2 or y.shape[1] != size or y.shape[0] % rows or not y.shape[0]:
        raise InputError(
            f"y must have the shape ({rows}, {size}), or a multiple of those rows; got "
            f"{tuple(y.shape)}."
        )
    return np.arange(rows).repeat(y.shape[0] // rows)


def _extent(data: PointSet) -> Extent:
    return data._known.pop("extremes", None) or _extremes(data.x)


def _energy(data: PointSet) -> Array:
    return data.scaling.energy


def _gaps(data: PointSet) -> Gaps:
    return describe_gaps(data.ordered_x)


@compiled
def _extremes(x: Array) -> Extent:
    low, high, _ = ends_and_total(x)
    return Extent(low[:, 0], high[:, 0])


@compiled
def _own_copy(x: Array) -> tuple[Array, Extent]:
    x, low, high = copy_and_ends(x)
    return x, Extent(low[:, 0], high[:, 0])


@compiled
def sort_points(points: Points) -> Points:
    order = namespace(points.x).argsort(points.x, axis=1, stable=False)
    return Points(*(None if each is None else take_in_rows(each, order) for each in points))


@compiled
def _standardise(y: Array, weights: Array | None) -> tuple[Array, Scaling, Array | None]:
    xp = namespace(y)
    low, high, total = ends_and_total(y)
    if weights is None:
        mass = xp.full_like(low, y.shape[1])
    else:
        mass = xp.sum(weights, axis=1, keepdims=True)
        total = xp.sum(weights * y, axis=1, keepdims=True)
    centre = clamp(total / mass, low, high)
    scale = xp.maximum(high - centre, centre - low) + floats(high == low)
    z, energy = rescaled_and_energy(y, centre, 1 / scale)
    sums = z if weights is None else weights * z
    energy = energy if weights is None else xp.vecdot(sums, z)[:, None]
    scaling = Scaling(centre, scale, xp.ones_like(scale), energy, mass)
    return sums, scaling, None if weights is None else weights * weights


def mean_response(sums: Array, weights: Array | None) -> Array:
    return sums if weights is None else sums / (weights + floats(weights == 0))


@compiled
def _unscaled(points: Points) -> Scaling:
    xp = namespace(points.x)
    z = mean_response(points.sums, points.weights)
    largest = xp.max(xp.abs(z), axis=1, keepdims=True)
    weights = xp.ones_like(points.x) if points.weights is None else points.weights
    energy, mass = xp.vecdot(points.sums, z)[:, None], xp.sum(weights, axis=1, keepdims=True)
    return Scaling(xp.zeros_like(largest), xp.ones_like(largest), largest, energy, mass)
