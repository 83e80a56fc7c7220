"""Sliding even or odd filters along equally spaced nodes, by FFT."""

from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from xsmooth.numerics.arrays import constant, namespace, power_of_two
from xsmooth_backends import Array, Backend


class Convolution(NamedTuple):
    """The static sizes of a convolution: the FFT's length, and the taps on one side of a filter."""

    length: int
    taps: int


def plan_convolution(nodes: np.ndarray | int, reach: np.ndarray, backend: Backend) -> Convolution:
    """Room for each row's ``nodes`` values and a filter that reaches ``reach`` steps."""
    taps = np.minimum(reach + 1, nodes)
    length = _fft_length(float(np.max(nodes + taps)), backend)
    most = power_of_two(taps.max()) if backend.compiles else 16 * ceil(taps.max() / 16)
    return Convolution(length, min(most, length // 2))


def _fft_length(least: float, backend: Backend) -> int:
    """A length with small prime factors; one of only a few where new shapes cost a compilation."""
    if backend.compiles:
        return max(power_of_two(least), 256)
    unit = max(power_of_two(least) // 32, 1)
    return next(unit * factor for factor in (18, 20, 24, 27, 32) if unit * factor >= least)


def spectrum(values: Array, length: int) -> Array:
    xp, (rows, size) = namespace(values), values.shape
    if rows > 1 and size < length:  # NumPy vectorises across rows only when it need not pad.
        zeros = xp.broadcast_to(xp.zeros_like(values[:1, :1]), (rows, length - size))
        values = xp.concat([values, zeros], axis=1)
    return xp.fft.rfft(values, n=length, axis=-1)


@lru_cache(maxsize=32)
def _waves(taps: int, length: int, odd: bool) -> np.ndarray:
    turns = np.outer(np.arange(taps), np.arange(length // 2 + 1)) % length / length
    waves = 2 * (np.sin if odd else np.cos)(2 * np.pi * turns)
    waves[0] /= 2
    return waves


def filter_spectrum(taps: Array, length: int, *, odd: bool) -> Array:
    """The response of an even or odd filter, given by its taps at offsets 0, 1, 2, ..."""
    xp, (rows, count) = namespace(taps), taps.shape
    if rows >= 16 and count * length <= 2**18:  # For many short filters a product beats the FFT.
        response = taps @ constant(_waves(count, length, odd), taps)
        return -1j * xp.astype(response, xp.complex128) if odd else response
    half = spectrum(taps, length)
    return xp.conj(half) - half if odd else 2 * xp.real(half) - taps[:, :1]


def slide(values: Array, response: Array, length: int) -> Array:
    """At each node j, the sum over k of the value at k times the tap at k - j.

    Both arguments are spectra. The sum wraps around, so ``length`` must leave room for the
    filter after the last value. Empty windows hold rounding noise, not zero.
    """
    return namespace(values).fft.irfft(values * response, n=length, axis=-1)
