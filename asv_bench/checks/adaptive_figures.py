"""Draws docs/figures/adaptive.png and local-bandwidth.png, from simulated data."""

from pathlib import Path

import numpy as np
from adaptive import CURVES
from matplotlib.figure import Figure
from scipy.signal import lfilter

import xsmooth as xs

FIGURES = Path(__file__).parents[2] / "docs" / "figures"


def cases(rng):
    """A title, x, y, the true curve, and options."""

    def noisy(title, x, curve, sigma):
        return title, x, curve(x) + sigma * rng.normal(size=len(x)), curve, {}

    x, t = rng.uniform(size=300), np.arange(300.0)
    yield noisy("A smooth curve", x, CURVES["m1"], 0.3)
    yield noisy("A broad peak and a narrow one", x, CURVES["two peaks"], 0.2)
    skewed = rng.exponential(size=300)
    yield noisy("Noise that grows, and a sparse tail", skewed, np.sqrt, 0.05 + 0.2 * skewed)
    slow = lambda t: 2 * np.sin(t / 50)  # noqa: E731
    errors = lfilter([0.5 * 0.51**0.5], [1, -0.7], rng.normal(size=300))
    yield "Correlated errors", t, slow(t) + errors, slow, {}
    yield noisy("A cycle on a trend", t[:140], lambda t: t / 40 + np.sin(t * np.pi / 7), 0.35)
    yield noisy("Six doses", np.repeat([0.0, 1, 2, 4, 8, 16], 6), lambda x: x / (2 + x), 0.06)
    chance = lambda x: 1 / (1 + np.exp(5 - 10 * x))  # noqa: E731
    yield "Yes or no", x, rng.uniform(size=300) < chance(x), chance, {}
    rate = lambda x: 0.05 + 4 * np.exp(-(((x - 0.6) / 0.08) ** 2) / 2)  # noqa: E731
    yield 'Counts, with family="poisson"', x, rng.poisson(rate(x)), rate, {"family": "poisson"}
    yield noisy("A wide gap", x[np.abs(x - 0.5) > 0.17], lambda x: np.sin(18 * x), 0.2)


def sheet(rng):
    figure = Figure(figsize=(11, 8), layout="constrained")
    for axes, (title, x, y, curve, options) in zip(
        figure.subplots(3, 3).flat, cases(rng), strict=True
    ):
        fit = xs.smooth(x, y, **options)
        fit.plot(axes)
        axes.plot(fit.at, curve(fit.at), color="C3", linewidth=0.9, zorder=4)
        axes.set(title=title, xlabel="", ylabel="")
        print(title, fit.notes)
    figure.suptitle("Blue: the default curve and its 95% interval. Red: the truth")
    figure.savefig(FIGURES / "adaptive.png", dpi=90)


def against_one_bandwidth(rng):
    x = np.linspace(0, 1, 400)
    y = CURVES["bump"](x) + 0.2 * rng.normal(size=400)
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=[2.2, 1])
    for (above, below), bandwidth in zip(panels.T, ["adaptive", "auto"], strict=True):
        fit = xs.smooth(x, y, bandwidth=bandwidth)
        fit.plot(above).set(title=f'bandwidth="{bandwidth}"', xlabel="")
        below.semilogy(fit.at, fit.local_bandwidth)
        below.set(xlabel="x", ylabel="bandwidth")
    figure.savefig(FIGURES / "local-bandwidth.png", dpi=90)


if __name__ == "__main__":
    sheet(np.random.default_rng(0))
    against_one_bandwidth(np.random.default_rng(0))
