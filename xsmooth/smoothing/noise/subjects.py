"""Fits that leave out whole subjects: for a pilot's bandwidth, and for the variance between them.

Subjects are dealt into folds, and each fold is summed in narrow cells of x. So after one pass over
the data, nothing depends on their number.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import broadcast, compiled, constant, floats, indices, to_host
from xsmooth.execution.blocks import column, in_row_blocks, take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import add_in_rows, search_in_rows, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.condensing import cut_into
from xsmooth.smoothing.local.bandwidth.search import Search
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.ties import tie_groups
from xsmooth.smoothing.noise.effects import at_own_means, own_lines
from xsmooth_backends import Array, namespace

#: Up to this many subjects are left out one by one. Choosing a bandwidth needs fewer folds.
MOST_FOLDS, _SEARCH_FOLDS = 64, 10
_MOST_CELLS, _FEW_CELLS = 1024, 64
#: A subject stays at one place if the standard deviation of its x is at most the first share of
#: the pilot's bandwidth, and the second of x's range.
_OF_BANDWIDTH, _OF_RANGE = 0.1, 0.01
#: A design counts as one of such subjects if they have this share of the weight.
_MOSTLY = 0.75


class Between(NamedTuple):
    """``(rows, m)``: the jackknife variance of a fit, and how many subjects it rests on."""

    variance: Array
    subjects: Array


class Subjects:
    def __init__(self, data: PointSet, labels: np.ndarray) -> None:
        """``labels (1 or rows, n)`` are equal for the points of one subject."""
        self.data, numbers = data, _numbered(labels, data)
        #: Each point's subject, counted from 0; the most that a row has; and each row's count.
        self.number, self.size = constant(numbers, data.x), int(numbers.max()) + 1
        self.counts = data.per_row(numbers.max(axis=1) + 1)
        self._folds = min(self.size, MOST_FOLDS)
        # Labels may be sorted by outcome, and folds dealt in turn would then be too much alike.
        drawn = np.random.default_rng(0).integers(MOST_FOLDS, size=self.size)[numbers]
        few = numbers.max(axis=1, keepdims=True) < MOST_FOLDS
        self._fold = constant(np.where(few, numbers, drawn), data.x)
        cells = cut_into(data, min(data.size, _MOST_CELLS)).data
        count = int(cells.gaps.number.max()) + 1
        self._x, self._cell = _distinct(cells.x, data.x, count=max(count, 2))

    def _by_folds(
        self, sums: Array, rows: np.ndarray, folds: int, use: Callable[[np.ndarray, Points], Any]
    ) -> Any:
        """``use`` on blocks of ``rows``: their places in it, and a row of cells for each fold.

        ``sums`` has a row for each data set, or for each of ``rows``.
        """
        whole = self.data.points._replace(x=self._x, sums=None), self._fold, self._cell

        def of_block(some: np.ndarray) -> Any:
            points, *slots = take_rows(whole, rows[some])
            own = take_rows(sums, rows[some] if sums.shape[0] == self.data.rows else some)
            own = broadcast(own, (len(some), self.data.size))  # A search repeats rows.
            return use(some, _tables(points._replace(sums=own), *slots, folds=folds))

        width = max(self.data.size, folds * self._x.shape[1]) // 4 + 1
        return in_row_blocks(self.data.backend, np.full(len(rows), width), of_block)

    @cached_property
    def bandwidth(self) -> np.ndarray:
        """That of the local linear fit which best predicts the subjects that it has not seen."""
        folds = min(self._folds, _SEARCH_FOLDS)

        def score(rows: np.ndarray, bandwidth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            def error(some: np.ndarray, own: Points) -> Array:
                values = _fit(_others(own, folds=folds), bandwidth[some], own.x, LocalModel())
                return _squared_error(own, values, folds=folds)

            errors = to_host(self._by_folds(self.data.points.sums, rows, folds, error))
            return errors, np.zeros(len(rows), bool)

        blank = broadcast(0 * self._x, (self.data.rows, self._x.shape[1]))
        search = Search(PointSet.of_sorted(Points(self._x, blank)), score)
        search.descend(2.0)
        return search.best

    def at_one_place(self) -> tuple[np.ndarray, Array]:
        """The data sets whose subjects each stay at one x, or nearly; and x, tied within those."""
        data = self.data
        reach = np.minimum(_OF_BANDWIDTH * self.bandwidth, _OF_RANGE * data.extent.width)
        # On a circle, each copy of a subject has its own place.
        copies = 1 if data.circle is None else int(to_host(data.circle.periods)[0, 0])
        copy = indices(data.size, data.x)[None, :] * copies // data.size
        number = self.number + self.size * copy
        x, share = at_own_means(
            data.points, number, column(reach, data.x), count=self.size * copies
        )
        found = data.per_row(to_host(share)[:, 0] > _MOSTLY)
        return found, namespace(x).where(column(found, x), x, data.x) if found.any() else data.x

    def _residuals(self, points: Points, rows: np.ndarray) -> Array:
        """Of the data sets ``rows``: standardised y about that fit, times the weights."""

        def pilot(some: np.ndarray, own: Points) -> Array:
            return _fit(own, self.bandwidth[rows[some]], own.x, LocalModel())

        values = self._by_folds(points.sums, rows, 1, pilot)
        return _residuals(points, take_rows(self._x, rows), values)

    @cached_property
    def _own_residuals(self) -> Array:
        return self._residuals(self.data.points, np.arange(self.data.rows))

    @cached_property
    def _lines(self) -> tuple[Array, tuple[Array, ...]]:
        return own_lines(self.data.points, self._own_residuals, self.number, None, count=self.size)

    def effects(self, other: tuple[PointSet, np.ndarray] | None = None) -> Array:
        """Each point's part of its subject's line, in y's units; or, with the tuning held, those
        of the ``other`` data that `PointSet.responding` gives."""
        if other is None:
            return self.data.scaling.scale * self._lines[0]
        (data, rows), held = other, take_rows((self.number, self._lines[1]), other[1])
        lines = own_lines(data.points, self._residuals(data.points, rows), *held, count=self.size)
        return data.scaling.scale * lines[0]

    def jackknife(self, bandwidth: np.ndarray, derivative: int) -> Between:
        """For a local polynomial of that bandwidth, at the cells and of standardised y."""
        folds, model = self._folds, LocalModel(derivative + 1, derivative)

        def of_block(some: np.ndarray, own: Points) -> Between:
            values = _fit(_others(own, folds=folds), bandwidth[some], own.x, model)
            shares = _fit(_shares(own, folds=folds), bandwidth[some], own.x, LocalModel(0))
            x = take_rows(self._x, some)
            variances, subjects = _jackknife(values, shares, own.weights, x, folds=folds)
            # At the edge of a cluster of x, a local line swings far more than the curve does.
            return Between(_fit(variances, bandwidth[some], x, LocalModel(0)), subjects)

        return self._by_folds(self._own_residuals, np.arange(self.data.rows), folds, of_block)

    def read(self, jackknife: Between, at: Array) -> Between:
        """At ``at``, and in the units of y."""
        return _read(jackknife, self._x, at, self.data.scaling.scale)


def _numbered(labels: np.ndarray, data: PointSet) -> np.ndarray:
    """From 0 in each row, without those that only absent points have."""
    if data.weighted:
        present = to_host(data.points.weights) > 0
        least = np.where(present, labels, labels.max()).min(axis=1, keepdims=True)
        labels = np.where(present, labels, least)
    order = np.argsort(labels, axis=1)
    rises = np.diff(np.take_along_axis(labels, order, 1), axis=1) > 0
    numbers = np.zeros(labels.shape, np.int64)
    np.put_along_axis(numbers, order[:, 1:], np.cumsum(rises, axis=1), 1)
    return numbers


def _fit(points: Points, bandwidth: np.ndarray, at: Array, model: LocalModel) -> Array:
    """Consecutive rows share a bandwidth. Where the fit has no value, it is 0."""
    data = PointSet.of_sorted(points)
    method = "exact" if data.size <= _FEW_CELLS else "auto"
    each = bandwidth.repeat(data.rows // len(bandwidth))
    return _known(fit_polynomial(data, each, at, model, method).values)


@compiled
def _known(values: Array) -> Array:
    xp = namespace(values)
    return xp.where(xp.isfinite(values), values, 0.0)


@compiled
def _distinct(cells: Array, x: Array, *, count: int) -> tuple[Array, Array]:
    """The distinct cells, of which the last is repeated up to ``count``; and each x's nearest."""
    xp = namespace(x)
    first = search_in_rows(floats(tie_groups(cells)), floats(indices(count, x))[None, :])
    cells = take_in_rows(cells, xp.minimum(first, cells.shape[1] - 1))
    return cells, search_in_rows(cells[:, :-1] / 2 + cells[:, 1:] / 2, x)


