"""EVE and MISE of the bandwidth rules, relative to the plug-in's, on the same samples."""

from unittest.mock import patch

import numpy as np

import xsmooth as xs

REPLICATIONS = 2000
GRID = np.linspace(0, 1, 401)


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


PAPER = {
    "m1": lambda x: np.sin(2 * np.pi * x),
    "m2": lambda x: np.sin(4 * np.pi * x),
    "m3": lambda x: x * (1 - x),
    "m4": lambda x: bump(x, 0.5, 0.1) / (0.1 * np.sqrt(2 * np.pi)),
}
# The rule was developed on PAPER and OTHERS; HELD_OUT was written after it was fixed.
OTHERS = {
    "bump": lambda x: 2 * bump(x, 0.3, 0.05),
    "two bumps": lambda x: bump(x, 0.25, 0.1) + 1.5 * bump(x, 0.7, 0.04),
    "bump on a line": lambda x: 2 * x + 2 * bump(x, 0.5, 0.045),
    "smooth step": lambda x: np.tanh(20 * (x - 0.5)),
    "two steps": lambda x: (np.tanh(40 * (x - 0.3)) + np.tanh(40 * (x - 0.7))) / 2,
    "chirp": lambda x: np.sin(6 * np.pi * x**2),
    "doppler": lambda x: 2 * np.sqrt(x * (1 - x)) * np.sin(2 * np.pi * 1.25 / (x + 0.25)),
}
HELD_OUT = {
    "dip": lambda x: 1 - 1.5 * bump(x, 0.65, 0.06),
    "three bumps": lambda x: bump(x, 0.2, 0.04) + 2 * bump(x, 0.5, 0.07) + bump(x, 0.8, 0.05),
    "Cauchy peak": lambda x: 2 / (1 + ((x - 0.4) / 0.05) ** 2),
    "logistic step": lambda x: 2 / (1 + np.exp(-60 * (x - 0.35))),
    "jump": lambda x: 1.5 * (x > 0.6),
    "plateau": lambda x: np.tanh(30 * (x - 0.25)) - np.tanh(30 * (x - 0.7)),
    "falling chirp": lambda x: np.cos(5 * np.pi * (1 - x) ** 2),
    "damped chirp": lambda x: 1.5 * np.exp(-x) * np.sin(3 * np.pi * x * (1 + x**2)),
}


def errors(x, y, truth, bandwidth, graph):
    values = xs.smooth(x, y, bandwidth=bandwidth, at=GRID).values
    return np.mean(xs.visual_error(GRID, values, truth, graph=graph) ** 2), np.mean(
        xs.ise(GRID, values, truth)
    )


def compare(functions, n, graph="points"):
    x, ratios = np.linspace(0, 1, n), []
    rules = ["visual", "unweighted", "auto", "cv", "gcv", "aicc", "thumb"]
    print(f"\nn = {n}: EVE (MISE) over the plug-in's\n{'':16}" + "".join(f"{r:>14}" for r in rules))
    for name, function in functions.items():
        y = function(x) + 0.2 * np.random.default_rng(1).normal(size=(REPLICATIONS, n))
        # The visual rule with all errors priced alike, to tell its two effects apart.
        with patch("xsmooth.smoothing.local.bandwidth.visual._price", lambda *parts: parts[-1]):
            unweighted = xs.select_bandwidth(x, y, rule="visual").value
        bandwidths = [unweighted if rule == "unweighted" else rule for rule in rules]
        found = np.array([errors(x, y, function(GRID), each, graph) for each in bandwidths])
        ratios.append(found / errors(x, y, function(GRID), "rsw", graph))
        report(name, ratios[-1])
    report("geometric mean", np.exp(np.mean(np.log(ratios), axis=0)))


def report(name, ratios):
    print(f"{name:16}" + "".join(f"  {eve:5.3f} ({mise:.2f})" for eve, mise in ratios), flush=True)


if __name__ == "__main__":
    compare(PAPER, 100)
    compare(HELD_OUT, 200)
    compare({"jump, segments": HELD_OUT["jump"]}, 200, graph="segments")
