"""Inputs on which loess, robust, periodic and repeated fits are easily wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from statsmodels.nonparametric.smoothers_lowess import lowess

import xsmooth as xs

each_method = pytest.mark.parametrize(
    "options", [{}, {"bandwidth": "auto"}, {"span": 0.3, "degree": 2}], ids=str
)
X = np.linspace(0, 10, 200)
HINGE = np.maximum(X - 6, 0) ** 2


def rms(values):
    return np.sqrt(np.mean(values**2))


def coverage(limits, truth):
    return np.mean((limits[0] <= truth) & (truth <= limits[1]))


@pytest.mark.parametrize("iterations", [1, 2, 3])
@pytest.mark.parametrize(
    ("truth", "noise"),
    [(HINGE, 0), (HINGE, 0.01), (np.maximum(X - 8, 0) ** 2, 0), (np.exp(X), 0)],
    ids=["hinge", "faint noise", "short", "exponential"],
)
def test_lowess_keeps_a_stretch_that_bends(rng, truth, noise, iterations):
    y = truth + noise * rng.normal(size=200)
    span_bias = abs(lowess(y, X, 0.2, 0, return_sorted=False) - truth).max()
    assert abs(xs.smooth(X, y, span=0.2, robust=iterations).fitted - truth).max() < 1.5 * span_bias


def test_lowess_still_finds_a_spike_in_that_stretch(backend):
    fit = xs.smooth(X, HINGE + 50 * np.isin(np.arange(200), [40, 170]), span=0.2, robust=True)
    assert list(np.flatnonzero(fit.robust_weights == 0)) == [40, 170]
    assert fit.fitted[-1] == pytest.approx(15.689, abs=0.05)  # R's lowess, without the spikes.


def test_lowess_is_unchanged_by_a_spike_that_drags_its_window(rng):
    y = np.sin(X) + rng.normal(0, 0.2, 200) + 100 * (np.arange(200) == 70)
    expected = lowess(y, X, 0.2, 3, return_sorted=False)
    assert_allclose(xs.smooth(X, y, span=0.2, robust=True).fitted, expected, atol=1e-8)


@pytest.mark.parametrize("span", [0.1, 0.3, 0.75])
@pytest.mark.parametrize("design", ["cauchy", "clusters"])
def test_a_large_loess_is_close_to_exact_between_the_data(rng, design, span):
    x = rng.normal(size=6000) + 1e4 * (np.arange(6000) % 2)
    x = rng.standard_cauchy(6000) if design == "cauchy" else x
    y, at = np.sin(x) + rng.normal(0, 0.3, 6000), np.linspace(x.min(), x.max(), 3000)
    fit = xs.smooth(x, y, span=span, degree=2)
    exact = xs.smooth(x, y, span=span, degree=2, method="exact")
    pairs = (fit.values, exact.values), (fit.predict(at)[::10], exact.predict(at[::10]))
    for found, expected in pairs:
        assert_allclose(found, expected, atol=0.005 * y.std(), rtol=0.005)
    assert_allclose(fit.std_errors, exact.std_errors, rtol=0.05)


def test_each_row_of_a_loess_is_refitted_in_its_own_gaps(backend, rng):
    x = rng.normal(size=(2, 2600)) + np.array([[40], [0]]) * (np.arange(2600) % 2)
    y, at = np.sin(x) + rng.normal(0, 0.3, x.shape), np.linspace(-2, 20, 1300)
    found = xs.smooth(x, y, span=0.3, at=at).values[:, ::100]
    for row in 0, 1:
        assert_allclose(found[row], lowess(y[row], x[row], 0.3, 0, xvals=at[::100]), atol=0.004)


def season(turns):
    return 3 * np.sin(2 * np.pi * turns) + np.cos(4 * np.pi * turns + 1)


FIRSTS = pd.date_range("1960-01-01", periods=720, freq="MS")
CALENDARS = {
    "first days": (FIRSTS, "1Y", 12),
    "last days": (FIRSTS + pd.offsets.MonthEnd(), "1Y", 12),
    "last working days": (FIRSTS + pd.offsets.BMonthEnd(), "1Y", 12),
    "mid-month": (FIRSTS + pd.Timedelta("14D"), "1Y", 12),
    "decimal": (np.round(FIRSTS.year + FIRSTS.day_of_year / (365 + FIRSTS.is_leap_year), 3), 1, 12),
    "quarters": (FIRSTS[::3], "1Y", 4),
}


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto"])
@pytest.mark.parametrize(("x", "period", "steps"), CALENDARS.values(), ids=CALENDARS.keys())
def test_a_calendar_gives_the_season_of_whole_months(rng, x, period, steps, bandwidth):
    count = np.arange(len(x))
    y = season(count / steps) + rng.normal(0, 0.3, len(x))
    fit = xs.smooth(x, y, period=period, bandwidth=bandwidth)
    whole = xs.smooth(count, y, period=steps, bandwidth=bandwidth)
    assert fit.degrees_of_freedom == pytest.approx(whole.degrees_of_freedom, rel=0.1)
    assert np.isfinite(fit.interval()).all()
    # In the two days by which a date strays from its month's phase, the season moves by about 0.1.
    assert rms(fit.fitted - whole.fitted) < 0.1


def test_weeks_drift_through_the_year_and_keep_their_phases(rng):
    weeks = pd.date_range("2000-01-02", periods=520, freq="W")
    truth = season(np.arange(520) * 7 / 365.2425)
    fit = xs.smooth(weeks, truth + rng.normal(0, 0.3, (10, 520)), period="1Y", at=weeks)
    assert rms(fit.values - truth) < 0.06
    assert coverage(fit.interval(), truth) > 0.92


def test_a_short_stretch_of_each_day_keeps_its_slope(rng):
    hour = rng.uniform(8, 8.4, 100)
    fit = xs.smooth(hour + 24 * np.arange(100), 5 * hour + rng.normal(0, 0.01, 100), period=24)
    assert_allclose(fit.fitted, 5 * hour, atol=0.05)


def has_trend(fit):
    return any("leaves that trend out" in note for note in fit.notes)


YEARS = np.arange(715) / 12
TRENDS = {"line": 2 * YEARS, "parabola": YEARS + YEARS**2 / 70, "wave": 30 * np.sin(YEARS / 6)}


@each_method
@pytest.mark.parametrize("trend", TRENDS.values(), ids=TRENDS.keys())
def test_a_trend_does_not_drown_the_season(rng, options, trend):
    level = season(YEARS) + trend.mean() + rng.normal(0, 0.3, 715)
    fit = xs.smooth(FIRSTS[:715], level + trend - trend.mean(), period="1Y", **options)
    plain = xs.smooth(FIRSTS[:715], level, period="1Y", **options)
    assert rms(fit.fitted - plain.fitted) < 0.04  # The standard error of one month's mean.
    assert has_trend(fit)
    assert not has_trend(plain)


@pytest.mark.parametrize("periods", [1.5, 2, 3.3, 6])
def test_a_trend_does_not_tilt_the_curve_of_a_few_periods(rng, periods):
    x, at = rng.uniform(0, periods, 200), np.linspace(0, 1, 21)
    fit = xs.smooth(x, season(x) + 4 * x + rng.normal(0, 0.5, (20, 200)), period=1, at=at)
    truth = season(at) + 4 * x.mean()
    assert rms(fit.values - truth) < 0.15  # Left in, the sawtooth alone would give over 1.
    assert coverage(fit.interval(), truth) > 0.9


@pytest.mark.parametrize(
    ("periods", "correlation", "levels"), [(2, 0, 0), (3, 0.5, 0), (6, 0, 3), (10, 0.7, 1)]
)
def test_a_trend_is_seldom_seen_where_there_is_none(rng, periods, correlation, levels):
    x = np.arange(12 * periods) / 12
    y = season(x) + lfilter([1], [1, -correlation], rng.normal(size=(400, len(x))))
    y += levels * rng.normal(size=(400, periods)).repeat(12, axis=1)
    with xs.use_backend("numpy") as backend, backend.scope():
        fitted = xs.Periodic(xs.LocalPolynomial(bandwidth=0.1), 1).fit(xs.Sample(x[None], y))
    assert np.mean(fitted.diagnostics.get("trend", False)) <= 0.05


def test_one_slow_sweep_through_the_phases_is_no_trend(rng):
    x = np.arange(300) * (1 + 1 / 300)
    fit = xs.smooth(x, season(x) + rng.normal(0, 0.01, 300), period=1)
    assert not has_trend(fit)
    assert rms(fit.fitted - season(x)) < 0.01


@pytest.mark.parametrize("family", ["auto", "poisson"])
def test_counts_with_a_trend_keep_their_season_and_their_range(rng, family):
    mean = np.maximum(season(YEARS[:240]) + 2, 0) * (1 + YEARS[:240])
    fit = xs.smooth(YEARS[:240], rng.poisson(mean), period=1, family=family)
    assert has_trend(fit)
    assert np.min([fit.values, *fit.interval()]) >= 0
    assert rms(fit.fitted[:12] - mean.reshape(20, 12).mean(axis=0)) < 3


@each_method
def test_a_spike_smaller_than_the_trend_is_an_outlier(rng, options):
    y = season(YEARS) + 2 * YEARS + rng.normal(0, 0.3, 715) + 8 * (np.arange(715) == 300)
    weights = xs.smooth(YEARS, y, period=1, robust=True, **options).robust_weights
    assert weights[300] == 0
    assert (weights == 0).sum() < 4


def test_subjects_and_a_trend_in_either_order(rng):
    subject = np.arange(715) % 7
    y = season(YEARS) + 2 * YEARS + rng.normal(size=7)[subject] + rng.normal(0, 0.3, 715)
    inside = xs.smooth(YEARS, y, period=1, groups=subject)
    outside = xs.smooth(YEARS, y, groups=subject, estimator=xs.Repeated(xs.Periodic(xs.Adaptive())))
    for fit in inside, outside:
        assert np.std(fit.fitted - season(YEARS)) < 0.1


def test_only_the_rows_with_a_trend_lose_it(backend, rng):
    y = season(YEARS[:72]) + np.array([[0], [3]]) * YEARS[:72] + rng.normal(0, 0.3, (2, 72))
    y[1, 5:9] = np.nan
    both = xs.smooth(FIRSTS[:72], y, period="1Y", nan_policy="omit")
    assert any(note.startswith("In 1 of 2 data sets y drifts") for note in both.notes)
    for row, kept in enumerate(~np.isnan(y)):
        with xs.use_backend("numpy"):
            alone = xs.smooth(FIRSTS[:72][kept], y[row, kept], period="1Y")
            assert_allclose(both.fitted[row, kept], alone.fitted, atol=1e-6)


@pytest.mark.parametrize(
    "method",
    [
        xs.Periodic(xs.Adaptive(), 4),
        xs.Robust(xs.Periodic(xs.Adaptive(), 4)),
        xs.Repeated(xs.Adaptive()),
        xs.Repeated(xs.Periodic(xs.Adaptive(), 4)),
    ],
    ids=repr,
)
def test_the_operator_follows_a_trend_and_tied_subjects(rng, method):
    subject = np.arange(240)[None] // 4
    x = rng.uniform(0, 30, 60)[subject] + rng.normal(0, 1e-3, 240)
    y = np.sin(np.pi * x / 2) + np.array([[0], [1]]) * x + rng.normal(0, 0.3, (2, 240))
    other = rng.normal(size=(2, 240))
    with xs.use_backend("numpy") as backend, backend.scope():
        fitted = method.fit(xs.Sample(x, y, groups=subject))
        found = fitted.apply(np.stack([y, other, y + other], axis=1).reshape(6, 240), x)
        assert_allclose(found[::3], fitted.predict(x), atol=1e-9)
        assert list(fitted.diagnostics.get("trend", [])) == [False, True] * bool(
            method.traits.period
        )
    # The pilot's fast route is within 0.1% of y's standard deviation.
    assert_allclose(found[::3] + found[1::3], found[2::3], atol=1e-3 * y.std())


@pytest.mark.parametrize(("jitter", "period"), [(0, None), (0.01, None), (0, 2 * np.pi)])
def test_subjects_that_stay_at_one_x_count_as_their_means(rng, jitter, period):
    subject, place, at = np.arange(200).repeat(4), rng.uniform(0, 10, 200), np.linspace(1, 9, 17)
    x = place[subject] + jitter * rng.normal(size=800)
    y = np.sin(x) + rng.normal(size=(30, 200))[:, subject] + rng.normal(0, 0.3, (30, 800))
    fit = xs.smooth(x, y, groups=subject, period=period, at=at)
    means = xs.smooth(place, y.reshape(30, 200, 4).mean(axis=2), period=period, at=at)
    assert rms(fit.values - np.sin(at)) < 1.05 * rms(means.values - np.sin(at))
    assert coverage(means.interval(), np.sin(at)) <= coverage(fit.interval(), np.sin(at)) < 0.995
