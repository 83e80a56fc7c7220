"""What is wrong with a folder's record, if anything."""

from collections.abc import Iterator
from typing import Any

from xsmooth.errors import InputError
from xsmooth.studies.scenario import Scenario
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
_SCENARIOS = [[(str, int, float, type(None))]]
_FORMAT_1 = _COMMON | {"study": _STUDY | {"sigma": [_NUMBER], "design": [str], "noise": [str]}}
_FORMAT_2 = _COMMON | {
    "study": dict.fromkeys(PARTS, dict) | _STUDY | {"p": [int], "derivative": int},
    "held": dict.fromkeys(PARTS, dict)
    | {"estimators": {list}, "settings": dict.fromkeys(SETTINGS, object)},
    "scenarios": _SCENARIOS,
    "held_scenarios": _SCENARIOS,
    "rerunning": list,
    "titles": dict,
    "unresolved": dict,
}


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
    first = isinstance(record, dict) and record.get("format") == 1
    if fault := next(_faults(record, _FORMAT_1 if first else _FORMAT_2, ()), None):
        return fault
    study = record["study"]
    functions = study["functions"] if first or study["p"] == [1] else {}
    own = [f"functions[{name!r}]" for name, each in functions.items() if each == OWN_CODE]
    shape: dict[str, Any] = {
        key: {name: [_NUMBER] for name in names}
        for key, names in {"truths": functions, "probes": own}.items()
    }
    shape |= {"unresolved": {_NUMBER}} if record.get("unresolved", {}) != {} else {}
    shape |= {} if first else {"held": {part: dict.fromkeys(study[part], object) for part in PARTS}}
    if fault := next(_faults(record, shape, ()), None):
        return fault
    if len(study["interval"]) != 2:
        return "study.interval does not have two ends"
    scenarios = [] if first else record["scenarios"] + record["held_scenarios"]
    if any(len(each) != len(Scenario._fields) for each in scenarios):
        return "a scenario does not have all its levels"
    short = (name for name in functions if len(record["truths"][name]) != study["grid"])
    return next((f"truths.{name} does not match the grid" for name in short), None)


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
