"""A large sample, condensed into a few thousand cells that keep its residual sums of squares."""

from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import (
    add_in_rows,
    clamp,
    compiled,
    floats,
    indices,
    namespace,
    search_in_rows,
    take_in_rows,
)
from xsmooth.numerics.batches import sum_over_columns, take_columns, take_rows
from xsmooth.smoothers.sample import Points, Sample, mean_response, sort_rows
from xsmooth_backends import Array

#: Cells are cut at this many quantiles and at as many equally spaced points, so that they are
#: narrow both where the data are dense and where they are sparse.
_CUTS = 4096


class Contents(NamedTuple):
    """Each cell's mean response, number of observations, and sum of squares about that mean."""

    means: Array
    counts: Array
    scatter: Array


class Cells(NamedTuple):
    """Sorted cells, each at the mean x of its observations, with y standardised."""

    sample: Sample
    contents: Contents

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.sample.take(rows), take_rows(self.contents, rows))


def condense(sample: Sample) -> Cells:
    """The observations themselves where they are few, or else cells of them."""
    points = sample.ordered
    if sample.size <= 2 * _CUTS:
        return Cells(Sample.of_sorted(points), _alone(points))
    edges, starts = _edges(points.x)

    def sum_block(span: slice) -> tuple[Array, ...]:
        first = sample.backend.to_device(span.start)
        return _cell_sums(take_columns(points, span), edges, starts, first)

    step = max(sample.backend.block_size // sample.rows, 8 * _CUTS)
    cells, contents = sample.remember(
        "cells", lambda: _cells(sum_over_columns(points.x, step, sum_block), edges, starts)
    )
    return Cells(Sample.of_sorted(cells), contents)


@compiled
def _alone(points: Points) -> Contents:
    xp = namespace(points.x)
    counts = xp.ones_like(points.x) if points.weights is None else floats(points.weights > 0)
    return Contents(
        mean_response(points.sums, points.weights), counts, xp.zeros_like(points.x[:1, :])
    )


@compiled
def _edges(x: Array) -> tuple[Array, Array]:
    """Each cell's left edge, and its first point. Cutting by value never splits a tie."""
    xp = namespace(x)
    steps = indices(_CUTS, x)[None, :]
    even = x[:, :1] + floats(steps) * ((x[:, -1:] - x[:, :1]) / _CUTS)
    edges = sort_rows(xp.concat([even, take_in_rows(x, steps * x.shape[1] // _CUTS)], axis=1))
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
