"""Nearly tied, heavily tied and weighted rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import xsmooth as xs
from smoothing_helpers import covered, mse, r_data, width
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.smoothing.near_ties import near_gap


def is_merged(x, y):
    return near_gap(PointSet.of_sorted(Points(*np.atleast_2d(np.sort(x), y)))) > 0


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto"])
def test_readings_a_minute_apart_are_as_those_of_one_day(rng, bandwidth):
    day = np.arange(90.0).repeat(3)
    truth = 130 - 10 * np.sin(day / 40)
    y = truth + rng.normal(0, 8, (30, 90)).repeat(3, axis=1) + rng.normal(0, 2, (30, 270))
    tied, near = (
        xs.smooth(x, y, at=day, bandwidth=bandwidth)
        for x in (day, day + np.tile([0, 1, 2], 90) / 1440)
    )
    assert_allclose(near.degrees_of_freedom, tied.degrees_of_freedom, rtol=0.1)
    assert covered(near, truth).mean() > 0.92


@pytest.mark.parametrize("derivative", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_jitter_moves_the_curve_little_and_without_a_jump(seed, derivative):
    rng, visit = np.random.default_rng(seed), np.arange(13.0).repeat(40)
    y, jitter = 3 * np.sin(np.pi * visit / 6) + rng.normal(0, 0.4, 520), rng.normal(size=520)
    x = visit + np.r_[0, 1e-6, np.linspace(0.005, 0.1, 20)][:, None] * jitter
    fit = xs.smooth(x, y, derivative=derivative, at=np.linspace(0.1, 11.9, 60))
    moved = (fit.values - fit.values[0]) / fit.std_errors[0]
    assert np.abs(moved).max() < 1
    assert np.abs(np.diff(moved, axis=0)).max() < 0.15


def test_many_jittered_rows_are_as_their_visits(rng):
    visit = np.arange(13.0).repeat(1000)
    y = 3 * np.sin(np.pi * visit / 6) + rng.normal(0, 0.4, 13_000)
    tied, near = (
        xs.smooth(x, y, derivative=1, at=np.arange(1, 12))
        for x in (visit, visit + rng.normal(0, 0.01, 13_000))
    )
    assert np.all(np.abs(near.values - tied.values) < tied.std_errors)


@pytest.mark.parametrize("n", [10, 50, 1000])
@pytest.mark.parametrize("design", ["uniform", "normal", "lognormal", "standard_cauchy"])
def test_scattered_x_have_no_near_ties(rng, design, n):
    x = getattr(rng, design)(size=(300, n))
    assert is_merged(x, rng.normal(size=x.shape)).mean() <= 0.02


def test_working_days_and_clusters_with_a_shape_are_no_ties(rng):
    days = np.arange(700.0)
    assert not is_merged(days[days % 7 < 5], rng.normal(size=500))
    hour = np.tile(np.linspace(0, 0.2, 50), 20)
    x, noise = np.arange(20).repeat(50) + hour, rng.normal(0, 0.3, 1000)
    assert is_merged(x, noise)
    assert not is_merged(x, np.sin(30 * hour) + noise)


def test_a_heap_counts_for_its_rows():
    seats = r_data("causaldata", "close_elections_lmb").dropna(subset=["demvoteshare", "score"])
    fit = xs.smooth(seats.demvoteshare, seats.score, at=[1])
    assert fit.values[0] == pytest.approx(seats.score[seats.demvoteshare == 1].mean(), abs=2)
    assert width(fit)[0] < 20


def test_low_weights_do_not_hide_a_stretch(rng):
    x = rng.random(1500)
    weights = (3 * (x - 0.4)).clip(0.005, 1) * rng.uniform(0.5, 1, 1500)
    at = np.linspace(0, 1, 21)
    y = 1 + 6 * (x - 0.4).clip(0) ** 1.5 + rng.normal(0, 0.5, (60, 1500))
    held = covered(xs.smooth(x, y, weights=weights, at=at), 1 + 6 * (at - 0.4).clip(0) ** 1.5)
    assert (held[:, 5].mean() >= 0.85, held.mean() >= 0.92) == (True, True)


def test_weights_that_favour_some_rows_still_do(rng):
    x, favoured = np.linspace(0, 1, 2000), np.arange(2000) % 2
    weights = np.exp(5 * x) * (1 + 8 * favoured)
    fit = xs.smooth(x, favoured + rng.normal(0, 0.1, 2000), weights=weights)
    assert_allclose(fit.values, 0.9, atol=0.05)


def test_very_unequal_inverse_variances(rng):
    x = np.linspace(0, 10, 60)
    sigma = np.where(rng.random((100, 60)) < 0.3, 0.02, 0.4)
    fit = xs.smooth(x, np.sin(x) + rng.normal(0, sigma), weights=sigma**-2, at=x)
    # For the typical sample, within a quarter of mgcv's 0.045 and 0.16.
    assert np.median(np.std(fit.values - np.sin(x), axis=1)) < 1.25 * 0.045
    assert np.median(width(fit)) < 1.25 * 0.16
    assert covered(fit, np.sin(x)).mean() > 0.93


def test_sampling_weights_are_no_correlation(rng):
    x, weights = np.linspace(0, 1, 300)[None], rng.lognormal(size=(1, 300))
    y = np.sin(5 * x) + rng.normal(0, 0.3, (60, 300))
    found = xs.Adaptive().fit(xs.Sample(x, y, weights / weights.max())).diagnostics
    assert np.mean(found["correlation"] > 0.15) <= 0.05


def test_a_steep_curve_within_loose_clusters_is_followed(rng):
    x = (np.arange(10)[:, None] + 0.4 * rng.random((10, 10))).ravel()
    fit = xs.smooth(x, 3 * np.sin(2 * x) + rng.normal(0, 0.05, 100), at=x)
    assert mse(fit, 3 * np.sin(2 * x)) < 0.05**2


def test_a_few_clusters_keep_the_slope_within_them(rng):
    x = rng.normal(2 * rng.integers(0, 3, (30, 200)), 0.15)
    fit = xs.smooth(x, np.sin(2 * x) + rng.normal(0, 0.3, x.shape), at=x)
    assert covered(fit, np.sin(2 * x)).mean() > 0.9


def test_readings_that_drift_within_minutes_are_still_one_days(rng):
    day, minute = np.divmod(np.arange(450.0), 5)
    y = rng.normal(0, 8, 90).repeat(5) - 3 * minute + rng.normal(0, 0.5, 450)
    assert xs.smooth(day + minute / 1440, y).degrees_of_freedom < 8
