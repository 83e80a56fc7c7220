"""Pilot curves, which assume more or less correlation, and what their residuals show."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.numerics.rows import average, summed, total
from xsmooth.numerics.soft import chances
from xsmooth.smoothing.adaptive.design import KnotDesign
from xsmooth.smoothing.adaptive.ladder import (
    FIRST_LOCAL,
    Ladder,
    details,
)
from xsmooth.smoothing.adaptive.shrinkage import Evidence, blend, shrinkage_factors
from xsmooth.smoothing.noise import correlation as serial
from xsmooth.smoothing.noise.variance import (
    NO_NOISE,
    Replicates,
    Variance,
    tail_weight,
)
from xsmooth_backends import Array, namespace

#: The correlations that the pilots assume: they multiply a long mean's variance by 1, 3 and 12.
_PILOTS = 0.0, 0.5, 0.85
#: What a pilot pays for each degree of freedom, in log likelihood: a little under AIC's 1, since a
#: feature that is missed would pass for correlation.
_PRICE = 0.85
#: The log odds against correlation. The curve needs clear evidence, since it loses detail by it;
#: the interval loses only a little width.
_CURVE_ODDS, _INTERVAL_ODDS = 3.0, -1.0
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


class Correlations(NamedTuple):
    """Columns: two correlations, as in `KnotFit`, and the pilot's `_cut`."""

    curve: Array
    interval: Array
    cut: Array


@compiled
def decompose(line: Array, rest: Array, despiked: Array, ladder: Ladder) -> Decomposed:
    scale = average(ladder.precision * despiked * despiked) + NO_NOISE
    return Decomposed(line, rest, details(ladder, rest), despiked, details(ladder, despiked), scale)


def best_pilot(
    y: Decomposed,
    noise: Variance,
    evidence: Evidence,
    cycle: Array,
    design: KnotDesign,
    given: Array | None,
) -> Pilot:
    """The pilots' mean, by their likelihood. ``evidence`` takes the noise to be independent."""
    ladder, none, pilots = design.ladder, 0 * y.scale, []
    for phi in [none + each for each in _PILOTS] if given is None else [none + given]:
        shrinkage = shrinkage_factors(
            ladder, _as_if_correlated(evidence, ladder, phi), cycle, y.scale, none
        )
        pilots.append(_pilot(shrinkage, y, noise, design, phi))
    return _likeliest(*zip(*pilots, strict=True))


@compiled
def _as_if_correlated(evidence: Evidence, ladder: Ladder, phi: Array) -> Evidence:
    phi = phi[:, :, None]
    return evidence.inflated(serial.spectrum(phi, ladder.band) / serial.left_in_differences(phi))


def _standardised(residuals: Array, noise: Variance, precision: Array) -> Array:
    """Where y is constant, residuals are the fit's own smooth error: the floor keeps them small."""
    floored = noise.variance + 0.1 * average(noise.variance)
    return residuals * namespace(residuals).sqrt(precision / floored)


@compiled
def about_a_parabola(y: Decomposed, noise: Variance, ladder: Ladder) -> Array:
    rest = y.despiked - namespace(y.despiked).sum(y.despiked_details[:, :FIRST_LOCAL, :], axis=1)
    return _standardised(rest, noise, ladder.precision)


def _cut(leverage: Array) -> Array:
    """The share of the frequencies that a fit takes from the residuals."""
    return average(namespace(leverage).minimum(TAKEN * leverage, 0.98))


@compiled
def _pilot(
    shrinkage: Array, y: Decomposed, noise: Variance, design: KnotDesign, phi: Array
) -> tuple[Pilot, Array]:
    """A pilot and its cost: the log variance of its residuals' innovations, with AICc's penalty."""
    xp, size, ladder = namespace(shrinkage), shrinkage.shape[2], design.ladder
    pilot = Pilot(
        summed(shrinkage, y.despiked_details),
        y.line + summed(shrinkage, y.details),
        blend(shrinkage, ladder.leverage),
        blend(shrinkage, ladder.spread),
    )
    residuals = _standardised(y.despiked - pilot.despiked, noise, ladder.precision)
    rho, left = xp.maximum(serial.lag_one(residuals), 0.0), 1 - _cut(pilot.leverage)
    innovations = average(residuals * residuals) * (1 - rho * rho) / left
    cost = size / 2 * xp.log(innovations + 1e-12) + _PRICE * total(pilot.leverage) / left
    return pilot, cost + xp.where(phi > 0, design.prior_odds + 1, 0.0)


@compiled
def _likeliest(pilots: tuple[Pilot, ...], costs: tuple[Array, ...]) -> Pilot:
    xp = namespace(costs[0])
    shares = chances(xp.stack(costs, axis=1))
    return Pilot(
        *(xp.sum(shares * xp.stack(each, axis=1), axis=1) for each in zip(*pilots, strict=True))
    )


@compiled
def pilot_residuals(y: Decomposed, pilot: Pilot, ties: Replicates) -> tuple[Array, Array]:
    dof = namespace(y.rest).maximum(1 - TAKEN * pilot.leverage, 0.02)
    return ties.pooled(ties.precision * (y.rest - pilot.despiked) ** 2, dof)


@compiled
def read_residuals(
    y: Decomposed, pilot: Pilot, noise: Variance, design: KnotDesign, given: Array | None
) -> tuple[Correlations, Array]:
    """Their correlation, and their excess kurtosis."""
    xp, precision, cut = namespace(y.despiked), design.ties.precision, _cut(pilot.leverage)
    tails = tail_weight((y.rest - pilot.despiked) * xp.sqrt(precision / noise.variance))
    if given is not None:
        return Correlations(given + 0 * cut, given + 0 * cut, cut), tails
    # Residuals far below a family's variance, or below 0.1% of y's spread, are the pilot's error.
    noise = noise._replace(variance=noise.variance + 1e-6 * y.scale)
    expected = total(_standardised(xp.sqrt(noise.variance / precision), noise, precision) ** 2)
    residuals = _standardised(y.despiked - pilot.despiked, noise, precision)
    rho = serial.lag_one(residuals, 0.75 * (1 - cut) * expected)
    curve, interval = (
        serial.posterior_mean(rho, cut, y.despiked.shape[1], odds + design.prior_odds)
        for odds in (_CURVE_ODDS, _INTERVAL_ODDS)
    )
    return Correlations(curve, interval, cut), tails
