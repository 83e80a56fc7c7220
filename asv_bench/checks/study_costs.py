"""Peak memory and time of whole studies, each in its own process, and the cost of saving."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xsmooth as xs
from xsmooth.studies.run.runner import Run
from xsmooth.studies.storage.folder import Folder


def exact_study(replications):
    exact = xs.LocalPolynomial(bandwidth="rsw", method="exact")
    return xs.Study(
        functions=["m1"],
        estimators={"LL": exact},
        n=2000,
        design="uniform",
        replications=replications,
    )


class TimedFolder(Folder):
    """Adds up the time in saving and loading, though other threads compute meanwhile."""

    def __init__(self, path):
        super().__init__(path)
        self.times = []

    def _timed(self, call, *arguments):
        started = time.perf_counter()
        result = call(*arguments)
        self.times.append(time.perf_counter() - started)
        return result

    def save(self, task, chunk):
        self._timed(super().save, task, chunk)

    def load(self, task):
        return self._timed(super().load, task)


def measure(name, replications):
    study = {"paper": xs.paper_study, "exact": exact_study}[name](replications)
    with tempfile.TemporaryDirectory(dir=".") as path:
        folder, started = TimedFolder(Path(path)), time.perf_counter()
        result = xs.StudyResult(*Run(study).finish(folder))
        spent = time.perf_counter() - started
        xs.write_report(result, path)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{name} study, {replications:,} replications: {spent:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), peak {peak:.0f} MB, "
        f"{sum(folder.times) / spent:.1%} of the time in saving and loading"
    )


if len(sys.argv) > 1:
    measure(sys.argv[1], int(sys.argv[2]))
else:
    for case in ("paper", "2000"), ("paper", "20000"), ("exact", "2000"):
        subprocess.run([sys.executable, __file__, *case], check=True)
