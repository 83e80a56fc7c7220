"""Fitted splines at any points: their values, their errors, and the length of a band.

On the logit or log scale the curve is μ(η). With V = dμ/dη, its derivatives are

    μ' = V η',    μ'' = V η'' + V' η'²,                                            (1)

and their errors are those of the part that is linear in a change of η (the delta method).
"""

from xsmooth.execution.arrays import clamp, compiled, floats, indices
from xsmooth.inputs.point_set import Scaling
from xsmooth.numerics.rows import contract, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.spline.basis import pieces_of
from xsmooth.smoothing.spline.points import Position, position_of, read, read_all, sum_of_squares
from xsmooth.smoothing.spline.reml import Splines
from xsmooth_backends import Array, namespace

#: A band's length is measured in this many steps between two knots.
_STEPS = 4


def is_shared(splines: Splines, at: Array) -> bool:
    """Whether one matrix of the modes at those points serves several rows."""
    return splines.modes.shape[0] == at.shape[0] == 1 < splines.coefficients.shape[0]


def _values(splines: Splines, position: Position, order: int) -> Array:
    control = contract(splines.modes, splines.coefficients)[:, :, None]
    return read(pieces_of(splines.knots, control, order)[..., 0], position)


def _modes(splines: Splines, position: Position, order: int) -> Array:
    return read_all(pieces_of(splines.knots, splines.modes, order), position)


def _per_length(splines: Splines, order: int) -> Array:
    return (splines.knots[:, -1:] - splines.knots[:, :1]) ** -order


def _with_variance(
    splines: Splines, at: Array, order: int, with_error: bool, level: Array | None = None
) -> tuple[Array, Array | None]:
    """The values, on top of a column of ``level``s, and their variances."""
    xp, position = namespace(at), position_of(splines.knots, at)
    coefficients, variances = splines.coefficients, splines.variance * splines.kept
    if is_shared(splines, at):
        modes = _modes(splines, position, order)
        variance = contract(modes * modes, variances) if with_error else None
        if level is not None:  # As one more mode, it costs no pass over the result.
            modes = xp.concat([modes, xp.ones_like(modes[:, :, :1])], axis=2)
            coefficients = xp.concat([coefficients, level], axis=1)
        return contract(modes, coefficients), variance
    values = _values(splines, position, order)
    values = values if level is None else values + level
    if not with_error:
        return values, None
    squares = sum_of_squares(pieces_of(splines.knots, splines.modes, order), variances)
    return values, xp.abs(read(squares, position))


@compiled
def on_own_scale(
    splines: Splines, at: Array, scaling: Scaling, *, order: int, with_error: bool
) -> tuple[Array, Array | None]:
    """The values, and their standard errors."""
    unit = scaling.scale * _per_length(splines, order)
    splines = splines._replace(coefficients=unit * splines.coefficients)
    values, variance = _with_variance(
        splines, at, order, with_error, None if order else scaling.centre
    )
    return values, None if variance is None else unit * namespace(at).sqrt(variance)


@compiled
def on_link(
    splines: Splines, at: Array, family: Family, *, order: int, with_error: bool
) -> tuple[Array, Array | None, tuple[Array, Array] | None]:
    """The values and their standard errors; for the curve itself, those of η too."""
    xp = namespace(at)
    if not order:
        eta, variance = _with_variance(splines, at, 0, with_error)
        mean, slope = family.from_link(eta)
        if variance is None:
            return mean, None, None
        error = xp.sqrt(variance)
        return mean, slope * error, (eta, error)
    position, unit = position_of(splines.knots, at), _per_length(splines, order)
    values, factors = _chain_rule(splines, position, family, order)
    if not with_error:
        return unit * values, None, None
    change = sum(f[:, :, None] * _modes(splines, position, d) for d, f in enumerate(factors))
    return (
        unit * values,
        unit * xp.sqrt(contract(change * change, splines.variance * splines.kept)),
        None,
    )


@compiled
def change_on_link(
    splines: Splines, at: Array, family: Family, change: Array, *, order: int
) -> Array:
    """The linear part of what a ``change`` of the coefficients does."""
    position, other = position_of(splines.knots, at), splines._replace(coefficients=change)
    factors = _chain_rule(splines, position, family, order)[1]
    found = sum(each * _values(other, position, d) for d, each in enumerate(factors))
    return _per_length(splines, order) * found


def _chain_rule(
    splines: Splines, position: Position, family: Family, order: int
) -> tuple[Array, list[Array]]:
    """Equation (1), and its derivatives by η, η' and η''."""
    eta = [_values(splines, position, each) for each in range(order + 1)]
    mean, first = family.from_link(eta[0])
    second = first * (1 - 2 * family.proportion * mean)
    if order == 0:
        return mean, [first]
    if order == 1:
        return first * eta[1], [second * eta[1], first]
    third = first * (1 - 6 * family.proportion * first)
    factors = [second * eta[2] + third * eta[1] ** 2, 2 * second * eta[1], first]
    return first * eta[2] + second * eta[1] ** 2, factors


@compiled
def band_length(splines: Splines, *, order: int) -> Array:
    """A column: the angle through which the posterior error turns from one end to the other."""
    xp, size = namespace(splines.kept), splines.knots.shape[1]
    step = indices(_STEPS * (size - 1) + 1, splines.kept)[None, :]
    piece = xp.minimum(step // _STEPS, size - 2)
    b = floats(step - _STEPS * piece) / _STEPS
    modes = _modes(splines, Position(piece + 1, 1 - b, b), order)
    lengths = xp.sqrt(contract(modes * modes, splines.kept))
    both = lengths[:, 1:] * lengths[:, :-1]
    cosine = contract(modes[:, 1:, :] * modes[:, :-1, :], splines.kept) / (both + TINY)
    return total(xp.where(both > 0, xp.acos(clamp(cosine, -1.0, 1.0)), 0.0))
