"""Carrying out a plan. Nothing here reads an array on the host."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant
from xsmooth.execution.blocks import column, in_row_blocks, take_rows
from xsmooth.inputs.point_set import PointSet, Scaling
from xsmooth.numerics.rows import average
from xsmooth.smoothing.adaptive.borrowing import Borrowed
from xsmooth.smoothing.adaptive.design import KnotDesign, design_of, differentiated, smoothed
from xsmooth.smoothing.adaptive.estimate import (
    KnotFit,
    estimate,
)
from xsmooth.smoothing.adaptive.knots import Knots, knots_of
from xsmooth.smoothing.adaptive.ladder import with_matrices
from xsmooth.smoothing.adaptive.link import Link, apply_on_link, derivative_of_mean, working_design
from xsmooth.smoothing.adaptive.merging import merged
from xsmooth.smoothing.adaptive.pilots import Assumed
from xsmooth.smoothing.adaptive.plan import KnotPlan
from xsmooth.smoothing.noise.correlation import of_means
from xsmooth.smoothing.noise.families import Family, range_factor
from xsmooth_backends import Array, backend_of, namespace

#: With up to this many knots, and from this many rows that share them, matrices beat windows.
_MOST_FOR_MATRICES, _LEAST_FOR_MATRICES = 400, 16
#: More shrinkage factors than this would double a batch's memory, and are found again if needed.
_MOST_KEPT = 2**20


class Part(NamedTuple):
    """The fits to the data sets of one plan."""

    plan: KnotPlan
    knots: Knots
    assumed: Assumed
    #: `KnotPlan.gap`, as a column.
    gap: Array
    fit: KnotFit

    def _with_shrinkage(self, rows: np.ndarray, knots: Knots, design: KnotDesign) -> KnotFit:
        if self.fit.shrinkage is None:
            return estimate(knots, design, take_rows(self.assumed, rows), self.plan)
        return take_rows(self.fit, rows)

    def derivative(self, order: int) -> Array:
        """At the knots, with x from 0 to 1. It has to lay out the ladder again."""

        def of_block(some: np.ndarray, knots: Knots, design: KnotDesign) -> Array:
            fit = self._with_shrinkage(some, knots, design)
            return _derivative(fit, design, take_rows(self.assumed, some), order)

        every = np.arange(len(self.plan.rows))
        return _in_blocks(self.plan, self.knots, self.assumed.family, every, of_block)

    def applied(
        self, data: PointSet, each: np.ndarray, order: int, debiased: bool
    ) -> tuple[Array, Link | None]:
        """Like `derivative`, for other ``data``, whose rows belong to the data sets ``each``.

        With the `Link` on which to join the values, if they have one.
        """
        knots, cells = knots_of(data, self.plan.sizes, self.plan.near[each]), self.plan.cells
        if cells is not None:
            knots = merged(knots, take_rows(cells, each), count=self.knots.x.shape[1])
        means = knots.means

        def of_block(some: np.ndarray, knots: Knots, design: KnotDesign) -> tuple[Array, Any]:
            fit = self._with_shrinkage(each[some], knots, design)
            y, scaling = take_rows((means, data.scaling), some)
            family, its, *_ = take_rows(self.assumed, each[some])
            shrinkage = fit.shrinkage.undersmoothed if debiased else fit.shrinkage.curve
            if fit.link:
                held = (
                    fit.link,
                    family,
                    shrinkage,
                    working_design(design, fit.link.before, family)[0],
                )
                return apply_on_link(y, scaling, *held, order, debiased)
            values = smoothed(y, shrinkage, design)
            if not debiased:
                own = smoothed(knots.means, shrinkage, design), fit.values
                values = _as_if_in_range(values, scaling, own, family, its)
            return differentiated(values, shrinkage, design, order), None

        return _in_blocks(self.plan, self.knots, self.assumed.family, each, of_block)


def _derivative(fit: KnotFit, design: KnotDesign, assumed: Assumed, order: int) -> Array:
    shrinkage = fit.shrinkage.curve
    if not (fit.link and order):
        return differentiated(fit.values, shrinkage, design, order)
    family, scaling, *_ = assumed
    working = working_design(design, fit.link.before, family)[0]
    return derivative_of_mean(fit.link.curve, family, shrinkage, working, order) / scaling.scale


def fit_part(
    plan: KnotPlan,
    knots: Knots,
    scaling: Scaling,
    family: Family,
    correlation: float | str,
    derivative: int,
    borrowed: Borrowed | None = None,
) -> tuple[Part, Array]:
    """And that `Part.derivative`. All arrays have a row for each of the plan's data sets."""
    given, correlation = None, correlation if plan.cells is None else 0.0
    if not isinstance(correlation, str):
        given = constant(np.array([[float(correlation)]]), knots.x)
        given = _between_cells(given, knots.counts) if plan.condensed else given
    assumed = Assumed(family, scaling, given, borrowed)
    kept = len(plan.rows) * plan.levels * knots.x.shape[1] <= _MOST_KEPT

    def of_block(some: np.ndarray, own: Knots, design: KnotDesign) -> tuple[KnotFit, Array]:
        fit = estimate(own, design, take_rows(assumed, some), plan)
        derived = _derivative(fit, design, take_rows(assumed, some), derivative)
        return fit if kept else fit._replace(shrinkage=None), derived if derivative else None

    fit, derived = _in_blocks(plan, knots, family, np.arange(len(plan.rows)), of_block)
    part = Part(plan, knots, assumed, column(plan.gap, knots.x), fit)
    return part, derived if derivative else fit.values


