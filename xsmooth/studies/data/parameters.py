"""The user's own parameters: their names, and the parts of a study's data that take them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from keyword import iskeyword
from numbers import Integral, Real
from typing import Any

from xsmooth.errors import InputError, check_between
from xsmooth.own_code.arguments import needs
from xsmooth.studies.arguments import levels, named
from xsmooth.studies.data.formula import Formula, is_formulas_name
from xsmooth.studies.data.spelling import WithParameters
from xsmooth.studies.scenario import Scenario

#: Besides a scenario's keys: arguments of tables, plots and users' code, and a summary's columns.
TAKEN = (
    *("criterion", "at", "statistic", "relative_to", "within", "std_errors", "times", "digits"),
    *("transposed", "names", "math", "estimators", "against", "ax", "replication", "self", "unit"),
    *("y", "grid", "rng", "level", "estimator", "std_error", "replications", "failed", "extended"),
)


def _as_level(name: str, value: Any) -> float | str:
    if isinstance(value, str) and value.isprintable() and value:
        return value
    if not isinstance(value, Real) or isinstance(value, bool):
        raise InputError(f"{name} must be numbers or words; got {value!r:.80}.")
    number = check_between(name, value, -1e300, 1e300)
    return int(value) if isinstance(value, Integral) else number


def as_parameters(name: str, given: Any) -> dict[str, tuple[float | str, ...]]:
    if not isinstance(given, Mapping):
        raise InputError(
            f'{name} must map names to values, as {{"c": [0, 1]}} does; got {given!r}.'
        )
    found = named(name, given, partial(levels, "it", check=_as_level)) if given else {}
    for key in found:
        if not re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII) or iskeyword(key):
            raise InputError(
                f"A parameter's name must be letters and digits, and no keyword of Python; got "
                f"{key!r}. Choose another."
            )
        if is_formulas_name(key) or key in (*Scenario._fields, *TAKEN):
            raise InputError(
                f"Formulas, scenarios or tables already use the name {key!r}. Give the parameter "
                "another."
            )
    return dict(sorted(found.items()))


def used_by(part: Any, names: Collection[str]) -> list[str]:
    """The parameters that a function, design, noise or response takes."""
    if isinstance(part, Formula | WithParameters):
        return [name for name in names if name in part.names]
    function = part.own.function if hasattr(part, "own") else part
    return needs(function, names, after=1) if names and callable(function) else []


def parameters_of_data(study: Any, scenario: Scenario) -> set[str]:
    """Those that a scenario's draws depend on."""
    if scenario.data or not study.parameters:
        return set()
    parts = [study.functions[scenario.function], study.design[scenario.design]]
    parts += [study.response[scenario.response], scenario.noise and study.noise[scenario.noise]]
    if isinstance(scenario.sigma, str):
        parts.append(Formula(scenario.sigma, dict.fromkeys(["n", *study.parameters], 1)))
    return {name for part in parts for name in used_by(part, study.parameters)}


def curve_name(study: Any, scenario: Scenario) -> str:
    """A name that scenarios share only if their true curve is the same."""
    own = scenario.quantile or used_by(study.functions[scenario.function], scenario.values)
    return scenario.code if own else str(scenario.function)


def with_values(part: Any, values: Mapping[str, Any]) -> Any:
    """That part, as it is where the parameters have those values."""
    if not (used := {name: values[name] for name in used_by(part, values)}):
        return part
    if isinstance(part, Formula | WithParameters):
        return part.given(used)
    if hasattr(part, "own"):
        return replace(part, own=replace(part.own, function=partial(part.own.function, **used)))
    return partial(part, **used)
