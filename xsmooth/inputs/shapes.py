"""Batch axes: they broadcast, and are flattened into rows."""

from collections.abc import Mapping
from math import prod

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, copied
from xsmooth_backends import Array, namespace

Shape = tuple[int, ...]


def common_batch(batches: Mapping[str, Shape]) -> Shape:
    """The shape to which the arguments' leading axes broadcast."""
    try:
        batch = np.broadcast_shapes(*batches.values())
    except ValueError:
        listed = ", ".join(f"{name}'s batch is {tuple(each)}" for name, each in batches.items())
        raise InputError(f"The leading axes must broadcast together, but {listed}.") from None
    if 0 in batch:
        raise InputError(f"The batch is empty: its shape is {batch}, so it holds no data set.")
    return batch


def batch_of(**arrays: Array) -> Shape:
    """`common_batch` of all axes but the last."""
    return common_batch({name: array.shape[:-1] for name, array in arrays.items()})


def every_row(array: Array, batch: Shape, axes: int = 1) -> Array:
    """A row for each member of ``batch``, followed by the array's last ``axes``."""
    last = tuple(array.shape[-axes:])
    return namespace(array).reshape(broadcast(array, batch + last), (-1, *last))


def shared_rows(array: Array, batch: Shape, axes: int = 1) -> Array:
    """Like `every_row`, but a lone row stays one."""
    own = tuple(array.shape[:-axes])
    return every_row(array, own if prod(own) == 1 else batch, axes)


def repeat_rows(array: Array, count: int) -> Array:
    """A copy in which each row is repeated, to make ``count`` in all."""
    each = every_row(array[:, None, ...], (array.shape[0], count // array.shape[0]), array.ndim - 1)
    return copied(each)