def _in_blocks(
    plan: KnotPlan,
    knots: Knots,
    family: Family,
    each: np.ndarray,
    compute: Callable[[np.ndarray, Knots, KnotDesign], Any],
) -> Any:
    """``compute`` for blocks of the data sets ``each``: their places in it, knots and design."""
    size, white = knots.x.shape[1], knots.unmerged is not None
    knots = knots if white or knots.counts is None else _untallied(knots, family)
    lay_out = partial(design_of, levels=plan.levels, weighted=plan.balanced)
    # Ties and weights make the design depend on y.
    by_y = plan.balanced or (plan.sizes.tied and not white)
    deciding = (knots.means,) if by_y else (knots.x, knots.weights)
    shared = lay_out(knots) if all(a.shape[0] == 1 for a in deciding) else None
    width = plan.levels * size
    if shared and size <= _MOST_FOR_MATRICES and len(each) >= _LEAST_FOR_MATRICES:
        # Without windows a row takes less memory, and larger blocks share the cores better.
        shared, width = shared._replace(ladder=with_matrices(shared.ladder)), width // 2

    def of_block(some: np.ndarray) -> Any:
        own = take_rows(knots, each[some])
        if shared is None:
            return compute(some, own, lay_out(own))
        return compute(some, own, shared._replace(ties=take_rows(shared.ties, each[some])))

    return in_row_blocks(backend_of(knots.x), np.full(len(each), width), of_block)


@compiled
def _as_if_in_range(
    values: Array, scaling: Scaling, own: tuple[Array, Array], family: Family, its: Scaling
) -> Array:
    """Standardised ``values``, times the factor between the fit's ``own`` raw and kept ones."""
    factor = range_factor(family, *(its.centre + its.scale * each for each in own))
    return factor * values + (factor - 1) * (scaling.centre / scaling.scale)


@compiled
def _untallied(knots: Knots, family: Family) -> Knots:
    xp = namespace(knots.x)
    answers = xp.maximum(knots.weights / (family.trial + 1 - family.tallied), knots.counts)
    return knots._replace(counts=xp.where(family.tallied > 0, answers, knots.counts))


@compiled
def _between_cells(phi: Array, counts: Array) -> Array:
    return of_means(phi, average(counts))
