"""Least squares on centred and scaled powers of the predictors, by QR.

Predictors are ``(sets, n, p)`` and responses ``(sets, c, n)``: the c responses of a data set share
its factorisation. The terms are every first power, then every square, and so on.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats, indices, to_host
from xsmooth.models.scaling import EPSILON, center_and_scale
from xsmooth.numerics.triangular import qr_factors
from xsmooth_backends import Array, namespace

#: A term is collinear when earlier terms explain all but this share of its length, as in R's lm.
COLLINEAR = 1e-7
#: Nearer to 1 than this, a leverage leaves too few digits in 1 - h.
FULL_LEVERAGE = 1e-6


class TermScaling(NamedTuple):
    """Takes predictors to terms of mean 0 and length 1. Each is ``(sets, 1, p or terms)``."""

    center: Array
    scale: Array
    term_center: Array
    term_scale: Array


class Line(NamedTuple):
    scaling: TermScaling
    #: ``(sets, terms)``: False for a term that is left out as collinear.
    kept: Array
    #: ``(sets, terms, terms)``: takes terms to orthonormal ones.
    whitening: Array
    #: ``(sets, c, 1)``
    mean: Array
    #: ``(sets, c, terms)``: the coefficients of the orthonormal terms.
    effects: Array


def fit_line(predictors: Array, responses: Array, degree: int) -> Line:
    scaling, terms, tolerance = _terms(predictors, degree=degree)
    line, triangle, suspect = _solve(terms, scaling, responses, None, tolerance)
    suspects = np.flatnonzero(to_host(suspect))
    if not suspects.size:
        return line
    kept, triangles, tolerances = (
        np.array(to_host(line.kept)),
        to_host(triangle),
        to_host(tolerance),
    )
    for each in suspects:
        kept[each] = _independent(triangles[each], tolerances[each])
    return _solve(terms, scaling, responses, constant(kept, terms), tolerance)[0]


@compiled
def predict_line(line: Line, at: Array) -> Array:
    """``(sets, c, m)`` for ``at (sets, m, p)``."""
    slopes = line.effects @ line.whitening.mT
    return line.mean + slopes @ _terms_at(line.scaling, at).mT


@compiled
def squared_weights(line: Line, at: Array, *, n: int) -> Array:
    """‖h(x)‖² as ``(sets, m)``: a prediction's variance over σ², and an observation's leverage."""
    orthonormal = _terms_at(line.scaling, at) @ line.whitening
    return 1 / n + namespace(at).sum(orthonormal**2, axis=-1)


@compiled
def leave_one_out(line: Line, predictors: Array, responses: Array) -> Array:
    """Each observation's prediction from the others; NaN where only a new fit can tell."""
    xp = namespace(responses)
    residual_share = 1 - squared_weights(line, predictors, n=predictors.shape[1])[:, None, :]
    residuals = responses - predict_line(line, predictors)
    return xp.where(residual_share > FULL_LEVERAGE, responses - residuals / residual_share, xp.nan)


def _powers(values: Array, degree: int) -> Array:
    if degree == 1:
        return values
    return namespace(values).concat([values**power for power in range(1, degree + 1)], axis=-1)


def _terms_at(scaling: TermScaling, at: Array) -> Array:
    degree = scaling.term_scale.shape[-1] // at.shape[-1]
    powers = _powers((at - scaling.center) * scaling.scale, degree)
    return (powers - scaling.term_center) * scaling.term_scale


@compiled
def _terms(predictors: Array, *, degree: int) -> tuple[TermScaling, Array, Array]:
    xp = namespace(predictors)
    center, scale = center_and_scale(predictors)
    powers = _powers((predictors - center) * scale, degree)
    term_center, term_scale = center_and_scale(powers)
    # The square of a balanced two-level predictor is constant, but for rounding.
    term_scale = xp.where(term_scale < 1 / COLLINEAR, term_scale, 0.0) / predictors.shape[1] ** 0.5
    # A column far from zero was stored with fewer digits of its variation.
    rounding = xp.concat([2 * EPSILON * xp.abs(center * scale)[:, 0, :]] * degree, axis=-1)
    tolerance = xp.minimum(xp.maximum(rounding, COLLINEAR), 1e-3)
    scaling = TermScaling(center, scale, term_center, term_scale)
    return scaling, (powers - term_center) * term_scale, tolerance


@compiled
def _solve(
    terms: Array, scaling: TermScaling, responses: Array, kept: Array | None, tolerance: Array
) -> tuple[Line, Array, Array]:
    """The fit on the ``kept`` terms, their triangular factor, and whether any looks collinear."""
    xp = namespace(terms)
    _, n, count = terms.shape
    kept = tolerance > 0 if kept is None else kept
    keep = floats(kept)[:, None, :]
    identity = floats(indices(count, terms)[:, None] == indices(count, terms))
    # A term that is left out becomes a unit vector in rows of its own, so shapes stay fixed.
    orthonormal, triangle = qr_factors(xp.concat([terms * keep, identity * (1 - keep)], axis=1))
    weak = xp.abs(xp.linalg.diagonal(triangle)) <= tolerance
    suspect = xp.any(weak, axis=-1)
    whitening = xp.linalg.inv(xp.where(suspect[:, None, None], identity, triangle)) * keep
    first = responses[..., :1]
    mean = first + xp.mean(responses - first, axis=-1, keepdims=True)
    effects = (responses - mean) @ orthonormal[:, :n, :]
    return Line(scaling, kept, whitening, mean, effects), triangle, suspect


def _independent(triangle: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Which columns, taken in order, add a direction to those kept before them."""
    directions = np.zeros_like(triangle)
    for position, column in enumerate(triangle.T):
        for _ in range(2):  # the second pass removes the rounding of the first
            column = column - (directions @ column) @ directions
        # The margin keeps a borderline term from failing the next factorisation.
        if (length := np.linalg.norm(column)) > 1.01 * tolerance[position]:
            directions[position] = column / length
    return np.linalg.norm(directions, axis=1) > 0
