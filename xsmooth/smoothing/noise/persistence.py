"""How persistent the noise is, from y's energy Eₖ in bands of frequency with nₖ degrees of freedom.

Each candidate spectrum S gets Whittle's (1953) cost

    Σₖ nₖ (log Sₖ + Eₖ / Sₖ) / 2,                                                  (1)

at its best scale. The curve adds energy to some of the lowest bands. Those may have any Sₖ above
the candidate's, at a price, and the likelihood is summed over how many they are. Noise levels off
toward low frequencies. A random walk does not, and so counts as curve.
"""

from math import log, pi
from typing import NamedTuple

from xsmooth.execution.arrays import compiled, elementwise, floats, indices
from xsmooth.numerics.rows import average, summed, total
from xsmooth.numerics.soft import TINY, chances, passes
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth_backends import Array, namespace

#: From about this many knots on, correlation can be told from the curve.
_ENOUGH_KNOTS = 25
#: The log odds against correlation that uneven x add, since they are seldom times.
_UNEVEN = 4.0
#: Those against each kind of it. The curve favours a walk, since to flatten one would be worse
#: than to follow noise.
_ODDS, _WALK_ODDS = 3.25, -2.0
#: Candidates of each kind: AR(1), that under some or as much white noise, and a walk under any.
_STEPS = 14
#: Noise swings at least about this often along x.
_SWINGS = 6.0
#: The quickest moves of a walk are taken as AR(1) noise of this φ, so that it is not traced.
_OF_A_WALK = 0.7
#: What the curve pays in (1) for each degree of freedom that it takes, and for all of them.
_PRICE, _SHARE = 0.1, 6.0
#: A band counts for at most these degrees of freedom, since its energy is known only to about 10%.
_MOST_DOF = 200


class Persistence(NamedTuple):
    """Columns: the noise that the curve allows for, and that which the interval does."""

    curve: Serial
    interval: Serial
    #: The chances that the noise is not white, and that y has a random walk.
    is_correlated: Array
    wanders: Array


@compiled
def prior_odds(x: Array) -> Array:
    """``(1 or rows, 1)``: the log odds against correlation that x itself adds."""
    xp, size = namespace(x), x.shape[1]
    unevenness = average(((x[:, 1:] - x[:, :-1]) * (size - 1) - 1) ** 2)
    few = 1 - passes(xp.zeros_like(unevenness) + size, _ENOUGH_KNOTS)
    return _UNEVEN * xp.minimum(unevenness, 1.0) + _ENOUGH_KNOTS * few


@compiled
def fit_persistence(
    energy: Array, count: Array, frequency: Array, odds: Array, *, size: int
) -> Persistence:
    """The first three are ``(rows, bands)``, from the lowest up, for ``size`` knots."""
    xp, number = namespace(energy), indices(4 * _STEPS + 1, energy)[None, :]
    kind, step = (number + _STEPS - 1) // _STEPS, floats((number - 1) % _STEPS + 1) / _STEPS
    is_walk = kind == 4
    # An AR(1) spectrum falls from its gain to the reciprocal. A walk's meets the white noise.
    gain = xp.where(is_walk, size + 0 * step, max(2 * size / (pi * _SWINGS), 12.0) ** step)
    meeting = 2 * (4 / size) ** (1 - step)
    white = floats(kind > 1) * gain ** (floats(kind - 3) / 2)
    white = xp.where(is_walk, (4 / meeting**2 - 1) / (size * pi**2), white)
    candidates = Serial((gain - 1) / (gain + 1), floats(kind > 0) / (1 + white))
    noise = Serial(
        xp.where(is_walk, _OF_A_WALK, candidates.phi),
        xp.where(is_walk, passes(meeting, 0.5), candidates.share),
    )
    cost = whittle(energy, count, frequency, candidates, size)
    # What speaks against correlation speaks more against the persistent kind.
    odds = odds * xp.where(is_walk, 1.0, 1 + 2 * step)
    cost = cost + floats(kind > 0) * (log(_STEPS) + _ODDS + odds)
    curve = chances(cost + _WALK_ODDS * floats(is_walk))
    interval = chances(cost)
    found = 1 - interval[:, :1], total(curve * floats(is_walk))
    return Persistence(typical(noise, curve), typical(noise, interval), *found)


def whittle(energy: Array, count: Array, frequency: Array, candidates: Serial, size: int) -> Array:
    """``(rows, candidates)``: equation (1). Axes between are bands, and the first band of noise."""
    xp, band = namespace(energy), indices(energy.shape[1], energy)
    energy, price = energy[:, :, None], (_PRICE + _SHARE / size) * count[:, :, None]
    count = (count / (1 + count / _MOST_DOF))[:, :, None]
    shape = Serial(*(each[:, None, :] for each in candidates)).spectrum(frequency[:, :, None])
    is_noise, ratio = floats(band[:, None] <= band[None, :]), energy / shape
    counted = is_noise @ count
    scale = is_noise @ (count * ratio) / counted
    of_noise = is_noise @ (count * xp.log(shape)) + counted * xp.log(scale)
    of_curve = (1 - is_noise) @ (count * xp.log(energy) + 2 * price)
    short = _shortfall(ratio[:, :, None, :], scale[:, None, :, :])
    lacking = summed((count * (1 - is_noise.T))[..., None], short - 1 - xp.log(short))
    cost = (of_noise + of_curve + lacking) / 2
    least = xp.min(cost, axis=1)
    return least - xp.log(xp.sum(xp.exp(least[:, None, :] - cost), axis=1))


@elementwise
def _shortfall(ratio: Array, scale: Array) -> Array:
    return namespace(ratio).minimum(ratio / scale, 1.0)


def typical(noise: Serial, chance: Array) -> Serial:
    """That with the mean correlation of neighbours, and the geometric mean gain at frequency 0."""
    xp = namespace(chance)
    lag = total(chance * noise.lag_one) + 1e-9
    gain = xp.exp(total(chance * xp.log(1 + 2 * noise.lag_one / (1 - noise.phi))))
    phi = xp.maximum(1 - 2 * lag / (xp.maximum(gain - 1, lag) + TINY), lag)
    return Serial(phi, lag / phi)
