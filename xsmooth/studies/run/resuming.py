"""Taking a study into a folder that already holds results.

A record's ``held`` only grows: it has the words for every part that the folder was ever given, and
for an estimator those of each of its runs.
"""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from xsmooth.errors import InputError
from xsmooth.own_code.calls import PerReplication
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.record import criterion_place, differ
from xsmooth.studies.run.replay import Change, changes, no_longer_failing
from xsmooth.studies.scoring.chunk import FIT, Key
from xsmooth.studies.storage.chunk_files import OtherChunks
from xsmooth.studies.storage.damage import DamagedRecord
from xsmooth.studies.storage.description import PARTS, SETTINGS, is_built_in
from xsmooth.studies.storage.folder import RECORD, Folder
from xsmooth.studies.storage.formats import as_first_record

Record = dict[str, Any]


class StudyChanged(InputError):
    """The study contradicts what the folder holds."""


def _remedy(part: str, name: str) -> str:
    if part == "estimators":
        return (
            f"To run it again and keep its old scores, pass rerun=[{name!r}], or --rerun with its "
            "name. Or give it another name, or undo the change."
        )
    return f"Undo the change, or {'give it another name' if part else 'choose another folder'}."


def _changed(folder: Folder, what: str, part: str = "", name: str = "") -> StudyChanged:
    return StudyChanged(f"{folder.path} holds a different study: {what}. {_remedy(part, name)}")


def _merged_record(folder: Folder, saved: Record, now: Record, rerun: Collection[str]) -> Record:
    """The record of ``now`` in that folder, in which the estimators to ``rerun`` start afresh."""
    held, study = {"data": {}, "folds": {}, "at": []} | deepcopy(saved["held"]), now["study"]
    for key in SETTINGS:
        if held["settings"][key] != study[key]:
            raise _changed(folder, f"{key} was {held['settings'][key]} and is now {study[key]}")
    for name, words in study["estimators"].items():
        if name in rerun or name not in held["estimators"]:
            held["estimators"].setdefault(name, []).append(words)
    for part in PARTS:
        for name, words in study[part].items():
            known = held[part].setdefault(name, words)
            if (old := known[-1] if part == "estimators" else known) != words:
                raise _changed(folder, f"{part}[{name!r}] was {old} and is now {words}", part, name)
    held["folds"] |= now["folds"]
    held["at"] += [x for x in study["at"] if x not in held["at"]]
    for place, values in now["probes"].items():
        if differ(saved["probes"].get(place, values), values):
            raise _changed(folder, f"{place} now gives other values on a fixed probe", "functions")
    lists = {"runs": now["runs"], "held_scenarios": now["scenarios"], "rerunning": list(rerun)}
    return (
        now
        | {"held": held, "folds": held["folds"], "probes": now["probes"] | saved["probes"]}
        | {key: saved[key] | now[key] for key in ("truths", "titles")}
        | {
            "best": {k: e for k, e in saved["best"].items() if k not in study["criteria"]}
            | now["best"]
        }
        | {key: saved[key] + [e for e in new if e not in saved[key]] for key, new in lists.items()}
    )


def _rebuilt_record(engine: Engine, folder: Folder, now: Record, damage: DamagedRecord) -> Record:
    """The record as the chunks tell it, if this study gives them."""
    problem = f"{folder.path / RECORD} is damaged, or is not xsmooth's: {damage.what}."
    if not folder.files():
        raise InputError(f"{problem} Choose another folder.") from None
    from_chunks = folder.record_from_chunks()
    saved = as_first_record(now, of_format_1=not from_chunks) | from_chunks
    try:
        folder.use_record(_merged_record(folder, saved, now, ()))
        shared = (folder.keys(task) for each in engine.scenarios for task in folder.tasks(each))
        compared = any(map(set(engine.keys).intersection, shared))
        if compared and next(changes(engine, folder, engine.estimators), None) is None:
            return saved
    except (StudyChanged, OtherChunks):
        pass
    raise InputError(
        f"{problem} This study does not give the saved chunks, which are untouched. "
        "Run the study that made them, to write it anew."
    ) from None


