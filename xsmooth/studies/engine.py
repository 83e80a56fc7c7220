"""Draws, fits and scores one chunk of replications on the device."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria.pointwise import power_sums
from xsmooth.criteria.target import Target, check_not_flat
from xsmooth.ends import extend_on_grid
from xsmooth.errors import located
from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.execution.blocks import power_of_two
from xsmooth.fitting import ships_with_xsmooth
from xsmooth.inputs.sample import Sample
from xsmooth.method import Method
from xsmooth.studies.attempts import Attempt, PerReplication, attempt_criterion, attempt_estimator
from xsmooth.studies.chunk import Chunk, Outcome, Task
from xsmooth.studies.formula import Formula
from xsmooth.studies.oracle import MOST_FOR_MATRICES, Matrices, VisualOracle
from xsmooth.studies.scenario import Scenario, Source, true_values
from xsmooth.studies.study import CRITERIA, Study
from xsmooth_backends import Array, load_backend, namespace

# Beyond this an error's fourth power overflows, and the replication counts as failed.
_LARGEST_ERROR = 1e70


def is_built_in(part: object) -> bool:
    """Whether a function, estimator or criterion is xsmooth's, and so fully told by its fields."""
    if isinstance(part, Method):
        return ships_with_xsmooth(part) and not isinstance(part, PerReplication)
    return isinstance(part, str | Formula | VisualOracle)


class PreparedScenario(NamedTuple):
    """What every chunk of a scenario shares."""

    source: Source
    target: Target
    methods: dict[str, Any]


@compiled
def _assess(
    curves: Array, truth: Array, grid: Array, x: Array | None, count: Array
) -> tuple[Array, ...]:
    """The curves to score, with the truth in place of failed ones; outcomes; power sums."""
    xp = namespace(curves)
    curves, held = (curves, None) if x is None else extend_on_grid(curves, grid, x)
    errors = curves - truth
    good = xp.all(abs(errors) < _LARGEST_ERROR, axis=1) & (indices(curves.shape[0], curves) < count)
    outcomes = floats(~good) * float(Outcome.FAILED)
    if held is not None:
        outcomes = outcomes + floats(good & xp.any(held, axis=1)) * float(Outcome.EXTENDED)
    good = good[:, None]
    return xp.where(good, curves, truth), outcomes, power_sums(xp.where(good, errors, 0.0))


@compiled
def _pack(parts: list[Array]) -> Array:
    xp = namespace(parts[0])
    return xp.concat([xp.reshape(part, (-1,)) for part in parts])


