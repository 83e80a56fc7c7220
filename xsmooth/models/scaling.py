"""Centring and scaling predictors without overflow or cancellation."""

import sys

from xsmooth_backends import Array, namespace

EPSILON = sys.float_info.epsilon


def center_and_scale(predictors: Array) -> tuple[Array, Array]:
    """Each column's mean and reciprocal standard deviation, as ``(sets, 1, p)``.

    The scale is 0 for a column that is constant to within rounding.
    """
    # Sums along a contiguous column are several times as quick as sums down a narrow table.
    xp = namespace(predictors)
    columns = xp.reshape(xp.reshape(predictors.mT, (-1,)), predictors.mT.shape)
    first = columns[..., :1]
    center = first + xp.mean(columns - first, axis=2, keepdims=True)
    deviations = columns - center
    reach = xp.max(xp.abs(deviations), axis=2, keepdims=True)
    varies = reach > xp.maximum(2 * EPSILON * xp.abs(center), 1e-300)
    reach = xp.where(varies, reach, 1.0)
    spread = reach * xp.sqrt(xp.mean((deviations / reach) ** 2, axis=2, keepdims=True))
    return center.mT, xp.where(varies, 1 / spread, 0.0).mT
