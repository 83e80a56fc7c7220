"""Array API helpers, and the decorator that marks a kernel."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from xsmooth_backends import Array, backend_of, namespace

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


def to_host(array: Array) -> np.ndarray:
    return backend_of(array).to_host(array)


def constant(values: Any, like: Array) -> Array:
    """Host ``values`` on the device of ``like``."""
    return backend_of(like).to_device(values)


def indices(count: int, like: Array) -> Array:
    """0 to ``count - 1`` as int64, on the device of ``like``."""
    return backend_of(like).arange(count)


def floats(array: Array) -> Array:
    xp = namespace(array)
    return xp.astype(array, xp.float64, copy=False)


def copied(array: Array) -> Array:
    return namespace(array).asarray(array, copy=True)


def clamp(array: Array, least: Any, most: Any) -> Array:
    """Like ``clip``, which array-api-compat builds from slow masks."""
    xp = namespace(array)
    return xp.minimum(xp.maximum(array, least), most)


def broadcast(array: Array, shape: tuple[int, ...]) -> Array:
    return array if array.shape == shape else namespace(array).broadcast_to(array, shape)
