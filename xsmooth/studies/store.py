"""Where finished chunks are kept: in memory, or in a study folder."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from xsmooth.atomic import replacing, write_text
from xsmooth.errors import InputError
from xsmooth.studies.chunk import Chunk, Task
from xsmooth.studies.damage import DamagedRecord, damage
from xsmooth.studies.record import changed, first_change

FORMAT = 1
RECORD = "study.json"


class Store:
    """Chunks in memory."""

    def __init__(self) -> None:
        self._chunks: dict[Task, Chunk] = {}
        #: For each scenario and first replication, where the saved chunks stop.
        self._stops: dict[int, dict[int, list[int]]] = {}

    def save(self, task: Task, chunk: Chunk) -> None:
        self._chunks[task] = chunk
        self._note(task)

    def load(self, task: Task) -> Chunk:
        return self._chunks[task]

    def _note(self, task: Task) -> None:
        self._stops.setdefault(task.scenario, {}).setdefault(task.start, []).append(task.stop)

    def scenarios(self) -> list[int]:
        """Those that have saved chunks."""
        return sorted(self._stops)

    def tasks(self, scenario: int) -> list[Task]:
        """Every saved chunk of a scenario, in order."""
        stops = self._stops.get(scenario, {})
        return sorted(Task(scenario, start, stop) for start in stops for stop in stops[start])

    def cover(
        self, scenario: int, replications: int, size: int, first: int | None = None
    ) -> Iterator[tuple[Task, bool]]:
        """Tasks that hold each replication once, and whether each is saved already.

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

    def finished(self, scenario: int, replications: int) -> Iterator[tuple[Task, Chunk]]:
        """A scenario's chunks in order, up to the first that is missing."""
        for task, saved in self.cover(scenario, replications, replications):
            if not saved:
                return
            yield task, self.load(task)


class Folder(Store):
    """Chunks on disk, each written whole or not at all."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path.absolute()
        for file in self.path.glob("chunks/*.npz"):
            if numbers := re.fullmatch(r"(\d+)-(\d+)-(\d+)", file.stem):
                self._note(Task(*map(int, numbers.groups())))

    def _file(self, task: Task) -> Path:
        return self.path / "chunks" / f"{task.scenario}-{task.start}-{task.stop}.npz"

    def save(self, task: Task, chunk: Chunk) -> None:
        try:
            with replacing(self._file(task)) as file:
                np.savez(file, allow_pickle=False, **chunk._asdict())
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot save in {self.path}: {error.strerror}. Finished chunks are safe; "
                "once that is put right, the same command resumes",
            ) from error
        self._note(task)

    def load(self, task: Task) -> Chunk:
        try:
            with self._file(task).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return Chunk(*(arrays[name] for name in Chunk._fields))
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(
                f"{self._file(task)} is damaged. Delete it, and the study will compute it again."
            ) from error

    def read_record(self) -> dict[str, Any]:
        path = self.path / RECORD
        if not path.is_file() and not self._stops:
            raise InputError(f"{self.path} is not a study folder: it has no {RECORD}.")
        try:
            record = json.loads(path.read_bytes())
        except FileNotFoundError:
            raise DamagedRecord(path, "it is missing") from None
        except ValueError as error:
            raise DamagedRecord(path, f"it is cut short, or is not JSON ({error})") from None
        version = record.get("format") if isinstance(record, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this xsmooth reads up to {FORMAT}. "
                "Upgrade xsmooth."
            )
        if what := damage(record):
            raise DamagedRecord(path, what)
        return record

    def replace_record(self, record: dict[str, Any]) -> None:
        """Write a damaged record anew, and keep the old one beside it."""
        names = (self.path / f"study.damaged-{number}.json" for number in count(1))
        kept = next(name for name in names if not name.exists())
        with suppress(FileNotFoundError):
            (self.path / RECORD).rename(kept)
        self._write_record(record)

    def _write_record(self, record: dict[str, Any]) -> None:
        write_text(self.path / RECORD, json.dumps({"format": FORMAT} | record, indent=1))

    def adopt(
        self, record: dict[str, Any], outdated: Callable[[], Iterable[int]]
    ) -> dict[str, Any]:
        """Save ``record`` as this folder's, unless its chunks belong to another study.

        ``outdated`` may refuse too, or name scenarios whose chunks are to be dropped.
        """
        if (self.path / RECORD).exists():
            saved = self.read_record()
            if self._stops:
                if change := first_change(saved, record):
                    raise InputError(changed(self.path, change))
                for scenario in outdated():
                    # The first go last, as they show that the rest are outdated.
                    for task in reversed(self.tasks(scenario)):
                        self._file(task).unlink()
                    del self._stops[scenario]
                runs = saved["runs"] + [run for run in record["runs"] if run not in saved["runs"]]
                renewed = {key: record[key] for key in ("replications", "unresolved")}
                record = saved | renewed | {"runs": runs}
        self._write_record(record)
        (self.path / "chunks").mkdir(exist_ok=True)
        for draft in [*self.path.glob(".*.partial"), *self.path.glob("chunks/.*.partial")]:
            if re.fullmatch(r"\.[0-9a-f]{32}\.partial", draft.name):
                draft.unlink()
        return record


@contextmanager
def claimed(path: Path, outputs: tuple[str, ...]) -> Iterator[Folder]:
    """The study folder at ``path``, for this process alone. ``outputs`` will be written there."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Name a folder for the study.")
    # Looked for before the record, which another process would write first.
    present = [name for name in ("chunks", *outputs) if (path / name).exists()]
    if present and not (path / RECORD).exists() and not Folder(path).scenarios():
        raise InputError(
            f"{path} is not a study folder, and its {present[0]} would be overwritten. "
            "Choose a new or empty folder."
        )
    path.mkdir(parents=True, exist_ok=True)
    # The system drops the lock when its process dies, however it dies.
    lock = FileLock(path / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is running a study in {path}. Wait for it, or choose another folder."
        ) from None
    try:
        yield Folder(path)
    finally:
        lock.release()
