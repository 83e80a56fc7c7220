"""Quick fits at the observations themselves, for scoring bandwidths and estimating the noise.

A point is always in its own window, so no gap needs bridging and no fit is too noisy. Coarse nodes
and no exact refit then give about four correct digits, which is plenty for a score.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import in_row_blocks, take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.method import Curve
from xsmooth.numerics.rows import total
from xsmooth.smoothing.condensing import Contents, condense
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.moments.lattice import Lattice, Nodes, moments_at_data
from xsmooth.smoothing.local.moments.layout import lay_out, plan_lattice
from xsmooth.smoothing.local.thin_data import SINGULAR, highest_degree
from xsmooth_backends import Array, namespace


def fit_at_data(data: PointSet, bandwidth: np.ndarray, model: LocalModel) -> tuple[Curve, Array]:
    """The fit and its leverage at each point of a sample of cells."""
    fineness = (8 if model.kernel.gaussian else 32) * 2 ** (model.degree // 2)
    layout = lay_out(data, bandwidth, model.kernel, fineness)

    def fit_block(rows: np.ndarray) -> tuple[Curve, Array]:
        part = data.take(rows), take_rows(layout, rows)
        points, nodes, plan, _ = plan_lattice(*part, model.kernel, order=4)
        return _fit(points, nodes, model=model, plan=plan)

    return in_row_blocks(data.backend, np.maximum(layout.nodes, data.size), fit_block)


@compiled
def _fit(points: Points, nodes: Nodes, *, model: LocalModel, plan: Lattice) -> tuple[Curve, Array]:
    # Interpolation error, of the order of the step to the fourth, must not pass for a slope.
    singular = namespace(points.x).minimum(0.3 / nodes.per_unit**4, SINGULAR)
    return highest_degree(moments_at_data(points, nodes, model, plan), singular, model=model)


class Residuals(NamedTuple):
    """Sums over the observations of each cell."""

    #: Weight times squared residual.
    squares: Array
    #: The diagonal of the hat matrix L, and that of (I - L)(I - L)ᵀ if the variance was fitted.
    trace: Array
    dof: Array | None


@compiled
def residuals(points: Points, contents: Contents, curve: Curve, leverage: Array) -> Residuals:
    xp = namespace(leverage)
    weights = contents.counts if points.weights is None else points.weights
    squares = contents.scatter + weights * (contents.means - curve.values) ** 2
    trace = xp.minimum(weights * leverage, contents.counts)
    if curve.variance is None:
        return Residuals(squares, trace, None)
    dof = xp.maximum(contents.counts * (1 + curve.variance) - 2 * trace, 0.0)
    return Residuals(squares, trace, dof)


def hat_trace(data: PointSet, bandwidth: np.ndarray, model: LocalModel) -> Array:
    """``(rows,)``: the fit's degrees of freedom."""
    cells = condense(data)
    fitted = fit_at_data(cells.data, bandwidth, model)
    return total(residuals(cells.data.points, cells.contents, *fitted).trace)[:, 0]
