"""Coefficients in the user's units, their standard errors, and each observation's diagnostics."""

from math import comb
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats
from xsmooth.models.linear import FULL_LEVERAGE, Line, TermScaling, predict_line, squared_weights
from xsmooth.models.scaling import EPSILON
from xsmooth_backends import Array, namespace


class LineSummary(NamedTuple):
    """Each is ``(sets, c, ...)``. Coefficients and their errors start with the intercept."""

    coefficients: Array
    std_errors: Array
    sigma: Array
    degrees_of_freedom: Array
    fitted: Array
    residuals: Array
    leverage: Array
    studentized: Array


@compiled
def summarize(line: Line, predictors: Array, responses: Array) -> LineSummary:
    xp = namespace(responses)
    n = responses.shape[-1]
    fitted = predict_line(line, predictors)
    residuals = responses - fitted
    dof = n - 1 - xp.sum(floats(line.kept), axis=-1)[:, None, None]
    sigma = xp.where(dof > 0, _length(residuals) / xp.sqrt(dof), xp.nan)

    # Each reported coefficient is a linear function of the uncorrelated effects.
    weights = _to_raw_powers(line.scaling) @ line.whitening
    is_intercept = constant(np.arange(weights.shape[1]) == 0, weights)
    # The standard errors that sigma = 1 would give.
    unit_errors = xp.hypot(_length(weights).mT, floats(is_intercept) / n**0.5)
    coefficients = line.effects @ weights.mT + line.mean * floats(is_intercept)

    leverage = xp.broadcast_to(squared_weights(line, predictors, n=n)[:, None, :], fitted.shape)
    standardized = residuals / (sigma * xp.sqrt(1 - leverage))
    studentized = standardized * xp.sqrt((dof - 1) / xp.maximum(dof - standardized**2, 0.0))
    # The residuals of an exact fit are rounding errors, among which none is an outlier.
    noisy = sigma > 64 * EPSILON * xp.max(xp.abs(responses), axis=-1, keepdims=True)
    return LineSummary(
        xp.where(unit_errors > 0, coefficients, xp.nan),
        xp.where(unit_errors > 0, sigma * unit_errors, xp.nan),
        sigma,
        xp.broadcast_to(dof, sigma.shape),
        fitted,
        residuals,
        leverage,
        xp.where(noisy & (dof > 1) & (1 - leverage > FULL_LEVERAGE**2), studentized, xp.nan),
    )


def _length(vectors: Array) -> Array:
    """The Euclidean norm along the last axis, kept as an axis, without overflow."""
    xp = namespace(vectors)
    largest = xp.max(xp.abs(vectors), axis=-1, keepdims=True)
    scaled = vectors / xp.where(largest > 0, largest, 1.0)
    return largest * xp.sqrt(xp.sum(scaled**2, axis=-1, keepdims=True))


def _to_raw_powers(scaling: TermScaling) -> Array:
    """``(sets, 1 + terms, terms)``: column j expands term j in 1, x, x², ... binomially."""
    xp = namespace(scaling.scale)
    p = scaling.scale.shape[-1]
    powers = range(1, scaling.term_scale.shape[-1] // p + 1)
    shift = -scaling.center * scaling.scale
    identity = constant(np.eye(p), shift)

    def expansion(raw: int) -> Array:
        parts = [comb(each, raw) * shift ** max(each - raw, 0) for each in powers]
        if raw == 0:
            return xp.concat(parts, axis=-1) - scaling.term_center
        return xp.concat([identity * part * scaling.scale**raw for part in parts], axis=-1)

    return xp.concat([expansion(raw) for raw in (0, *powers)], axis=1) * scaling.term_scale
