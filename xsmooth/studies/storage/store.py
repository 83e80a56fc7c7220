"""Where finished chunks are kept, and which are still to be computed."""

from bisect import bisect
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import Chunk, Job, Key, Task, joined


class Store:
    """Chunks in memory. A task may be saved several times, each time with further entries."""

    def __init__(self) -> None:
        self._chunks: dict[Task, Chunk] = {}
        #: For each scenario and first replication, where the saved chunks stop.
        self._stops: dict[Scenario, dict[int, set[int]]] = {}

    def save(self, task: Task, chunk: Chunk) -> None:
        self._chunks.setdefault(task, {}).update(chunk)
        self._note(task)

    def load(self, task: Task) -> Chunk:
        return self._chunks[task]

    def keys(self, task: Task) -> Collection[Key]:
        return self._chunks.get(task, {}).keys()

    def _note(self, task: Task) -> None:
        self._stops.setdefault(task.scenario, {}).setdefault(task.start, set()).add(task.stop)

    def scenarios(self) -> list[Scenario]:
        return list(self._stops)

    def tasks(self, scenario: Scenario) -> list[Task]:
        """Every saved chunk of a scenario, in order."""
        stops = self._stops.get(scenario, {})
        return [
            Task(scenario, start, stop) for start in sorted(stops) for stop in sorted(stops[start])
        ]

    def cover(
        self, scenario: Scenario, replications: int, size: int, first: int | None = None
    ) -> Iterator[tuple[Task, bool]]:
        """Tasks that hold each replication once, and whether each has been saved before.

        Saved chunks may have any size, so a run can resume on another backend. A new one
        has up to ``size`` replications, and at the start up to ``first``.
        """
        stops = self._stops.get(scenario, {})
        starts, start = sorted(stops), 0
        while start < replications:
            saved = [stop for stop in stops.get(start, []) if stop <= replications]
            following = starts[(later := bisect(starts, start)) : later + 1]
            most = min(size, first) if first and not start else size
            stop = max(saved) if saved else min(start + most, replications, *following)
            yield Task(scenario, start, stop), bool(saved)
            start = stop

    def _pieces(self, task: Task, key: Key) -> tuple[list[Task], Task | None]:
        """The saved chunks that hold the key for the task's first replications, and the rest.

        They are several only if the key was computed while the study had fewer replications.
        """
        pieces, start = list[Task](), task.start
        while start < task.stop:
            stops = sorted(self._stops.get(task.scenario, {}).get(start, ()), reverse=True)
            saved = (Task(task.scenario, start, stop) for stop in stops if stop <= task.stop)
            if not (piece := next((each for each in saved if key in self.keys(each)), None)):
                return pieces, task._replace(start=start)
            pieces.append(piece)
            start = piece.stop
        return pieces, None

    def jobs(self, cover: Iterator[tuple[Task, bool]], keys: Sequence[Key]) -> Iterator[Job]:
        """The tasks that lack any of the ``keys``, and those that they lack."""
        for task, saved in cover:
            present, lacking = self.keys(task) if saved else (), dict[Task, list[Key]]()
            for key in (key for key in keys if key not in present):
                if rest := self._pieces(task, key)[1]:
                    lacking.setdefault(rest, []).append(key)
            yield from lacking.items()

    def missing(self, planned: Mapping[Scenario, int], keys: Sequence[Key]) -> Iterator[Job]:
        """`jobs`, as few as can be, for each scenario's number of replications."""
        for scenario, replications in planned.items():
            yield from self.jobs(self.cover(scenario, replications, replications), keys)

    def finished(self, scenario: Scenario, replications: int) -> Iterator[tuple[Task, Chunk]]:
        """A scenario's chunks in order, up to the first that is missing."""
        for task, saved in self.cover(scenario, replications, replications):
            if not saved:
                return
            chunk, load = dict(self.load(task)), cache(self.load)
            shorter = [each for each in self._stops[scenario][task.start] if each < task.stop]
            for key in {key for stop in shorter for key in self.keys(task._replace(stop=stop))}:
                if key not in chunk:
                    pieces, rest = self._pieces(task, key)
                    entry = joined([{key: load(each)[key]} for each in pieces])[key]
                    chunk[key] = entry.with_unscored(rest.size if rest else 0)
            yield task, chunk
