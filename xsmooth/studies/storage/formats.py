"""The layout of a folder's record, and the way to it from each earlier format."""

from itertools import product
from typing import Any

from xsmooth.studies.data.designs import as_design
from xsmooth.studies.data.noises import as_noise
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.storage.description import PARTS, SETTINGS, in_words

FORMAT = 3


def as_first_record(record: dict[str, Any], of_format_1: bool = False) -> dict[str, Any]:
    """For a folder that holds this study alone.

    Chunks of format 1 name nothing, so the record must keep the order of their contents.
    """
    study = record["study"]
    held = {part: dict(study.get(part, {})) for part in PARTS}
    held["estimators"] = {name: [words] for name, words in study["estimators"].items()}
    held["settings"] = {key: study[key] for key in SETTINGS}
    if of_format_1:
        order = {part: list(study[part]) for part in ("estimators", "criteria")}
        held["format_1"] = order | {"scenarios": record["scenarios"]}
    return record | {"held": held, "held_scenarios": record["scenarios"], "rerunning": []}


def from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    old = record["study"]
    cross = product(*(old[axis] for axis in ("functions", "n", "sigma", "design", "noise")))
    study = old | {
        "design": {name: in_words(as_design(name)) for name in old["design"]},
        "noise": {name: in_words(as_noise(name)) for name in old["noise"]},
        "response": {"gaussian": "gaussian"},
        "derivative": 0,
        "snr": [],
        "p": [1],
    }
    new = {"study": study, "scenarios": [Scenario(*each).written() for each in cross], "titles": {}}
    kept = {key: record[key] for key in ("replications", "runs", "truths", "probes")}
    new["unresolved"] = record.get("unresolved", {})
    return as_first_record(new | kept, of_format_1=True)


def from_format_2(record: dict[str, Any]) -> dict[str, Any]:
    study = record["study"] | {"quantile": [], "at": [], "parameters": {}, "data": {}}
    return record | {
        "study": study,
        "held": record["held"] | {"data": {}},
        "best": {},
        "folds": {},
        "told": [],
    }


def in_present_format(record: dict[str, Any]) -> dict[str, Any]:
    for step in (from_format_1, from_format_2)[record["format"] - 1 :]:
        record = step(record)
    return record | {"format": FORMAT}
