"""How often ``compare`` names a winner, on 500 simulated samples of 200 rows or so.

y is a plane, plus a bend times a curve, plus noise. For each setting the bend is solved for so
that the two models' true test errors, on fresh data, stand in the stated ratio. The samples
that are then judged are new ones. Skewed predictors get a blend of their sum and the sum of their
logs. Subjects have 2 to 8 rows with nearly equal predictors and an effect of their own, and the
fresh data are new subjects.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np
from scipy.optimize import brentq

import xsmooth as xs

N, SIGMA = 200, 0.5
SUBJECTS = np.arange(42).repeat(np.arange(42) % 7 + 2)
SAMPLES = int(sys.argv[1]) if len(sys.argv) > 1 else 500


def surface(X, slope, bend):
    return slope * X.sum(axis=-1) + bend * np.cos(np.pi * X[..., 0])


def even(rng, samples, n, p, slope, bend):
    X = rng.uniform(-1, 1, (samples, n, p))
    return X, surface(X, slope, bend), SIGMA


def subjects(rng, samples, n, p, slope, bend):
    who = SUBJECTS if n == N else np.arange(n)
    X = rng.uniform(-1, 1, (samples, n, p))[:, who] + rng.normal(0, 0.02, (samples, len(who), p))
    return X, surface(X, slope, bend) + rng.normal(0, 0.4, (samples, n))[:, who], 0.3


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
    fresh, truth, sigma = setting(rng, 400, 2000 if setting.func is skewed else 250)
    sample = xs.Sample(
        X, y, groups=np.tile(SUBJECTS, (400, 1)) if setting.func is subjects else None
    )
    fits = xs.Linear().fit(sample), xs.Neighbors("auto", standardize=True).fit(sample)
    line, near = (sigma**2 + np.mean((fit.predict(fresh) - truth) ** 2) for fit in fits)
    return line / near


def plainly(X, y):
    return xs.compare(X, y)


def doubled(X, y):
    return xs.compare(np.vstack([X, X]), np.hstack([y, y]))


def with_groups(X, y):
    return xs.compare(X, y, groups=SUBJECTS)


def show(ratio, results, first, words):
    winners = Counter(each.verdict.winner for each in results)
    shares = (f"{winners[name] / SAMPLES:8.1%}" for name in (first, "k-NN", None))
    print(f"{ratio:11.3f}", *shares, "", words, flush=True)


def report(setting, *ways):
    X, y = draw(np.random.default_rng(2), setting, SAMPLES)
    words = ", ".join(f"{name} {value:.3g}" for name, value in setting.keywords.items())
    for way in ways:
        about = f"{setting.func.__name__} {way.__name__} {words}"
        show(error_ratio(1, setting), map(way, X, y), "linear", about)


def solved(setting, name, target, most=3):
    def excess(value):
        return error_ratio(0, partial(setting, **{name: value})) - target

    return partial(setting, **{name: brentq(excess, 0, most, xtol=1e-3)})


def rare_class(n, auc_shift):
    """4% of rows, shifted along one of three normal predictors. 0.78 gives an AUC of 0.71."""
    rng = np.random.default_rng(2)
    y = rng.uniform(size=(SAMPLES, n)) < 0.04
    X = rng.normal(size=(SAMPLES, n, 3)) + auc_shift * y[..., None] * [1, 0, 0]
    results = map(partial(xs.compare, loss="zero-one"), X, y)
    show(np.nan, results, "baseline", f"rare class, n {n}, shift {auc_shift}")


if __name__ == "__main__":
    print("linear/k-NN   linear     k-NN  no call  setting")
    for p, target in [(1, 1), (3, 1), (1, 2), (3, 2)]:
        report(solved(partial(even, p=p, slope=1), "bend", target), plainly, *[doubled] * (p > 1))
    report(solved(partial(even, p=3, bend=0), "slope", 0.5), plainly, doubled)
    for p, target in [(1, 1), (2, 1), (1, 2)]:
        setting = solved(partial(subjects, p=p, slope=1), "bend", target)
        report(setting, with_groups, *[plainly] * (target == 1))
    report(solved(partial(subjects, p=3, bend=0), "slope", 0.5), with_groups)
    report(partial(skewed, slope=0), plainly)
    report(solved(skewed, "slope", 1, most=0.5), plainly)
    for n, shift in (200, 0), (1000, 0), (1000, 0.78), (3000, 0.78):
        rare_class(n, shift)
