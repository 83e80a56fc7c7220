"""The noise of proportions and counts: a knot's mean has the variance D V(mean) / precision."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled, floats
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import average, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.variance import NO_NOISE, Variance
from xsmooth_backends import Array, namespace

#: A run of zeros is no proof that there is no noise: this many events may have been missed.
_MISSED = 5
#: Below this overdispersion the family's variance holds, and so has no error of its own.
_AS_THE_FAMILY_SAYS = 1.5


class Dispersion(NamedTuple):
    """Columns: D, in y's own units; its degrees of freedom; and what one event adds to a knot."""

    value: Array
    dof: Array
    event: Array


@compiled
def one_event(weights: Array, family: Family, scaling: Scaling) -> Array:
    """A column: 1 over the trials or exposure in a knot of average weight; 0 if that is unknown.

    A constant y cannot show it either, and is given one trial a knot.
    """
    unknown = floats((family.trial == 0) & (scaling.energy == 0))
    return family.bounded * (family.trial / average(weights) + unknown)


@compiled
def with_rare_events(noise: Variance, event: Array, scaling: Scaling) -> Variance:
    least = _MISSED / noise.variance.shape[1] * (event / scaling.scale) ** 2
    return noise._replace(variance=namespace(event).maximum(noise.variance, least))


@compiled
def dispersion_of(
    residuals: tuple[Array, Array], mean: Array, event: Array, family: Family, scaling: Scaling
) -> Dispersion:
    """From the squares and freedom of standardised ``residuals`` about ``mean``."""
    xp, (squares, dof) = namespace(event), residuals
    found = scaling.scale**2 * total(squares) / (total(family.variance(mean) * dof) + TINY)
    value = xp.maximum(found, event) + NO_NOISE * scaling.scale
    is_known = floats(found < _AS_THE_FAMILY_SAYS * event)
    return Dispersion(value, total(dof) + 1e3 * is_known, xp.where(event > 0, event, value))


@compiled
def by_family(
    noise: Variance, found: Dispersion, mean: Array, spread: Array, family: Family, scale: Array
) -> Variance:
    """D V(mean) if the family is known; ``spread`` is the `Pilot.spread` of that mean."""
    xp, event = namespace(mean), found.event * spread
    # Any whole numbers with a mean μ below 1 have a variance of at least μ (1 - μ).
    least = family._replace(proportion=1 + 0 * scale).variance(mean, event) * found.event / scale**2
    rare = (family.trial * family.bounded > 0) & (mean < 1)
    own = xp.where(rare, xp.maximum(noise.variance, least), noise.variance)
    follows, modelled = family.follows_mean > 0, family.variance(mean, event) * found.value
    return Variance(
        xp.where(follows, modelled / scale**2 + NO_NOISE, own),
        xp.where(follows, found.dof, noise.dof),
    )
