"""Sliding even or odd filters along equally spaced nodes, by FFT."""

from xsmooth.numerics.arrays import namespace, power_of_two
from xsmooth_backends import Array, Backend


def fft_length(least: float, backend: Backend) -> int:
    """A length with small prime factors; one of only a few where new shapes cost a compilation."""
    if backend.compiles:
        return max(power_of_two(least), 256)
    unit = max(power_of_two(least) // 32, 1)
    return next(unit * factor for factor in (18, 20, 24, 27, 32) if unit * factor >= least)


def spectrum(values: Array, length: int) -> Array:
    return namespace(values).fft.rfft(values, n=length, axis=-1)


def filter_spectrum(taps: Array, length: int, *, odd: bool) -> Array:
    """The response of an even or odd filter, given by its taps at offsets 0, 1, 2, ..."""
    xp = namespace(taps)
    half = spectrum(taps, length)
    if odd:
        return xp.conj(half) - half
    return 2 * xp.real(half) - taps[:, :1]


def slide(values: Array, response: Array, length: int) -> Array:
    """At each node j, the sum over k of the value at k times the tap at k - j.

    Both arguments are spectra. The sum wraps around, so ``length`` must leave room for the
    filter after the last value. Empty windows hold rounding noise, not zero.
    """
    return namespace(values).fft.irfft(values * response, n=length, axis=-1)
