"""Checks and a small dry run, so that a mistake stops a study before anything is saved."""

from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.inputs.sample import Sample
from xsmooth.method import Method
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run import record
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.replay import compare_chunks
from xsmooth.studies.scoring.chunk import UNSCORED, Key, Task
from xsmooth.studies.scoring.criteria import OF_LIMITS, kind_of
from xsmooth.studies.scoring.fits import Fits, PerReplication
from xsmooth.studies.storage.description import is_built_in
from xsmooth_backends import load_backend

_LARGEST_N = 10_000
_REPLICATIONS = 3


def check_data(engine: Engine) -> None:
    with engine.backend.scope():
        for scenario in engine.scenarios:
            DataSource(engine.study, scenario, engine.backend).check(engine.grid)


def check_methods(engine: Engine) -> None:
    """Check each method at every size, and fit xsmooth's smoothers once at the smallest."""
    study, sizes = engine.study, {(each.n, each.p or 1) for each in engine.scenarios}
    x = np.linspace(study.interval[0], study.interval[1], min(min(sizes)[0], _LARGEST_N))[None]
    sample = Sample(x, (np.sin(np.arange(x.size) ** 2.0)[None] > 0) * 1.0)
    for name, method in engine.estimators.items():
        if isinstance(method, Oracle):
            method = method.smoother(method.bandwidths(np.ptp(x), x.size)[-1], study.derivative)
        if not isinstance(method, Method) or isinstance(method, PerReplication):
            continue
        for n, p in sorted(sizes):
            with located(f"estimators[{name!r}] at n = {n}"):
                method.check(n, p)
        if is_built_in(method) and not method.traits.several_predictors:
            with located(f"estimators[{name!r}] at n = {x.size}"), load_backend("numpy").scope():
                Fits(method, sample, study.grid_points).curves()


def check_own_code(engine: Engine, probes: dict[str, Any], saved: bool) -> None:
    """Run it at every size. If results are ``saved``, it must also be able to repeat them."""
    if saved and probes:
        for place, values in record.probes(engine).items():
            if record.differ(probes[place], values):
                raise _unrepeatable(place)
    study, largest = engine.study, max(min(each.n for each in engine.scenarios), _LARGEST_N)
    own_criteria = not all(map(is_built_in, study.criteria.values()))
    keys = [
        key
        for key in engine.keys
        if own_criteria or not is_built_in(study.estimators[key.estimator])
        if key.criterion not in engine.times
    ]
    by_size = {(each.n, each.p): each for each in engine.scenarios if each.n <= largest and keys}
    for task in (Task(scenario, 0, _REPLICATIONS) for scenario in by_size.values()):
        first = engine.run(task, keys)
        if saved:
            found = compare_chunks(engine, task, first, engine.run(task, keys), failures=False)
            if own := [cause for cause in found.values() if not cause.built_in]:
                raise _unrepeatable(own[0].place)


def check_limits(engine: Engine) -> None:
    """Refuse to judge intervals if no estimator gives any."""
    judging = [name for name, each in engine.study.criteria.items() if kind_of(each) in OF_LIMITS]
    task = Task(min(engine.scenarios, key=lambda each: each.n), 0, 1)
    if not judging or task.scenario.n > _LARGEST_N:
        return
    for name in engine.estimators:
        found = engine.run(task, [Key(name, each) for each in judging])
        if any(np.any(entry.values != UNSCORED) for entry in found.values()):
            return
    raise InputError(
        f"criteria[{judging[0]!r}] judges intervals, but no estimator gives any. Add one that "
        "does, such as Adaptive(), or return xs.Estimate(values, lower, upper) from your own."
    )


def _unrepeatable(place: str) -> InputError:
    return InputError(
        f"{place} gave two different results for the same input, so a saved study could never be "
        "resumed. Fix its random seed, or draw from a parameter named rng; or run without a folder."
    )
