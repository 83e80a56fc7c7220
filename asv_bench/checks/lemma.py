"""Chung's lemma and the n^(-4/5) rate, by simulation. Draws docs/figures/lemma.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import xsmooth as xs

GRID = np.linspace(0, 1, 401)
SIZES = 100 * 4 ** np.arange(5)
LABELS = {"mise": "MISE", "eve_segments": "EVE, to segments", "eve": "EVE, to grid points"}


def lemma(n):
    return xs.asymptotic_error(GRID, np.sin(2 * np.pi * GRID), n=n, sigma=0.2)


def simulated(n, bandwidths):
    """The means ``(criteria, bandwidths)``."""
    fits = {str(h): xs.LocalPolynomial(bandwidth=float(h)) for h in bandwidths}
    study = xs.Study(
        functions=["m1"], estimators=fits, n=n, criteria=list(LABELS), replications=1000
    )
    return xs.simulate(study).summary["mean"].to_numpy().reshape(len(fits), -1).T[:3]


def draw(axes, x, means, mise, eve, **labels):
    for values, label, marker in zip(means, LABELS.values(), "osx", strict=False):
        axes.loglog(x, values, marker, label=label)
    axes.loglog(x, mise, "k", x, eve, "k", linewidth=1, zorder=0)
    axes.lines[-1].set_label("the lemma")
    axes.set(**labels)
    axes.set_xticks(x[:: len(x) // 5], [f"{each:g}" for each in x[:: len(x) // 5].round(3)])
    axes.set_xticks([], minor=True)


figure = Figure((9, 4), layout="constrained")
left, right = figure.subplots(1, 2)

bandwidths, theory = np.geomspace(0.008, 0.064, 10), lemma(1600)
means = simulated(1600, bandwidths)[:2]
expected = theory.mise(bandwidths), theory.eve(bandwidths)
draw(right, bandwidths, means, *expected, xlabel="h", title="n = 1,600")
for label, found, predicted in zip(LABELS.values(), means, expected, strict=False):
    print(f"{label} over the lemma, across h: {np.round(found / predicted, 2)}")

best = np.array([lemma(n).eve.best_bandwidth for n in SIZES])
means = np.hstack([simulated(n, [h]) for n, h in zip(SIZES, best, strict=True)])
expected = np.transpose(
    [(lemma(n).mise(h), lemma(n).eve(h)) for n, h in zip(SIZES, best, strict=True)]
)
draw(left, SIZES, means, *expected, xlabel="n", ylabel="error", title="At the lemma's bandwidth")
for label, found, predicted in zip(LABELS.values(), means, expected[[0, 1, 1]], strict=True):
    slope = np.polyfit(np.log(SIZES), np.log(found), 1)[0]
    print(f"{label}: slope {slope:.2f}; over the lemma, across n: {np.round(found / predicted, 2)}")

figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
figure.savefig(Path(__file__).parents[2] / "docs" / "figures" / "lemma.png", dpi=100)
