"""Inputs that break a smoother tuned on independent noise, each with its right result."""

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from smoothing_helpers import ar1, covered, mse, r_data, turns, width
from xsmooth import Status

BOTH = pytest.mark.parametrize("bandwidth", ["adaptive", "auto"])


@BOTH
def test_tied_x_with_effects_of_their_own(bandwidth):
    cars = r_data("ggplot2", "mpg")
    fit = xs.smooth(cars.displ, cars.hwy, bandwidth=bandwidth)
    assert turns(fit.values) == 1
    assert np.isfinite(width(fit)).all()


@BOTH
def test_copies_of_every_row_add_nothing(rng, bandwidth):
    x = rng.uniform(0, 6, 120)
    y = np.sin(x) + 0.4 * rng.normal(size=120)
    once, thrice = (xs.smooth(np.tile(x, k), np.tile(y, k), bandwidth=bandwidth) for k in (1, 3))
    # One bandwidth comes from another rule where there are ties, so only the mean is held to this.
    summary = np.max if bandwidth == "adaptive" else np.mean
    pairs = zip((once.values, *once.interval()), (thrice.values, *thrice.interval()), strict=True)
    for single, copied in pairs:
        assert summary(np.abs(single - copied) / width(once)) < 0.1


def test_uneven_copies_add_nothing(rng):
    x, repeats = rng.uniform(size=80), rng.integers(1, 5, 80)
    y = np.sin(6 * x) + 0.3 * rng.normal(size=80)
    once, copied = xs.smooth(x, y), xs.smooth(x.repeat(repeats), y.repeat(repeats))
    np.testing.assert_allclose(copied.interval(), once.interval(), atol=1e-9)


def test_copies_of_a_few_doses_add_nothing(rng):
    x = np.repeat([0.0, 1, 2, 4, 8], 4)
    y = np.sqrt(x) + 0.3 * rng.normal(size=20)
    once, thrice = xs.smooth(x, y), xs.smooth(np.tile(x, 3), np.tile(y, 3))
    np.testing.assert_allclose(thrice.interval(), once.interval(), atol=1e-9)
    assert thrice.notes == ["Every row occurs 3 times; the interval counts each once."]


@BOTH
def test_correlated_noise(rng, bandwidth):
    t = np.arange(400.0)
    truth = 2 * np.sin(t / 64)
    y = truth + 0.5 * ar1(rng, 0.7, (100, 400))
    fit = xs.smooth(t, y, at=t, bandwidth=bandwidth)
    best = min(mse(xs.smooth(t, y, at=t, bandwidth=h), truth) for h in np.geomspace(8, 40, 9))
    assert mse(fit, truth) < 1.25 * best
    assert covered(fit, truth).mean() > 0.9
    assert "errors are correlated (typically 0.7)" in repr(fit)
    assert "Errors are correlated (0." in repr(xs.smooth(t, y[0], bandwidth=bandwidth))


@pytest.mark.parametrize("bandwidth", [20.0, "rsw", "thumb"])
def test_intervals_allow_for_correlation_under_any_bandwidth(rng, bandwidth):
    t = np.arange(400.0)
    truth = 2 * np.sin(t / 64)
    y = truth + 0.5 * ar1(rng, 0.7, (60, 400))
    assert 0.9 < covered(xs.smooth(t, y, at=t, bandwidth=bandwidth), truth).mean() < 0.99
    assert covered(xs.smooth(t, y, at=t, bandwidth=bandwidth, correlation=0), truth).mean() < 0.75


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto", 0.08])
def test_intervals_allow_for_what_tied_rows_share(rng, bandwidth):
    x = np.linspace(0, 1, 50).repeat(6)
    effects = rng.normal(0, 0.3, (60, 50)).repeat(6, axis=1)
    y = np.sin(4 * x) + effects + rng.normal(0, 0.2, effects.shape)
    fit = xs.smooth(x, y, at=x, bandwidth=bandwidth)
    assert 0.92 < covered(fit, np.sin(4 * x)).mean() < 0.99


@pytest.mark.parametrize(
    ("name", "finding"),
    [("LakeHuron", "and no cycle"), ("AirPassengers", "follows a cycle of about 1 in x")],
)
def test_a_time_series_is_not_traced(name, finding):
    series = r_data("datasets", name)
    fit = xs.smooth(series.time, series.value, at=series.time)
    assert np.std(series.value - fit.values) > 0.5 * np.std(np.diff(series.value, 2)) / 6**0.5
    assert np.isfinite(width(fit)).all()
    assert finding in repr(fit)


