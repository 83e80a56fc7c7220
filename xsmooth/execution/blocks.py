"""Splitting a batch into blocks that fit the cache or the device, and joining the results."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import ceil
from typing import Any

import numpy as np

from xsmooth.execution.arrays import compiled, constant
from xsmooth_backends import Array, Backend, backend_of, namespace
from xsmooth_backends.trees import Tree, leaves_of, map_leaves


def power_of_two(size: float) -> int:
    """The least power of two that is at least ``size``."""
    return 1 << max(ceil(size) - 1, 0).bit_length()


def spans(total: int, step: int) -> list[slice]:
    """Consecutive slices of at most ``step`` items that cover ``total`` items."""
    step = max(step, 1)
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]


@compiled
def _take(arrays: list[Array], index: Array) -> list[Array]:
    return [namespace(index).take(each, index, axis=0) for each in arrays]


def take_rows(tree: Tree, rows: np.ndarray) -> Tree:
    """Those rows of every array. An array with one row is shared by all, and stays as it is."""
    if not (several := [each for each in leaves_of(tree) if each.shape[0] != 1]):
        return tree
    # One call takes them from all the arrays that are on a device.
    on_device = [each for each in several if not isinstance(each, np.ndarray)]
    taken = iter(_take(on_device, constant(rows, on_device[0])) if on_device else ())

    def take(array: Array) -> Array:
        if array.shape[0] == 1:
            return array
        return array.take(rows, axis=0) if isinstance(array, np.ndarray) else next(taken)

    return map_leaves(take, tree)


def share_row(tree: Tree, count: int) -> Tree:
    return map_leaves(lambda row: namespace(row).broadcast_to(row, (count, row.shape[1])), tree)


def take_columns(tree: Tree, span: slice) -> Tree:
    size = span.stop - span.start
    return map_leaves(lambda array: array if size == array.shape[1] else array[:, span], tree)


def column(values: np.ndarray, like: Array) -> Array:
    """A number per row as a column on the device; one row where all are equal, to share work."""
    same = values.size > 1 and values[0] == values[-1] and (values == values[0]).all()
    return constant(values[:1, None] if same else values[:, None], like)


def padded(rows: np.ndarray, backend: Backend, of: int = 0) -> np.ndarray:
    """Repeat the last index up to a power of two, where each new shape costs a compilation.

    The few rows that a test picks out ``of`` a batch then have one shape in every batch.
    """
    if not backend.compiles:
        return rows
    return np.pad(rows, (0, power_of_two(max(len(rows), of // 8)) - len(rows)), mode="edge")


@compiled
def _join(parts: Sequence[Array], position: Array, *, axis: int) -> Array:
    xp = namespace(parts[0])
    joined = xp.concat(parts, axis=axis)
    return joined if position is None else xp.take(joined, position, axis=axis)


def in_row_blocks(
    backend: Backend, widths: np.ndarray, compute: Callable[[np.ndarray], Tree], kinds: Any = 0
) -> Tree:
    """Run ``compute(rows)`` on blocks of rows, on all cores, and return the rows in order.

    ``widths`` counts each row's elements in the largest temporary. A block holds rows of one
    of the integer ``kinds`` and of similar width, so that one awkward row slows no other.
    """
    count = len(widths)
    if count == 1:
        return compute(np.zeros(1, np.int64))
    typical = np.median(widths)
    keys = 128 * kinds + np.rint(np.log(widths / typical) / np.log(6)).astype(np.int64)
    blocks = []
    for key in np.unique(keys):
        group = np.flatnonzero(keys == key)
        step = max(int(backend.block_size / widths[group].max()), 1)
        step = power_of_two(step + 1) // 2 if backend.compiles else step
        if step < len(group):  # Each block is as wide as its widest row.
            group = group[np.argsort(widths[group], kind="stable")]
        blocks += [group[span] for span in spans(len(group), step)]
    if len(blocks) == 1:
        return compute(blocks[0])
    blocks = [padded(block, backend) for block in blocks]
    # Starting threads would take longer than so little work.
    run: Any = map if widths.sum() <= backend.block_size / 2 else backend.map
    return join_rows(blocks, list(run(compute, blocks)))


def join_rows(groups: Sequence[np.ndarray], parts: Sequence[Tree], axis: int = 0) -> Tree:
    """Put the ``parts``, computed for those groups of rows, in the rows' order along ``axis``.

    A row that is in several groups comes from the last.
    """
    order = np.concatenate(groups)
    position = np.empty(order.max() + 1, np.int64)
    position[order] = np.arange(len(order))
    in_order = np.array_equal(order, np.arange(len(position)))

    if in_order and len(parts) == 1:
        return parts[0]

    def join(*leaves: Array) -> Array:
        return _join(leaves, None if in_order else constant(position, leaves[0]), axis=axis)

    return map_leaves(join, *parts)


def join_columns(parts: Sequence[Tree]) -> Tree:
    if len(parts) == 1:
        return parts[0]
    return map_leaves(lambda *leaves: namespace(leaves[0]).concat(leaves, axis=1), *parts)


def in_column_blocks(like: Array, rows: int, compute: Callable[[slice], Tree]) -> Tree:
    """Run ``compute(span)`` on blocks of the columns of ``like``, and join them side by side."""
    backend = backend_of(like)
    return join_columns(backend.map(compute, spans(like.shape[1], backend.block_size // rows)))


@compiled
def add_trees(first: Tree, second: Tree) -> Tree:
    return map_leaves(lambda one, other: one + other, first, second)


def sum_over_columns(like: Array, step: int, compute: Callable[[slice], Tree]) -> Tree:
    """Add up ``compute(span)`` over blocks of ``step`` columns of ``like``, on all cores."""
    if like.shape[1] <= step:
        return compute(slice(0, like.shape[1]))
    blocks = spans(like.shape[1], step)

    # A few running totals, not one result per block, bound the memory.
    backend = backend_of(like)
    shares = [blocks[first :: backend.threads] for first in range(backend.threads)]
    totals = backend.map(lambda share: reduce(add_trees, map(compute, share)), filter(None, shares))
    return reduce(add_trees, totals)
