"""Checks on single arguments of a study: lists of levels, and tables of names."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from xsmooth.errors import InputError, check_between, located

MOST_NAMES = 100
#: Of a name, and of a formula, which may be its own name.
MOST_CHARACTERS = 1000


def listed(name: str, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    found = list(values) if several and getattr(values, "shape", None) != () else [values]
    if not found:
        raise InputError(f"{name} is empty. Give at least one value.")
    return found


def levels(name: str, values: Any, check: Callable[[str, Any], Any]) -> tuple[Any, ...]:
    found = tuple(check(name, value) for value in listed(name, values))
    if len(set(found)) < len(found):
        raise InputError(f"{name} repeats a value. Give each once.")
    return found


def named(name: str, values: Any, check: Callable[[Any], Any]) -> dict[str, Any]:
    """A table of names and checked values. Strings name themselves."""
    if not isinstance(values, Mapping):
        texts = listed(name, values)
        if name in ("estimators", "data") or not all(isinstance(text, str) for text in texts):
            listing = "" if name in ("estimators", "data") else ", or be a list of strings"
            raise InputError(f"{name} must map a name to each one{listing}; got {values!r:.200}.")
        values = {text: text for text in levels(name, texts, lambda _, t: " ".join(t.split()))}
    if not 1 <= len(values) <= MOST_NAMES:
        raise InputError(f"{name} must have 1 to {MOST_NAMES} entries; got {len(values):,}.")
    checked = {}
    for key, value in values.items():
        with located(f"{name}[{key!r:.60}]"):
            checked[key] = check(value)
            if not (isinstance(key, str) and key.isprintable() and 0 < len(key) <= MOST_CHARACTERS):
                raise InputError(f"a name must be 1 to {MOST_CHARACTERS:,} printable characters.")
    return checked


def generators(name: str, values: Any, check: Callable[[Any], Any]) -> dict[str, Any]:
    """`named`, where a lone function or distribution is "own", and a list of numbers "given"."""
    if callable(values) or hasattr(values, "rvs"):
        values = {"own": values}
    elif not isinstance(values, Mapping):
        values = listed(name, values)
        if name == "design" and len(values) > 1 and all(isinstance(x, Real) for x in values):
            values = {"given": values}
    return named(name, values, check)


def from_zero(name: str, value: Any, below: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < below:  # type: ignore[operator]
        raise InputError(f"{name} must be a number from 0 to below {below:g}; got {value!r}.")
    return abs(float(value))


def as_interval(name: str, value: Any) -> tuple[float, float]:
    ends = [check_between(name, end, -1e50, 1e50) for end in listed(name, value)]
    if len(ends) != 2 or not ends[1] - ends[0] > max(1e-9 * abs(ends[0]), 1e-50):
        raise InputError(f"{name} must be a lower and a clearly higher end; got {value!r}.")
    return ends[0], ends[1]


def points_in(name: str, values: Any, ends: tuple[float, float], most: int) -> tuple[float, ...]:
    points = levels(name, values, lambda _, each: check_between(name, each, -1e50, 1e50) + 0.0)
    if len(points) > most or not ends[0] <= min(points) <= max(points) <= ends[1]:
        raise InputError(
            f"{name} must be up to {most} points in the interval {ends}; got {points}."
        )
    return points
