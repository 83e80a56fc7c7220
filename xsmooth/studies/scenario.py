"""One cell of a study's cross."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from math import isclose
from typing import Any, NamedTuple, Self

from xsmooth.errors import InputError, check_choice
from xsmooth.studies.arguments import listed

_WORDS = {
    "function": "{}",
    "data": "{}",
    "estimator": "{}",
    "criterion": "{}",
    "unit": "{}",
    "design": "{} design",
    "noise": "{} noise",
    "response": "{} response",
}
#: Every format of a folder lists so many of a scenario's fields.
ALWAYS_LISTED = 8


class Scenario(NamedTuple):
    """The names of its levels. One that does not apply is None."""

    function: str | None
    n: int
    sigma: float | str | None
    design: str | None
    noise: str | None
    snr: float | None = None
    response: str | None = "gaussian"
    #: None for one predictor, scored as a curve; otherwise errors are measured at test points.
    p: int | None = None
    #: Of y, as the target in place of its mean.
    quantile: float | None = None
    #: A real data set, whose folds are the replications.
    data: str | None = None
    #: The names and values of the user's own, in the order of the names.
    parameters: tuple[tuple[str, float | str], ...] = ()

    @classmethod
    def read(cls, levels: Sequence[Any]) -> Self:
        found = cls(*levels)
        return found._replace(parameters=tuple((name, e) for name, e in found.parameters))

    def written(self) -> list[Any]:
        """As JSON values."""
        levels = [*self[:-1], list(map(list, self.parameters))]
        return levels if any(levels[ALWAYS_LISTED:]) else levels[:ALWAYS_LISTED]

    def level(self, axis: str) -> Any:
        return getattr(self, axis) if axis in self._fields else dict(self.parameters).get(axis)

    def with_only(self, parameters: Collection[str]) -> Self:
        return self._replace(parameters=tuple(e for e in self.parameters if e[0] in parameters))

    def __str__(self) -> str:
        return self.in_words(axes_of([self]))

    def in_words(self, axes: Sequence[str], names: Mapping[str, str] = {}) -> str:
        return in_words([(axis, self.level(axis)) for axis in axes], names)

    def stream(self, purpose: str) -> int:
        """Its own random stream, which the study's other scenarios do not change."""
        # 1 and 1.0 are one level.
        own = tuple((name, e if isinstance(e, str) else e + 0.0) for name, e in self.parameters)
        # A field with a default counts only when it is set, so that a new one changes no draw.
        defaults = self._field_defaults
        parts = [
            [axis, level] if axis in defaults else level
            for axis, level in self._replace(parameters=own)._asdict().items()
            if axis not in defaults or level != defaults[axis]
        ]
        return int.from_bytes(hashlib.sha256(json.dumps([purpose, *parts]).encode()).digest()[:8])

    @property
    def code(self) -> str:
        """Its name in a folder."""
        return f"{self.stream('folder'):016x}"

    @property
    def values(self) -> dict[str, Any]:
        """What formulas, and functions that draw data, may take by name."""
        return {"n": self.n, **dict(self.parameters)}


def level_text(level: object) -> str:
    if isinstance(level, float):
        return f"{level:g}" if level == level else ""
    return "" if level is None else str(level)


def in_words(levels: Sequence[tuple[str, Any]], names: Mapping[str, str] = {}) -> str:
    """Axes and their levels. ``names`` replace those of either."""
    return ", ".join(
        _WORDS[axis].format(names.get(level, level))
        if axis in _WORDS
        else f"{names.get(axis, axis)} = {level_text(level)}"
        for axis, level in levels
        if level not in (None, "")
    )


def parameters_of(scenarios: Sequence[Scenario]) -> list[str]:
    return sorted({name for each in scenarios for name, _ in each.parameters})


def axes_of(scenarios: Sequence[Scenario]) -> list[str]:
    """The fields that some of them set, and their parameters."""
    unset = Scenario._field_defaults.get
    fields = dict.fromkeys(["function", "data", *Scenario._fields[:-1]])
    return [
        axis
        for axis in [*fields, *parameters_of(scenarios)]
        if any(each.level(axis) not in (None, unset(axis)) for each in scenarios)
    ]


def levels_of(scenarios: Sequence[Scenario], axis: str) -> list[Any]:
    return list(dict.fromkeys(each.level(axis) for each in scenarios))


def grouped(scenarios: Sequence[Scenario], axes: Sequence[str]) -> dict[str, list[Scenario]]:
    """By their levels of those ``axes``, in words."""
    groups: dict[str, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault(each.in_words(axes), []).append(each)
    return groups


def varying(scenarios: Sequence[Scenario]) -> list[str]:
    """The function or data set, and the other axes that tell them apart."""

    def varies(axis: str) -> bool:
        levels = set(levels_of(scenarios, axis))
        return len(levels if axis == "quantile" else levels - {None}) > 1

    return [axis for axis in axes_of(scenarios) if axis in ("function", "data") or varies(axis)]


def _same(level: Any, asked: Any) -> bool:
    """0.3 means a level that was computed as 3 * 0.1."""
    return (
        isinstance(level, float)
        and isinstance(asked, float)
        and isclose(level, asked, rel_tol=1e-14)
    )


def matching(scenarios: Sequence[Scenario], wanted: Mapping[str, Any]) -> list[Scenario]:
    """Those that have the ``wanted`` level, or one of a list of them, on each axis named.

    A scenario that a parameter does not affect holds for all its levels.
    """
    wanted, parameters = dict(wanted), parameters_of(scenarios)
    wanted |= dict(wanted.pop("parameters", ()))
    for axis, levels in wanted.items():
        check_choice("A scenario's key", axis, [*Scenario._fields[:-1], *parameters])
        present, levels = levels_of(scenarios, axis), listed(axis, levels)
        unaffected = [None] if axis in parameters else []
        levels = [next((e for e in present if _same(e, level)), level) for level in levels]
        if present != unaffected and (absent := [each for each in levels if each not in present]):
            raise InputError(f"{axis} must be one of the study's {present}; got {absent[0]!r}.")
        scenarios = [each for each in scenarios if each.level(axis) in levels + unaffected]
    return list(scenarios)
