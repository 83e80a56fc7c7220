"""Time against n and against replications, drawn to docs/figures/scaling.png; and peak memory."""

import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import xsmooth as xs

SIZES = 10 ** np.arange(2, 8)
REPLICATIONS = 4 ** np.arange(2, 8)


def seconds(work):
    """The best of two runs, after one that compiles."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def one_curve(n, job):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=n)
    return seconds(partial(job, x, np.sin(2 * np.pi * x) + rng.normal(0, 0.2, n)))


JOBS = {
    "default fit and interval": lambda x, y: xs.smooth(x, y).interval(),
    'bandwidth="rsw"': partial(xs.smooth, bandwidth="rsw"),
    "given bandwidth": partial(xs.smooth, bandwidth=0.03),
}

if __name__ == "__main__":
    walk = np.random.default_rng(0).normal(size=(2, 10**6))
    spent = seconds(
        partial(JOBS["default fit and interval"], np.arange(10**6), walk[0].cumsum() + walk[1])
    )
    print(f"A random walk of a million: {spent:.2f} s, {peak_megabytes():.0f} MB")
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    by_size, by_replications = figure.subplots(1, 2)
    for name, job in JOBS.items():
        times = [one_curve(n, job) for n in SIZES]
        by_size.loglog(SIZES, times, marker="o", label=name)
        print(name, np.round(times, 4), f"peak so far {peak_megabytes():.0f} MB", flush=True)
    for name, colour in {"numpy": "C3", "jax": "C4", "numba": "C5"}.items():
        with xs.use_backend(name):
            times = [seconds(partial(xs.simulate, xs.paper_study(int(r)))) for r in REPLICATIONS]
        by_replications.loglog(REPLICATIONS, times, marker="o", color=colour, label=name)
        print(name, np.round(times, 3), flush=True)
    by_size.set(title="One curve, on NumPy", xlabel="n", ylabel="seconds")
    by_replications.set(
        title="The paper's study, once compiled",
        xlabel="replications of each function",
        ylabel="seconds",
    )
    for axes in figure.axes:
        axes.legend(frameon=False)
        axes.grid(alpha=0.3)
    figure.savefig(Path(__file__).parents[2] / "docs" / "figures" / "scaling.png", dpi=100)
