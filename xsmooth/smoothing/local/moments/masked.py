"""Exact fits from all the points of a small sample, at just the targets that a mask picks.

Nothing is read on the host, and no size depends on the mask.
"""

from dataclasses import replace
from operator import mul

from xsmooth.execution.arrays import broadcast, compiled, indices
from xsmooth.inputs.point_set import Points
from xsmooth.method import Curve
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, weighed
from xsmooth.smoothing.local.thin_data import highest_degree
from xsmooth_backends import Array, backend_of
from xsmooth_backends.base import Summation
from xsmooth_backends.trees import map_leaves


@compiled
def refit_where(
    mask: Array, curve: Curve, points: Points, target: tuple[Array, ...], *, model: LocalModel
) -> Curve:
    """``target`` holds the positions, and columns: x's origin, the bandwidth and the unit."""
    backend = backend_of(mask)
    xp, size = backend.xp, points.x.shape[1]
    flat = map_leaves(lambda table: xp.reshape(table, (-1,)), points)

    def term(k: Array, row: Array, at: Array, origin: Array, *lengths: Array) -> Moments:
        def entry(table: Array) -> Array:
            return backend.gather(table, k if table.shape[0] == size else row * size + k)

        point = Points(*(1.0 if each is None else entry(each) for each in flat))
        distance, (bandwidth, unit) = point.x - (at - origin), lengths
        return weighed(point, distance, bandwidth, unit, replace(model, variance=True), mul)

    work = Summation(term, size, lambda moments: highest_degree(moments, model=model)[0])
    rows, shape = indices(curve.values.shape[0], mask)[:, None], curve.values.shape
    return backend.sum_where(broadcast(mask, shape), work, (rows, *target), curve)