class Engine:
    """A study on one backend. It pickles as those two, and prepares each scenario on first use."""

    def __init__(self, study: Study, backend_name: str) -> None:
        self.study, self.backend = study, load_backend(backend_name)
        self.scenarios = study.scenarios
        parts = study.estimators, study.criteria
        #: Users' estimators and criteria need not be safe to run on several threads.
        self.has_own_code = not all(is_built_in(each) for part in parts for each in part.values())
        self._preparing = threading.Lock()
        self._prepared = lru_cache(2)(self._prepare)
        self._matrices = lru_cache(4)(self._candidate_matrices)
        self.target = lru_cache(1)(self._target)
        with self.backend.scope():
            self.grid = self.backend.to_device(study.even_points(study.grid))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.study, self.backend.name)

    def chunk_size(self, scenario: Scenario) -> int:
        """As many replications as keep each array within the backend's budget."""
        kinds = set(map(type, self.study.estimators.values()))
        refits = VisualOracle in kinds and (
            scenario.design != "equispaced" or scenario.n > MOST_FOR_MATRICES
        )
        most = 16384 if self.backend.on_gpu else 256
        if PerReplication in kinds or (refits and not self.backend.on_gpu):
            most = 32  # These are slow, and Ctrl-C should neither wait long nor lose much.
        budget = max(self.backend.block_size, 2**19) // max(scenario.n, self.study.grid)
        return max(min(most, power_of_two(budget + 1) // 2), 1)

    def source(self, scenario: Scenario) -> Source:
        study = self.study
        function = study.functions[scenario.function]
        return Source(scenario, function, study.interval, study.seed, self.backend)

    def _target(self, function: str) -> Target:
        study = self.study
        truth = true_values(function, study.functions[function], self.grid)
        visual = any(each in ("eve", "eve_segments") for each in study.criteria.values())
        if visual or any(isinstance(each, VisualOracle) for each in study.estimators.values()):
            remedy = 'Study it with criteria such as ["mise"], and without the visual oracle.'
            check_not_flat(f"functions[{function!r}]", truth, remedy)
        return Target(self.grid, truth, skip=study.skip, reused=True)

    def _candidate_matrices(self, oracle: VisualOracle, n: int) -> Matrices | None:
        x = self.backend.to_device(self.study.even_points(n))
        return oracle.matrices(x, self.grid)

    def _prepare(self, scenario: Scenario) -> PreparedScenario:
        source, target = self.source(scenario), self.target(scenario.function)
        methods = {}
        for name, each in self.study.estimators.items():
            if isinstance(each, VisualOracle):
                fixed = source.fixed_x is not None
                matrices = self._matrices(each, scenario.n) if fixed else None
                each = each.knowing(target, scenario.n, matrices)
            methods[name] = each
        return PreparedScenario(source, target, methods)

    def fit(self, name: str, estimator: Any, sample: Sample) -> Attempt:
        with located(f"estimators[{name!r}] at n = {sample.y.shape[1]}"):
            return attempt_estimator(estimator, sample, self.grid)

    def score(self, target: Target, curves: Array) -> Iterator[Attempt]:
        for name, criterion in self.study.criteria.items():
            if isinstance(criterion, str):
                yield Attempt(CRITERIA[criterion](target, curves))
            else:
                with located(f"criteria[{name!r}]"):
                    scores = attempt_criterion(criterion, target, curves)
                yield scores

    def run(self, task: Task) -> Chunk:
        backend, scenario = self.backend, self.scenarios[task.scenario]
        count = rows = task.stop - task.start
        if backend.compiles and not self.has_own_code:
            # Surplus replications cost less than compiling everything for another shape.
            usual = min(self.chunk_size(scenario), power_of_two(self.study.replications))
            rows = max(rows, usual)
        with backend.scope():
            with self._preparing:
                source, target, methods = self._prepared(scenario)
            sample = Sample(*source.draw(task.start, rows))
            x = sample.x if source.fixed_x is None else None
            wanted = backend.to_device(np.int64(count))
            parts, messages = [], []
            bandwidths = np.full((len(methods), 1, rows), np.nan)
            statuses = np.zeros((len(methods), rows), np.uint16)
            for index, (name, method) in enumerate(methods.items()):
                fit = self.fit(name, method, sample)
                curves, outcomes, sums = _assess(fit.values, target.truth, self.grid, x, wanted)
                scores = list(self.score(target, curves))
                parts += [sums, outcomes, *(each.values for each in scores)]
                messages.append(next((each.message for each in [fit, *scores] if each.message), ""))
                if fit.bandwidth is not None:
                    bandwidths[index, 0] = fit.bandwidth
                statuses[index] = fit.status
            packed = backend.to_host(_pack(parts)).reshape(len(methods), -1)
        return _unpack(packed, bandwidths, statuses[:, :count], messages, self.study.grid)


def _unpack(
    packed: np.ndarray, bandwidths: np.ndarray, statuses: np.ndarray, messages: list[str], size: int
) -> Chunk:
    (estimators, count), rows = statuses.shape, bandwidths.shape[2]
    sums, rest = np.split(packed, [4 * size], axis=1)
    rest = np.concatenate([rest.reshape(estimators, -1, rows), bandwidths], axis=1)[..., :count]
    outcomes, scores = rest[:, :1].astype(np.int8), rest[:, 1:]
    scores = np.where((outcomes != Outcome.FAILED) & np.isfinite(scores), scores, np.nan)
    sums = sums.reshape(estimators, 4, size).copy()
    return Chunk(scores, outcomes[:, 0], statuses, sums, np.array(messages))
