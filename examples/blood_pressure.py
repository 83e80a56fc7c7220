"""Blood pressure against age: each published figure beside what the data give."""

from itertools import combinations

import numpy as np

import xsmooth as xs
from xsmooth.datasets import blood_pressure

age, pressure = blood_pressure()
methods = {"linear": xs.Linear(), "5-NN": xs.Neighbors(k=5), "6-NN": xs.Neighbors(k=6)}
PUBLISHED_TRAINING = {"linear": 279.7815, "5-NN": 340.4787, "6-NN": 284.6417}
PUBLISHED_CV = {"linear": 297, "5-NN": 373.1771, "6-NN": 346.0542}


def training_errors_by_breaking_ties(k):
    """Every training MSE that a choice among each person's tied neighbours can give."""
    totals = {0}
    for each, observed in zip(age, pressure, strict=True):
        distance = np.abs(age - each)
        kth = np.sort(distance)[k - 1]
        nearer, tied = pressure[distance < kth], pressure[distance == kth]
        sums = {nearer.sum() + sum(picked) for picked in combinations(tied, k - len(nearer))}
        # Scaled by k², the squared errors are whole numbers, so equal totals merge exactly.
        errors = {int(k * observed - total) ** 2 for total in sums}
        totals = {total + error for total in totals for error in errors}
    return np.array(sorted(totals)) / k**2 / len(age)


line = xs.linear_regression(age, pressure)
print(f"intercept {line.intercept:.4f}, slope {line.coefficients[0]:.4f} (published: the same)")

one_out = xs.cross_validate(age, pressure, methods, folds="loo")
for name, published in PUBLISHED_TRAINING.items():
    print(f"training MSE, {name}: {one_out[name].training_error:.4f} (published: {published})")
    if name != "linear":
        reachable = training_errors_by_breaking_ties(methods[name].k)
        found = "one gives" if np.any(np.abs(reachable - published) < 1e-4) else "none gives"
        print(f"  broken ties: {reachable[0]:.1f} to {reachable[-1]:.1f}; {found} {published}")

# The published folds are not known, so draw many.
five_fold = xs.cross_validate(age, pressure, methods, folds=5, repeats=1000)
by_draw = np.array([score.fold_errors.mean(axis=1) for score in five_fold.values()])
for (name, published), errors in zip(PUBLISHED_CV.items(), by_draw, strict=True):
    low, high = np.quantile(errors, [0.025, 0.975])
    print(f"5-fold CV, {name}: middle 95% {low:.0f} to {high:.0f} (published: {published})")
print(f"linear has the least error in {np.mean(by_draw.argmin(axis=0) == 0):.1%} of the draws")

for name, score in one_out.items():
    print(f"leave-one-out, {name}: {score.mean:.4f}")
print(xs.compare(age, pressure))
