"""The rule for thin data: a window gets the highest degree that it supports."""

from xsmooth.execution.arrays import broadcast, elementwise
from xsmooth.method import Curve
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments, Solution, solve
from xsmooth.status import Status
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: A fit is singular above this condition number, and too noisy above this sum of squared weights.
SINGULAR = 1e6
TOO_NOISY = 2.0


def as_curve(values: Array, status: Array, variance: Array, model: LocalModel) -> Curve:
    """Give every part the shape of ``values``, and drop those that are not wanted."""
    xp = namespace(values)
    parts = xp.astype(status, xp.int16), variance if model.variance else None
    return Curve(values, *map_leaves(lambda part: broadcast(part, values.shape), parts))


@elementwise
def highest_degree(
    moments: Moments, singular: Array = SINGULAR, noisy: Array = TOO_NOISY, *, model: LocalModel
) -> tuple[Curve, Array]:
    """The coefficient of ``v**derivative`` under the rule, and the leverage.

    Without squared moments only singularity is tested. That suffices at an observation's own
    position, where the fit is never too noisy.
    """
    xp, full = namespace(moments.design[0]), solve(moments)
    values = variance = leverage = xp.nan
    for degree in range(model.degree + 1):
        level = full if degree == model.degree else full.other(degree, 0)
        usable = level.basis[-1].scale > 0
        if degree:
            usable = usable & level.is_regular(singular)
        if moments.squared:
            noise = level.variance
            usable = usable & (noise <= noisy)
        leverage = xp.where(usable, level.row[0], leverage)
        if degree >= model.derivative:
            wanted = full.other(degree, model.derivative) if model.derivative else level
            values = xp.where(usable, wanted.coefficient, values)
            if model.variance:
                variance = xp.where(usable, noise if wanted is level else wanted.variance, variance)
    status = xp.astype(~usable, xp.int16) * int(Status.DEGREE_LOWERED)
    status = xp.where(moments.design[0] > 0, status, int(Status.OUT_OF_REACH))
    return as_curve(values, status, variance, model), broadcast(leverage, values.shape)


def full_degree(
    moments: Moments, model: LocalModel, margin: float = 1.0
) -> tuple[Curve, Array, Solution]:
    """The fit at the degree asked for, where the rule surely leaves it so, and its solution.

    The leverage bounds the sum of squared weights, which spares the squared moments.
    """
    xp, level = namespace(moments.design[0]), solve(moments)
    wanted = level.other(model.degree, model.derivative) if model.derivative else level
    sound = level.is_regular(margin * SINGULAR) & (xp.abs(level.row[0]) < margin * TOO_NOISY)
    variance = wanted.variance if model.variance else None
    return as_curve(wanted.coefficient, xp.zeros_like(sound), variance, model), sound, wanted
