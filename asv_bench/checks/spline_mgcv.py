"""The spline against mgcv, for docs/spline.md. Needs R and ../shared/real-pairs."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np

import xsmooth as xs

PAIRS = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[3] / "shared/real-pairs/pairs.npz"
FAMILIES = {"binary": "binomial", "count": "poisson"}
GAM = """d <- read.table("stdin", col.names = c("x", "y")); k <- min({k}, length(unique(d$x)))
m <- mgcv::gam(y ~ s(x, bs = "cr", k = k), family = {family}, data = d, method = "REML")
at <- data.frame(x = seq(min(d$x), max(d$x), length = 101))
cat(sprintf("%.12g", c(sum(m$edf), max(abs(predict(m))), predict(m, at, type = "response"))))"""


def agrees(name, x, y, k, family):
    rows = "".join(f"{a:.17g} {b:.17g}\n" for a, b in zip(x, y, strict=True))
    command = ["Rscript", "-e", GAM.format(k=k, family=family)]
    answer = subprocess.check_output(command, input=rows, text=True)
    edf, link, *curve = map(float, answer.split())
    at = np.linspace(x.min(), x.max(), 101)
    fit = xs.smooth(x, y, estimator=xs.Spline(k, family=family), at=at)
    if (distance := np.abs(fit.values - curve).max() / y.std()) > 1e-3:
        theirs = f"mgcv's {edf:.2f}, and its link reaches {link:.0f}"
        print(f"  {name}: {distance:.2g} SD; edf {fit.degrees_of_freedom:.2f}, {theirs}")
    return distance <= 1e-3


data = np.load(PAIRS)
for k, own_family in (10, False), (40, False), (10, True):
    found = [
        agrees(about["name"], data[f"x{i}"], data[f"y{i}"], k, family)
        for i, about in enumerate(json.loads(str(data["index"])))
        if (family := FAMILIES.get(about["kind"]) if own_family else "gaussian")
    ]
    print(f"k = {k}, {'own family' if own_family else 'gaussian'}: {sum(found)} of {len(found)}")

SHAPES = [np.zeros_like, lambda x: 4 * x - 2, lambda x: 2 * np.sin(6 * x), lambda x: 9 * x - 5]
rng = np.random.default_rng(0)
for sizes, level in ((100, 500), 0), ((30, 50, 100), -2):
    found = []
    for n, shape, family, _ in product(sizes, SHAPES, FAMILIES.values(), range(10)):
        eta = level + shape(x := rng.random(n))
        y = rng.poisson(np.exp(eta)) if family == "poisson" else 1 * (rng.logistic(size=n) < eta)
        if y.std() > 0:
            found.append(agrees(f"{family}, n = {n}, sum {y.sum()}", x, y, 10, family))
    print(f"simulated, n in {sizes}: {sum(found)} of {len(found)}")
