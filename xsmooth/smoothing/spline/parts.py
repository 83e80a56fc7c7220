"""The plan: which data sets of a batch are fitted together, and in what blocks."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import in_row_blocks, join_columns, spans, take_columns, take_rows
from xsmooth.inputs.point_set import Points, PointSet, Scaling, mean_response
from xsmooth.numerics.rows import total
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.spline.basis import count_distinct, place_knots
from xsmooth.smoothing.spline.laplace import Events, fit_on_link
from xsmooth.smoothing.spline.least_squares import fit_least_squares
from xsmooth.smoothing.spline.points import columns_at_once
from xsmooth.smoothing.spline.reading import band_length, is_shared
from xsmooth.smoothing.spline.reml import Splines
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import Tree, leaves_of


class Part(NamedTuple):
    """The data sets ``rows``, which have equally many knots and are on one scale."""

    rows: np.ndarray
    splines: Splines
    scaling: Scaling
    #: Only on the logit or log scale: the family, and a column of what a weight of 1 counts for.
    family: Family | None = None
    trials: Array = None
    #: A column: whether the likelihood has a maximum.
    settled: Array = None


def fit_parts(
    data: PointSet, size: int, family: Family, linked: np.ndarray, heaviest: Array | None
) -> Iterator[Part]:
    distinct = data.read(_distinct)
    kinds = 2 * np.minimum(np.maximum(distinct, 2), size) + data.per_row(linked)
    for kind in sorted(set(kinds.tolist())):
        rows = np.flatnonzero(kinds == kind)
        own = data.take(rows)
        knots = place_knots(own.ordered_x, count=kind // 2, tied=bool(distinct.min() < data.size))
        if kind % 2:
            yield _on_link(rows, knots, own, *take_rows((family, heaviest), rows))
        else:
            yield Part(rows, _by_least_squares(knots, own), own.scaling)


def _distinct(data: PointSet) -> Array:
    return count_distinct(data.ordered_x)


def _by_least_squares(knots: Array, data: PointSet) -> Splines:
    x, _, weights, _ = data.points
    arguments = knots, data.points._replace(squares=None), data.scaling.energy
    if x.shape[0] == 1 and (weights is None or weights.shape[0] == 1):
        return fit_least_squares(*arguments)
    found = _in_blocks(lambda *own: fit_least_squares(*own)[1:], arguments, knots, data.size)
    return Splines(knots, *found)


def _on_link(
    rows: np.ndarray, knots: Array, data: PointSet, family: Family, heaviest: Array | None
) -> Part:
    def fit(knots: Array, points: Points, scaling: Scaling, family: Family, trials: Array) -> Any:
        splines, settled = fit_on_link(knots, _events(points, scaling, family, trials), family)
        return splines[1:], settled

    trials = _trials(data.points, data.scaling, family, heaviest)
    arguments = knots, data.points, data.scaling, family, trials
    found, settled = _in_blocks(fit, arguments, knots, data.size)
    return Part(rows, Splines(knots, *found), data.scaling, family, trials, settled)


@compiled
def _trials(points: Points, scaling: Scaling, family: Family, heaviest: Array | None) -> Array:
    """Weights count as they were given only if the family was named. Otherwise they average 1."""
    xp, weights = namespace(points.x), points.weights
    count = scaling.mass if weights is None else total(floats(weights > 0))
    given = 1.0 if heaviest is None else heaviest
    return xp.where(family.recognised > 0, count / scaling.mass, given)


@compiled
def _events(points: Points, scaling: Scaling, family: Family, trials: Array) -> Events:
    y = family.clip(scaling.centre + scaling.scale * mean_response(points.sums, points.weights))
    weights = namespace(y).ones_like(points.x) if points.weights is None else points.weights
    return Events(points.x, y, trials * weights)


def _in_blocks(compute: Callable[..., Tree], arguments: Any, knots: Array, points: int) -> Tree:
    """``compute(*arguments)``, on blocks of rows that have so many ``points``."""
    if (rows := max(each.shape[0] for each in leaves_of(arguments))) == 1:
        return compute(*arguments)
    widths = np.full(rows, 4 * max(points, knots.shape[1] ** 2))
    return in_row_blocks(backend_of(knots), widths, lambda own: compute(*take_rows(arguments, own)))


def band_lengths(splines: Splines, order: int) -> Array:
    """`band_length`, for any number of rows."""
    measure = partial(band_length, order=order)
    if splines.modes.shape[0] == 1:
        return measure(splines)
    return _in_blocks(measure, (splines,), splines.knots, 0)


def read_in_blocks(read: Callable[..., Tree], splines: Splines, at: Array, *others: Any) -> Tree:
    """``read(splines, at, *others)``, for any number of rows and points."""
    blocks = spans(at.shape[1], columns_at_once(at, splines.knots.shape[1]))

    def of_rows(splines: Splines, at: Array, *others: Any) -> Tree:
        def of_columns(span: slice) -> Tree:
            return read(splines, take_columns(at, span), *others)

        return join_columns(backend_of(at).map(of_columns, blocks))

    if is_shared(splines, at):
        return of_rows(splines, at, *others)
    return _in_blocks(of_rows, (splines, at, *others), splines.knots, at.shape[1])
