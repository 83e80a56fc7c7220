"""Sliding even or odd filters along equally spaced nodes."""

from collections.abc import Sequence
from functools import lru_cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats, indices, primitive
from xsmooth.execution.blocks import join_columns, power_of_two, spans, take_columns
from xsmooth.numerics.rows import take_in_rows
from xsmooth_backends import Array, Backend, backend_of, namespace

#: For many filters, products with a fixed matrix of up to this size beat the FFT.
_LARGEST_MATRIX = 2**18


class Convolution(NamedTuple):
    """The static sizes of a convolution: the FFT's length, and the taps on one side of a filter."""

    length: int
    taps: int
    #: Whether filters slide term by term. Nothing then wraps around, so the length has no spare.
    direct: bool = False


def plan_convolution(nodes: np.ndarray | int, reach: np.ndarray, backend: Backend) -> Convolution:
    """Room for each row's ``nodes`` values and a filter that reaches ``reach`` steps."""
    taps = np.minimum(reach + 1, nodes)
    length, longest = _fft_length(float((nodes + taps).max()), backend), float(taps.max())
    most = min(power_of_two(longest) if backend.compiles else 16 * ceil(longest / 16), length // 2)
    if most <= backend.direct_taps:
        return Convolution(ceil(np.asarray(nodes).max()), most, direct=True)
    return Convolution(length, most)


def _fft_length(least: float, backend: Backend) -> int:
    """A length with small prime factors; one of only a few where new shapes cost a compilation."""
    if backend.compiles:
        return max(power_of_two(least), 256)
    unit = max(power_of_two(least) // 32, 1)
    return next(unit * factor for factor in (18, 20, 24, 27, 32) if unit * factor >= least)


class Filters:
    """Filters that are in turn even and odd, given by their taps ``(rows, plan.taps)`` at offsets
    0, 1, 2 and so on. They are applied at all nodes, or at those whose numbers are ``nodes``."""

    def __init__(
        self, taps: Sequence[Array], plan: Convolution, nodes: Array | None = None
    ) -> None:
        self._xp, self._taps, self._plan, self._nodes = namespace(taps[0]), taps, plan, nodes
        self._many = taps[-1].shape[0] >= 16
        self._responses: list[Array] = []

    def slide(self, values: Array, count: int | None = None) -> tuple[Array, ...]:
        """For the first ``count`` filters: at each node j, the sum of value k times tap k - j.

        Empty windows may hold rounding noise instead of zero.
        """
        xp, (rows, size), taps = self._xp, values.shape, self._taps[:count]
        by_matrix = self._many and rows == 1 and self._plan.taps * size <= _LARGEST_MATRIX
        if by_matrix or self._plan.direct:
            return slide_directly(values, taps, self._nodes)
        if len(self._responses) < len(taps):
            self._responses = self._transform(taps)
        spectrum = self._spectrum(values)
        products = (each * spectrum for each in self._responses[:count])
        inverse = partial(self._inverse, size=size)
        if rows == taps[-1].shape[0] == 1:  # An FFT's set-up then outweighs its work.
            joined = inverse(xp.concat(list(products)))
            return tuple(joined[k : k + 1, :] for k in range(len(taps)))
        return tuple(map(inverse, products))

    def _inverse(self, spectrum: Array, size: int) -> Array:
        sums = self._xp.fft.irfft(spectrum, n=self._plan.length)
        return sums[:, :size] if self._nodes is None else self._xp.take(sums, self._nodes, axis=1)

    def _spectrum(self, values: Array) -> Array:
        xp, (rows, size), length = self._xp, values.shape, self._plan.length
        if rows > 16 and size < length:  # NumPy vectorises across rows only if it need not pad.
            zeros = xp.broadcast_to(xp.zeros_like(values[:1, :1]), (rows, length - size))
            values = xp.concat([values, zeros], axis=1)
        return xp.fft.rfft(values, n=length)

    def _transform(self, taps: Sequence[Array]) -> list[Array]:
        xp, rows = self._xp, taps[-1].shape[0]
        if self._many and self._plan.taps * self._plan.length <= _LARGEST_MATRIX:
            waves = constant(_waves(self._plan), taps[0])
            parts = (each @ waves[k % 2, ...] for k, each in enumerate(taps))
            return [1j * part if k % 2 else part for k, part in enumerate(parts)]
        joined = self._spectrum(xp.concat(xp.broadcast_arrays(*taps) if rows > 1 else taps))
        halves = (joined[k * rows : (k + 1) * rows, :] for k in range(len(taps)))
        return [
            xp.conj(half) - half if k % 2 else 2 * xp.real(half) - taps[k][:, :1]
            for k, half in enumerate(halves)
        ]


@primitive
def slide_directly(values: Array, taps: Sequence[Array], nodes: Array | None) -> tuple[Array, ...]:
    """Taps times the sum, or the difference, of the values at each offset either way."""
    xp, (rows, size), reach = namespace(values), values.shape, taps[0].shape[1]
    zeros = xp.broadcast_to(xp.zeros_like(values[:1, :1]), (rows, reach))
    extended, offsets = xp.concat([zeros, values, zeros], axis=1), indices(reach, values)[:, None]
    nodes = (indices(size, values) if nodes is None else nodes)[None, None, :] + reach
    ahead, behind = take_in_rows(extended, nodes + offsets), take_in_rows(extended, nodes - offsets)
    pairs = ahead + behind * floats(offsets > 0), ahead - behind
    if rows == 1:
        return tuple(each @ pairs[k % 2][0, ...] for k, each in enumerate(taps))
    return tuple((each[:, None, :] @ pairs[k % 2])[:, 0, :] for k, each in enumerate(taps))


def slide_inside(values: Array, taps: np.ndarray) -> Array:
    """The sums of ``taps`` times consecutive values, wherever they all fit into the row.

    Long rows are cut into overlapping frames, whose FFTs stay in the cache.
    """
    backend, (rows, size) = backend_of(values), values.shape
    length = max(power_of_two(4 * len(taps)), 1024)
    fresh, wanted = length - len(taps) + 1, size - len(taps) + 1
    frames = min(max(backend.block_size // (2 * rows * length), 1), ceil(wanted / fresh))
    places = constant(np.arange(frames)[:, None] * fresh + np.arange(length), values)
    response = _response(constant(taps, values), length=length)

    def of_frames(span: slice) -> Array:
        found = _slide_frames(values, places, constant(span.start, values), response, fresh=fresh)
        return take_columns(found, slice(0, span.stop - span.start))

    return join_columns(backend.map(of_frames, spans(wanted, frames * fresh)))


@compiled
def _response(taps: Array, *, length: int) -> Array:
    xp = namespace(taps)
    return xp.conj(xp.fft.rfft(taps, n=length))


@compiled
def _slide_frames(
    values: Array, places: Array, start: Array, response: Array, *, fresh: int
) -> Array:
    xp, (rows, size) = namespace(values), values.shape
    frames = take_in_rows(values, xp.minimum(places + start, size - 1)[None, ...])
    sums = xp.fft.irfft(xp.fft.rfft(frames) * response, n=places.shape[1])
    return xp.reshape(sums[..., :fresh], (rows, -1))


@lru_cache(maxsize=32)
def _waves(plan: Convolution) -> np.ndarray:
    """What each tap adds to an even and to an odd filter's response at each frequency."""
    turns = np.outer(np.arange(plan.taps), np.arange(plan.length // 2 + 1)) % plan.length
    angles = 2 * np.pi * turns / plan.length
    waves = 2 * np.stack([np.cos(angles), np.sin(angles)])
    waves[:, 0] /= 2
    return waves
