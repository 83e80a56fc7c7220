"""A quick scan for detail: second differences of the means of blocks of knots, at many scales.

Where the curve is smooth and the noise white, their squares over the noise variance are χ² at every
scale. A sharp feature makes a few of them loud. Correlation or a fast wave moves a whole scale.
"""

from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats
from xsmooth.numerics.rows import sums_between, total, with_ends
from xsmooth.smoothing.adaptive.design import unit_range
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.noise.variance import neighbour_squares
from xsmooth_backends import Array, backend_of, namespace

#: Blocks hold 1, 2 and 4 knots, and then grow by this factor, so that some scale meets a feature
#: at its best phase. The last scale has this many.
_GROWTH, _FEWEST_BLOCKS = 1.25, 32
#: A square is loud above twice the log of its scale's blocks, plus this times that of the knots.
#: So white noise has one in about a tenth of data sets, and in fewer where it would cost more time.
_LOUD = 1.3
#: A scale has moved if its squared z-score exceeds twice the log of the knots, less this.
_MOVED = 3.5
#: The noise at a knot is that of this share of the knots to either side, and at least this many.
_AROUND, _LEAST_AROUND = 1 / 16, 24
#: There a square counts up to this many times their geometric mean, which is 17 normal variances.
_LARGEST = 60.0


class Blocks(NamedTuple):
    """``(1, blocks)``, scale after scale: each one's first knot, and the one after its last.

    The coarse scales come twice. A smooth curve's own bends would move them, so fourth differences
    judge them as a whole.
    """

    start: Array
    stop: Array
    #: The same for the stretch that shows its noise.
    around: tuple[Array, Array]
    threshold: Array
    #: ``(blocks, scales)``: 1 for those by which a scale is judged. The cache holds it as a mask,
    #: since as numbers it takes up to 100 MB.
    judged: Array


@lru_cache(8)
def blocks_of(size: int) -> tuple[Blocks, int]:
    """On the host; and from which of them on the differences are of fourth order."""
    steps = np.arange(2 * size.bit_length() + 9)[::-1]
    # Every other count is odd, or all scales would cut a central peak in two.
    counts = 2 * (_FEWEST_BLOCKS * _GROWTH**steps // 2) + steps % 2
    counts = np.r_[size, size // 2, counts[counts < max(size / 3.5, min(size / 2.2, 64))]]
    second, coarse = int(counts.sum()), counts < 2 * _FEWEST_BLOCKS
    judged = np.r_[np.flatnonzero(~coarse), len(counts) + np.arange(coarse.sum())]
    counts = np.r_[counts, counts[coarse]].astype(np.int64)
    scale = np.arange(len(counts)).repeat(counts)
    place, count = np.arange(len(scale)) - np.searchsorted(scale, scale), counts[scale]
    start, stop = ((place + end)[None, :] * size // count for end in (0, 1))
    reach = max(int(_AROUND * size), _LEAST_AROUND)
    first = ((start + stop) // 2 - reach).clip(0, size - 2 * reach)
    inner = np.minimum(place, count - 1 - place) > (np.arange(len(scale)) >= second)
    threshold = np.where(inner, _LOUD * np.log(size) + 2 * np.log(count), np.inf)[None, :]
    judged = (scale[:, None] == judged) & inner[:, None]
    return Blocks(start, stop, (first, first + 2 * reach), threshold, judged), second


@compiled
def scan(knots: Knots, blocks: Blocks, *, second: int) -> tuple[Array, Array]:
    """Which blocks are loud; and a column: how many, or ∞ unless the rest are as white noise."""
    xp, size, matmul = namespace(knots.x), knots.x.shape[1], backend_of(knots.x).matmul
    ends = blocks.start, blocks.stop
    mass = sums_between(knots.weights, *ends)
    x, y = (
        sums_between(knots.weights * each, *ends) / mass
        for each in (unit_range(knots.x), knots.means)
    )
    orders = (slice(second), 2), (slice(second, None), 4)
    squares = [neighbour_squares(x[:, at], y[:, at], mass[:, at], order) for at, order in orders]
    # A scale's last square reaches into the next scale.
    own, dof = with_ends(squares[0][:, 1 : size - 1]), xp.ones_like(x[:1, :size])
    if knots.counts is not None:
        own, dof = own + knots.scatter, knots.counts
    squares = xp.concat(squares, axis=1) / _noise(own, dof, *blocks.around)
    quiet = floats(squares < blocks.threshold)
    count = matmul(quiet, blocks.judged) + 1e-9
    level = xp.log(matmul(quiet * squares, blocks.judged) / count + 1e-9)
    # No noise, or tallies, make single knots too quiet; and negative correlation, pairs of them.
    own, pairs, coarser = level[:, :1], level[:, 1:2], level[:, 2:]
    level = xp.concat([own, pairs - own, xp.maximum(coarser - own, 0.0)], axis=1)
    # Overlapping differences give the mean of k squares about the variance 35 / (9 k).
    moved = level * level * count * (9 / 35) > 2 * log(size) - _MOVED
    return quiet == 0, xp.where(xp.any(moved, axis=1, keepdims=True), xp.inf, total(1 - quiet))


def _noise(squares: Array, dof: Array, start: Array, stop: Array) -> Array:
    """Around each block. A tall feature is no noise, or it would hide its neighbours."""
    xp, size, seen = namespace(squares), squares.shape[1], floats(squares > 1e-14)
    near, logs = (start[:, :size], stop[:, :size]), seen * xp.log(squares / dof + 1e-14)
    typical = xp.exp(sums_between(logs, *near) / (sums_between(seen, *near) + 1e-9))
    squares = xp.minimum(squares, _LARGEST * dof * typical)
    # Data without noise come out as far too quiet.
    return (sums_between(squares, start, stop) + 1e-12) / sums_between(dof, start, stop)
