import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import xsmooth as xs

METHODS = [{}, {"bandwidth": "auto"}, {"span": 0.3, "degree": 2}]
each_method = pytest.mark.parametrize("options", METHODS, ids=["adaptive", "auto", "span"])


def rms(values):
    return np.sqrt(np.mean(values**2))


def coverage(limits, truth):
    return np.mean((limits[0] <= truth) & (truth <= limits[1]))


@each_method
def test_spikes_cost_a_robust_fit_little(rng, options):
    x = np.linspace(0, 1, 240)
    truth, spikes = np.sin(2 * np.pi * x), np.isin(np.arange(240), [0, 90, 91, 200])
    clean = truth + rng.normal(0, 0.2, (20, 240))
    fit = xs.smooth(x, clean + 50 * spikes, robust=True, at=x, **options)
    assert rms(fit.values - truth) < 1.3 * rms(xs.smooth(x, clean, at=x, **options).values - truth)
    assert not fit.robust_weights[:, spikes].any()
    assert 0.9 < coverage(fit.interval(), truth) < 0.99


@each_method
@pytest.mark.parametrize("fill", [1e20, 9.97e36])
def test_a_fill_value_spoils_no_other_row(rng, options, fill):
    x = np.linspace(0, 1, 200)
    y = np.where(np.arange(200) == 50, fill, np.sin(6 * x) + rng.normal(0, 0.1, 200))
    fit = xs.smooth(x, y, robust=True, **options)
    assert rms(fit.fitted - np.sin(6 * x)) < 0.06
    assert_allclose(fit.residuals, y - fit.fitted, atol=1e-12)


def test_a_robust_fit_keeps_the_weekend(rng):
    week = np.array([1, 1, 1, 1, 1, 5, 5])
    y = np.tile(week, 30) + rng.normal(0, 0.3, 210) + 50 * (np.arange(210) == 100)
    fit = xs.smooth(np.arange(210), y, period=7, robust=True, at=np.arange(7))
    assert_allclose(fit.values, week, atol=0.2)


def test_pseudo_values_solve_the_bisquare_equations(rng):
    y = np.r_[rng.normal(size=28), 2.5, 40]
    fit = xs.smooth(np.arange(30), y, degree=0, bandwidth=1e6, robust=50)
    u = np.minimum(abs(fit.residuals) / (6 * np.median(abs(fit.residuals))), 1)
    assert_allclose(fit.robust_weights, (1 - u**2) ** 2, atol=1e-6)
    assert_allclose(fit.values, np.average(y, weights=(1 - u**2) ** 2), atol=1e-6)
    assert "Outliers, given no weight: 1 (row 29)." in fit.notes


def test_a_noisy_stretch_and_a_sharp_peak_are_no_outliers(rng):
    x = np.linspace(0, 1, 400)
    truth = 3 * np.exp(-2000 * (x - 0.3) ** 2)
    fit = xs.smooth(x, truth + np.where(x > 0.7, 1, 0.05) * rng.normal(size=400), robust=True)
    assert (fit.robust_weights == 0).sum() <= 2
    assert fit.predict(0.3) == pytest.approx(3, abs=0.2)


@each_method
def test_a_periodic_curve_meets_itself_and_gains_by_it(rng, options):
    x, at = rng.uniform(0, 24, 150), np.r_[0:2:0.25, 22:24:0.25]
    y = np.sin(np.pi * x / 12) + rng.normal(0, 0.3, (40, 150))
    fit = xs.smooth(x, y, period=24, **options)
    assert (fit.at[0], fit.at[-1]) == (0, 24)
    first, second, last_but_one, last = fit.predict([0, 1e-5, 24 - 1e-5, 24]).T
    assert_allclose(first, last, atol=1e-12)
    assert_allclose((second - first) / 1e-5, (last - last_but_one) / 1e-5, atol=1e-3)
    plain, truth = xs.smooth(x, y, **options).predict(at), np.sin(np.pi * at / 12)
    assert rms(fit.predict(at) - truth) < 0.9 * rms(plain - truth)
    moved = xs.smooth(x + 24 * rng.integers(-3, 9, 150), y[0], period=24, **options)
    assert_allclose(moved.predict(at - 48), fit.predict(at)[0], atol=1e-6)


def test_a_given_bandwidth_or_span_is_the_fit_on_a_circle(rng):
    x, y, at = rng.uniform(0, 24, 80), rng.normal(size=80), np.linspace(0, 24, 13)
    unrolled = np.concatenate([x + 24 * turn for turn in range(-3, 4)]), np.tile(y, 7)
    fit = xs.smooth(x, y, period=24, bandwidth=4, method="exact", at=at)
    assert_allclose(fit.values, xs.local_polynomial(*unrolled, at, 4), atol=1e-8)
    wide = xs.smooth(*unrolled, span=0.5 / 7, at=at)
    assert_allclose(xs.smooth(x, y, period=24, span=0.5, at=at).values, wide.values, atol=1e-8)


