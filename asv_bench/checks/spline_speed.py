"""The table in docs/spline.md. Needs gamrs. Run with XSMOOTH_THREADS=1 OMP_NUM_THREADS=1."""

import time
from functools import partial

import gamrs
import numpy as np

import xsmooth as xs

AT = np.linspace(0, 1, 401)[:, None]
RNG = np.random.default_rng(0)
DRAWS = {
    "gaussian": lambda mean: RNG.normal(mean, 0.2),
    "binomial": lambda mean: 1.0 * (RNG.logistic(size=mean.shape) < 2 * mean),
    "poisson": lambda mean: 1.0 * RNG.poisson(np.exp(1 + mean)),
}
#: The family, the curves, the rows of x, and n.
WORK = [
    ("gaussian", 2000, 1, 100),
    ("gaussian", 2000, 2000, 100),
    *(("gaussian", 1, 1, n) for n in (200, 10_000, 1_000_000)),
    *(
        (family, *size)
        for family in ("binomial", "poisson")
        for size in [(2000, 2000, 100), (1, 1, 200), (1, 1, 10_000)]
    ),
]


def ours(x, y, family, backend):
    with xs.use_backend(backend):
        xs.smooth(x, y, estimator=xs.Spline(family=family)).interval()


def theirs(x, y, family):
    for own_x, own_y in zip(np.broadcast_to(x, y.shape), y, strict=True):
        gamrs.Gam(family=family).fit(own_x[:, None], own_y).predict_ci(AT)


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


print("| Work | gamrs | NumPy | Numba |\n|---|---:|---:|---:|")
for family, curves, designs, n in WORK:
    x = RNG.random((designs, n))
    y = DRAWS[family](np.sin(6 * x) + np.zeros((curves, 1)))
    jobs = [partial(theirs, x, y, family)]
    jobs += [partial(ours, x, y, family, backend) for backend in ("numpy", "numba")]
    peer, *own = np.min([list(map(seconds, jobs)) for _ in range(7 if y.size > 10_000 else 40)], 0)
    work = f"{curves:,} curves of {n}, on {'their own' if designs > 1 else 'one'} x"
    work = work if curves > 1 else f"One curve of {n:,}"
    work += "" if family == "gaussian" else f", {family}"
    ratios = " | ".join(f"{peer / each:.2g}" for each in own)
    print(f"| {work} | {1e3 * peer:.3g} ms | {ratios} |")
