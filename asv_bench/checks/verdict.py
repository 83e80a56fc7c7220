"""How often ``compare`` names a winner, on 500 simulated samples of n = 200.

y is a plane, plus a bend times a curve, plus noise. For each setting the bend is solved for so
that the two models' true test errors, on fresh data, stand in the stated ratio. The samples
that are then judged are new ones. The last two settings have skewed predictors, and a curve
that is a blend of their sum and the sum of their logs.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np
from scipy.optimize import brentq

import xsmooth as xs

N, SIGMA = 200, 0.5
SAMPLES = int(sys.argv[1]) if len(sys.argv) > 1 else 500


def even(rng, samples, n, p, slope, bend):
    X = rng.uniform(-1, 1, (samples, n, p))
    return X, slope * X.sum(axis=-1) + bend * np.cos(np.pi * X[..., 0]), SIGMA


def skewed(rng, samples, n, slope):
    X = rng.lognormal(0, 1.5, (samples, n, 2))
    return X, (slope * X + (1 - slope) * np.log(X)).sum(axis=-1), 0.3


def draw(rng, setting, samples):
    X, truth, sigma = setting(rng, samples, N)
    return X, truth + rng.normal(0, sigma, truth.shape)


def error_ratio(seed, setting):
    """The linear model's expected test error over that of k-NN with its k tuned."""
    rng = np.random.default_rng(seed)
    X, y = draw(rng, setting, 400)
    # Rare points make much of the error where the predictors are skewed.
    fresh, truth, sigma = setting(rng, 400, 2000 if setting.func is skewed else 200)
    fits = xs.linear_regression(X, y), xs.knn_regression(X, y, k="auto", standardize=True)
    line, near = (sigma**2 + np.mean((fit.predict(fresh) - truth) ** 2) for fit in fits)
    return line / near


def report(setting):
    X, y = draw(np.random.default_rng(2), setting, SAMPLES)
    winners = Counter(xs.compare(*each).verdict.winner for each in zip(X, y, strict=True))
    shares = (f"{winners[name] / SAMPLES:8.1%}" for name in ("linear", "k-NN", None))
    words = ", ".join(f"{name} {value:.3g}" for name, value in setting.keywords.items())
    print(f"{error_ratio(1, setting):11.3f}", *shares, "", setting.func.__name__, words, flush=True)


def solved(setting, name, target, most=3):
    def excess(value):
        return error_ratio(0, partial(setting, **{name: value})) - target

    return partial(setting, **{name: brentq(excess, 0, most, xtol=1e-3)})


if __name__ == "__main__":
    print("linear/k-NN   linear     k-NN  no call  setting")
    for p, target in [(1, 1), (3, 1), (1, 2), (3, 2)]:
        report(solved(partial(even, p=p, slope=1), "bend", target))
    report(solved(partial(even, p=3, bend=0), "slope", 0.5))
    report(partial(skewed, slope=0))
    report(solved(skewed, "slope", 1, most=0.5))
