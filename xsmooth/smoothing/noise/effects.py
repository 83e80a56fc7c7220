"""What a subject's rows share: a line of its own, as a random effect."""

from typing import Any

from xsmooth.execution.arrays import compiled, floats
from xsmooth.inputs.point_set import Points, mean_response
from xsmooth.numerics.rows import add_in_rows, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth_backends import Array, namespace


@compiled
def own_lines(
    points: Points, residuals: Array, subject: Array, held: Any, *, count: int
) -> tuple[Array, tuple[Array, ...]]:
    """Each subject's level and slope, shrunk toward 0 as far as noise explains how they differ;
    and the factors that do so, unless they are ``held``."""
    xp, x = namespace(residuals), points.x
    weights = xp.ones_like(x) if points.weights is None else points.weights
    residuals = mean_response(residuals, points.weights)

    def by_subject(values: Array) -> Array:
        return add_in_rows(subject, weights * values, count)

    x = x - xp.min(x, axis=1, keepdims=True)
    x = x / xp.max(x, axis=1, keepdims=True)
    centred = x - take_in_rows(by_subject(x) / (by_subject(1 + 0 * x) + TINY), subject)
    terms, left, dof = [], residuals, total(floats(weights > 0))
    for term in 1 + 0 * x, centred:
        information = by_subject(term * term)
        information = information * floats(information > 1e-20)
        known = floats(information > 0)
        estimate = known * by_subject(term * residuals) / (information + TINY)
        left, dof = left - term * take_in_rows(estimate, subject), dof - total(known)
        terms.append((term, information, estimate))
    noise = total(weights * left * left) / xp.maximum(dof, 1.0)
    lines, factors = 0 * residuals, []
    for which, (term, information, estimate) in enumerate(terms):
        # What all subjects share belongs to the curve.
        mass = total(information) + TINY
        estimate = estimate - total(information * estimate) / mass
        factor = held[which] if held else _shrinkage(estimate, information, noise) * floats(dof > 0)
        effect = factor * estimate
        effect = effect - total(information * effect) / mass
        lines = lines + term * take_in_rows(effect, subject)
        factors.append(factor)
    return lines, tuple(factors)


@compiled
def at_own_means(
    points: Points, subject: Array, reach: Array, *, count: int
) -> tuple[Array, Array]:
    """x, with each subject whose x have a standard deviation within ``reach`` at their mean; and
    the share of the weight that those have."""
    xp, x = namespace(points.x), points.x
    weights = xp.ones_like(x) if points.weights is None else points.weights
    mass = add_in_rows(subject, weights, count) + TINY

    def mean(values: Array) -> Array:
        return take_in_rows(add_in_rows(subject, weights * values, count) / mass, subject)

    shift = x - mean(x)
    narrow = mean(shift**2) <= reach**2
    return xp.where(narrow, mean(x), x), total(weights * floats(narrow)) / total(weights)


def _shrinkage(estimate: Array, information: Array, noise: Array) -> Array:
    """τ² / (τ² + the estimate's own variance), with DerSimonian and Laird's τ²."""
    xp, mass = namespace(noise), total(information) + TINY
    excess = total(information * estimate**2) - (total(floats(information > 0)) - 1) * noise
    spread = xp.maximum(excess, 0.0) / xp.maximum(mass - total(information**2) / mass, 1e-9 * mass)
    return spread * information / (spread * information + noise + TINY)
