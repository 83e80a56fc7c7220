"""The unit of work, and what it yields."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from xsmooth.studies.scenario import Scenario

#: In a key, in place of a criterion: the fit itself.
FIT = ""
#: In place of a score: there is nothing to judge, such as a coverage with no interval.
UNSCORED = np.inf


class Task(NamedTuple):
    """Replications ``start`` to ``stop - 1``."""

    scenario: Scenario
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


class Outcome(IntEnum):
    FITTED = 0
    #: Fitted, and continued level beyond the data.
    EXTENDED = 1
    FAILED = 2


class Key(NamedTuple):
    estimator: str
    criterion: str


class Entry(NamedTuple):
    #: ``(1, replications)`` scores, NaN where failed. For a fit, three rows: the bandwidth, the
    #: `Outcome` and the `Status` flags.
    values: np.ndarray
    #: ``(k, grid)`` sums over the replications that did not fail. For a fit, the first four powers
    #: of its errors; for pointwise intervals, a count and a total.
    sums: np.ndarray
    #: The first exception in words.
    message: str = ""
    #: Where a time was measured.
    machine: str = ""

    def with_unscored(self, count: int) -> "Entry":
        """Followed by ``count`` replications that have not been computed."""
        filling = np.zeros((len(self.values), count))
        filling[0] = UNSCORED
        return self._replace(values=np.hstack([self.values, filling]))


Chunk: TypeAlias = dict[Key, Entry]
#: A task, and the entries that it lacks.
Job: TypeAlias = tuple[Task, Sequence[Key]]


def keys_of(estimators: Sequence[str], criteria: Sequence[str]) -> list[Key]:
    return [Key(name, criterion) for name in estimators for criterion in (FIT, *criteria)]


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Of consecutive tasks."""

    def join(entries: list[Entry]) -> Entry:
        sums = [each.sums for each in entries if each.sums.size] or [entries[0].sums]
        return Entry(
            np.hstack([each.values for each in entries]),
            np.sum(sums, axis=0),
            next((each.message for each in entries if each.message), ""),
            entries[0].machine,
        )

    return {key: join([chunk[key] for chunk in chunks]) for key in chunks[0]}
