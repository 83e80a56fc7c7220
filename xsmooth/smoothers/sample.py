"""A batch of data sets, with what every smoother and rule needs to know about it."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, NamedTuple, TypeVar

import numpy as np

from xsmooth.numerics.arrays import clamp, compiled, floats, namespace, take_in_rows, to_host
from xsmooth.numerics.batches import map_leaves, repeat_row, take_rows
from xsmooth_backends import Array, backend_of

Value = TypeVar("Value")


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


class Sample:
    """Finite float64 ``x (1 or rows, n)`` and ``y (rows, n)`` on one backend.

    ``weights`` has x's shape, and a largest value of 1 in each row. A point of weight 0 is
    absent, and must repeat the x and y of one that is present. What is derived from the data is
    computed on first use and kept, so methods that share a sample share that work.
    """

    def __init__(self, x: Array, y: Array, weights: Array | None = None) -> None:
        self.x, self.y, self.weights = x, y, weights
        self.backend = backend_of(y)
        self._known: dict[Hashable, Any] = {}

    @classmethod
    def of_sorted(cls, points: Points) -> "Sample":
        """Sorted points or cells, taken as they are: fits come out in the units of their sums."""
        sample = cls(points.x, points.sums, points.weights)
        standardised = points.sums, _unscaled(points), points.squares
        sample._known = {"ordered": points, "standardised": standardised}
        return sample

    @property
    def rows(self) -> int:
        return self.y.shape[0]

    @property
    def size(self) -> int:
        return self.y.shape[1]

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a tree of arrays with one row per data set, once."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def take(self, rows: np.ndarray) -> "Sample":
        """Those rows, with all that is known about them."""
        if len(rows) == self.rows and (rows == np.arange(self.rows)).all():
            return self
        part = copy(self)
        part.x, part.y, part.weights = take_rows((self.x, self.y, self.weights), rows)
        part._known = {key: take_rows(value, rows) for key, value in list(self._known.items())}
        if self.rows == 1:  # Copies of one data set, to be fitted at several bandwidths.
            sums, scaling, squares = self._standardised
            part.y, *copies = repeat_row((self.y, sums, scaling), len(rows))
            part._known["standardised"] = (*copies, squares)
            if ordered := part._known.get("ordered"):
                part._known["ordered"] = ordered._replace(sums=repeat_row(ordered.sums, len(rows)))
        return part

    def per_row(self, values: Any) -> np.ndarray:
        """Host numbers, one for all rows or one for each, as ``(rows,)``."""
        return np.full(self.rows, values)

    @property
    def extent(self) -> Extent:
        return self.remember("extent", lambda: Extent(*to_host(_extremes(self.x))))

    @property
    def points(self) -> Points:
        """The observations, with y standardised so that its level and units cost no precision."""
        sums, _, squares = self._standardised
        return Points(self.x, sums, self.weights, squares)

    @property
    def scaling(self) -> Scaling:
        return self._standardised[1]

    @property
    def ordered(self) -> Points:
        """`points`, sorted by x."""
        return self.remember("ordered", lambda: _sort_points(self.points))

    def ordered_near(self, at: np.ndarray, reach: float) -> Points:
        """Sorted points that include all within ``reach`` of ``at``.

        The thin parts of a huge sample are mostly its tails, so its middle need not be sorted.
        """
        if "ordered" in self._known or self.x.shape[0] > 1 or self.size < 2**17:
            return self.ordered
        marks = np.sort(np.concatenate([at, self.extent.low - reach, self.extent.high + reach]))
        widest = np.argmax(np.diff(marks))
        middle = self.backend.to_device(marks[widest : widest + 2] + np.array([reach, -reach]))
        kept = np.flatnonzero(to_host(_outside(self.x, middle)))
        if not 0 < len(kept) < self.size / 4 or self.backend.compiles:
            return self.ordered
        kept = self.backend.to_device(kept[None, :])
        return _sort_points(map_leaves(lambda each: take_in_rows(each, kept), self.points))

    @property
    def ordered_x(self) -> Array:
        if "ordered" in self._known:
            return self.ordered.x
        return self.remember("ordered x", lambda: sort_rows(self.x))

    def detach(self) -> None:
        """Copy x and standardise y, after which the caller may change its own arrays."""

        def copy_x() -> Extent:
            self.x = self.backend.xp.asarray(self.x, copy=True)
            return self.extent

        run = self.backend.map if self.size > self.backend.block_size else map
        list(run(lambda job: job(), [copy_x, lambda: self.scaling]))

    def is_finite(self) -> bool:
        """Whether x and y are, judged by the summaries that every fit needs anyway."""
        return bool(np.isfinite(self.extent.width + to_host(self.scaling.energy)[:, 0]).all())

    def observed(self) -> tuple[Array, Array]:
        """x, and y as it was when first fitted; NaN for points that are absent."""
        z = self.points.sums if self.weights is None else self.points.sums / self.weights
        return self.x, self.scaling.centre + self.scaling.scale * z

    @property
    def _standardised(self) -> tuple[Array, Scaling, Array | None]:
        return self.remember("standardised", lambda: _standardise(self.y, self.weights))


@compiled
def _extremes(x: Array) -> Array:
    xp = namespace(x)
    return xp.stack([xp.min(x, axis=1), xp.max(x, axis=1)])


@compiled
def _outside(x: Array, ends: Array) -> Array:
    return (x <= ends[0]) | (x >= ends[1])


@compiled
def sort_rows(x: Array) -> Array:
    return namespace(x).sort(x, axis=1, stable=False)


@compiled
def _sort_points(points: Points) -> Points:
    order = namespace(points.x).argsort(points.x, axis=1, stable=False)
    return Points(*(None if each is None else take_in_rows(each, order) for each in points))


@compiled
def _standardise(y: Array, weights: Array | None) -> tuple[Array, Scaling, Array | None]:
    xp = namespace(y)
    low, high = xp.min(y, axis=1, keepdims=True), xp.max(y, axis=1, keepdims=True)
    if weights is None:
        mass, total = xp.full_like(low, y.shape[1]), xp.sum(y, axis=1, keepdims=True)
    else:
        mass = xp.sum(weights, axis=1, keepdims=True)
        total = xp.sum(weights * y, axis=1, keepdims=True)
    centre = clamp(total / mass, low, high)
    scale = xp.maximum(high - centre, centre - low) + floats(high == low)
    z = (y - centre) * (1 / scale)
    sums = z if weights is None else weights * z
    scaling = Scaling(centre, scale, xp.ones_like(scale), xp.vecdot(sums, z)[:, None], mass)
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
