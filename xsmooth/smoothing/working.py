"""The one loop of working responses: fit them, and let that fit set the next."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

Working = TypeVar("Working")
Round = TypeVar("Round")


def rounds(
    start: Working, fit: Callable[[Working], Round], respond: Callable[[Round], Working], count: int
) -> Iterator[Round]:
    """A fixed ``count`` keeps the rows of a batch independent of each other, and lets JAX trace."""
    yield (found := fit(start))
    for _ in range(count - 1):
        yield (found := fit(respond(found)))


def last(found: Iterator[Round]) -> Round:
    """Without keeping the others."""
    return deque(found, maxlen=1)[0]
