"""Repeated measures: y = f(x) + a subject's own line + noise.

A pilot curve, whose bandwidth best predicts whole subjects, gives each subject's line. The method
is fitted with those lines taken away, so it sees the noise within subjects and follows none of
them. The limits assume no such model: they come from leaving out one subject at a time.

Where each subject stays at one x, only their levels show the curve, and without those the method
would just trace the pilot. It then gets y as it is, with each subject's rows tied.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from xsmooth.errors import InputError
from xsmooth.execution.blocks import column, take_rows
from xsmooth.fitting import fit_method
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted
from xsmooth.smoothing.diagnostics import OF_NOISE, Diagnostics
from xsmooth.smoothing.inference.clustered import Clustered
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.modifiers.modifier import ErrorOf, Modified, Modifier
from xsmooth.smoothing.modifiers.phases import in_phase
from xsmooth.smoothing.modifiers.trend import find_trend
from xsmooth.smoothing.noise.families import yes_or_no
from xsmooth.smoothing.noise.model import Clusters
from xsmooth.smoothing.noise.subjects import Subjects
from xsmooth.traits import Traits
from xsmooth_backends import Array

#: About this share of a method's squared error allows for bias, which no jackknife sees.
_BIAS = 0.3


@dataclass(frozen=True)
class Repeated(Modifier, built_in=True):
    """Any method, for subjects that were measured several times, as ``groups=`` names them.

    Parameters
    ----------
    method : Method

    References
    ----------
    Rice and Silverman (1991). Estimating the mean and covariance structure nonparametrically when
    the data are curves. *JRSS B* 53, 233-243.

    DerSimonian and Laird (1986). Meta-analysis in clinical trials. *Controlled Clinical Trials* 7,
    177-188.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> subject, week = np.divmod(np.arange(60), 10)
    >>> y = week + subject + np.sin(np.arange(60) ** 2)
    >>> xs.smooth(week, y, groups=subject, estimator=Repeated(xs.Loess())).notes
    ['The curve and its interval allow for 6 subjects.']
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.traits.correlation not in ("auto", 0):
            raise InputError(
                "groups and correlation cannot be combined. Leave correlation out: the limits "
                "allow for any within a subject."
            )

    @property
    def traits(self) -> Traits:
        return super().traits._replace(subjects=True)

    def fit(self, sample: Sample) -> Fitted:
        if (groups := sample.groups) is None:
            raise InputError("Repeated needs to know the subjects. Pass groups=.")
        period = self.traits.period  # Subjects are compared at equal phases.
        compared = replace(sample, x=in_phase(sample.x, period)) if period else sample
        return FittedRepeated(self, sample, Subjects(compared.point_set, groups))


class FittedRepeated(Modified):
    def __init__(self, repeated: Repeated, sample: Sample, subjects: Subjects) -> None:
        data, self._subjects, (tied, x) = subjects.data, subjects, subjects.at_one_place()
        self._taken = column(1.0 - tied, x)
        y, period = sample.y - self._taken * subjects.effects(), repeated.traits.period
        if period and (trend := find_trend(sample.point_set, period)):
            x = x + column(trend.found * 1.0, x) * (sample.x - data.x)  # So that it can be seen.
        alike = replace(sample, x=x, y=y, groups=None, working=True)
        super().__init__(repeated, sample, fit_method(repeated.method, alike), bounded=True)
        self._clustered = Clustered(subjects, self.bandwidth, data.per_row(True), _BIAS)

    def _in_phase(self, at: Array) -> Array:
        return in_phase(at, self._modifier.traits.period)

    def _changed(self, y: Array, rows: Any) -> Array:
        effects = self._subjects.effects(self._subjects.data.responding(y))
        return y - take_rows(self._taken, rows) * effects

    def _error(self, ask: ErrorOf, at: Array, order: int) -> Uncertainty | None:
        if (error := ask(self.inner, at)) is None:
            return None
        return self._clustered.error(error, self._in_phase(at), order, self._range(order))

    def std_error(self, at: Array) -> Array | None:
        return self._clustered.std_error(
            self.inner.std_error(at), self._in_phase(at), self.derivative
        )

    @cached_property
    def noise(self) -> Any:
        noise = self.inner.noise
        subject, effect = self._clustered.clusters()
        return noise and replace(noise, clusters=Clusters(subject, self._taken * effect))

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        found = self._inner_diagnostics(without=OF_NOISE)
        found |= {"yes_or_no": lambda: yes_or_no(self._family)}
        return Diagnostics({"subjects": self._subjects.counts}, **found)
