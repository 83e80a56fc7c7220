"""A fit's error where rows come in clusters. With e its own and j the jackknife's over clusters,

    variance = j² + max(b e², e² - j²),                                           (1)

where b is the share of e² that allows for bias. So it is never below e². The reciprocals of the two
terms' degrees of freedom are averaged by their shares, which about averages their Student's t.
"""

import numpy as np

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import column
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.inference.critical_values import NO_DOF, tube_length
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.model import Clusters
from xsmooth.smoothing.noise.subjects import Between, Subjects
from xsmooth_backends import Array, namespace

#: A window that holds few subjects still has the others to show how much subjects differ.
_LEAST_DOF = 2.0


class Clustered:
    def __init__(
        self, subjects: Subjects, bandwidth: np.ndarray | None, used: np.ndarray, bias: float
    ) -> None:
        """For a fit of that ``bandwidth``. Data sets that are not ``used`` keep their own error."""
        self._subjects, self._bandwidth, self._bias = subjects, bandwidth, bias
        self._used, self._is_used = used, column(used, subjects.data.x)
        self._jackknives: dict[int, Between] = {}

    def _width(self, order: int) -> np.ndarray:
        """The jackknife's bandwidth. A local line matches a local quadratic of twice its own."""
        if self._bandwidth is None:
            return self._subjects.bandwidth
        return np.maximum(self._subjects.bandwidth, self._bandwidth / (1 if order else 2))

    def _between(self, at: Array, order: int) -> Between:
        if order not in self._jackknives:
            self._jackknives[order] = self._subjects.jackknife(self._width(order), order)
        return self._subjects.read(self._jackknives[order], at)

    def error(
        self, own: Uncertainty, at: Array, order: int, family: Family | None = None
    ) -> Uncertainty:
        """``family`` is that of y, if the fit itself was not told it."""
        between, counts = self._between(at, order), column(self._subjects.counts * 1.0, at)
        std_error, dof = _combined(*own[1:3], between, counts, self._is_used, bias=self._bias)
        across = self._subjects.data.extent.width / self._width(order)
        length = self._used * tube_length(across, LocalModel(order + 1, order))
        length = length if own.length is None else np.maximum(length, own.length)
        error = own._replace(std_error=std_error, dof=dof, length=length)
        if family is None:
            return error
        std_error, dof, variance = _with_an_event(*error[:3], family, between.subjects)
        return error._replace(std_error=std_error, dof=dof, family=family, variance=variance)

    def std_error(self, own: Array | None, at: Array, order: int) -> Array | None:
        """The fit's ``own``, or the jackknife's where that is larger."""
        return None if own is None else _larger(own, self._between(at, order), self._is_used)

    def clusters(self) -> Clusters:
        return Clusters(self._subjects.number, self._subjects.effects() * floats(self._is_used))


@compiled
def _combined(
    error: Array, dof: Array | None, between: Between, counts: Array, used: Array, *, bias: float
) -> tuple[Array, Array]:
    xp, own, jackknife = namespace(error), error**2, between.variance
    jackknife = xp.where(used, jackknife, 0.0)
    variance = jackknife + xp.maximum(bias * own, own - jackknife)  # Equation (1).
    of_subjects = xp.minimum(xp.maximum(between.subjects - 1, _LEAST_DOF), counts - 1)
    inverse = 1e-9 if dof is None else 1 / (dof + TINY)
    share = (jackknife + TINY) / (variance + TINY)
    excess = xp.maximum(1 / (of_subjects + TINY**2) - inverse, 0.0)
    return xp.sqrt(variance), 1 / (inverse + xp.where(used, share * excess, 0.0))


@compiled
def _larger(own: Array, between: Between, used: Array) -> Array:
    xp = namespace(own)
    return xp.where(used, xp.maximum(own, xp.sqrt(between.variance)), own)


@compiled
def _with_an_event(
    centre: Array, error: Array, dof: Array, family: Family, subjects: Array
) -> tuple[Array, Array, Array]:
    """Where no subject shows an event, one of them may have had one. Also one row's variance."""
    xp, event = namespace(error), family.trial / subjects
    variance = family.variance(centre, event)
    least = xp.sqrt(event * xp.maximum(variance - family.variance(centre, 0 * event), 0.0))
    raised = (family.bounded > 0) & (least > error)
    # What the floor adds is known, and so costs no degrees of freedom.
    dof = xp.where(raised & (dof > NO_DOF), dof * (least / (error + 1e-6 * least)) ** 2, dof)
    return xp.where(raised, least, error), dof, variance
