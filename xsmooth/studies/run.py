"""Checks a study, finds the chunks that are missing, and runs them."""

import threading
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from xsmooth.errors import InputError, check_integer
from xsmooth.studies import cluster, record, replay
from xsmooth.studies.chunk import Chunk, Task
from xsmooth.studies.damage import DamagedRecord
from xsmooth.studies.engine import Engine
from xsmooth.studies.result import StudyResult
from xsmooth.studies.store import RECORD, Folder, Store
from xsmooth.studies.study import Study
from xsmooth_backends import current_backend

#: Told the replications finished and planned, over all scenarios.
Progress = Callable[[int, int], None]
_TASKS_AT_ONCE = 1024


class Run:
    """A study that has passed every check that needs no real work."""

    def __init__(
        self,
        study: Study,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        chunk_size: int | None = None,
        saved: bool = False,
    ) -> None:
        if not isinstance(study, Study):
            raise InputError(f"study must be a Study; got {study!r}. read_study reads a file.")
        if workers is not None and scheduler is not None:
            raise InputError("Give workers to start a cluster, or scheduler to join one; not both.")
        self.workers = None if workers is None else check_integer("workers", workers, 1, 256)
        if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
            raise InputError(f"scheduler must be an address, tcp://HOST:PORT; got {scheduler!r}.")
        self.scheduler = scheduler
        self.on_cluster = workers is not None or scheduler is not None
        if self.on_cluster:
            cluster.require_dask()
        if chunk_size is not None:
            check_integer("chunk_size", chunk_size, 1, 2**20)
        self.chunk_size = chunk_size
        self.engine = Engine(study, current_backend().name)
        self.record: dict[str, Any] = {
            "study": record.describe(study),
            "replications": study.replications,
            "runs": [record.environment(self.engine.backend)],
            "truths": record.truths(self.engine),
            "unresolved": record.unresolved(self.engine),
            "probes": record.probes(self.engine),
        }
        record.rehearse(study)
        if saved:
            record.check_repeatable(self.engine, self.record["probes"])
        if saved and self.engine.has_own_code:
            replay.check_repeatable(self.engine)

    def _cover(self, store: Store) -> Iterator[tuple[Task, bool]]:
        engine = self.engine
        first = replay.REPLAYED if isinstance(store, Folder) else None
        for index, scenario in enumerate(engine.scenarios):
            size = self.chunk_size or engine.chunk_size(scenario)
            yield from store.cover(index, engine.study.replications, size, first)

    def _saved(self, store: Store) -> int:
        scenarios, each = range(len(self.engine.scenarios)), self.engine.study.replications
        covers = (task for index in scenarios for task in store.cover(index, each, each))
        return sum(task.stop - task.start for task, saved in covers if saved)

    def _mend(self, folder: Folder) -> list[str]:
        """Replace a damaged record if the chunks are this study's, and say so."""
        try:
            if (folder.path / RECORD).exists() or folder.scenarios():
                folder.read_record()
        except DamagedRecord as error:
            problem = f"{folder.path / RECORD} is damaged, or is not xsmooth's: {error.what}."
            if not folder.scenarios():
                raise InputError(f"{problem} Choose another folder.") from None
            if not replay.gives_saved(self.engine, folder):
                raise InputError(
                    f"{problem} This study does not give the saved chunks, which are untouched. "
                    "Run the study that made them, to write it anew."
                ) from None
            folder.replace_record(self.record)
            return [
                f"{RECORD} was damaged: {error.what}. This study gives the saved chunks, so they "
                "were kept, and it was written anew."
            ]
        return []

    def finish(self, store: Store, progress: Progress | None = None) -> StudyResult:
        engine, kept, remarks = self.engine, self.record, []
        total = len(engine.scenarios) * engine.study.replications
        if isinstance(store, Folder):
            remarks, adding = self._mend(store), self._saved(store) < total
            kept = store.adopt(kept, lambda: replay.check_saved(engine, store, adding))
        done = self._saved(store)
        counting, report = threading.Lock(), progress or (lambda done, total: None)
        report(done, total)

        def keep(task: Task, chunk: Chunk) -> None:
            nonlocal done
            store.save(task, chunk)
            with counting:
                done += task.stop - task.start
                report(done, total)

        tasks = (task for task, saved in self._cover(store) if not saved)
        if self.on_cluster and done < total:
            with cluster.connected(engine.backend, self.workers, self.scheduler) as client:
                cluster.run_on(client, engine, tasks, keep)
        elif engine.has_own_code:
            for task in tasks:
                keep(task, engine.run(task))
        else:
            while batch := list(islice(tasks, _TASKS_AT_ONCE)):
                engine.backend.map(lambda task: keep(task, engine.run(task)), batch)
        return StudyResult(kept, store, remarks)
