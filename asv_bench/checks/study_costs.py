"""Peak memory and time of whole studies, each in its own process, and the cost of saving."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xsmooth as xs
from xsmooth.studies.run import Run
from xsmooth.studies.store import Folder, Store


def exact_study(replications):
    exact = xs.LocalPolynomial(bandwidth="rsw", method="exact")
    return xs.Study(
        functions=["m1"],
        estimators={"LL": exact},
        n=2000,
        design="uniform",
        replications=replications,
    )


def seconds(study, store):
    started = time.perf_counter()
    Run(study).finish(store)
    return time.perf_counter() - started


def measure(name, replications):
    study = {"paper": xs.paper_study, "exact": exact_study}[name](replications)
    with tempfile.TemporaryDirectory() as folder:
        spent = seconds(study, Folder(Path(folder)))
        xs.write_report(xs.open_result(folder), folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    print(f"{name} study, {replications:,} replications: {spent:.1f} s, peak {peak:.0f} MB")


def cost_of_saving():
    study, saved, unsaved = xs.paper_study(4096), [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory(dir=".") as folder:
            saved.append(seconds(study, Folder(Path(folder))))
        unsaved.append(seconds(study, Store()))
    print(f"Best of 5: {min(unsaved):.2f} s in memory, {min(saved):.2f} s saved and read back")
    print(f"Cost of saving: {1 - min(unsaved) / min(saved):.1%} of the run")


if len(sys.argv) > 1:
    measure(sys.argv[1], int(sys.argv[2]))
else:
    for case in ("paper", "2000"), ("paper", "20000"), ("exact", "2000"):
        subprocess.run([sys.executable, __file__, *case], check=True)
    cost_of_saving()