def test_the_period_shown_suits_x(rng):
    y = rng.normal(size=100)
    angles = xs.smooth(rng.uniform(-np.pi, np.pi, 100), y, period=2 * np.pi)
    assert_allclose(angles.at[[0, -1]], [-np.pi, np.pi])
    times = pd.date_range("2024-01-05 09:13", periods=100, freq="97min", tz="Asia/Tokyo")
    ends = xs.smooth(times, y, period="24h").at[[0, -1]]
    assert list(ends.round("s")) == list(pd.date_range("2024-01-05", periods=2, tz="Asia/Tokyo"))


def test_limits_allow_for_what_a_day_shares(rng):
    x = np.arange(0, 24.0 * 20, 2)
    y = rng.normal(size=(100, 20)).repeat(12, axis=1) + rng.normal(0, 0.3, (100, 240))
    assert 0.9 < coverage(xs.smooth(x, y, period=24, at=[3, 15]).interval(), 0) < 0.99
    assert coverage(xs.smooth(x, y, period=24, at=[3, 15], correlation=0).interval(), 0) < 0.85


@pytest.mark.parametrize("options", METHODS[:2], ids=str)
def test_weekdays_keep_their_own_means(rng, options):
    means = np.array([10, 11, 10.5, 10.5, 11, 8, 7])
    y = np.tile(means, 300) + rng.normal(size=2100)
    fit = xs.smooth(np.arange(2100), y, period=7, at=np.arange(7), **options)
    assert_allclose(fit.values, means, atol=0.25)


@each_method
def test_weather_is_not_taken_for_season(rng, options):
    days = np.arange(730)
    truth = np.sin(2 * np.pi * days / 365.2425)
    y = truth + lfilter([0.3], [1, -0.7], rng.normal(size=(20, 730)))
    fit = xs.smooth(days, y, period=365.2425, at=days[:365:10], **options)
    assert np.median(fit.degrees_of_freedom) < 14
    assert coverage(fit.interval(), truth[:365:10]) > 0.88


SUBJECT, WEEK = np.arange(20).repeat(12), np.tile(np.arange(12.0), 20)


@each_method
def test_limits_allow_for_subjects(rng, options):
    level, slope = rng.normal(size=(2, 300, 20))[..., SUBJECT]
    y = np.sin(WEEK / 3) + level + slope * (WEEK - 5.5) / 5 + rng.normal(0, 0.4, level.shape)
    fit = xs.smooth(WEEK, y, groups=SUBJECT, at=WEEK[:12], **options)
    assert 0.92 < coverage(fit.interval(), np.sin(WEEK[:12] / 3)) < 0.97


def test_with_only_levels_the_error_is_that_of_their_mean(rng):
    level = rng.normal(size=20)
    fit = xs.smooth(WEEK, level[SUBJECT] + rng.normal(0, 1e-4, 240), groups=SUBJECT)
    assert_allclose(fit.std_errors, level.std(ddof=1) / np.sqrt(20), rtol=1e-3)
    assert_allclose(np.ptp(fit.interval(), axis=0) / fit.std_errors, 2 * 2.093, rtol=0.01)


def test_subjects_that_all_say_no_leave_room_for_a_yes(rng):
    answers = (WEEK > 7) & (rng.uniform(size=20) < 0.6)[SUBJECT]
    lower, upper = xs.smooth(WEEK, answers, groups=SUBJECT, at=[2, 11]).interval()
    assert 0.05 < upper[0] < 0.3  # With 20 subjects, the rule of three gives 0.15.
    assert 0.2 < lower[1] < upper[1] < 0.9


@pytest.mark.parametrize("by", [None, SUBJECT % 2])
def test_a_row_without_a_subject_can_be_omitted(rng, by):
    y, labels = rng.normal(size=240), [None, *SUBJECT[1:]]
    fit = xs.smooth(WEEK, y, groups=labels, by=by, nan_policy="omit")
    rest = xs.smooth(WEEK[1:], y[1:], groups=SUBJECT[1:], by=None if by is None else by[1:])
    assert_allclose(fit.fitted, [np.nan, *rest.fitted], atol=1e-6)


def test_many_subjects_in_the_order_of_their_outcome(rng):
    level, subject = np.sort(rng.normal(size=640)), np.arange(640).repeat(4)
    y = level[subject] + rng.normal(0, 0.01, 2560)
    fit = xs.smooth(np.tile(np.arange(4), 640), y, groups=subject)
    assert_allclose(fit.std_errors, level.std() / np.sqrt(640), rtol=0.25)


def test_the_curve_does_not_follow_single_subjects(rng):
    x = SUBJECT / 2 + WEEK / 30
    y = x / 3 + rng.normal(size=(10, 20))[:, SUBJECT] + rng.normal(0, 0.1, (10, 240))
    fit, plain = (xs.smooth(x, y, groups=each, correlation=0).fitted for each in (SUBJECT, None))
    assert rms(fit - x / 3) < 0.7 * rms(plain - x / 3)


