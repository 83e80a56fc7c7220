"""A study folder: its record, and chunks that are each written whole or not at all."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from xsmooth.atomic import write_text
from xsmooth.errors import InputError
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import Chunk, Key, Task
from xsmooth.studies.storage import chunk_files
from xsmooth.studies.storage.chunk_files import Entries, OtherChunks
from xsmooth.studies.storage.damage import DamagedRecord, damage
from xsmooth.studies.storage.formats import FORMAT, in_present_format
from xsmooth.studies.storage.store import Store

RECORD = "study.json"
#: The scenario, its replications, and the part. Format 1 numbers its scenarios, and has no parts.
_NAME = re.compile(r"([0-9a-f]+)-(\d+)-(\d+)(?:-(\d+))?")


def run_names(held: dict[str, Any]) -> dict[tuple[str, int], str]:
    """For each estimator and number of a run, the name under which results show it."""
    estimators, names = held["estimators"], {}
    for name, runs in estimators.items():
        for run in range(len(runs) - 1):
            label = f"{name} (run {run + 1})"
            while label in estimators:
                label += "'"
            names[name, run] = label
        names[name, len(runs) - 1] = name
    return names


@lru_cache(64)
def _shared(keys: frozenset[Key]) -> frozenset[Key]:
    """One set serves the many tasks that have the same keys."""
    return keys


class Folder(Store):
    """Its chunks can be used once it has a record to `use_record`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path.absolute()

    def files(self) -> list[re.Match[str]]:
        names = (_NAME.fullmatch(file.stem) for file in self.path.glob("chunks/*.npz"))
        return [name for name in names if name and (name[4] or name[1].isdigit())]

    def use_record(self, record: dict[str, Any]) -> None:
        self._held, self._names = record["held"], run_names(record["held"])
        self._stops.clear()
        self._keys: dict[Task, frozenset[Key]] = {}
        #: Each task's files by their part, which is -1 for format 1.
        self._parts: dict[Task, dict[int, Path]] = {}
        scenarios = {each.code: each for each in map(Scenario.read, record["held_scenarios"])}
        numbered = self._held.get("format_1", {}).get("scenarios", [])
        for name in self.files():
            if name[4] is None and int(name[1]) >= len(numbered):
                raise OtherChunks
            scenario = scenarios.get(name[1]) if name[4] else Scenario(*numbered[int(name[1])])
            if scenario:  # A running study may have added another since its record was read.
                task, file = Task(scenario, int(name[2]), int(name[3])), f"{name[0]}.npz"
                self._parts.setdefault(task, {})[int(name[4] or -1)] = self.path / "chunks" / file
                self._note(task)

    def _entries(self, task: Task) -> Entries:
        entries: Entries = {}
        for part, file in sorted(self._parts.get(task, {}).items()):
            if part < 0:
                grid = self._held["settings"]["grid"]
                entries |= chunk_files.read_format_1(file, self._held["format_1"], grid)
            else:
                entries |= chunk_files.read(file)
        return entries

    def load(self, task: Task) -> Chunk:
        return {
            Key(self._names[name, run], criterion): entry
            for (name, run, criterion), entry in self._entries(task).items()
            if (name, run) in self._names
        }

    def keys(self, task: Task) -> Collection[Key]:
        if task not in self._keys:
            self._keys[task] = _shared(frozenset(self.load(task)))
        return self._keys[task]

    def _filed(self, key: Key) -> tuple[str, int, str]:
        return key.estimator, len(self._held["estimators"][key.estimator]) - 1, key.criterion

    def save(self, task: Task, chunk: Chunk) -> None:
        keys = frozenset([*self.keys(task), *chunk])
        self._add(task, {self._filed(key): entry for key, entry in chunk.items()})
        self._keys[task] = _shared(keys)

    def _add(self, task: Task, entries: Entries) -> None:
        part = max(self._parts.get(task, ()), default=-1) + 1
        file = self.path / "chunks" / f"{task.scenario.code}-{task.start}-{task.stop}-{part}.npz"
        chunk_files.write(file, {"scenario": task.scenario.written(), "held": self._held}, entries)
        self._parts.setdefault(task, {})[part] = file
        self._note(task)

    def forget(self, task: Task, keys: Collection[Key]) -> None:
        """Write the task's other entries to a new file, and only then remove the old files."""
        old, dropped = list(self._parts[task]), set(map(self._filed, keys))
        if kept := {k: entry for k, entry in self._entries(task).items() if k not in dropped}:
            self._add(task, kept)
        for part in old:
            self._parts[task].pop(part).unlink()
        self._keys.pop(task, None)

    def record_from_chunks(self) -> dict[str, Any]:
        """What the chunks' own headers say of the record. Those of format 1 have none."""
        held: dict[str, Any] = {}
        scenarios = {}
        for name in (name for name in self.files() if name[4]):
            contents = chunk_files.read_contents(self.path / "chunks" / f"{name[0]}.npz")
            scenarios[name[1]] = contents["scenario"]
            held = max(held, contents["held"], key=lambda each: len(str(each)))  # It only grows.
        numbered = held.get("format_1", {}).get("scenarios", [])
        others = [each for each in scenarios.values() if each not in numbered]
        return {"held": held, "held_scenarios": numbered + others} if held else {}

    def read_record(self) -> dict[str, Any]:
        """In the present format."""
        path = self.path / RECORD
        if not path.is_file() and not self.files():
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
        return in_present_format(record)

    def set_record_aside(self) -> None:
        names = (self.path / f"study.damaged-{number}.json" for number in count(1))
        with suppress(FileNotFoundError):
            (self.path / RECORD).rename(next(name for name in names if not name.exists()))

    def write_record(self, record: dict[str, Any]) -> None:
        """It also clears away what a killed run left half written."""
        write_text(self.path / RECORD, json.dumps({"format": FORMAT} | record, indent=1))
        (self.path / "chunks").mkdir(exist_ok=True)
        for draft in [*self.path.glob(".*.partial"), *self.path.glob("chunks/.*.partial")]:
            if re.fullmatch(r"\.[0-9a-f]{32}\.partial", draft.name):
                draft.unlink()


@contextmanager
def locked_folder(path: Path, outputs: tuple[str, ...]) -> Iterator[Folder]:
    """The study folder at ``path``, for this process alone. ``outputs`` will be written there."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Name a folder for the study.")
    # Looked for before the record, which another process would write first.
    present = [name for name in ("chunks", *outputs) if (path / name).exists()]
    if present and not (path / RECORD).exists() and not Folder(path).files():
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
    except OSError as error:
        if path.absolute() not in Path(str(error.filename)).absolute().parents:
            raise
        raise OSError(
            error.errno,
            f"Cannot save {error.filename}: {error.strerror}. Finished chunks are safe; once that "
            "is put right, the same command resumes",
        ) from error
    finally:
        lock.release()
