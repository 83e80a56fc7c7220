"""Exact moments from all the points, at a cost of m × n for each row."""

from xsmooth.execution.blocks import in_column_blocks, sum_over_columns, take_columns
from xsmooth.inputs.point_set import Points
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, moments_at
from xsmooth_backends import Array, backend_of
from xsmooth_backends.trees import map_leaves


def dense_moments(
    points: Points, at: Array, bandwidth: Array, unit: Array, model: LocalModel
) -> Moments:
    """`moments_at`, in blocks of bounded size."""
    rows = max(each.shape[0] for each in (points.x, at, bandwidth, unit) if each is not None)
    step = min(points.x.shape[1], max(backend_of(at).block_size // 16, 1))

    def at_some(targets: slice) -> Moments:
        def own(each: Array) -> Array:
            return each if each.shape[1] == 1 else take_columns(each, targets)

        some = map_leaves(own, (at, bandwidth, unit))
        return sum_over_columns(
            points.x, step, lambda span: moments_at(take_columns(points, span), *some, model=model)
        )

    return in_column_blocks(at, rows * step, at_some)
