"""The adaptive curve at the knots, f = line + Σₖ κₖ dₖ, under the noise that a pilot shows."""

from typing import Any, NamedTuple

from xsmooth.execution.arrays import clamp, compiled, elementwise
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import summed, total
from xsmooth.smoothing.adaptive.borrowing import Borrowed, toward_borrowed, with_borrowed_noise
from xsmooth.smoothing.adaptive.design import KnotDesign, slopes, without_line
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import coarser, variances
from xsmooth.smoothing.adaptive.link import (
    Link,
    first_guess,
    stepped,
    working_design,
    working_responses,
)
from xsmooth.smoothing.adaptive.pilots import (
    Assumed,
    Decomposed,
    Found,
    decompose,
    look,
    look_again,
)
from xsmooth.smoothing.adaptive.plan import KnotPlan
from xsmooth.smoothing.adaptive.shrinkage import (
    blend,
    evidence_of,
    inflation_of,
    shrinkage_factors,
    with_summed_bias,
)
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.persistence import Persistence
from xsmooth.smoothing.working import last, rounds
from xsmooth_backends import Array, namespace

#: To allow for bias, the interval takes the error of a fit that is finer: by this share of a level
#: times the squared energies of the two details that the curve drops next; at most two levels.
_FINER = 0.09
#: Of local scoring, which starts from the pilot.
_ROUNDS = 4


class Shrinkage(NamedTuple):
    """``(rows, levels, knots)``: the κ of the curve, and of the fit whose error the limits take."""

    curve: Array
    undersmoothed: Array


class KnotFit(NamedTuple):
    """Arrays ``(rows, knots)``, in standardised y and with x from 0 to 1; then columns."""

    values: Array
    #: A `Shrinkage`; None where it is too large to keep.
    shrinkage: Any
    error: Array
    bandwidth: Array
    #: The root mean square frequency of the curve's noise, which scales it to a slope's.
    frequency: Array
    #: What one more event would add to a value.
    event: Array
    #: The variance that a knot's rows would need to have, if independent, to explain its mean's.
    noise: Array
    persistence: Persistence
    #: The degrees of freedom of the error; and those of the fit a level finer, for a band's length.
    dof: Array
    interval_trace: Array
    #: The curve's own degrees of freedom, with its shrinkage taken as given.
    trace: Array
    #: How often the strongest cycle comes round; 0 if there is none.
    turns: Array
    #: A `Link`, if the fit is on the logit or log scale, which is then that of ``error``.
    link: Any = None


def estimate(knots: Knots, design: KnotDesign, assumed: Assumed, plan: KnotPlan) -> KnotFit:
    family, scaling, _, borrowed = assumed
    y, found = look(knots, design, assumed, weighted=plan.balanced)
    if plan.linked:
        fit = _by_local_scoring(knots, design, assumed, found)
    else:
        fit = _curve(y, found.noise.variance, found, knots, design, borrowed, linked=False)
        fit = fit._replace(values=_in_range(fit.values, family, scaling))
    if borrowed is not None and borrowed.noise is not None:
        factor, dof = with_borrowed_noise(borrowed, fit.noise, fit.dof, scaling.scale)
        fit = fit._replace(error=fit.error * factor**0.5, noise=fit.noise * factor, dof=dof)
    return fit


@compiled
def _curve(
    y: Decomposed,
    noise: Array,
    found: Found,
    knots: Knots,
    design: KnotDesign,
    borrowed: Borrowed | None,
    *,
    linked: bool,
) -> KnotFit:
    ladder, serial, details = design.ladder, found.persistence.curve, y.despiked_details
    of_fits, of_details = variances(ladder, noise)
    tails, of_sums = found.tails, of_fits
    if linked:  # Working responses have heavy tails where few events are expected, and only there.
        tails, sparse = 0 * tails, 1 + of_fits
        of_details, of_sums = of_details * sparse, of_fits * sparse
    evidence, inflation = evidence_of(ladder, details, of_details), inflation_of(ladder, serial)
    shrinkage = shrinkage_factors(
        ladder, evidence, inflation, found.cycles.shrinkage, y.scale, tails
    )
    shrinkage = with_summed_bias(ladder, shrinkage, details, of_sums, serial, tails)
    if borrowed is not None:
        shrinkage = toward_borrowed(shrinkage, borrowed, knots.x, ladder)
    # The limits allow for the detail that so few events cannot show.
    energy = evidence.energy / inflation
    energy = energy + of_fits / sparse if linked else energy
    return _finish(shrinkage, energy, of_fits, y, found, knots, design)


