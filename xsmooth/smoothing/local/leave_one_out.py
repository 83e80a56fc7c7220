"""Leave-one-out predictions in closed form: y - (y - fitted) / (1 - leverage)."""

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import column
from xsmooth.inputs.point_set import PointSet
from xsmooth.numerics.rows import sort_by_x, take_in_rows, with_ends
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import fit_at_data
from xsmooth_backends import Array, namespace

# Leverages come from a lattice. Below these, for the Gaussian and for kernels with corners, their
# error stays within the tolerance of method="auto"; other points are fitted anew.
_MOST_LEVERAGE = {True: 0.2, False: 0.01}


def left_out_values(x: Array, y: Array, bandwidth: np.ndarray, model: LocalModel) -> Array:
    """``(rows, n)``; NaN where a point's absence leaves a gap or thin data."""
    x, y, order = sort_by_x(x, y)
    data = PointSet.standardised(x, y)
    fitted = fit_polynomial(data, bandwidth, x, model).values
    leverage = fit_at_data(data, bandwidth, model)[1]
    gap, most = model.kernel.widest_gap * bandwidth, _MOST_LEVERAGE[model.kernel.gaussian]
    return _without_each(x, y, order, fitted, leverage, column(gap, x), most=most)


@compiled
def _without_each(
    x: Array, y: Array, order: Array, fitted: Array, leverage: Array, gap: Array, *, most: float
) -> Array:
    xp = namespace(x)
    framed = with_ends(x)
    holds = (leverage < most) & (framed[:, 2:] - framed[:, :-2] <= gap)
    values = xp.where(holds, y - (y - fitted) / (1 - leverage), xp.nan)
    return take_in_rows(values, xp.argsort(order, axis=1))
