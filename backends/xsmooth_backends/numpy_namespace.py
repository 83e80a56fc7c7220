"""NumPy's Array API, less the Python wrappers that outlast the work on a small array."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import array_api_compat.numpy as standard
import numpy as np

from xsmooth_backends.base import amended


def _broadcast_arrays(*arrays: Any) -> Sequence[Any]:
    return arrays if len({each.shape for each in arrays}) == 1 else np.broadcast_arrays(*arrays)


def _stack(arrays: Sequence[Any], /, *, axis: int = 0) -> Any:
    place = (
        (..., None) + (slice(None),) * (-1 - axis) if axis < 0 else (slice(None),) * axis + (None,)
    )
    return np.concatenate([each[place] for each in arrays], axis)


def _unstack(array: Any, /, *, axis: int = 0) -> tuple[Any, ...]:
    before = (slice(None),) * (axis % array.ndim)
    return tuple([array[(*before, k)] for k in range(array.shape[axis])])


def _cumulative_sum(array: Any, /, *, axis: int = 0, include_initial: bool = False) -> Any:
    if not include_initial:
        return array.cumsum(axis)
    shape, dtype = list(array.shape), np.result_type(array, np.int64)
    shape[axis] += 1
    sums = np.zeros(shape, dtype)
    array.cumsum(axis, out=sums[(*[slice(None)] * (axis % array.ndim), slice(1, None))])
    return sums


NAMESPACE = amended(
    standard,
    sum=partial(np.add.reduce, axis=None),
    min=partial(np.minimum.reduce, axis=None),
    max=partial(np.maximum.reduce, axis=None),
    any=partial(np.logical_or.reduce, axis=None),
    all=partial(np.logical_and.reduce, axis=None),
    astype=lambda array, dtype, /, *, copy=True, device=None: array.astype(dtype, copy=copy),
    reshape=lambda array, /, shape, *, copy=None: array.reshape(shape, copy=copy),
    broadcast_arrays=_broadcast_arrays,
    cumulative_sum=_cumulative_sum,
    take=lambda array, index, /, *, axis=None: array.take(index, axis),
    concat=np.concatenate,
    stack=_stack,
    unstack=_unstack,
    vecdot=np.vecdot,
)
