"""From a quick fit with pending points to the finished curve."""

from collections.abc import Callable
from functools import reduce
from math import factorial
from operator import or_

import numpy as np

from xsmooth.numerics.arrays import compiled, namespace, to_host
from xsmooth.numerics.batches import column, map_leaves, padded
from xsmooth.smoothers.gaps import fill_in, near_data, survey
from xsmooth.smoothers.local import Curve, Local, as_curve
from xsmooth.smoothers.sample import Sample, Scaling
from xsmooth.smoothers.status import POINT_MEANINGS, Status
from xsmooth_backends import Array, backend_of

#: Fits row ``rows[i]`` at ``at[i]`` by direct sums; both are on the host.
Direct = Callable[[np.ndarray, np.ndarray], Curve]


def complete(
    sample: Sample,
    bandwidth: np.ndarray,
    at: Array,
    fit: Local,
    curve: Curve,
    pending: Array,
    direct: Direct,
) -> Curve:
    """Fit the pending points directly, bridge gaps, and return to the units of x and y."""
    around = survey(sample, bandwidth, at, fit.kernel)
    if pending is not None:
        curve = _refit(curve, near_data(pending, around), at, direct)

    def fit_at(ends: Array) -> Curve:
        return _refit(curve, around.in_gap, ends, direct)

    curve = fill_in(curve, at, around, None if fit.derivative else fit_at)
    factor = factorial(fit.derivative) / sample.extent.unit(bandwidth) ** fit.derivative
    return _restore_units(curve, sample.scaling, column(factor, at), level=fit.derivative == 0)


def _refit(curve: Curve, mask: Array, at: Array, direct: Direct) -> Curve:
    """Replace the masked entries by direct fits at ``at``, fitting a repeated point once."""
    backend = backend_of(at)
    if not to_host(_any(mask)):
        return curve
    shape = curve.values.shape
    rows, columns = np.nonzero(np.broadcast_to(to_host(mask), shape))
    points = np.broadcast_to(to_host(at), shape)[rows, columns]
    distinct, source = np.unique(rows + 1j * points, return_inverse=True)
    fitted = direct(distinct.real.astype(np.int64), distinct.imag)
    return _patch(curve, mask, fitted, backend.to_device(padded(source, backend)))


@compiled
def _any(mask: Array) -> Array:
    return namespace(mask).any(mask)


@compiled
def _patch(curve: Curve, mask: Array, fitted: Curve, source: Array) -> Curve:
    backend = backend_of(mask)
    xp = backend.xp
    flat_mask = xp.reshape(xp.broadcast_to(mask, curve.values.shape), (-1,))
    rank = xp.maximum(xp.cumulative_sum(xp.astype(flat_mask, xp.int64)) - 1, 0)
    index = xp.reshape(backend.gather(source, rank), curve.values.shape)
    return map_leaves(
        lambda old, new: xp.where(mask, backend.gather(new[:, 0], index), old), curve, fitted
    )


@compiled
def all_pending(at: Array, per_row: Array, *, fit: Local) -> tuple[Curve, Array]:
    xp = namespace(at)
    zeros = xp.zeros_like(at + per_row)
    return as_curve(zeros, zeros, zeros, fit), zeros == 0


@compiled
def _restore_units(curve: Curve, scaling: Scaling, factor: Array, *, level: bool) -> Curve:
    values = curve.values * (scaling.scale * factor)
    return curve._replace(
        values=values + scaling.centre if level else values,
        variance=None if curve.variance is None else curve.variance * factor**2,
    )


@compiled
def _combine_flags(status: Array, flags: Array) -> Array:
    return status | flags


def add_status(curve: Curve, flags: np.ndarray) -> Curve:
    """Mark every point of each row with that row's ``flags``."""
    if not flags.any():
        return curve
    own_flags = column(flags.astype(np.int16), curve.status)
    return curve._replace(status=_combine_flags(curve.status, own_flags))


def flags_by_row(curve: Curve) -> np.ndarray:
    """Every flag that each row has at any point."""
    return to_host(_any_flags(curve.status))


@compiled
def _any_flags(status: Array) -> Array:
    xp = namespace(status)
    flags = (*POINT_MEANINGS, Status.COARSE_BINS)
    return reduce(or_, (xp.max(status & int(flag), axis=1) for flag in flags))
