"""mgcv through `from_r`, against the same loop in R: the scores, and the whole time of each."""

import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

import xsmooth as xs

GAM, COUNT, N = Path(__file__).resolve().parents[2] / "examples" / "gam.R", 300, 200
LOOP = f"""
source(commandArgs(TRUE)[1])
draws <- matrix(readBin("draws", "double", {2 * COUNT * N}), {N})
grid <- 0:400 / 400
errors <- sapply(seq_len({COUNT}), function(i)
  sum((fit(draws[, 2 * i - 1], draws[, 2 * i], grid, 0.95)$values - sin(2 * pi * grid))^2) / 400)
writeBin(errors, "errors")
"""


def study():
    estimators = {"gam": xs.from_r(GAM, "fit")}
    options = {"n": N, "design": "uniform", "replications": COUNT}
    return xs.Study(functions=["m1"], estimators=estimators, criteria=["mise"], **options)


with tempfile.TemporaryDirectory() as folder:
    np.array(list(map(study().draw, range(COUNT)))).tofile(Path(folder, "draws"))
    Path(folder, "loop.R").write_text(LOOP)
    xs.simulate(study())  # This ends the R that the draws started.
    for _ in range(3):
        started = perf_counter()
        subprocess.run(["Rscript", "loop.R", GAM], cwd=folder, check=True)
        between = perf_counter()
        scores = xs.simulate(study()).to_pandas().query("criterion == 'mise'")["score"]
        in_r, ours = between - started, perf_counter() - between
        gap = np.abs(scores / np.fromfile(Path(folder, "errors")) - 1).max()
        print(
            f"R {in_r:.1f} s, study {ours:.1f} s: {ours / in_r:.2f} times; scores within {gap:.0e}"
        )
