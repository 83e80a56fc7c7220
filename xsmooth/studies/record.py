"""What identifies a study, so that a changed one is never mixed with saved results."""

import platform
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.sample import Sample
from xsmooth.studies.engine import Engine, is_built_in
from xsmooth.studies.formula import Formula
from xsmooth.studies.oracle import PAPERS_CANDIDATES, VisualOracle
from xsmooth.studies.scenario import true_values
from xsmooth.studies.study import Study
from xsmooth.version import VERSION
from xsmooth_backends import Backend

_PLAIN = ("seed", "n", "sigma", "design", "noise", "interval", "grid", "trim")
_PARTS = ("functions", "estimators", "criteria")
OWN_CODE = "Python code"
LARGEST_REHEARSAL = 10_000
_POINTS_BETWEEN = 20_000
# Backends and library versions differ by rounding; a change of method is far larger.
_TOLERANCE = 1e-7


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def _in_words(part: Any) -> str:
    if not is_built_in(part):
        return OWN_CODE
    if isinstance(part, str | Formula):
        return part if isinstance(part, str) else part.canonical
    # Defaults are left out, so that a field added later does not change a saved study.
    unsaid = {each.name: each.default for each in fields(part)}
    unsaid |= PAPERS_CANDIDATES if isinstance(part, VisualOracle) else {}
    given = {name: _plain(getattr(part, name)) for name in unsaid}
    listed = [f"{name}={value!r}" for name, value in given.items() if value != unsaid[name]]
    return f"{type(part).__name__}({', '.join(listed)})"


def describe(study: Study) -> dict[str, Any]:
    """Everything but the number of replications, as JSON values."""
    return {name: _plain(getattr(study, name)) for name in _PLAIN} | {
        part: {name: _in_words(each) for name, each in getattr(study, part).items()}
        for part in _PARTS
    }


def with_recorded_candidates(study: Study, saved: dict[str, Any]) -> Study:
    """An oracle that names no candidates goes on with the paper's, in a folder that has those."""
    estimators = dict(study.estimators)
    for name, each in estimators.items():
        if isinstance(each, VisualOracle) and each.candidates is None:
            papers = replace(each, **PAPERS_CANDIDATES)
            if saved["study"]["estimators"].get(name) == _in_words(papers):
                estimators[name] = papers
    return replace(study, estimators=estimators)


def environment(backend: Backend) -> dict[str, str]:
    return {
        "backend": f"{backend.name} {backend.version}",
        "device": backend.devices()[0],
        "xsmooth": VERSION,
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


def unresolved(engine: Engine) -> dict[str, float]:
    """The share of each function's variance that lines between its grid points miss."""
    study, backend = engine.study, engine.backend
    scored = study.even_points(study.grid)[0, study.skip : study.grid - study.skip]
    between = _scattered((scored[0], scored[-1]), _POINTS_BETWEEN)
    shares = {}
    with backend.scope():
        points = backend.to_device(np.hstack([scored, between])[None])
        for name, function in study.functions.items():
            # It may be undefined at points that the study itself never meets.
            with suppress(InputError):
                values = backend.to_host(true_values(name, function, points))[0]
                on, off = np.split(values / (np.abs(values).max() or 1), [len(scored)])
                missed = np.mean((off - np.interp(between, scored, on)) ** 2)
                shares[name] = float(missed / max(off.var(), missed, 1e-20))
    return shares


def _scattered(interval: tuple[float, float], count: int) -> np.ndarray:
    low, high = interval
    return low + (high - low) * (np.arange(1, count + 1) * (np.sqrt(5) - 1) / 2 % 1)


def rehearse(study: Study) -> None:
    """Fit one replication at the smallest n, so that an impossible method is refused at once."""
    if min(study.n) > LARGEST_REHEARSAL:
        return
    engine = Engine(study, "numpy")
    with engine.backend.scope():
        x = study.even_points(min(study.n))
        sample = Sample(x, np.sin(np.arange(x.size) ** 2.0)[None])
        for name, method in study.estimators.items():
            if isinstance(method, VisualOracle):
                method = method.smoother(method.bandwidths(np.ptp(x), x.size)[-1])
            if is_built_in(method):
                engine.fit(name, method, sample)


def probes(engine: Engine) -> dict[str, list[float]]:
    """Each of the user's own functions on the grid, and at fixed points off it."""
    study, backend = engine.study, engine.backend
    scattered = _scattered(study.interval, 64)
    with backend.scope():
        points = backend.to_device(np.hstack([study.even_points(study.grid), scattered[None]]))
        return {
            f"functions[{name!r}]": backend.to_host(true_values(name, each, points))[0].tolist()
            for name, each in study.functions.items()
            if not is_built_in(each)
        }


def differ(old: Any, new: Any, *, failures: bool = False) -> np.ndarray:
    """Beyond rounding, along the last axis. ``failures`` says whether a NaN on one side counts."""
    size = np.abs(np.nan_to_num(new)).max(axis=-1, keepdims=True)
    apart = np.abs(np.subtract(old, new)) > _TOLERANCE * size
    return np.any(apart | (failures & (np.isnan(old) != np.isnan(new))), axis=-1)


def unrepeatable(name: str) -> str:
    return (
        f"{name} gave two different results for the same input, so a saved study could "
        "never be resumed. Fix its random seed, or run without a folder."
    )


def changed(folder: object, what: str) -> str:
    remedy = "Undo the change to resume, or choose another folder."
    return f"{folder} holds a different study: {what}. {remedy}"


def check_repeatable(engine: Engine, first: dict[str, Any]) -> None:
    for name, values in probes(engine).items():
        if differ(first[name], values):
            raise InputError(unrepeatable(name))


def first_change(saved: dict[str, Any], now: dict[str, Any]) -> str | None:
    """In words, the first way in which the record ``now`` differs from ``saved``."""
    for key, new in now["study"].items():
        old = saved["study"].get(key)
        if key in _PARTS and list(old) == list(new):
            for name in (name for name in new if old[name] != new[name]):
                return f"{key}[{name!r}] was {old[name]} and is now {new[name]}"
        elif key in _PARTS:
            return f"{key} were {list(old)} and are now {list(new)}"
        elif old != new:
            return f"{key} was {old} and is now {new}"
    for name, values in now["probes"].items():
        if differ(saved["probes"][name], values):
            return f"{name} now gives other values on a fixed probe"
    return None
