"""Peak memory of k-NN at n = 100,000 and p = 10, predicting every row.

XSMOOTH_BACKEND chooses the backend. ``--all-pairs`` takes the search that a GPU uses.
"""

import resource
import sys
import time

import numpy as np

import xsmooth as xs
from xsmooth_backends import current_backend

if __name__ == "__main__":
    if "--all-pairs" in sys.argv:
        current_backend().tree_dimensions = 0
    X = np.random.default_rng(0).normal(size=(100_000, 10))
    start = time.perf_counter()
    xs.knn_regression(X, X.sum(axis=1), k=10).predict(X)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(
        f"{current_backend().name}: {seconds:.1f} s, peak of the whole process {peak / 1e6:.0f} MB"
    )
