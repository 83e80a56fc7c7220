"""Confidence limits, for every method:

    centre ± t × standard error,                                                  (1)

with t Student's quantile at the tail probability of a point or of a band. Proportions and counts
get Wilson's limits of that width instead, unless the method asks for (1) on the logit or log scale.
"""

from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats
from xsmooth.execution.blocks import column
from xsmooth.method import Fitted
from xsmooth.smoothing.inference.critical_values import critical_value, student
from xsmooth.smoothing.noise.families import Family
from xsmooth_backends import Array, namespace


class Uncertainty(NamedTuple):
    """What `Fitted.error` returns: all that limits are made from, at any level.

    Attributes
    ----------
    centre, std_error : (rows, m)
        The middle of the limits, which may correct the curve's bias, and its standard error.
    dof : number, (rows, 1) or (rows, m), optional
        The standard error's degrees of freedom. None takes it as known; 0 gives infinite limits.
    length : number or (rows,), optional
        On the host: the angle through which the smoother's weights turn along the curve, from
        which the tube formula gives a band. Without it, the band is the pointwise limits.
    family : optional
        That of proportions or counts, within whose range the limits stay.
    variance : (rows, m), optional
        That of one row, for Wilson's limits. Without it, they are only cut to the range.
    curve : (rows, m), optional
        Values that the limits always reach.
    on_link : (rows, m) twice, optional
        The centre and its standard error on the family's logit or log scale. Wherever they are not
        NaN, the limits are made there.

    References
    ----------
    Sun and Loader (1994). Simultaneous confidence bands for linear regression and smoothing.
    *Annals of Statistics* 22, 1328-1345.

    Examples
    --------
    >>> lower, upper = Uncertainty(np.array([[5.0]]), np.array([[1.0]])).limits(0.95)
    >>> lower.round(2), upper.round(2)
    (array([[3.04]]), array([[6.96]]))
    """

    centre: Array
    std_error: Array
    dof: Array = None
    length: Any = None
    family: Family | None = None
    variance: Array = None
    curve: Array = None
    on_link: tuple[Array, Array] | None = None

    def limits(self, level: float, simultaneous: bool = False) -> tuple[Array, Array]:
        """Confidence limits.

        Parameters
        ----------
        level : float
        simultaneous : bool
            A band that holds the whole curve, in place of pointwise limits.

        Returns
        -------
        lower, upper : (rows, m)
        """
        band = simultaneous and self.length is not None
        z = critical_value(level, np.ravel(self.length) * 1.0 if band else None)
        return _limits(self._replace(length=None), column(z, self.centre))


@compiled
def _limits(error: Uncertainty, z: Array) -> tuple[Array, Array]:
    xp, (centre, std_error, dof, _, family, variance, curve, on_link) = namespace(z), error

    def clip(values: Array) -> Array:
        return values if family is None else family.clip(values)

    t = z if dof is None else student(z, dof + 0 * z)
    # ∞ × 0 would be NaN.
    half_width = t * (std_error if dof is None else std_error + floats(t == xp.inf))
    if family is not None and variance is not None:
        lower, upper = family.limits(centre, half_width, variance)
    else:
        lower, upper = clip(centre - half_width), clip(centre + half_width)  # Equation (1).
    if family is not None and on_link is not None:
        eta, spread = on_link
        # Unlike a fitted rate, a limit may be infinite.
        ends = (1 / (family.proportion + xp.exp(side * t * spread - eta)) for side in (1, -1))
        lower, upper = (xp.where(xp.isnan(eta), own, next(ends)) for own in (lower, upper))
    if curve is None:
        return lower, upper
    return xp.minimum(lower, clip(curve)), xp.maximum(upper, clip(curve))


def error_or_limits(
    fitted: Fitted, at: Array, level: float, simultaneous: bool = False
) -> Uncertainty | None:
    """The fit's error. If it has only limits of its own, the normal error that gives just those."""
    if (error := fitted.error(at)) is not None:
        return error
    if (limits := fitted.interval(at, level, simultaneous)) is None:
        return None
    return _from_limits(*limits, column(critical_value(level), at))


@compiled
def _from_limits(lower: Array, upper: Array, z: Array) -> Uncertainty:
    xp, width = namespace(z), upper - lower
    return Uncertainty(xp.where(width == xp.inf, 0.0, lower + width / 2), width / (2 * z))
