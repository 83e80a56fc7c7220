"""Estimators and criteria are known by their results: some saved ones are computed again."""

from collections.abc import Iterator

import numpy as np

from xsmooth.errors import InputError
from xsmooth.studies.chunk import Chunk, Task
from xsmooth.studies.engine import Engine, is_built_in
from xsmooth.studies.record import LARGEST_REHEARSAL, changed, differ, unrepeatable
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.store import Folder

#: So many saved replications of each scenario are computed again before a run resumes.
REPLAYED = 32
_REPEATED = 3
#: Errors below this share of the truth's size are rounding, which no two backends repeat.
_EXACT = 1e-11


def _differences(engine: Engine, task: Task, old: Chunk, new: Chunk, failures: bool) -> np.ndarray:
    """``(estimators, criteria + 1)``: where the scores differ; last, the curves or bandwidths."""
    found = differ(old.scores, new.scores, failures=failures)
    same_rows = np.all(old.outcomes == new.outcomes, axis=1)
    curves = differ(old.sums[:, 1], new.sums[:, 1]) | differ(old.sums[:, 0], new.sums[:, 0])
    found[:, -1] |= np.where(same_rows, curves, failures)
    with engine.backend.scope():
        truth = engine.backend.to_host(
            engine.target(engine.scenarios[task.scenario].function).truth
        )
    errors = np.sqrt(np.maximum(old.sums, new.sums)[:, 1].max(axis=1) / (task.stop - task.start))
    built_in = ~_own_scores(engine)
    return found & ~((same_rows & (errors <= _EXACT * np.abs(truth).max()))[:, None] & built_in)


def _own_scores(engine: Engine) -> np.ndarray:
    """Laid out as `_differences`: where users' code takes part."""
    estimators = np.array([not is_built_in(each) for each in engine.study.estimators.values()])
    criteria = np.array(
        [*(not is_built_in(each) for each in engine.study.criteria.values()), False]
    )
    return estimators[:, None] | criteria


def _culprit(engine: Engine, differences: np.ndarray) -> tuple[str, object]:
    """The place in the study, and the estimator or criterion there."""
    curves = differences[:, -1]
    part, index = ("estimators", curves) if curves.any() else ("criteria", differences.any(axis=0))
    name, culprit = list(getattr(engine.study, part).items())[index.argmax()]
    return f"{part}[{name!r}]", culprit


def _refusal(engine: Engine, folder: Folder, scenario: Scenario, found: np.ndarray) -> InputError:
    place, culprit = _culprit(engine, found)
    what = f"{place} now gives other values for {scenario}"
    if not is_built_in(culprit):
        return InputError(changed(folder.path, what))
    return InputError(
        f"Cannot add to {folder.path}: {what}. It is built in, so this xsmooth computes it "
        "differently from the one that saved the folder, and the means would mix two algorithms. "
        "Run the study in a new folder. The saved results are untouched: open_result reads them."
    )


def check_repeatable(engine: Engine) -> None:
    """Refuse, before anything is saved, code that `check_saved` would always take for changed."""
    largest = max(min(engine.study.n), LARGEST_REHEARSAL)
    by_size = {each.n: index for index, each in enumerate(engine.scenarios) if each.n <= largest}
    for task in (Task(index, 0, _REPEATED) for index in by_size.values()):
        found = _differences(engine, task, engine.run(task), engine.run(task), failures=False)
        if (found := found & _own_scores(engine)).any():
            raise InputError(unrepeatable(_culprit(engine, found)[0]))


def _replayed(engine: Engine, folder: Folder, index: int) -> Iterator[tuple[Task, Chunk, Chunk]]:
    """A scenario's first chunks, as saved and as computed now."""
    replayed = 0
    for task in folder.tasks(index):
        if replayed < REPLAYED:
            yield task, folder.load(task), engine.run(task)
            replayed += task.stop - task.start


def gives_saved(engine: Engine, folder: Folder) -> bool:
    """Whether the folder's chunks are this study's, judged without its record."""
    saved = folder.scenarios()
    return saved[-1] < len(engine.scenarios) and all(
        (old.scores.shape, old.sums.shape) == (new.scores.shape, new.sums.shape)
        and not _differences(engine, task, old, new, failures=True).any()
        for index in saved
        for task, old, new in _replayed(engine, folder, index)
    )


def check_saved(engine: Engine, folder: Folder, adding: bool) -> list[int]:
    """Refuse a part that no longer gives the saved results, unless it never gave any.

    A changed built-in part does harm only in ``adding`` replications; users' changed code would
    also be credited with the old scores. Returns the scenarios in which a part that always failed
    was repaired, which must be computed anew.
    """
    if not (adding or engine.has_own_code):
        return []
    own, repaired, refusals = _own_scores(engine), [], []
    for index, scenario in enumerate(engine.scenarios):
        tasks = folder.tasks(index)
        found, other_errors = np.zeros_like(own), np.zeros(len(own), bool)
        for task, old, new in _replayed(engine, folder, index):
            found |= _differences(engine, task, old, new, failures=True)
            other_errors |= old.messages != new.messages
        if not (found.any() or other_errors.any()):
            continue
        scored = np.any([~np.isnan(folder.load(task).scores).all(axis=2) for task in tasks], axis=0)
        scored[:, -1] = scored.any(axis=1)
        # A user's criterion is not to blame where a built-in estimator's curves changed.
        blamed = own & ~(found & ~own)[:, -1:]
        if (found & scored & blamed).any():
            raise _refusal(engine, folder, scenario, found & scored & blamed)
        if (found & scored).any():
            refusals.append(_refusal(engine, folder, scenario, found & scored))
        # Code that now fails for another reason must not be reported with the old one.
        if (found & ~scored).any() or (other_errors & ~scored.all(axis=1)).any():
            repaired.append(index)
    if refusals and (adding or repaired):
        raise refusals[0]
    return repaired
