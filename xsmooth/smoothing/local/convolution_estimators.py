"""The Priestley-Chao and Gasser-Müller estimators, which weigh each y by the room around its x."""

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import (
    column,
    in_column_blocks,
    in_row_blocks,
    sum_over_columns,
    take_columns,
    take_rows,
)
from xsmooth.inputs.point_set import Points, PointSet, Scaling
from xsmooth.method import Curve
from xsmooth.smoothing.local.gaps import fill_in, survey
from xsmooth.smoothing.local.kernels import KernelFunction
from xsmooth.smoothing.local.moments.plan import may_have_gaps
from xsmooth.smoothing.local.ties import tie_means
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

PRIESTLEY_CHAO, GASSER_MULLER = "priestley-chao", "gasser-muller"


@compiled
def _terms(points: Points, scaling: Scaling, *, estimator: str) -> tuple[Array, Array, Array]:
    """Both are ``base + Σ size × f((t - position) / h)``, with f the kernel or its integral."""
    x, y = points.x, scaling.centre + scaling.scale * tie_means(points)
    if estimator == PRIESTLEY_CHAO:
        return 0 * y[:, :1], (x[:, 1:] - x[:, :-1]) * y[:, 1:], x[:, 1:]
    # Summation by parts, with the first and last cells reaching to infinity.
    return y[:, :1], y[:, 1:] - y[:, :-1], (x[:, 1:] + x[:, :-1]) / 2


@compiled
def _sum_terms(
    terms: tuple[Array, Array],
    at: Array,
    bandwidth: Array,
    *,
    kernel: KernelFunction,
    estimator: str,
) -> Array:
    sizes, positions = terms
    u = (at[:, :, None] - positions[:, None, :]) / bandwidth[:, :, None]
    if estimator == PRIESTLEY_CHAO:
        return (kernel.weight(u) @ sizes[:, :, None])[:, :, 0] / (kernel.area * bandwidth)
    return (kernel.cdf(u) @ sizes[:, :, None])[:, :, 0]


@compiled
def _as_curve(values: Array, at: Array, first_clear: Array, last_clear: Array) -> Curve:
    xp = namespace(at)
    status = xp.astype((at < first_clear) | (at > last_clear), xp.int16) * int(Status.EDGE_BIAS)
    return Curve(values, xp.broadcast_to(status, values.shape))


def fit_convolution(
    data: PointSet, bandwidth: np.ndarray, at: Array, kernel: KernelFunction, estimator: str
) -> Curve:
    """Either estimator by direct sums, at a cost of m × n for each row."""
    step = min(data.size, data.backend.block_size // 16)

    def fit_block(rows: np.ndarray) -> Curve:
        part, own_bandwidth, own_at = data.take(rows), bandwidth[rows], take_rows(at, rows)
        base, sizes, positions = _terms(part.ordered, part.scaling, estimator=estimator)
        widths = column(own_bandwidth, at)
        # Only Priestley-Chao's weights fail to add up to 1 near the ends.
        edge = min(kernel.radius, 3.0) * own_bandwidth if estimator == PRIESTLEY_CHAO else -np.inf
        clear = column(part.extent.low + edge, at), column(part.extent.high - edge, at)

        def sum_at(points: Array) -> Array:
            def sum_block(span: slice) -> Array:
                terms = take_columns((sizes, positions), span)
                return _sum_terms(terms, points, widths, kernel=kernel, estimator=estimator)

            return sum_over_columns(sizes, step, sum_block)

        def fit_at(points: Array) -> Curve:
            sums = in_column_blocks(
                points, len(rows) * step, lambda span: sum_at(take_columns(points, span))
            )
            return _as_curve(base + sums, points, *clear)

        gaps = bool(may_have_gaps(part, own_bandwidth, kernel).any())
        around = survey(part, own_bandwidth, own_at, kernel, gaps)
        return fill_in(fit_at(own_at), own_at, around, fit_at)

    return in_row_blocks(data.backend, data.per_row(at.shape[1] * data.size), fit_block)
