"""A study in words, so that a changed part is never mixed with its saved results."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from xsmooth.fitting import wholly_built_in
from xsmooth.method import Method
from xsmooth.studies.data.designs import DESIGNS, GivenPoints
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.noises import NOISES
from xsmooth.studies.data.responses import RESPONSES
from xsmooth.studies.data.spelling import spelling
from xsmooth.studies.oracle import PAPERS_CANDIDATES, Oracle, VisualOracle
from xsmooth.studies.scoring.criteria import OF_LIMITS, Kind, kind_of
from xsmooth.studies.scoring.fits import PerReplication
from xsmooth.studies.study import Study

#: What holds for every score in a folder.
SETTINGS = ("seed", "interval", "grid", "trim", "derivative")
#: Tables of names and words.
PARTS = ("functions", "design", "noise", "response", "criteria", "estimators")
OWN_CODE = "Python code"


def is_built_in(part: object) -> bool:
    """Whether a function, estimator or criterion is xsmooth's, and so fully told by its fields."""
    if isinstance(part, Method):
        return wholly_built_in(part) and type(part) is not PerReplication
    return isinstance(part.criterion if isinstance(part, Oracle) else part, str | Formula)


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def in_words(part: Any) -> str:
    for kinds in DESIGNS, NOISES, RESPONSES:
        if built_in := spelling(part, kinds):
            return built_in
    if isinstance(part, GivenPoints):
        return repr(part)
    if not is_built_in(part):
        return OWN_CODE
    if isinstance(part, str | Formula):
        return part if isinstance(part, str) else part.canonical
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
    found |= {name: list(getattr(study, name) or ()) for name in ("n", "sigma", "snr", "p")}
    for part in PARTS:
        found[part] = {name: in_words(each) for name, each in (getattr(study, part) or {}).items()}
    for name, each in study.criteria.items():
        if kind_of(each) in OF_LIMITS:
            found["criteria"][name] += f" at {study.level!r}"
    return found


def read_criterion(words: str) -> tuple[str, float | None]:
    """The built-in name, and for a coverage its nominal level."""
    name, _, level = words.partition(" at ")
    return name, float(level) if kind_of(name) is Kind.COVERAGE else None


def titles(study: Study) -> dict[str, str]:
    """What each built-in estimator is, for a reader."""

    def title(each: Any) -> str:
        if isinstance(each, Oracle):
            criterion = each.criterion if isinstance(each.criterion, str) else "error"
            return f"{each.smoother(1.0).title}, given each sample's bandwidth of least {criterion}"
        return each.traits.description if isinstance(each, Method) and is_built_in(each) else ""

    return {name: found for name, each in study.estimators.items() if (found := title(each))}


def with_recorded_candidates(study: Study, saved: dict[str, Any], rerun: list[str]) -> Study:
    """A visual oracle that names no candidates goes on with the paper's, if a folder has those."""
    estimators = dict(study.estimators)
    for name, each in estimators.items():
        if isinstance(each, VisualOracle) and each.candidates is None and name not in rerun:
            papers = replace(each, **PAPERS_CANDIDATES)
            if saved["held"]["estimators"].get(name, [])[-1:] == [in_words(papers)]:
                estimators[name] = papers
    return replace(study, estimators=estimators)
