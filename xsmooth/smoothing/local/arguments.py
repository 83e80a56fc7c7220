"""The arguments of `local_polynomial`, laid out in rows without reading any array on a device."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import broadcast
from xsmooth.execution.blocks import join_columns, spans, take_columns
from xsmooth.inputs.axis import Axis, axis_of
from xsmooth.inputs.labels import paired
from xsmooth.inputs.observations import check_lengths
from xsmooth.inputs.placement import (
    Placement,
    check_finite,
    host_floats,
    on_device,
    placed,
)
from xsmooth.inputs.point_set import Points
from xsmooth.inputs.shapes import Shape, batch_of, shared_rows
from xsmooth_backends import Array, load_backend

HIGHEST_DEGREE = 5
#: Where a loop over blocks is unrolled by tracing, blocks must be few.
_LEAST_TRACED_BLOCK = 2**24


def check_powers(degree: int, derivative: int) -> None:
    check_integer("degree", degree, 0, HIGHEST_DEGREE)
    if check_integer("derivative", derivative, 0) > degree:
        raise InputError(
            f"derivative={derivative} needs a polynomial of at least that degree; got "
            f"degree={degree}. degree={derivative + 1} is the usual choice."
        )


def at_each_point(
    estimate: Callable[[Points, Array, Array], Array],
    x: Any,
    y: Any,
    at: Any,
    bandwidth: Any,
    weights: Any,
    derivative: int,
) -> Array:
    """``estimate(points, at, bandwidth)`` in blocks of bounded size, in the caller's shape."""
    x, y, weights = paired(x=x, y=y, weights=weights)
    if not (on_device(x) or on_device(at)) and type(axis := axis_of(x)) is Axis and axis.origin:
        host = Placement(load_backend("numpy"))
        x, at = axis.positions(host, "x", x), axis.positions(host, "at", at)
    given = {"x": x, "y": y, "at": at, "bandwidth": bandwidth}
    given |= {} if weights is None else {"weights": weights}
    with placed(*given.values()) as place:
        backend, xp = place.backend, place.backend.xp
        arrays = {name: _checked(place, name, values) for name, values in given.items()}
        check_lengths({name: arrays[name] for name in ("x", "y", "weights") if name in arrays}, 1)
        last = _result_axis(arrays["at"].shape[-1:], arrays["bandwidth"].shape[-1:])
        batch, size = batch_of(**arrays), prod(last)
        x, y, at, bandwidth, *rest = (
            shared_rows(each if each.ndim else each[None], batch) for each in arrays.values()
        )
        at, bandwidth = (broadcast(each, (each.shape[0], size)) for each in (at, bandwidth))
        # The estimate follows a shift of y and ignores the weights' scale, so neither costs digits.
        weights = rest[0] if rest else xp.ones_like(x[:1, :])
        total = xp.sum(backend.without_gradient(weights), axis=1, keepdims=True)
        weights = weights / xp.where(total > 0, total, 1.0)
        level = backend.without_gradient(xp.sum(weights * y, axis=1, keepdims=True))
        points = Points(x, weights * (y - level), weights)
        block = max(backend.block_size, _LEAST_TRACED_BLOCK * backend.compiles)
        rows = max(each.shape[0] for each in (x, at, bandwidth))
        blocks = spans(size, block // (rows * x.shape[1]))
        values = join_columns([estimate(points, *take_columns((at, bandwidth), s)) for s in blocks])
        return place.scalar_or_array(
            xp.reshape(values if derivative else values + level, batch + last)
        )


def _checked(place: Placement, name: str, values: Any) -> Array:
    if not on_device(values):
        values = host_floats(name, values)
        check_finite(name, values)
        if name == "bandwidth" and np.any(values <= 0):
            raise InputError(f"bandwidth must be positive; got {values.min():g}.")
        if name == "weights" and np.any(values < 0):
            raise InputError(f"weights must not be negative; got {values.min():g}.")
    return place.floats(name, values, gradient=True)


def _result_axis(at: Shape, bandwidth: Shape) -> Shape:
    lengths = {*at, *bandwidth}
    if len(lengths - {1}) > 1 or 0 in lengths:
        raise InputError(
            f"bandwidth must broadcast against at least one point; got last axes of "
            f"{tuple(bandwidth)} and {tuple(at)}. One for each data set has the shape (..., 1)."
        )
    return (max(lengths),) if lengths else ()
