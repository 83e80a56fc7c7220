"""The spline against mgcv on real pairs, for docs/spline.md. Needs R and ../shared/real-pairs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import xsmooth as xs

PAIRS = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[3] / "shared/real-pairs/pairs.npz"
FAMILIES = {"binary": "binomial", "count": "poisson"}
GAM = """d <- read.table("stdin", col.names = c("x", "y")); k <- min({k}, length(unique(d$x)))
m <- mgcv::gam(y ~ s(x, bs = "cr", k = k), family = {family}, data = d, method = "REML")
at <- data.frame(x = seq(min(d$x), max(d$x), length = 101))
cat(sprintf("%.12g", c(sum(m$edf), predict(m, at, type = "response"))))"""


def agrees(name, x, y, k, family):
    rows = "".join(f"{a:.17g} {b:.17g}\n" for a, b in zip(x, y, strict=True))
    command = ["Rscript", "-e", GAM.format(k=k, family=family)]
    edf, *curve = map(float, subprocess.check_output(command, input=rows, text=True).split())
    at = np.linspace(x.min(), x.max(), 101)
    fit = xs.smooth(x, y, estimator=xs.Spline(k, family=family), at=at)
    if (distance := np.abs(fit.values - curve).max() / y.std()) > 1e-3:
        print(f"  {name}: {distance:.2g} SD; edf {fit.degrees_of_freedom:.2f}, mgcv's {edf:.2f}")
    return distance <= 1e-3


data = np.load(PAIRS)
for k, own_family in (10, False), (40, False), (10, True):
    found = [
        agrees(about["name"], data[f"x{i}"], data[f"y{i}"], k, family)
        for i, about in enumerate(json.loads(str(data["index"])))
        if (family := FAMILIES.get(about["kind"]) if own_family else "gaussian")
    ]
    print(f"k = {k}, {'own family' if own_family else 'gaussian'}: {sum(found)} of {len(found)}")
