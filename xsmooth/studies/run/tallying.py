"""Tallies chunks as a run finishes them, so that its result need not load them again."""

from collections.abc import Iterable
from threading import Lock
from typing import Any

from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import Chunk, Task
from xsmooth.studies.summary.tally import Tally

#: The chunks that may wait in memory for an earlier one.
MOST_WAITING = 64


class RunningTallies:
    """For scenarios that are computed whole. Any that ``tallies`` lacks is left to the store."""

    def __init__(self, record: dict[str, Any], scenarios: Iterable[Scenario]) -> None:
        self.tallies = {each: Tally(record, each) for each in scenarios}
        self._waiting: dict[tuple[Scenario, int], tuple[Chunk, int]] = {}
        self._adding = Lock()

    def add(self, task: Task, chunk: Chunk) -> None:
        """In the order of the replications, on which rounding and the first failure depend."""
        scenario = task.scenario
        with self._adding:
            if (tally := self.tallies.get(scenario)) is None:
                return
            self._waiting[scenario, task.start] = chunk, task.size
            while following := self._waiting.pop((scenario, tally.replications), None):
                tally.add(*following)
            if len(self._waiting) > MOST_WAITING:
                del self.tallies[scenario]
                self._waiting = {at: e for at, e in self._waiting.items() if at[0] != scenario}
