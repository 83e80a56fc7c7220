"""How a GPU's threads share a program's elements, and where in each array they find them."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from xsmooth_backends.fusion.cuda_source import STORE, text_of
from xsmooth_backends.fusion.expression import Shape
from xsmooth_backends.fusion.program import ELEMENT, NUMBER, TABLE, Program

THREADS_IN_BLOCK, _WARP = 256, 32
#: Enough threads to fill the largest card, and the fewest terms that are worth splitting off.
_FULL_CARD, _LEAST_TERMS = 2**18, 32
#: Fewer axes are filled up to this, so that one kernel serves a curve and a batch.
_LEAST_AXES = 3
#: Indices below this fit 32 bits, which a GPU divides several times as fast.
_NARROW = 2**31


class Launch(NamedTuple):
    program: Program
    #: Of the elements that the program computes.
    shape: Shape
    ending: str = STORE
    #: Along which they are combined, if they are.
    axis: int | None = None


class LaunchPlan(NamedTuple):
    text: str
    blocks: int
    #: The kernel's last argument.
    layout: np.ndarray


@lru_cache(2**12)
def sharing(shape: Shape, axis: int) -> tuple[int, int]:
    """The parts into which that axis is split, and the lanes of a warp that share each part.

    With several parts, a second launch must combine their results.
    """
    length, adjacent = shape[axis], prod(shape[axis + 1 :]) == 1
    lanes = min(1 << (length // 8).bit_length(), _WARP) if adjacent else 1
    threads = prod(shape) // length * lanes
    return max(min(_FULL_CARD // threads, length // (lanes * _LEAST_TERMS)), 1), lanes


def plan_of(launch: Launch, arguments: Sequence[Any]) -> LaunchPlan:
    """``arguments`` are those of the program's parameters, and then the arrays for its results."""
    return _plan(launch, *[(each.shape, each.strides, each.itemsize) for each in arguments])


@lru_cache(2**13)
def _plan(launch: Launch, *views: tuple[Shape, Shape, int]) -> LaunchPlan:
    program, shape, ending, axis = launch
    roles = [step.operation for _, step in program.parameters]
    roles += [ELEMENT if ending == STORE else TABLE] * (len(views) - len(roles))
    arrays = [(role, *view) for role, view in zip(roles, views, strict=True) if role != NUMBER]
    # In elements, with a row for each array; 0 where it is broadcast.
    steps = np.zeros((len(arrays), len(shape)), np.int64)
    for row, (role, own, strides, itemsize) in zip(steps, arrays, strict=True):
        if role == ELEMENT and own:
            row[-len(own) :] = np.array(strides) // itemsize * (np.array(own) > 1)

    sizes, columns = _merged([(n, steps[:, a]) for a, n in enumerate(shape) if a != axis], steps)
    table = np.column_stack([*columns, columns[0] if axis is None else steps[:, axis]])
    for row, (role, own, strides, itemsize) in zip(table, arrays, strict=True):
        if role == TABLE:
            row[:2] = strides[-1] // itemsize, prod(own)
    parts, lanes, length = (1, 1, 1) if axis is None else (*sharing(shape, axis), shape[axis])
    threads = prod(sizes) * parts * lanes
    spans = (np.dot(own, np.abs(strides)) // itemsize for _, own, strides, itemsize in arrays)
    integer, dtype = (
        ("int", "u4") if max(threads, length, *spans) < _NARROW else ("long long", "u8")
    )
    numbers = np.array([prod(sizes), parts, lanes, length, *sizes, *table.flat]).astype(dtype)
    layout = numbers.view([("numbers", dtype, numbers.shape)])
    return LaunchPlan(
        text_of(program, ending, len(sizes), integer), -(-threads // THREADS_IN_BLOCK), layout
    )


def _merged(axes: list[tuple[int, np.ndarray]], steps: np.ndarray) -> tuple[list[int], list[Any]]:
    """The sizes and steps of those axes, with neighbours joined where every array allows it."""
    sizes, columns = list[int](), list[Any]()
    for size, column in axes:
        if sizes and np.array_equal(columns[-1], column * size):
            sizes[-1], columns[-1] = sizes[-1] * size, column
        elif size != 1:
            sizes.append(size)
            columns.append(column)
    spare = max(_LEAST_AXES - len(sizes), 0)
    return [1] * spare + sizes, [np.zeros(len(steps), np.int64)] * spare + columns
