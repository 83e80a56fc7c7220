"""What a run notes about its study, before any work. A folder keeps it as study.json."""

import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.numerics.rows import sort_rows
from xsmooth.studies.data.parameters import curve_name, parameters_of_data, used_by
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.data.streams import Stream
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.criteria import Criterion
from xsmooth.studies.storage.description import OWN_CODE, describe, in_words, titles
from xsmooth.studies.study import Study
from xsmooth.version import VERSION
from xsmooth_backends import Array, Backend

_POINTS_BETWEEN, _PROBED = 20_000, 32
# Backends and library versions differ by rounding; a change of method is far larger.
_TOLERANCE = 1e-7


def record_of(engine: Engine) -> dict[str, Any]:
    study, backend = engine.study, engine.backend
    of_data = set().union(*(parameters_of_data(study, each) for each in study.scenarios))
    with backend.scope():
        sources = {name: DataSource(study, each, backend) for name, each in _curves(study).items()}
        targets = ((name, engine.target(source)) for name, source in sources.items())
        return {
            "study": describe(study),
            "scenarios": [each.written() for each in study.scenarios],
            "replications": study.replications,
            "runs": [_environment(backend)],
            "titles": titles(study),
            "best": {
                name: each.best
                for name, each in study.criteria.items()
                if isinstance(each, Criterion)
            },
            "folds": {
                name: {"sizes": each.sizes.tolist(), "grouped": each.grouped, "remark": each.remark}
                for name, each in study.folded.items()
            },
            "truths": {
                name: backend.to_host(each.truth)[0].tolist() if each else []
                for name, each in targets
            },
            "unresolved": _unresolved(engine, sources.values()),
            "probes": probes(engine),
            "told": sorted(study.parameters.keys() - of_data),
        }


def _curves(study: Study) -> dict[str, Scenario]:
    """A scenario for each true curve."""
    return {curve_name(study, each): each for each in study.scenarios if not (each.p or each.data)}


def _environment(backend: Backend) -> dict[str, str]:
    return {
        "backend": f"{backend.name} {backend.version}",
        "device": backend.devices()[0],
        "xsmooth": VERSION,
        "numpy": np.__version__,
        "python": platform.python_version(),
    }


def _unresolved(engine: Engine, sources: Iterable[DataSource]) -> dict[str, float]:
    """The share of each function's variance that lines between its grid points miss."""
    study, backend, scored = engine.study, engine.backend, engine.study.scored_points
    between = _quasi_random((scored[0], scored[-1]), _POINTS_BETWEEN)
    points, shares = backend.to_device(np.hstack([scored, between])[None]), dict[str, float]()
    # Below this share of a function's square, its variance is rounding. Differences have more.
    rounding = 1e-15 if study.derivative else 1e-20
    for source in sources:
        # It may be undefined at points that the study itself never meets.
        with suppress(InputError):
            values, name = backend.to_host(source.target(points, 0, 1))[0], source.scenario.function
            on, off = np.split(values / (np.abs(values).max() or 1), [len(scored)])
            missed = np.mean((off - np.interp(between, scored, on)) ** 2)
            share = float(missed / max(off.var(), missed, rounding))
            shares[str(name)] = max(share, shares.get(str(name), 0))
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
        for scenario in _curves(study).values():
            if words["functions"][scenario.function] == OWN_CODE:
                used = used_by(study.functions[scenario.function], scenario.values)
                truth = study.truth(scenario).drawn(Stream(backend, 0, 0, 0, 1))
                place = truth.place + "".join(
                    f", for {k} = {e!r}," for k, e in scenario.values.items() if k in used
                )
                found[place] = backend.to_host(truth.at(backend.to_device(points)))[0].tolist()
        for scenario in filter(own_places, study.scenarios):
            drawn = [
                backend.to_host(a).ravel() for a in DataSource(study, scenario, backend).draw(0, 1)
            ]
            found[f"{own_places(scenario)}, for {scenario},"] = [
                [*np.resize(each, 16).tolist(), each.mean(), each.std()] for each in drawn
            ]
        return found | _generator_probes(engine)


def criterion_place(name: str, scenario: Scenario) -> str:
    return f"criteria[{name!r}], for {scenario} ({scenario.code[:6]}),"


def criterion_probes(engine: Engine) -> dict[str, Any]:
    own, scenario = (e for e, each in engine.scorers.items() if callable(each)), engine.scenarios[0]
    found = {
        criterion_place(name, scenario): engine.criterion_probe(name, scenario) for name in own
    }
    return {place: values for place, values in found.items() if values}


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
