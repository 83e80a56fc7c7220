"""What the races share. A contestant is what it needs, and a call for its time and result."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

import xsmooth as xs

CURVES = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "sharp": lambda x: 3 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.15)),
}
#: Quick work is repeated for about this many seconds.
PATIENCE = 0.2


def timed(work, scale=1):
    """``scale`` says how many times as large the whole job is as this part of it."""
    best, spent = np.inf, 0
    while spent < PATIENCE:
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        best, spent = min(best, seconds), spent + seconds
    return best * scale, result


class Track(NamedTuple):
    turns: int
    backends: list[str]
    threads: list[int]

    def ours(self, run, label=""):
        """``run`` as a contestant on each backend, with each number of threads."""

        def on(backend, threads):
            setting = mock.patch.dict(
                os.environ, XSMOOTH_THREADS=str(threads), XSMOOTH_BACKEND=backend
            )
            with setting, threadpool_limits(threads), xs.use_backend(backend):
                if backend not in compiled:
                    compiled.add(backend)
                    run()
                return run()

        compiled = {"numpy"}
        return {
            f"{label}{backend}, {threads} thread{'s' * (threads > 1)}": (
                backend,
                partial(on, backend, threads),
            )
            for backend in self.backends
            for threads in self.threads
        }

    def race(self, title, contestants, accuracy):
        """The first contestant present is the baseline; ``accuracy`` describes a result."""
        present = {name: run for name, (needs, run) in contestants.items() if installed(needs)}
        seconds, results = dict.fromkeys(present, np.inf), {}
        for _ in range(self.turns):
            for name, run in present.items():
                with threadpool_limits(1):
                    spent, results[name] = run()
                seconds[name] = min(seconds[name], spent)
        baseline = next(iter(present))
        print(f"\n{title}")
        for name in contestants:
            figures = "not installed"
            if name in present:
                ratio = seconds[baseline] / seconds[name]
                quality = accuracy(results[name], results[baseline])
                figures = f"{1e3 * seconds[name]:11.3f} ms {ratio:8.2f}x   {quality}"
            print(f"  {name:28}{figures}", flush=True)


def installed(need):
    return shutil.which(need) if need == "Rscript" else find_spec(need)


def rscript(*arguments):
    command = ["Rscript", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


class Samples:
    """Noisy curves. A peer loops over the first ``some``, and its time is scaled up."""

    def __init__(self, curves, n, own_x=True, curve="sine", family="gaussian", ordered=False):
        rng = np.random.default_rng(0)
        x = rng.uniform(size=(curves, n)) if own_x else np.linspace(0, 1, n)[None]
        self.x, self.curve, self.family = np.sort(x) if ordered else x, CURVES[curve], family
        if family == "binomial":
            self.y = 1.0 * (rng.uniform(size=(curves, n)) < self.mean(self.x))
        else:
            self.y = self.mean(self.x) + rng.normal(0, 0.2, (curves, n))
        self.some = min(curves, 100)
        self.title = f"one {curve} curve of {n:,}"
        if curves > 1:
            self.title = f"{curves:,} {curve} curves of {n:,}, {'own' if own_x else 'one'} x"

    def mean(self, x):
        return 1 / (1 + np.exp(-2 * self.curve(x))) if self.family == "binomial" else self.curve(x)

    def errors(self, fits):
        """Of the first curves, each at 401 points across its x."""
        x = self.x[: self.some]
        return fits[: self.some] - self.mean(np.linspace(x.min(axis=1), x.max(axis=1), 401, axis=1))

    def loop(self, needs, fit):
        """The contestant that calls ``fit(x, y)`` for each curve."""
        x = np.broadcast_to(self.x, self.y.shape).copy()

        def run():
            fits = map(fit, x[: self.some], self.y[: self.some])
            return np.array(list(fits))

        return needs, partial(timed, run, len(self.y) / self.some)

    def in_r(self, way, setting=0):
        """The contestant that loops in R, in one of the ways of curves.R."""

        def run():
            with tempfile.TemporaryDirectory() as folder:
                np.broadcast_to(self.x, self.y.shape)[: self.some].tofile(Path(folder, "x"))
                self.y[: self.some].tofile(Path(folder, "y"))
                script = Path(__file__).with_name("curves.R")
                done = rscript(script, folder, way, self.y.shape[1], self.some, setting, PATIENCE)
                fits = np.fromfile(Path(folder, "fits")).reshape(self.some, -1)
            return float(done.stdout) * len(self.y) / self.some, fits

        return "Rscript", run


def largest_difference(values, baseline):
    rows = min(len(values), len(baseline))
    return f"largest difference {np.abs(np.subtract(values[:rows], baseline[:rows])).max():.0e}"
