"""Array API helpers, and the decorators that mark a kernel."""

from collections.abc import Callable
from functools import wraps
from math import prod
from typing import Any, ParamSpec, TypeVar

import numpy as np

from xsmooth_backends import Array, Backend, backend_of, namespace
from xsmooth_backends.trees import BRANCHES, Tree, leaves_of, map_leaves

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
        while isinstance(first, BRANCHES):
            first = first[0]
        return backend_of(first).compile(function)(*args, **kwargs)

    return run


def elementwise(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a kernel that reads no shape, and holds only elementwise calls and gathers.

    A backend may make one loop of it. All its results then have its arguments' common shape.
    """
    vars(function)["kind"] = "elementwise"
    return compiled(function)


def primitive(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a kernel that holds no statistics. A backend may have a fused form of that name."""
    vars(function)["kind"] = "primitive"
    return compiled(function)


def to_host(array: Array) -> np.ndarray:
    return backend_of(array).to_host(array)


def to_host_together(tree: Tree, backend: Backend) -> Tree:
    """With the backend's arrays on the host. From a GPU, one copy brings them all."""
    if backend.on_host:
        return tree
    arrays = [each for each in leaves_of(tree) if backend.owns(each)]
    if not backend.on_gpu or len(arrays) < 2:
        return map_leaves(lambda each: backend.to_host(each) if backend.owns(each) else each, tree)
    ends = np.cumsum([prod(each.shape) for each in arrays])
    pieces = iter(np.split(backend.to_host(_packed(arrays)), ends))

    def unpack(leaf: Any) -> Any:
        if not backend.owns(leaf):
            return leaf
        is_float = backend.xp.isdtype(leaf.dtype, "real floating")
        return next(pieces).reshape(leaf.shape).astype(np.float64 if is_float else np.int64)

    return map_leaves(unpack, tree)


@compiled
def _packed(arrays: list[Array]) -> Array:
    xp = namespace(arrays[0])
    return xp.concat([floats(xp.reshape(each, (-1,))) for each in arrays])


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
