"""The unit of work, and what it yields."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xsmooth.studies.scenario import Scenario
from xsmooth_backends import Array

#: In a key, in place of a criterion: the fit itself.
FIT = ""
#: In place of a score: there is nothing to judge, such as a coverage with no interval.
UNSCORED = np.inf
#: An extra that no table shows: a number from each curve, by which a change of code is noticed.
PROBE = "\tprobe"
#: What is kept for each of a study's chosen points.
AT_POINTS = ("error", "coverage", "length")


def point_key(what: str, x: float, level: float) -> str:
    """In a key, in place of a criterion. No name of a user's holds a tab."""
    return f"\t{what} at {x!r}" + ("" if what == "error" else f", level {level!r}")


def point_keys(at: Sequence[float] | None, level: float) -> list[str]:
    return [point_key(what, x, level) for what in AT_POINTS for x in at or ()]


class BatchScores(NamedTuple):
    #: ``(rows,)``; None if the estimator lacks what the criterion judges.
    values: Array
    #: ``(k, m)``: sums over the replications at each grid point.
    sums: Array = None
    message: str = ""
    #: ``(rows,)`` on the host, if only some lack it.
    lacking: Any = False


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
    #: ``(1, replications)`` scores, NaN where failed. For a fit: the bandwidth, the `Outcome`,
    #: the `Status` flags, and its extras.
    values: np.ndarray
    #: ``(k, grid)`` sums over the replications that did not fail. For a fit, the first four powers
    #: of its errors; for pointwise intervals, a count, a total and a total of squares.
    sums: np.ndarray
    #: The first exception in words.
    message: str = ""
    #: Where a time was measured.
    machine: str = ""
    #: Those of a fit's extras, which are its last rows.
    names: Sequence[str] = ()

    def extra(self, name: str) -> np.ndarray:
        """A fit's bandwidth, or another of its numbers; NaN where it gave none."""
        if name in self.names:
            return self.values[self.names.index(name) - len(self.names)]
        missing = np.where(self.values[0] == UNSCORED, UNSCORED, np.nan)
        return self.values[0] if name == "bandwidth" else missing

    def with_extras(self, names: Sequence[str]) -> "Entry":
        usual = self.values[: len(self.values) - len(self.names)]
        return self._replace(values=np.vstack([usual, *map(self.extra, names)]), names=names)

    def with_unscored(self, count: int) -> "Entry":
        """Followed by ``count`` replications that have not been computed."""
        filling = np.full((len(self.values), count), UNSCORED)
        filling[1:3] = 0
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
        names = list(dict.fromkeys(name for each in entries for name in each.names))
        return Entry(
            np.hstack([each.with_extras(names).values for each in entries]),
            np.sum(sums, axis=0),
            next((each.message for each in entries if each.message), ""),
            entries[0].machine,
            names,
        )

    return {key: join([chunk[key] for chunk in chunks]) for key in chunks[0]}
