"""How often ``compare`` names a winner, on 500 simulated samples of n = 200.

y is a plane, plus a bend times a curve, plus noise. For each setting the bend is solved for so
that the two models' true test errors, on fresh data, stand in the stated ratio. The samples
that are then judged are new ones.
"""

import sys
from collections import Counter

import numpy as np
from scipy.optimize import brentq

import xsmooth as xs

N, SIGMA = 200, 0.5
SAMPLES = int(sys.argv[1]) if len(sys.argv) > 1 else 500


def draw(rng, samples, n, p, slope, bend):
    X = rng.uniform(-1, 1, (samples, n, p))
    truth = slope * X.sum(axis=-1) + bend * np.cos(np.pi * X[..., 0])
    return X, truth, truth + rng.normal(0, SIGMA, truth.shape)


def error_ratio(seed, p, slope, bend):
    """The linear model's expected test error over that of k-NN with its k tuned."""
    rng = np.random.default_rng(seed)
    X, _, y = draw(rng, 400, N, p, slope, bend)
    fresh, truth, _ = draw(rng, 400, 200, p, slope, bend)
    fits = xs.linear_regression(X, y), xs.knn_regression(X, y, k="auto", standardize=True)
    line, near = (SIGMA**2 + np.mean((fit.predict(fresh) - truth) ** 2) for fit in fits)
    return line / near


def report(p, slope, bend):
    X, _, y = draw(np.random.default_rng(2), SAMPLES, N, p, slope, bend)
    winners = Counter(xs.compare(*each).verdict.winner for each in zip(X, y, strict=True))
    shares = (f"{winners[name] / SAMPLES:8.1%}" for name in ("linear", "k-NN", None))
    ratio = error_ratio(1, p, slope, bend)
    print(f"{p:2} {slope:6.2f} {bend:6.3f} {ratio:12.3f}", *shares, flush=True)


def solve(ratio, target):
    return brentq(lambda value: ratio(value) - target, 0, 3, xtol=1e-3)


if __name__ == "__main__":
    print(" p  slope   bend  linear/k-NN   linear     k-NN  no call")
    for p, target in [(1, 1), (3, 1), (1, 2), (3, 2)]:
        report(p, 1, solve(lambda bend, p=p: error_ratio(0, p, 1, bend), target))
    report(3, solve(lambda slope: error_ratio(0, 3, slope, 0), 0.5), 0)