def test_a_cycle_is_told_in_months():
    passengers = r_data("datasets", "AirPassengers").value.to_numpy()
    fit = xs.smooth(pd.date_range("1949", periods=144, freq="MS"), passengers)
    assert "The curve follows a cycle of about 12 months." in fit.notes


@BOTH
def test_a_fast_cycle_is_followed(rng, bandwidth):
    t = np.arange(365.0)
    truth = np.sin(2 * np.pi * t / 7)
    fit = xs.smooth(t, truth + 0.5 * rng.normal(size=(20, 365)), at=t, bandwidth=bandwidth)
    assert mse(fit, truth) < (0.14 if bandwidth == "adaptive" else 0.23)
    assert np.isfinite(width(fit)).all() or bandwidth == "auto"


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto", "rsw", 1.0])
def test_yes_or_no_stays_in_range(rng, bandwidth):
    x = np.linspace(0, 10, 120)
    truth = 1 / (1 + np.exp(-1.1 * (x - 5)))
    y = rng.uniform(size=(100, 120)) < truth
    fit = xs.smooth(x, y, at=x, bandwidth=bandwidth)
    lower, upper = fit.interval()
    assert (lower.min() >= 0, upper.max() <= 1) == (True, True)
    assert covered(fit, truth).mean() > 0.9
    in_range = fit.values.min() >= 0 and fit.values.max() <= 1
    assert in_range == (bandwidth in ("adaptive", "auto"))
    named = xs.smooth(x, y, bandwidth=bandwidth, family="binomial").values
    assert (named.min() >= 0, named.max() <= 1) == (True, True)
    assert xs.smooth(x, y, bandwidth=bandwidth, family="gaussian").values.min() < 0


@BOTH
@pytest.mark.parametrize("family", ["auto", "poisson"])
def test_coverage_among_many_zeros(rng, bandwidth, family):
    x = np.linspace(0, 1, 200)
    rate = 0.03 + 4 * np.exp(-(((x - 0.7) / 0.06) ** 2) / 2)
    for truth, y in (
        (0.03, rng.uniform(size=(100, 200)) < 0.03),
        (rate, rng.poisson(rate, (100, 200))),
    ):
        fit = xs.smooth(x, y, at=x, bandwidth=bandwidth, family=family)
        assert covered(fit, truth).mean() > 0.9
        assert min(fit.values.min(), fit.interval()[0].min()) >= 0
        assert width(fit).min() > 0


def test_one_row_at_the_end_does_not_lift_a_proportion():
    people = r_data("carData", "TitanicSurvival").dropna()
    fit = xs.smooth(people.age, people.survived == "yes", at=[80])
    assert fit.values[0] < 0.6
    assert width(fit)[0] > 0.4


@pytest.mark.parametrize("form", ["proportions", "yes and no"])
def test_tallies_with_their_counts_as_weights(rng, form):
    ages = np.arange(20.0, 60)
    truth = 1 / (1 + np.exp(-(ages - 45) / 8))
    which = rng.integers(40, size=20_000)
    y = rng.uniform(size=(12, 20_000)) < truth[which]
    trials, yes = np.bincount(which), np.array([np.bincount(which, each) for each in y])
    table = ages, yes / trials, trials
    if form == "yes and no":
        table = np.tile(ages, 2), np.repeat([1, 0], 40), np.hstack([yes, trials - yes])

    def tallied(scale=1, **options):
        return xs.smooth(*table[:2], weights=scale * table[2], at=ages, **options)

    rows, relative, binomial = (
        xs.smooth(ages[which], y, at=ages),
        tallied(),
        tallied(family="binomial"),
    )
    plain = xs.smooth(ages[which], y, at=ages, family="gaussian")
    assert mse(relative, truth) < 1.5**2 * mse(plain, truth)
    assert mse(binomial, truth) < 1.5**2 * mse(rows, truth)
    assert 1 / 1.5 < width(binomial).mean() / width(rows).mean() < 1.5
    np.testing.assert_allclose(tallied(scale=0.01).interval(), relative.interval(), atol=1e-9)
    assert width(tallied(scale=0.01, family="binomial")).mean() > 4 * width(binomial).mean()


