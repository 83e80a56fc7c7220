"""The adaptive curve at the knots, f = line + Σₖ κₖ dₖ, step by step.

Differences of neighbours give a first noise. Pilot curves, which assume more or less correlation,
give residuals; those give the noise and its correlation for the final curve.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import summed, total
from xsmooth.smoothing.adaptive.borrowing import (
    Borrowed,
    at_least_borrowed,
    toward_borrowed,
    with_borrowed_noise,
)
from xsmooth.smoothing.adaptive.cycles import Cycles, find_cycles
from xsmooth.smoothing.adaptive.design import KnotDesign, slopes, without_line
from xsmooth.smoothing.adaptive.events import (
    Dispersion,
    by_family,
    dispersion_of,
    one_event,
    with_rare_events,
)
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import (
    Ladder,
    coarser,
    variances,
)
from xsmooth.smoothing.adaptive.link import Link, stepped, working_design, working_responses
from xsmooth.smoothing.adaptive.pilots import (
    Decomposed,
    Pilot,
    about_a_parabola,
    decompose,
    pilot_of,
    pilot_residuals,
    read_residuals,
)
from xsmooth.smoothing.adaptive.shrinkage import (
    Evidence,
    blend,
    evidence_of,
    shrinkage_factors,
    spectrum_of,
)
from xsmooth.smoothing.noise.correlation import Persistence, Serial, fit_persistence
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.variance import (
    Replicates,
    Variance,
    fit_variance,
    neighbour_squares,
    without_lone_outliers,
)
from xsmooth.smoothing.working import rounds
from xsmooth_backends import Array, namespace

#: To allow for bias, the interval takes the error of a fit this share of a level finer; and this
#: much more for each unit of correlation, under which more of the curve hides below the noise.
_FINER, _HIDDEN = 0.5, 0.4


_ROUNDS = 3
_SPARSE = 1.0
_START = 1.0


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
    persistence: Persistence
    #: The degrees of freedom of the error, and of the fit that it belongs to.
    dof: Array
    interval_trace: Array
    #: The curve's own degrees of freedom, with its shrinkage taken as given.
    trace: Array
    #: How often the strongest cycle comes round; 0 if there is none.
    turns: Array
    #: If the fit is on the logit or log scale, which is then that of ``error``.
    link: Link | None = None


class Assumed(NamedTuple):
    """What a fit is told beside its knots. Arrays have a row for each data set, or one for all."""

    family: Family
    scaling: Scaling
    #: The correlation between neighbouring knots, or None to estimate it.
    given: Array | None
    borrowed: Borrowed | None


class _Found(NamedTuple):
    """What the pilot shows, and what the final curve keeps at least."""

    pilot: Pilot
    noise: Variance
    dispersion: Dispersion
    persistence: Persistence
    #: Columns, as `read_residuals` gives them.
    cut: Array
    tails: Array
    cycles: Cycles


def estimate(knots: Knots, design: KnotDesign, assumed: Assumed, linked: bool) -> KnotFit:
    family, scaling, _, borrowed = assumed
    y, found = _look(knots, design, assumed)
    if linked:
        fit = _by_local_scoring(knots, design, assumed, found)
    else:
        chosen = _choose(y, found.noise.variance, design.ladder, found, knots.x, borrowed, 0.0)
        fit = _finish(*chosen, y, found, knots, design)
        fit = fit._replace(values=_in_range(fit.values, fit.error, family, scaling))
    if borrowed is not None and borrowed.noise is not None:
        factor, dof = with_borrowed_noise(borrowed, fit.noise, fit.dof, scaling.scale)
        fit = fit._replace(error=fit.error * factor**0.5, noise=fit.noise * factor, dof=dof)
    return fit


def _look(knots: Knots, design: KnotDesign, assumed: Assumed) -> tuple[Decomposed, _Found]:
    (x, ties, ladder, basis, prior_odds), (family, scaling, given, borrowed) = design, assumed
    event, (line, rest) = (
        one_event(knots.weights, family),
        without_line(x, knots.means, ties.precision),
    )

    def by_differences(values: Array) -> Variance:
        return with_rare_events(fit_variance(_differences(x, values, ties), basis), event, scaling)

    despiked = without_lone_outliers(knots.means, line, by_differences(rest).variance, ties)
    y, noise = decompose(line, rest, despiked, ladder), by_differences(despiked)

    of_fits, of_details = variances(ladder, noise.variance)
    evidence, none = evidence_of(ladder, y.despiked_details, of_details), 0 * y.scale
    cycles = find_cycles(about_a_parabola(y, noise, ladder), ladder, prior_odds)
    if given is None:
        spectrum = spectrum_of(ladder, evidence, of_fits, cycles.shrinkage, family.proportion)
        persistence = fit_persistence(*spectrum, prior_odds, size=x.shape[1])
    else:
        known = Serial(given + none, 1 + none)
        persistence = Persistence(known, known, none)
    if borrowed is not None:
        cycles = cycles._replace(
            shrinkage=at_least_borrowed(cycles.shrinkage, borrowed, knots.x, ladder)
        )
    # Differences of neighbours see about the upper half of the frequencies.
    evidence = _under(
        persistence.curve, evidence.inflated(1 / persistence.curve.above(0.5)[:, :, None]), ladder
    )
    pilot = pilot_of(
        shrinkage_factors(ladder, evidence, cycles.shrinkage, y.scale, none), y, ladder
    )

    squares, dof = pilot_residuals(y, pilot, ties)
    noise = fit_variance((squares, dof), basis, noise)
    cut, tails = read_residuals(y, pilot, noise, ties.precision)
    left, mean = persistence.curve.above(cut), scaling.centre + scaling.scale * pilot.mean
    dispersion = dispersion_of((squares / left, dof), mean, event, family, scaling)
    noise = noise._replace(variance=noise.variance / left)
    noise = by_family(noise, dispersion, mean, pilot.spread, family, scaling.scale)
    return y, _Found(pilot, noise, dispersion, persistence, cut, tails, cycles)


def _choose(
    y: Decomposed,
    noise: Array,
    ladder: Ladder,
    found: _Found,
    x: Array,
    borrowed: Borrowed | None,
    sparse: float,
) -> tuple[Array, Array]:
    """The κ, and each level's variance."""
    of_fits, of_details = variances(ladder, noise)
    # The evidence is asymptotic, and so counts for less where a window expects few events.
    of_details = of_details * (1 + sparse * of_fits) if sparse else of_details
    evidence = evidence_of(ladder, y.despiked_details, of_details)
    evidence = _under(found.persistence.curve, evidence, ladder)
    shrinkage = shrinkage_factors(
        ladder, evidence, found.cycles.shrinkage, y.scale, found.tails * (0 if sparse else 1)
    )
    if borrowed is not None:
        shrinkage = toward_borrowed(shrinkage, borrowed, x, ladder)
    return shrinkage, of_fits


