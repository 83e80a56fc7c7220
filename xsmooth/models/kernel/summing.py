"""Running a fit at many targets: over all pairs, or for a large data set over its tiles.

A target whose window is too thin for a lattice is summed pair by pair within its tile, and one that
is too thin even for that over all rows.
"""

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.execution.blocks import (
    add_trees,
    join_columns,
    join_rows,
    padded,
    power_of_two,
    spans,
    take_rows,
)
from xsmooth.models.kernel import lattice
from xsmooth.models.kernel.planes import Found, Rows, Targets
from xsmooth.models.kernel.tiles import Load, Tile, plan_tiles
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import Tree, map_leaves

#: Up to this many rows, all pairs are summed.
MOST_EXACT = 2_500
#: The most leverage that a fit may have on a lattice, and among the rows of a tile.
_MOST_ON_LATTICE, _MOST_IN_TILE = 0.25, 100.0
#: In bandwidths. The plan takes further points to be here, and no lattice then reaches them.
_FAR = 1e12


class Task(NamedTuple):
    """One result in two ways: from the rows, and from the weighted sums of their columns."""

    from_rows: Callable[[Rows, Targets, Array], Found]
    from_sums: Callable[[tuple[Array, ...], Targets], Found]
    #: Whether those sums may serve.
    summed: bool
    #: Whether the sums are followed by their derivatives in the log bandwidths.
    gradient: bool = False


def run(task: Task, rows: Rows, targets: Targets, precision: Array, tiled: bool) -> Array:
    """`Found.results`."""
    if not tiled:
        return _over_pairs(task, rows, targets, precision).results
    sets = np.arange(rows.linear.shape[0])[:, None]
    found = [_over_tiles(task, *take_rows((rows, targets, precision), each)) for each in sets]
    return namespace(precision).stack(found)


def _over_pairs(task: Task, rows: Rows, targets: Targets, precision: Array) -> Found:
    backend, (sets, n, _) = backend_of(precision), rows.linear.shape

    def of_targets(span: slice) -> Found:
        return task.from_rows(rows, _some(targets, span), precision)

    step = max(backend.block_size // (sets * n), 8)
    return join_columns(backend.map(of_targets, spans(targets.x.shape[1], step)))


def _over_tiles(task: Task, rows: Rows, targets: Targets, precision: Array) -> Array:
    """``(m, ...)`` for one data set."""
    backend, n, per_bandwidth = backend_of(precision), rows.linear.shape[1], precision**0.5
    x, at = (
        np.ascontiguousarray(to_host(each * per_bandwidth)[0].T).clip(-_FAR, _FAR)
        for each in (rows.linear[..., 1:], targets.x)
    )

    def of_tile(tile: Tile) -> tuple[Array, np.ndarray]:
        near = tile.rows
        if backend.compiles or not len(near):  # More rows do no harm.
            others = np.delete(np.arange(n), near)
            near = np.append(near, others[: power_of_two(len(near)) - len(near)])
        own = _take(rows, constant(near, precision))
        some = _take(targets, constant(padded(tile.targets, backend), precision))
        if tile.boxes:
            found, most = _on_lattice(task, own, some, per_bandwidth, tile), _MOST_ON_LATTICE
        else:
            found, most = _over_pairs(task, own, some, precision), _MOST_IN_TILE
        sound = to_host(found.leverage)[0, : len(tile.targets), 0] < most
        return found.results[0, ...], tile.targets[~sound & bool(tile.boxes or len(tile.rows) < n)]

    groups, parts, pending = [], [], np.arange(at.shape[1])
    columns = rows.columns.shape[2] if task.summed else 0
    for load in Load(columns, task.gradient), Load(0, task.gradient), None:
        if not len(pending):
            break
        tiles = plan_tiles(x, at, pending, load) if load else [Tile(pending, np.arange(n))]
        if backend.sizes_ahead:
            tiles = _with_pairs_merged(tiles, n)
        results, thin = zip(*backend.map(of_tile, tiles), strict=True)
        groups += [padded(tile.targets, backend) for tile in tiles]
        parts += results
        pending = np.concatenate(thin)
    return join_rows(groups, parts)


def _with_pairs_merged(tiles: list[Tile], n: int) -> list[Tile]:
    """Where each tile costs a compilation or many launches, skipping distant rows does not pay."""
    paired = [tile.targets for tile in tiles if not tile.boxes]
    merged = [Tile(np.concatenate(paired), np.arange(n))] if paired else []
    return [tile for tile in tiles if tile.boxes] + merged


def _on_lattice(
    task: Task, rows: Rows, targets: Targets, per_bandwidth: Array, tile: Tile
) -> Found:
    backend = backend_of(per_bandwidth)
    origins = [constant(box.origin, per_bandwidth) for box in tile.boxes]
    sizes = tuple(box.sizes for box in tile.boxes)
    if backend.compiles:
        sizes = tuple(tuple(-(-size // 16) * 16 for size in each) for each in sizes)
    x, at = ((each * per_bandwidth)[0, ...] for each in (rows.linear[..., 1:], targets.x))
    shares = 3 ** x.shape[1]

    def spread(span: slice) -> Array:
        return lattice.spread(x[span, :], rows.columns[0, span, :], origins[0], sizes=sizes[0])

    # Each block of rows fills a lattice of its own.
    step = power_of_two(max(backend.block_size, 4 * prod(sizes[0])) / shares)
    table = reduce(add_trees, map(spread, spans(x.shape[0], step)))
    tables = lattice.blurred(table, origins[1] - origins[0], sizes=sizes, gradient=task.gradient)

    def read(span: slice) -> Found:
        sums = lattice.read(tables, at[span, :], origins[1], sizes=sizes[1])
        return task.from_sums(sums, _some(targets, span))

    step = power_of_two(backend.batch_size / (2 * shares * table.shape[0]))
    return join_columns(backend.map(read, spans(at.shape[0], step)))


def _some(targets: Targets, span: slice) -> Targets:
    return map_leaves(lambda each: each[:, span, :], targets)


@compiled
def _take(tables: Tree, index: Array) -> Tree:
    return map_leaves(lambda each: namespace(index).take(each, index, axis=1), tables)
