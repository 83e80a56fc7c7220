"""Built-in values as users write them: "uniform", or "beta(2, 5)"."""

import re
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import Any, TypeVar

from xsmooth.errors import InputError, suggestion

Value = TypeVar("Value")


def parse_spelling(text: object, kinds: Mapping[str, Callable[..., Value]], others: str) -> Value:
    """The value that ``text`` names. A key of ``kinds`` shows its numbers, as "beta(a, b)" does."""
    usages = {usage.partition("(")[0]: usage for usage in kinds}
    parts = re.fullmatch(r" *([\w-]+) *(?:\((.*)\) *)?", text) if isinstance(text, str) else None
    if parts is None or parts[1] not in usages:
        raise InputError(
            f"it must be one of {', '.join(map(repr, kinds))}, or {others}; got {text!r:.200}."
            + suggestion(parts[1] if parts else "", usages)
        )
    usage = usages[parts[1]]
    try:
        numbers = [float(each) for each in parts[2].split(",")] if parts[2] is not None else []
    except ValueError:
        numbers = None
    if numbers is None or len(numbers) != usage.count("(") + usage.count(","):
        form = f"{usage!r}, with numbers" if "(" in usage else repr(usage)
        raise InputError(f"write it as {form}; got {text!r}.")
    return kinds[usage](*numbers)


def spelling(value: Any, kinds: Mapping[str, Any]) -> str | None:
    """The one way to write a built-in ``value``, as folders record it; None for any other."""
    for usage, kind in kinds.items():
        if type(value) is kind:
            name = usage.partition("(")[0]
            numbers = ", ".join(f"{each:.15g}" for each in astuple(value))
            return f"{name}({numbers})" if numbers else name
    return None
