"""From the moments of a window to its local polynomial, with the rule for thin data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xsmooth.numerics.arrays import broadcast, namespace
from xsmooth.numerics.batches import map_leaves
from xsmooth.numerics.polynomials import (
    condition,
    dot,
    inverse_row,
    orthogonal_basis,
    quadratic_form,
)
from xsmooth.smoothers.kernels import GAUSSIAN, Kernel
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array

#: A fit is singular above this condition number, and too noisy above this sum of squared weights.
SINGULAR = 1e6
TOO_NOISY = 2.0


@dataclass(frozen=True)
class Local:
    """Which local polynomial to fit, and whether its variance is wanted."""

    degree: int = 1
    derivative: int = 0
    kernel: Kernel = GAUSSIAN
    variance: bool = False


class Moments(NamedTuple):
    """Sums over a window of powers of v, the distance from its centre in `Extent.unit`."""

    #: weight × kernel × v^r, for r up to twice the degree.
    design: tuple[Array, ...]
    #: weight × kernel × v^r × y, for r up to the degree.
    response: tuple[Array, ...]
    #: (weight × kernel)² × v^r, for r up to twice the degree; empty where not needed.
    squared: tuple[Array, ...] = ()


class Curve(NamedTuple):
    """A fit at ``(rows, m)`` points."""

    values: Array
    status: Array
    #: The sum of the squared weights that give each value: its variance under unit noise.
    variance: Array | None = None


def powers(first: Array, v: Array, count: int) -> Iterator[Array]:
    """``first``, ``first * v``, ``first * v**2`` and so on."""
    for power in range(count):
        first = first * v if power else first
        yield first


def as_curve(values: Array, status: Array, variance: Array, fit: Local) -> Curve:
    """Give every part the shape of ``values``, and drop those that are not wanted."""
    xp = namespace(values)
    parts = xp.astype(status, xp.int16), variance if fit.variance else None
    return Curve(values, *map_leaves(lambda part: broadcast(part, values.shape), parts))


def solve(moments: Moments, fit: Local, singular: Array = SINGULAR) -> tuple[Curve, Array]:
    """The coefficient of ``v**derivative`` at the highest degree that the window supports, and
    the leverage: the weight of an observation at the window's centre in the fitted level.

    Without squared moments only singularity is tested. That suffices at an observation's own
    position, where the fit is never too noisy.
    """
    xp = namespace(moments.design[0])
    basis = orthogonal_basis(moments.design)
    values = variance = leverage = xp.nan
    for degree in range(fit.degree + 1):
        lower = basis[: degree + 1]
        level = inverse_row(lower, 0)
        usable = lower[-1].scale > 0
        if degree:
            usable = usable & (condition(lower, moments.design) < singular)
        noise = quadratic_form(level, moments.squared) if moments.squared else xp.nan
        if moments.squared:
            usable = usable & (noise <= TOO_NOISY)
        leverage = xp.where(usable, level[0], leverage)
        if degree < fit.derivative:
            continue
        row = inverse_row(lower, fit.derivative) if fit.derivative else level
        values = xp.where(usable, dot(row, moments.response), values)
        if fit.variance:
            noise = quadratic_form(row, moments.squared) if fit.derivative else noise
            variance = xp.where(usable, noise, variance)
    status = xp.astype(~usable, xp.int16) * int(Status.DEGREE_LOWERED)
    status = xp.where(moments.design[0] > 0, status, int(Status.OUT_OF_REACH))
    return as_curve(values, status, variance, fit), broadcast(leverage, values.shape)
