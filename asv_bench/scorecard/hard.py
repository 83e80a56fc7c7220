"""Ties, weights, persistent noise, awkward shapes, and notes that should not be printed."""

import numpy as np
from measures import ar1, bell, covers, rmse, seeded, width, worst_tenth
from scipy.special import expit

import xsmooth as xs


def _judged(x, truth, y, **options):
    fit = xs.smooth(x, y, at=x, **options)
    covered = covers(fit, truth)
    figures = {"RMSE": rmse(fit, truth), "coverage": covered.mean()}
    return figures | {"worst tenth": worst_tenth(covered), "width": width(fit)}


def ties(effort):
    rng, rows = seeded("ties"), 20 * effort
    day = np.arange(90.0).repeat(3)
    truth = 130 - 10 * np.sin(day / 40)
    y = truth + rng.normal(0, 8, (rows, 90)).repeat(3, axis=1) + rng.normal(0, 2, (rows, 270))
    minutes = day + np.tile([0, 1, 2], 90) / 1440
    yield "three readings a day", _judged(day, truth, y)
    yield "a minute apart", _judged(minutes, truth, y)
    yield "a minute apart, auto", _judged(minutes, truth, y, bandwidth="auto")
    visit, angle = np.arange(13.0).repeat(40), np.pi / 6
    jitter, errors = rng.normal(size=520), rng.normal(0, 0.4, (rows, 520))
    for size in 0, 1e-6, 0.03, 0.1:
        x = visit + size * jitter
        slope = 3 * angle * np.cos(angle * x)
        yield (
            f"slope, jitter {size}",
            _judged(x, slope, 3 * np.sin(angle * x) + errors, derivative=1),
        )
    x = np.sort(rng.integers(0, 40, 400)) / 40
    effects = rng.normal(0, 0.3, (rows, 40))[:, (40 * x).round().astype(int)]
    errors = rng.normal(0, 0.3, (rows, 400))
    yield "ties", _judged(x, np.sin(6 * x), np.sin(6 * x) + errors)
    yield "ties with effects", _judged(x, np.sin(6 * x), np.sin(6 * x) + errors + effects)
    x = np.repeat([0.0, 1, 2, 4, 8, 16], 5)
    yield "six doses", _judged(x, x / (1 + x), x / (1 + x) + rng.normal(0, 0.1, (4 * rows, 30)))
    y = (x / (1 + x) + rng.normal(0, 0.1, (4 * rows, 30))).repeat(3, axis=1)
    yield "those, each row thrice", _judged(x.repeat(3), (x / (1 + x)).repeat(3), y)
    x = np.tile(np.arange(40.0), 2)
    truth = expit(x / 8 - 3)
    yes = rng.binomial(500, truth[:40], (rows, 40))
    yield (
        "tallies of yes and no",
        _judged(x, truth, 1.0 * (np.arange(80) < 40), weights=np.c_[yes, 500 - yes]),
    )
    x = np.arange(30.0).repeat(20)
    yield (
        "a step in tied x",
        _judged(x, 3.0 * (x > 12), 3 * (x > 12) + rng.normal(size=(rows, 600))),
    )
    x = np.r_[np.sort(rng.random(300)).repeat(3), np.ones(600)]
    effects = np.c_[rng.normal(size=(rows, 300)).repeat(3, axis=1), rng.normal(size=(rows, 600))]
    truth = 2 * x - 2 * (10 * x - 9).clip(0) ** 2
    yield (
        "a heap at the end",
        _judged(x, truth, truth + effects + rng.normal(0, 0.3, effects.shape)),
    )
    x = np.arange(12.0).repeat(10) / 11
    y = np.sin(9 * x) + rng.normal(0, 0.3, (2 * rows, 120))
    yield "twelve visits", _judged(x, np.sin(9 * x), y)
    x, y = x[::2].repeat(3), y[:, ::2].repeat(3, axis=1)
    yield "every row thrice", _judged(x, np.sin(9 * x), y)


def weights(effort):
    rng, rows = seeded("weights"), 20 * effort
    x = np.sort(rng.random(1500))
    truth, given = 1 + 6 * (x - 0.4).clip(0) ** 1.5, (3 * (x - 0.4)).clip(0.005, 1)
    y = truth + rng.normal(0, 0.5, (rows, 1500))
    yield (
        "next to none on the left",
        _judged(x, truth, y, weights=given * rng.uniform(0.5, 1, 1500)),
    )
    x = np.linspace(0, 10, 60)
    sigma = np.where(rng.random((3 * rows, 60)) < 0.3, 0.02, 0.4)
    yield (
        "1/σ², 400 to 1",
        _judged(x, np.sin(x), np.sin(x) + rng.normal(0, sigma), weights=sigma**-2),
    )
    x, given = np.linspace(0, 1, 300), rng.lognormal(size=300)
    truth, errors = np.sin(5 * x), rng.normal(0, 0.3, (rows, 300))
    yield "1/σ², log-normal", _judged(x, truth, truth + errors / given**0.5, weights=given)
    yield "sampling weights", _judged(x, truth, truth + errors, weights=given)
    given = np.exp(-8 * x)
    yield "1/σ², falling", _judged(x, truth, truth + errors / 10 / given**0.5, weights=given)