def _by_local_scoring(knots: Knots, design: KnotDesign, assumed: Assumed, found: _Found) -> KnotFit:
    family, (centre, scale, *_), _, borrowed = assumed
    observed = family.clip(centre + scale * knots.means)

    def fit(eta: Array) -> KnotFit:
        working, variance = working_design(design, eta, family)
        responses = working_responses(eta, observed, family)
        line, rest = without_line(design.x, responses, working.ladder.precision)
        z, noise = decompose(line, rest, rest, working.ladder), variance * found.dispersion.value
        chosen = _choose(z, noise, working.ladder, found, knots.x, borrowed, _SPARSE)
        fitted = _finish(*chosen, z, found, knots, working)
        return fitted._replace(link=Link(stepped(eta, fitted.values), eta))

    start = family.to_link(
        centre + scale * found.pilot.mean, _START * found.dispersion.event * found.pilot.spread
    )
    *_, (last, eta) = rounds(start, fit, lambda fitted: fitted.link.curve, _ROUNDS)
    xp, mean = namespace(eta), family.from_link(eta)[0]
    tilt = (1 - 2 * family.proportion * mean) * slopes(design.x, eta)
    return last._replace(values=(mean - centre) / scale, frequency=xp.hypot(last.frequency, tilt))


@compiled
def _in_range(values: Array, error: Array, family: Family, scaling: Scaling) -> Array:
    centre, scale, *_ = scaling
    clipped = (family.clip(centre + scale * values, scale * error / 2) - centre) / scale
    return namespace(values).where(family.bounded > 0, clipped, values)


@compiled
def undersmoothed(shrinkage: Array, serial: Serial) -> Array:
    """The κ of the fit whose error the interval takes."""
    share = _FINER + _HIDDEN * namespace(shrinkage).maximum(serial.lag_one, 0.0)
    return shrinkage + share[:, :, None] * (coarser(shrinkage, 1.0) - shrinkage)


@compiled
def _differences(x: Array, rest: Array, ties: Replicates) -> tuple[Array, Array]:
    return ties.pooled(neighbour_squares(x, rest, ties.precision), 1.0)


@compiled
def _under(serial: Serial, evidence: Evidence, ladder: Ladder) -> Evidence:
    """From the ``evidence`` under white noise."""
    return evidence.inflated(Serial(*(each[:, :, None] for each in serial)).spectrum((ladder.band * coarser(ladder.band)) ** 0.5))


@compiled
def _finish(
    shrinkage: Array, of_fits: Array, y: Decomposed, found: _Found, knots: Knots, design: KnotDesign
) -> KnotFit:
    xp, ladder, (curve, serial, _) = namespace(shrinkage), design.ladder, found.persistence
    finer = undersmoothed(shrinkage, serial)
    passed, unseen = blend(finer, ladder.passed), curve.above(found.cut) / serial.above(found.cut)
    # The levels' errors are added as if they were perfectly correlated, which they nearly are.
    error = blend(finer, xp.sqrt(of_fits)) * xp.sqrt(unseen * serial.below(blend(finer, ladder.band + 0 * finer)))
    rows = knots.weights**2 / knots.squares * (1.0 if knots.copies is None else knots.copies)
    return KnotFit(
        values=y.line + summed(shrinkage, y.details),
        shrinkage=shrinkage,
        error=error,
        bandwidth=xp.exp(blend(shrinkage, xp.log(ladder.bandwidth))),
        frequency=blend(finer, ladder.frequency),
        event=found.dispersion.event * found.pilot.spread,
        noise=found.noise.variance * unseen / design.ties.precision * rows,
        persistence=found.persistence,
        dof=found.noise.dof / (1 + serial.lag_one**2),
        interval_trace=total(passed),
        trace=total(blend(shrinkage, ladder.leverage)),
        turns=found.cycles.turns,
    )
