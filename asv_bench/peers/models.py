"""Several predictors: kernel regression and k-NN, tuned by cross-validation."""

from functools import partial

import numpy as np
from racing import largest_difference, timed

import xsmooth as xs


def surface(n, p):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n, p))
    return X, np.sin(6 * X[:, 0]) * np.cos(4 * X[:, -1]) + rng.normal(0, 0.2, n)


def bandwidths(X, y):
    return xs.kernel_regression(X, y).bandwidth


def kernel_race(track):
    X, y = surface(1000, 2)

    def model(bandwidth):
        from statsmodels.nonparametric.kernel_regression import KernelReg

        return KernelReg(y, X, var_type="cc", reg_type="ll", bw=bandwidth)

    def accuracy(h, _):
        error = model(h).cv_loo(h, model(h).est["ll"]).item()
        return f"h = {h.round(4)}, leave-one-out MSE {error:.6f}"

    contestants = {
        "statsmodels": ("statsmodels", partial(timed, lambda: model("cv_ls").bw)),
        **track.ours(partial(timed, partial(bandwidths, X, y))),
    }
    track.race("Cross-validated bandwidths, n = 1,000, p = 2", contestants, accuracy)


def growth_race(track):
    contestants = {}
    for n in 20_000, 2000:
        contestants |= track.ours(partial(timed, partial(bandwidths, *surface(n, 3))), f"{n:,}, ")
    track.race("Kernel regression by its rows, p = 3", contestants, lambda h, _: h.round(3))


def knn_race(track):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 5))
    y = np.sin(X).sum(axis=1) + rng.normal(size=10_000)
    folds, ks = rng.permutation(10_000) % 10, range(1, 51)

    def ours():
        scores = xs.cross_validate(X, y, {f"{k}-NN": xs.Neighbors(k) for k in ks}, folds=folds)
        return [score.mean for score in scores.values()]

    def one_search():
        """What a skilled user writes: one search for each fold serves every k."""
        from sklearn.neighbors import NearestNeighbors

        errors = np.zeros(len(ks))
        for fold in range(10):
            train, test = folds != fold, folds == fold
            index = NearestNeighbors(n_neighbors=len(ks)).fit(X[train])
            nearest = y[train][index.kneighbors(X[test], return_distance=False)]
            errors += np.mean((nearest.cumsum(axis=1) / ks - y[test, None]) ** 2, axis=0) / 10
        return errors

    contestants = {
        "kneighbors and cumsum": ("sklearn", partial(timed, one_search)),
        **track.ours(partial(timed, ours)),
    }
    track.race("10-fold CV of k = 1..50, n = 10,000, p = 5", contestants, largest_difference)


RACES = {"kernel-peer": kernel_race, "kernel-growth": growth_race, "knn": knn_race}
