"""Knots: the distinct x of a data set, each with the mean of its rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.rows import (
    add_in_rows,
    average,
    ends_and_total,
    sort_rows,
    take_in_rows,
    total,
)
from xsmooth.smoothing.condensing import Condensed, Contents, cut_into
from xsmooth.smoothing.local.ties import tie_groups
from xsmooth.smoothing.near_ties import cluster_means
from xsmooth_backends import Array, namespace

#: With fewer different values of y than this, all rows could repeat equally often by chance.
_LEAST_VALUES = 8
#: Among more knots than this, copies show as an effect that a knot's rows share.
_MOST_KNOTS_FOR_COPIES = 100


class Unmerged(NamedTuple):
    """The knots before they were merged."""

    #: How many went into each.
    members: Array
    #: Columns: their `prior_odds`, and their `y_range`.
    odds: Array
    y_range: Array


class Knots(NamedTuple):
    """Each array is ``(1 or rows, m)``. x rises strictly, and y is standardised."""

    x: Array
    means: Array
    #: The sums of the rows' weights and of their squares.
    weights: Array
    squares: Array
    #: The number of rows, and their weighted sum of squares about the mean; None if all are alone.
    counts: Array = None
    scatter: Array = None
    #: ``(rows, 1)``: how many times over the table holds each row. The sums are those of one copy.
    copies: Array = None
    #: A column, for data on a circle: how many periods the knots cover.
    periods: Array = None
    #: Only if neighbouring knots were merged, under noise that was found to be white.
    unmerged: Unmerged | None = None

    @property
    def stands_for(self) -> Array:
        """How many knots each counts as. Its rows do not count, since tails are judged on knots."""
        if self.unmerged:
            return self.unmerged.members
        return namespace(self.x).ones_like(self.x[:1, :])

    @property
    def y_range(self) -> Array:
        """A column, on the scale of the noise of a knot of average precision."""
        if self.unmerged:
            return self.unmerged.y_range / namespace(self.x).sqrt(average(self.stands_for))
        low, high, _ = ends_and_total(self.means)
        return high - low


class KnotSizes(NamedTuple):
    """The static sizes: the cells that the rows are cut into, and the distinct x among those."""

    cells: int
    knots: int
    #: Whether any knot has several rows.
    tied: bool


def sorted_cells(data: PointSet, count: int) -> Condensed:
    cells = cut_into(data, count)
    if data.circle is None:
        return cells
    return cells._replace(data=PointSet.of_sorted(_in_steps(cells.data.points, data.circle.step)))


def as_ties(cells: PointSet, near: np.ndarray) -> PointSet:
    """With the x that are at most ``near (rows,)`` apart at their mean."""
    if not near.any():
        return cells
    return PointSet.of_sorted(_as_ties(cells.points, column(near, cells.x)))


@compiled
def _as_ties(points: Points, near: Array) -> Points:
    means = cluster_means(points.x, points.weights, tie_groups(points.x, near))
    return points._replace(x=namespace(near).where(near > 0, means, points.x))


def knots_of(data: PointSet, sizes: KnotSizes, near: np.ndarray) -> Knots:
    cells, contents = sorted_cells(data, sizes.cells)
    cells = as_ties(cells, near)
    knots = _merge(cells.points, contents, size=sizes.knots, tied=sizes.tied)
    if sizes.tied and sizes.knots <= _MOST_KNOTS_FOR_COPIES:
        knots = _one_copy(knots, data.ordered)
    return knots._replace(periods=data.circle and data.circle.periods)


@compiled
def _in_steps(points: Points, step: Array) -> Points:
    """The points of each step at their mean x. Interleaved, a series would hide its correlation."""
    xp, x = namespace(step), points.x
    # The offset keeps the steps' ends away from round x.
    cell = tie_groups(xp.floor(x / (step + floats(step == 0)) + 2**0.5))
    return points._replace(x=xp.where(step > 0, cluster_means(x, points.weights, cell), x))


@compiled
def _merge(points: Points, contents: Contents, *, size: int, tied: bool) -> Knots:
    xp, ones = namespace(points.x), namespace(points.x).ones_like(points.x)
    weights, squares = (ones if each is None else each for each in points[2:])
    if size == points.x.shape[1] and not tied:
        return Knots(points.x, contents.means, weights, squares)
    knot = tie_groups(points.x)
    add = partial(add_in_rows, knot, size=size)
    starts = xp.cumulative_sum(add(ones), axis=1, include_initial=True)[:, :-1]
    x, mass = take_in_rows(points.x, xp.astype(starts, xp.int64)), add(weights)
    knots = Knots(x, add(points.sums) / mass, mass, add(squares))
    if not tied:
        return knots
    deviations = contents.means - take_in_rows(knots.means, knot)
    scatter = add(contents.scatter + weights * deviations**2)
    return knots._replace(counts=add(contents.counts), scatter=scatter)


@compiled
def _one_copy(knots: Knots, points: Points) -> Knots:
    """The knots of one copy, where the table holds every row k times over."""
    xp, size = namespace(points.x), points.x.shape[1]
    y = mean_response(points.sums, points.weights)
    # |y| is at most 1, so this key sorts by x and then by y.
    key = 4 * floats(tie_groups(points.x)) + y
    order = xp.argsort(key, axis=1)
    key = take_in_rows(key, order)
    differs = xp.astype(key[:, 1:] - key[:, :-1] > 1e-12, xp.int64)
    present = xp.ones_like(points.x) if points.weights is None else floats(points.weights > 0)
    kinds = xp.cumulative_sum(differs, axis=1, include_initial=True)
    repeats = add_in_rows(kinds, take_in_rows(present, order), size)
    least = xp.min(xp.where(repeats > 0, repeats, xp.inf), axis=1, keepdims=True)
    copied = xp.all(repeats % least == 0, axis=1, keepdims=True)
    ordered = sort_rows(y)
    values = total(floats(ordered[:, 1:] - ordered[:, :-1] > 1e-12)) + 1
    copies = xp.where(copied & (values >= _LEAST_VALUES), least, 1.0)
    weights, squares, counts, scatter = (each / copies for each in knots[2:6])
    return Knots(knots.x, knots.means, weights, squares, counts, scatter, copies)
