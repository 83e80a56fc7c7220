"""A first look at the noise: by neighbours' differences, then by a pilot curve's residuals."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import average, summed
from xsmooth.numerics.soft import passes
from xsmooth.smoothing.adaptive.borrowing import Borrowed, at_least_borrowed
from xsmooth.smoothing.adaptive.cycles import Cycles, find_cycles
from xsmooth.smoothing.adaptive.design import KnotDesign, without_line
from xsmooth.smoothing.adaptive.events import (
    Dispersion,
    by_family,
    dispersion_of,
    one_event,
    with_rare_events,
)
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import FIRST_LOCAL, Ladder, details, variances
from xsmooth.smoothing.adaptive.merging import evenly
from xsmooth.smoothing.adaptive.shrinkage import (
    blend,
    evidence_of,
    inflation_of,
    shrinkage_factors,
    spectrum_of,
)
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.persistence import Persistence, fit_persistence
from xsmooth.smoothing.noise.variance import (
    NO_NOISE,
    Replicates,
    Variance,
    differences,
    fit_variance,
    tail_weight,
    within_the_data,
    without_lone_outliers,
)
from xsmooth_backends import Array, namespace

#: 2ℓ - Σl², the share of the noise that a fit of leverage ℓ takes from the residuals, over ℓ.
TAKEN = 1.2


class Assumed(NamedTuple):
    """What a fit is told beside its knots. Arrays have a row for each data set, or one for all."""

    family: Family
    scaling: Scaling
    #: The correlation between neighbouring knots, or None to estimate it.
    given: Array | None
    borrowed: Borrowed | None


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
    """The curve in y's own units, and about its variance if each knot's is 1 / precision."""

    mean: Array
    spread: Array
    #: The residuals' squares and degrees of freedom, pooled with the scatter of tied rows.
    squares: Array
    dof: Array
    #: A column: the share of the frequencies that it takes from the residuals.
    cut: Array


class Found(NamedTuple):
    pilot: Pilot
    #: Under the curve's `Persistence`.
    noise: Variance
    dispersion: Dispersion
    persistence: Persistence
    #: A column: the residuals' `tail_weight`.
    tails: Array
    cycles: Cycles


@compiled
def look(
    knots: Knots, design: KnotDesign, assumed: Assumed, *, weighted: bool
) -> tuple[Decomposed, Found]:
    (x, ties, ladder, basis, odds), (family, scaling, given, borrowed) = design, assumed
    line, rest = without_line(x, knots.means, ties.precision)
    event = one_event(knots.weights, family, scaling)

    def by_differences(values: Array) -> Variance:
        return with_rare_events(fit_variance(differences(x, values, ties), basis), event, scaling)

    despiked = without_lone_outliers(knots.means, line, by_differences(rest).variance, ties)
    y, noise = decompose(line, rest, ladder, despiked), by_differences(despiked)
    series = _about_a_parabola(y, noise)
    if knots.unmerged:
        series = evenly(x, series, y.despiked_details / noise.variance[:, None, :] ** 0.5, ladder)
    cycles, none = find_cycles(series, ladder, odds), 0 * y.scale
    least = cycles.shrinkage
    least = least if borrowed is None else at_least_borrowed(least, borrowed, knots.x, ladder)

    # Differences mix their knots' weights, and so cannot tell if those are inverse variances.
    for _ in range(2 if weighted else 1):
        of_fits, of_details = variances(ladder, noise.variance)
        evidence = evidence_of(ladder, y.despiked_details, of_details)
        if given is None:
            spectrum = spectrum_of(ladder, evidence, of_fits, cycles.shrinkage, family.proportion)
            persistence = fit_persistence(*spectrum, odds, size=x.shape[1])
        else:
            known = Serial(given + none, 1 + none)
            persistence = Persistence(known, known, 1 + none, none)
        # Differences see about the upper half of the frequencies.
        inflation = inflation_of(ladder, persistence.curve, seen_above=0.5)
        shrinkage = shrinkage_factors(ladder, evidence, inflation, least, y.scale, none)
        pilot, residuals = _pilot(shrinkage, y, ladder, ties, scaling)
        noise = within_the_data(fit_variance((pilot.squares, pilot.dof), basis, noise), knots)

    tails, cycles = tail_weight(residuals, noise.variance), cycles._replace(shrinkage=least)
    noise, dispersion = _in_full(noise, pilot, persistence.curve, event, family, scaling)
    return y, Found(pilot, noise, dispersion, persistence, tails, cycles)


@compiled
def look_again(
    found: Found,
    values: Array,
    shrinkage: Array,
    knots: Knots,
    design: KnotDesign,
    family: Family,
    scaling: Scaling,
) -> Found:
    """The dispersion about a curve on the link scale, which may fit where the pilot could not."""
    residuals = _beside_the_curve(knots.means - values, shrinkage, design.ladder)
    pilot, _ = _about(values, residuals, shrinkage, design.ladder, design.ties, scaling)
    pilot, event = (
        pilot._replace(spread=found.pilot.spread),
        one_event(knots.weights, family, scaling),
    )
    noise, dispersion = _in_full(
        found.noise, pilot, found.persistence.curve, event, family, scaling
    )
    return found._replace(pilot=pilot, noise=noise, dispersion=dispersion)


@compiled
def _beside_the_curve(residuals: Array, shrinkage: Array, ladder: Ladder) -> Array:
    """Where it all but interpolates, they are only its own error, which large counts magnify."""
    return residuals * passes(1 - blend(shrinkage, ladder.leverage), 1 - 1 / TAKEN)


@compiled
def _in_full(
    noise: Variance, pilot: Pilot, serial: Serial, event: Array, family: Family, scaling: Scaling
) -> tuple[Variance, Dispersion]:
    """With the part of correlated noise that the pilot took, and as the family has it."""
    left = serial.above(pilot.cut)
    found = dispersion_of((pilot.squares / left, pilot.dof), pilot.mean, event, family, scaling)
    noise = noise._replace(variance=noise.variance / left)
    return by_family(noise, found, pilot.mean, pilot.spread, family, scaling.scale), found


@compiled
def decompose(line: Array, rest: Array, ladder: Ladder, despiked: Array = None) -> Decomposed:
    whole = rest, details(ladder, rest)
    calm = whole if despiked is None else (despiked, details(ladder, despiked))
    return Decomposed(line, *whole, *calm, average(ladder.precision * calm[0] ** 2) + NO_NOISE)


@compiled
def _about_a_parabola(y: Decomposed, noise: Variance) -> Array:
    """Standardised, but not by each knot's precision: a pattern in those would pass for a cycle."""
    xp = namespace(y.despiked)
    rest = y.despiked - xp.sum(y.despiked_details[:, :FIRST_LOCAL, :], axis=1)
    return rest / xp.sqrt(noise.variance)


@compiled
def _pilot(
    shrinkage: Array, y: Decomposed, ladder: Ladder, ties: Replicates, scaling: Scaling
) -> tuple[Pilot, Array]:
    values = y.line + summed(shrinkage, y.details)
    residuals = y.rest - summed(shrinkage, y.despiked_details)
    return _about(values, residuals, shrinkage, ladder, ties, scaling)


@compiled
def _about(
    values: Array,
    residuals: Array,
    shrinkage: Array,
    ladder: Ladder,
    ties: Replicates,
    unit: Scaling,
) -> tuple[Pilot, Array]:
    """And the residuals, as those of knots of average precision."""
    xp, mean = namespace(values), unit.centre + unit.scale * values
    residuals = residuals * xp.sqrt(ties.precision)
    leverage = blend(shrinkage, ladder.leverage)
    taken = xp.minimum(TAKEN * leverage, 0.98)
    pooled = ties.pooled(residuals**2, 1 - taken)
    return Pilot(mean, leverage / ties.precision, *pooled, average(taken)), residuals
