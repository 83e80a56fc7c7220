"""Quick fits at the observations themselves, for scoring bandwidths and estimating the noise.

A point is always in its own window, so no gap needs bridging and no fit is too noisy. Coarse nodes
and no exact refit then give about four correct digits, which is plenty for a score.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import compiled, floats, indices, namespace
from xsmooth.numerics.batches import in_row_blocks, take_rows
from xsmooth.numerics.binning import spread, stencil
from xsmooth.numerics.convolution import Convolution
from xsmooth.smoothers.binned import node_moments
from xsmooth.smoothers.cells import Contents
from xsmooth.smoothers.layout import (
    Layout,
    convolution_for,
    lay_out,
    place_on_nodes,
    read_moments,
    taps_at,
)
from xsmooth.smoothers.local import SINGULAR, Curve, Local, solve
from xsmooth.smoothers.sample import Points, Sample
from xsmooth_backends import Array


def fit_at_data(sample: Sample, bandwidth: np.ndarray, fit: Local) -> tuple[Curve, Array]:
    """The fit and its leverage at each point of a sample of cells."""
    fineness = (8 if fit.kernel.gaussian else 32) * 2 ** (fit.degree // 2)
    layout = lay_out(sample, bandwidth, fit.kernel, fineness)

    def fit_block(rows: np.ndarray) -> tuple[Curve, Array]:
        part, own_layout = sample.take(rows), take_rows(layout, rows)
        plan = convolution_for(part, own_layout, fit.kernel)
        return _fit(*place_on_nodes(part, own_layout), fit=fit, plan=plan)

    return in_row_blocks(sample.backend, np.maximum(layout.nodes, sample.size), fit_block)


@compiled
def _fit(
    points: Points, layout: Layout, origin: Array, *, fit: Local, plan: Convolution
) -> tuple[Curve, Array]:
    xp, length = namespace(origin), plan.length
    shares = stencil((points.x - origin) / layout.step, order=4)
    weighted = fit.variance and points.squares is not None
    squares = spread(shares, points.squares, length) if weighted else None
    bins = spread(shares, points.sums, length), spread(shares, points.weights, length), squares
    offsets = floats(indices(plan.taps, origin))[None, :]
    kernel, v = taps_at(offsets, layout.per_unit, layout.per_bandwidth, fit.kernel)
    tables = node_moments(bins, kernel, v, fit, plan)
    # Interpolation error, of the order of the step to the fourth, must not pass for a slope.
    singular = xp.minimum(0.3 / layout.per_unit**4, SINGULAR)
    return solve(read_moments(shares, tables), fit, singular)


class Residuals(NamedTuple):
    """Sums over the observations of each cell."""

    #: Weight times squared residual.
    squares: Array
    #: The diagonal of the hat matrix L, and that of (I - L)(I - L)ᵀ if the variance was fitted.
    trace: Array
    freedom: Array | None


@compiled
def residuals(points: Points, contents: Contents, curve: Curve, leverage: Array) -> Residuals:
    xp = namespace(leverage)
    weights = contents.counts if points.weights is None else points.weights
    squares = contents.scatter + weights * (contents.means - curve.values) ** 2
    trace = xp.minimum(weights * leverage, contents.counts)
    if curve.variance is None:
        return Residuals(squares, trace, None)
    freedom = xp.maximum(contents.counts * (1 + curve.variance) - 2 * trace, 0.0)
    return Residuals(squares, trace, freedom)
