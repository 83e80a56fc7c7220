"""Checks a study, finds the chunks that are missing, and runs them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from xsmooth.errors import InputError, check_choice, check_integer
from xsmooth.studies.arguments import listed
from xsmooth.studies.run import checks, cluster, resuming
from xsmooth.studies.run.background import in_background
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.record import criterion_probes, record_of
from xsmooth.studies.run.replay import REPLAYED, run_reusing
from xsmooth.studies.run.tallying import RunningTallies
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import Chunk, Job, Task, keys_of, point_keys
from xsmooth.studies.storage.folder import Folder
from xsmooth.studies.storage.store import Store
from xsmooth.studies.study import Study
from xsmooth.studies.summary.tally import Tally
from xsmooth_backends import current_backend

#: Told the replications finished and planned, over all scenarios.
Progress = Callable[[int, int], None]
_TASKS_AT_ONCE = 1024


def rerun_names(study: Study, rerun: Any) -> list[str]:
    names = listed("rerun", rerun) if rerun else []
    return list(dict.fromkeys(check_choice("rerun", name, study.estimators) for name in names))


class Run:
    """A study that has passed every check that needs no real work."""

    def __init__(
        self,
        study: Study,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        chunk_size: int | None = None,
        rerun: Any = (),
        saved: bool = False,
        known: Mapping[str, Any] | None = None,
    ) -> None:
        """``known`` is the record of the folder in which it will be ``saved``, if it has one."""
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
        self.rerun = rerun_names(study, rerun)
        self.engine = Engine(study, current_backend().name, chunk_size)
        checks.check_data(self.engine)
        self.record = record_of(self.engine)
        checks.check_methods(self.engine)
        before = known["study"] if known else {"estimators": (), "criteria": ()}
        kept = [name for name in before["estimators"] if name not in self.rerun]
        tried = set(keys_of(kept, [*before["criteria"], *point_keys(study.at, study.level)]))
        checks.check_own_code(self.engine, self.record["probes"], saved, tried)
        checks.check_answers(self.engine, tried)
        self.record["probes"] |= criterion_probes(self.engine) if saved else {}

    def _jobs(self, store: Store) -> Iterator[Job]:
        engine, first = self.engine, REPLAYED if isinstance(store, Folder) else None
        for each in engine.scenarios:
            cover = store.cover(each, engine.planned[each], engine.chunk_size(each), first)
            yield from store.jobs(cover, engine.keys)

    def finish(
        self, store: Store, progress: Progress | None = None
    ) -> tuple[dict[str, Any], Store, list[str], dict[Scenario, Tally]]:
        """Returns what a result is made of: the record, the store, any remarks, and tallies."""
        engine, record, remarks = self.engine, self.record, list[str]()
        if isinstance(store, Folder):
            record, remarks = resuming.resume(engine, store, record, self.rerun)
        total = sum(engine.planned.values())
        missing = store.missing(engine.planned, engine.keys)
        done = total - sum(task.size for task, _ in missing)
        counting, report = threading.Lock(), progress or (lambda done, total: None)
        report(max(done, 0), total)
        running = RunningTallies(record, (e for e in engine.scenarios if not store.tasks(e)))

        def save(task: Task, chunk: Chunk) -> Task:
            store.save(task, chunk)
            running.add(task, chunk)
            return task

        def count(task: Task) -> None:
            nonlocal done
            with counting:
                done += task.size
                report(max(done, 0), total)

        def keep(task: Task, chunk: Chunk) -> None:
            count(save(task, chunk))

        jobs = self._jobs(store)
        if self.on_cluster and done < total:
            with cluster.connected(engine.backend, self.workers, self.scheduler) as client:
                cluster.run_on(client, engine, jobs, keep)
        elif engine.runs_alone:
            for job in jobs:
                keep(job[0], run_reusing(engine, store, *job))
        elif engine.backend.threads == 1:
            # As on a GPU: no other thread or worker would compute while this one saved.
            computed = ((job[0], engine.run(*job)) for job in jobs)
            in_background(lambda each: save(*each), computed, count)
        else:
            while batch := list(islice(jobs, _TASKS_AT_ONCE)):
                engine.backend.map(lambda job: keep(job[0], engine.run(*job)), batch)
        if isinstance(store, Folder) and set(record["rerunning"]) & set(engine.estimators):
            record["rerunning"] = [e for e in record["rerunning"] if e not in engine.estimators]
            store.write_record(record)
        return record, store, remarks + checks.on_kept_defaults(engine.study), running.tallies
