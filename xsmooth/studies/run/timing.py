"""How long an estimator takes, and on what."""

import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from xsmooth.inputs.numpy_code import OnNumpy
from xsmooth.own_code.calls import PerReplication
from xsmooth.own_code.estimate import OWN_CLOCK
from xsmooth.own_code.r.function import r_version
from xsmooth.studies.scoring.batch import Batch
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth_backends import Backend, load_backend


@cache
def _processor() -> str:
    with suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.processor() or platform.machine()


def machine(backend: Backend, estimator: Any) -> str:
    """The processor, and what the estimator ran on, which is not always the study's backend."""
    if version := r_version(estimator):
        return f"{_processor()}; R {version}"
    if isinstance(estimator, PerReplication | OnNumpy):
        backend = load_backend("numpy")
    return f"{_processor()}; {backend.name} {backend.version} on {backend.devices()[0]}"


class Stopwatch:
    """Times a fit after one that is not timed, which takes the imports and the compiling."""

    def __init__(self) -> None:
        self._warm: set[tuple[Any, ...]] = set()

    def timed(self, name: str, estimator: Any, batch: Batch) -> Evaluation:
        backend, rows = batch.backend, batch.rows
        single = isinstance(estimator, PerReplication)
        # Where kernels are compiled, any chunk's data may call for a new one.
        compiles = not single and (backend.compiles or backend.has_loops or backend.on_gpu)
        key = name, batch.scenario, 1 if single else rows
        if compiles or key not in self._warm:
            backend.synchronize(*_arrays(batch.afresh(key[2]).fits(estimator).at().values))
            self._warm.add(key)
        fresh = batch.afresh(rows)
        backend.synchronize(fresh.sample.x, fresh.sample.y, fresh.points)
        started = perf_counter()
        found = (fits := fresh.fits(estimator)).at()
        backend.synchronize(*_arrays(found.values))
        seconds = (perf_counter() - started) / rows
        evaluation = Evaluation(batch, fits, found)
        evaluation.seconds = found.extras.get(OWN_CLOCK, seconds)
        return evaluation


def _arrays(values: Any) -> list[Any]:
    return [] if values is None else [values]
