"""The criteria of a study. Each scores one replication, and a study reports the mean."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from itertools import product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.criteria.visual import VisualError
from xsmooth.errors import InputError, check_between, suggestion
from xsmooth.execution.arrays import compiled, constant, floats
from xsmooth.own_code.arguments import check_callable
from xsmooth.studies.scoring.chunk import BatchScores
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.limits import Aspect, of_limits
from xsmooth_backends import Array, namespace

#: "min", "max", or a number to be near.
Best = str | float
#: 1 − 0.9 falls short of 0.1, which a resampled p-value can equal.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Criterion:
    """A criterion of a study, and which of its values are best.

    Parameters
    ----------
    score : callable or str
        A function as `Study` takes it, or a built-in name.
    best : str or float, default "min"
        "min", "max", or a number to be near. It sets the marks in tables, the ranking and an
        oracle's choice, and can be changed without computing anything again.

    Examples
    --------
    >>> import xsmooth as xs
    >>> def close(grid, estimates, truth):
    ...     return (abs(estimates - truth) < 0.1).mean(axis=1)
    >>> criteria = {"close": xs.Criterion(close, "max"), "size": xs.Criterion("rejection", 0.05)}
    """

    score: str | Callable[..., Any]
    best: Best = "min"

    def __post_init__(self) -> None:
        if isinstance(self.score, Criterion):
            raise InputError("score must be a function or a built-in name, not a Criterion.")
        check_criterion(self.score)
        if not isinstance(self.best, str):
            object.__setattr__(self, "best", check_between("best", self.best, -1e300, 1e300))
        elif self.best not in ("min", "max"):
            raise InputError(f'best must be "min", "max" or a number; got {self.best!r}.')


def losses(values: Any, best: Best) -> Any:
    """Less of these is better."""
    return values if best == "min" else -values if best == "max" else abs(values - best)


class Kind(Enum):
    """What a criterion looks at."""

    CURVE = auto()
    VISUAL = auto()
    DATA = auto()
    COVERAGE = auto()
    #: Any other score of limits.
    LENGTH = auto()
    TEST = auto()
    HELD_OUT = auto()
    TIME = auto()


#: These judge confidence limits.
OF_LIMITS = (Kind.COVERAGE, Kind.LENGTH)
OF_CURVES = (Kind.CURVE, Kind.VISUAL, Kind.DATA, Kind.HELD_OUT)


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
    batch, fitted, study = evaluation.batch, evaluation.fitted, evaluation.batch.study
    ends = constant(study.scored_points[[0, -1]], fitted.values) if study.skip else None
    errors = _mean_square(fitted.values, batch.truth_at_data, batch.sample.x, ends)
    return BatchScores(errors, message=fitted.message)


def _rejection(evaluation: Evaluation) -> BatchScores:
    if (p_values := evaluation.fit.extras.get("p_value")) is None:
        return BatchScores(None)
    rejected = p_values <= 1 - evaluation.batch.study.level + _ROUNDING
    return BatchScores(np.where(np.isnan(p_values), np.nan, rejected), lacking=np.isinf(p_values))


def _seconds(evaluation: Evaluation) -> BatchScores:
    return BatchScores(np.full(evaluation.batch.rows, evaluation.seconds))


def _on_limits(aspect: Aspect, meaning: str, simultaneous: bool = False) -> BuiltInCriterion:
    kind = Kind.COVERAGE if aspect is Aspect.COVERAGE else Kind.LENGTH
    return BuiltInCriterion(kind, meaning, partial(of_limits, aspect, simultaneous))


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
    "coverage": _on_limits(Aspect.COVERAGE, "the share of points whose interval holds the truth"),
    "length": _on_limits(Aspect.LENGTH, "the mean length of the intervals"),
    "interval_score": _on_limits(Aspect.SCORE, "the intervals' length, plus a penalty for misses"),
    "band": _on_limits(
        Aspect.COVERAGE, "how often the band holds the whole truth", simultaneous=True
    ),
    "band_length": _on_limits(Aspect.LENGTH, "the mean height of the band", simultaneous=True),
    "rejection": BuiltInCriterion(Kind.TEST, "how often the test rejects", _rejection),
    "held_out": BuiltInCriterion(
        Kind.HELD_OUT, "mean squared error on held-out rows", partial(_of_curves, Target.ise)
    ),
    "seconds": BuiltInCriterion(Kind.TIME, "the time to fit one data set and predict", _seconds),
}
BUILT_IN = _PLAIN | _visual_errors()


def scorer_of(criterion: Any) -> Any:
    """The built-in name, or the function."""
    return criterion.score if isinstance(criterion, Criterion) else criterion


def kind_of(criterion: Any) -> Kind | None:
    """None for a user's own, be it a function or the words that a record has for it."""
    name = scorer_of(criterion)
    return BUILT_IN[name].kind if isinstance(name, str) and name in BUILT_IN else None


def applies(criterion: Any, to_real_data: bool) -> bool:
    kind = kind_of(criterion)
    return kind in (None, Kind.TIME) or (kind is Kind.HELD_OUT) == to_real_data


def check_criterion(value: Any) -> Any:
    if not (callable(scorer_of(value)) or kind_of(value)):
        raise InputError(
            f"a criterion must be a function, or one of {', '.join(map(repr, _PLAIN))} and 'eve'. "
            "To 'eve' add '_l1' or '_sup', '_symmetric', '_both' and '_segments', in that order; "
            f"got {value!r:.200}.{suggestion(value, BUILT_IN)}"
        )
    return value


def as_criterion(value: Any, offers: Collection[str]) -> Any:
    if callable(function := scorer_of(check_criterion(value))):
        check_callable(function, ("grid", "estimates", "truth"), ["data", "rng"], offers)
    return value
