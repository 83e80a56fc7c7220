"""Estimators and criteria are known by their results: some saved ones are computed again."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xsmooth.studies.crossing import parameters_of_code
from xsmooth.studies.data.parameters import parameters_of_data
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.record import differ
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import FIT, PROBE, UNSCORED, Chunk, Entry, Key, Outcome, Task
from xsmooth.studies.scoring.criteria import OF_LIMITS, Kind, kind_of
from xsmooth.studies.storage.description import is_built_in
from xsmooth.studies.storage.store import Store

#: So many saved replications of each scenario are computed again before a run resumes.
REPLAYED = 32
#: Of an estimator that gets no new scores, only one in so many, and at least one.
_SPARED = 20
#: Errors below this share of the truth's size are rounding, which no two backends repeat.
_EXACT = 1e-11


class Cause(NamedTuple):
    part: str
    name: str
    built_in: bool

    @property
    def place(self) -> str:
        return f"{self.part}[{self.name!r}]"


class Change(NamedTuple):
    scenario: Scenario
    key: Key
    cause: Cause
    #: Whether the folder has any score for the key there. If not, the code never worked.
    had_scores: bool


def _fits_differ(old: Entry, new: Entry, failures: bool) -> bool:
    # An earlier format has no probes.
    names = {*old.names, *new.names} - (set() if PROBE in old.names else {PROBE})
    if any(differ(old.extra(e), new.extra(e), failures=failures) for e in ["bandwidth", *names]):
        return True
    if not np.array_equal(old.values[1], new.values[1]):
        return failures
    return bool(old.sums.size) and differ(old.sums[:2], new.sums[:2])


def _cause(engine: Engine, key: Key, fit_differs: bool) -> Cause:
    criterion, estimator = engine.scorers.get(key.criterion), engine.study.estimators[key.estimator]
    # These criteria judge parts of a fit that are not saved.
    of_fit = fit_differs or criterion is None or kind_of(criterion) in (Kind.DATA, *OF_LIMITS)
    if of_fit or (kind_of(criterion) and not is_built_in(estimator)):
        return Cause("estimators", key.estimator, is_built_in(estimator))
    return Cause("criteria", key.criterion, is_built_in(criterion))


def compare_chunks(
    engine: Engine, task: Task, old: Chunk, new: Chunk, *, failures: bool
) -> dict[Key, Cause]:
    """The entries of ``new`` that differ from those in ``old``, and who is to blame."""

    def is_rounding(fit: Key) -> bool:
        if fit not in new or not np.array_equal(old[fit].values[1], new[fit].values[1]):
            return False
        if not (old[fit].sums.size and new[fit].sums.size):
            return False
        squares = max(old[fit].sums[1].max(), new[fit].sums[1].max()) / task.size
        return bool(np.sqrt(squares) <= _EXACT * engine.truth_size(task.scenario))

    found: dict[Key, Cause] = {}
    for key, entry in new.items():
        fit = Key(key.estimator, FIT)
        if key == fit:
            differs = _fits_differ(old[key], entry, failures)
        else:
            # Earlier formats left a failed fit unscored where it had nothing to judge.
            values = (np.where(e.values == UNSCORED, np.nan, e.values) for e in (old[key], entry))
            differs = differ(*values, failures=failures)
        if differs:
            found[key] = _cause(engine, key, fit in found)
    return {
        key: cause
        for key, cause in found.items()
        if not (cause.built_in and is_rounding(Key(key.estimator, FIT)))
    }


def _has_scores(key: Key, entry: Entry) -> bool:
    fitted = key.criterion == FIT
    return bool(np.any(entry.values[1] != Outcome.FAILED if fitted else np.isfinite(entry.values)))


def _dropped_scenarios(engine: Engine, store: Store, keys: list[Key]) -> list[Scenario]:
    """For keys saved in none of the study's scenarios: dropped ones that it can still draw."""

    def saved_in(scenario: Scenario) -> set[Key]:
        return {key for task in store.tasks(scenario) for key in store.keys(task)}

    study, found = engine.study, []
    unseen = set(keys).difference(*map(saved_in, engine.scenarios))
    for each in store.scenarios():
        can_draw = each.data in study.folded or (
            each.function in (study.functions or ())
            and each.design in study.design
            and each.response in study.response
            and each.noise in [None, *(study.noise or ())]
            and bool(each.p) == study.multivariate
        )
        can_draw = can_draw and parameters_of_data(study, each) <= dict(each.parameters).keys()
        if can_draw and unseen & (held := saved_in(each)):
            found.append(each)
            unseen -= held
    return found


def _first_rows(chunk: Chunk, count: int) -> Chunk:
    """Without the sums, which are over all its rows."""
    return {k: e._replace(values=e.values[:, :count], sums=e.sums[:0]) for k, e in chunk.items()}


