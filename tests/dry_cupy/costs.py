"""What a GPU would launch, move and copy, as JSON: .ci/dry-cupy costs [JOB ...] [--lines N].

The counts are measured on CuPy with no driver. The time is a projection for an H100: each call
takes as long as the slowest of its bytes, its matrix product and its launches. A call with fewer
thread blocks than the card has processors gets that share of its speed, and a loop on the host
pays for each launch. Python's own time is measured, and on a GPU would partly overlap that.
So is NVRTC's, for the kernels that a first call compiles.
"""

import argparse
import gc
import json
import subprocess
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
from xsmooth.studies.paper import diagnosis_studies
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scoring.chunk import Task
from xsmooth_backends import load_backend, register
from xsmooth_backends.cupy_backend import CupyBackend
from xsmooth_backends.fusion.launches import plan_of

BYTES_A_SECOND, FLOPS, SECONDS_A_LAUNCH = 3e12, 50e12, 10e-6
CARD, PROCESSORS = 78 * 2**30, 132
#: CuPy gives each result of these to one thread block at most.
REDUCTIONS = {"sum", "min", "max", "any", "all", "mean", "argmin", "argmax", "vecdot"}


def study_chunk(function, size=None):
    engine = Engine(xs.paper_study(10**6), "cupy")
    scenario = next(each for each in engine.scenarios if each.function == function)
    engine.run(Task(scenario, 0, 16))  # Prepares what all chunks share.
    return partial(engine.run, Task(scenario, 0, size or engine.chunk_size(scenario)))


def fits(bandwidth, size=10_000):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(size, 100))
    return partial(xs.smooth, x, np.sin(6 * x) + rng.normal(0, 0.2, x.shape), bandwidth=bandwidth)


def one_curve(size, **options):
    x, noise = np.random.default_rng(0).uniform(size=(2, size))
    return lambda: xs.smooth(x, np.sin(6 * x) + noise, **options).interval()


def lines_of_a_batch(size=4096):
    table = np.random.default_rng(0).normal(size=(size, 100, 6))
    return partial(xs.linear_regression, table[..., 1:], table[..., 0])


def reproduce():
    study = xs.paper_study()
    return lambda: [xs.simulate(each) for each in (study, *diagnosis_studies(study))]


JOBS = {f"study-{name}": partial(study_chunk, name) for name in ("m1", "m2", "m3", "m4")}
JOBS |= {name: partial(fits, name) for name in ("rsw", "auto", "adaptive")}
JOBS |= {"curve": partial(one_curve, size=200), "reproduce": reproduce, "linear": lines_of_a_batch}
JOBS |= {"long": partial(one_curve, size=2**22, bandwidth=0.01)}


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
        blocks = written[0].size if name in REDUCTIONS else PROCESSORS
        if name == "launch":
            blocks = plan_of(arguments[0], shadow.on_card(arguments[1])).blocks
        busy = max(moved / BYTES_A_SECOND, flops / FLOPS) * max(PROCESSORS / blocks, 1)
        seconds = max(busy, launches * SECONDS_A_LAUNCH)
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


def report(name, most_lines):
    driver.set_card(CARD)
    lines, compilers = count(JOBS[name]), list(driver.compilers.values())
    totals = sum(lines.values(), Counter(python_milliseconds=python_time(JOBS[name])))
    totals |= Counter(kernels=len(compilers))
    totals |= Counter(nvrtc_seconds=sum(timeit(each, number=1) for each in compilers))
    print(json.dumps({"job": name} | _rounded(totals)), flush=True)
    ranked = sorted(lines, key=lambda line: -lines[line]["milliseconds"])
    for rank, line in enumerate(ranked if most_lines else ()):
        if rank < most_lines or lines[line]["to_host"]:
            print(f"  {line:28}", _rounded(lines[line]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--lines", type=int, default=0, help="also list the N costliest lines")
    options = parser.parse_args()
    if len(options.jobs) == 1:
        report(options.jobs[0], options.lines)
    else:  # Each in a process that has compiled nothing.
        for name in options.jobs or JOBS:
            command = [sys.executable, "-P", "-m", __spec__.name, name, f"--lines={options.lines}"]
            subprocess.run(command, check=True)
