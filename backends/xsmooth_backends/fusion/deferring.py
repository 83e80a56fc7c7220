"""The backend that a kernel sees while it is fused.

Elementwise calls and gathers only build expressions. One launch computes a whole expression when
another kind of call needs its values, or the kernel returns it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from xsmooth_backends.base import Array, Backend, Result, Summation
from xsmooth_backends.choice import register_type
from xsmooth_backends.fusion.cuda_source import SCATTER
from xsmooth_backends.fusion.expression import STORED, Expression, apply
from xsmooth_backends.fusion.launches import Launch, sharing
from xsmooth_backends.fusion.namespace import NAMESPACE
from xsmooth_backends.fusion.program import COUNTER, GATHER, TOTAL, program_of
from xsmooth_backends.trees import Tree, leaves_of, map_leaves

#: A CUDA kernel's parameters must fit in 4 KB, and an array of five axes takes up to 56 bytes.
_MOST_ARRAYS = 56


def _is_pending(value: Any) -> bool:
    return type(value) is Expression and value.operation != STORED


class Deferring(Backend):
    """Stands in for ``home``, which launches the programs."""

    xp = NAMESPACE

    def __init__(self, home: Any) -> None:
        super().__init__(home.device)
        self.home, self.name, self.on_gpu = home, home.name, home.on_gpu
        register_type(Expression, self)

    def run(self, kernel: Callable[..., Result], /, *arguments: Any, **static: Any) -> Result:
        """``kernel`` on arrays of the home backend."""
        return self.values(kernel(*self.stored(arguments), **static))

    def stored(self, tree: Tree) -> Tree:
        def store(leaf: Any) -> Any:
            is_array = self.home.owns(leaf)
            return Expression(self, STORED, (leaf,), leaf.dtype, leaf.shape) if is_array else leaf

        return map_leaves(store, tree)

    def values(self, tree: Tree) -> Tree:
        """With arrays in place of its expressions, which keep them."""
        if pending := {id(each): each for each in leaves_of(tree) if _is_pending(each)}.values():
            arrays = [self._empty(each.shape, each.dtype) for each in pending]
            self._write(list(zip(pending, arrays, strict=True)))
            for each, array in zip(pending, arrays, strict=True):
                each.operation, each.operands = STORED, (array,)
        return map_leaves(lambda each: each.operands[0] if self.owns(each) else each, tree)

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return self.stored(function(*self.values(arguments), **options))

    def _empty(self, shape: Sequence[int], dtype: Any) -> Array:
        return self.home.xp.empty(tuple(shape), dtype=dtype)

    def _write(self, pairs: list[tuple[Expression, Array]]) -> None:
        """Each expression into its array, with one launch for those of one shape."""
        by_shape = defaultdict(list)
        for pair in pairs:
            by_shape[pair[0].shape].append(pair)
        for group in by_shape.values():
            expressions, arrays = zip(*group, strict=True)
            program, arguments = self._program(expressions)
            if len(group) > 1 and self._count_arrays(arguments) + len(group) > _MOST_ARRAYS:
                self._write(group[: len(group) // 2])
                self._write(group[len(group) // 2 :])
            else:
                self.home.launch(Launch(program, expressions[0].shape), [*arguments, *arrays])

    def _count_arrays(self, arguments: list[Any]) -> int:
        return sum(map(self.home.owns, arguments))

    def _program(self, expressions: Sequence[Expression]) -> tuple[Any, list[Any]]:
        program, arguments = program_of(expressions)
        if len(arguments) < _MOST_ARRAYS or self._count_arrays(arguments) < _MOST_ARRAYS:
            return program, arguments
        for each in filter(_is_pending, expressions):
            self.values(each.operands)
        return program_of(expressions)

    def joined(self, parts: Sequence[Expression], axis: int, stacked: bool) -> Array:
        """Each part is computed straight into its place."""
        shape, places = list(parts[0].shape), list[Any](range(len(parts)))
        if stacked:
            shape.insert(axis, len(parts))
        else:
            ends = [0, *accumulate(each.shape[axis] for each in parts)]
            shape[axis], places = ends[-1], [slice(*each) for each in pairwise(ends)]
        whole = self._empty(shape, np.result_type(*(each.dtype for each in parts)))
        views = (whole[(slice(None),) * axis + (place, ...)] for place in places)
        typed = (self.xp.astype(each, whole.dtype) for each in parts)
        self._write(list(zip(typed, views, strict=True)))
        return self.stored(whole)

    def combined(self, operation: str, terms: Expression, axis: int, keepdims: bool) -> Array:
        """Along one axis, by an ``operation`` whose order matters only to rounding."""
        shape, parts = terms.shape, sharing(terms.shape, axis)[0]
        left = shape[:axis] + ((1,) if keepdims else ()) + shape[axis + 1 :]
        results = self._empty((parts, *left) if parts > 1 else left or (1,), terms.dtype)
        program, arguments = self._program([terms])
        self.home.launch(Launch(program, shape, operation, axis), [*arguments, results])
        if parts > 1:
            return self.combined(operation, self.stored(results), 0, keepdims=False)
        return self.stored(results if left else results[0, ...])

    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        totals = self.home.xp.zeros(size, dtype=np.float64)
        program, arguments = self._program([index, values])
        self.home.launch(Launch(program, values.shape, SCATTER), [*arguments, totals])
        return self.stored(totals)

    def gather(self, table: Array, index: Array) -> Array:
        self.values(table)
        return Expression(self, GATHER, (table, index), table.dtype, index.shape)

    def searchsorted(self, ordered: Array, values: Array, side: Any) -> Array:
        """Bisection, as one expression."""
        xp, size = self.xp, ordered.shape[-1]
        flat = xp.reshape(ordered, (-1,))
        before_row = self.arange(values.shape[0])[:, None] * size - 1 if ordered.ndim > 1 else -1
        passed = xp.zeros_like(values, dtype=xp.int64)
        for bit in reversed(range(size.bit_length())):
            trial = xp.minimum(passed + 2**bit, size)
            entry = self.gather(flat, before_row + trial)
            passed = xp.where(entry >= values if side == "left" else entry > values, passed, trial)
        return passed

    def sum_where(self, mask: Array, work: Summation, arguments: Any, otherwise: Tree) -> Tree:
        """A loop inside the kernel, which has no turns where the mask is False."""
        self.values((mask, arguments, otherwise))
        counter = Expression(self, COUNTER, (mask * work.length,), np.dtype(np.int64), ())
        totals = map_leaves(
            lambda term: Expression(self, TOTAL, (term,), term.dtype, mask.shape),
            work.term(counter, *arguments),
        )
        found = map_leaves(partial(apply, "where", mask), work.finish(totals), otherwise)
        self.values(found)  # A kernel has room for one loop.
        return found

    def owns(self, value: object) -> bool:
        return type(value) is Expression

    def holding(self, array: Array | None) -> Backend:
        return self if array is None else array.backend

    def devices(self) -> list[str]:
        return self.home.devices()

    def to_host(self, array: Array) -> np.ndarray:
        raise TypeError("A kernel cannot read the host.")

    def to_device(self, values: Any) -> Array:
        return self.stored(self.home.to_device(values))

    def arange(self, count: int) -> Array:
        return self.stored(self.home.arange(count))

    def normal_cdf(self, z: Array) -> Array:
        return self.call(self.home.normal_cdf, z)

    def normal_quantile(self, p: Array) -> Array:
        return self.call(self.home.normal_quantile, p)
