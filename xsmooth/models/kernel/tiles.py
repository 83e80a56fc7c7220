"""Planning on the host for many rows: boxes of targets, each with the rows within its reach.

Lengths are in bandwidths. A tile takes its sums from a lattice or from each pair, whichever costs
less, and is halved where that pays. So dense and sparse parts of the data each get their own way.
"""

from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np

from xsmooth.models.kernel.lattice import STEPS, Box

#: The rows beyond a tile's reach weigh less than this together, where a row at t weighs 1.
_SKIPPED = 1e-5
#: The most numbers in a lattice.
_LARGEST = 2**23
#: In nanoseconds: a tile; a pair; and for each column, a point's share of a node, a node, and
#: a term of the blur.
_TILE, _PAIR, _SHARE, _NODE, _TERM = 5e5, 2.5, 1.5, 3.0, 0.035


class Tile(NamedTuple):
    targets: np.ndarray
    rows: np.ndarray
    #: Around the rows and around the targets, if it takes a lattice.
    boxes: tuple[Box, ...] = ()


class Load(NamedTuple):
    """The columns that a lattice would hold, 0 where none may be used; and if with a gradient."""

    columns: int
    gradient: bool


def _spreading(points: np.ndarray, load: Load) -> float:
    return _SHARE * load.columns * 3 ** len(points) * points.shape[1]


def _cheaper(tile: Tile, x: np.ndarray, at: np.ndarray, load: Load) -> tuple[float, Tile]:
    (p, n), m, tables = x.shape, at.shape[1], 1 + len(x) * load.gradient
    pairs = _PAIR * (1 + load.gradient) * n * m
    if not load.columns or p not in STEPS or pairs < _TILE:
        return _TILE + pairs, tile
    around, within = (Box.around(each.min(axis=1), each.max(axis=1)) for each in (x, at))
    numbers = load.columns * prod(map(max, around.sizes, within.sizes))
    blurs = sum(map(mul, around.sizes, within.sizes))
    if max(numbers * tables, blurs) > _LARGEST:
        return _TILE + pairs, tile
    blurring = numbers * (_NODE + _TERM * sum(within.sizes)) + 2 * _PAIR * blurs
    lattice = _TILE + _spreading(x, load) + (_spreading(at, load) + blurring) * (1 + tables) / 2
    if lattice > pairs:
        return _TILE + pairs, tile
    return _TILE + lattice, tile._replace(boxes=(around, within))


def plan_tiles(x: np.ndarray, at: np.ndarray, targets: np.ndarray, load: Load) -> list[Tile]:
    """For those ``targets`` among ``at (p, m)``, and the rows ``x (p, n)``."""
    reach = np.sqrt(2 * np.log(x.shape[1] / _SKIPPED))

    def best(targets: np.ndarray, rows: np.ndarray, near: np.ndarray) -> tuple[float, list[Tile]]:
        own = at.take(targets, axis=1)
        low, high = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
        beyond = near - near.clip(low, high)
        reached = np.flatnonzero(np.einsum("pn,pn->n", beyond, beyond) < reach**2)
        rows, near = rows[reached], near.take(reached, axis=1)
        cost, tile = _cheaper(Tile(targets, rows), near, own, load)
        axis = np.argmax(high - low)
        left = own[axis] <= low[axis] / 2 + high[axis] / 2
        # The halves would spread most rows twice.
        least = 4 * _TILE + 2 * _spreading(near, load) * bool(tile.boxes)
        if cost < least or high[axis] - low[axis] < reach or left.all():
            return cost, [tile]
        (one, first), (other, second) = (best(targets[half], rows, near) for half in (left, ~left))
        return (cost, [tile]) if cost <= one + other else (one + other, first + second)

    # In order along one axis, points reach for nodes that are still in the cache.
    rows = np.argsort(x[0])
    return best(targets[np.argsort(at[0, targets])], rows, x.take(rows, axis=1))[1]