@pytest.mark.parametrize("family", ["auto", "binomial"])
def test_rates_with_very_unequal_weights(family):
    births = r_data("boot", "downs.bc")
    rate = births.r / births.m
    fit = xs.smooth(births.age, rate, weights=births.m, family=family)
    assert np.all(np.diff(fit.predict(np.arange(30, 45.5, 0.5))) > 0)
    assert turns(fit.values) <= 2  # The rates themselves dip at both ends.
    assert fit.values[-1] > 15 * fit.values[0]
    assert np.std(fit.predict(births.age) - rate) > 0.3 * np.std(np.diff(rate, 2)) / 6**0.5
    assert np.all(width(fit) > 0)


def test_noise_that_grows_into_a_sparse_tail(rng):
    income = r_data("quantreg", "engel").income.to_numpy()
    at = np.array([2000, income.max()])
    y = 1.72 * income**0.856 * (1 + 0.137 * rng.normal(size=(300, len(income))))
    coverage = covered(xs.smooth(income, y, at=at), 1.72 * at**0.856).mean(axis=0)
    assert (coverage[0] >= 0.88, coverage[1] >= 0.75) == (True, True), coverage


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto", 8.0])
def test_beyond_the_data_the_trend_continues_or_the_value_is_flagged(rng, bandwidth):
    t, at = np.arange(60.0), np.array([60.0, 70, 90, 2000])
    fit = xs.smooth(t, 3 + 0.5 * t + rng.normal(size=60), at=at, bandwidth=bandwidth)
    known = np.isfinite(fit.values)
    assert (known[0], known[-1]) == (True, False)
    assert np.all(fit.status[~known] & Status.OUT_OF_REACH)
    assert covered(fit, 3 + 0.5 * at)[known].all()
    assert np.all(np.diff(fit.values[known]) > 0.3 * np.diff(at[known]))
    assert np.all(np.diff(width(fit)[known]) > 0)


def test_slopes_from_few_points_do_not_run_wild(rng):
    x = rng.uniform(size=(500, 50))
    y = np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=x.shape)

    def error(**options):
        fit = xs.smooth(x, y, derivative=1, **options)
        return np.nanmean((fit.values - 2 * np.pi * np.cos(2 * np.pi * fit.at)) ** 2)

    assert max(error(degree=2), error()) < error(degree=2, bandwidth="thumb")


@pytest.mark.parametrize("bandwidth", ["adaptive", "3h"])
def test_a_plot_resolves_a_long_cycle(rng, bandwidth):
    from matplotlib.figure import Figure

    hours = np.arange(8760)
    y = 5 * np.sin(2 * np.pi * hours / 24) - 9 * np.cos(hours / 1394) + ar1(rng, 0.6, (1, 8760))[0]
    fit = xs.smooth(pd.date_range("2023", periods=8760, freq="h"), y, bandwidth=bandwidth)
    drawn = fit.plot(Figure().subplots()).lines[0].get_ydata()
    assert len(fit.at) == 401
    assert len(drawn) <= 20_001
    assert 720 <= turns(drawn) <= 740
    assert ("follows a cycle of about 24 hours" in repr(fit)) == (bandwidth == "adaptive")


def test_x_that_spans_decades():
    records = r_data("DAAG", "worldRecords")
    fit = xs.smooth(records.Distance, records.Time, at=[0.1])
    assert -1 < fit.values[0] < 1
    assert covered(fit, fit.values).all()


def check_an_outlier(x, y, row):
    clean = xs.smooth(x, y, at=x)
    y = y.copy()
    y[row] = -9.99
    spoilt, away = xs.smooth(x, y, at=x), np.abs(x - x[row]) > np.ptp(x) / 4
    assert (clean.notes, spoilt.notes) == ([], [f"Row {row} is far from the rest."])
    assert np.mean(np.abs(spoilt.values - clean.values)[away] / width(clean)[away]) < 0.15
    # It is still an estimate of the mean.
    assert np.sum(spoilt.values - clean.values) < -5


def test_a_lone_outlier_in_lidar(shared_data):
    x, y = pd.read_csv(shared_data("lidar.csv")).iloc[:, -2:].to_numpy().T
    check_an_outlier(x, y, 60)


def test_a_lone_outlier(rng):
    x = np.linspace(0, 1, 221)
    check_an_outlier(x, -0.7 / (1 + np.exp(-20 * (x - 0.6))) + rng.normal(0, 0.02 + 0.1 * x**2), 60)


