"""xsmooth beside its peers, on the same work: python asv_bench/peers.py [NAME ...].

Contestants take turns, and each one's best time counts. Starting R, reading data and compiling are
not timed. A peer that is not installed is named and left out.
"""

import argparse
import io
import os
import platform
import shutil
import subprocess
import tempfile
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import xsmooth as xs
from xsmooth_backends import load_backend
from xsmooth_backends.base import usable_cores

HERE = Path(__file__).parent
REFERENCE = HERE.parent / "tests" / "reference"


def timed(work, repeats=1):
    """A contestant returns its seconds and its result."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def race(title, contestants, accuracy, turns):
    """The first contestant present is the baseline; ``accuracy`` describes a result."""
    present = {name: run for name, (needs, run) in contestants.items() if installed(needs)}
    seconds, results = dict.fromkeys(present, np.inf), {}
    for _ in range(turns):
        for name, run in present.items():
            spent, results[name] = run()
            seconds[name] = min(seconds[name], spent)
    baseline = next(iter(present))
    print(f"\n{title}")
    for name in contestants:
        if name in present:
            ratio, quality = (
                seconds[baseline] / seconds[name],
                accuracy(results[name], results[baseline]),
            )
            print(
                f"  {name:26}{1e3 * seconds[name]:11.3f} ms {ratio:8.2f}x   {quality}", flush=True
            )
        else:
            print(f"  {name:26}not installed")


def xsmooths(run, label="", backends=("numpy", "numba")):
    """``run`` as a contestant on each backend, with one thread and then with all."""

    def on(backend, threads):
        setting = mock.patch.dict(os.environ, XSMOOTH_THREADS=str(threads))
        with setting, threadpool_limits(threads), xs.use_backend(backend):
            if backend not in compiled:
                compiled.add(backend)
                run()
            return run()

    compiled = {"numpy"}
    return {
        f"{backend}{label}, {threads} thread{'s' * (threads > 1)}": (
            backend,
            partial(on, backend, threads),
        )
        for backend in backends
        # XLA always takes all cores.
        for threads in sorted({usable_cores()} | ({1} if backend != "jax" else set()))
    }


def installed(need):
    return shutil.which(need) if need == "Rscript" else find_spec(need)


def rscript(*arguments):
    command = ["Rscript", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def waves(curves, n, own_x):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(curves, n)) if own_x else np.linspace(0, 1, n)[None]
    return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.2, (curves, n))


def curve_race(title, curves, n, turns, own_x=True, h=0.0):
    x, y = waves(curves, n, own_x)
    repeats = 200 if y.size < 1000 else 1
    truth = np.sin(2 * np.pi * np.linspace(x.min(axis=1), x.max(axis=1), 401, axis=1))

    def kernsmooth(folder):
        seconds = rscript(HERE / "peers.R", folder, n, curves, len(x), h, repeats).stdout
        return float(seconds), np.fromfile(folder / "fits").reshape(curves, 401)

    def port():
        from r2py_kernsmooth import dpill, locpoly

        def fit(x, y):
            try:
                return locpoly(x, y, degree=1, bandwidth=h or dpill(x, y))["y"]
            except (ValueError, OverflowError):
                return np.full(401, np.nan)

        return np.array(list(map(fit, np.broadcast_to(x, y.shape), y)))

    def ours(bandwidth):
        run = partial(timed, lambda: xs.smooth(x, y, bandwidth=bandwidth).values, repeats)
        return xsmooths(run, "" if h else f" {bandwidth}")

    def accuracy(fits, baseline):
        whole = np.isfinite(fits).all(axis=1)
        difference = np.nanmedian(np.abs(fits - baseline)) / y.std()
        return (
            f"MSE {np.mean((fits - truth)[whole] ** 2):.3e}, {np.sum(~whole)} failed, "
            f"median difference {difference:.0e} sd"
        )

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x.tofile(folder / "x")
        y.tofile(folder / "y")
        contestants = {
            "KernSmooth": ("Rscript", partial(kernsmooth, folder)),
            "r2py-kernsmooth": ("r2py_kernsmooth", partial(timed, port, repeats)),
        }
        contestants |= ours(h) if h else ours("rsw") | ours("auto")
        race(title, contestants, accuracy, turns)


def default_race(title, curves, n, ways, turns, own_x=True):
    """The default curve with its interval. R fits at most 500 curves, and its time is scaled up."""
    x, y = waves(curves, n, own_x)
    repeats, some = (30 if y.size < 1000 else 1 + (curves == 1)), min(curves, 500)
    truth = np.sin(2 * np.pi * np.linspace(x.min(axis=1), x.max(axis=1), 401, axis=1))[:some]

    def mgcv(folder, way):
        seconds = rscript(HERE / "mgcv.R", folder, n, some, min(len(x), some), way, repeats).stdout
        return float(seconds) * curves / some, np.fromfile(folder / "fits").reshape(some, 401)

    def ours():
        fit = xs.smooth(x, y)
        fit.interval()
        return fit.values[:some]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        x.tofile(folder / "x")
        y.tofile(folder / "y")
        contestants = {f"mgcv, {way}": ("Rscript", partial(mgcv, folder, way)) for way in ways}
        contestants |= xsmooths(partial(timed, ours, repeats))
        race(title, contestants, lambda fits, _: f"MSE {np.mean((fits - truth) ** 2):.3e}", turns)


def study_race(turns):
    keys = ["function", "estimator", "criterion"]
    reference = pd.read_csv(REFERENCE / "study.csv", index_col=keys)

    def kernsmooth(replications=100):
        done = rscript(REFERENCE / "study.R", replications)
        return float(done.stderr) / (4 * replications), pd.read_csv(io.StringIO(done.stdout))

    def ours(replications=8192):
        seconds, result = timed(lambda: xs.simulate(xs.paper_study(replications)))
        return seconds / (4 * replications), result.summary

    def accuracy(summary, _):
        found = summary.set_index(keys).loc[reference.index]
        errors = (found["mean"] - reference["mean"]) / np.hypot(
            found.std_error, reference.std_error
        )
        return f"at most {errors.abs().max():.1f} standard errors from study.csv"

    contestants = {"study.R": ("Rscript", kernsmooth)}
    contestants |= xsmooths(ours, backends=("numpy", "numba", "jax"))
    race("The paper's study, per replication", contestants, accuracy, turns)


def cv_race(turns):
    (x,), (y,) = waves(1, 1000, own_x=True)

    def statsmodels():
        from statsmodels.nonparametric.kernel_regression import KernelReg

        return KernelReg(y, x, var_type="c", reg_type="ll", bw="cv_ls").bw[0]

    def accuracy(h, _):
        leave_out = 1 - np.eye(len(x))
        errors = xs.smooth(x, y, weights=leave_out, bandwidth=abs(h), at=x[:, None], method="exact")
        return f"h = {h:.4f}, exact leave-one-out MSE {np.mean((errors.values[:, 0] - y) ** 2):.6f}"

    ours = partial(timed, lambda: xs.select_bandwidth(x, y, rule="cv").value, 10)
    contestants = {
        "statsmodels": ("statsmodels", partial(timed, statsmodels)),
        **xsmooths(ours),
    }
    race("Cross-validated bandwidth, n = 1,000", contestants, accuracy, turns)


def lowess_race(title, own_x, turns):
    x, y = waves(1000, 200, own_x=own_x)
    order = np.argsort(np.broadcast_to(x, y.shape))
    x, y = (np.take_along_axis(np.broadcast_to(each, y.shape), order, 1) for each in (x, y))
    ours_x = x if own_x else x[0]

    def statsmodels(iterations, delta):
        from statsmodels.nonparametric.smoothers_lowess import lowess

        quick = {"is_sorted": True, "missing": "none", "return_sorted": False}
        pairs = zip(y, x, strict=True)
        return np.array([lowess(*each, 2 / 3, iterations, delta, **quick) for each in pairs])

    def ours(iterations):
        return xs.smooth(ours_x, y, span=2 / 3, robust=iterations, at=ours_x).values

    def accuracy(values, baseline):
        return f"largest difference {np.abs(values - baseline).max():.0e}"

    for count in 0, 3:
        contestants = {
            "statsmodels": ("statsmodels", partial(timed, partial(statsmodels, count, 0))),
            "with delta=0.01": ("statsmodels", partial(timed, partial(statsmodels, count, 0.01))),
            **xsmooths(partial(timed, partial(ours, count), 2)),
        }
        race(f"{title}, {count} robust iterations", contestants, accuracy, turns)


def kernel_race(turns):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 2))
    y = np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1]) + rng.normal(0, 0.2, 1000)

    def model(bandwidth):
        from statsmodels.nonparametric.kernel_regression import KernelReg

        return KernelReg(y, X, var_type="cc", reg_type="ll", bw=bandwidth)

    def accuracy(h, _):
        error = model(h).cv_loo(h, model(h).est["ll"]).item()
        return f"h = {h.round(4)}, leave-one-out MSE {error:.6f}"

    contestants = {
        "statsmodels": ("statsmodels", partial(timed, lambda: model("cv_ls").bw)),
        **xsmooths(partial(timed, lambda: xs.kernel_regression(X, y).bandwidth, 5)),
    }
    race("Cross-validated bandwidths, n = 1,000, p = 2", contestants, accuracy, turns)


def knn_race(turns):
    from checks.knn_peers import grid_search, one_search, ours

    contestants = {
        "kneighbors and cumsum": ("sklearn", partial(timed, one_search)),
        "GridSearchCV": ("sklearn", partial(timed, grid_search)),
        **xsmooths(partial(timed, ours)),
    }

    def accuracy(errors, baseline):
        return f"largest difference {np.abs(np.subtract(errors, baseline)).max():.0e}"

    race("10-fold CV of k = 1..50, n = 10,000, p = 5", contestants, accuracy, turns)


GAMS = ["GCV.Cp", "REML"]
RACES = {
    "gam-small": partial(default_race, "The default, n = 200", 1, 200, GAMS),
    "gam-shared-x": partial(
        default_race,
        "The default, 10,000 curves, one x",
        10_000,
        100,
        [*GAMS, "reuse"],
        own_x=False,
    ),
    "gam-own-x": partial(default_race, "The default, 10,000 curves, own x", 10_000, 100, GAMS),
    "bam": partial(default_race, "The default, n = 1 million", 1, 10**6, ["bam"]),
    "study": study_race,
    "shared-x": partial(curve_race, "10,000 curves of 100 points, one x", 10_000, 100, own_x=False),
    "own-x": partial(curve_race, "10,000 curves of 100 points, each its own x", 10_000, 100),
    "small": partial(curve_race, "One curve, n = 200", 1, 200),
    "million": partial(curve_race, "One curve, n = 1 million", 1, 10**6),
    "given": partial(curve_race, "One curve, n = 10 million, h = 0.01", 1, 10**7, h=0.01),
    "cv": cv_race,
    "lowess-shared-x": partial(lowess_race, "Lowess, 1,000 curves of 200 points, one x", False),
    "lowess-own-x": partial(lowess_race, "Lowess, 1,000 curves of 200 points, own x", True),
    "kernel": kernel_race,
    "knn": knn_race,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RACES))
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(RACES):
        parser.error(f"unknown {', '.join(unknown)}; choose from {', '.join(RACES)}")
    warnings.simplefilter("ignore")  # The peers warn at length where they fail.
    print(platform.platform(), *load_backend("numpy").devices())
    for chosen in options.names or RACES:
        RACES[chosen](turns=options.turns)
