"""The noise of proportions and counts, which follows from their mean."""

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import average, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.variance import Variance
from xsmooth_backends import Array, namespace

#: A run of zeros is no proof that there is no noise: this many events may have been missed.
_MISSED = 5
#: Below this dispersion the family's variance holds, and so has no error of its own.
_AS_THE_FAMILY_SAYS = 1.5


@compiled
def count_trials(weights: Array, family: Family) -> Array:
    """A column: the trials or counts in a knot of average weight; 1 where that is not known."""
    mean = average(weights)
    return mean / namespace(mean).where(family.trial > 0, family.trial, mean)


def one_event(spread: Array, trials: Array) -> Array:
    """The reciprocal of the number of trials that a fit rests on, at most 1/2."""
    return namespace(spread).minimum(spread / trials, 0.5)


def _unit(trials: Array, family: Family, scaling: Scaling) -> Array:
    """From the variance of one trial to the noise of a knot."""
    return namespace(trials).where(family.bounded > 0, 1 / (trials * scaling.scale**2), 0.0)


@compiled
def with_rare_events(noise: Variance, trials: Array, family: Family, scaling: Scaling) -> Variance:
    xp, size = namespace(trials), noise.variance.shape[1]
    least = xp.where(family.trial > 0, _MISSED / (size * trials), 0.0)
    least = least * _unit(trials, family, scaling)
    return noise._replace(variance=xp.maximum(noise.variance, least))


@compiled
def by_family(
    noise: Variance,
    residuals: tuple[Array, Array],
    pilot: tuple[Array, Array],
    trials: Array,
    family: Family,
    scaling: Scaling,
) -> Variance:
    """V(mean), times any overdispersion that the ``residuals``' squares and freedom show.

    ``pilot`` is the mean and its `Ladder.spread`.
    """
    xp, (squares, dof) = namespace(trials), residuals
    mean, event = scaling.centre + scaling.scale * pilot[0], one_event(pilot[1], trials)
    unit = _unit(trials, family, scaling)
    shape = family.variance(mean, event) * unit
    dispersion = total(squares) / (total(shape * dof) + TINY)
    known = (family.trial > 0) | (dispersion < 1e-9)
    modelled = shape * xp.where(known, xp.maximum(dispersion, 1.0), dispersion)
    sure = total(dof) + xp.where(known & (dispersion < _AS_THE_FAMILY_SAYS), 1e3, 0 * unit)
    # Any whole numbers with a mean μ below 1 have a variance of at least μ (1 - μ).
    least = family._replace(proportion=1 + 0 * unit).variance(mean, event) * unit
    rare = known & (family.bounded > 0) & (mean < 1)
    own = xp.where(rare, xp.maximum(noise.variance, least), noise.variance)
    follows = family.follows_mean > 0
    return Variance(xp.where(follows, modelled, own), xp.where(follows, sure, noise.dof))