def _is_being_rerun(engine: Engine, folder: Folder, saved: Record, now: Record, name: str) -> bool:
    """Whether the estimator is already being run again, in the form that it has now."""
    if name not in saved["rerunning"]:
        return False
    if saved["held"]["estimators"][name][-1] != now["study"]["estimators"][name]:
        return False
    folder.use_record(saved)
    return next(changes(engine, folder, [name]), None) is None


def _refusal(folder: Folder, change: Change) -> StudyChanged:
    cause, estimator = change.cause, change.key.estimator
    what = f"{cause.place} now gives other values for {change.scenario}"
    if not cause.built_in:
        if cause.part == "criteria":
            what += f" and {estimator!r}; if that is what changed, rerun it"
        return _changed(folder, what, cause.part, cause.name)
    return StudyChanged(
        f"Cannot add to {folder.path}: {what}. It is built in, so this xsmooth computes it "
        "differently from the one that saved the folder, and the means would mix two algorithms. "
        f"Pass rerun=[{estimator!r}], or --rerun with that name, or use a new folder. The saved "
        "results are untouched: open_result reads them."
    )


def _check_saved(engine: Engine, folder: Folder, probed: Collection[str]) -> None:
    """Refuse a part that no longer gives its saved results, or forget them if they all failed.

    A changed built-in part does harm only where it gets new scores; users' changed code would
    also be credited with the old ones.
    """
    study = engine.study
    jobs = folder.missing(engine.planned, engine.keys)
    missing = {key for _, keys in jobs for key in keys}
    if not (missing or engine.has_own_code):
        return
    # The benchmark's peers are slow, and the record has their libraries' versions.
    peers = {
        n for n, e in study.estimators.items() if isinstance(e, PerReplication) and is_built_in(e)
    }
    growing = {key.estimator for key in missing}
    spared = set(study.estimators) - growing
    own = (name for name, each in engine.scorers.items() if callable(each))
    if any(criterion_place(name, engine.scenarios[0]) not in probed for name in own):
        spared = set()  # Such a criterion is known only by their scores.
    found = list(changes(engine, folder, set(study.estimators) - peers | growing, spared))
    corrected = [change for change in found if not change.had_scores]
    missing |= {change.key for change in corrected}
    added = {("estimators", key.estimator) for key in missing}
    added |= {("criteria", key.criterion) for key in missing}
    for change in sorted(found, key=lambda change: change.cause.built_in):
        if change.had_scores and (not change.cause.built_in or change.cause[:2] in added):
            raise _refusal(folder, change)
    for scenario in dict.fromkeys(change.scenario for change in corrected):
        keys = {change.key for change in corrected if change.scenario == scenario}
        # The first go last, as they show that the rest are outdated.
        for task in reversed(folder.tasks(scenario)):
            folder.forget(task, [k for k in folder.keys(task) if {k, Key(k[0], FIT)} & keys])


def resume(
    engine: Engine, folder: Folder, now: Record, rerun: Collection[str]
) -> tuple[Record, list[str]]:
    """Make the study the folder's own, or refuse it. Returns the record, and any remarks."""
    saved, remarks, has_chunks = as_first_record(now), [], bool(folder.files())
    probed = set[str]()
    if has_chunks or (folder.path / RECORD).exists():
        try:
            found = folder.read_record()
            saved, probed = found if has_chunks else saved, found["probes"].keys() & now["probes"]
        except DamagedRecord as damage:
            saved = _rebuilt_record(engine, folder, now, damage)
            folder.set_record_aside()
            remarks.append(
                f"{RECORD} was damaged: {damage.what}. This study gives the saved chunks, so they "
                "were kept, and it was written anew."
            )
    known = [name for name in rerun if name in saved["held"]["estimators"] and has_chunks]
    afresh = [name for name in known if not _is_being_rerun(engine, folder, saved, now, name)]
    record = _merged_record(folder, saved, now, afresh)
    folder.use_record(record)
    _check_saved(engine, folder, probed)
    folder.write_record(record)
    # A failure may be chance, such as a full memory, so this is no ground for a refusal.
    remarks += [
        f"{name} no longer fails where it did, but these are its saved scores. If you have "
        f"corrected it, pass rerun=[{name!r}], or --rerun with its name."
        for name in no_longer_failing(engine, folder)
    ]
    return record, remarks
