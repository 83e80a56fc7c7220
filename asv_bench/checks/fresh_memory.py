"""A fit of 10 million points, repeated at once and after a pause. Needs Numba and r2py-kernsmooth.

Some virtual machines take back memory that lies free, and are slow to give it again.
"""

import time
from timeit import repeat

import numpy as np
from r2py_kernsmooth import locpoly

import xsmooth as xs

rng = np.random.default_rng(0)
x = rng.uniform(size=10**7)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, x.size)


def fit(backend):
    with xs.use_backend(backend):
        xs.smooth(x, y, bandwidth=0.01)


JOBS = {
    "Copying x and y": lambda: (x.copy(), y.copy()),
    "xsmooth on NumPy": lambda: fit("numpy"),
    "xsmooth on Numba": lambda: fit("numba"),
    "r2py-kernsmooth": lambda: locpoly(x, y, degree=1, bandwidth=0.01),
}
for name, job in JOBS.items():
    job()
    at_once = repeat(job, number=1, repeat=9)
    paused = repeat(job, lambda: time.sleep(3), number=1, repeat=9)
    print(f"{name}: {1e3 * np.median(at_once):.0f} ms; {1e3 * np.median(paused):.0f} after 3 s")
