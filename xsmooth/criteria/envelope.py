"""Distances to a fixed set of graph points, from any height above its own grid columns.

In one column, the squared distance to graph point j at vertical gap r is
``across_j**2 + (r - rise_j)**2``: r**2 plus a line in r. So the nearest point changes only at
the breakpoints of those lines' lower envelope. They are found once; after that a distance is one
look-up in a table of buckets over r, and a short search inside the bucket. It is exact to rounding.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import elementwise
from xsmooth_backends import Array, Backend, backend_of, namespace

#: The tables grow with the square of the grid.
MOST_POINTS = 2001
_BUCKETS = 2048


class Tables(NamedTuple):
    """Every column's envelope, end to end."""

    #: For each column and bucket, the piece in which the bucket starts.
    first: Array
    #: For each piece, the gap at which it ends, and the offsets of its nearest point.
    ends: Array
    rise: Array
    across_squared: Array


def _bucket(gap: Array) -> Array:
    """A monotone map of all reals into (0, _BUCKETS), finest near 0."""
    return gap / (1 + abs(gap)) * (_BUCKETS / 2 - 0.5) + _BUCKETS / 2


def _lower_envelopes(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's nearest points from below to above, the gap where each starts, their count."""
    size = len(x)
    columns = np.arange(size)
    order = np.argsort(y, kind="stable")
    points, starts = np.full((size, size), order[0]), np.full((size, size), -np.inf)
    count = np.ones(size, np.int64)
    for new in order[1:]:
        takeover = np.empty(size)
        open_ = columns
        while len(open_):
            top = count[open_] - 1
            old = points[open_, top]
            further = (x[new] - x[old]) * (x[new] + x[old] - 2 * x[open_])
            # Between points of one height, the division gives the infinity of the nearer one.
            crossing = np.where(further == 0, 0.0, further / (2 * np.abs(y[new] - y[old])))
            takeover[open_] = crossing + (y[new] + y[old]) / 2 - y[open_]
            open_ = open_[takeover[open_] <= starts[open_, top]]
            count[open_] -= 1
            open_ = open_[count[open_] > 0]
        taken = columns[takeover < np.inf]
        points[taken, count[taken]], starts[taken, count[taken]] = new, takeover[taken]
        count[taken] += 1
    return points, starts, count


class Envelope:
    """The look-up tables of the graph points ``(x, y)``, built on the host."""

    def __init__(self, x: np.ndarray, y: np.ndarray, backend: Backend) -> None:
        size = len(x)
        with np.errstate(all="ignore"):
            points, starts, count = _lower_envelopes(x, y)
        used = np.arange(size) < count[:, None]
        inner = np.nonzero(used[:, 1:])
        slots = _bucket(np.clip(starts[:, 1:][inner], -1e300, 1e300)).astype(np.int64)
        per_bucket = np.bincount(inner[0] * _BUCKETS + slots, minlength=size * _BUCKETS)
        per_bucket = per_bucket.reshape(size, _BUCKETS)

        # Infinite ends pad each column, so that no search runs into the next one.
        width = 2 * size
        ends, rise, across = np.full((size, width), np.inf), *np.zeros((2, size, width))
        ends[inner] = starts[:, 1:][inner]
        rise[:, :size], across[:, :size] = y[points] - y[:, None], x[points] - x[:, None]
        first = np.cumsum(per_bucket, axis=1) - per_bucket + width * np.arange(size)[:, None]
        self.tables = Tables(
            *(backend.to_device(each.ravel()) for each in (first, ends, rise, across**2))
        )
        self._compiles = backend.compiles
        self.columns = backend.to_device(np.arange(size))
        outward = np.maximum(per_bucket[:, _BUCKETS // 2 :], per_bucket[:, _BUCKETS // 2 - 1 :: -1])
        self._most_per_bucket = np.maximum.accumulate(outward, axis=1).astype(np.int16)

    def steps(self, reach: float = 1e300) -> np.ndarray:
        """For each column, the search steps that gaps of at most ``reach`` can need."""
        bucket = min(int(_bucket(min(reach, 1e300))) + 1, _BUCKETS - 1)
        steps = np.ceil(np.log2(self._most_per_bucket[:, bucket - _BUCKETS // 2] + 1.0)).astype(
            np.int64
        )
        # Spare steps change nothing, and let one compilation serve most true curves.
        return np.where(steps > 1, -(-steps // 4) * 4, 1) if self._compiles else steps


@elementwise
def squared_distances(gaps: Array, columns: Array, tables: Tables, *, steps: int) -> Array:
    """From finite vertical ``gaps`` in the grid ``columns`` (they broadcast) to the graph."""
    xp, gather = namespace(gaps), backend_of(gaps).gather
    piece = gather(tables.first, xp.astype(_bucket(gaps), xp.int64) + columns * _BUCKETS)
    for step in (1 << power for power in range(steps - 1, 0, -1)):
        beyond = gather(tables.ends, piece + (step - 1)) < gaps
        piece = piece + xp.astype(beyond, xp.int64) * step
    piece = piece + xp.astype(gather(tables.ends, piece) < gaps, xp.int64)
    return (gaps - gather(tables.rise, piece)) ** 2 + gather(tables.across_squared, piece)
