"""The Array API for expressions."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from xsmooth_backends.base import Array
from xsmooth_backends.fusion.expression import (
    DTYPES,
    STORED,
    Expression,
    Shape,
    apply,
    common_shape,
)
from xsmooth_backends.fusion.operations import NAMES
from xsmooth_backends.trees import leaves_of


def _astype(array: Expression, dtype: Any, copy: bool = True) -> Array:
    if dtype == array.dtype:
        return array
    if array.dtype not in DTYPES or np.dtype(dtype) not in DTYPES:
        return _in_library("astype", array, dtype)
    return Expression(array.backend, "astype", (array,), np.dtype(dtype), array.shape)


def _full_like(array: Expression, fill_value: Any, dtype: Any = None) -> Array:
    dtype = np.dtype(dtype or array.dtype)
    return Expression(array.backend, "astype", (fill_value,), dtype, array.shape)


def _broadcast_to(array: Expression, shape: Shape) -> Array:
    if array.operation == STORED:
        return _in_library("broadcast_to", array, shape)
    return Expression(array.backend, "astype", (array,), array.dtype, tuple(shape))


def _broadcast_arrays(*arrays: Expression) -> list[Array]:
    shape = common_shape(*(each.shape for each in arrays))
    return [each if each.shape == shape else _broadcast_to(each, shape) for each in arrays]


def _combined(
    name: str, operation: str, array: Expression, *, axis: Any = None, keepdims: bool = False
) -> Array:
    if array.dtype not in DTYPES or 0 in array.shape or not array.shape:
        return _in_library(name, array, axis=axis, keepdims=keepdims)
    if name in ("any", "all"):
        array = _astype(array, np.dtype(bool))
    elif name == "sum" and array.dtype != np.float64:
        array = _astype(array, np.dtype(np.int64))
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim)
    for each in sorted(axes, reverse=True):
        array = array.backend.combined(operation, array, each, keepdims)
    return array


_COMBINATIONS = {"sum": "add", "min": "minimum", "max": "maximum"}
_COMBINATIONS |= {"all": "minimum", "any": "maximum"}


def _mean(array: Expression, *, axis: int, keepdims: bool = False) -> Array:
    return NAMESPACE.sum(array, axis=axis, keepdims=keepdims) / array.shape[axis]


def _place_of(extreme: str, array: Expression, *, axis: int, keepdims: bool = False) -> Array:
    """The first place that holds it, or a NaN."""
    array.backend.values(array)  # Both passes read it.
    size, after = array.shape[axis], array.ndim - 1 - axis % array.ndim
    places = array.backend.arange(size)[(..., *[None] * after)]
    found = (array == getattr(NAMESPACE, extreme)(array, axis=axis, keepdims=True)) | (
        array != array
    )
    return NAMESPACE.min(apply("where", found, places, size), axis=axis, keepdims=keepdims)


def _concat(arrays: Sequence[Expression], *, axis: int = 0) -> Array:
    if any(each.dtype not in DTYPES for each in arrays):
        return _in_library("concat", arrays, axis=axis)
    return arrays[0].backend.joined(arrays, axis % arrays[0].ndim, stacked=False)


def _stack(arrays: Sequence[Expression], *, axis: int = 0) -> Array:
    return arrays[0].backend.joined(arrays, axis % (arrays[0].ndim + 1), stacked=True)


def _in_library(name: str, *arguments: Any, **options: Any) -> Any:
    backend = next(each for each in leaves_of(arguments) if type(each) is Expression).backend
    return backend.call(attrgetter(name)(backend.home.xp), *arguments, **options)


class _Namespace(SimpleNamespace):
    """Any function that it does not hold is the library's own, and needs its arguments' values."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(_in_library, self.path + name)


NAMESPACE: Any = _Namespace(
    path="",
    fft=_Namespace(path="fft."),
    linalg=_Namespace(path="linalg."),
    astype=_astype,
    broadcast_to=_broadcast_to,
    broadcast_arrays=_broadcast_arrays,
    concat=_concat,
    stack=_stack,
    mean=_mean,
    argmin=partial(_place_of, "min"),
    argmax=partial(_place_of, "max"),
    count_nonzero=lambda array, **options: NAMESPACE.sum(array != 0, **options),
    vecdot=lambda left, right: NAMESPACE.sum(left * right, axis=-1),
    full_like=_full_like,
    zeros_like=partial(_full_like, fill_value=0),
    ones_like=partial(_full_like, fill_value=1),
    **{name: partial(_combined, name, operation) for name, operation in _COMBINATIONS.items()},
    **{name: partial(apply, name) for name in NAMES},
    **{name: getattr(np, name) for name in ("inf", "nan", "isdtype", "int8", *DTYPES.values())},
)
