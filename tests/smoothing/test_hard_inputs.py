"""Kinds of input on which other smoothers fail. All of these use the default settings."""

from functools import partial

import numpy as np
import pytest

import xsmooth as xs
from xsmooth import Status


@pytest.fixture(params=["adaptive", "auto"])
def smooth(request):
    """The default curve, and the default for one bandwidth."""
    return partial(xs.smooth, bandwidth=request.param)


def wave(t):
    return np.sin(2 * np.pi * t)


def noisy_wave(rng, n=100):
    x = rng.uniform(size=n)
    return x, wave(x) + 0.2 * rng.normal(size=n)


def excess_error(smooth, x, y, truth):
    """The default fit's MSE at the observations, over that of the best bandwidth."""
    candidates = xs.smooth(x, y, bandwidth=np.ptp(x) * np.geomspace(1e-4, 1, 50), at=x)
    best = np.mean((candidates.values - truth) ** 2, axis=1).min()
    return np.mean((smooth(x, y, at=x).values - truth) ** 2) / best


@pytest.mark.parametrize("rule", ["auto", "rsw"])
def test_rows_on_which_the_plug_in_fails_spoil_no_others(rng, rule):
    x = rng.normal(size=(200, 100))
    y = np.sin(2 * x) + 0.3 * rng.normal(size=x.shape)
    fit = xs.smooth(x, y, bandwidth=rule)
    assert np.isfinite(fit.values).all()
    assert np.all((fit.bandwidth > 0.02) & (fit.bandwidth < 0.6))
    failed = np.flatnonzero(fit.choice.status & Status.PLUG_IN_FAILED)
    assert 0 < len(failed) < 40
    assert f"In {len(failed)} of 200 data sets the plug-in rule failed" in repr(fit)
    for row in [*failed[:3], 0, 1, 199]:
        alone = xs.smooth(x[row], y[row], bandwidth=rule)
        np.testing.assert_allclose(fit.values[row], alone.values, atol=1e-7)


def test_many_wiggles(smooth, rng):
    x = rng.uniform(size=5000)
    truth = np.sin(80 * np.pi * x)
    y = truth + 0.2 * rng.normal(size=5000)
    assert excess_error(smooth, x, y, truth) < 1.3
    assert xs.select_bandwidth(x, y).status == Status.PLUG_IN_REJECTED


def test_noise_that_grows_along_a_sparse_tail_is_not_chased(rng):
    x = rng.exponential(size=(30, 300))
    y = np.sqrt(x) * (1 + 0.3 * rng.normal(size=x.shape))

    def error(bandwidth):
        return np.mean((xs.smooth(x, y, bandwidth=bandwidth, at=x).values - np.sqrt(x)) ** 2)

    assert error("auto") < 1.5 * min(map(error, np.geomspace(0.05, 2, 9)))


@pytest.mark.parametrize(
    "y",
    [[1, 4, 9, 16, 9, 4, 1], [9, 4, 1, 0, 1, 4, 9], [-3, -1, 4, 11, 17, 22, 25, 24, 19, 12, 6, 0]],
)
def test_a_clear_signal_of_few_points_is_not_flattened(smooth, y):
    x = np.arange(len(y))
    # The adaptive curve rounds off the first one's corner a little more.
    left = {"auto": 0.3, "adaptive": 0.35}[smooth.keywords["bandwidth"]]
    assert np.std(smooth(x, y, at=x).values - y) < left * np.std(y)


def test_ten_years_of_a_daily_cycle(smooth, rng):
    x = np.arange(87_600.0)
    fit = smooth(x, wave(x / 24) + 0.2 * rng.normal(size=x.size), at=x[:2000])
    assert np.mean((fit.values - wave(fit.at / 24)) ** 2) < 0.012


def test_a_far_point_does_not_decide_the_visual_bandwidth(rng):
    x, y = noisy_wave(rng, 1000)
    far = xs.select_bandwidth(np.append(x, 1e4), np.append(y, 0), rule="visual")
    assert far.value == pytest.approx(xs.select_bandwidth(x, y, rule="visual").value, rel=0.2)


