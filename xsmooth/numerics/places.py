"""Where points lie among sorted knots, and straight lines between those."""

from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled, floats
from xsmooth.numerics.rows import search_in_rows, take_in_rows
from xsmooth_backends import Array


class Place(NamedTuple):
    """For each point: the knot on its left, how far it is toward the next, and how far outside."""

    knot: Array
    share: Array
    beyond: Array

    def line(self, values: Array) -> Array:
        left, right = take_in_rows(values, self.knot), take_in_rows(values, self.knot + 1)
        return left + self.share * (right - left)


@compiled
def locate(x: Array, at: Array) -> Place:
    """Lengths are shares of the knots' range."""
    knot = clamp(search_in_rows(x, at) - 1, 0, x.shape[1] - 2)
    left, right = take_in_rows(x, knot), take_in_rows(x, knot + 1)
    inside = clamp(at, left, right)
    share = (inside - left) / (right - left + floats(right == left))
    return Place(knot, share, (at - inside) / (x[:, -1:] - x[:, :1]))
