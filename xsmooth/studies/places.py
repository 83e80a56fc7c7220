"""Saying where in a study an error lies."""

from collections.abc import Iterator
from contextlib import contextmanager

from xsmooth.errors import InputError


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put ``place`` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__
