"""Knots: the distinct x of a data set, each with the mean of its rows."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import padded, take_rows
from xsmooth.inputs.observations import TooFewPoints
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.rows import add_in_rows, sort_rows, take_in_rows, total
from xsmooth.smoothing.condensing import Condensed, Contents, cut_into, hide_detail
from xsmooth.smoothing.local.ties import tie_groups
from xsmooth_backends import Array, namespace

#: Above twice the first number of rows, narrow cells stand in for the distinct x: that many, or
#: up to the second number where those would hide detail.
FEW_CELLS, MOST_CELLS = 2**11, 2**15
#: With fewer different values of y than this, all rows could repeat equally often by chance.
_LEAST_VALUES = 8
#: Among more knots than this, copies show as an effect that a knot's rows share.
_MOST_KNOTS_FOR_COPIES = 100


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
    turns: Array = None


class KnotGroup(NamedTuple):
    """Data sets with equally many knots."""

    rows: np.ndarray
    knots: Knots
    #: Per row, on the host: the median gap between knots, as a share of x's range.
    gap: np.ndarray
    #: Whether knots are cells of different x.
    condensed: bool


def knot_groups(data: PointSet) -> Iterator[KnotGroup]:
    for rows, cells in _cells(data):
        ordered, contents = cells
        if circle := take_rows(data.circle, rows):
            ordered = PointSet.of_sorted(_in_steps(ordered.points, circle.step))
        sizes, median = ordered.per_row(ordered.gaps.number + 1), ordered.gaps.median
        counts = to_host(total(contents.counts))[:, 0] if data.weighted else data.size
        gap = ordered.per_row(median / ordered.extent.width)
        if sizes.min() < 2:
            raise TooFewPoints("Too few points: this needs 2 or more distinct x.")
        kinds = 2 * sizes + (counts > sizes)
        for kind in np.unique(kinds).tolist():
            some = np.flatnonzero(kinds == kind)
            some = some if len(some) == len(kinds) else padded(some, data.backend)
            own = ordered.points, contents
            own = own if (kinds == kind).all() else take_rows(own, some)
            knots = _merge(*own, size=kind // 2, tied=bool(kind % 2))
            if kind % 2 and kind // 2 <= _MOST_KNOTS_FOR_COPIES:
                knots = _one_copy(knots, data.take(rows[some]).ordered)
            knots = knots._replace(turns=circle and take_rows(circle.turns, some))
            yield KnotGroup(
                rows[some], knots, gap[some], cells.data.size < data.size and not circle
            )


def _cells(data: PointSet) -> Iterator[tuple[np.ndarray, Condensed]]:
    rows = np.arange(data.rows)
    if data.size <= 2 * FEW_CELLS:
        yield rows, cut_into(data, data.size)
        return
    # Only cells of several rows show whether y varies within them.
    finer = hide_detail(cut_into(data, min(FEW_CELLS, data.size // 16 * 2)), data)
    if not finer.all():
        yield rows[~finer], cut_into(data, FEW_CELLS).take(rows[~finer])
    if finer.any():
        yield rows[finer], cut_into(data.take(rows[finer]), min(MOST_CELLS, data.size))


@compiled
def _in_steps(points: Points, step: Array) -> Points:
    """The points of each step at their mean x. Interleaved, a series would hide its correlation."""
    xp, x = namespace(step), points.x
    # The offset keeps the steps' ends away from round x.
    cell = tie_groups(xp.floor(x / (step + floats(step == 0)) + 2**0.5))
    weights = xp.ones_like(x) if points.weights is None else points.weights
    sums, mass = (
        take_in_rows(add_in_rows(cell, w, x.shape[1]), cell) for w in (weights * x, weights)
    )
    return points._replace(x=xp.where((step > 0) & (mass > 0), sums / mass, x))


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
    sums = {
        name: getattr(knots, name) / copies for name in ("weights", "squares", "counts", "scatter")
    }
    return knots._replace(**sums, copies=copies)
