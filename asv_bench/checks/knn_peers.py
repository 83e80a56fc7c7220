"""10-fold cross-validation over k = 1..50 at n = 10,000 and p = 5, beside scikit-learn.

All use the same folds and all cores, and must agree on every k's error.
"""

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors

import xsmooth as xs

rng = np.random.default_rng(0)
X = rng.normal(size=(10_000, 5))
y = np.sin(X).sum(axis=1) + rng.normal(size=10_000)
folds, ks = rng.permutation(10_000) % 10, range(1, 51)


def ours():
    scores = xs.cross_validate(X, y, {f"{k}-NN": xs.Neighbors(k) for k in ks}, folds=folds)
    return [score.mean for score in scores.values()]


def one_search():
    """What a skilled user writes: one search for each fold serves every k."""
    errors = np.zeros(len(ks))
    for fold in range(10):
        train, test = folds != fold, folds == fold
        index = NearestNeighbors(n_neighbors=len(ks), n_jobs=-1).fit(X[train])
        nearest = y[train][index.kneighbors(X[test], return_distance=False)]
        errors += np.mean((nearest.cumsum(axis=1) / ks - y[test, None]) ** 2, axis=0) / 10
    return errors


def grid_search():
    search = GridSearchCV(
        KNeighborsRegressor(),
        {"n_neighbors": ks},
        scoring="neg_mean_squared_error",
        cv=PredefinedSplit(folds),
        n_jobs=-1,
    )
    return -search.fit(X, y).cv_results_["mean_test_score"]
