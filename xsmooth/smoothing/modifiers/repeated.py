"""Repeated measures: y = f(x) + a subject's own line + noise.

A pilot curve, whose bandwidth best predicts whole subjects, gives each subject's line. The method
is fitted with those lines taken away, so it sees the noise within subjects and follows none of
them. The limits assume no such model: they come from leaving out one subject at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import column
from xsmooth.fitting import fit_method
from xsmooth.inputs.point_set import Points, mean_response
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted
from xsmooth.numerics.rows import add_in_rows, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.inference.critical_values import critical_value, student
from xsmooth.smoothing.modifiers.modifier import Modified, Modifier, changed, core, range_of
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.subjects import Between, Subjects
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: About this share of a method's squared half-width allows for bias, which no jackknife sees.
_BIAS = 0.3
#: A window that holds few subjects still has the others to show how much subjects differ.
_LEAST_DOF = 2.0


@dataclass(frozen=True)
class Repeated(Modifier):
    """``method`` for subjects that were measured several times, as ``groups=`` names them.

    >>> from xsmooth import Adaptive
    >>> Repeated(Adaptive()).derivative
    0
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if getattr(core(self), "correlation", 0) not in ("auto", 0):
            raise InputError(
                "groups and correlation cannot be combined. Leave correlation out: the limits "
                "allow for any within a subject."
            )

    def fit(self, sample: Sample) -> Fitted:
        if sample.groups is None:
            raise InputError("Repeated needs to know the subjects. Pass groups=.")
        subjects = Subjects(sample.point_set, sample.groups)
        lines = _own_lines(
            sample.point_set.points, subjects.residuals, subjects.number, count=subjects.size
        )
        alike = replace(sample, y=sample.y - sample.point_set.scaling.scale * lines, groups=None)
        inner = fit_method(changed(self.method, family="gaussian"), alike)
        family = None if self.derivative else range_of(self, sample)
        return FittedRepeated(inner, family, subjects, self.derivative)


@compiled
def _own_lines(points: Points, residuals: Array, subject: Array, *, count: int) -> Array:
    """Each subject's level and slope, shrunk toward 0 as far as noise explains how they differ."""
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
    lines = 0 * residuals
    for term, information, estimate in terms:
        # What all subjects share belongs to the curve. τ² is DerSimonian and Laird's estimate.
        mass, known = total(information) + TINY, total(floats(information > 0))
        estimate = estimate - total(information * estimate) / mass
        excess = total(information * estimate**2) - (known - 1) * noise
        spread = xp.maximum(excess, 0.0) / xp.maximum(
            mass - total(information**2) / mass, 1e-9 * mass
        )
        trust = spread * information / (spread * information + noise + TINY)
        effect = trust * estimate * floats(dof > 0)
        effect = effect - total(information * effect) / mass
        lines = lines + term * take_in_rows(effect, subject)
    return lines


class FittedRepeated(Modified):
    """The inner fit, with limits at least as wide as the jackknife over subjects says."""

    bias = _BIAS

    def __init__(
        self, inner: Fitted, family: Family | None, subjects: Subjects, derivative: int
    ) -> None:
        super().__init__(inner, family)
        self.subjects, self._derivative = subjects, derivative

    @cached_property
    def _width(self) -> np.ndarray:
        """The jackknife's bandwidth. A local line matches a local quadratic of twice its own."""
        if self.bandwidth is None:
            return self.subjects.bandwidth
        return np.maximum(self.subjects.bandwidth, self.bandwidth / (1 if self._derivative else 2))

    @cached_property
    def _jackknife(self) -> Between:
        return self.subjects.jackknife(self._width, self._derivative)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        limits = self.inner.interval(at, level, simultaneous)
        return None if limits is None else self.widened(limits, at, level, simultaneous)

    def widened(
        self, limits: tuple[Array, Array], at: Array, level: float, simultaneous: bool
    ) -> tuple[Array, Array]:
        """The inner fit's ``limits``, allowing for the subjects."""
        # The weights of a Gaussian local line turn by 1/√2 radians a bandwidth, and 1 at the ends.
        length = self.subjects.data.extent.width / self._width * (0.5 + self._derivative) ** 0.5 + 1
        z = column(critical_value(level, length if simultaneous else None), at)
        counts = column(self.subjects.counts * 1.0, at)
        between = self.subjects.read(self._jackknife, at)
        limits = _widened(limits, between, z, counts, bias=self.bias)
        return self._within_range(limits, between.subjects, z)

    def _within_range(self, limits: tuple[Array, Array], subjects: Array, z: Array) -> Any:
        return limits if self.family is None else _wilsons(limits, self.family, subjects, z)

    def std_error(self, at: Array) -> Array | None:
        error = self.inner.std_error(at)
        return None if error is None else self.raised(error, at)

    def raised(self, error: Array, at: Array) -> Array:
        """The inner fit's standard ``error``, or the jackknife's where that is larger."""
        xp = namespace(error)
        return xp.maximum(error, xp.sqrt(self.subjects.read(self._jackknife, at).variance))


@compiled
def _widened(
    limits: tuple[Array, Array],
    between: Between,
    z: Array,
    counts: Array,
    *,
    bias: float,
) -> tuple[Array, Array]:
    xp, (lower, upper) = namespace(z), limits
    dof = xp.minimum(xp.maximum(between.subjects - 1, _LEAST_DOF), counts - 1)
    own, jackknife = (upper - lower) / 2, student(z, dof) * xp.sqrt(between.variance + TINY)
    half_width = xp.maximum(xp.sqrt(jackknife**2 + bias * own**2), own)
    lower, upper = (
        xp.where(own < xp.inf, end + side * (half_width - own), end)
        for end, side in ((lower, -1), (upper, 1))
    )
    return lower, upper


@compiled
def _wilsons(
    limits: tuple[Array, Array], family: Family, subjects: Array, z: Array
) -> tuple[Array, Array]:
    """Where no subject shows an event, one of them may yet have had one."""
    xp, (lower, upper), event = namespace(z), limits, family.trial / subjects
    centre = xp.where(upper - lower < xp.inf, (lower + upper) / 2, 0.0)
    variance = family.variance(centre, event)
    least = z * xp.sqrt(event * xp.maximum(variance - family.variance(centre, 0 * event), 0.0))
    found = family.limits(centre, xp.maximum((upper - lower) / 2, least), variance)
    return map_leaves(lambda new, old: xp.where(family.bounded > 0, new, old), found, limits)
