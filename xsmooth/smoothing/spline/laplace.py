"""Splines on the logit or log scale η, with λ by Laplace's approximation to REML (Wood 2011).

With D the deviance, S the roughness and W = w V(μ) the working weights, λ minimises

    D + λ β'Sβ + log |X'WX + λS| - (k - 2) log λ,                                  (1)

at the β that minimises the first two terms. Each round fits working responses, which is a step of
Newton's method for β, and takes a step for λ on `reml`'s (2). That alone would miss how W moves
with β. The determinant's gradient in β is

    g = X' (w V'(η) var η),                                                        (2)

and adding g'β turns each zⱼ² into zⱼ² - gⱼ zⱼ. The rounds then stop where (1) has no slope.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, elementwise, floats, to_host
from xsmooth.execution.blocks import join_rows, spans, sum_over_columns, take_columns, take_rows
from xsmooth.numerics.rows import contract, total
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.spline import reml
from xsmooth.smoothing.spline.basis import identity, pieces_of
from xsmooth.smoothing.spline.least_squares import columns_at_once
from xsmooth.smoothing.spline.points import (
    Position,
    gram,
    moments,
    position_of,
    products,
    read,
    sum_of_squares,
)
from xsmooth.smoothing.spline.reml import Likelihood, Splines
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import map_leaves

_MOST_ROUNDS = 100
#: The first rounds scan all λ. Later ones stay with the minimum found, or they could alternate.
_SCANS = 4
#: A step of less than this many standard errors is the last.
_SETTLED = 1e-5
#: Keeps a stretch where the mean is at its bound from leaving the equations singular.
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


class _Round(NamedTuple):
    """A fit, and the control points to try next: its own, or part of the way to them."""

    splines: Splines
    log_penalty: Array
    control: Array
    #: The pieces of η and of its variance.
    curve: Array
    variance: Array
    #: Where the fit started from, and D there.
    start: Array
    deviance: Array
    settled: Array


def fit_on_link(knots: Array, events: Events, family: Family) -> tuple[Splines, Array]:
    """The fits, and a column that says whose rounds came to an end."""
    backend, rows = backend_of(knots), np.arange(events.y.shape[0])
    design, position, event = _prepared(knots, events)
    data, found, groups, done = (position, events), None, [], []
    for number in range(_MOST_ROUNDS):

        def of_block(span: slice) -> _Sums:
            pieces = found and (found.curve, found.variance)
            return _working(*take_columns(data, span), family, event, pieces, size=knots.shape[1])

        sums = sum_over_columns(data[1].y, columns_at_once(knots), of_block)
        found = _next(design, sums, found, scans=number < _SCANS)
        going = np.flatnonzero(~to_host(found.settled)[:, 0])
        if not len(going):
            break
        if len(going) < 0.75 * len(rows) and not backend.compiles:
            groups.append(rows)
            done.append((found.splines[1:], found.settled))
            rows, design, data, family, event, found = take_rows((rows, design, data, family, event, found), going)
    parts, settled = join_rows([*groups, rows], [*done, (found.splines[1:], found.settled)])
    global ROUNDS; ROUNDS = number
    return Splines(knots, *parts), settled


@compiled
def _prepared(knots: Array, events: Events) -> tuple[tuple[Array, ...], Position, Array]:
    basis = pieces_of(knots, identity(knots.shape[1], knots))
    event = total(floats(events.weights > 0)) / total(events.weights) / 2
    return (knots, basis, reml.root_of(knots)), position_of(knots, events.x), event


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
    weights, responses, gradient, deviance = _at_points(eta, variance, *events[1:], family)
    return _Sums(
        moments(position, weights, size, 6),
        moments(position, responses, size, 3),
        moments(position, gradient, size, 3),
        total(deviance),
    )


@elementwise
def _at_points(eta: Array, variance: Array, y: Array, w: Array, family: Family) -> _Sums:
    xp, (mean, slope) = namespace(eta), family.from_link(eta)
    weights = w * (slope + _LEAST_VARIANCE)
    gradient = w * slope * (1 - 2 * family.proportion * mean) * variance  # Equation (2).
    of_logit = xp.maximum(eta, 0.0) - xp.log(xp.maximum(mean, 1 - mean))
    cumulant = xp.where(family.proportion > 0, of_logit, mean)
    return _Sums(weights, weights * eta + w * (y - mean), gradient, 2 * w * (cumulant - y * eta))


@compiled
def _next(design: tuple[Array, ...], sums: _Sums, last: _Round | None, *, scans: bool) -> _Round:
    xp, (knots, basis, root) = namespace(sums.weights), design
    modes, roughness = reml.modes_of(gram(basis, sums.weights), root)
    z, g = (contract(modes.mT, products(basis, each)) for each in sums[1:3])
    ones = xp.ones_like(z[:, :1])
    if roughness is None:
        log_penalty, kept = ones, xp.ones_like(z)
    else:
        likelihood = Likelihood(roughness, (z * (z - g))[:, :-2])
        log_penalty = reml.scan(likelihood) if last is None or scans else last.log_penalty
        log_penalty = clamp(reml.improved(likelihood, log_penalty), *reml.search_range(roughness))
        kept = reml.kept_shares(roughness, log_penalty)
    control = contract(modes, kept * z)
    variance = sum_of_squares(basis @ modes[:, None, ...], kept)
    splines = Splines(None, modes, kept * z, kept, ones)
    if last is None:
        found = _Round(splines, log_penalty, control, None, variance, control, ones * xp.inf, ones < 0)
    else:
        step = contract(gram(basis, sums.weights), control - last.control)
        moved = xp.vecdot(step, control - last.control)[:, None]
        settled = moved < _SETTLED**2
        found = _Round(splines, log_penalty, control, None, variance, last.control, sums.deviance, settled)
        last = last._replace(curve=None)

        def penalised(deviance: Array, control: Array) -> Array:
            if root is None:
                return deviance
            return deviance + xp.exp(last.log_penalty) * total(contract(root, control) ** 2)

        before = penalised(last.deviance, last.start)
        overshot = penalised(sums.deviance, last.control) > before + 1e-9 * (1 + xp.abs(before))
        found = _either(overshot, last._replace(control=(last.start + last.control) / 2), found)
        found = _either(last.settled, last, found)
    return found._replace(curve=(basis @ found.control[:, None, :, None])[..., 0])


def _either(which: Array, first: _Round, second: _Round) -> _Round:
    where = namespace(which).where
    return map_leaves(lambda a, b: where(which if a.ndim == 2 else which[:, :, None], a, b), first, second)