def _by_local_scoring(knots: Knots, design: KnotDesign, assumed: Assumed, first: Found) -> KnotFit:
    family, scaling, _, borrowed = assumed

    def fit(start: tuple[Array, Found]) -> tuple[KnotFit, Found, KnotDesign]:
        eta, found = start
        working, variance = working_design(design, eta, family)
        responses = working_responses(eta, knots.means, family, scaling)
        z = decompose(*without_line(design.x, responses, working.ladder.precision), working.ladder)
        curve = _curve(
            z, variance * found.dispersion.value, found, knots, working, borrowed, linked=True
        )
        curve = curve._replace(link=Link(stepped(eta, curve.values), eta))
        return _on_the_scale_of_y(curve, design.x, family, scaling), found, working

    def respond(fitted: tuple[KnotFit, Found, KnotDesign]) -> tuple[Array, Found]:
        curve, found, working = fitted
        held = curve.values, curve.shrinkage.curve, knots, working
        return curve.link.curve, look_again(found, *held, family, scaling)

    eta = first_guess(first.pilot.mean, first.pilot.spread, first.dispersion.value, family, scaling)
    return last(rounds((eta, first), fit, respond, _ROUNDS))[0]


@compiled
def _on_the_scale_of_y(fit: KnotFit, x: Array, family: Family, scaling: Scaling) -> KnotFit:
    eta = fit.link.curve
    mean = family.from_link(eta)[0]
    # An error of η also changes the slope of the mean through V(μ).
    tilt = (1 - 2 * family.proportion * mean) * slopes(x, eta)
    frequency = namespace(eta).sqrt(fit.frequency**2 + tilt**2)
    return fit._replace(values=(mean - scaling.centre) / scaling.scale, frequency=frequency)


@compiled
def _in_range(values: Array, family: Family, scaling: Scaling) -> Array:
    centre, scale, *_ = scaling
    clipped = (family.clip(centre + scale * values) - centre) / scale
    return namespace(values).where(family.bounded > 0, clipped, values)


@elementwise
def _finer(shrinkage: Array, above: Array, energy: Array, following: Array) -> tuple[Array, Array]:
    """The shrinkage of a fit up to one level finer; and what a second adds to the next level."""
    share, step = _FINER * (2 * energy * energy + following * following), above - shrinkage
    finer = shrinkage + namespace(share).minimum(share, 1.0) * step
    return finer, clamp(share - 1, 0.0, 1.0) * step


@compiled
def _finish(
    shrinkage: Array,
    energy: Array,
    of_fits: Array,
    y: Decomposed,
    found: Found,
    knots: Knots,
    design: KnotDesign,
) -> KnotFit:
    xp, ladder, (curve, serial, *_) = namespace(shrinkage), design.ladder, found.persistence
    following = xp.concat([energy[:, 1:, :], energy[:, -1:, :]], axis=1)
    next_one = coarser(shrinkage, 1.0)
    finer, further = _finer(shrinkage, next_one, energy, following)
    finer = finer + coarser(further, 0.0)
    unseen = curve.above(found.pilot.cut) / serial.above(found.pilot.cut)
    inflation = unseen * serial.below(blend(finer, ladder.band))
    rows = knots.weights**2 / knots.squares * (1.0 if knots.copies is None else knots.copies)
    return KnotFit(
        values=y.line + summed(shrinkage, y.details),
        shrinkage=Shrinkage(shrinkage, finer),
        # The levels' errors are added as if they were perfectly correlated, which they nearly are.
        error=blend(finer, xp.sqrt(of_fits)) * xp.sqrt(inflation),
        bandwidth=xp.exp(blend(shrinkage, xp.log(ladder.bandwidth))),
        frequency=blend(shrinkage + next_one, ladder.frequency) / 2,
        event=found.dispersion.event * found.pilot.spread,
        noise=found.noise.variance * unseen / design.ties.precision * rows,
        persistence=found.persistence,
        dof=found.noise.dof,
        interval_trace=total(blend(next_one, ladder.passed) * ladder.stands_for),
        trace=total(blend(shrinkage, ladder.leverage)),
        turns=found.cycles.turns,
    )
