"""How users' functions are called, and what they may ask for by naming a parameter."""

import inspect
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from xsmooth.errors import InputError
from xsmooth.inputs.numpy_code import OnNumpy

#: Users' functions need not be safe to run on several threads.
one_at_a_time = threading.RLock()


def _further(function: Callable[..., Any], after: int) -> dict[str, Any]:
    """The defaults of its parameters ``after`` the usual ones."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except InputError:
        raise
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return {}
    return {
        each.name: each.default
        for place, each in enumerate(parameters)
        if place >= after or each.kind is each.KEYWORD_ONLY
    }


def asks_for(function: Callable[..., Any], name: str, after: int) -> bool:
    """Whether it has that parameter, with no default or with None."""
    default = _further(function, after).get(name, False)
    return default is inspect.Parameter.empty or default is None


def needs(function: Callable[..., Any], offers: Iterable[str], after: int) -> list[str]:
    """Those that it names with no default, and ``level`` unless a sweep has set it."""
    defaults, inner = _further(function, after), function
    inner = inner.function if isinstance(inner, OnNumpy) else inner
    if "level" in defaults and not (isinstance(inner, partial) and "level" in inner.keywords):
        defaults["level"] = inspect.Parameter.empty
    return [name for name in offers if defaults.get(name) is inspect.Parameter.empty]


def check_callable(
    function: Callable[..., Any],
    usual: tuple[str, ...],
    optional: Collection[str],
    offers: Collection[str] = (),
) -> None:
    """Refuse a function that needs more than the ``usual`` arguments and those it may ask for."""
    asked = [name for name in optional if asks_for(function, name, len(usual))]
    named = dict.fromkeys([*asked, *needs(function, offers, len(usual))])
    function = function.function if isinstance(function, OnNumpy) else function
    try:
        with suppress(ValueError):
            inspect.signature(function, follow_wrapped=False).bind(*usual, **named)
    except TypeError as error:
        raise InputError(
            f"it must take ({', '.join(usual)}), but: {error}. It may also ask for "
            f"{', '.join([*optional, *offers])}."
        ) from None
