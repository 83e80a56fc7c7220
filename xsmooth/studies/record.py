"""What identifies a study, so that a changed one is never mixed with saved results."""

import platform
from dataclasses import fields
from importlib.metadata import version
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.smoothers.sample import Sample
from xsmooth.studies.engine import Engine, is_built_in
from xsmooth.studies.formula import Formula
from xsmooth.studies.oracle import VisualOracle
from xsmooth.studies.own_code import Batched, OwnEstimator
from xsmooth.studies.places import located
from xsmooth.studies.scenario import true_values
from xsmooth.studies.study import Study
from xsmooth_backends import Backend

_PLAIN = ("seed", "n", "sigma", "design", "noise", "interval", "grid", "trim")
_PARTS = ("functions", "estimators", "criteria")
_PROBE_ROWS = 3
_LARGEST_REHEARSAL = 10_000
# Backends and library versions differ by rounding; a change of method is far larger.
_TOLERANCE = 1e-8


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def _in_words(part: Any) -> str:
    if not is_built_in(part):
        return "Python code"
    if isinstance(part, str | Formula):
        return part if isinstance(part, str) else part.canonical
    # Defaults are left out, so that a field added later does not change a saved study.
    given = {each: _plain(getattr(part, each.name)) for each in fields(part)}
    listed = [f"{each.name}={value!r}" for each, value in given.items() if value != each.default]
    return f"{type(part).__name__}({', '.join(listed)})"


def describe(study: Study) -> dict[str, Any]:
    """Everything but the number of replications, as JSON values."""
    return {name: _plain(getattr(study, name)) for name in _PLAIN} | {
        part: {name: _in_words(each) for name, each in getattr(study, part).items()}
        for part in _PARTS
    }


def environment(backend: Backend) -> dict[str, str]:
    return {
        "backend": f"{backend.name} {backend.version}",
        "device": backend.devices()[0],
        "xsmooth": version("xsmooth"),
        "numpy": np.__version__,
        "python": platform.python_version(),
    }


def truths(engine: Engine) -> dict[str, list[float]]:
    """Each function on the grid. A function that cannot be studied is refused here."""
    with engine.backend.scope():
        return {
            name: engine.backend.to_host(engine.target(name).truth)[0].tolist()
            for name in engine.study.functions
        }


def rehearse(study: Study) -> None:
    """Fit one replication at the smallest n, so that an impossible method is refused at once."""
    if min(study.n) > _LARGEST_REHEARSAL:
        return
    engine = Engine(study, "numpy")
    with engine.backend.scope():
        x = study.even_points(min(study.n))
        sample = Sample(x, np.sin(np.arange(x.size) ** 2.0)[None])
        for name, method in study.estimators.items():
            if isinstance(method, VisualOracle):
                method = method.smoother(method.bandwidths(np.ptp(x))[-1])
            if is_built_in(method):
                engine.fit(name, method, sample)


def probes(engine: Engine) -> dict[str, list[float | None]]:
    """The output of each of the user's own callables on small fixed input."""
    study, backend = engine.study, engine.backend
    found: dict[str, np.ndarray] = {}
    if not engine.has_own_code and all(map(is_built_in, study.functions.values())):
        return {}
    with backend.scope():
        low, high = study.interval
        scattered = np.arange(1, 65) * (np.sqrt(5) - 1) / 2 % 1
        points = backend.to_device(low + (high - low) * scattered[None])
        for name, function in study.functions.items():
            if not is_built_in(function):
                values = [true_values(name, function, x) for x in (engine.grid, points)]
                found[f"functions[{name!r}]"] = np.hstack([*map(backend.to_host, values)])

        scenario = engine.scenarios[0]._replace(n=min(study.n), sigma=max(study.sigma))
        sample = Sample(*engine.source(scenario).draw(0, _PROBE_ROWS))
        for name, method in study.estimators.items():
            if not is_built_in(method):
                own = method if isinstance(method, OwnEstimator) else Batched(method)
                fit = engine.fit(name, own, sample)
                widths = np.full(_PROBE_ROWS, np.nan) if fit.bandwidth is None else fit.bandwidth
                found[f"estimators[{name!r}]"] = np.append(backend.to_host(fit.values), widths)

        target = engine.target(scenario.function)
        ripples = np.sin(np.arange(study.grid) ** 2.0) * np.logspace(-2, 0, _PROBE_ROWS)[:, None]
        scores = engine.score(target, target.truth + backend.to_device(ripples))
        for (name, criterion), score in zip(study.criteria.items(), scores, strict=True):
            if not is_built_in(criterion):
                found[f"criteria[{name!r}]"] = backend.to_host(score.values)
    return {
        name: [value if np.isfinite(value) else None for value in values.ravel().tolist()]
        for name, values in found.items()
    }


def _changed_probe(saved: dict[str, Any], now: dict[str, Any], *, failures: bool) -> str | None:
    """The first probe with other values; ``failures`` says whether a missing value counts."""
    for name, values in now.items():
        old, new = (np.array(each, np.float64) for each in (saved.get(name, []), values))
        if old.shape != new.shape or (failures and np.any(np.isnan(old) != np.isnan(new))):
            return name
        if np.any(np.abs(old - new) > _TOLERANCE * np.abs(np.nan_to_num(new)).max()):
            return name
    return None


def check_repeatable(engine: Engine, first: dict[str, Any]) -> None:
    if name := _changed_probe(first, probes(engine), failures=False):
        raise InputError(
            f"{name} gave two different results for the same input, so a saved study could "
            "never be resumed. Fix its random seed, or run without a folder."
        )


def check_unchanged(saved: dict[str, Any], now: dict[str, Any], folder: object) -> None:
    """Refuse the record ``now`` unless it has the study and probes of ``saved``."""
    remedy = "Undo the change to resume, or choose another folder."
    with located(f"{folder} holds a different study"):
        for key, new in now["study"].items():
            old = saved["study"].get(key)
            if key in _PARTS and list(old) == list(new):
                for name in (name for name in new if old[name] != new[name]):
                    raise InputError(
                        f"{key}[{name!r}] was {old[name]} and is now {new[name]}. {remedy}"
                    )
            elif key in _PARTS:
                raise InputError(f"{key} were {list(old)} and are now {list(new)}. {remedy}")
            elif old != new:
                raise InputError(f"{key} was {old} and is now {new}. {remedy}")
        if name := _changed_probe(saved["probes"], now["probes"], failures=True):
            raise InputError(f"{name} now gives other values on a fixed probe. {remedy}")