@compiled
def _tables(points: Points, fold: Array, cell: Array, *, folds: int) -> Points:
    xp, (x, sums, weights, _) = namespace(cell), points
    (rows, _), cells = sums.shape, x.shape[1]
    weights = broadcast(xp.ones_like(sums[:1, :]) if weights is None else weights, sums.shape)
    slots = (fold % folds) * cells + cell
    sums, weights = (
        xp.reshape(add_in_rows(slots, each, folds * cells), (-1, cells)) for each in (sums, weights)
    )
    return Points(x if x.shape[0] == 1 else repeat_rows(x, rows * folds), sums, weights, weights)


def _of_all_folds(table: Array, folds: int) -> Array:
    xp = namespace(table)
    sums = xp.sum(xp.reshape(table, (-1, folds, table.shape[1])), axis=1)
    return repeat_rows(sums, table.shape[0])


@compiled
def _others(own: Points, *, folds: int) -> Points:
    xp, weights = namespace(own.x), _of_all_folds(own.weights, folds) - own.weights
    sums = xp.where(weights > 0, _of_all_folds(own.sums, folds) - own.sums, 0.0)
    return Points(own.x, sums, weights, weights)


@compiled
def _shares(own: Points, *, folds: int) -> Points:
    """Points whose local mean is the fold's share of the weight."""
    weights = _of_all_folds(own.weights, folds)
    return Points(own.x, own.weights, weights, weights)


