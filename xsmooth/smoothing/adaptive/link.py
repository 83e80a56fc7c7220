"""Local scoring: on the logit or log scale, the curve η is the fit to the working responses

    z = η + (y - μ) / V(μ),    of precision V(μ) / D,                              (1)

at the η of the round before. Hastie and Tibshirani (1986), *Statistical Science* 1, 297-310.
"""

from math import comb
from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import average
from xsmooth.smoothing.adaptive.design import KnotDesign, differentiated, smoothed
from xsmooth.smoothing.adaptive.ladder import build_ladder
from xsmooth.smoothing.noise.families import Family
from xsmooth_backends import Array, namespace

#: Newton's step overshoots where few events are expected, so η moves by at most this.
_LONGEST_STEP = 1.5


class Link(NamedTuple):
    """``(rows, knots)``: the curve η, and that of the round before, at which (1) was taken."""

    curve: Array
    before: Array


@compiled
def first_guess(
    pilot: Array, spread: Array, dispersion: Array, family: Family, scaling: Scaling
) -> Array:
    """A round can lower η by only about 1, so this is never far above y. Where the ``pilot`` is 0,
    it is a tenth of an event, or the mean if that is less."""
    xp, (centre, scale, *_) = namespace(pilot), scaling
    most = family.variance(centre)
    event = clamp(dispersion * spread / 10, 1e-9 * most, most)
    return family.to_link(xp.minimum(pilot, centre + scale), event)


@compiled
def working_responses(eta: Array, y: Array, family: Family, scaling: Scaling) -> Array:
    """Equation (1), for standardised ``y``."""
    mean, variance = family.from_link(eta)
    return eta + (family.clip(scaling.centre + scaling.scale * y) - mean) / variance


@compiled
def working_design(design: KnotDesign, eta: Array, family: Family) -> tuple[KnotDesign, Array]:
    """And the variance of working responses of average precision, if D is 1."""
    precision, variance = _precisions(design.ties.precision, eta, family)
    ladder = build_ladder(
        design.x, precision, design.ladder.stands_for, levels=design.ladder.cell.shape[1]
    )
    return design._replace(ladder=ladder), variance


@compiled
def _precisions(precision: Array, eta: Array, family: Family) -> tuple[Array, Array]:
    precision = precision * family.from_link(eta)[1]
    return precision / average(precision), 1 / average(precision) + 0 * eta


@compiled
def stepped(before: Array, fitted: Array) -> Array:
    return before + clamp(fitted - before, -_LONGEST_STEP, _LONGEST_STEP)


def times_variance(
    values: Array, eta: Array, family: Family, shrinkage: Array, design: KnotDesign, order: int
) -> Array:
    """That derivative of V(μ) times ``values``, which takes a small change of η to one of μ."""
    curves, factors = [eta], [values]
    for _ in range(order):
        for each in curves, factors:
            each.append(differentiated(each[-1], shrinkage, design, 1))
    return _product_rule(tuple(curves), tuple(factors), family)


@compiled
def _product_rule(eta: tuple[Array, ...], factors: tuple[Array, ...], family: Family) -> Array:
    (mean, variance), order = family.from_link(eta[0]), len(eta) - 1
    tilt, relative = 1 - 2 * family.proportion * mean, [1 + 0 * mean]
    if order > 0:
        relative.append(tilt * eta[1])
    if order > 1:
        relative.append(tilt * eta[2] + (tilt**2 - 2 * family.proportion * variance) * eta[1] ** 2)
    return variance * sum(comb(order, j) * relative[j] * factors[-1 - j] for j in range(order + 1))


def derivative_of_mean(
    eta: Array, family: Family, shrinkage: Array, design: KnotDesign, order: int
) -> Array:
    """Of order 1 or more, from μ' = V(μ) η'."""
    slope = differentiated(eta, shrinkage, design, 1)
    return times_variance(slope, eta, family, shrinkage, design, order - 1)


def apply_on_link(
    y: Array,
    scaling: Scaling,
    link: Link,
    family: Family,
    shrinkage: Array,
    design: KnotDesign,
    order: int,
    is_noise: bool,
) -> tuple[Array, Link | None]:
    """The last round on other standardised ``y``; for noise, what that would add to the curve."""
    centre, scale, *_ = scaling
    if is_noise:
        change = smoothed(
            (centre + scale * y) / family.from_link(link.before)[1], shrinkage, design
        )
        values = times_variance(change, link.curve, family, shrinkage, design, order)
        return (values if order else values - centre) / scale, None
    responses = working_responses(link.before, y, family, scaling)
    eta = stepped(link.before, smoothed(responses, shrinkage, design))
    if order:
        return derivative_of_mean(eta, family, shrinkage, design, order) / scale, None
    return eta, link._replace(curve=eta)
