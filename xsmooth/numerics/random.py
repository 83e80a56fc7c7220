"""Counter-based random numbers: Philox-4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).

A draw is a pure function of (seed, stream, replication, position), computed in integer
arithmetic on the device. No backend, chunk size or order of work can change it.
"""

import math

import numpy as np

from xsmooth.execution.arrays import compiled, elementwise, floats, indices
from xsmooth_backends import Array, namespace

_WORD = 0xFFFFFFFF
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10


def address(seed: int, stream: int, first: int) -> np.ndarray:
    """Where draws start: 64 bits of seed, 64 of stream, and the first replication's number."""
    return np.array([seed & _WORD, seed >> 32, stream & _WORD, stream >> 32, first], np.int64)


@elementwise
def philox(counter: tuple[Array, ...], key: tuple[Array, Array]) -> tuple[Array, ...]:
    """Four random 32-bit words from four counter words and two key words.

    They are held in int64, as PyTorch cannot add uint64. Products wrap, and keep all their bits.
    """
    a, b, c, d = counter
    for turn in range(_ROUNDS):
        low, high = ((key[i] + turn * _KEY_STEPS[i]) & _WORD for i in (0, 1))
        left, right = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b = (right >> 32) & _WORD ^ b ^ low, right & _WORD
        c, d = (left >> 32) & _WORD ^ d ^ high, left & _WORD
    return a, b, c, d


def _uniform_pairs(start: Array, rows: int, pairs: int) -> tuple[Array, Array]:
    position, replication = indices(pairs, start)[None, :], indices(rows, start)[:, None] + start[4]
    a, b, c, d = philox((position, replication, start[2], start[3]), (start[0], start[1]))

    def unit(high: Array, low: Array) -> Array:
        # 52 bits and a half: exact in float64, and never 0 or 1.
        return (floats((high << 20) | (low >> 12)) + 0.5) * 2.0**-52

    return unit(a, b), unit(c, d)


def _interleave(even: Array, odd: Array, count: int) -> Array:
    xp = namespace(even)
    return xp.reshape(xp.stack([even, odd], axis=-1), (even.shape[0], -1))[:, :count]


@compiled
def uniform(start: Array, *, rows: int, count: int) -> Array:
    """``(rows, count)`` draws on (0, 1); row r belongs to the r-th replication from ``start``."""
    return _interleave(*_uniform_pairs(start, rows, (count + 1) // 2), count)


@compiled
def normal(start: Array, *, rows: int, count: int) -> Array:
    """Standard normal draws, by the Box-Muller transform."""
    xp = namespace(start)
    u, v = _uniform_pairs(start, rows, (count + 1) // 2)
    radius, angle = xp.sqrt(-2 * xp.log(u)), 2 * math.pi * v
    return _interleave(radius * xp.cos(angle), radius * xp.sin(angle), count)


@compiled
def student(start: Array, *, rows: int, count: int, degrees: float) -> Array:
    """Student's t draws, by Bailey's polar transform."""
    xp = namespace(start)
    u, v = _uniform_pairs(start, rows, count)
    return xp.sqrt(degrees * xp.expm1(-2 / degrees * xp.log(u))) * xp.cos(2 * math.pi * v)


def autoregressive(draws: Array, rho: Array | float) -> Array:
    """e[t] = rho e[t - 1] + an innovation, from standard normal ``draws``. It is stationary."""
    xp, n = namespace(draws), draws.shape[1]
    errors = xp.where(indices(n, draws) == 0, draws, (1 - rho**2) ** 0.5 * draws)
    # Each pass doubles the lags that are summed, so the recursion takes log n passes.
    for lag in (1 << power for power in range((n - 1).bit_length())):
        errors = xp.concat([errors[:, :lag], errors[:, lag:] + rho**lag * errors[:, :-lag]], axis=1)
    return errors


@compiled
def following(start: Array) -> Array:
    """The same replications in the next stream, which is independent of this one."""
    return namespace(start).concat([start[:2], (start[2:3] + 1) & _WORD, start[3:]])
