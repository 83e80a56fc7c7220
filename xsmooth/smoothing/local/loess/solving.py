"""From a window's moments to its fit, and to the less biased fit on which limits are centred."""

from dataclasses import replace
from math import inf

from xsmooth.execution.arrays import compiled, elementwise
from xsmooth.method import Curve
from xsmooth.numerics.polynomials import Terms, dot
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, solve
from xsmooth.smoothing.local.moments.running import Halves, running_moments
from xsmooth.smoothing.local.thin_data import as_curve, highest_degree
from xsmooth_backends import Array, namespace

#: Beyond this condition number, rounding leaves a fit under four digits.
_SINGULAR = 1e12
#: An exact fit takes running sums only where they magnify rounding less than this.
_MOST_MAGNIFIED = 1e8


def plain_fit(moments: Moments, *, model: LocalModel) -> tuple[Curve, Array]:
    """The fit and its leverage."""
    return highest_degree(moments, _SINGULAR, inf, model=model)


@elementwise
def running_fit(
    sums: tuple[Terms, Terms], halves: Halves, *, model: LocalModel, exact: bool
) -> tuple[tuple[Curve, Array], Array]:
    """`plain_fit` from running sums, and where their rounding may have spoilt it."""
    moments, largest = running_moments(sums, halves, model)
    solution = solve(moments)
    most = _MOST_MAGNIFIED if exact else _SINGULAR
    sound = solution.is_regular(most * moments.design[0] / largest)
    values = solution.other(model.degree, model.derivative).coefficient
    return (
        as_curve(values, namespace(sound).zeros_like(sound), None, model),
        solution.row[0],
    ), ~sound


@compiled
def debiased_fit(moments: Moments, *, model: LocalModel) -> tuple[Curve, Array]:
    """From the moments of `LocalModel.less_biased`: its fit, fading back to that of the ``model``
    where it is over twice as uncertain. Also the leverage of the latter."""
    xp, model, size = namespace(moments.design[0]), replace(model, variance=True), model.degree + 1
    design, response, squared = moments
    fewer = Moments(design[: 2 * size - 1], response[:size], squared[: 2 * size - 1])
    own, leverage = plain_fit(fewer, model=model)
    higher = plain_fit(moments, model=model.less_biased)[0]
    error, higher_error = (xp.sqrt(xp.maximum(each.variance, 0.0)) for each in (own, higher))
    share = xp.minimum(2 * error / (higher_error + TINY), 1.0) ** 4

    full = solve(moments, model.derivative)
    row = full.other(model.degree, model.derivative).row
    covariance = dot(row, [dot(full.row, squared[power:]) for power in range(size)])
    # Where a degree was lowered, the rows are others, and the largest covariance stands in.
    covariance = xp.where(higher.status == 0, covariance, error * higher_error)
    variance = ((1 - share) * error) ** 2 + (share * higher_error) ** 2
    variance = xp.maximum(variance + 2 * share * (1 - share) * covariance, 0.0)
    return Curve(own.values + share * (higher.values - own.values), own.status, variance), leverage
