"""The adaptive curve at the knots, f = line + Σₖ κₖ dₖ, step by step.

Differences of neighbours give a first noise. Pilot curves, which assume more or less correlation,
give residuals; those give the noise and its correlation for the final curve.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.differences import slopes_and_chords
from xsmooth.numerics.rows import average, summed, total
from xsmooth.smoothing.adaptive.borrowing import (
    Borrowed,
    at_least_borrowed,
    toward_borrowed,
    with_borrowed_noise,
)
from xsmooth.smoothing.adaptive.cycles import find_cycles
from xsmooth.smoothing.adaptive.design import KnotDesign
from xsmooth.smoothing.adaptive.events import by_family, count_trials, one_event, with_rare_events
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import (
    Ladder,
    coarser,
    details,
    variances,
)
from xsmooth.smoothing.adaptive.pilots import (
    Correlations,
    Decomposed,
    about_a_parabola,
    best_pilot,
    decompose,
    pilot_residuals,
    read_residuals,
)
from xsmooth.smoothing.adaptive.shrinkage import blend, evidence_of, shrinkage_factors
from xsmooth.smoothing.noise import correlation as serial
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.variance import (
    Replicates,
    Variance,
    fit_variance,
    neighbour_squares,
    without_lone_outliers,
)
from xsmooth_backends import Array, namespace

#: To allow for bias, the interval takes the error of a fit this share of a level finer; and this
#: much more for each unit of correlation, under which more of the curve hides below the noise.
_FINER, _HIDDEN = 0.5, 0.4


class KnotFit(NamedTuple):
    """Arrays ``(rows, knots)``, in standardised y and with x from 0 to 1; then columns."""

    values: Array
    #: ``(rows, levels, knots)``: the κ that make the curve a linear map of y.
    shrinkage: Array
    error: Array
    bandwidth: Array
    #: The root mean square frequency of the curve's noise, which scales it to a slope's.
    frequency: Array
    #: The reciprocal of the number of trials or counts that a value rests on, at most 1/2.
    event: Array
    #: The variance that a knot's rows would need to have, if independent, to explain its mean's.
    noise: Array
    #: The correlation that the curve allows for, and that which the interval does.
    correlation: Array
    interval_correlation: Array
    #: The degrees of freedom of the error, and of the fit that it belongs to.
    dof: Array
    interval_trace: Array
    #: The curve's own degrees of freedom, with its shrinkage taken as given.
    trace: Array
    #: How often the strongest cycle comes round; 0 if there is none.
    turns: Array = None


def estimate(
    knots: Knots,
    design: KnotDesign,
    family: Family,
    scaling: Scaling,
    given: Array | None,
    borrowed: Borrowed | None,
) -> KnotFit:
    """``given`` is the correlation between neighbouring knots, or None to estimate it."""
    x, ties, ladder, basis, prior_odds = design
    trials = count_trials(knots.weights, family)
    line, rest = _without_line(x, knots.means, ties.precision)

    def by_differences(values: Array) -> Variance:
        noise = fit_variance(_differences(x, values, ties), basis)
        return with_rare_events(noise, trials, family, scaling)

    despiked = without_lone_outliers(knots.means, line, by_differences(rest).variance, ties)
    y, noise = decompose(line, rest, despiked, ladder), by_differences(despiked)

    evidence = evidence_of(ladder, y.despiked_details, variances(ladder, noise.variance)[1])
    cycle, turns = find_cycles(about_a_parabola(y, noise, ladder), ladder, prior_odds)
    least = cycle if borrowed is None else at_least_borrowed(cycle, borrowed, knots.x, ladder)
    pilot = best_pilot(y, noise, evidence, least, design, given)

    residuals = pilot_residuals(y, pilot, ties)
    noise = fit_variance(residuals, basis, noise)
    noise = by_family(noise, residuals, (pilot.mean, pilot.spread), trials, family, scaling)
    found, tails = read_residuals(y, pilot, noise, design, given)

    of_fits, of_details = variances(ladder, noise.variance)
    evidence = evidence_of(
        ladder, y.despiked_details, _under_correlation(of_details, ladder, found)
    )
    shrinkage = shrinkage_factors(ladder, evidence, least, y.scale, tails)
    shrinkage = (
        shrinkage if borrowed is None else toward_borrowed(shrinkage, borrowed, knots.x, ladder)
    )
    fit = _finish(shrinkage, y, of_fits, noise, found, trials, knots, ladder)
    values = _in_range(fit.values, fit.error, family, scaling)
    fit = fit._replace(values=values, turns=turns)
    if borrowed is not None and borrowed.noise is not None:
        factor, dof = with_borrowed_noise(borrowed, fit.noise, fit.dof, scaling.scale)
        fit = fit._replace(error=fit.error * factor**0.5, noise=fit.noise * factor, dof=dof)
    return fit


@compiled
def _in_range(values: Array, error: Array, family: Family, scaling: Scaling) -> Array:
    centre, scale, *_ = scaling
    clipped = (family.clip(centre + scale * values, scale * error / 2) - centre) / scale
    return namespace(values).where(family.bounded > 0, clipped, values)


@compiled
def smoothed(y: Array, shrinkage: Array, design: KnotDesign) -> Array:
    """The linear map, for any ``y`` at the knots."""
    line, rest = _without_line(design.x, y, design.ties.precision)
    return line + summed(shrinkage, details(design.ladder, rest))


def differentiated(values: Array, shrinkage: Array, design: KnotDesign, order: int) -> Array:
    """Each slope is smoothed as the curve was, since it magnifies the last traces of noise."""
    for _ in range(order):
        values = smoothed(_slopes(design.x, values), shrinkage, design)
    return values


@compiled
def _slopes(x: Array, values: Array) -> Array:
    return slopes_and_chords(x[:, 1:] - x[:, :-1], values)[0]


@compiled
def undersmoothed(shrinkage: Array, correlation: Array) -> Array:
    """The κ of the fit whose error the interval takes."""
    share = _FINER + _HIDDEN * namespace(correlation).maximum(correlation, 0.0)
    return shrinkage + share[:, :, None] * (coarser(shrinkage, 1.0) - shrinkage)


@compiled
def _without_line(x: Array, y: Array, precision: Array) -> tuple[Array, Array]:
    centred = x - average(precision * x)
    slope = total(precision * centred * y) / total(precision * centred**2)
    line = average(precision * y) + slope * centred
    return line, y - line


@compiled
def _differences(x: Array, rest: Array, ties: Replicates) -> tuple[Array, Array]:
    return ties.pooled(neighbour_squares(x, rest, ties.precision), 1.0)


@compiled
def _under_correlation(variance: Array, ladder: Ladder, noise: Correlations) -> Array:
    phi, cut = noise.curve[:, :, None], noise.cut[:, :, None]
    return variance * serial.spectrum(phi, ladder.band) / serial.left_in_residuals(phi, cut)


@compiled
def _finish(
    shrinkage: Array,
    y: Decomposed,
    of_fits: Array,
    noise: Variance,
    found: Correlations,
    trials: Array,
    knots: Knots,
    ladder: Ladder,
) -> KnotFit:
    xp, phi = namespace(shrinkage), found.interval
    finer = undersmoothed(shrinkage, phi)
    passed, unseen = blend(finer, ladder.passed), 1 / serial.left_in_residuals(phi, found.cut)
    # The levels' errors are added as if they were perfectly correlated, which they nearly are.
    error = blend(finer, xp.sqrt(of_fits)) * xp.sqrt(unseen * serial.mean_spectrum(phi, passed))
    rows = knots.weights**2 / knots.squares * (1.0 if knots.copies is None else knots.copies)
    return KnotFit(
        values=y.line + summed(shrinkage, y.details),
        shrinkage=shrinkage,
        error=error,
        bandwidth=xp.exp(blend(shrinkage, xp.log(ladder.bandwidth))),
        frequency=blend(finer, ladder.frequency),
        event=one_event(blend(finer, ladder.spread), trials),
        noise=noise.variance * unseen / ladder.precision * rows,
        correlation=found.curve,
        interval_correlation=phi,
        dof=noise.dof / (1 + phi * phi),
        interval_trace=total(passed),
        trace=total(blend(shrinkage, ladder.leverage)),
    )
