"""A bandwidth rule is a value, which selects `Bandwidths`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.smoothing.local.local_polynomial import LocalModel


class Bandwidths(NamedTuple):
    """A bandwidth and a status for each row, on the host."""

    value: np.ndarray
    status: np.ndarray
    #: ``(rows, candidates)``, for rules that search; NaN where a row did not try a candidate.
    candidates: np.ndarray | None = None
    scores: np.ndarray | None = None


def merge(count: int, groups: Sequence[np.ndarray], choices: list[Bandwidths]) -> Bandwidths:
    """One choice for all rows, from a choice for each group of them."""
    value, status = np.empty(count), np.empty(count, np.int64)
    for rows, choice in zip(groups, choices, strict=True):
        value[rows], status[rows] = choice.value, choice.status
    if any(each.scores is None for each in choices):
        return Bandwidths(value, status)
    curves = [np.array([each.candidates, each.scores]) for each in choices]
    merged = np.full((2, count, max(curve.shape[2] for curve in curves)), np.nan)
    for rows, curve in zip(groups, curves, strict=True):
        merged[:, rows, : curve.shape[2]] = curve
    return Bandwidths(value, status, *merged)


@dataclass(frozen=True)
class Rule(ABC):
    #: What users write for it, and what study folders record.
    name: str
    #: What it aims at, and what its score is, if it has a score curve to show.
    purpose: str
    score_name: str | None = None
    for_derivatives: ClassVar[bool] = True
    for_weights: ClassVar[bool] = True

    @abstractmethod
    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        """A usable bandwidth for every row. No point is absent."""

    def assuming(self, correlation: float | str) -> "Rule":
        """This rule, told the errors' correlation. The published rules take no notice."""
        return self

    def explain(self, model: LocalModel, weighted: bool) -> str:
        return self.purpose

    def check(self, model: LocalModel, weighted: bool = False) -> None:
        if model.derivative and not self.for_derivatives:
            raise InputError(
                f"The bandwidth rule {self.name!r} scores the curve itself, so it cannot choose "
                f"for derivative={model.derivative}. Use 'auto' or 'thumb', or give a bandwidth."
            )
        if weighted and not self.for_weights:
            raise InputError(
                f"The bandwidth rule {self.name!r} has no form for unequal weights. Use 'auto', or "
                "another rule."
            )

    def choose(self, sample: Sample, model: LocalModel) -> Bandwidths:
        """`select`, for each group of rows that have equally many points."""
        groups, parts = zip(*sample.without_absent(), strict=True)
        self.check(model, any(part.weights is not None for part in parts))
        choices = [self.select(part.point_set, model) for part in parts]
        return choices[0] if parts[0] is sample else merge(sample.y.shape[0], groups, choices)


@dataclass(frozen=True, eq=False)
class Given:
    """In place of a rule: a bandwidth for all rows, or ``(rows,)`` of them."""

    values: Any

    def choose(self, sample: Sample, model: LocalModel) -> Bandwidths:
        rows = sample.y.shape[0]
        if np.size(self.values) not in (1, rows):
            raise InputError(f"This method has {len(self.values):,} bandwidths. Give it one.")
        return Bandwidths(np.full(rows, self.values, np.float64), np.full(rows, 0))
