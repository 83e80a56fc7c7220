"""Persistent noise, long cycles, awkward shapes, and notes that must be true."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp

import xsmooth as xs
from smoothing_helpers import ar1, covered, r_data, turns
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.persistence import typical, whittle

T = np.arange(1000.0)


@pytest.mark.parametrize("white", [0, 1])
@pytest.mark.parametrize("phi", [0.95, 0.97])
def test_persistent_noise_is_covered(rng, phi, white):
    y = ar1(rng, phi, (100, 1000)) + white * rng.normal(size=(100, 1000))
    assert covered(xs.smooth(T, y), 0).mean() >= 0.8


@pytest.mark.parametrize("options", [{"bandwidth": "auto"}, {"span": 0.5}], ids=str)
def test_other_methods_see_it_under_white_noise(rng, options):
    y = ar1(rng, 0.95, (40, 1000)) + rng.normal(size=(40, 1000))
    assert covered(xs.smooth(T, y, **options), 0).mean() >= 0.8


def test_yes_or_no_in_long_runs(rng):
    flips = (rng.random((40, 1000)) < 0.03).cumsum(axis=1) + rng.integers(2, size=(40, 1))
    assert covered(xs.smooth(T, flips % 2), 0.5).mean() >= 0.8


def test_a_random_walk_is_followed_and_no_note_promises_more(rng):
    walks = rng.normal(size=(20, 1000)).cumsum(axis=1)
    fits = [xs.smooth(T, each) for each in walks]
    assert np.median([fit.residuals.std() for fit in fits] / walks.std(axis=1)) < 0.25
    notes = [" ".join(fit.notes) for fit in fits]
    assert np.mean(["takes them as real" in each for each in notes]) > 0.6
    assert not any("takes them as real" in each and "allows for it" in each for each in notes)


def test_whittles_cost(rng):
    energy, count, size = rng.lognormal(size=6) * 2.0 ** -np.arange(6), 2.0 ** np.arange(6), 64
    frequency, phi, share = count / 40, 0.8, 0.7
    spectrum = 1 - share + share * (1 - phi**2) / abs(1 - phi * np.exp(1j * np.pi * frequency)) ** 2
    counted, costs = count / (1 + count / 200), []
    for first in range(6):
        expected = spectrum * np.average((energy / spectrum)[first:], weights=counted[first:])
        expected[:first] = np.maximum(expected, energy)[:first]
        price = (0.1 + 6 / size) * count[:first].sum()
        costs.append(counted @ (np.log(expected) + energy / expected - 1) / 2 + price)
    candidate = Serial(np.array([[phi]]), np.array([[share]]))
    found = whittle(energy[None], count[None], frequency[None], candidate, size)
    assert_allclose(found, -logsumexp(-np.array(costs)))


def test_the_typical_noise_of_two():
    noise = Serial(np.array([[0.5, 0.9]]), np.array([[1.0, 0.5]]))
    found = typical(noise, np.array([[0.5, 0.5]]))
    assert_allclose(found.lag_one, (0.5 + 0.45) / 2)
    assert_allclose(found.spectrum(np.zeros(1)), np.sqrt(3 * 10))


def test_drawn_noise_is_as_persistent(rng):
    y = ar1(rng, 0.95, (1, 4000)) + rng.normal(size=4000)
    drawn = xs.Adaptive().fit(xs.Sample(np.arange(4000.0)[None], y)).noise.draw(0, 20)
    found = [np.mean(drawn[:, lag:] * drawn[:, :-lag]) / drawn.var() for lag in (1, 10)]
    assert_allclose(found, 0.5 * 0.95 ** np.array([1, 10]), atol=0.12)


@pytest.mark.parametrize("n", [50, 400, 100_000])
@pytest.mark.parametrize("even", [False, True])
def test_no_note_on_what_is_not_there(rng, even, n):
    samples, noted = 100 if n < 1000 else 2, 0
    for _ in range(samples):
        x = np.linspace(0, 1, n) if even else rng.random(n)
        noted += bool(xs.smooth(x, np.sin(8 * x) + rng.normal(0, 0.5, n)).notes)
    assert noted <= 0.05 * samples


def test_twenty_years_of_a_daily_cycle(rng):
    hours = np.arange(20 * 8766)
    truth = 5 * np.sin(2 * np.pi * hours / 24) - 9 * np.cos(2 * np.pi * hours / 8766)
    times = pd.date_range("2000", periods=len(hours), freq="h")
    fit = xs.smooth(times, truth + rng.normal(size=len(hours)), at=times[::173])
    assert np.std(fit.values - truth[::173]) < 0.7
    assert covered(fit, truth[::173]).mean() > 0.9
    assert [note[:25] for note in fit.notes] == ["The curve follows a cycle"]


def test_the_limits_hold_a_broad_peak(rng):
    x = np.linspace(0, 1, 500)
    y = np.sin(2 * x - 1) + 2 * np.exp(-16 * (x - 0.5) ** 2) + rng.normal(size=(400, 500))
    # mgcv holds 90%, and 400 samples tell that to 1.5 points.
    assert covered(xs.smooth(x, y, at=[0.5]), 2).mean() > 0.87


def test_the_bend_of_a_steep_logistic(rng):
    x = np.arange(1.0, 41)
    fit = xs.smooth(x, 3000 * expit((x - 24) / 1.6) + rng.normal(size=40), derivative=2)
    assert fit.values.max() == pytest.approx(113, rel=0.1)
    assert fit.at[fit.values.argmax()] == pytest.approx(21.9, abs=0.3)


def test_no_rise_that_no_row_shows():
    ideal = r_data("ggplot2", "diamonds").query("cut == 'Ideal'")
    fit = xs.smooth(ideal.carat, ideal.price)
    assert covered(fit, 12_587)[-1]
    assert fit.values.max() < ideal.price.max()


@pytest.mark.parametrize(
    ("package", "name", "x", "y"),
    [
        ("Stat2Data", "Faces", "Partners", "Attractive"),
        ("DAAG", "moths", "A", "P"),
        ("vcdExtra", "ShakeWords", "count", "Freq"),
    ],
)
def test_no_false_bumps(package, name, x, y):
    assert turns(xs.smooth(x, y, data=r_data(package, name), nan_policy="omit").values) <= 1
