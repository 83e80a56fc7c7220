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
from xsmooth.studies.scoring.trial import Trial
from xsmooth_backends import Array, namespace


class Score(NamedTuple):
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


class Criterion(NamedTuple):
    kind: Kind
    meaning: str
    score: Callable[[Trial], Score]
    #: Whether y is divided by the truth's range.
    needs_height: bool = False


def _of_curves(measure: Callable[[Target, Array], Array], trial: Trial) -> Score:
    return Score(measure(trial.target, trial.curves))


@compiled
def _mean_square(fitted: Array, truth: Array, x: Array, ends: Array | None) -> Array:
    xp, squares = namespace(fitted), (fitted - truth) ** 2
    if ends is None:
        return xp.mean(squares, axis=1)
    scored = (ends[0] <= x) & (x <= ends[1])
    return xp.sum(xp.where(scored, squares, 0.0), axis=1) / xp.sum(floats(scored), axis=1)


def _ase(trial: Trial) -> Score:
    batch, fitted, study = trial.batch, trial.fitted, trial.batch.source.study
    scored = study.even_points(study.grid)[0, [study.skip, -1 - study.skip]]
    ends = constant(scored, fitted.values) if study.skip else None
    errors = _mean_square(fitted.values, batch.truth_at_data, batch.sample.x, ends)
    return Score(errors, message=fitted.message)


@compiled
def _judge(
    limits: Array, truth: Array, weights: Array, good: Array, *, kind: Kind, whole: bool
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
    if whole and kind is Kind.COVERAGE:
        scores = floats(xp.all((values > 0) | (weights == 0), axis=1))
    counted = counted & (good & xp.isfinite(scores))[:, None]
    sums = xp.sum(floats(counted), axis=0), xp.sum(xp.where(counted, values, 0.0), axis=0)
    return xp.where(good, scores, xp.nan), xp.stack(sums)


def _of_limits(kind: Kind, whole: bool, trial: Trial) -> Score:
    limits, target = trial.band if whole else trial.interval, trial.target
    if limits.values is None:
        return Score(None)
    good = trial.good & constant(np.logical_not(limits.raised), trial.good)
    scores, sums = _judge(limits.values, target.truth, target.weights, good, kind=kind, whole=whole)
    return Score(scores, None if whole else sums, limits.message)


def _seconds(trial: Trial) -> Score:
    return Score(constant(np.full(trial.curves.shape[0], trial.seconds), trial.curves))


def _on_limits(kind: Kind, meaning: str, whole: bool = False) -> Criterion:
    return Criterion(kind, meaning, partial(_of_limits, kind, whole))


def _on_curves(meaning: str, measure: Callable[[Target, Array], Array]) -> Criterion:
    return Criterion(Kind.CURVE, meaning, partial(_of_curves, measure))


def _visual_errors() -> dict[str, Criterion]:
    norms = {"": (2, "integrated squared"), "_l1": (1, "integrated"), "_sup": (inf, "largest")}
    found = {}
    for name, *flags in product(norms, ["", "_symmetric"], ["", "_both"], ["", "_segments"]):
        (norm, words), (symmetric, both, segments) = norms[name], map(bool, flags)
        error = VisualError(
            "segments" if segments else "points", symmetric, norm, "both" if both else "truth"
        )
        meaning = (
            f"expected visual error: the {words} distance from the fitted curve to the nearest "
            f"{'segment' if segments else 'point'} of the true one{', and back' * symmetric}, with "
            f"{'both curves' if both else 'the truth'} scaled to fill a unit square"
        )
        score = partial(_of_curves, error.score)
        found["".join(["eve", name, *flags])] = Criterion(Kind.VISUAL, meaning, score, not both)
    return found


_PLAIN = {
    "mise": _on_curves("mean integrated squared error", Target.ise),
    "l1": _on_curves("mean integrated absolute error", Target.l1),
    "sup": _on_curves("the largest absolute error", Target.sup),
    "ase": Criterion(Kind.DATA, "average squared error at the observations", _ase),
    "coverage": _on_limits(Kind.COVERAGE, "the share of points whose interval holds the truth"),
    "length": _on_limits(Kind.LENGTH, "the mean length of the intervals"),
    "band": _on_limits(Kind.COVERAGE, "how often the band holds the whole truth", whole=True),
    "band_length": _on_limits(Kind.LENGTH, "the mean height of the band", whole=True),
    "seconds": Criterion(Kind.TIME, "the time to fit one data set and predict", _seconds),
}
BUILT_IN = _PLAIN | _visual_errors()


def kind_of(criterion: Any) -> Kind | None:
    """None for a user's own, be it a function or the words that a record has for it."""
    return (
        BUILT_IN[criterion].kind if isinstance(criterion, str) and criterion in BUILT_IN else None
    )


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
