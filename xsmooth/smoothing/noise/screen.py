"""Rows that are not independent: a quick screen, so that plain data are spared the adaptive fit."""

from math import pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, floats, indices, to_host
from xsmooth.execution.blocks import in_row_blocks, padded, take_rows
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.rows import average, take_in_rows, total
from xsmooth.smoothing.condensing import condense
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.near_ties import near_gap
from xsmooth.smoothing.noise.correlation import lag_one
from xsmooth_backends import Array, namespace

#: A correlation below this widens an interval by less than a sixth, and is not acted on or told.
NOTABLE = 0.15
#: The screen takes residuals from a running mean over this many points on either side.
_REACH = 8
#: From this many rows on, it also looks for persistent noise that white noise hides.
_LONG = 500


class Screened(NamedTuple):
    """For each data set: whether its x are tied or nearly so, whether its errors may be correlated,
    and whether that shows in neighbouring rows, as a fast cycle would."""

    tied: np.ndarray
    suspect: np.ndarray
    in_neighbours: np.ndarray


def screen(data: PointSet, correlation: float | str, *next_ones: Any) -> Screened:
    """For ``next_ones``, see `PointSet.read`."""
    tied, crowded, rho, slow = data.read(_screened, *next_ones).T
    tied = tied + (0 if data.circle is None else to_host(data.circle.step)[:, 0])
    # The running mean lowers the correlation of independent errors by 1 / its length.
    quick = rho + 1 / (2 * _REACH + 1) > max(2 / sqrt(data.size), NOTABLE / 2)
    clear = quick | (slow > 0)
    if (rows := np.flatnonzero((clear | (crowded > 0)) & (tied == 0))).size:
        rows = padded(rows, data.backend, data.rows)
        tied[rows] = near_gap(condense(data.take(rows)).data)
    varies = data.per_row(data.extent.width > 0)
    suspect = clear if correlation == "auto" else correlation != 0
    return Screened(varies & (tied > 0), varies & suspect, quick)


def _screened(data: PointSet) -> Array:
    ordered, widths = data.ordered, data.per_row(data.size)
    return in_row_blocks(data.backend, widths, lambda rows: _screen(take_rows(ordered, rows)))


@compiled
def _screen(points: Points) -> Array:
    xp, size = namespace(points.x), points.x.shape[1]
    y, point = mean_response(points.sums, points.weights), indices(size, points.x)[None, :]
    reach = clamp(xp.minimum(point, size - 1 - point), 0, _REACH)
    sums = xp.cumulative_sum(y, axis=1, include_initial=True)
    window = take_in_rows(sums, point + reach + 1) - take_in_rows(sums, point - reach)
    residuals = y - window / floats(2 * reach + 1)
    gaps = gaps_between(points.x)
    tied = floats(xp.any(gaps == 0, axis=1, keepdims=True))
    # Among scattered x, a fifth of the gaps are so short.
    crowded = floats(average(floats(gaps < average(gaps) / 4)) > 0.4)
    rho = lag_one(residuals) * floats(total(residuals**2) > 1e-20 * size)
    slow = _varies_slowly(sums, residuals) if size >= _LONG else 0 * rho
    return xp.concat(xp.broadcast_arrays(tied, crowded, rho, slow), axis=1)


def _varies_slowly(sums: Array, residuals: Array) -> Array:
    """Whether second differences of the means of √n / 2 rows have twice their due variance."""
    length = round(sqrt(residuals.shape[1]) / 2)
    ends = sums[:, ::length]
    bends = ends[:, 3:] - 3 * ends[:, 2:-1] + 3 * ends[:, 1:-2] - ends[:, :-3]
    return floats(average(bends * bends) > 2 * 6 * length * average(residuals * residuals) + 1e-12)


def window_length(bandwidth: np.ndarray, model: LocalModel) -> np.ndarray:
    """About the length of the plain mean that passes the same frequencies as this fit."""
    return 2 * sqrt(pi) * bandwidth / (1 + 0.7 * (model.degree // 2) + model.derivative)
