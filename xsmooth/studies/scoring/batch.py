"""Some replications of a scenario, ready for any estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.ends import extend_on_grid, hold_ends
from xsmooth.execution.arrays import compiled, constant, floats, indices, to_host
from xsmooth.inputs.sample import Sample
from xsmooth.own_code.calls import Caller, function_of, generators_of_data, rows_of
from xsmooth.studies.data.real import Folded
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import Outcome, Task
from xsmooth.studies.scoring.fits import Fits, FunctionFits, MethodFits, Place
from xsmooth_backends import Array, Backend, namespace

# Beyond this an error's fourth power overflows, and the replication counts as failed.
_LARGEST_ERROR = 1e70


class OracleSearch(ABC):
    """An oracle, ready for one scenario."""

    @abstractmethod
    def best(self, batch: "Batch") -> Fits: ...

    @property
    def fit_by_fit(self) -> "OracleSearch":
        """The search that scores each candidate as it would be fitted."""
        return self


def at_test_points(truth: Array) -> Target:
    """On this grid every point weighs 1/m, so an integral is their mean."""
    size = truth.shape[1]
    return Target(constant(np.arange(size)[None] / size, truth), truth)


@compiled
def _assess(
    curves: Array, truth: Array, grid: Array, x: Array | None, count: Array, held: Array | None
) -> tuple[Array, Array, Array]:
    xp = namespace(curves)
    curves, extended = (curves, held) if x is None else extend_on_grid(curves, grid, x)
    small = xp.all(abs(curves - truth) < _LARGEST_ERROR, axis=1)
    succeeded = small & (indices(curves.shape[0], curves) < count)
    outcomes = floats(~succeeded) * float(Outcome.FAILED)
    if extended is not None:
        outcomes = outcomes + floats(succeeded & xp.any(extended, axis=1)) * float(Outcome.EXTENDED)
    return xp.where(succeeded[:, None], curves, truth), outcomes, succeeded


@dataclass
class Batch(ABC):
    """A task's replications. Any further rows only fill up a shape."""

    study: Any
    task: Task
    backend: Backend
    sample: Sample
    #: Where estimators predict: the grid ``(1, m)``, or each row's test points.
    points: Array
    target: Target
    #: Whether a function may be asked for its grid and those places in one call.
    may_join: Callable[[Any, tuple[Place, ...]], bool] = field(
        default=lambda *_: False, kw_only=True
    )
    #: Where else the criteria will ask for the estimate.
    wanted: tuple[Place, ...] = field(default=(), kw_only=True)

    @property
    def scenario(self) -> Scenario:
        return self.task.scenario

    @property
    def rows(self) -> int:
        return self.sample.y.shape[0]

    @property
    def shares_truth(self) -> bool:
        """Whether all replications are scored against one curve."""
        return False

    @abstractmethod
    def generator(self, purpose: str, row: int) -> np.random.Generator: ...

    @abstractmethod
    def assessed(self, values: Array) -> tuple[Array, Array, Array]:
        """The curves to score, with the truth in place of failed ones; `Outcome`s; successes."""

    @cached_property
    def offers(self) -> dict[str, Any]:
        """What users' code may ask for."""
        scenario = self.scenario
        usual = {"n": self.sample.y.shape[1], "sigma": None, "level": self.study.level}
        levels = {"quantile": scenario.quantile, "response": scenario.response}
        return usual | levels | dict(scenario.parameters)

    @cached_property
    def chosen(self) -> Array | None:
        """``(1, k)``: the study's own points."""
        at = None if self.scenario.data else self.study.at
        return at and self.backend.to_device(np.array([at]))

    @cached_property
    def count_on_device(self) -> Array:
        return self.backend.to_device(np.int64(self.task.size))

    def afresh(self, rows: int) -> Self:
        """Its first rows, without what other estimators have worked out about the sample."""
        whole, first = self.sample, slice(0, rows)
        sample = Sample(rows_of(whole.x, first), rows_of(whole.y, first))
        sample.groups = None if whole.groups is None else whole.groups[first]
        return replace(self, sample=sample, points=rows_of(self.points, first))

    def fits(self, estimator: Any) -> Fits:
        if isinstance(estimator, OracleSearch):
            return estimator.best(self)
        if not function_of(estimator):
            return MethodFits(estimator, self.sample, self.points, self.chosen)
        joined = self.wanted if self.wanted and self.may_join(estimator, self.wanted) else ()
        return FunctionFits(self.caller(estimator), self.rows, self.places, joined)

    @property
    def places(self) -> dict[Place, Array]:
        chosen = {} if self.chosen is None else {Place.CHOSEN: self.chosen}
        return {Place.GRID: self.points, Place.DATA: self.sample.x} | chosen

    def caller(self, estimator: Any) -> Caller:
        generators, in_order = partial(self.generator, "estimator"), not self.scenario.data
        return Caller(estimator, self.sample, self.offers, generators, in_order=in_order)


@dataclass
class Drawn(Batch):
    """Simulated replications."""

    source: DataSource

    @property
    def shares_truth(self) -> bool:
        return not (self.scenario.p or self.source.truth.is_random)

    def generator(self, purpose: str, row: int) -> np.random.Generator:
        return self.source.stream(purpose, self.task.start, self.task.size).generator(row)

    @cached_property
    def offers(self) -> dict[str, Any]:
        offers = super().offers
        if self.scenario.noise:
            sigma = self.source.sigma(self.sample.x)
            offers["sigma"] = sigma if sigma.ndim else float(to_host(sigma))
        return offers

    def truth_at(self, x: Array) -> Array:
        return self.source.target(x, self.task.start, self.rows)

    @cached_property
    def truth_at_data(self) -> Array:
        return self.truth_at(self.sample.x)

    @cached_property
    def truth_at_chosen(self) -> Array:
        return self.truth_at(self.chosen)

    def assessed(self, values: Array) -> tuple[Array, Array, Array]:
        # A curve may be unable to reach the ends of the grid from these x.
        x = None if self.scenario.p or self.source.spans_grid else self.sample.x
        return _assess(values, self.target.truth, self.target.grid, x, self.count_on_device, None)


class HeldOut(Batch):
    """Folds of one size. As in `cross_validate`, one predictor's points start with its ends."""

    @classmethod
    def of(cls, study: Any, task: Task, backend: Backend) -> Self:
        real: Folded = study.folded[task.scenario.data]
        (x, y, groups, _), (training, test) = real.data, real.rows(task.start, task.size)
        sample = Sample(backend.to_device(x[training]), backend.to_device(y[training]))
        sample.groups, at = None if groups is None else groups[training], x[test]
        if x.ndim == 1:
            at = np.column_stack([x[training].min(axis=1), x[training].max(axis=1), at])
        target = at_test_points(backend.to_device(y[test]))
        return cls(study, task, backend, sample, backend.to_device(at), target)

    def generator(self, purpose: str, row: int) -> np.random.Generator:
        generator = generators_of_data(self.study.seed, self.sample.y)(row)
        return generator if purpose == "estimator" else generator.spawn(1)[0]

    def assessed(self, values: Array) -> tuple[Array, Array, Array]:
        at, held = self.points, None
        if values.shape[1] > self.target.size:
            values, held = hold_ends(values[:, 2:], at[:, 2:], at[:, :2], values[:, :2])
        return _assess(values, self.target.truth, at, None, self.count_on_device, held)
