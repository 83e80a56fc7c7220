"""Slow, plain versions of both models: the oracles for the fast ones."""

import numpy as np


def neighbor_weights(X, at, k):
    """``(m, n)``: each row's weight, with ties at the k-th distance sharing what is left."""
    X, at = (np.asarray(each, float).reshape(len(each), -1) for each in (X, at))
    distances = np.linalg.norm(at[:, None] - X, axis=-1)
    kth = np.sort(distances, axis=1)[:, k - 1, None]
    tied = np.isclose(distances, kth, rtol=1e-9, atol=0)
    nearer = (distances < kth) & ~tied
    left = k - nearer.sum(axis=1, keepdims=True)
    return (nearer + tied * left / tied.sum(axis=1, keepdims=True)) / k


def knn(X, y, at, k, standardize=False):
    spread = np.std(X, axis=0) if standardize else 1.0
    spread = np.where(spread > 0, spread, np.inf)
    return neighbor_weights(X / spread, at / spread, k) @ y


def line(X, y, at):
    center = X.mean(axis=0)
    return y.mean() + (at - center) @ np.linalg.lstsq(X - center, y - y.mean())[0]


def held_out(predict, X, y, folds):
    predictions = np.empty(len(y))
    for fold in np.unique(folds):
        test = folds == fold
        predictions[test] = predict(X[~test], y[~test], X[test])
    return predictions
