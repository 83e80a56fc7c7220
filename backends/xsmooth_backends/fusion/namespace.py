"""The Array API for expressions."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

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


def _sum(array: Expression, *, axis: Any = None, keepdims: bool = False) -> Array:
    if array.operation == STORED or array.dtype != np.float64:
        return _in_library("sum", array, axis=axis, keepdims=keepdims)
    return array.backend.summed(array, axis, keepdims)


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


NAMESPACE = _Namespace(
    path="",
    fft=_Namespace(path="fft."),
    linalg=_Namespace(path="linalg."),
    astype=_astype,
    broadcast_to=_broadcast_to,
    broadcast_arrays=_broadcast_arrays,
    concat=_concat,
    stack=_stack,
    sum=_sum,
    vecdot=lambda left, right: _sum(left * right, axis=-1),
    full_like=_full_like,
    zeros_like=partial(_full_like, fill_value=0),
    ones_like=partial(_full_like, fill_value=1),
    **{name: partial(apply, name) for name in NAMES},
    **{name: getattr(np, name) for name in ("inf", "nan", "isdtype", "int8", *DTYPES.values())},
)
