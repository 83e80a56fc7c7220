"""What follows from where the knots lie and how precise they are, and the linear map."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.numerics.differences import slopes_and_chords
from xsmooth.numerics.rows import average, summed, total, with_ends
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import (
    Ladder,
    build_ladder,
    details,
)
from xsmooth.smoothing.noise.persistence import prior_odds
from xsmooth.smoothing.noise.variance import (
    Basis,
    Replicates,
    balanced,
    replicates,
    variance_basis,
)
from xsmooth_backends import Array


class KnotDesign(NamedTuple):
    """What data sets without ties share if they share x and weights. Here x runs from 0 to 1."""

    x: Array
    ties: Replicates
    ladder: Ladder
    basis: Basis
    prior_odds: Array


@compiled
def design_of(knots: Knots, *, levels: int, weighted: bool) -> KnotDesign:
    x, ties = unit_range(knots.x), replicates(knots)
    ties = balanced(x, knots, ties) if weighted else ties
    ladder = build_ladder(x, ties.precision, knots.stands_for, levels=levels)
    odds = knots.unmerged.odds if knots.unmerged else prior_odds(x)
    return KnotDesign(x, ties, ladder, variance_basis(x, ties, knots.stands_for), odds)


@compiled
def unit_range(x: Array) -> Array:
    return (x - x[:, :1]) / (x[:, -1:] - x[:, :1])


@compiled
def without_line(x: Array, y: Array, precision: Array) -> tuple[Array, Array]:
    centred = x - average(precision * x)
    slope = total(precision * centred * y) / total(precision * centred**2)
    line = average(precision * y) + slope * centred
    return line, y - line


@compiled
def smoothed(y: Array, shrinkage: Array, design: KnotDesign) -> Array:
    """The curve as a linear map, for any ``y`` at the knots."""
    line, rest = without_line(design.x, y, design.ladder.precision)
    return line + summed(shrinkage, details(design.ladder, rest))


def differentiated(values: Array, shrinkage: Array, design: KnotDesign, order: int) -> Array:
    """Each slope is smoothed as the curve was, since it magnifies the last traces of noise."""
    for _ in range(order):
        values = smoothed(slopes(design.x, values), shrinkage, design)
    return values


@compiled
def slopes(x: Array, values: Array) -> Array:
    """Those of parabolas, less their error: the third derivative times both gaps, over 6."""
    gaps = x[:, 1:] - x[:, :-1]
    first = slopes_and_chords(gaps, values)[0]
    if x.shape[1] < 3:
        return first
    left, right, steps = gaps[:, :-1], gaps[:, 1:], first[:, 1:] - first[:, :-1]
    return first - with_ends((left * steps[:, 1:] - right * steps[:, :-1]) / (3 * (left + right)))
