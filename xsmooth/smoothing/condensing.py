"""A large sample, condensed into cells that keep its residual sums of squares."""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, floats, indices, to_host
from xsmooth.execution.blocks import sum_over_columns, take_columns, take_rows
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.rows import add_in_rows, search_in_rows, sort_rows, take_in_rows
from xsmooth_backends import Array, namespace

#: Cells are cut at this many quantiles and at as many equally spaced points, so that they are
#: narrow both where the data are dense and where they are sparse. The least that hides no detail
#: of the curve is used.
_CUTS = (2**12, 2**15, 2**18)
FEW_POINTS = 2 * _CUTS[0]
#: Stretches equal steps, so that no cut falls on an equally spaced x and leaves it to rounding.
OFF_GRID = 1 + 2**0.5 / 1e7


class Contents(NamedTuple):
    """Each cell's mean response, number of observations, and sum of squares about that mean."""

    means: Array
    counts: Array
    scatter: Array


class Condensed(NamedTuple):
    """Sorted cells, each at the mean x of its observations, with y standardised."""

    data: PointSet
    contents: Contents

    def take(self, rows: np.ndarray) -> "Condensed":
        return Condensed(self.data.take(rows), take_rows(self.contents, rows))


def condense(data: PointSet) -> Condensed:
    """The observations themselves where they are few, or else cells of them."""
    for cuts in _CUTS:
        cells = cut_into(data, min(2 * cuts, data.size))
        if cells.data.size == data.size or not hide_detail(cells, data).any():
            return cells
    return cut_into(data, data.size)


def cut_into(data: PointSet, count: int) -> Condensed:
    points = data.ordered
    if count == data.size:
        return Condensed(data.in_order(neighbour_sums), _alone(points))

    def summarise() -> tuple[Points, Contents]:
        edges, starts = _edges(points.x, cuts=count // 2)

        def sum_block(span: slice) -> tuple[Array, ...]:
            first = data.backend.to_device(span.start)
            return _cell_sums(take_columns(points, span), edges, starts, first)

        step = max(data.backend.block_size // data.rows, 4 * count)
        return _cells(sum_over_columns(points.x, step, sum_block), edges, starts)

    cells, contents = data.remember(("cells", count), summarise)
    return Condensed(PointSet.of_sorted(cells), contents)


def neighbour_variance(data: PointSet) -> tuple[np.ndarray, np.ndarray]:
    """The noise variance by differences of neighbours that are not tied, and how many pairs are."""
    squares, pairs = data.read(neighbour_sums).T
    return squares / pairs, pairs


def neighbour_sums(data: PointSet) -> Array:
    points, step = data.ordered, max(data.backend.block_size // data.rows, FEW_POINTS)
    return sum_over_columns(points.x, step, lambda at: _neighbour_sums(take_columns(points, at)))


def hide_detail(cells: Condensed, data: PointSet) -> np.ndarray:
    """Whether y varies more within cells than between neighbours, as in a long seasonal series."""
    noise, pairs = neighbour_variance(data)
    within, total = to_host(_variances(cells.contents, data.scaling.energy))
    # The margins are for chance, for detail weaker than the noise in a cell's mean, which no
    # bandwidth would recover, and for the slope of a curve with next to no noise.
    margin = 1 + 5 / np.sqrt(pairs) + cells.data.size / data.size
    return within > margin * noise + 1e-5 * total


@compiled
def _neighbour_sums(points: Points) -> Array:
    """Half the weighted squared differences of neighbours that are not tied, and their number."""
    xp = namespace(points.x)
    z, apart = (
        mean_response(points.sums, points.weights),
        floats(points.x[:, 1:] > points.x[:, :-1]),
    )
    if points.weights is None:
        factor = apart / 2
    else:
        left, right = points.weights[:, :-1], points.weights[:, 1:]
        apart = apart * floats(left * right > 0)
        factor = apart * (left + right) / 4
    sums = xp.sum(factor * (z[:, 1:] - z[:, :-1]) ** 2, axis=1), xp.sum(apart, axis=1)
    return xp.stack(xp.broadcast_arrays(*sums), axis=1)


@compiled
def _variances(contents: Contents, energy: Array) -> Array:
    """Within cells, and overall."""
    xp, counts = namespace(energy), contents.counts
    within = xp.sum(contents.scatter, axis=1) / xp.sum(xp.maximum(counts - 1, 0.0), axis=1)
    return xp.stack([within, energy[:, 0] / xp.sum(counts, axis=1)])


@compiled
def _alone(points: Points) -> Contents:
    xp = namespace(points.x)
    counts = xp.ones_like(points.x) if points.weights is None else floats(points.weights > 0)
    return Contents(
        mean_response(points.sums, points.weights), counts, xp.zeros_like(points.x[:1, :])
    )


@compiled
def _edges(x: Array, *, cuts: int) -> tuple[Array, Array]:
    """Each cell's left edge, and its first point. Cutting by value never splits a tie."""
    xp = namespace(x)
    steps = indices(cuts, x)[None, :]
    even = x[:, :1] + floats(steps) * ((x[:, -1:] - x[:, :1]) * (OFF_GRID / cuts))
    edges = sort_rows(
        xp.concat([even, take_in_rows(x, (2 * steps + 1) * x.shape[1] // (2 * cuts))], axis=1)
    )
    return edges, search_in_rows(x, edges)


@compiled
def _cell_sums(points: Points, edges: Array, starts: Array, first: Array) -> tuple[Array, ...]:
    xp, size = namespace(edges), points.x.shape[1]
    opened = add_in_rows(clamp(starts - first, 0, size), xp.ones_like(edges), size + 1)[:, :size]
    cell = xp.astype(xp.cumulative_sum(opened, axis=1), xp.int64) - 1
    weights = xp.ones_like(points.x) if points.weights is None else points.weights
    terms = [
        weights * (points.x - take_in_rows(edges, cell)),
        points.sums,
        points.sums * mean_response(points.sums, points.weights),
        weights,
    ]
    if points.weights is not None:
        terms += [points.squares, floats(weights > 0)]
    return tuple(add_in_rows(cell, each, edges.shape[1]) for each in terms)


@compiled
def _cells(sums: tuple[Array, ...], edges: Array, starts: Array) -> tuple[Points, Contents]:
    xp = namespace(edges)
    offsets, totals, energy, weights, *weighted = sums
    squares, counts = weighted or (weights, weights)
    centres, means = edges + mean_response(offsets, weights), mean_response(totals, weights)
    # An empty cell joins the next full one, so that it fills no gap and keeps x sorted.
    following = search_in_rows(starts, starts, side="right") - 1
    points = Points(take_in_rows(centres, following), totals, weights, squares)
    return points, Contents(means, counts, xp.maximum(energy - totals * means, 0.0))