def _replayed(
    engine: Engine, store: Store, scenario: Scenario, keys: list[Key], count: int | None
) -> Iterator[tuple[Task, Chunk, Chunk]]:
    """Tasks with their saved and their new entries: whole ones, or just ``count`` rows."""
    replayed = Counter[Key]()
    for task in store.tasks(scenario):
        due = [
            key for key in keys if replayed[key] < (count or REPLAYED) and key in store.keys(task)
        ]
        replayed.update(dict.fromkeys(due, task.size))
        if due and count and count < task.size:
            few, old = task._replace(stop=task.start + count), _first_rows(store.load(task), count)
            # A function of batches may depend on their size, so only a whole one can convict it.
            new = engine.run(few, due)
            suspects = {
                key.estimator for key in compare_chunks(engine, few, old, new, failures=True)
            }
            suspects |= {
                k.estimator for k, e in new.items() if e.message not in ("", old[k].message)
            }
            due = [key for key in due if key.estimator in suspects]
        if due:
            yield task, store.load(task), engine.run(task, due)


def changes(
    engine: Engine, store: Store, estimators: Collection[str], spared: Collection[str] = ()
) -> Iterator[Change]:
    """Where those estimators no longer give their saved results. Times take no part."""
    keys = [k for k in engine.keys if k.estimator in estimators and k.criterion not in engine.times]
    for scenario in engine.scenarios + _dropped_scenarios(engine, store, keys):
        tasks, few = store.tasks(scenario), engine.study.replications_of(scenario) // _SPARED
        found: dict[Key, Cause] = {}
        other_errors = set()
        for count in None, min(max(few, 1), REPLAYED):
            own = [key for key in keys if (key.estimator in spared) == bool(count)]
            for task, old, new in _replayed(engine, store, scenario, own, count):
                due = list(new)
                differing = compare_chunks(engine, task, old, new, failures=True)
                if any(isinstance(engine.estimators[key.estimator], Oracle) for key in differing):
                    # Of two candidates that tie within the accuracy of a fit, either is right.
                    new = engine.run(task, due, fit_by_fit=True)
                    again = compare_chunks(engine, task, old, new, failures=True)
                    differing = {key: cause for key, cause in differing.items() if key in again}
                found |= differing
                other_errors |= {key for key in due if old[key].message != new[key].message}
        if not (found or other_errors):
            continue
        scored = {k for task in tasks for k, e in store.load(task).items() if _has_scores(k, e)}
        # Code that now fails for another reason must not be reported with the old one.
        for key in (key for key in keys if key in found or key in other_errors - scored):
            yield Change(scenario, key, found.get(key) or _cause(engine, key, False), key in scored)


def no_longer_failing(engine: Engine, store: Store) -> list[str]:
    """Users' estimators that now fit the first replication in which they are saved as failed."""
    own = [Key(name, FIT) for name, each in engine.estimators.items() if not is_built_in(each)]
    firsts: dict[Key, Task] = {}
    for task in (task for each in engine.scenarios for task in store.tasks(each)):
        due = [key for key in own if key not in firsts and key in store.keys(task)]
        chunk = store.load(task) if due else {}
        for key in due:
            if (failed := chunk[key].values[1] == Outcome.FAILED).any():
                first = task.start + int(failed.argmax())
                firsts[key] = Task(task.scenario, first, first + 1)
    again = {key: engine.run(firsts[key], [key])[key] for key in own if key in firsts}
    return [key.estimator for key, entry in again.items() if _has_scores(key, entry)]


def run_reusing(engine: Engine, store: Store, task: Task, keys: Sequence[Key]) -> Chunk:
    """`Engine.run`, except for an estimator that has the same scores under other parameters."""
    study, scenario, chunk = engine.study, task.scenario, dict[Key, Entry]()
    for name in dict.fromkeys(key.estimator for key in keys if scenario.parameters):
        used = parameters_of_data(study, scenario) | parameters_of_code(study, [name])
        own, same = [key for key in keys if key.estimator == name], scenario.with_only(used)
        twins = (task._replace(scenario=e) for e in store.scenarios() if e.with_only(used) == same)
        if twin := next((each for each in twins if set(own) <= set(store.keys(each))), None):
            old, first = store.load(twin), task._replace(stop=task.start + 1)
            new = engine.run(first, [key for key in own if key.criterion not in engine.times])
            if not compare_chunks(engine, first, _first_rows(old, 1), new, failures=True):
                chunk |= {key: old[key] for key in own}
    rest = [key for key in keys if key not in chunk]
    return chunk | engine.run(task, rest) if rest else chunk
