"""The gaps between sorted x."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled, floats
from xsmooth.numerics.rows import sort_rows, take_in_rows
from xsmooth_backends import Array, namespace


class Gaps(NamedTuple):
    """Those between neighbouring distinct x, for each row."""

    widest: Array
    median: Array
    number: Array
    least: Array


def gaps_between(x: Array) -> Array:
    """Differences of sorted x, in which those that are only rounding are zero."""
    xp = namespace(x)
    gaps = x[:, 1:] - x[:, :-1]
    rounding = xp.minimum(5e-16 * xp.abs(x[:, 1:]), 1e-10 * (x[:, -1:] - x[:, :1]))
    return gaps * floats(gaps > rounding)


@compiled
def describe_gaps(x: Array) -> Gaps:
    xp = namespace(x)
    gaps = sort_rows(gaps_between(x))
    number = xp.sum(xp.astype(gaps > 0, xp.int64), axis=1, keepdims=True)
    median = take_in_rows(gaps, gaps.shape[1] - 1 - number // 2)
    least = take_in_rows(gaps, gaps.shape[1] - xp.maximum(number, 1))
    return Gaps(gaps[:, -1], median[:, 0], number[:, 0], least[:, 0])
