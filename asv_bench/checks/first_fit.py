"""A process's first fit, which compiles: python asv_bench/checks/first_fit.py BACKEND RULE.

Importing and starting the library are not timed. With the rule "default" it runs on any release.
"""

import sys
import time

import numpy as np

import xsmooth as xs

name, rule = sys.argv[1:]
rng = np.random.default_rng(0)
x = rng.uniform(size=200)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 200)
with xs.use_backend(name) as backend:
    backend.to_host(backend.xp.zeros(1))
    for call in "first", "second":
        start = time.perf_counter()
        xs.smooth(x, y, **({} if rule == "default" else {"bandwidth": rule}))
        print(f"{call}: {time.perf_counter() - start:.3f} s")
