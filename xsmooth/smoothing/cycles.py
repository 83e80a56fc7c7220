"""Naming a cycle: the strongest narrow band in the spectrum of one data set, on the host."""

from typing import NamedTuple

import numpy as np

#: A cycle comes round at least this often, and its band holds this share of the power from half
#: its frequency up.
_LEAST_TURNS, _LEAST_SHARE = 5, 0.35
#: Frequencies are tried this many times as finely as the data's length resolves them.
_FINENESS = 4


class Cycle(NamedTuple):
    period: float
    #: The part of its amplitude that the curve shows.
    followed: float


def find_cycle(x: np.ndarray, y: np.ndarray, curve: np.ndarray) -> Cycle | None:
    """For strictly rising x that fill at least half of an even grid."""
    steps = round((x[-1] - x[0]) / np.median(np.diff(x))) + 1
    if len(x) < 4 * _LEAST_TURNS or steps > 2 * len(x):
        return None
    even = np.linspace(x[0], x[-1], steps)

    def power(series: np.ndarray) -> np.ndarray:
        series = np.interp(even, x, series)
        series -= np.polynomial.Chebyshev.fit(even, series, 3)(even)
        return np.abs(np.fft.rfft(series * np.hanning(steps), _FINENESS * steps)) ** 2

    observed = power(y)
    turns, running = np.arange(len(observed)) / _FINENESS, np.append(0, np.cumsum(observed))

    def within(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return running[np.searchsorted(turns, high, "right")] - running[np.searchsorted(turns, low)]

    margin = np.maximum(1.5, 0.12 * turns)
    band = within(turns - margin, turns + margin)
    below, above = (within(turns + k * margin, turns + (k + 2) * margin) for k in (-3, 1))
    # The band must stand above both its sides, by more than chance gives so few frequencies.
    stands = (turns >= _LEAST_TURNS) & (band > (2 + 12 / margin) * np.maximum(below, above))
    stands &= band > _LEAST_SHARE * within(turns / 2, turns + np.inf) + 1e-3 * running[-1] + 1e-12
    if not stands.any():
        return None
    peak = np.argmax(observed * stands)
    period = (even[1] - even[0]) * steps / turns[peak]
    return Cycle(period, np.sqrt(power(curve)[peak] / observed[peak]))
