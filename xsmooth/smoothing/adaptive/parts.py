"""Fitting a batch in parts: data sets whose ladders have one shape go together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant
from xsmooth.execution.blocks import column, in_row_blocks, padded, take_rows
from xsmooth.inputs.point_set import PointSet
from xsmooth.numerics.rows import average
from xsmooth.smoothing.adaptive.borrowing import Borrowed
from xsmooth.smoothing.adaptive.design import design_of
from xsmooth.smoothing.adaptive.estimate import KnotFit, estimate
from xsmooth.smoothing.adaptive.knots import KnotGroup, Knots, knot_groups
from xsmooth.smoothing.adaptive.ladder import count_levels, with_matrices
from xsmooth.smoothing.noise.correlation import of_means
from xsmooth.smoothing.noise.families import Family
from xsmooth_backends import Array, namespace

#: With up to this many knots, and from this many rows that share them, matrices beat windows.
_MOST_FOR_MATRICES, _LEAST_FOR_MATRICES = 400, 16


class Part(NamedTuple):
    """Data sets whose ladders have one shape."""

    rows: np.ndarray
    knots: Knots
    fit: KnotFit
    #: A column: the median gap between knots, as a share of their range.
    gap: Array
    #: Whether knots are cells of different x.
    condensed: bool


class Assumed(NamedTuple):
    """What a fit is told, beside its data."""

    family: Family
    correlation: float | str
    derivative: int
    borrowed: Borrowed | None


def fit_parts(data: PointSet, assumed: Assumed) -> Iterator[Part]:
    for group in knot_groups(data):
        depths = count_levels(group.gap)
        for levels in np.unique(depths).tolist():
            own = group
            if (depths != levels).any():
                some = padded(np.flatnonzero(depths == levels), data.backend, len(depths))
                own = KnotGroup(*take_rows(group[:3], some), group.condensed)
            fit = _fit_group(own, levels, data, assumed)
            yield Part(own.rows, own.knots, fit, column(own.gap, data.x), own.condensed)


def _fit_group(group: KnotGroup, levels: int, data: PointSet, assumed: Assumed) -> KnotFit:
    knots, (family, correlation, derivative, borrowed) = group.knots, assumed
    shared = knots.counts is None and knots.x.shape[0] == knots.weights.shape[0] == 1
    design, size = design_of(knots, levels) if shared else None, knots.x.shape[1]
    if design and size <= _MOST_FOR_MATRICES and len(group.rows) >= _LEAST_FOR_MATRICES:
        design = design._replace(ladder=with_matrices(design.ladder))

    def fit_block(some: np.ndarray) -> KnotFit:
        own, given = take_rows(knots, some), None
        if not isinstance(correlation, str):
            given = constant(np.array([[float(correlation)]]), own.x)
            given = _between_cells(given, own.counts) if group.condensed else given
        response = take_rows((family, data.scaling), group.rows[some])
        own = own if own.counts is None else _untallied(own, response[0])
        lent = take_rows(borrowed, group.rows[some])
        return estimate(own, design or design_of(own, levels), *response, given, derivative, lent)

    # Without windows a row takes less memory, and larger blocks share the cores better.
    width = levels * size // (2 if design and design.ladder.window is None else 1)
    return in_row_blocks(data.backend, np.full(len(group.rows), width), fit_block)


@compiled
def _untallied(knots: Knots, family: Family) -> Knots:
    xp = namespace(knots.x)
    answers = xp.maximum(knots.weights / family.trial, knots.counts)
    return knots._replace(counts=xp.where(family.tallied > 0, answers, knots.counts))


@compiled
def _between_cells(phi: Array, counts: Array) -> Array:
    return of_means(phi, average(counts))