def test_two_clusters(smooth, rng):
    x = np.append(rng.uniform(0, 0.1, 100), rng.uniform(0.9, 1, 100))
    y = wave(x) + 0.2 * rng.normal(size=200)
    fit = smooth(x, y)
    assert np.mean((fit.predict(x) - wave(x)) ** 2) < 0.003
    assert np.all((y.min() < fit.values) & (fit.values < y.max()))


@pytest.mark.parametrize("method", ["auto", "exact", "binned"])
def test_a_gap_is_bridged_and_far_points_are_nan(backend, method):
    x = np.append(np.linspace(0, 0.2, 100), np.linspace(0.8, 1, 100))
    fit = xs.smooth(x, 5 + x, bandwidth=0.005, at=[0.5, 2], method=method)
    np.testing.assert_allclose(fit.values, [5.5, np.nan], atol=1e-4)
    assert list(fit.status) == [Status.GAP_BRIDGED, Status.OUT_OF_REACH]


@pytest.mark.parametrize("far", [1e4, -1e9])
@pytest.mark.parametrize("n", [199, 200_000])
def test_one_far_point_changes_nothing_nearby(rng, far, n):
    x, y = noisy_wave(rng, n)
    fit = xs.smooth(np.append(x, far), np.append(y, 0), bandwidth=0.05)
    near = (fit.at >= x.min()) & (fit.at <= x.max())
    assert near.sum() > 150
    assert np.all(np.diff(fit.at) > 0)
    without = xs.smooth(x, y, bandwidth=0.05, at=fit.at[near])
    np.testing.assert_allclose(fit.values[near], without.values, atol=1e-3 * y.std())
    chosen = xs.smooth(np.append(x, far), np.append(y, 0), at=x[:100])
    assert np.mean((chosen.values - wave(x[:100])) ** 2) < 0.005


def test_heavy_ties_give_group_means(rng):
    x = np.repeat([1, 2, 3, 4], 25)
    y = np.array([0.0, 3, 1, 5])[x - 1] + 0.1 * rng.normal(size=100)
    means = y.reshape(4, 25).mean(axis=1)
    np.testing.assert_allclose(xs.smooth(x, y, bandwidth=0.05).predict([1, 2, 3, 4]), means)
    np.testing.assert_allclose(xs.smooth(x, y).predict([1, 2, 3, 4]), means, atol=0.03)


