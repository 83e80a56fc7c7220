"""Work in a second thread, so that a device waits for neither the disk nor the host's sums."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Enough to ride out a slow write, and few enough to bound memory and what a kill can lose.
MOST_QUEUED = 4


def in_background(
    work: Callable[[Item], Result], items: Iterable[Item], then: Callable[[Result], None]
) -> None:
    """``then(work(item))`` for each item in order, with ``work`` done while the next is made.

    Between items, the calling thread runs ``then`` and raises any error of ``work``. However this
    ends, Ctrl-C included, the queue is first worked off.
    """
    queued = deque[Future[Result]]()
    with ThreadPoolExecutor(1, "xsmooth-background") as thread:
        for item in items:
            queued.append(thread.submit(work, item))
            while queued and (queued[0].done() or len(queued) >= MOST_QUEUED):
                then(queued.popleft().result())
        for last in queued:
            then(last.result())
