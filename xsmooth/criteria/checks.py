"""Checks that the error criteria share."""

from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.labels import paired
from xsmooth.inputs.placement import Placement, check_finite
from xsmooth_backends import Array


def aligned(place: Placement, least: int, **named: Any) -> list[Array]:
    """The arguments as finite float64 arrays whose last axes have one length."""
    arrays = {
        name: place.floats(name, values)
        for name, values in zip(named, paired(**named), strict=True)
    }
    if len({array.shape[-1:] for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {tuple(array.shape)}" for name, array in arrays.items())
        raise InputError(
            f"{' and '.join(arrays)} must have the same number of points on their last axis; "
            f"got {shapes}."
        )
    for name, array in arrays.items():
        if array.ndim == 0 or array.shape[-1] < least or 0 in array.shape:
            points = "1 point" if least == 1 else f"{least} points"
            raise InputError(
                f"{name} must have at least {points} on its last axis, "
                f"and no empty axis; got the shape {tuple(array.shape)}."
            )
        check_finite(name, array)
    return list(arrays.values())


def observations(place: Placement, **named: Any) -> list[Array]:
    """`aligned`, for data. A column of them would pass for a batch of single points."""
    arrays = aligned(place, 1, **named)
    for name, array in zip(named, arrays, strict=True):
        if array.shape[-1] == 1 < prod(array.shape):
            raise InputError(
                f"{name} has the shape {tuple(array.shape)}, but observations go along the last "
                "axis. Flatten a column with .ravel()."
            )
    return arrays


def check_grid(grid: Array, most: int | None = None) -> None:
    if not np.all(np.diff(to_host(grid)) > 0):
        raise InputError("grid must be strictly increasing. Sort it, and the curves with it.")
    if most is not None and grid.shape[-1] > most:
        raise InputError(
            f"grid may have at most {most:,} points for a visual distance; "
            f"got {grid.shape[-1]:,}. Use a coarser grid."
        )
