"""Draws docs/figures/adaptive.png, local-bandwidth.png and rates.png, from simulated data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import lfilter
from scipy.special import expit

import xsmooth as xs

FIGURES = Path(__file__).parents[2] / "docs" / "figures"


def bell(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def cases(rng):
    """A title, x, y, the true curve, and options."""

    def noisy(title, x, curve, sigma):
        return title, x, curve(x) + sigma * rng.normal(size=len(x)), curve, {}

    x, t = rng.uniform(size=300), np.arange(300.0)
    yield noisy("A smooth curve", x, lambda x: np.sin(2 * np.pi * x), 0.3)
    peaks = lambda x: bell(x, 0.25, 0.1) + 1.5 * bell(x, 0.75, 0.02)  # noqa: E731
    yield noisy("A broad peak and a narrow one", x, peaks, 0.2)
    skewed = rng.exponential(size=300)
    yield noisy("Noise that grows, and a sparse tail", skewed, np.sqrt, 0.05 + 0.2 * skewed)
    slow = lambda t: 2 * np.sin(t / 50)  # noqa: E731
    errors = lfilter([0.5 * 0.51**0.5], [1, -0.7], rng.normal(size=300))
    yield "Correlated errors", t, slow(t) + errors, slow, {}
    yield noisy("A cycle on a trend", t[:140], lambda t: t / 40 + np.sin(t * np.pi / 7), 0.35)
    yield noisy("Six doses", np.repeat([0.0, 1, 2, 4, 8, 16], 6), lambda x: x / (2 + x), 0.06)
    chance = lambda x: 1 / (1 + np.exp(5 - 10 * x))  # noqa: E731
    yield "Yes or no", x, rng.uniform(size=300) < chance(x), chance, {}
    rate = lambda x: 0.05 + 4 * bell(x, 0.6, 0.08)  # noqa: E731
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
    y = x + 2 * np.exp(-256 * (x - 0.5) ** 2) + 0.2 * rng.normal(size=400)
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=[2.2, 1])
    for (above, below), bandwidth in zip(panels.T, ["adaptive", "auto"], strict=True):
        fit = xs.smooth(x, y, bandwidth=bandwidth)
        fit.plot(above).set(title=f'bandwidth="{bandwidth}"', xlabel="")
        below.semilogy(fit.at, fit.local_bandwidth)
        below.set(xlabel="x", ylabel="bandwidth")
    figure.savefig(FIGURES / "local-bandwidth.png", dpi=90)


def rates(rng):
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)

    def force(age):
        return 1e-4 + 6e-4 * bell(age, 22, 5) + 3e-5 * np.exp(0.095 * age)

    age = np.arange(5, 101)
    years = 20_000 * np.exp(-np.cumsum(force(age)))
    fit = xs.smooth(age, rng.poisson(force(age) * years), exposure=years)
    fit.plot(left).plot(fit.at, force(fit.at), color="C3", linewidth=0.9, zorder=4)
    left.set(title="smooth(age, deaths, exposure=years)", yscale="log", ylim=(3e-5, 1))
    left.set(xlabel="age", ylabel="deaths per year lived")

    def risk(score):
        return expit(-6.5 + 0.5 * score)

    score = rng.uniform(0, 10, 3000)
    event = rng.uniform(size=3000) < risk(score)
    fit = xs.smooth(score, event)
    fit.plot(right, points=False).plot(fit.at, risk(fit.at), color="C3", linewidth=0.9, zorder=4)
    right.plot(score[event], 0.97 * event[event], "k|", transform=right.get_xaxis_transform())
    right.set(title=f"Yes or no: {event.sum()} events (ticks) in 3,000 rows", ylim=(0, 0.3))
    right.set(xlabel="score", ylabel="risk")
    figure.suptitle("Blue: the default curve and its 95% interval. Red: the truth")
    figure.savefig(FIGURES / "rates.png", dpi=90)


if __name__ == "__main__":
    sheet(np.random.default_rng(0))
    against_one_bandwidth(np.random.default_rng(0))
    rates(np.random.default_rng(0))
