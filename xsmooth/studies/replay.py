"""Users' estimators and criteria are known by their results: some are computed again."""

import numpy as np

from xsmooth.errors import InputError
from xsmooth.studies.chunk import Chunk, Task
from xsmooth.studies.engine import Engine, is_built_in
from xsmooth.studies.record import LARGEST_REHEARSAL, changed, differ, unrepeatable
from xsmooth.studies.store import Folder

#: So many saved replications of each scenario are computed again before a run resumes.
REPLAYED = 32
_REPEATED = 3


def _differences(engine: Engine, old: Chunk, new: Chunk, *, failures: bool) -> np.ndarray:
    """``(estimators, criteria + 1)``: where own code gave other scores; last, other curves."""
    study = engine.study
    scores = differ(old.scores, new.scores, failures=failures)
    same_rows = np.all(old.outcomes == new.outcomes, axis=1)
    curves = differ(old.sums[:, 1], new.sums[:, 1]) | differ(old.sums[:, 0], new.sums[:, 0])
    scores[:, -1] |= np.where(same_rows, curves, failures)
    estimators = np.array([not is_built_in(each) for each in study.estimators.values()])
    criteria = np.array([*(not is_built_in(each) for each in study.criteria.values()), False])
    return scores & (estimators[:, None] | criteria)


def _culprit(engine: Engine, differences: np.ndarray) -> str:
    if (curves := differences[:, -1]).any():
        return f"estimators[{list(engine.study.estimators)[curves.argmax()]!r}]"
    return f"criteria[{list(engine.study.criteria)[differences.any(axis=0).argmax()]!r}]"


def check_repeatable(engine: Engine) -> None:
    """Refuse, before anything is saved, code that `check_saved` would always take for changed."""
    largest = max(min(engine.study.n), LARGEST_REHEARSAL)
    by_size = {each.n: index for index, each in enumerate(engine.scenarios) if each.n <= largest}
    for index in by_size.values():
        first, second = (engine.run(Task(index, 0, _REPEATED)) for _ in range(2))
        if (found := _differences(engine, first, second, failures=False)).any():
            raise InputError(unrepeatable(_culprit(engine, found)))


def check_saved(engine: Engine, folder: Folder) -> list[int]:
    """Refuse code that no longer gives the saved results, unless it never gave any.

    Returns the scenarios in which such code was repaired, which must be computed anew.
    """
    if not engine.has_own_code:
        return []
    repaired = []
    for index, scenario in enumerate(engine.scenarios):
        tasks, replayed = folder.tasks(index), 0
        found = np.zeros((len(engine.study.estimators), len(engine.study.criteria) + 1), bool)
        other_errors = np.zeros(len(found), bool)
        for task in tasks:
            if replayed < REPLAYED:
                old, new = folder.load(task), engine.run(task)
                found |= _differences(engine, old, new, failures=True)
                other_errors |= old.messages != new.messages
                replayed += task.stop - task.start
        if not (found.any() or other_errors.any()):
            continue
        scored = np.any([~np.isnan(folder.load(task).scores).all(axis=2) for task in tasks], axis=0)
        scored[:, -1] = scored.any(axis=1)
        if (found & scored).any():
            what = f"{_culprit(engine, found & scored)} now gives other values for {scenario}"
            raise InputError(changed(folder.path, what))
        # Code that now fails for another reason must not be reported with the old one.
        if found.any() or (other_errors & ~scored.all(axis=1)).any():
            repaired.append(index)
    return repaired
