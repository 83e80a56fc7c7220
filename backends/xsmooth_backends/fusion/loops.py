"""An elementwise function as one Numba loop, traced once for each kind of arguments."""

import hashlib
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import compress
from math import prod
from typing import Any

import numba
import numpy as np

from xsmooth_backends.base import Backend
from xsmooth_backends.fusion.deferring import Deferring
from xsmooth_backends.fusion.expression import STORED, Expression, Shape, common_shape
from xsmooth_backends.fusion.program import NUMBER, PARAMETERS, TABLE, Program, formula, program_of
from xsmooth_backends.numba_compiling import jit
from xsmooth_backends.trees import BRANCHES, leaves_of, map_leaves, with_leaves


def _readable(dtype: str, axes: int) -> Any:
    """Numba's type for any contiguous array, so that a read-only one compiles nothing new."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C", readonly=True)


def _source(program: Program, columns: frozenset[int], axes: int) -> str:
    """An array's last axis has length 1 if ``columns`` has its number. Any other axis may."""
    names, each_row, each_element = [], [], []
    outer = [f"i{axis}" for axis in range(axes - 1)]
    for number, (name, step) in enumerate(program.parameters):
        names.append(name if step.operation in (TABLE, NUMBER) else f"all_{name}")
        row = "".join(f"min({i}, all_{name}.shape[{axis}] - 1), " for axis, i in enumerate(outer))
        if number in columns:
            each_row.append(f"{name} = all_{name}[{row}0]")
        elif names[-1] != name:
            each_row.append(f"row_{name} = all_{name}[{row}]")
            each_element.append(f"{name} = row_{name}[place]")
    for k, step in enumerate(program.steps):
        if step.operation not in PARAMETERS:
            each_element.append(f"v{k} = {formula(program, step, 'python')}")
    for place, k in enumerate(program.results):
        names.append(f"out{place}")
        each_element.append(f"out{place}[{', '.join(outer)}, place] = v{k}")
    lines = [f"({', '.join(names)}):"]
    lines += [f"{' ' * (k + 1)}for {i} in range(out0.shape[{k}]):" for k, i in enumerate(outer)]
    lines += [" " * axes + line for line in (*each_row, "for place in range(out0.shape[-1]):")]
    return "\n".join(lines + [" " * (axes + 1) + line for line in each_element])


@cache
def _loop(program: Program, columns: frozenset[int], axes: int) -> Any:
    types = [
        numba.from_dtype(np.dtype(step.dtype))
        if step.operation == NUMBER
        else _readable(step.dtype, 1 if step.operation == TABLE else axes)
        for _, step in program.parameters
    ]
    types += [_readable(program.steps[k].dtype, axes).copy(readonly=False) for k in program.results]
    source = _source(program, columns, axes)
    # Numba keeps a compilation on disk under the function's file and name.
    name = "loop_" + hashlib.sha256(f"{source}{types}".encode()).hexdigest()[:24]
    scope: dict[str, Any] = {"np": np, "__name__": __name__}
    exec(compile(f"def {name}{source}", __file__, "exec"), scope)
    # Its entry point spares a search, on each call, for the version that suits the arguments.
    return jit(scope[name]).compile(tuple(types))


class _Trace:
    """What a function does to leaves of these kinds: dtypes for arrays, and numbers as they are."""

    def __init__(self, function: Callable[..., Any], tracer: Deferring, kinds: Any, static: Any):
        stand_ins = [
            Expression(tracer, STORED, (place,), kind, ()) if isinstance(kind, np.dtype) else kind
            for place, kind in enumerate(leaves_of(kinds))
        ]
        self._results = function(*with_leaves(kinds, stand_ins), **static)
        self._program, self._arguments = program_of(leaves_of(self._results))
        steps = [step for _, step in self._program.parameters]
        self._tables = [k for k, step in enumerate(steps) if step.operation == TABLE]
        self._elements = [k for k, s in enumerate(steps) if s.operation not in (TABLE, NUMBER)]
        self._sources = [self._arguments[k] for k in self._elements]
        self._dtypes = [each.dtype for each in leaves_of(self._results)]
        self._plan = lru_cache(64)(self._plan_for)

    def _plan_for(self, *shapes: Shape) -> tuple[Any, Shape, bool]:
        """The loop, its results' shape, and whether every array has the axes that it takes."""
        shape = common_shape(*shapes)
        axes = max(len(shape), 2)
        columns = (prod(each[-1:]) < prod(shape[-1:]) for each in shapes)
        loop = _loop(self._program, frozenset(compress(self._elements, columns)), axes)
        return loop, shape, all(len(each) == axes for each in shapes)

    def run(self, leaves: list[Any]) -> Any:
        arguments, arrays = self._arguments.copy(), [leaves[k] for k in self._sources]
        loop, shape, has_axes = self._plan(*[each.shape for each in arrays])
        outputs = results = [np.empty(shape, dtype) for dtype in self._dtypes]
        if not has_axes:
            arrays = [np.array(each, copy=None, ndmin=max(len(shape), 2)) for each in arrays]
            outputs = [np.atleast_2d(each) for each in results]
        for k, array in zip(self._elements, arrays, strict=True):
            arguments[k] = np.ascontiguousarray(array)
        for k in self._tables:
            arguments[k] = np.ascontiguousarray(leaves[arguments[k]])
        loop(*arguments, *outputs)
        return with_leaves(self._results, results)


def _kind(leaf: Any) -> Any:
    return getattr(leaf, "dtype", leaf)


def _flatten(branch: Any, leaves: list[Any], key: list[Any]) -> None:
    """One walk collects the leaves, and all that a trace depends on."""
    key += type(branch), len(branch)
    for each in branch:
        if isinstance(each, BRANCHES):
            _flatten(each, leaves, key)
        else:
            key.append(getattr(each, "dtype", each))
            if each is not None:
                leaves.append(each)


def as_loop(function: Callable[..., Any], home: Backend) -> Callable[..., Any]:
    traces: dict[Any, _Trace] = {}
    tracer = Deferring(home)

    def run(*arguments: Any, **static: Any) -> Any:
        leaves: list[Any] = []
        key: list[Any] = [*static.items()]
        _flatten(arguments, leaves, key)
        if (trace := traces.get(known := tuple(key))) is None:
            trace = traces[known] = _Trace(function, tracer, map_leaves(_kind, arguments), static)
        return trace.run(leaves)

    return run
