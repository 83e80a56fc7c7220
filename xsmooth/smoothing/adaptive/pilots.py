"""Pilot curves, which assume more or less correlation, and what their residuals show."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.numerics.rows import average, summed
from xsmooth.smoothing.adaptive.ladder import (
    FIRST_LOCAL,
    Ladder,
    details,
)
from xsmooth.smoothing.adaptive.shrinkage import blend
from xsmooth.smoothing.noise.variance import (
    NO_NOISE,
    Replicates,
    Variance,
    tail_weight,
)
from xsmooth_backends import Array, namespace

#: 2ℓ - Σl², the share of the noise that a fit of leverage ℓ takes from the residuals, over ℓ.
TAKEN = 1.2


class Decomposed(NamedTuple):
    """The least-squares line; y less that line, and its details; the same without lone outliers.

    Only the last decide what is kept, but the curve keeps the first, and so estimates the mean.
    """

    line: Array
    rest: Array
    details: Array
    despiked: Array
    despiked_details: Array
    #: The variance of ``despiked``.
    scale: Array


class Pilot(NamedTuple):
    #: The fit to `Decomposed.despiked`, and the whole fit to y.
    despiked: Array
    mean: Array
    #: As in `Ladder`.
    leverage: Array
    spread: Array


@compiled
def decompose(line: Array, rest: Array, despiked: Array, ladder: Ladder) -> Decomposed:
    scale = average(ladder.precision * despiked * despiked) + NO_NOISE
    whole = details(ladder, rest)
    calm = whole if despiked is rest else details(ladder, despiked)
    return Decomposed(line, rest, whole, despiked, calm, scale)


def _standardised(residuals: Array, noise: Variance, precision: Array) -> Array:
    """Where y is constant, residuals are the fit's own smooth error: the floor keeps them small."""
    floored = noise.variance + 0.1 * average(noise.variance)
    return residuals * namespace(residuals).sqrt(precision / floored)


@compiled
def about_a_parabola(y: Decomposed, noise: Variance, ladder: Ladder) -> Array:
    rest = y.despiked - namespace(y.despiked).sum(y.despiked_details[:, :FIRST_LOCAL, :], axis=1)
    return _standardised(rest, noise, ladder.precision)


@compiled
def pilot_of(shrinkage: Array, y: Decomposed, ladder: Ladder) -> Pilot:
    return Pilot(
        summed(shrinkage, y.despiked_details),
        y.line + summed(shrinkage, y.details),
        blend(shrinkage, ladder.leverage),
        blend(shrinkage, ladder.spread),
    )


@compiled
def pilot_residuals(y: Decomposed, pilot: Pilot, ties: Replicates) -> tuple[Array, Array]:
    dof = namespace(y.rest).maximum(1 - TAKEN * pilot.leverage, 0.02)
    return ties.pooled(ties.precision * (y.rest - pilot.despiked) ** 2, dof)


@compiled
def read_residuals(
    y: Decomposed, pilot: Pilot, noise: Variance, precision: Array
) -> tuple[Array, Array]:
    """Columns: the share of the frequencies that the pilot took from them, and their tails."""
    xp = namespace(precision)
    tails = tail_weight((y.rest - pilot.despiked) * xp.sqrt(precision / noise.variance))
    return average(xp.minimum(TAKEN * pilot.leverage, 0.98)), tails