@pytest.mark.parametrize("rule", ["auto", "rsw", "cv", "gcv", "aicc", "thumb", "visual"])
@pytest.mark.parametrize("n", [300, 9000])
def test_row_order_shifts_and_units_never_matter(rng, rule, n):
    x, y = noisy_wave(rng, n)
    x = np.round(x * 64) / 64
    fit, order = xs.smooth(x, y, bandwidth=rule), rng.permutation(n)
    moved = xs.smooth(2015 + 3 * x[order], 1e7 + 1e3 * y[order], bandwidth=rule)
    assert moved.bandwidth == pytest.approx(3 * fit.bandwidth, rel=1e-7)
    np.testing.assert_allclose((moved.values - 1e7) / 1e3, fit.values, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_extreme_units(smooth, rng, scale):
    x, y = noisy_wave(rng)
    fit, scaled = smooth(x, y), smooth(x * scale, y * scale)
    np.testing.assert_allclose(scaled.values / scale, fit.values, atol=1e-8)
    np.testing.assert_allclose(np.divide(scaled.interval(), scale), fit.interval(), atol=1e-8)


def test_x_at_the_limit_of_its_precision(rng):
    x, y = 2.0 * np.arange(300), rng.normal(size=300)
    fit, shifted = (xs.smooth(each, y, bandwidth=3, at=each) for each in (x, x + 1e16))
    np.testing.assert_allclose(shifted.values, fit.values, atol=1e-8)
    assert 0 < xs.select_bandwidth(x + 1e16, y).value <= 600


@pytest.mark.parametrize("span", [10**4, 10**15])
def test_nanoseconds_since_1970(smooth, rng, span):
    x, y = noisy_wave(rng)
    ticks = (x * span).astype(np.int64)
    fit, shifted = smooth(ticks, y), smooth(ticks + 1_700_000_000 * 10**9, y)
    assert shifted.bandwidth == pytest.approx(fit.bandwidth)
    np.testing.assert_allclose(shifted.values, fit.values, atol=1e-8)
    np.testing.assert_allclose(shifted.predict(ticks + 1_700_000_000 * 10**9), fit.predict(ticks))


@pytest.mark.parametrize("rule", ["auto", "rsw", "cv", "gcv", "aicc", "thumb", "visual"])
@pytest.mark.parametrize(("slope", "level"), [(2, 1), (0, 0), (0, 0.1)])
def test_noise_free_data_come_back(rule, slope, level):
    x = np.linspace(0, 1, 100)
    y = slope * x + level
    fit = xs.smooth(x, y, bandwidth=rule, at=x)
    assert 0 < fit.bandwidth <= 1
    np.testing.assert_allclose(fit.values, y, atol=1e-3 * y.std())
    exact = xs.smooth(x, y, bandwidth=rule, at=x, method="exact")
    np.testing.assert_allclose(exact.values, y, atol=1e-12)
    assert bool(fit.choice.status & Status.NOISE_FREE) == (rule in ("auto", "rsw"))


def test_small_integers_do_not_wrap(smooth, rng):
    x, y = rng.integers(0, 256, (2, 200), dtype=np.uint8)
    np.testing.assert_array_equal(smooth(x, y).values, smooth(1.0 * x, 1.0 * y).values)


@pytest.mark.parametrize("rule", ["auto", "rsw", "cv", "thumb", "visual"])
def test_missing_values_are_named_or_left_out(rng, rule):
    x, y = noisy_wave(rng)
    y[[3, 41]] = np.nan
    with pytest.raises(xs.InputError, match=r"y has 2 missing .* index 3, 41.*nan_policy"):
        xs.smooth(x, y)
    fit = xs.smooth(x, y, bandwidth=rule, nan_policy="omit")
    clean = xs.smooth(x[~np.isnan(y)], y[~np.isnan(y)], bandwidth=rule)
    assert fit.omitted == 2
    assert "left out: 2" in repr(fit)
    np.testing.assert_allclose(fit.values, clean.values, atol=1e-8)
    np.testing.assert_allclose(fit.interval(), clean.interval(), atol=1e-5)


def test_a_row_with_too_few_points_spoils_no_other(backend, rng):
    x, y = noisy_wave(rng)
    batch = np.stack([y, y, y])
    batch[1, 2:], batch[2, 50] = np.nan, np.inf
    fit = xs.smooth(x, batch, bandwidth="rsw", nan_policy="omit")
    np.testing.assert_allclose(fit.values[0], xs.smooth(x, y, bandwidth="rsw").values, atol=1e-8)
    assert np.isnan(fit.values[1]).all()
    assert np.isnan(fit.bandwidth[1])
    assert (fit.status[1] == Status.TOO_FEW_POINTS).all()
    assert list(fit.omitted) == [0, 98, 1]


def test_cross_validation_on_small_noisy_samples(rng):
    x = rng.uniform(size=(60, 30))
    choice = xs.select_bandwidth(x, wave(x) + 1.5 * rng.normal(size=x.shape), rule="cv")
    assert np.all(choice.value > 0)
    widest = choice.value == np.ptp(x, axis=1)
    assert widest.any()
    assert (choice.status[widest] == Status.SEARCH_EDGE).all()


def test_a_large_batch_equals_its_rows(smooth, rng):
    x = np.linspace(0, 1, 500)
    y = wave(x * rng.uniform(0, 6, (1200, 1))) + 0.2 * rng.normal(size=(1200, 500))
    fit = smooth(x, y)
    for row in range(0, 1200, 149):
        np.testing.assert_allclose(fit.values[row], smooth(x, y[row]).values, atol=1e-8)
