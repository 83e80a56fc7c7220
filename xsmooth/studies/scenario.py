"""One cell of a study's cross."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from xsmooth.errors import InputError, check_choice
from xsmooth.studies.arguments import listed

_WORDS = {
    "function": "{}",
    "design": "{} design",
    "noise": "{} noise",
    "response": "{} response",
}


class Scenario(NamedTuple):
    """The names of its levels. One that does not apply is None."""

    function: str
    n: int
    sigma: float | str | None
    design: str
    noise: str | None
    snr: float | None = None
    response: str = "gaussian"
    #: None for a curve on the grid; otherwise errors are measured at test points.
    p: int | None = None

    def __str__(self) -> str:
        return self.in_words(axes_of([self]))

    def in_words(self, axes: Sequence[str]) -> str:
        levels = [(axis, level) for axis in axes if (level := getattr(self, axis)) is not None]
        return ", ".join(
            _WORDS.get(axis, f"{axis} = {{}}").format(level_text(level)) for axis, level in levels
        )

    def stream(self, purpose: str) -> int:
        """Its own random stream, which the study's other scenarios do not change."""
        # A field with a default counts only when it is set, so that a new one changes no draw.
        defaults = self._field_defaults
        parts = [
            [axis, level] if axis in defaults else level
            for axis, level in self._asdict().items()
            if axis not in defaults or level != defaults[axis]
        ]
        return int.from_bytes(hashlib.sha256(json.dumps([purpose, *parts]).encode()).digest()[:8])


def level_text(level: object) -> str:
    if isinstance(level, float):
        return f"{level:g}" if level == level else ""
    return "" if level is None else str(level)


def axes_of(scenarios: Sequence[Scenario]) -> list[str]:
    """The fields that some of them set."""
    unset = Scenario._field_defaults.get
    return [
        axis
        for axis in Scenario._fields
        if any(getattr(each, axis) != unset(axis) for each in scenarios)
    ]


def levels_of(scenarios: Sequence[Scenario], axis: str) -> list[Any]:
    return list(dict.fromkeys(getattr(each, axis) for each in scenarios))


def grouped(scenarios: Sequence[Scenario], axes: Sequence[str]) -> dict[str, list[Scenario]]:
    """By their levels of those ``axes``, in words."""
    groups: dict[str, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault(each.in_words(axes), []).append(each)
    return groups


def varying(scenarios: Sequence[Scenario]) -> list[str]:
    """The function, and the other fields that tell them apart."""
    levels = zip(Scenario._fields, zip(*scenarios, strict=True), strict=True)
    return [axis for axis, each in levels if axis == "function" or len(set(each) - {None}) > 1]


def matching(scenarios: Sequence[Scenario], wanted: Mapping[str, Any]) -> list[Scenario]:
    """Those that have the ``wanted`` level, or one of a list of them, in each field named."""
    for axis, levels in wanted.items():
        check_choice("A scenario's key", axis, Scenario._fields)
        present, levels = levels_of(scenarios, axis), listed(axis, levels)
        if absent := [level for level in levels if level not in present]:
            raise InputError(f"{axis} must be one of the study's {present}; got {absent[0]!r}.")
        scenarios = [each for each in scenarios if getattr(each, axis) in levels]
    return list(scenarios)
