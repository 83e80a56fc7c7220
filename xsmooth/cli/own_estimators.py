"""``--estimator mine.py:fit``: the one place where a command runs a user's code."""

import re
import runpy
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located, suggestion
from xsmooth.inputs.sample import Sample
from xsmooth.method import Method
from xsmooth.studies.scoring.fits import Fits, PerReplication
from xsmooth.studies.study import Study
from xsmooth_backends import current_backend


def with_own(study: Study, arguments: list[str]) -> Study:
    estimators = dict(study.estimators)
    for argument in arguments:
        with located(f"--estimator {argument}"):
            name, found = _load(argument)
            entries = found if isinstance(found, dict) else {name: found}
            if taken := [each for each in entries if each in estimators]:
                raise InputError(f"the name {taken[0]!r} is taken. Put another in front, as NAME=.")
        estimators |= {name: _as_written(each, study) for name, each in entries.items()}
    return replace(study, estimators=estimators)


def _load(argument: str) -> tuple[str, Any]:
    parts = re.fullmatch(r"(?:([^=/\\]+)=)?(.+\.py):(\w+)", argument)
    if parts is None:
        raise InputError("give a Python file and a name in it, as in mine.py:fit.")
    if not (path := Path(parts[2])).is_file():
        raise InputError(f"there is no file {str(path)!r}.")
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


def _as_written(estimator: Any, study: Study) -> Any:
    """A plain function gets one data set at a time, unless it works only on a batch."""
    if isinstance(estimator, Method | type) or not callable(estimator):
        return estimator
    backend, levels = current_backend(), min(study.scenarios, key=lambda each: each.n)._asdict()
    arrays = *study.draw(0, **levels), study.test_points(0, **levels)[0]
    with backend.scope():
        x, y, at = (backend.to_device(each[None]) for each in arrays)
        for form in PerReplication(estimator), estimator:
            with suppress(InputError):
                if not Fits(form, Sample(x, y), at, np.random.default_rng).curves().message:
                    return form
    return PerReplication(estimator)
