"""The one loop of working responses: fit them, and let that fit set the next."""

from collections.abc import Callable, Iterator
from typing import TypeVar

Working, Fit = TypeVar("Working"), TypeVar("Fit")


def rounds(
    working: Working, fit: Callable[[Working], Fit], respond: Callable[[Fit], Working], count: int
) -> Iterator[tuple[Fit, Working]]:
    """Each fit, and what it makes of y. A fixed ``count`` keeps rows in step, and lets JAX trace."""
    for _ in range(count):
        fitted = fit(working)
        working = respond(fitted)
        yield fitted, working
