"""What a GPU would launch, move and copy, as JSON: .ci/dry-cupy costs [JOB ...] [--lines N].

The counts are measured on CuPy with no driver. The time is a projection for an H100: each call
takes as long as the slowest of its bytes, its matrix product and its launches. Python's own
time is measured, and on a GPU would partly overlap that.
"""

import argparse
import gc
import json
import sys
from collections import Counter, defaultdict
from functools import partial
from math import prod
from pathlib import Path
from timeit import timeit
from unittest import mock

import numpy as np

import xsmooth as xs
from dry_cupy import driver, shadow
from xsmooth.studies.chunk import Task
from xsmooth.studies.engine import Engine
from xsmooth_backends import load_backend, register
from xsmooth_backends.cupy_backend import CupyBackend

BYTES_A_SECOND, FLOPS, SECONDS_A_LAUNCH = 3e12, 50e12, 10e-6
CARD = 78 * 2**30


def study_chunk(function, size=None):
    engine = Engine(xs.paper_study(10**6), "cupy")
    scenario = next(each for each in engine.scenarios if each.function == function)
    engine.run(Task(scenario, 0, 16))  # Prepares what all chunks share.
    return partial(engine.run, Task(scenario, 0, size or engine.chunk_size(scenario)))


def fits(bandwidth, size=10_000):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(size, 100))
    return partial(xs.smooth, x, np.sin(6 * x) + rng.normal(0, 0.2, x.shape), bandwidth=bandwidth)


JOBS = {f"study-{name}": partial(study_chunk, name) for name in ("m1", "m2", "m3", "m4")}
JOBS |= {name: partial(fits, name) for name in ("rsw", "auto", "adaptive")}


def _arrays(tree):
    if isinstance(tree, tuple | list):
        return [array for each in tree for array in _arrays(each)]
    return [tree.host] if isinstance(tree, shadow.Shadowed) else []


def _size(array):
    """Its bytes, with those that a broadcast repeats counted once."""
    return array.itemsize * prod(n for n, s in zip(array.shape, array.strides, strict=True) if s)


def _line():
    frame = sys._getframe()
    while frame.f_back and not (
        "/xsmooth/" in (name := frame.f_code.co_filename)
        and not any(each in name for each in ("/execution/", "/rows.py", "site-packages"))
    ):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def count(job):
    """A `Counter` for each line of the source."""
    lines, seen = defaultdict(Counter), Counter()

    def note(**amounts):
        copies = Counter(
            to_host=driver.copies_to_host.value, to_device=driver.copies_to_device.value
        )
        lines[_line()].update(Counter(amounts) + (copies - seen))
        seen.update(copies - seen)

    def watch(name, arguments, result, launches):
        read, written = _arrays(arguments), _arrays(result)
        sizes, out = [_size(each) for each in read], sum(map(_size, written))
        if name in ("gather", "take", "take_along_axis"):
            sizes[0] = min(sizes[0], out)
        moved = out + (0 if name.endswith("_like") else sum(sizes))
        flops = 2 * written[0].size * read[0].shape[-1] if name == "matmul" else 0
        seconds = max(moved / BYTES_A_SECOND, flops / FLOPS, launches * SECONDS_A_LAUNCH)
        note(launches=launches, gigabytes=moved / 1e9, milliseconds=1e3 * seconds)

    def to_host(self, array, copy=shadow.ShadowBackend.to_host):
        values = copy(self, array)
        note()
        return values

    with xs.use_backend("cupy"):
        run = job()
        note()
        lines.clear()
        shadow.watchers.append(watch)
        plain, shadow.ShadowBackend.to_host = shadow.ShadowBackend.to_host, to_host
        run()
        shadow.ShadowBackend.to_host = plain
        shadow.watchers.remove(watch)
    return lines


class _Replaying(CupyBackend):
    tape = iter(())

    def to_host(self, array):
        return next(self.tape).copy()


def python_time(job):
    """Milliseconds that the host takes to plan and queue the work, with a device that is instant.

    The real backend runs on the stub, and each copy to the host gets the values of a shadowed run.
    """
    copies, shadowed = [], load_backend("cupy")

    def record(self, array, copy=shadow.ShadowBackend.to_host):
        copies.append(copy(self, array))
        return copies[-1].copy()

    with mock.patch.object(shadow.ShadowBackend, "to_host", record), xs.use_backend("cupy"):
        run = job()
        preparing = len(copies)
        run()
    _Replaying.tape, times = iter(copies), []
    register(_Replaying())
    with xs.use_backend("cupy"):
        run = job()
        for _ in range(5):
            _Replaying.tape = iter(copies[preparing:])
            times.append(timeit(run, gc.enable, number=1))
    register(shadowed)
    return 1e3 * min(times)


def _rounded(counts):
    return {name: round(counts[name], 1) for name in sorted(counts)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--lines", type=int, default=0, help="also list the N costliest lines")
    options = parser.parse_args()
    driver.set_card(CARD)
    for name in options.jobs or JOBS:
        lines = count(JOBS[name])
        totals = sum(lines.values(), Counter(python_milliseconds=python_time(JOBS[name])))
        print(json.dumps({"job": name} | _rounded(totals)), flush=True)
        ranked = sorted(lines, key=lambda line: -lines[line]["milliseconds"])
        for rank, line in enumerate(ranked if options.lines else ()):
            if rank < options.lines or lines[line]["to_host"]:
                print(f"  {line:28}", _rounded(lines[line]))
