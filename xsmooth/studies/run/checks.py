"""Checks and a small dry run, so that a mistake stops a study before anything is saved."""

from collections.abc import Collection
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.inputs.sample import Sample
from xsmooth.own_code.arguments import keeps_default
from xsmooth.own_code.calls import function_of
from xsmooth.studies.combinations import own_functions
from xsmooth.studies.crossing import parameters_of_code
from xsmooth.studies.data.parameters import parameters_of_data
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run import record
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.replay import compare_chunks
from xsmooth.studies.scoring.chunk import UNSCORED, Key, Task
from xsmooth.studies.scoring.criteria import OF_LIMITS, Kind, kind_of, scorer_of
from xsmooth.studies.scoring.fits import MethodFits
from xsmooth.studies.storage.description import is_built_in
from xsmooth.studies.study import Study
from xsmooth_backends import load_backend

_LARGEST_N = 10_000
_REPLICATIONS = 3
_ANSWERS = {
    OF_LIMITS: (
        "intervals",
        "Add one that does, such as Adaptive(), or return xs.Estimate(values, lower, upper)",
    ),
    (Kind.TEST,): ("p-values", "Return xs.Estimate(p_value=p) from your own"),
}


def check_data(engine: Engine) -> None:
    study = engine.study
    used = parameters_of_code(study).union(
        *(parameters_of_data(study, e) for e in engine.scenarios)
    )
    for name in study.parameters.keys() - used:
        raise InputError(
            f"Nothing uses the parameter {name!r}. Write it in a formula, or as an argument of a "
            "function, with no default."
        )
    with engine.backend.scope():
        for scenario in (each for each in engine.scenarios if not each.data):
            DataSource(study, scenario, engine.backend).check(engine.grid)


def on_kept_defaults(study: Study) -> list[str]:
    """Remarks on users' functions that name a parameter, but are not given it."""
    return [
        f"{part}[{name!r}] has a default for {key}, and so is not given the parameter."
        for part, after in [("functions", 1), ("estimators", 3), ("criteria", 3)]
        for name, each in (getattr(study, part) or {}).items()
        for function in own_functions([scorer_of(each)] if study.parameters else [])
        for key in keeps_default(function, study.parameters, after)
    ]


def check_methods(engine: Engine) -> None:
    """Check each method at every size, and fit xsmooth's smoothers once at the smallest."""
    study, sizes = engine.study, set()
    for each in engine.scenarios:
        held_out = int(study.folded[each.data].sizes.max()) if each.data else 0
        sizes.add((each.n - held_out, each.p or 1))
    x = np.linspace(study.interval[0], study.interval[1], min(min(sizes)[0], _LARGEST_N))[None]
    sample = Sample(x, (np.sin(np.arange(x.size) ** 2.0)[None] > 0) * 1.0)
    for name, estimator in engine.estimators.items():
        methods = [estimator]
        if isinstance(estimator, Oracle):
            methods = list((estimator.over or {}).values()) or [
                estimator.smoother(estimator.bandwidths(np.ptp(x), x.size)[-1], study.derivative)
            ]
        for method in (each for each in methods if not function_of(each)):
            for n, p in sorted(sizes):
                with located(f"estimators[{name!r}] at n = {n}"):
                    method.check(n, p)
            if is_built_in(method) and not method.traits.several_predictors:
                with (
                    located(f"estimators[{name!r}] at n = {x.size}"),
                    load_backend("numpy").scope(),
                ):
                    MethodFits(method, sample, study.grid_points).at()


def check_own_code(
    engine: Engine, probes: dict[str, Any], saved: bool, tried: Collection[Key]
) -> None:
    """Run it at every size. If results are ``saved``, it must also be able to repeat them.

    What a folder has ``tried`` before is left to its replay.
    """
    if saved and probes:
        for place, values in record.probes(engine).items():
            if record.differ(probes[place], values):
                raise _unrepeatable(place)
    study, largest = engine.study, max(min(each.n for each in engine.scenarios), _LARGEST_N)
    own = {name for name, each in study.criteria.items() if not is_built_in(each)}
    keys = [key for key in engine.keys if key.criterion not in engine.times]
    due = {
        key.estimator
        for key in keys
        if key not in tried and (key.criterion in own or not is_built_in(study.estimators[key[0]]))
    }
    keys = [key for key in keys if key.estimator in due]
    by_size = {(each.n, each.p): each for each in engine.scenarios if each.n <= largest and keys}
    for task in (Task(each, 0, 1 if each.data else _REPLICATIONS) for each in by_size.values()):
        first = engine.run(task, keys)
        if saved:
            found = compare_chunks(engine, task, first, engine.run(task, keys), failures=False)
            for cause in (cause for cause in found.values() if not cause.built_in):
                raise _unrepeatable(cause.place)


def check_answers(engine: Engine, tried: Collection[Key]) -> None:
    """Refuse to judge intervals or tests if no estimator gives any."""
    simulated = [each for each in engine.scenarios if not each.data and each.n <= _LARGEST_N]
    for kinds, (what, remedy) in _ANSWERS.items():
        judging = [name for name, each in engine.scorers.items() if kind_of(each) in kinds]
        if not (judging and simulated) or judging[0] in {key.criterion for key in tried}:
            continue
        task = Task(min(simulated, key=lambda each: each.n), 0, 1)
        runs = (
            engine.run(task, [Key(name, each) for each in judging]) for name in engine.estimators
        )
        if not any(np.any(entry.values != UNSCORED) for run in runs for entry in run.values()):
            raise InputError(
                f"criteria[{judging[0]!r}] judges {what}, but no estimator gives any. {remedy}."
            )


def _unrepeatable(place: str) -> InputError:
    return InputError(
        f"{place} gave two different results for the same input, so a saved study could never be "
        "resumed. Fix its random seed, or draw from a parameter named rng; or run without a folder."
    )
