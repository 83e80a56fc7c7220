"""How long an estimator takes, and on what."""

import platform
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from xsmooth.inputs.sample import Sample
from xsmooth.studies.scoring.evaluation import Evaluation, ReplicationBatch
from xsmooth.studies.scoring.fits import PerReplication, rows_of
from xsmooth_backends import Backend


@cache
def machine(backend: Backend) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{processor}; {backend.name} {backend.version} on {backend.devices()[0]}"


def _unprepared(batch: ReplicationBatch, rows: int) -> ReplicationBatch:
    """Its first rows, without what other estimators have worked out about the sample."""
    arrays = batch.sample.x, batch.sample.y, batch.points
    x, y, points = (rows_of(each, slice(0, rows)) for each in arrays)
    return replace(batch, sample=Sample(x, y), points=points)


class Stopwatch:
    """Times a fit after one that is not timed, which takes the imports and the compiling."""

    def __init__(self) -> None:
        self._warm: set[tuple[Any, ...]] = set()

    def timed(self, estimator: Any, batch: ReplicationBatch) -> Evaluation:
        backend, rows = batch.source.backend, batch.sample.y.shape[0]
        few = 1 if isinstance(estimator, PerReplication) else rows
        # Where kernels are compiled, any chunk's data may call for a new one.
        key = id(estimator), batch.source.scenario, few
        if backend.compiles or backend.has_loops or backend.on_gpu or key not in self._warm:
            backend.synchronize(_unprepared(batch, few).fit(estimator)[1].values)
            self._warm.add(key)
        fresh = _unprepared(batch, rows)
        backend.synchronize(fresh.sample.x, fresh.sample.y, fresh.points)
        started = perf_counter()
        fits, found = fresh.fit(estimator)
        backend.synchronize(found.values)
        return Evaluation(batch, fits, found, (perf_counter() - started) / rows)
