"""Built-in values as users write them: "uniform", or "beta(2, 5)"."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import astuple, dataclass
from typing import Any

from xsmooth.errors import InputError, suggestion


@dataclass(frozen=True)
class WithParameters:
    """A built-in value, such as "ar1(rho)", that names parameters in place of some numbers."""

    name: str
    kind: Callable[..., Any]
    arguments: tuple[float | str, ...]

    @property
    def names(self) -> list[str]:
        return [each for each in self.arguments if isinstance(each, str)]

    def given(self, values: Mapping[Any, Any]) -> Any:
        return self.kind(*(values[e] if isinstance(e, str) else e for e in self.arguments))

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.arguments))})"


def parse_spelling(
    text: object, kinds: Mapping[str, Any], others: str, parameters: Collection[str] = ()
) -> Any:
    """The value that ``text`` names. A key of ``kinds`` shows its numbers, as "beta(a, b)" does."""
    usages = {usage.partition("(")[0]: usage for usage in kinds}
    parts = re.fullmatch(r" *([\w-]+) *(?:\((.*)\) *)?", text) if isinstance(text, str) else None
    if parts is None or parts[1] not in usages:
        raise InputError(
            f"it must be one of {', '.join(map(repr, kinds))}, or {others}; got {text!r:.200}."
            + suggestion(parts[1] if parts else "", usages)
        )
    usage = usages[parts[1]]
    words = [] if parts[2] is None else [each.strip() for each in parts[2].split(",")]
    try:
        numbers = [each if each in parameters else float(each) for each in words]
    except ValueError:
        numbers = None
    if numbers is None or len(numbers) != usage.count("(") + usage.count(","):
        form = f"{usage!r}, with numbers or parameters" if "(" in usage else repr(usage)
        raise InputError(f"write it as {form}; got {text!r}.")
    found = WithParameters(parts[1], kinds[usage], tuple(numbers))
    return found if found.names else found.given({})


def spelling(value: Any, kinds: Mapping[str, Any]) -> str | None:
    """The one way to write a built-in ``value``, as folders record it; None for any other."""
    for usage, kind in kinds.items():
        if type(value) is kind:
            name = usage.partition("(")[0]
            numbers = ", ".join(f"{each:.15g}" for each in astuple(value))
            return f"{name}({numbers})" if numbers else name
    return None
