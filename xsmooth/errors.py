"""The error for bad input, and the checks of plain arguments that raise it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from sys import float_info
from typing import Any


class InputError(ValueError):
    """An argument or file cannot be used. The message names it, and the remedy.

    It is a `ValueError`.

    Examples
    --------
    >>> import xsmooth as xs
    >>> try:
    ...     xs.Neighbors(k=0)
    ... except xs.InputError as error:
    ...     print(error)
    k must be a whole number of at least 1; got 0.
    """


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put ``place`` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def suggestion(value: object, options: Collection[str]) -> str:
    """`` Did you mean 'x'?`` for the option nearest to ``value``, or nothing."""
    spellings = {option.lower(): option for option in options}
    nearest = get_close_matches(str(value).lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def check_choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise InputError(
            f"{name} must be one of {listed}; got {value!r}.{suggestion(value, options)}"
        )
    return value


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {bounds}; got {value!r}.")
    return int(value)


def check_between(name: str, value: Any, above: float, below: float) -> float:
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not number or not above < value < below or abs(value) > float_info.max:
        raise InputError(
            f"{name} must be a number above {above:g} and below {below:g}; got {value!r}."
        )
    return float(value)
