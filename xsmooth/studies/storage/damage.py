"""What is wrong with a folder's record, if anything."""

from collections.abc import Iterator
from typing import Any

from xsmooth.errors import InputError
from xsmooth.studies.scenario import ALWAYS_LISTED, Scenario
from xsmooth.studies.storage.description import OWN_CODE, PARTS, SETTINGS

_NUMBER = (int, float)
#: In a shape, [t] is a list and {t} a table of names. Neither is empty, and their members are t.
_HOLDERS: dict[type, Any] = {list: list, set: dict}
_STUDY = {
    "seed": int,
    "n": [int],
    "interval": [_NUMBER],
    "grid": int,
    "trim": _NUMBER,
    "functions": {str},
    "estimators": {str},
    "criteria": {str},
}
_RUN = dict.fromkeys(["backend", "device", "xsmooth", "numpy", "python"], str)
_COMMON = {"format": int, "replications": int, "runs": [_RUN], "truths": dict, "probes": dict}
_SCENARIOS = [[(str, int, float, list, type(None))]]
_FORMAT_1 = _COMMON | {"study": _STUDY | {"sigma": [_NUMBER], "design": [str], "noise": [str]}}
_PARTS_OF_2 = dict.fromkeys([part for part in PARTS if part != "data"], dict)
_FORMAT_2: dict[str, Any] = _COMMON | {
    "study": _PARTS_OF_2 | _STUDY | {"p": [int], "derivative": int},
    "held": _PARTS_OF_2 | {"estimators": {list}, "settings": dict.fromkeys(SETTINGS, object)},
    "scenarios": _SCENARIOS,
    "held_scenarios": _SCENARIOS,
    "rerunning": list,
    "titles": dict,
    "unresolved": dict,
}
# A study of real data has no functions.
_NEW_IN_3 = dict.fromkeys(["functions", "data", "parameters"], dict) | {"n": list, "at": list}
_FORMAT_3 = _FORMAT_2 | {
    "study": _FORMAT_2["study"] | _NEW_IN_3 | {"level": float},
    "held": _FORMAT_2["held"] | {"data": dict},
    "best": dict,
    "folds": dict,
    "told": list,
}
_FOLDS = {"sizes": [int], "grouped": bool, "remark": str}


class DamagedRecord(InputError):
    """The record cannot be used. ``what`` names the damage alone."""

    def __init__(self, path: object, what: str) -> None:
        super().__init__(path, what)
        self.what = what

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is damaged: {self.what}. If its chunks are intact, running the same "
            "study in this folder checks them and writes it anew."
        )


def damage(record: Any) -> str | None:
    version = record.get("format") if isinstance(record, dict) else None
    layout = _FORMAT_1 if version == 1 else _FORMAT_2 if version == 2 else _FORMAT_3
    if fault := next(_faults(record, layout, ()), None):
        return fault
    study = record["study"]
    if record["format"] < 1:
        return "format is below 1"
    if len(study["interval"]) != 2:
        return "study.interval does not have two ends"
    curves, shape = list(study["functions"]), dict[str, Any]()
    if version != 1:
        if not all(map(_is_scenario, record["scenarios"] + record["held_scenarios"])):
            return "a scenario does not have all its levels"
        scenarios = list(map(Scenario.read, record["scenarios"]))
        drawn = [each for each in scenarios if not (each.p or each.data)]
        curves = [each.code if each.code in record["truths"] else each.function for each in drawn]
        shape["held"] = {
            part: dict.fromkeys(study[part], object) for part in PARTS if part in study
        }
        real = {each.data for each in map(Scenario.read, record["held_scenarios"])} - {None}
        shape |= {"folds": dict.fromkeys(real, _FOLDS)} if real else {}
    own = [f"functions[{e!r}]" for e in curves if study["functions"].get(e) == OWN_CODE]
    shape |= {"truths": dict.fromkeys(curves, list), "probes": {name: [_NUMBER] for name in own}}
    shape |= {"unresolved": {_NUMBER}} if record.get("unresolved", {}) != {} else {}
    if fault := next(_faults(record, shape, ()), None):
        return fault
    for name in curves:
        if not (truth := record["truths"][name]) and version == 3:
            continue  # A random function has none.
        if fault := next(_faults(truth, [_NUMBER], ("truths", name)), None):
            return fault
        if len(truth) != study["grid"]:
            return f"truths.{name} does not match the grid"
    return None


def _is_scenario(levels: list[Any]) -> bool:
    if len(levels) not in (ALWAYS_LISTED, len(Scenario._fields)):
        return False
    try:
        scenario = Scenario.read(levels)
        return bool({scenario: scenario.code})  # Either raises if a level is of the wrong kind.
    except (TypeError, ValueError):
        return False


def _faults(value: Any, shape: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            if key in value:
                yield from _faults(value[key], inner, (*path, key))
            else:
                yield f"it lacks the key {'.'.join((*path, key))!r}"
    elif isinstance(shape, list | set) and value and isinstance(value, _HOLDERS[type(shape)]):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _faults(member, next(iter(shape)), path)
    elif not (isinstance(shape, type | tuple) and isinstance(value, shape)):
        yield f"{'.'.join(path) or 'it'} holds {value!r:.40}"
