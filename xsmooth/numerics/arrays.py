"""Array API helpers, and the decorator that marks a kernel."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import array_api_extra as xpx
import numpy as np

from xsmooth_backends import Array, backend_of

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a pure array function, which its first argument's backend may compile.

    Positional arguments are arrays, None or tuples of them. Keyword-only arguments are hashable
    and static. The body has no mutation, data-dependent shape or host transfer.
    """

    @wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        first = args[0]
        while isinstance(first, tuple | list):
            first = first[0]
        return backend_of(first).compile(function)(*args, **kwargs)

    return run


def namespace(array: Array) -> Any:
    return backend_of(array).xp


def to_host(array: Array) -> np.ndarray:
    return backend_of(array).to_host(array)


def constant(values: Any, like: Array) -> Array:
    """Host ``values`` on the device of ``like``."""
    return backend_of(like).to_device(values)


def indices(count: int, like: Array) -> Array:
    """0 to ``count - 1`` as int64, on the device of ``like``."""
    backend = backend_of(like)
    return backend.xp.arange(count, dtype=backend.xp.int64, device=backend.device)


def floats(array: Array) -> Array:
    xp = namespace(array)
    return xp.astype(array, xp.float64, copy=False)


def clamp(array: Array, least: Any, most: Any) -> Array:
    """Like ``clip``, which array-api-compat builds from slow masks."""
    xp = namespace(array)
    return xp.minimum(xp.maximum(array, least), most)


def broadcast(array: Array, shape: tuple[int, ...]) -> Array:
    return array if array.shape == shape else namespace(array).broadcast_to(array, shape)


def flat_index(index: Array, size: int) -> Array:
    """Positions ``(rows, ...)`` within rows of length ``size``, as positions in their ravel."""
    rows = index.shape[0]
    if rows == 1:
        return index
    starts = indices(rows, index) * size
    return index + namespace(index).reshape(starts, (rows,) + (1,) * (index.ndim - 1))


def take_in_rows(table: Array, index: Array) -> Array:
    """``table[r, index[r, ...]]``, where either may have one row that serves all."""
    backend = backend_of(table)
    xp = backend.xp
    rows, size = table.shape
    if index.shape[0] < rows:
        return xp.reshape(
            xp.take(table, xp.reshape(index, (-1,)), axis=1), (rows, *index.shape[1:])
        )
    return backend.gather(xp.reshape(table, (-1,)), flat_index(index, size) if rows > 1 else index)


def add_in_rows(index: Array, values: Array, size: int) -> Array:
    """Sum ``values (rows, ...)`` into the slots ``index`` of their row, giving ``(rows, size)``."""
    backend = backend_of(values)
    xp = backend.xp
    if index.shape != values.shape:
        index, values = xp.broadcast_arrays(index, values)
    rows = values.shape[0]
    slots = xp.reshape(flat_index(index, size), (-1,))
    totals = backend.scatter_add(slots, xp.reshape(values, (-1,)), rows * size)
    return xp.reshape(totals, (rows, size))


def search_in_rows(ordered: Array, values: Array, side: str = "left") -> Array:
    """``searchsorted`` of ``values (rows, m)`` in ``ordered (rows, n)``; one row serves all."""
    xp = namespace(ordered)
    if ordered.shape[0] == 1:
        found = xp.searchsorted(ordered[0, :], xp.reshape(values, (-1,)), side=side)
        return xp.reshape(xp.astype(found, xp.int64, copy=False), values.shape)
    values = xp.broadcast_to(values, (ordered.shape[0], values.shape[1]))
    found = xpx.searchsorted(ordered, values, side=side, xp=xp)  # type: ignore[arg-type]
    return xp.astype(found, xp.int64, copy=False)


def power_of_two(size: float) -> int:
    """The least power of two that is at least ``size``."""
    return 1 << max(int(np.ceil(size)) - 1, 0).bit_length()


def spans(total: int, step: int) -> list[slice]:
    """Consecutive slices of at most ``step`` items that cover ``total`` items."""
    step = max(step, 1)
    return [slice(start, min(start + step, total)) for start in range(0, total, step)]
