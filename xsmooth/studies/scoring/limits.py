"""Scores of confidence limits: over the grid, and with the curve's error at chosen points."""

from enum import Enum, auto

import numpy as np

from xsmooth.ends import hold_ends
from xsmooth.execution.arrays import compiled, constant, floats
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.chunk import UNSCORED, BatchScores
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import Place
from xsmooth_backends import Array, namespace


class Aspect(Enum):
    COVERAGE = auto()
    LENGTH = auto()
    SCORE = auto()


def _pointwise(limits: Array, truth: Array) -> tuple[Array, Array, Array, Array]:
    """Whether each point has limits and is covered, their length, and by how much they miss."""
    xp, size = namespace(limits), truth.shape[1]
    lower, upper = limits[:, :size], limits[:, size:]
    given = ~(xp.isnan(lower) | xp.isnan(upper))
    covered = floats((lower <= truth) & (truth <= upper))
    miss = xp.maximum(lower - truth, 0.0) + xp.maximum(truth - upper, 0.0)
    return given, covered, xp.where(upper > lower, upper - lower, 0.0), miss


@compiled
def _judge(
    limits: Array,
    curves: Array,
    truth: Array,
    weights: Array,
    succeeded: Array,
    *,
    aspect: Aspect,
    simultaneous: bool,
    level: float,
) -> tuple[Array, Array]:
    """A point that has no limits is missed, and takes no part in the length.

    In the interval score, Gneiting and Raftery's (2007) equation (43), both are the curve there.
    """
    xp = namespace(limits)
    given, values, length, miss = _pointwise(limits, truth)
    counted = given if aspect is Aspect.LENGTH else xp.ones_like(given)
    if aspect is Aspect.LENGTH:
        values = length
    elif aspect is Aspect.SCORE:
        values = length + 2 / (1 - level) * xp.where(given, miss, abs(curves - truth))
    scores = xp.sum(values * weights, axis=1) / xp.sum(floats(counted) * weights, axis=1)
    if simultaneous and aspect is Aspect.COVERAGE:
        scores = floats(xp.all((values > 0) | (weights == 0), axis=1))
    counted = counted & (succeeded & xp.isfinite(scores))[:, None]
    values = xp.where(counted, values, 0.0)
    sums = [xp.sum(each, axis=0) for each in (floats(counted), values, values * values)]
    return xp.where(succeeded, scores, xp.nan), xp.stack(sums)


def _succeeded(evaluation: Evaluation, attempt: Attempt) -> Array:
    given = np.logical_not(np.logical_or(attempt.raised, attempt.lacking))
    return evaluation.succeeded & constant(given, evaluation.succeeded)


def of_limits(aspect: Aspect, simultaneous: bool, evaluation: Evaluation) -> BatchScores:
    limits, target = evaluation.band if simultaneous else evaluation.interval, evaluation.target
    if limits.values is None:
        return BatchScores(None)
    # With no curve either, such a point cannot be scored.
    curves = evaluation.curves if evaluation.has_curve else evaluation.curves + np.nan
    arrays = limits.values, curves, target.truth, target.weights, _succeeded(evaluation, limits)
    level = evaluation.batch.study.level
    scores, sums = _judge(*arrays, aspect=aspect, simultaneous=simultaneous, level=level)
    return BatchScores(scores, None if simultaneous else sums, limits.message, limits.lacking)


@compiled
def _errors(values: Array, at: Array, truth: Array, x: Array, curves: Array) -> Array:
    xp = namespace(values)
    ends, levels = (xp.concat([each[:, :1], each[:, -1:]], axis=1) for each in (x, curves))
    errors = hold_ends(values, at, ends, levels)[0] - truth
    return xp.where(xp.isfinite(errors), errors, xp.nan)


@compiled
def _covered_and_length(limits: Array, truth: Array, succeeded: Array) -> Array:
    xp = namespace(limits)
    given, covered, length, _ = _pointwise(limits, truth)
    length = xp.where(given, xp.where(xp.isfinite(length), length, xp.nan), UNSCORED)
    return xp.where(succeeded[:, None], xp.concat([covered, length], axis=1), xp.nan)


def at_chosen_points(evaluation: Evaluation) -> list[BatchScores]:
    """The errors ``(rows, k)``; the coverages and then the lengths ``(rows, 2 k)``."""
    batch, errors, judged = evaluation.batch, None, None
    # A test need not be run again to find that it has no limits.
    estimates = evaluation.has_curve or evaluation.interval.values is not None
    limits = evaluation.limits(False, Place.CHOSEN) if estimates else Attempt(None)
    truth = batch.truth_at_chosen
    if evaluation.has_curve:
        values = evaluation.or_failed(evaluation.fits.at(Place.CHOSEN), truth.shape[1])
        errors = _errors(values, batch.chosen, truth, batch.sample.x, evaluation.curves)
    if limits.values is not None:
        judged = _covered_and_length(limits.values, truth, _succeeded(evaluation, limits))
    return [BatchScores(errors), BatchScores(judged, lacking=limits.lacking)]
