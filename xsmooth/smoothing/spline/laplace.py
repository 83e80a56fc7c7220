"""Splines on the logit or log scale η, with λ by Laplace's approximation to REML (Wood 2011).

With D the deviance, S the roughness and W = w V(μ) the working weights, λ minimises

    D + λ β'Sβ + log |X'WX + λS| - (k - 2) log λ,                                  (1)

at the β that minimises the first two terms. Each round fits working responses, which is a step of
Newton's method for β, and takes a step for λ on `reml`'s (2). That alone would miss how W moves
with β. The determinant's gradient in β is

    g = X' (w V'(η) var η),                                                        (2)

and adding g'β turns each zⱼ² into zⱼ² - gⱼ zⱼ. The rounds then stop where (1) has no slope.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, elementwise, floats, to_host
from xsmooth.execution.blocks import join_rows, sum_over_columns, take_columns, take_rows
from xsmooth.numerics.rows import average, contract, total
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.spline import reml
from xsmooth.smoothing.spline.basis import b_splines, identity
from xsmooth.smoothing.spline.points import (
    Position,
    columns_at_once,
    gram,
    moments,
    position_of,
    products,
    read,
    sum_of_squares,
)
from xsmooth.smoothing.spline.reml import Likelihood, Splines
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import Tree, map_leaves

#: Ten are usual. Where (1) is all but flat, λ creeps.
_MOST_ROUNDS = 300
#: The first rounds scan all λ. Later ones stay with the minimum found, or they could alternate.
_SCANS = 4
#: A step of less than this many standard errors is the last.
_SETTLED = 1e-5
#: λ waits while β is further than this many standard errors from its best.
_NEAR = 0.3
#: With this standard error of η at half of the knots, a fit is on its way to infinity.
_RUNAWAY = 100.0
#: A fit with fewer degrees of freedom is nearly straight, or straight but for one far x.
_STRAIGHT = 3.5
#: In events a row. It keeps a stretch where the mean is at its bound from being singular.
_LEAST_VARIANCE = 1e-16


class Events(NamedTuple):
    """``(1 or rows, n)``: rates or proportions, and their exposures or trials."""

    x: Array
    y: Array
    weights: Array


class _Sums(NamedTuple):
    """The `moments` of W, of W times the working response, and of (2); and D, up to a constant."""

    weights: Array
    responses: Array
    gradient: Array
    deviance: Array


class _Problem(NamedTuple):
    """What all rounds share."""

    #: The B-splines' pieces, and their `roughness_root`.
    basis: Array
    root: Array | None
    position: Position
    events: Events
    family: Family
    #: A column: half an event, for a row of the usual weight.
    event: Array
    #: A column: what `_LEAST_VARIANCE` adds to the sum of W.
    floor: Array
    #: Columns: the constant η, and its D. The first step is held to do better.
    level: Array
    deviance: Array


class _Search(NamedTuple):
    """Columns: log λ, the step that `reml` last asked for, and the share of its steps to take."""

    log_penalty: Array
    step: Array
    pace: Array
    #: The search ends below these degrees of freedom.
    least_dof: Array


class _Round(NamedTuple):
    """A fit, and the control points to try next: its own, or part of the way to them."""

    #: As in `Splines`.
    modes: Array
    coefficients: Array
    kept: Array
    search: _Search
    control: Array
    #: The control points that the fit started from, and D there.
    start: Array
    deviance: Array
    #: The share of the step to try if it leads uphill.
    retreat: Array
    settled: Array


def fit_on_link(knots: Array, events: Events, family: Family) -> tuple[Splines, Array]:
    """The fits, and a column that says whose likelihood has a maximum."""
    problem = _problem(knots, events, family)
    found = _searched(problem, _start(problem, None), _SCANS)
    # Working responses around a straight line can hide a deeper minimum from the scan.
    if problem.root is not None and not to_host((again := _start(problem, found)).settled).all():
        found = _more_likely(problem.basis, problem.root, found, _searched(problem, again, scans=0))
    return _result(knots, problem.basis, found)


def _searched(problem: _Problem, found: _Round, scans: int) -> _Round:
    """Without ``scans``, λ goes downhill from where three quarters of the modes are kept."""
    rows, groups, done = np.arange(found.kept.shape[0]), [], []
    for number in range(_MOST_ROUNDS):
        going = np.flatnonzero(~to_host(found.settled)[:, 0])
        if not len(going):
            break
        if len(going) < 0.75 * len(rows) and not backend_of(found.kept).compiles:
            groups.append(rows)
            done.append(found)
            rows, (problem, found) = rows[going], take_rows((problem, found), going)
        sums = _summed(problem, _pieces(problem.basis, found) if number else None)
        found = _next(problem.basis, problem.root, problem.floor, sums, found, scans=number < scans)
    return join_rows([*groups, rows], [*done, found])


@compiled
def _start(problem: _Problem, first: _Round | None) -> _Round:
    """No fit yet. A second search is for straight ``first`` fits, and ends if it finds the same."""
    xp, y, size = namespace(problem.basis), problem.events.y, problem.basis.shape[-1]
    zero = xp.zeros_like(y[:, :1])
    modes = zero[:, :, None] + identity(size, y)
    zeros, search = zero * modes[:, 0, :], _Search(zero, zero, zero + 1, zero)
    constant = zeros + problem.level
    found = _Round(modes, zeros, zeros + 1, search, constant, zeros, zero + inf, zero, zero > 0)
    if first is None:
        return found
    search = search._replace(least_dof=total(first.kept) + 1)
    return found._replace(search=search, settled=total(first.kept) >= _STRAIGHT)


@compiled
def _problem(knots: Array, events: Events, family: Family) -> _Problem:
    basis, position = b_splines(knots), position_of(knots, events.x)
    mass = total(events.weights)
    event = total(floats(events.weights > 0)) / mass / 2
    mean = total(events.weights * events.y) / mass
    level = family.to_link(mean, 0.5 / mass)
    deviance = _at_points(level, 0 * level, mean, mass, event, family).deviance
    root, floor = reml.root_of(knots), _LEAST_VARIANCE * event * mass
    return _Problem(basis, root, position, events, family, event, floor, level, deviance)


def _summed(problem: _Problem, pieces: tuple[Array, Array] | None) -> _Sums:
    def of_block(span: slice) -> _Sums:
        position, events = take_columns((problem.position, problem.events), span)
        return _working(
            position, events, problem.family, problem.event, pieces, size=problem.basis.shape[-1]
        )

    sums = sum_over_columns(problem.events.y, columns_at_once(problem.basis), of_block)
    return sums if pieces else sums._replace(deviance=problem.deviance)


@compiled
def _pieces(basis: Array, found: _Round) -> tuple[Array, Array]:
    """Of η, and of its variance."""
    xp, (rows, count, _, size) = namespace(basis), basis.shape
    flat = xp.reshape(basis, (rows, -1, size))
    modes = xp.reshape(flat @ found.modes, (-1, count, 4, size))
    curve = xp.reshape(contract(flat, found.control), (-1, count, 4))
    return curve, sum_of_squares(modes, found.kept)


@compiled
def _working(
    position: Position,
    events: Events,
    family: Family,
    event: Array,
    pieces: tuple[Array, Array] | None,
    *,
    size: int,
) -> _Sums:
    """The first round starts from y itself, with half an event added either way."""
    if pieces is None:
        eta, variance = family.to_link(events.y, event), 0 * events.y
    else:
        eta, variance = (read(each, position) for each in pieces)
    weights, responses, gradient, deviance = _at_points(eta, variance, *events[1:], event, family)
    return _Sums(
        moments(position, weights, size, 6),
        moments(position, responses, size, 3),
        moments(position, gradient, size, 3),
        total(deviance),
    )


@elementwise
def _at_points(
    eta: Array, variance: Array, y: Array, w: Array, event: Array, family: Family
) -> _Sums:
    xp, (mean, slope) = namespace(eta), family.from_link(eta)
    weights = w * (slope + _LEAST_VARIANCE * event)
    gradient = w * slope * (1 - 2 * family.proportion * mean) * variance  # Equation (2).
    of_logit = xp.maximum(eta, 0.0) - xp.log(xp.maximum(mean, 1 - mean))
    cumulant = xp.where(family.proportion > 0, of_logit, mean)
    return _Sums(weights, weights * eta + w * (y - mean), gradient, 2 * w * (cumulant - y * eta))


@compiled
def _next(
    basis: Array, root: Array | None, floor: Array, sums: _Sums, last: _Round, *, scans: bool
) -> _Round:
    xp, information = namespace(basis), gram(basis, sums.weights)
    modes, roughness = reml.modes_of(information, root)
    z, g = (contract(modes.mT, products(basis, each)) for each in (sums.responses, sums.gradient))
    search, kept, is_first = last.search, last.kept, last.deviance == inf
    if roughness is not None:
        likelihood = Likelihood(roughness, (z * (z - g))[:, :-2])
        if scans:
            fresh = search._replace(log_penalty=reml.scan(likelihood), step=0 * search.step)
            search = _stepped(likelihood, fresh)._replace(pace=search.pace)
        else:
            rough = -xp.log(roughness[:, roughness.shape[1] // 4, None])
            held = search._replace(log_penalty=xp.where(is_first, rough, search.log_penalty))
            control = contract(modes, reml.kept_shares(roughness, held.log_penalty) * z)
            waits = is_first | (_length(control - last.control, information) > _NEAR)
            search = _either(waits, held, _stepped(likelihood, search))
        kept = reml.kept_shares(roughness, search.log_penalty)
    control = contract(modes, kept * z)
    # Once only the floor resists a step, a runaway fit would creep on for all the rounds left.
    change = control - last.control
    inner = total((change * change)[:, 1:-1]) / change.shape[1]  # The ends may follow a far x.
    still = _length(change, information) ** 2 < _SETTLED**2 + 2 * floor * inner
    settled = ~is_first & (still | (total(kept) < search.least_dof))
    # The first step is not Newton's from the constant, so no part of it need lead downhill.
    step = control, last.control, sums.deviance, floats(~is_first) / 2
    found = _Round(modes, kept * z, kept, search, *step, settled)
    return _safeguarded(root, last, found)


def _safeguarded(root: Array | None, last: _Round, found: _Round) -> _Round:
    """If the last step led uphill, a part of it is tried instead."""
    before, after = (_penalised(root, last.search, each) for each in (last, found))
    uphill = after > before + 1e-9 * (1 + namespace(before).abs(before))
    shorter = last._replace(control=last.start + last.retreat * (last.control - last.start))
    # A settled row stays as it is, so that no row depends on how long the others take.
    return _either(last.settled, last, _either(uphill, shorter, found))


def _stepped(likelihood: Likelihood, search: _Search) -> _Search:
    """Since g lags a round behind, plain steps crawl or swing where (1) is flat."""
    xp = namespace(search.step)
    step = reml.newton_step(likelihood, search.log_penalty)
    swings = step * search.step < -(search.step**2) / 4
    pace = xp.where(swings, search.pace / 2, xp.minimum(1.2 * search.pace, 2.0))
    log_penalty = clamp(search.log_penalty + pace * step, *reml.search_range(likelihood.roughness))
    return _Search(log_penalty, step, pace, search.least_dof)


def _length(step: Array, information: Array) -> Array:
    """In standard errors of an unpenalised fit."""
    xp = namespace(step)
    return xp.sqrt(xp.abs(xp.vecdot(contract(information, step), step)))[:, None]


def _penalised(root: Array | None, search: _Search, found: _Round) -> Array:
    """The first two terms of (1), where that round started."""
    if root is None:
        return found.deviance
    roughness = total(contract(root, found.start) ** 2)
    return found.deviance + namespace(root).exp(search.log_penalty) * roughness


@compiled
def _more_likely(basis: Array, root: Array, first: _Round, second: _Round) -> _Round:
    """A fit on its way to infinity displaces none, however low its (1)."""
    xp = namespace(root)

    def cost(found: _Round) -> Array:
        """Equation (1). The modes turn X'WX + λS into the diagonal matrix of 1 / κ."""
        determinant = -2 * xp.linalg.slogdet(found.modes)[1][:, None] - total(xp.log(found.kept))
        misfit = _penalised(root, found.search, found)
        return misfit + determinant - root.shape[1] * found.search.log_penalty

    bends = (total(second.kept) >= second.search.least_dof) & _has_maximum(basis, second)
    return _either(bends & (cost(second) < cost(first)), second, first)


def _has_maximum(basis: Array, found: _Round) -> Array:
    at_knots = _pieces(basis, found)[1][:, 1:, 0]
    return found.settled & (average(floats(at_knots > _RUNAWAY**2)) < 0.5)


@compiled
def _result(knots: Array, basis: Array, found: _Round) -> tuple[Splines, Array]:
    splines = Splines(knots, *found[:3], namespace(knots).ones_like(found.deviance))
    return splines, _has_maximum(basis, found)


def _either(which: Array, first: Tree, second: Tree) -> Tree:
    where = namespace(which).where
    return map_leaves(
        lambda a, b: where(which if a.ndim == 2 else which[:, :, None], a, b), first, second
    )
