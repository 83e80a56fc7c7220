"""A study in words, so that a changed part is never mixed with its saved results."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from xsmooth.fitting import wholly_built_in
from xsmooth.method import Method
from xsmooth.own_code.calls import PerReplication
from xsmooth.studies.data.designs import DESIGNS, GivenPoints
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.noises import NOISES
from xsmooth.studies.data.real import Folded
from xsmooth.studies.data.responses import RESPONSES
from xsmooth.studies.data.spelling import WithParameters, spelling
from xsmooth.studies.oracle import PAPERS_CANDIDATES, Oracle, VisualOracle
from xsmooth.studies.scoring.criteria import OF_LIMITS, Criterion, Kind, kind_of, scorer_of
from xsmooth.studies.study import Study

#: What holds for every score in a folder.
SETTINGS = ("seed", "interval", "grid", "trim", "derivative")
#: Tables of names and words.
PARTS = ("functions", "design", "noise", "response", "data", "criteria", "estimators")
OWN_CODE = "Python code"


def is_built_in(part: object) -> bool:
    """Whether a function, estimator or criterion is xsmooth's, and so fully told by its fields."""
    if isinstance(part, Method):
        return wholly_built_in(part) and type(part) is not PerReplication
    if isinstance(part, Oracle):
        return all(map(is_built_in, [part.criterion, *(part.over or {}).values()]))
    return isinstance(scorer_of(part), str | Formula)


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def in_words(part: Any) -> str:
    for kinds in DESIGNS, NOISES, RESPONSES:
        if built_in := spelling(part, kinds):
            return built_in
    if isinstance(part, GivenPoints):
        return repr(part)
    if isinstance(part, WithParameters | Folded):
        return str(part)
    if isinstance(part, Oracle) and part.over and not is_built_in(part):
        return f"{OWN_CODE}, over {', '.join(part.over)}"
    if not is_built_in(part):
        return OWN_CODE
    if isinstance(part, str | Formula):
        return part if isinstance(part, str) else part.canonical
    if isinstance(part, Oracle) and (part.over or isinstance(part.criterion, Criterion)):
        over = map(in_words, (part.over or {"": replace(part, criterion="mise")}).values())
        return f"Oracle({part.criterion!r}, over={', '.join(over)})"
    # Defaults are left out, so that a field added later does not change a saved study.
    defaults = {each.name: each.default for each in fields(part) if each.repr}
    defaults |= PAPERS_CANDIDATES if isinstance(part, VisualOracle) else {}
    held = [name for name in defaults if isinstance(getattr(part, name), Method)]
    inner = [in_words(getattr(part, name)) for name in held]
    defaults = {name: each for name, each in defaults.items() if name not in held}
    given = {name: _plain(getattr(part, name)) for name in defaults}
    arguments = [f"{name}={value!r}" for name, value in given.items() if value != defaults[name]]
    return f"{type(part).__name__}({', '.join(inner + arguments)})"


def describe(study: Study) -> dict[str, Any]:
    """Everything but the number of replications, as JSON values."""
    found = {name: _plain(getattr(study, name)) for name in SETTINGS}
    listed = "n", "sigma", "snr", "p", "quantile", "at"
    found |= {name: list(getattr(study, name) or ()) for name in listed}
    found |= {"level": study.level, "parameters": {k: list(e) for k, e in study.parameters.items()}}
    parts = {part: getattr(study, part) or {} for part in PARTS}
    for part, named in (parts | {"data": study.folded, "criteria": study.scorers}).items():
        found[part] = {name: in_words(each) for name, each in named.items()}
    for name, each in study.criteria.items():
        if kind_of(each) in (*OF_LIMITS, Kind.TEST):
            found["criteria"][name] += f" at {study.level!r}"
    return found


def read_criterion(words: str) -> tuple[str, float | None]:
    """The built-in name, and the nominal value of a coverage or of a test's size."""
    name, _, level = words.partition(" at ")
    if kind_of(name) is Kind.TEST:
        return name, round(1 - float(level), 12)
    return name, float(level) if kind_of(name) is Kind.COVERAGE else None


def titles(study: Study) -> dict[str, str]:
    """What each built-in estimator is, for a reader."""

    def title(each: Any) -> str:
        if isinstance(each, Oracle):
            criterion = each.criterion if isinstance(each.criterion, str) else "error"
            if each.over:
                return f"for each sample, the best by {criterion} of {len(each.over)} candidates"
            return f"{each.smoother(1.0).title}, given each sample's bandwidth of least {criterion}"
        return each.traits.description if isinstance(each, Method) and is_built_in(each) else ""

    return {name: found for name, each in study.estimators.items() if (found := title(each))}


def with_recorded_candidates(study: Study, saved: dict[str, Any], rerun: list[str]) -> Study:
    """A visual oracle that names no candidates goes on with the paper's, if a folder has those."""
    estimators = dict(study.estimators)
    for name, each in estimators.items():
        if isinstance(each, VisualOracle) and not (each.candidates or each.over or name in rerun):
            papers = replace(each, **PAPERS_CANDIDATES)
            if saved["held"]["estimators"].get(name, [])[-1:] == [in_words(papers)]:
                estimators[name] = papers
    changed = any(each is not study.estimators[name] for name, each in estimators.items())
    return replace(study, estimators=estimators) if changed else study
