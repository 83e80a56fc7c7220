"""The steps of gpu_host.py. Each runs in a process of its own, and answers with a record."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
OFFLINE = ROOT / ".offline"
KERNEL_CACHES = ("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR")
#: In order of worth.
KINDS = ("values", "study", "fits", "race", "tests", "asv")
#: As in the tests that compare backends.
TOLERANCE = 1e-6
#: The short set, as patterns in which {} is the backend.
BENCHMARKS = [
    r"PaperStudy\.time_run\('{}', 2048",
    r"AdaptiveBatch\.time_run\('{}', 10000",
    r"OwnX\.time_run\('{}', '(rsw|auto)', 10000",
    r"OneCurve\.time_run\('{}', 'given', 10000000",
    r"CrossValidation\.time_run\('{}', 10000",
]


class Step(NamedTuple):
    kind: str
    #: Or "plain", for CuPy with no fusing.
    backend: str

    @property
    def name(self):
        return f"{self.kind}-{self.backend}"


def steps_for(backends):
    racers = [each for each in backends if each != "torch"] + ["plain"] * ("cupy" in backends)
    entrants = dict.fromkeys(KINDS, backends) | {"asv": backends[:1]}
    entrants["race"] = dict.fromkeys([*racers, "numpy"])
    return [Step(kind, each) for kind in KINDS for each in entrants[kind]]


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def warm_seconds(work):
    """The median of up to five calls after the first; of fewer if they are slow."""
    work()
    times = [seconds_of(work)]
    while len(times) < 5 and sum(times) < 3:
        times.append(seconds_of(work))
    return median(times)


def times_of(jobs):
    return {"seconds": {label: warm_seconds(work) for label, work in jobs.items()}}


def default_fits(curves, n, own_x=True):
    """From NumPy's arrays to NumPy's arrays, so that copies and the wait for the device count."""
    import numpy as np

    import xsmooth as xs

    rng = np.random.default_rng(0)
    x = rng.uniform(size=(curves, n) if own_x else n)
    y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, (curves, n))

    def work():
        fit = xs.smooth(x, y)
        return fit.values, *fit.interval()

    return work


def processor():
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    name = named[1] if named else platform.machine()
    return f"{os.cpu_count()} cores of {name}, and Python {platform.python_version()}"


class Measuring(NamedTuple):
    """It has a method for each kind of step."""

    name: str
    small: bool
    #: When the step will be killed, by `time.monotonic`.
    deadline: float
    out: Path
    #: The backend's compiled kernels, which its later steps reuse.
    kernels: Path

    def start_backend(self):
        import numpy as np

        import xsmooth_backends as backends

        backend = backends.load_backend(name := "cupy" if self.name == "plain" else self.name)
        if self.name == "plain":
            type(backend).compile = backends.Backend.compile
            type(backend).skips_masked = False
        if not (backend.on_gpu or self.small or name == "numpy"):
            raise RuntimeError(f"{name} finds no GPU")
        backend.keep_compilations()
        backend.to_host(backend.to_device(np.zeros(1)))  # Starting CUDA is no fit's time.
        os.environ["XSMOOTH_BACKEND"] = name
        return backend.version

    def values(self):
        import numpy as np
        from benchmarks.common import distance

        import xsmooth as xs

        def means():
            study = xs.paper_study(32 if self.small else 2000)
            return xs.simulate(study).summary["mean"].to_numpy()

        record = {"first_fit": seconds_of(curve := default_fits(1, 200))}
        found_means, found_curve = means(), np.array(curve())
        with xs.use_backend("numpy"):
            distances = {
                "study": distance(found_means / means(), np.ones_like(found_means)),
                "curve": distance(found_curve, np.array(curve())),
            }
        agree = all(each < TOLERANCE for each in distances.values())
        return record | distances | ({} if agree else {"failure": "It differs from NumPy."})

    def study(self):
        """From start to exit, each time in a new folder. The first finds no compiled kernels."""
        shutil.rmtree(self.kernels, ignore_errors=True)
        record = {"replications": 64 if self.small else 1_000_000}
        command = [sys.executable, "-m", "xsmooth.cli", "reproduce", "--backend", self.name]
        command += ["--replications", str(record["replications"])]
        for name in "cold", "warm":
            with tempfile.TemporaryDirectory() as out:
                run = partial(subprocess.run, [*command, "--out", out], check=True)
                record[name] = seconds_of(run)
        return record

    def _batch(self, own_x):
        curves = 20 if self.small else 10_000
        label = f"{curves:,} default curves of 100 points, {'own' if own_x else 'one'} x"
        return {label: default_fits(curves, 100, own_x)}

    def fits(self):
        one = {"One default curve of 200 points": default_fits(1, 200)}
        return times_of(self._batch(True) | self._batch(False) | one)

    def race(self):
        import xsmooth as xs

        count = 64 if self.small else 65_536
        study = partial(xs.simulate, xs.paper_study(count))
        label = f"The paper's study, {count:,} replications"
        return times_of({label: study} | self._batch(True))

    def tests(self):
        report, workers = self.kernels / "tests.xml", min(os.cpu_count(), 16)
        chosen = f"{self.name} and dpill" if self.small else self.name
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        command += ["-n", str(workers), "-k", chosen, "--junitxml", report]
        seconds, stopped = self.deadline - time.monotonic(), {}
        with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}) as tests:
            try:
                tests.wait(0.9 * seconds)
            except subprocess.TimeoutExpired:  # So that it still reports what has failed.
                stopped = {"stopped": round(0.9 * seconds, 1)}
                tests.send_signal(signal.SIGINT)
        if stopped and not report.exists():
            signal.pause()  # It had not begun, so there is nothing to answer.
        counts = ElementTree.parse(report).find("testsuite").attrib
        total, skipped = int(counts["tests"]), int(counts["skipped"])
        failed = int(counts["failures"]) + int(counts["errors"])
        record = {"passed": total - skipped - failed, "skipped": skipped, "failed": failed}
        if failed or not (stopped or (record["passed"] and tests.returncode == 0)):
            record["failure"] = f"{failed} tests failed, and {record['passed']} passed."
        return record | stopped

    def asv(self):
        """Also leaves an archive of asv's own results, to unpack in asv_bench/."""
        clone, bundle = self.kernels / "clone", OFFLINE / "history"
        git = ["git", "-c", "advice.detachedHead=false", "clone", "-q"]
        subprocess.run([*git, bundle if bundle.exists() else ROOT, clone], check=True)
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True).strip()
        config = json.loads((ROOT / "asv.conf.json").read_text())
        config |= {"repo": str(clone), "benchmark_dir": str(ROOT / config["benchmark_dir"])}
        (clone / "asv.conf.json").write_text(json.dumps(config | {"results_dir": "results"}))
        patterns = [r"Binning\.time_run\('{}', 10000,"] if self.small else BENCHMARKS
        chosen = [f"--bench={each.format(self.name)}" for each in patterns]
        for arguments in (
            ["machine", "--yes"],
            ["run", "--python=same", "--set-commit-hash", commit, "--show-stderr", *chosen],
        ):
            subprocess.run([sys.executable, "-m", "asv", *arguments], cwd=clone, check=True)
        with tarfile.open(self.out / "asv-results.tar.gz", "w:gz") as archive:
            archive.add(clone / "results", "results")
        (saved,) = clone.glob(f"results/*/{commit[:8]}-*.json")
        seconds = {
            f"{name.split('.')[1]}({', '.join(case)})": found
            for name, (times, parameters, *_) in json.loads(saved.read_text())["results"].items()
            for found, case in zip(times, product(*parameters), strict=True)
            if found and found > 0  # Cases that were not chosen are NaN.
        }
        return {"seconds": seconds} | ({} if seconds else {"failure": "All were skipped."})


def _end_with_the_caller():
    """It holds the other end of this input, however it is killed."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    kind, name, size, seconds, out, answer = sys.argv[1:]
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    deadline, kernels = time.monotonic() + float(seconds), Path(answer).with_name(name)
    os.environ |= {each: str(kernels / each) for each in KERNEL_CACHES}
    measuring = Measuring(name, size == "small", deadline, Path(out), kernels)
    found = {"version": measuring.start_backend(), "host": processor()}
    Path(answer).write_text(json.dumps(found | getattr(measuring, kind)()))
