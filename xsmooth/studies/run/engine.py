"""Draws, fits and scores one chunk of replications on the device."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from xsmooth.criteria.pointwise import power_sums
from xsmooth.criteria.target import Target, check_not_flat
from xsmooth.errors import located
from xsmooth.execution.arrays import compiled, to_host_together
from xsmooth.execution.blocks import power_of_two, spans
from xsmooth.inputs.sample import Sample
from xsmooth.studies.combinations import for_derivative
from xsmooth.studies.data.designs import Fixed
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run import timing
from xsmooth.studies.run.candidates import Candidates, fit_in_matrices
from xsmooth.studies.run.oracle_search import search
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.chunk import (
    FIT,
    UNSCORED,
    Chunk,
    Entry,
    Key,
    Outcome,
    Task,
    joined,
    keys_of,
)
from xsmooth.studies.scoring.criteria import BUILT_IN, BatchScores, Kind, kind_of
from xsmooth.studies.scoring.evaluation import Evaluation, OracleSearch, ReplicationBatch
from xsmooth.studies.scoring.fits import PerReplication
from xsmooth.studies.scoring.scores import score
from xsmooth.studies.storage.description import is_built_in
from xsmooth.studies.study import Study
from xsmooth_backends import Array, load_backend


@dataclass
class PreparedScenario:
    """What every chunk of a scenario shares."""

    source: DataSource
    #: None where each replication has its own test points.
    target: Target | None
    searches: dict[str, OracleSearch] = field(default_factory=dict)


@compiled
def _error_sums(curves: Array, truth: Array) -> Array:
    return power_sums(curves - truth)


class Engine:
    """A study on one backend. It pickles as its arguments, and prepares scenarios on first use."""

    def __init__(self, study: Study, backend_name: str, chunk_size: int | None = None) -> None:
        self.study, self.backend, self._chunk_size = study, load_backend(backend_name), chunk_size
        self.scenarios = study.scenarios
        self.keys = keys_of(list(study.estimators), list(study.criteria))
        self.estimators = {
            name: for_derivative(each, study.derivative) for name, each in study.estimators.items()
        }
        parts = [*study.estimators.values(), *study.criteria.values()]
        self.has_own_code = not all(map(is_built_in, parts))
        self.times = [name for name, each in study.criteria.items() if kind_of(each) is Kind.TIME]
        self._calls_python = self.has_own_code or any(isinstance(e, PerReplication) for e in parts)
        #: Users' code need not be safe on several threads, and a time needs the whole machine.
        self.runs_alone = self._calls_python or bool(self.times)
        self._stopwatch = timing.Stopwatch()
        self._preparing = threading.Lock()
        self._prepared = lru_cache(2)(self._prepare)
        self._candidates = lru_cache(4)(self._new_candidates)
        self.target = lru_cache(1)(self._target)
        with self.backend.scope():
            self.grid = self.backend.to_device(study.grid_points)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.study, self.backend.name, self._chunk_size)

    def chunk_size(self, scenario: Scenario) -> int:
        """As many replications as keep each array within the backend's budget."""
        if self._chunk_size:
            return self._chunk_size
        estimators = self.estimators.values()
        oracles = [each for each in estimators if isinstance(each, Oracle)]
        refits = not all(self._by_matrices(each, scenario) for each in oracles)
        # Larger chunks spend less time in Python, but a short study needs some for every core,
        # and JAX's programs are slower on them.
        larger = self.study.replications >= 4096 and not self.backend.compiles
        most = 16384 if self.backend.on_gpu else 512 if larger else 256
        singly = any(isinstance(each, PerReplication) for each in estimators)
        if singly or (refits and not self.backend.on_gpu):
            most = 32  # These are slow, and Ctrl-C should neither wait long nor lose much.
        numbers = max(scenario.n, self.study.grid) * (scenario.p or 1)
        budget = max(self.backend.block_size, 2**19) // numbers
        return max(min(most, power_of_two(budget + 1) // 2), 1)

    def _target(self, function: str) -> Target:
        study, truth = self.study, self.study.truth(function)
        values = truth.at(self.grid, study.derivative)
        oracles = [each.criterion for each in study.estimators.values() if isinstance(each, Oracle)]
        names = [each for each in [*study.criteria.values(), *oracles] if isinstance(each, str)]
        if any(BUILT_IN[name].needs_height for name in names):
            remedy = 'Study it with criteria such as ["mise"], and without the visual oracle.'
            check_not_flat(truth.name_of(study.derivative), values, remedy)
        return Target(self.grid, values, skip=study.skip, reused=True)

    def truth_size(self, scenario: Scenario) -> float:
        with self.backend.scope():
            truth = self._batch(self._prepared_for(scenario), Task(scenario, 0, 1), 1).target.truth
            return float(np.abs(self.backend.to_host(truth)).max())

    def _by_matrices(self, oracle: Oracle, scenario: Scenario) -> bool:
        """Whether matrix products may score its candidates."""
        study = self.study
        fixed = isinstance(study.design[scenario.design], Fixed)
        return fixed and fit_in_matrices(oracle, scenario.n, study.grid, np.ptp(study.interval))

    def _new_candidates(self, name: str, design: str, n: int) -> Candidates:
        x = self.backend.to_device(self.study.design[design].points(self.study.interval, n)[None])
        return Candidates(self.estimators[name], x, self.grid, self.study.derivative)

    def _prepare(self, scenario: Scenario) -> PreparedScenario:
        source = DataSource(self.study, scenario, self.backend)
        return PreparedScenario(source, None if scenario.p else self.target(scenario.function))

    def _prepared_for(self, scenario: Scenario, names: Iterable[str] = ()) -> PreparedScenario:
        """With the searches of any oracles among those estimators."""
        with self._preparing:
            found = self._prepared(scenario)
            for name in names:
                oracle = self.estimators[name]
                if found.target and isinstance(oracle, Oracle) and name not in found.searches:
                    usable = self._by_matrices(oracle, scenario)
                    n, derivative = scenario.n, self.study.derivative
                    candidates = self._candidates(name, scenario.design, n) if usable else None
                    found.searches[name] = search(oracle, found.target, n, derivative, candidates)
            return found

    def _batch(self, prepared: PreparedScenario, task: Task, rows: int) -> ReplicationBatch:
        source, target = prepared.source, prepared.target
        sample, points = Sample(*source.draw(task.start, rows)), self.grid
        if target is None:
            points, size = source.test_points(task.start, rows), self.study.grid
            # On this grid every point weighs 1/m, so an integral is their mean.
            places = self.backend.to_device(np.arange(size)[None] / size)
            target = Target(places, source.truth.at(points))
        return ReplicationBatch(source, task.start, task.size, sample, points, target)

    def _scores(
        self, estimator: Any, criteria: list[str], batch: ReplicationBatch
    ) -> tuple[Attempt, list[BatchScores]]:
        """The fit; its outcomes and sums, followed by the score for each criterion."""
        if any(each in self.times for each in criteria):
            evaluation = self._stopwatch.timed(estimator, batch)
        else:
            evaluation = Evaluation(batch, *batch.fit(estimator))
        scores = [
            BatchScores(evaluation.outcomes, _error_sums(evaluation.curves, batch.target.truth))
        ]
        for criterion in criteria:
            with located(f"criteria[{criterion!r}]"):
                found = score(self.study.criteria[criterion], evaluation)
            named = found.message and f"In criteria[{criterion!r}]: {found.message}"
            scores.append(found._replace(message=named))
        return evaluation.fit._replace(values=None), scores

    def run(self, task: Task, keys: Sequence[Key] | None = None, fit_by_fit: bool = False) -> Chunk:
        """The entries with those ``keys``. A task that was first saved elsewhere may need parts."""
        keys = self.keys if keys is None else keys
        parts = spans(task.size, self.chunk_size(task.scenario))
        tasks = [Task(task.scenario, task.start + at.start, task.start + at.stop) for at in parts]
        chunks = [self._run(each, keys, fit_by_fit) for each in tasks]
        return chunks[0] if len(chunks) == 1 else joined(chunks)

    def _run(self, task: Task, keys: Sequence[Key], fit_by_fit: bool) -> Chunk:
        backend, rows = self.backend, task.size
        if backend.compiles and not self._calls_python:
            # Surplus replications cost less than compiling everything for another shape.
            usual = min(self.chunk_size(task.scenario), power_of_two(self.study.replications))
            rows = max(rows, usual)
        fits: dict[str, Attempt] = {}
        scores: dict[Key, BatchScores] = {}
        with backend.scope():
            prepared = self._prepared_for(task.scenario, {key.estimator for key in keys})
            batch = self._batch(prepared, task, rows)
            for name, own in groupby(keys, lambda key: key.estimator):
                criteria = [key.criterion for key in own if key.criterion != FIT]
                estimator = prepared.searches.get(name, self.estimators[name])
                if fit_by_fit and isinstance(estimator, OracleSearch):
                    estimator = estimator.fit_by_fit
                with located(f"estimators[{name!r}] at n = {task.scenario.n}"):
                    fits[name], scored = self._scores(estimator, criteria, batch)
                scores |= dict(zip(keys_of([name], criteria), scored, strict=True))
            chunk = self._on_host(fits, scores, rows, task.size)
        return {key: chunk[key] for key in keys}

    def _on_host(
        self, fits: dict[str, Attempt], scores: dict[Key, BatchScores], rows: int, count: int
    ) -> Chunk:
        """The first ``count`` of the ``rows``. One copy from the device serves them all."""
        arrays = [(each.values, each.sums) for each in scores.values()]
        choices = [(each.bandwidth, each.status) for each in fits.values()]
        arrays, choices = to_host_together((arrays, choices), self.backend)
        chosen, chunk = dict(zip(fits, choices, strict=True)), {}
        for (key, found), (values, sums) in zip(scores.items(), arrays, strict=True):
            values = np.full(rows, UNSCORED) if values is None else values
            sums = np.array(() if sums is None else sums).reshape(-1, self.study.grid)
            if key.criterion == FIT:
                (bandwidth, status), failed = chosen[key.estimator], values == Outcome.FAILED
                bandwidth = np.where(failed, np.nan, np.float64(bandwidth))
                bandwidth[np.isinf(bandwidth)] = np.nan
                table = np.stack(np.broadcast_arrays(bandwidth, values, status))
                chunk[key] = Entry(table[:, :count], sums, fits[key.estimator].message)
                continue
            if found.values is not None:
                values = np.where(failed | np.isinf(values), np.nan, values)
            machine = timing.machine(self.backend) if key.criterion in self.times else ""
            chunk[key] = Entry(values[None, :count].copy(), sums, found.message, machine)
        return chunk
