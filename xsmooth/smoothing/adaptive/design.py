"""What follows from where the knots lie and how precise they are."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.ladder import (
    Ladder,
    build_ladder,
)
from xsmooth.smoothing.noise import correlation as serial
from xsmooth.smoothing.noise.variance import (
    Basis,
    Replicates,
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


def design_of(knots: Knots, levels: int) -> KnotDesign:
    x, ties = unit_range(knots.x), replicates(knots)
    ladder = build_ladder(x, ties.precision, levels=levels)
    return KnotDesign(x, ties, ladder, variance_basis(x, ties), serial.prior_odds(x))


@compiled
def unit_range(x: Array) -> Array:
    return (x - x[:, :1]) / (x[:, -1:] - x[:, :1])