@compiled
def _squared_error(own: Points, values: Array, *, folds: int) -> Array:
    """Of the cells' means, which differs from that of their points by a constant."""
    errors = (own.sums - own.weights * values) ** 2 / (own.weights + TINY)  # type: ignore[operator]
    return total(namespace(values).reshape(errors, (-1, folds * values.shape[1])))[:, 0]


@compiled
def _residuals(points: Points, x: Array, values: Array) -> Array:
    fitted = locate(x, points.x).line(values)
    return points.sums - (fitted if points.weights is None else points.weights * fitted)


@compiled
def _jackknife(
    values: Array, shares: Array, weights: Array, x: Array, *, folds: int
) -> tuple[Points, Array]:
    """The variance at each cell, as points to smooth; and `Between.subjects` there."""
    xp, shape = namespace(values), (-1, folds, values.shape[1])
    values, shares, weights = (xp.reshape(each, shape) for each in (values, shares, weights))
    present, mass = floats(total(weights) > 0), xp.sum(weights, axis=1)
    count = xp.sum(present, axis=1)
    deviations = values - (xp.sum(present * values, axis=1) / count)[:, None, :]
    variance = xp.sum(present * deviations**2, axis=1) * (count - 1) / count
    # Kish's effective number: a window may hold only a few of the subjects.
    subjects = 1 / xp.maximum(xp.sum(shares**2, axis=1), 1 / count)
    return Points(x, mass * variance, mass, mass), subjects


@compiled
def _read(found: Between, x: Array, at: Array, scale: Array) -> Between:
    place = locate(x, at)
    return Between(
        namespace(x).abs(place.line(found.variance)) * scale**2, place.line(found.subjects)
    )
