"""The criteria of a study. Each scores one replication, and a study reports the mean."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from itertools import product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.criteria.visual import VisualError
from xsmooth.errors import InputError, suggestion
from xsmooth.execution.arrays import compiled, constant, floats
from xsmooth.studies.own_code import check_callable
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth_backends import Array, namespace


class BatchScores(NamedTuple):
    #: ``(rows,)``; None if the estimator lacks what the criterion judges.
    values: Array
    #: ``(k, m)``: sums over the replications at each grid point.
    sums: Array = None
    message: str = ""


class Kind(Enum):
    """What a criterion looks at."""

    CURVE = auto()
    VISUAL = auto()
    DATA = auto()
    #: Best at the nominal level. The others are best at their least.
    COVERAGE = auto()
    LENGTH = auto()
    TIME = auto()


#: These judge confidence limits.
OF_LIMITS = (Kind.COVERAGE, Kind.LENGTH)


class BuiltInCriterion(NamedTuple):
    kind: Kind
    meaning: str
    score: Callable[[Evaluation], BatchScores]
    #: Whether y is divided by the truth's range.
    needs_height: bool = False


def _of_curves(measure: Callable[[Target, Array], Array], evaluation: Evaluation) -> BatchScores:
    return BatchScores(measure(evaluation.target, evaluation.curves))


@compiled
def _mean_square(fitted: Array, truth: Array, x: Array, ends: Array | None) -> Array:
    xp, squares = namespace(fitted), (fitted - truth) ** 2
    if ends is None:
        return xp.mean(squares, axis=1)
    scored = (ends[0] <= x) & (x <= ends[1])
    return xp.sum(xp.where(scored, squares, 0.0), axis=1) / xp.sum(floats(scored), axis=1)


def _ase(evaluation: Evaluation) -> BatchScores:
    batch, fitted, study = evaluation.batch, evaluation.fitted, evaluation.batch.source.study
    ends = constant(study.scored_points[[0, -1]], fitted.values) if study.skip else None
    errors = _mean_square(fitted.values, batch.truth_at_data, batch.sample.x, ends)
    return BatchScores(errors, message=fitted.message)


@compiled
def _judge(
    limits: Array, truth: Array, weights: Array, succeeded: Array, *, kind: Kind, simultaneous: bool
) -> tuple[Array, Array]:
    """A point that has no limits is missed, and takes no part in the length."""
    xp, size = namespace(limits), truth.shape[1]
    lower, upper = limits[:, :size], limits[:, size:]
    given = ~(xp.isnan(lower) | xp.isnan(upper))
    if kind is Kind.COVERAGE:
        values = floats((lower <= truth) & (truth <= upper))
        counted = xp.ones_like(given)
    else:
        values, counted = xp.where(upper > lower, upper - lower, 0.0), given
    scores = xp.sum(values * weights, axis=1) / xp.sum(floats(counted) * weights, axis=1)
    if simultaneous and kind is Kind.COVERAGE:
        scores = floats(xp.all((values > 0) | (weights == 0), axis=1))
    counted = counted & (succeeded & xp.isfinite(scores))[:, None]
    sums = xp.sum(floats(counted), axis=0), xp.sum(xp.where(counted, values, 0.0), axis=0)
    return xp.where(succeeded, scores, xp.nan), xp.stack(sums)


def _of_limits(kind: Kind, simultaneous: bool, evaluation: Evaluation) -> BatchScores:
    limits, target = evaluation.band if simultaneous else evaluation.interval, evaluation.target
    if limits.values is None:
        return BatchScores(None)
    succeeded = evaluation.succeeded & constant(np.logical_not(limits.raised), evaluation.succeeded)
    scores, sums = _judge(
        limits.values, target.truth, target.weights, succeeded, kind=kind, simultaneous=simultaneous
    )
    return BatchScores(scores, None if simultaneous else sums, limits.message)


def _seconds(evaluation: Evaluation) -> BatchScores:
    curves = evaluation.curves
    return BatchScores(constant(np.full(curves.shape[0], evaluation.seconds), curves))


def _on_limits(kind: Kind, meaning: str, simultaneous: bool = False) -> BuiltInCriterion:
    return BuiltInCriterion(kind, meaning, partial(_of_limits, kind, simultaneous))


def _on_curves(meaning: str, measure: Callable[[Target, Array], Array]) -> BuiltInCriterion:
    return BuiltInCriterion(Kind.CURVE, meaning, partial(_of_curves, measure))


def _visual_errors() -> dict[str, BuiltInCriterion]:
    norms = {"": (2, "integrated squared"), "_l1": (1, "integrated"), "_sup": (inf, "largest")}
    found = {}
    for name, *flags in product(norms, ["", "_symmetric"], ["", "_both"], ["", "_segments"]):
        (norm, words), (symmetric, both, segments) = norms[name], map(bool, flags)
        error = VisualError(
            "segments" if segments else "points", symmetric, norm, "both" if both else "truth"
        )
        back = ", and back" if symmetric else ""
        meaning = (
            f"expected visual error: the {words} distance from the fitted curve to the nearest "
            f"{'segment' if segments else 'point'} of the true one{back}, with "
            f"{'both curves' if both else 'the truth'} scaled to fill a unit square"
        )
        score = partial(_of_curves, error.score)
        spelling = "".join(["eve", name, *flags])
        found[spelling] = BuiltInCriterion(Kind.VISUAL, meaning, score, needs_height=not both)
    return found


_PLAIN = {
    "mise": _on_curves("mean integrated squared error", Target.ise),
    "l1": _on_curves("mean integrated absolute error", Target.l1),
    "sup": _on_curves("the largest absolute error", Target.sup),
    "ase": BuiltInCriterion(Kind.DATA, "average squared error at the observations", _ase),
    "coverage": _on_limits(Kind.COVERAGE, "the share of points whose interval holds the truth"),
    "length": _on_limits(Kind.LENGTH, "the mean length of the intervals"),
    "band": _on_limits(
        Kind.COVERAGE, "how often the band holds the whole truth", simultaneous=True
    ),
    "band_length": _on_limits(Kind.LENGTH, "the mean height of the band", simultaneous=True),
    "seconds": BuiltInCriterion(Kind.TIME, "the time to fit one data set and predict", _seconds),
}
BUILT_IN = _PLAIN | _visual_errors()


def kind_of(criterion: Any) -> Kind | None:
    """None for a user's own, be it a function or the words that a record has for it."""
    built_in = isinstance(criterion, str) and criterion in BUILT_IN
    return BUILT_IN[criterion].kind if built_in else None


def as_criterion(value: Any) -> Any:
    if not (callable(value) or kind_of(value)):
        raise InputError(
            f"a criterion must be a function, or one of {', '.join(map(repr, _PLAIN))} and 'eve'. "
            "To 'eve' add '_l1' or '_sup', '_symmetric', '_both' and '_segments', in that order; "
            f"got {value!r:.200}.{suggestion(value, BUILT_IN)}"
        )
    if callable(value):
        check_callable(value, ("grid", "estimates", "truth"), "data", "rng")
    return value
