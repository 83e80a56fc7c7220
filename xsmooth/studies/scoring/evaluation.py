"""One estimator on one batch of draws: all that a criterion can ask about."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.ends import extend_on_grid
from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.chunk import Outcome
from xsmooth.studies.scoring.fits import Fits
from xsmooth_backends import Array, namespace

# Beyond this an error's fourth power overflows, and the replication counts as failed.
_LARGEST_ERROR = 1e70


@dataclass
class ReplicationBatch:
    """Replications from ``first`` on. Rows after the first ``count`` only fill up a shape."""

    source: DataSource
    first: int
    count: int
    sample: Sample
    #: Where estimators predict: the grid ``(1, m)``, or test points ``(rows, m, p)``.
    points: Array
    target: Target

    def generator(self, purpose: str, row: int) -> np.random.Generator:
        return self.source.stream(purpose, self.first, self.count).generator(row)

    def fit(self, estimator: Any) -> tuple[Fits, Attempt]:
        """An estimator's fits, and their values at the points."""
        chosen = estimator.best(self) if isinstance(estimator, OracleSearch) else estimator
        fits = Fits(chosen, self.sample, self.points, partial(self.generator, "estimator"))
        return fits, fits.curves()

    @cached_property
    def truth_at_data(self) -> Array:
        return self.source.truth.at(self.sample.x, self.source.study.derivative)

    @cached_property
    def count_on_device(self) -> Array:
        return self.source.backend.to_device(np.int64(self.count))

    @property
    def x_for_extension(self) -> Array | None:
        """The x, if a curve may be unable to reach the ends of the grid from them."""
        source = self.source
        return None if source.scenario.p or source.spans_grid else self.sample.x


class OracleSearch(ABC):
    """An oracle, ready for one true curve."""

    @abstractmethod
    def best(self, batch: ReplicationBatch) -> Fitted: ...

    @property
    def fit_by_fit(self) -> "OracleSearch":
        """The search that scores each candidate as it would be fitted."""
        return self


@compiled
def _assess(
    curves: Array, truth: Array, grid: Array, x: Array | None, count: Array
) -> tuple[Array, Array, Array]:
    xp = namespace(curves)
    curves, extended = (curves, None) if x is None else extend_on_grid(curves, grid, x)
    small = xp.all(abs(curves - truth) < _LARGEST_ERROR, axis=1)
    succeeded = small & (indices(curves.shape[0], curves) < count)
    outcomes = floats(~succeeded) * float(Outcome.FAILED)
    if extended is not None:
        outcomes = outcomes + floats(succeeded & xp.any(extended, axis=1)) * float(Outcome.EXTENDED)
    return xp.where(succeeded[:, None], curves, truth), outcomes, succeeded


class Evaluation:
    def __init__(
        self, batch: ReplicationBatch, fits: Fits, fit: Attempt, seconds: float = np.nan
    ) -> None:
        """``fit`` is what ``fits`` gave at the batch's points, in ``seconds`` for each row."""
        self.fits, self.batch, self.fit, self.seconds = fits, batch, fit, seconds
        self.target = target = batch.target
        #: The curves to score, with the truth in place of failed ones, and how each came out.
        self.curves, self.outcomes, self.succeeded = _assess(
            fit.values, target.truth, target.grid, batch.x_for_extension, batch.count_on_device
        )

    @cached_property
    def fitted(self) -> Attempt:
        return self.fits.at_data()

    @cached_property
    def interval(self) -> Attempt:
        return self.fits.limits(self.batch.source.study.level, simultaneous=False)

    @cached_property
    def band(self) -> Attempt:
        return self.fits.limits(self.batch.source.study.level, simultaneous=True)
