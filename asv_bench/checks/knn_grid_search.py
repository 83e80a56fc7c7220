"""10-fold cross-validation over k = 1..50 at n = 10,000 and p = 5, beside GridSearchCV.

Both use the same folds and all cores, and must agree on every k's error.
"""

import time

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor

import xsmooth as xs

rng = np.random.default_rng(0)
X = rng.normal(size=(10_000, 5))
y = np.sin(X).sum(axis=1) + rng.normal(size=10_000)
folds, ks = rng.permutation(10_000) % 10, range(1, 51)


def ours():
    scores = xs.cross_validate(X, y, {f"{k}-NN": xs.Neighbors(k) for k in ks}, folds=folds)
    return [score.mean for score in scores.values()]


def theirs():
    search = GridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": ks},
        scoring="neg_mean_squared_error",
        cv=PredefinedSplit(folds),
        n_jobs=-1,
    )
    return -search.fit(X, y).cv_results_["mean_test_score"]


if __name__ == "__main__":
    seconds, errors = {ours: [], theirs: []}, {}
    for run in [ours, theirs] * 3:
        start = time.perf_counter()
        errors[run] = run()
        seconds[run].append(time.perf_counter() - start)
    fast, slow = min(seconds[ours]), min(seconds[theirs])
    print(f"Best of 3: xsmooth {fast:.2f} s, GridSearchCV {slow:.2f} s, ratio {slow / fast:.1f}")
    print(f"Largest difference in CV error: {np.abs(errors[ours] - errors[theirs]).max():.1e}")