def persistence(effort):
    rng, t = seeded("persistence"), np.arange(1000.0)
    shape, wave = (25 * effort, 1000), 3 * np.sin(t / 160)
    for phi in 0.9, 0.95, 0.97:
        yield f"AR(1), {phi}", _judged(t, 0, ar1(rng, phi, shape))
    yield "0.95 and white", _judged(t, 0, ar1(rng, 0.95, shape) + rng.normal(size=shape))
    yield "0.97 and white", _judged(t, 0, ar1(rng, 0.97, shape) + rng.normal(size=shape))
    yield (
        "0.9 and white, a wave",
        _judged(t, wave, wave + ar1(rng, 0.9, shape) + rng.normal(size=shape)),
    )
    short = wave[::10] / 2
    yield "0.8, n = 100", _judged(t[:100], short, short + ar1(rng, 0.8, (4 * shape[0], 100)))
    flips = (rng.random(shape) < 0.03).cumsum(axis=1) + rng.integers(2, size=(shape[0], 1))
    yield "yes/no in runs", _judged(t, 0.5, flips % 2)
    walk = rng.normal(size=shape).cumsum(axis=1)
    walk /= walk.std(axis=1, keepdims=True)
    yield "a walk, as the truth", _judged(t, walk, walk)
    long = rng.normal(size=(4 * effort, 20_000)).cumsum(axis=1)
    long /= long.std(axis=1, keepdims=True)
    yield "a walk of 20,000", _judged(np.arange(20_000), long, long)
    yield "a walk and white", _judged(t, walk, walk + rng.normal(0, 0.5, shape))


def shapes(effort):
    rng, rows = seeded("shapes"), 30 * effort
    x = np.linspace(0, 1, 500)
    truth = np.sin(2 * x - 1) + 2 * np.exp(-16 * (x - 0.5) ** 2)
    yield "a broad peak", _judged(x, truth, truth + rng.normal(size=(rows, 500)))
    for turns in 1, 2, 4:
        truth = 0.6 * np.sin(2 * np.pi * turns * x + 1)
        yield (
            f"a faint wave of {turns}",
            _judged(x, truth, truth + rng.normal(size=(2 * rows, 500))),
        )
    truth = bell(x, 0.5, 0.04)
    yield "a faint peak", _judged(x, truth, truth + rng.normal(size=(rows, 500)))
    x = np.arange(1.0, 41)
    p = expit((x - 24) / 1.6)
    y, bend = 3000 * p + rng.normal(size=(rows, 40)), 3000 * p * (1 - p) * (1 - 2 * p) / 1.6**2
    yield "a logistic's bend", _judged(x, bend, y, derivative=2)
    x = np.sort(rng.random(200))
    truth, shape = np.sin(6 * x), (rows, 200)
    yield "a slope", _judged(x, 6 * np.cos(6 * x), truth + rng.normal(0, 0.3, shape), derivative=1)
    yield "Student's t, 3", _judged(x, truth, truth + 0.3 * rng.standard_t(3, shape))
    yield (
        "log-normal noise",
        _judged(x, truth, truth + 0.3 * (rng.lognormal(size=shape) - np.e**0.5)),
    )
    yield "a lone outlier", _judged(x, truth, truth + rng.normal(0, 0.2, shape) + 6 * (x == x[70]))
    yield (
        "ten points",
        _judged(x[::20], truth[::20], truth[::20] + rng.normal(0, 0.2, (3 * rows, 10))),
    )
    x = np.sort(rng.lognormal(0, 1.2, (rows, 200)))
    yield "a sparse tail", _judged(x, x**0.7, x**0.7 * (1 + 0.2 * rng.normal(size=shape)))
    x = np.sort(np.where(rng.random(shape) < 0.5, 0.3, -0.3) + 0.3 * rng.random(shape))
    at, y = np.linspace(-0.29, 0.59, 200), np.sin(9 * x) + rng.normal(0, 0.2, shape)
    yield (
        "across a gap",
        {"RMSE": np.nanmean((xs.smooth(x, y, at=at).values - np.sin(9 * at)) ** 2) ** 0.5},
    )
    for n, period in (60, 9), (300, 4), (365, 7), (500, 60):
        t = np.arange(n)
        truth = t / n + np.sin(2 * np.pi * t / period)
        yield (
            f"a cycle of {period} in {n}",
            _judged(t, truth, truth + rng.normal(0, 0.5, (rows, n))),
        )


def notes(effort):
    """The share of samples with a note on what they do not have."""
    words = {
        "cycle": "a cycle",
        "correlation": "correlated",
        "walk": "swings",
        "outlier": "far from",
    }
    sizes = (50, 200, 1000, 10_000, 100_000) + (1_000_000,) * (effort > 1)
    for n in sizes:
        for design in "even", "uniform":
            rng, printed = seeded(design, n), []
            for _ in range(effort * min(20, max(40_000 // n, 2))):
                x = np.linspace(0, 1, n) if design == "even" else rng.random(n)
                found = " ".join(xs.smooth(x, np.sin(8 * x) + rng.normal(0, 0.5, n)).notes)
                printed.append([each in found for each in words.values()])
            yield f"{design}, n = {n:,}", dict(zip(words, np.mean(printed, axis=0), strict=True))