def test_a_long_random_walk_takes_bounded_work(rng):
    n = 300_000
    y = rng.normal(size=n).cumsum() + rng.normal(size=n)
    fit = xs.smooth(np.arange(n), y)
    assert xs.Adaptive().plan(np.arange(n), y).plan.sizes.knots <= 2**15
    assert np.isfinite(width(fit)).all()
    assert np.std(fit.values - np.interp(fit.at, np.arange(n), y)) < 0.2 * np.std(y)


@pytest.mark.parametrize(("n", "turns"), [(60, 7), (140, 10), (140, 28), (500, 70), (5000, 700)])
def test_a_clear_cycle_of_any_length_is_followed(rng, n, turns):
    t = np.arange(n)
    truth = t / n + np.sin(2 * np.pi * turns * t / n)
    y = truth + 0.3 * rng.normal(size=(4, n))
    assert mse(xs.smooth(t, y, at=t), truth) < 0.09
    (note,) = xs.smooth(t, y[0]).notes
    assert note.startswith("The curve follows a cycle of about")
    assert float(note.split()[-3]) == pytest.approx(n / turns, rel=0.04)


@pytest.mark.parametrize("even", [False, True])
def test_a_steep_rise_of_yes_or_no_is_not_correlation(rng, even):
    x = np.linspace(0, 10, 200) if even else rng.uniform(0, 10, 200)
    truth = 1 / (1 + np.exp(-4 * (x - 5)))
    y = rng.uniform(size=(60, 200)) < truth
    fit = xs.smooth(x, y, at=x)
    found = xs.Adaptive().fit(xs.Sample(x[None], y * 1.0)).diagnostics
    assert np.mean(found["correlation"] > 0.15) < 0.1
    assert mse(fit, truth) < 1.2 * mse(xs.smooth(x, y, at=x, correlation=0), truth)


def test_a_series_of_yes_or_no_that_does_persist(rng):
    y = ar1(rng, 0.7, (20, 400)) > 0
    assert covered(xs.smooth(np.arange(400), y), 0.5).mean() > 0.85


def test_a_noise_free_curve_has_nothing_to_remark():
    x = np.linspace(0, 1, 100)
    assert xs.smooth(x, np.sin(6 * x)).notes == xs.smooth(x, x**2).notes == []


def test_proportions_that_level_off():
    girls = r_data("MASS", "menarche")
    options = {"weights": girls.Total, "family": "binomial", "at": [10, 16]}
    fit = xs.smooth(girls.Age, girls.Menarche / girls.Total, **options)
    assert fit.interval()[1][0] < 0.05
    assert fit.values[1] > 0.97


def test_equal_numbers_of_equal_answers_are_not_copies():
    yes = np.array([0, 0, 0, 0, 10, 20, 20, 20, 20, 20])
    fit = xs.smooth(np.arange(10).repeat(20), (np.arange(20) < yes[:, None]).ravel(), at=[2, 7])
    assert len(fit.notes) == 1
    np.testing.assert_allclose(fit.values, [0, 1], atol=0.05)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_rates_without_their_exposures_show_their_own_noise(rng, family):
    x = np.linspace(0, 6, 200)
    truth = 0.1 * np.exp(np.sin(x))
    fit = xs.smooth(x, rng.poisson(1000 * truth) / 1000, family=family, at=x)
    assert width(fit).mean() < 0.02
    assert covered(fit, truth).mean() > 0.85


def test_many_tied_rows_show_no_correlation_in_any_order(rng):
    x = rng.integers(0, 12, 6000) / 2
    y = np.sin(x) + rng.normal(size=6000)
    assert xs.smooth(x, y).notes == xs.smooth(x[::-1], y[::-1]).notes == []


def test_one_bandwidth_does_not_collapse_on_a_long_correlated_series(rng):
    t = np.arange(60_000)
    y = np.sin(t / 5000) + ar1(rng, 0.7, (1, 60_000))[0]
    fit = xs.smooth(t, y, bandwidth="auto")
    assert fit.bandwidth > 300
    assert covered(fit, np.sin(fit.at / 5000)).mean() > 0.8


@pytest.mark.parametrize(
    "options", [{"bandwidth": 3.0, "degree": 2}, {"degree": 3}, {"bandwidth": 0.3}]
)
def test_a_missing_interval_has_a_status(rng, options):
    for x in np.repeat([0, 1, 2, 4, 8.0], 6), np.arange(30.0):
        fit = xs.smooth(x, x**0.5 + rng.normal(size=30), **options)
        assert np.array_equal(~np.isfinite(width(fit)), fit.status & Status.GAP_BRIDGED != 0)
