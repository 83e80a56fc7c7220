"""Proportions and counts: their range, their variance, and limits that respect both."""

from typing import NamedTuple

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice
from xsmooth.execution.arrays import clamp, compiled, floats, to_host, to_host_together
from xsmooth.inputs.point_set import Points, PointSet, Scaling, mean_response
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve
from xsmooth.numerics.soft import TINY, passes
from xsmooth_backends import Array, namespace

NAMED = "binomial", "poisson"
FAMILIES = "auto", "gaussian", *NAMED
#: y comes back from its standardised form to within this share of its scale.
_ROUNDING = 1e-12
#: t² over the number of events. Beyond it, Wilson's limit is too sure that the mean is above 0.
_UNDER_AN_EVENT = 6.0


class Family(NamedTuple):
    """Columns ``(rows, 1)``; all but ``trial`` hold 0 or 1."""

    #: Whether the mean is at least 0, and whether it is also at most 1.
    bounded: Array
    proportion: Array
    #: Whether the variance follows the mean. Counts that were not declared show their own.
    follows_mean: Array
    #: What one trial or count weighs; 0 where that is not known.
    trial: Array
    #: Whether a row stands for as many equal answers as it has trials.
    tallied: Array
    #: Whether y was found to be yes or no, with no family named.
    recognised: Array

    def variance(self, mean: Array, event: Array | float = 0.0) -> Array:
        """Of one trial or count. One ``event`` is added either way, so that it is never 0."""
        mean = (self.clip(mean) + event) / (1 + 2 * event * self.proportion)
        return mean * (1 - self.proportion * mean)

    def to_link(self, mean: Array, event: Array) -> Array:
        """The logit or the log, after one ``event`` is added either way."""
        xp, mean = namespace(mean), self.clip(mean)
        return xp.log((mean + event) / (1 - self.proportion * mean + self.proportion * event))

    def from_link(self, eta: Array) -> tuple[Array, Array]:
        """The mean, and its `variance`, which is also its slope in ``eta``."""
        odds = namespace(eta).exp(clamp(eta, -300.0, 300.0))
        rest = 1 / (1 + self.proportion * odds)
        return odds * rest, odds * rest * rest

    def clip(self, values: Array) -> Array:
        xp = namespace(values)
        values = xp.where(self.bounded > 0, xp.maximum(values, 0.0), values)
        return xp.where(self.proportion > 0, xp.minimum(values, 1.0), values)

    def limits(self, centre: Array, half_width: Array, variance: Array) -> tuple[Array, Array]:
        """Wilson's limits: the means μ with (μ - centre)² ≤ c V(μ), where ``half_width``² is c
        times one row's ``variance``. Undeclared counts get them only where they are higher."""
        xp, mean = namespace(centre), self.clip(centre)
        c = xp.minimum(half_width**2 / (variance + TINY), 1e100)
        root = xp.sqrt(c * mean * (1 - self.proportion * mean) + c * c / 4)
        upper = (mean + c / 2 + root) / (1 + c * self.proportion)
        # The product of the roots gives the lower without cancellation.
        lower = xp.minimum(mean * mean / ((1 + c * self.proportion) * upper + TINY), mean)
        lower = lower * (1 - passes(c / (mean + TINY), _UNDER_AN_EVENT))
        upper = upper + self.proportion * (1 - upper) * passes(
            c / (1 - mean + TINY), _UNDER_AN_EVENT
        )
        upper, follows = xp.maximum(self.clip(upper), mean), self.follows_mean > 0
        plain = xp.where(self.bounded > 0, xp.maximum(mean + half_width, upper), mean + half_width)
        return xp.where(follows, lower, self.clip(mean - half_width)), xp.where(
            follows, upper, plain
        )


@compiled
def in_range(family: Family, values: Array) -> Array:
    return family.clip(values)


def curve_in_range(family: Family | None, curve: Curve) -> Curve:
    return curve if family is None else curve._replace(values=in_range(family, curve.values))


@compiled
def range_factor(family: Family, raw: Array, kept: Array | None = None) -> Array:
    """What takes ``raw`` values to those ``kept`` in range. Held, it leaves a smoother linear."""
    xp, kept = namespace(raw), family.clip(raw) if kept is None else kept
    return xp.where((family.bounded > 0) & (raw != 0), kept / raw, 1.0)


def check_noise(family: str, correlation: float | str) -> None:
    check_choice("family", family, FAMILIES)
    if isinstance(correlation, str):
        if correlation != "auto":
            raise InputError(f"correlation must be 'auto' or a number; got {correlation!r}.")
    else:
        check_between("correlation", correlation, -1, 1)


def family_of(sample: Sample, name: str) -> Family:
    """The family of each data set: as named, or as its y shows."""
    name = "gaussian" if sample.working else name
    family, faults = recognise(sample.point_set, name, sample.heaviest)
    if name in NAMED and np.any(to_host(faults)):
        if name == "poisson":
            raise InputError("family='poisson' needs y ≥ 0. Leave the family out.")
        raise InputError(
            "family='binomial' needs yes/no values or proportions from 0 to 1. Divide successes by "
            "trials, and pass the trials as weights."
        )
    return family


def recognise(data: PointSet, name: str, heaviest: Array | None = None) -> tuple[Family, Array]:
    """The family, and whether y leaves its range. ``heaviest`` is `Sample`'s."""
    return _recognise(data.points, data.scaling, heaviest, name=name)


def has_link(family: Family, data: PointSet) -> np.ndarray:
    """For each row, whether it is fitted on the logit or log scale. All zeros have no log."""
    follows, energy = to_host_together((family.follows_mean, data.scaling.energy), data.backend)
    return data.per_row((follows * energy)[:, 0] > 0)


def yes_or_no(family: Family) -> np.ndarray:
    """For each row, whether y was found to be so, with no family named."""
    return to_host(family.recognised)[:, 0] > 0


@compiled
def _recognise(
    points: Points, scaling: Scaling, heaviest: Array | None, *, name: str
) -> tuple[Family, Array]:
    xp, weights = namespace(points.x), points.weights
    y = scaling.centre + scaling.scale * mean_response(points.sums, weights)
    slack = _ROUNDING * (scaling.scale + xp.abs(scaling.centre))
    if weights is not None:
        y = xp.where(weights > 0, y, 0.0)

    def everywhere(holds: Array) -> Array:
        return floats(xp.all(holds, axis=1, keepdims=True))

    positive, small = everywhere(y >= -slack), everywhere(y <= 1 + slack)
    whole = positive * everywhere(xp.abs(y - xp.round(y)) <= slack) * floats(slack < 1e-3)
    equal = 1 + 0 * whole if weights is None else everywhere((weights == 0) | (weights == 1))
    # Rates, and proportions without their trials, do not show how much they rest on.
    trial = whole * equal
    if name == "binomial" and heaviest is not None:
        trial = xp.where((heaviest != 1) | (equal == 0), 1 / heaviest, trial)
    if (
        name == "poisson" and heaviest is not None
    ):  # Weights that make the rates whole are exposures.
        counts = y * weights * heaviest
        rounding = 1e-9 * counts + slack * heaviest
        trial = xp.where(
            everywhere(xp.abs(counts - xp.round(counts)) <= rounding) > 0, 1 / heaviest, trial
        )
    if name == "auto":
        binary = whole * small
        return Family(whole, binary, binary, trial, 0 * trial, binary), positive < 0
    bounded, proportion = (
        0 * trial + float(each) for each in (name != "gaussian", name == "binomial")
    )
    family = Family(bounded, proportion, bounded, trial, proportion * whole, 0 * trial)
    return family, (positive < bounded) | (small < proportion)
