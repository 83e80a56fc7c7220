"""What a run notes about its study, before any work. A folder keeps it as study.json."""

import platform
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.numerics.rows import sort_rows
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.data.streams import Stream
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.storage.description import OWN_CODE, describe, in_words, titles
from xsmooth.version import VERSION
from xsmooth_backends import Array, Backend

_POINTS_BETWEEN, _PROBED = 20_000, 32
# Backends and library versions differ by rounding; a change of method is far larger.
_TOLERANCE = 1e-7


def record_of(engine: Engine) -> dict[str, Any]:
    study = engine.study
    curves = [] if study.multivariate else list(study.functions)
    with engine.backend.scope():
        return {
            "study": describe(study),
            "scenarios": [list(each) for each in study.scenarios],
            "replications": study.replications,
            "runs": [_environment(engine.backend)],
            "titles": titles(study),
            "truths": {
                name: engine.backend.to_host(engine.target(name).truth)[0].tolist()
                for name in curves
            },
            "unresolved": _unresolved(engine, curves),
            "probes": probes(engine),
        }


def _environment(backend: Backend) -> dict[str, str]:
    return {
        "backend": f"{backend.name} {backend.version}",
        "device": backend.devices()[0],
        "xsmooth": VERSION,
        "numpy": np.__version__,
        "python": platform.python_version(),
    }


def _unresolved(engine: Engine, functions: list[str]) -> dict[str, float]:
    """The share of each function's variance that lines between its grid points miss."""
    study, backend, scored = engine.study, engine.backend, engine.study.scored_points
    between = _quasi_random((scored[0], scored[-1]), _POINTS_BETWEEN)
    points, shares = backend.to_device(np.hstack([scored, between])[None]), {}
    # Below this share of a function's square, its variance is rounding. Differences have more.
    rounding = 1e-15 if study.derivative else 1e-20
    for name in functions:
        # It may be undefined at points that the study itself never meets.
        with suppress(InputError):
            values = backend.to_host(study.truth(name).at(points, study.derivative))[0]
            on, off = np.split(values / (np.abs(values).max() or 1), [len(scored)])
            missed = np.mean((off - np.interp(between, scored, on)) ** 2)
            shares[name] = float(missed / max(off.var(), missed, rounding))
    return shares


def _quasi_random(interval: tuple[float, float], count: int) -> np.ndarray:
    low, high = interval
    return low + (high - low) * (np.arange(1, count + 1) * (np.sqrt(5) - 1) / 2 % 1)


def probes(engine: Engine) -> dict[str, Any]:
    """Users' own functions at fixed points, and a first draw wherever their code makes the data."""
    study, backend, words = engine.study, engine.backend, describe(engine.study)
    found: dict[str, Any] = {}

    def own_places(scenario: Scenario) -> str:
        names = {part: getattr(scenario, part) for part in ("design", "noise", "response")}
        names |= {"functions": scenario.function} if study.multivariate else {}
        own = (part for part, name in names.items() if words[part].get(name) == OWN_CODE)
        return " or ".join(f"{part}[{names[part]!r}]" for part in own)

    with backend.scope():
        points = np.hstack([study.grid_points, _quasi_random(study.interval, 64)[None]])
        for name, text in words["functions"].items():
            if text == OWN_CODE and not study.multivariate:
                truth = study.truth(name)
                values = truth.at(backend.to_device(points))
                found[truth.place] = backend.to_host(values)[0].tolist()
        for scenario in filter(own_places, study.scenarios):
            drawn = [
                backend.to_host(a).ravel() for a in DataSource(study, scenario, backend).draw(0, 1)
            ]
            found[f"{own_places(scenario)}, for {scenario},"] = [
                [*np.resize(each, 16).tolist(), each.mean(), each.std()] for each in drawn
            ]
        return found | _generator_probes(engine)


def _generator_probes(engine: Engine) -> dict[str, Any]:
    """Each own generator on one fixed input, so that it is known in new scenarios too."""
    study, backend, found = engine.study, engine.backend, {}
    stream, to_device = Stream(backend, 0, 0, 0, 1), backend.to_device
    shape = (_PROBED, 2) if study.multivariate else (_PROBED,)
    x = to_device(_quasi_random(study.interval, prod(shape)).reshape(1, *shape))
    x, halves = x if study.multivariate else sort_rows(x), to_device(np.full((1, _PROBED), 0.5))
    draws: dict[str, Callable[[Any], Array]] = {
        "design": lambda own: own.draw(stream, shape, study.interval),
        "noise": lambda own: own.draw(stream, x, halves, study.interval),
        "response": lambda own: own.draw(stream, x, halves),
    }
    setting = ", with several predictors," if study.multivariate else ""
    for part, draw in draws.items():
        for name, each in (getattr(study, part) or {}).items():
            if in_words(each) == OWN_CODE:
                with suppress(InputError):  # It need work only on the study's own inputs.
                    found[f"{part}[{name!r}]{setting}"] = (
                        backend.to_host(draw(each)).ravel().tolist()
                    )
    return found


def differ(old: Any, new: Any, *, failures: bool = False) -> bool:
    """Beyond rounding, along the last axis. ``failures`` says whether a NaN on one side counts."""
    if np.shape(old) != np.shape(new):
        return True
    size = np.abs(np.nan_to_num(new, posinf=0)).max(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        apart = np.abs(np.subtract(old, new)) > _TOLERANCE * size
    return bool(np.any(apart | (failures & (np.isnan(old) != np.isnan(new)))))
