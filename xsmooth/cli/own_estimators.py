"""``--estimator mine.py:fit``: the one place where a command runs a user's code."""

import re
import runpy
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located, suggestion
from xsmooth.files.study_file import with_further
from xsmooth.method import Method
from xsmooth.own_code.calls import PerReplication, function_of
from xsmooth.own_code.r.function import from_r
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.run.replay import compare_chunks
from xsmooth.studies.scoring.chunk import FIT, Chunk, Key, Outcome, Task
from xsmooth.studies.study import Study
from xsmooth_backends import current_backend

_TRIAL_ROWS = 2


def loaded(arguments: list[str]) -> dict[str, Any]:
    estimators: dict[str, Any] = {}
    for argument in arguments:
        with located(f"--estimator {argument}"):
            name, found = _load(argument)
            estimators = with_further(
                estimators, found if isinstance(found, dict) else {name: found}
            )
    return estimators


def in_best_form(study: Study, own: Mapping[str, Any]) -> Study:
    forms = {name: _as_written(name, each, study) for name, each in own.items()}
    return replace(study, estimators={**study.estimators, **forms}) if own else study


def with_own(study: Study, arguments: list[str]) -> Study:
    own = loaded(arguments)
    return in_best_form(replace(study, estimators=with_further(study.estimators, own)), own)


def _load(argument: str) -> tuple[str, Any]:
    parts = re.fullmatch(r"(?:([^=/\\]+)=)?(.+\.(?:py|[Rr])):([\w.]+)", argument)
    if parts is None:
        raise InputError("give a file and a name in it, as in mine.py:fit or gam.R:fit.")
    if not (path := Path(parts[2])).is_file():
        raise InputError(f"there is no file {str(path)!r}.")
    if path.suffix != ".py":
        return parts[1] or parts[3], from_r(path, parts[3])
    sys.path.append(str(path.resolve().parent))  # So that it can import its neighbours.
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"the file raised {type(error).__name__}: {error}") from error
    if parts[3] not in names:
        raise InputError(f"the file does not define {parts[3]}.{suggestion(parts[3], names)}")
    found = names[parts[3]]
    if isinstance(found, type) and issubclass(found, Method):
        with suppress(TypeError):  # If it needs arguments, the study says to call it.
            found = found()
    return parts[1] or parts[3], found


def _as_written(name: str, estimator: Any, study: Study) -> Any:
    """A function gets batches if it then answers as for each data set, or works in no other way."""
    if isinstance(estimator, Method) or not function_of(estimator):
        return estimator
    single, key = PerReplication(estimator), Key(name, FIT)
    trials: list[Chunk | None] = []
    for form in single, estimator:
        engine = Engine(replace(study, estimators={name: form}), current_backend().name)
        task = Task(min(engine.scenarios, key=lambda each: each.n), 0, _TRIAL_ROWS)
        trials.append(None)
        with suppress(InputError):
            found = engine.run(task, [key])
            trials[-1] = None if np.all(found[key].values[1] == Outcome.FAILED) else found
    one_by_one, batch = trials
    if batch is None or (
        one_by_one and compare_chunks(engine, task, one_by_one, batch, failures=True)
    ):
        return single
    return estimator
