"""An elementwise function as one Numba loop, traced once for each kind of arguments."""

import hashlib
from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any, TypeVar

import numba
import numpy as np

from xsmooth_backends.base import Backend
from xsmooth_backends.fusion.deferring import Deferring
from xsmooth_backends.fusion.expression import STORED, Expression, common_shape
from xsmooth_backends.fusion.program import NUMBER, PARAMETERS, TABLE, Program, formula, program_of
from xsmooth_backends.trees import leaves_of, map_leaves, with_leaves

#: Division by zero gives NumPy's infinities, and other threads may run meanwhile.
_SETTINGS = {"cache": True, "nogil": True, "error_model": "numpy"}
Function = TypeVar("Function")


def jit(*signature: Any, **options: Any) -> Callable[[Function], Function]:
    return numba.njit(*signature, **_SETTINGS, **options)


def readable(dtype: str, axes: int) -> Any:
    """Numba's type for any contiguous array, so that a read-only one compiles nothing new."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C", readonly=True)


def _source(program: Program, columns: tuple[bool, ...]) -> str:
    """Every array is ``(1 or rows, m)``, or ``(1 or rows, 1)`` where ``columns`` says so."""
    names, each_row, each_element = [], [], []
    for (name, step), is_column in zip(program.parameters, columns, strict=True):
        names.append(name if step.operation in (TABLE, NUMBER) else f"all_{name}")
        row = f"all_{name}[min(row, len(all_{name}) - 1)]"
        if is_column:
            each_row.append(f"{name} = {row}[0]")
        elif names[-1] != name:
            each_row.append(f"row_{name} = {row}")
            each_element.append(f"{name} = row_{name}[place]")
    for k, step in enumerate(program.steps):
        if step.operation not in PARAMETERS:
            each_element.append(f"v{k} = {formula(program, step, 'python')}")
    for place, k in enumerate(program.results):
        names.append(f"out{place}")
        each_element.append(f"out{place}[row, place] = v{k}")
    lines = [f"({', '.join(names)}):", " for row in range(out0.shape[0]):"]
    lines += [f"  {line}" for line in (*each_row, "for place in range(out0.shape[1]):")]
    return "\n".join(lines + [f"   {line}" for line in each_element])


@cache
def _loop(program: Program, columns: tuple[bool, ...]) -> Any:
    types = [
        numba.from_dtype(np.dtype(step.dtype))
        if step.operation == NUMBER
        else readable(step.dtype, 1 if step.operation == TABLE else 2)
        for _, step in program.parameters
    ]
    types += [numba.from_dtype(np.dtype(program.steps[k].dtype))[:, ::1] for k in program.results]
    source = _source(program, columns)
    # Numba keeps a compilation on disk under the function's file and name.
    name = "loop_" + hashlib.sha256(f"{source}{types}".encode()).hexdigest()[:24]
    scope = {"np": np, "__name__": __name__}
    exec(compile(f"def {name}{source}", __file__, "exec"), scope)
    return jit(numba.void(*types))(scope[name])


class _Trace:
    """What a function does to leaves of these kinds: dtypes for arrays, and numbers as they are."""

    def __init__(self, function: Callable[..., Any], tracer: Deferring, kinds: Any, static: Any):
        stand_ins = [
            Expression(tracer, STORED, (place,), kind, ()) if isinstance(kind, np.dtype) else kind
            for place, kind in enumerate(leaves_of(kinds))
        ]
        self._results = function(*with_leaves(kinds, stand_ins), **dict(static))
        self._program, self._arguments = program_of(leaves_of(self._results))
        steps = [step for _, step in self._program.parameters]
        self._tables = [k for k, step in enumerate(steps) if step.operation == TABLE]
        self._elements = [k for k, s in enumerate(steps) if s.operation not in (TABLE, NUMBER)]
        self._dtypes = [each.dtype for each in leaves_of(self._results)]
        self._loops: dict[tuple[bool, ...], Any] = {}

    def run(self, leaves: list[Any]) -> Any:
        arguments, columns = self._arguments.copy(), [False] * len(self._arguments)
        shape = common_shape(*{leaves[arguments[k]].shape for k in self._elements})
        rows, size = prod(shape[:-1]), prod(shape[-1:])
        for k in self._tables:
            arguments[k] = np.ascontiguousarray(leaves[arguments[k]])
        for k in self._elements:
            arguments[k] = array = _as_rows(leaves[arguments[k]], shape)
            columns[k] = array.shape[1] < size
        if (key := tuple(columns)) not in self._loops:
            self._loops[key] = _loop(self._program, key)
        results = [np.empty((rows, size), dtype) for dtype in self._dtypes]
        self._loops[key](*arguments, *results)
        return with_leaves(self._results, (each.reshape(shape) for each in results))


def _as_rows(array: Any, shape: tuple[int, ...]) -> np.ndarray:
    if array.ndim != 2 or len(shape) != 2:
        size = prod(array.shape[-1:])
        spread = array if array.size == size else np.broadcast_to(array, (*shape[:-1], size))
        array = np.reshape(spread, (-1, size))
    return np.ascontiguousarray(array)


def _kind(leaf: Any) -> Any:
    return getattr(leaf, "dtype", leaf)


@cache
def as_loop(function: Callable[..., Any], home: Backend) -> Callable[..., Any]:
    traces: dict[Any, _Trace] = {}
    tracer = Deferring(home)

    def run(*arguments: Any, **static: Any) -> Any:
        if (key := (map_leaves(_kind, arguments), tuple(static.items()))) not in traces:
            traces[key] = _Trace(function, tracer, *key)
        return traces[key].run(leaves_of(arguments))

    return run
