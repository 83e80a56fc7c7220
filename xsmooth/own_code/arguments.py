"""How users' functions are called, and what they may ask for by naming a parameter."""

import inspect
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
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


def _passes(function: Any, name: str) -> bool:
    """Whether that argument passes through every wrapper, none of which has set it."""
    if isinstance(function, partial):
        return name not in function.keywords and _passes(function.func, name)
    if not hasattr(function, "__wrapped__"):
        return True
    if inspect.isfunction(function):
        try:
            inspect.signature(function, follow_wrapped=False).bind_partial(**{name: 0})
        except TypeError:
            return False
    return _passes(function.__wrapped__, name)


def needs(function: Callable[..., Any], offers: Collection[str], after: int) -> list[str]:
    """Those that it names with no default. What it is judged by overrides a default too."""
    defaults = _further(function, after)
    given = offers.get("quantile") if isinstance(offers, Mapping) else None
    for name in keeps_default(function, ["level", *(["quantile"] if given else [])], after):
        defaults[name] = inspect.Parameter.empty
    return [name for name in offers if defaults.get(name) is inspect.Parameter.empty]


def keeps_default(function: Callable[..., Any], names: Iterable[str], after: int) -> list[str]:
    """Those for which it has a default of its own, and not from a sweep."""
    own = {
        k for k, each in _further(function, after).items() if each is not inspect.Parameter.empty
    }
    return [name for name in names if name in own and _passes(function, name)]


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