@pytest.mark.parametrize("options", [{"robust": True}, {"period": 7}, {"groups": SUBJECT}])
def test_counts_stay_above_zero(rng, options):
    fit = xs.smooth(WEEK, rng.poisson(3 * (WEEK % 7 > 3)), **options)
    assert np.min([fit.values, *fit.interval(), *fit.interval(kind="prediction")]) >= 0


@pytest.mark.parametrize("options", [{}, {"bandwidth": "auto"}, {"span": 0.6}], ids=str)
@pytest.mark.parametrize("modifier", ["robust", "period", "groups", "all"])
def test_a_row_of_a_batch_is_as_if_alone_and_in_any_order(rng, options, modifier):
    x, y = WEEK + rng.uniform(size=240).round(1), np.sin(WEEK) + rng.standard_t(2, (2, 240))
    y[1, rng.uniform(size=240) < 0.3] = np.nan
    every = {"robust": True, "period": 2 * np.pi, "groups": SUBJECT}
    options = (
        options | {"at": [1, 4, 8]} | (every if modifier == "all" else {modifier: every[modifier]})
    )
    both = xs.smooth(x, y, nan_policy="omit", **options)
    kept = rng.permutation(np.flatnonzero(~np.isnan(y[1])))
    options |= {"groups": SUBJECT[kept]} if "groups" in options else {}
    alone = xs.smooth(x[kept], y[1, kept], **options)
    assert_allclose(alone.fitted, both.fitted[1, kept], atol=2e-3)
    for kind in "confidence", "prediction":
        assert_allclose(
            alone.interval(kind=kind), np.array(both.interval(kind=kind))[:, 1], atol=0.01
        )


def test_all_together_on_every_backend(backend, rng):
    y = np.sin(WEEK[:72]) + rng.standard_t(2, 72)

    def results():
        fit = xs.smooth(WEEK[:72], y, robust=1, period=6, groups=SUBJECT[:72], at=[1.0, 5.5])
        return [fit.values, *fit.interval(kind="prediction")]

    with xs.use_backend("numpy"):
        expected = results()
    assert_allclose(results(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"span": 0.5, "bandwidth": "cv"}, "span and bandwidth"),
        ({"span": 0.5, "bins": 50}, "span and bins"),
        ({"span": 0.5, "method": "binned"}, "span and method"),
        ({"span": 0.5, "estimator": "gasser-muller"}, "span and estimator"),
        ({"robust": True, "family": "poisson"}, "robust and family"),
        ({"period": 3, "log_x": True}, "log_x and period"),
        ({"period": 3, "method": "binned"}, "period and method"),
        ({"log_x": True, "derivative": 1}, "log_x and derivative"),
        ({"groups": SUBJECT, "correlation": 0.5}, "groups and correlation"),
        ({"by": SUBJECT, "bandwidth": [1, 2]}, "by and several bandwidths"),
    ],
)
def test_options_that_clash_are_named(options, names):
    with pytest.raises(xs.InputError, match=f"{names}.* cannot be combined"):
        xs.smooth(WEEK + 1, SUBJECT, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"span": 0}, "span must be a number above 0"),
        ({"robust": -1}, "robust must be a whole number"),
        ({"robust": "yes"}, "robust must be True, False or"),
        ({"robust": True, "y": WEEK > 3}, "y is yes or no"),
        ({"period": 0}, "period must be a number above 0"),
        ({"period": "24h"}, "x holds numbers, so period must be a number"),
        ({"period": 1}, "same place in the period"),
        ({"log_x": True}, "log_x needs x above 0, but 20"),
        ({"groups": SUBJECT[1:]}, "equally long"),
        ({"groups": 0 * SUBJECT}, "at least two"),
        ({"groups": [None, *SUBJECT[1:]]}, "groups has no label in 1"),
        ({"estimator": xs.Repeated(xs.Adaptive())}, "Pass groups="),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.smooth(**{"x": WEEK, "y": np.sin(SUBJECT + WEEK)} | options)


def test_in_a_study_and_its_folder(tmp_path, saved):
    text = """functions = ["sin(2*pi*x)"]\nnoise = "contaminated(0.05, 20)"\nsigma = 0.2
    replications = 20\n[estimators.plain]\ntype = "adaptive"
    [estimators.lowess]\ntype = "loess"\nspan = [0.4]\ndegree = 2\nrobust = 2\nperiod = 1"""
    study = xs.read_study(saved(text, "study.toml"))
    errors = xs.simulate(study, out=tmp_path / "run").summary.query("criterion == 'mise'")["mean"]
    assert errors.iloc[1] < errors.iloc[0] / 3
    recorded = (tmp_path / "run" / "study.json").read_text()
    assert "Robust(Periodic(Loess(span=0.4, degree=2)), iterations=2)" in recorded
