"""Draws, fits and scores one chunk of replications on the device."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from xsmooth.criteria.pointwise import power_sums
from xsmooth.criteria.target import Target, check_not_flat
from xsmooth.errors import InputError, located
from xsmooth.execution.arrays import compiled, constant
from xsmooth.execution.blocks import power_of_two, spans
from xsmooth.inputs.sample import Sample
from xsmooth.own_code.calls import PerReplication
from xsmooth.studies.combinations import for_derivative
from xsmooth.studies.data.designs import Fixed
from xsmooth.studies.data.parameters import curve_name
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run import timing
from xsmooth.studies.run.candidates import Candidates, fit_in_matrices
from xsmooth.studies.run.entries import Scored, entries_of, unscored
from xsmooth.studies.run.oracle_over import AmongEstimators
from xsmooth.studies.run.oracle_search import search
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.batch import Batch, Drawn, HeldOut, OracleSearch, at_test_points
from xsmooth.studies.scoring.chunk import (
    FIT,
    BatchScores,
    Chunk,
    Key,
    Task,
    joined,
    keys_of,
    point_keys,
)
from xsmooth.studies.scoring.criteria import BUILT_IN, Kind, applies, kind_of, scorer_of
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import Place
from xsmooth.studies.scoring.limits import at_chosen_points
from xsmooth.studies.scoring.scores import score
from xsmooth.studies.scoring.trials import answers_point_by_point, criterion_probe
from xsmooth.studies.storage.description import is_built_in
from xsmooth.studies.study import Study
from xsmooth_backends import Array, load_backend

_TRIAL_ROWS = 3
#: The replications on which a criterion is probed, and the most numbers in them.
_PROBED_ROWS, _MOST_PROBED = 128, 2**20


@dataclass
class PreparedScenario:
    """What every chunk of a scenario shares."""

    source: DataSource
    #: None where each replication has its own test points, or its own function.
    target: Target | None
    searches: dict[str, OracleSearch] = field(default_factory=dict)


@compiled
def _error_sums(curves: Array, truth: Array) -> Array:
    return power_sums(curves - truth)


@compiled
def _probe(curves: Array, truth: Array, weights: Array) -> Array:
    return (curves - truth) ** 2 @ weights


class Engine:
    """A study on one backend. It pickles as its arguments, and prepares scenarios on first use."""

    def __init__(self, study: Study, backend_name: str, chunk_size: int | None = None) -> None:
        self.study, self.backend, self._chunk_size = study, load_backend(backend_name), chunk_size
        self.scenarios = study.scenarios
        self.planned = {each: study.replications_of(each) for each in self.scenarios}
        self.scorers, self._point_keys = study.scorers, point_keys(study.at, study.level)
        self.keys = keys_of(list(study.estimators), [*study.criteria, *self._point_keys])
        self.estimators = {
            name: for_derivative(each, study.derivative) for name, each in study.estimators.items()
        }
        parts = [*study.estimators.values(), *study.criteria.values()]
        self.has_own_code = not all(map(is_built_in, parts))
        self.times = [name for name, each in study.criteria.items() if kind_of(each) is Kind.TIME]
        parts += [
            e for each in parts if isinstance(each, Oracle) for e in (each.over or {}).values()
        ]
        self._calls_python = self.has_own_code or any(isinstance(e, PerReplication) for e in parts)
        #: Users' code need not be safe on several threads, and a time needs the whole machine.
        self.runs_alone = self._calls_python or bool(self.times)
        self._stopwatch = timing.Stopwatch()
        self._joinable: dict[Any, bool] = {}
        self._preparing = threading.Lock()
        self._prepared = lru_cache(2)(self._prepare)
        self._candidates = lru_cache(4)(self._new_candidates)
        self._last_target: tuple[str, Target] | None = None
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
        candidates = [e for each in oracles for e in (each.over or {}).values()]
        refits = not all(each.over or self._by_matrices(each, scenario) for each in oracles)
        # Larger chunks spend less time in Python, but a short study needs some for every core,
        # and JAX's programs are slower on them.
        larger = self.study.replications >= 4096 and not self.backend.compiles
        most = 16384 if self.backend.on_gpu else 512 if larger else 256
        singly = any(isinstance(each, PerReplication) for each in [*estimators, *candidates])
        if singly or (refits and not self.backend.on_gpu):
            most = 32  # These are slow, and Ctrl-C should neither wait long nor lose much.
        numbers = max(scenario.n, self.study.grid) * (scenario.p or 1)
        numbers *= 1 + len(candidates) // 8  # Their fits are all kept.
        budget = max(self.backend.block_size, 2**19) // numbers
        return max(min(most, power_of_two(budget + 1) // 2), 1)

    def target(self, source: DataSource) -> Target | None:
        """The one that a scenario's replications share, if they do."""
        study, scenario = self.study, source.scenario
        if scenario.p or source.truth.is_random:
            return None
        curve = curve_name(study, scenario)
        if self._last_target and self._last_target[0] == curve:
            return self._last_target[1]
        values = source.target(self.grid, 0, 1)
        oracles = [each.criterion for each in study.estimators.values() if isinstance(each, Oracle)]
        names = [scorer_of(each) for each in [*study.criteria.values(), *oracles]]
        if any(BUILT_IN[name].needs_height for name in names if isinstance(name, str)):
            remedy = 'Study it with criteria such as ["mise"], and without the visual oracle.'
            check_not_flat(source.truth.name_of(study.derivative), values, remedy)
        target = Target(self.grid, values, skip=study.skip, reused=True)
        self._last_target = curve, target
        return target

    def truth_size(self, scenario: Scenario) -> float:
        with self.backend.scope():
            truth = self._batch(Task(scenario, 0, 1), 1).target.truth
            return float(np.abs(self.backend.to_host(truth)).max())

    def _by_matrices(self, oracle: Oracle, scenario: Scenario) -> bool:
        """Whether matrix products may score its candidates."""
        study = self.study
        if scenario.data or not isinstance(study.design[scenario.design], Fixed):
            return False
        return fit_in_matrices(oracle, scenario.n, study.grid, np.ptp(study.interval))

    def _new_candidates(self, name: str, design: str, n: int) -> Candidates:
        x = self.backend.to_device(self.study.design[design].points(self.study.interval, n)[None])
        return Candidates(self.estimators[name], x, self.grid, self.study.derivative)

    def _prepare(self, scenario: Scenario) -> PreparedScenario:
        source = DataSource(self.study, scenario, self.backend)
        return PreparedScenario(source, self.target(source))

    def _ready(self, name: str, scenario: Scenario) -> Any:
        """The estimator, or an oracle's search."""
        if not isinstance(oracle := self.estimators[name], Oracle):
            return oracle
        if oracle.over:
            return AmongEstimators(oracle, self.study.estimators[name].over)
        with self._preparing:
            found = self._prepared(scenario)
            if name not in found.searches:
                usable, n = self._by_matrices(oracle, scenario), scenario.n
                candidates = self._candidates(name, scenario.design, n) if usable else None
                found.searches[name] = search(oracle, self.study, n, found.target, candidates)
            return found.searches[name]

    def _batch(self, task: Task, rows: int) -> Batch:
        study, backend = self.study, self.backend
        if task.scenario.data:
            return HeldOut.of(study, task, backend)
        with self._preparing:
            prepared = self._prepared(task.scenario)
        source, target, points = prepared.source, prepared.target, self.grid
        sample = Sample(*source.draw(task.start, rows))
        if task.scenario.p:
            points = source.test_points(task.start, rows)
            target = at_test_points(source.target(points, task.start, rows))
        elif target is None:
            target = Target(points, source.target(points, task.start, rows), skip=study.skip)
        may_join = partial(self._may_join, task.scenario)
        return Drawn(study, task, backend, sample, points, target, source, may_join=may_join)

    def _may_join(self, scenario: Scenario, estimator: Any, places: tuple[Place, ...]) -> bool:
        """Always by the scenario's first replications, so that every run and worker agrees."""
        if (key := (id(estimator), scenario, places)) not in self._joinable:
            batch = self._batch(Task(scenario, 0, _TRIAL_ROWS), _TRIAL_ROWS)
            self._joinable[key] = answers_point_by_point(estimator, batch, places)
        return self._joinable[key]

    def criterion_probe(self, name: str, scenario: Scenario) -> list[float] | None:
        rows = min(
            _MOST_PROBED // (max(scenario.n, self.study.grid) * (scenario.p or 1)), _PROBED_ROWS
        )
        rows = 1 if scenario.data else max(rows, 1)
        with self.backend.scope(), located(f"criteria[{name!r}]"):
            return criterion_probe(self.scorers[name], self._batch(Task(scenario, 0, rows), rows))

    def _wanted(self, estimator: Any, criteria: list[str], batch: Batch) -> tuple[Place, ...]:
        """The places for which a user's function is best asked together with the grid."""
        judges = [self.scorers.get(each) for each in criteria]
        judges += [estimator.criterion] if isinstance(estimator, Oracle) else []
        # On a random design a batch would have to go row by row, which is not what should be timed.
        slowed = not isinstance(estimator, PerReplication) and batch.sample.x.shape[0] > 1
        at_data = Kind.DATA in map(kind_of, judges) and not (slowed and {*self.times} & {*criteria})
        wanted = {Place.DATA: at_data, Place.CHOSEN: any(e in self._point_keys for e in criteria)}
        return tuple(place for place, each in wanted.items() if each and not batch.scenario.data)

    def _scored(self, name: str, criteria: list[str], batch: Batch, fit_by_fit: bool) -> Scored:
        given, estimator = self.estimators[name], self._ready(name, batch.scenario)
        if fit_by_fit and isinstance(estimator, OracleSearch):
            estimator = estimator.fit_by_fit
        batch.wanted = self._wanted(given, criteria, batch)
        if timed := [each for each in criteria if each in self.times]:
            evaluation = self._stopwatch.timed(name, estimator, batch)
        else:
            evaluation = Evaluation(batch, batch.fits(estimator))
        for clash in self.scorers.keys() & evaluation.fit.extras.keys():
            raise InputError(f"its extra {clash!r} has the name of a criterion. Rename one.")
        curves, truth, sums, probe = evaluation.curves, batch.target.truth, None, None
        if evaluation.has_curve and not batch.scenario.data:
            sums = _error_sums(curves, truth)
        if evaluation.has_curve and not is_built_in(self.study.estimators[name]):
            probe = _probe(curves, truth, constant(np.linspace(1, 2, curves.shape[1]), curves))
        scores = {FIT: BatchScores(evaluation.outcomes, sums)}
        for criterion in (each for each in criteria if each in self.scorers):
            if not applies(self.scorers[criterion], to_real_data=bool(batch.scenario.data)):
                continue
            with located(f"criteria[{criterion!r}]"):
                found = score(self.scorers[criterion], evaluation)
            named = found.message and f"In criteria[{criterion!r}]: {found.message}"
            scores[criterion] = found._replace(message=named)
        at_points = at_chosen_points(evaluation) if Place.CHOSEN in batch.wanted else []
        machines = {each: timing.machine(self.backend, given) for each in timed}
        return Scored(evaluation.fit._replace(values=probe), scores, at_points, machines)

    def run(self, task: Task, keys: Sequence[Key] | None = None, fit_by_fit: bool = False) -> Chunk:
        """The entries with those ``keys``. A task that was first saved elsewhere may need parts."""
        keys = self.keys if keys is None else keys
        chunks = [self._run(each, keys, fit_by_fit) for each in self._parts(task)]
        return chunks[0] if len(chunks) == 1 else joined(chunks)

    def _parts(self, task: Task) -> Iterator[Task]:
        """Each fits in memory, and its folds are of one size."""
        scenario, edges = task.scenario, [task.start, task.stop]
        if scenario.data:
            sizes = self.study.folded[scenario.data].sizes[task.start : task.stop]
            edges[1:1] = (task.start + 1 + np.flatnonzero(np.diff(sizes))).tolist()
        for start, stop in pairwise(edges):
            for part in spans(stop - start, self.chunk_size(scenario)):
                yield Task(scenario, start + part.start, start + part.stop)

    def _run(self, task: Task, keys: Sequence[Key], fit_by_fit: bool) -> Chunk:
        backend, rows, real = self.backend, task.size, task.scenario.data
        if backend.compiles and not (self._calls_python or real):
            # Surplus replications cost less than compiling everything for another shape.
            usual = min(self.chunk_size(task.scenario), power_of_two(self.study.replications))
            rows = max(rows, usual)
        place = f"on data[{real!r}]" if real else f"at n = {task.scenario.n}"
        scored: dict[str, Scored] = {}
        with backend.scope():
            batch = self._batch(task, rows)
            for name, own in groupby(keys, lambda key: key.estimator):
                if real and isinstance(self.estimators[name], Oracle):
                    continue  # Real data have no truth for it to know.
                criteria = [key.criterion for key in own if key.criterion != FIT]
                with located(f"estimators[{name!r}] {place}"):
                    scored[name] = self._scored(name, criteria, batch, fit_by_fit)
            chunk = entries_of(scored, batch)
        return {key: chunk.get(key) or unscored(key, batch) for key in keys}
