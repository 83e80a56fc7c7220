"""Proportions, counts and rates: the link scale, units and exposure."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.linear_model import PoissonRegressor

import xsmooth as xs
from smoothing_helpers import covered, turns, width

AGE = np.arange(30.0, 101)
FORCE = 0.0045 * np.exp(0.088 * (AGE - 55))
YEARS = 2e4 * np.exp(-np.cumsum(FORCE))


def test_a_rare_risk_that_only_rises_is_no_u(rng):
    x, at = rng.normal(size=3000), np.array([-3, -2, -1])
    fit = xs.smooth(x, rng.random((30, 3000)) < expit(-4.5 + 1.2 * x), at=at)
    assert np.all(np.diff(np.median(fit.values, axis=0)) > 0)
    assert fit.values[:, 0].mean() < 0.002
    assert covered(fit, expit(-4.5 + 1.2 * at))[:, 0].mean() >= 0.85


def test_small_predicted_risks_have_small_upper_limits(rng):
    risk = expit(rng.normal(-4, 1.3, 3000))
    fit = xs.smooth(risk, rng.random((20, 3000)) < risk, at=[0.002])
    assert np.median(fit.interval()[1]) < 0.03


@pytest.mark.parametrize("options", [{}, {"span": 0.5}, {"bandwidth": 0.2}], ids=str)
def test_counts_in_other_units(rng, options):
    x = np.linspace(0, 1, 300)
    counts, options = rng.poisson(0.15 * (1 + x), (60, 300)), options | {"family": "poisson"}
    small, large = (xs.smooth(x, counts * unit, at=x, **options) for unit in (1 / 150, 1e3 / 7))
    assert covered(small, 0.001 * (1 + x)).mean() >= 0.92
    assert_allclose(np.array(small.interval()) * 150, np.array(large.interval()) * 7e-3, atol=1e-8)


def test_rare_proportions_without_their_trials(rng):
    y = rng.binomial(1000, 3e-4, (40, 200)) / 1000
    assert covered(xs.smooth(np.arange(200), y, family="binomial"), 3e-4).mean() >= 0.9


def test_death_rates_with_their_exposure(rng):
    deaths = rng.poisson(FORCE * YEARS, (60, len(AGE)))
    fit = xs.smooth(AGE, deaths, exposure=YEARS, at=AGE)
    weighted = xs.smooth(AGE, deaths / YEARS, weights=YEARS, family="poisson", at=AGE)
    assert_allclose(weighted.interval(), fit.interval())
    assert covered(fit, FORCE).mean() >= 0.92
    assert_allclose(width(fit) / fit.std_errors, 4, rtol=0.07)
    assert_allclose(fit.residuals, deaths / YEARS - fit.values, atol=1e-12)
    # The unit of time changes only that of the rate.
    in_days = xs.smooth(AGE, deaths, exposure=365.25 * YEARS, at=AGE)
    assert_allclose(np.array(in_days.interval()) * 365.25, fit.interval())


def test_a_log_linear_rate_is_poisson_regression():
    # Alternating errors leave nothing to smooth.
    deaths = np.round(FORCE * YEARS + 3 * (-1) ** AGE)
    glm = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    glm.fit(AGE[:, None], deaths / YEARS, sample_weight=YEARS)
    at = np.array([30, 47.5, 80.25])
    fit = xs.smooth(AGE, deaths, exposure=YEARS, at=at)
    assert_allclose(fit.values, glm.predict(at[:, None]), rtol=0.01)
    assert_allclose(fit.predict(at, derivative=1), glm.coef_ * fit.values, rtol=0.02)


def test_few_doses_are_joined_on_the_logit_scale():
    dose, at = np.arange(5.0), np.array([0.5, 3.5])
    fit = xs.smooth(dose, np.round(1e6 * expit(3 * dose - 6)), exposure=1e6, family="binomial")
    assert_allclose(logit(fit.predict(at)), 3 * at - 6, atol=0.02)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_derivatives_are_those_of_the_curve(rng, family):
    x = np.linspace(0, 6, 400)
    y = rng.binomial(400, expit(2 * np.sin(x) - 1))
    fit = xs.smooth(x, y, exposure=400, family=family, at=x)
    slope, bend = (fit.predict(x, derivative=order) for order in (1, 2))
    assert np.std(slope - np.gradient(fit.values, x)) < 0.05 * np.std(slope)
    assert np.std(bend - np.gradient(slope, x)) < 0.15 * np.std(bend)
    assert_allclose(xs.smooth(x, y, exposure=400, family=family, at=x, derivative=1).values, slope)


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_drawn_noise_is_a_small_change_of_y(rng, derivative):
    x = np.linspace(0, 6, 200)[None]
    y, change = rng.binomial(50, expit(2 * np.sin(x) - 1)) / 50, 1e-6 * rng.normal(size=x.shape)
    fitted = xs.Adaptive(family="binomial").fit(xs.Sample(x, y.clip(0.01, 0.99)))
    (part,) = fitted.parts
    both = part.fit.shrinkage._replace(undersmoothed=part.fit.shrinkage.curve)
    fitted.parts = [part._replace(fit=part.fit._replace(shrinkage=both))]
    at, changed = part.knots.x, y.clip(0.01, 0.99) + change
    moved = fitted.apply(changed, at, derivative) - fitted.predict(at, derivative)
    assert_allclose(fitted.apply(change, at, derivative, debiased=True), moved, atol=1e-10)


def test_overdispersed_counts(rng):
    x = np.linspace(0, 1, 200)
    mean = 20 * np.exp(2 * np.sin(6 * x))
    fit = xs.smooth(x, rng.poisson(rng.gamma(3, mean / 3, (40, 200))), family="poisson", at=x)
    assert 0.92 < covered(fit, mean).mean() < 0.99


@pytest.mark.parametrize("options", [{}, {"family": "poisson"}, {"exposure": 7.0}], ids=str)
def test_all_zeros(options):
    fit = xs.smooth(np.arange(100), np.zeros(100), **options)
    lower, upper = np.array(fit.interval()) * options.get("exposure", 1)
    assert (fit.values.max(), lower.max()) == (0, 0)
    # The rule of three gives 0.03 for a constant.
    assert 0.03 < upper.min() < upper.max() < 0.3


@pytest.mark.parametrize("n", [12, 100, 5000])
def test_separation_is_a_step(n):
    x = np.linspace(0, 1, n)
    fit = xs.smooth(x, x > 0.5)
    lower, upper = fit.interval()
    assert turns(fit.values) == 0
    assert_allclose(fit.predict([0.1, 0.9]), [0, 1], atol=0.03)
    assert (lower[0], upper[-1]) == (0, 1)
    assert np.all(upper > lower)


def test_exposure_in_frames_groups_and_batches(rng):
    frame = pd.DataFrame({"age": np.tile(AGE, 2), "years": np.tile(YEARS, 2)})
    frame = frame.assign(sex=np.repeat(["f", "m"], len(AGE)))
    frame["deaths"] = rng.poisson(np.tile(FORCE, 2) * frame.years)
    fits = xs.smooth("age", "deaths", exposure="years", by="sex", pool=False, data=frame)
    batch = xs.smooth(AGE, frame.deaths.to_numpy().reshape(2, -1), exposure=YEARS)
    assert_allclose(fits["m"].values, batch.values[1])
    assert fits.plot(Figure().subplots()).get_ylabel() == "deaths / years"


def test_a_row_with_no_exposure_and_no_event_is_left_out(rng):
    deaths, years = rng.poisson(FORCE * YEARS) * (AGE > 30), YEARS * (AGE > 30)
    expected = xs.smooth(AGE[1:], deaths[1:], exposure=years[1:]).interval()
    assert_allclose(xs.smooth(AGE, deaths, exposure=years).interval(), expected)
    years[0] = np.nan
    assert_allclose(xs.smooth(AGE, deaths, exposure=years, nan_policy="omit").interval(), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": [1, 1, 0, 1, 1, 1]}, "exposure is 0 where y is not, in 1 of"),
        ({"exposure": -1}, "exposure must not be negative"),
        ({"exposure": [1, np.nan, 1, 1, 1, 1]}, "exposure"),
        ({"exposure": [1, 2]}, r"y has the shape \(6,\) and exposure \(2,\)"),
        ({"exposure": 4, "family": "binomial"}, "more successes than its trials in 1 of"),
        ({"exposure": 9, "family": "gaussian"}, "exposure needs family='poisson'"),
        ({"exposure": 9, "estimator": xs.Loess()}, "exposure needs family='poisson'"),
        ({"exposure": 9, "weights": np.ones(6)}, "exposure and weights cannot be combined"),
    ],
)
def test_bad_exposure(options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.smooth(np.arange(6), np.arange(6), **options)


def test_every_backend_agrees_with_numpy(backend, rng):
    deaths = rng.poisson(FORCE * YEARS)
    found = xs.smooth(AGE, deaths, exposure=YEARS).interval()
    with xs.use_backend("numpy"):
        assert_allclose(found, xs.smooth(AGE, deaths, exposure=YEARS).interval(), rtol=1e-8)


@pytest.mark.parametrize("far", [10, 100])
def test_a_far_x_does_not_lift_a_rate(rng, far):
    x = np.r_[np.linspace(0, 1, 199), far]
    fit = xs.smooth(x, rng.poisson(0.1, (20, 200)), family="poisson", at=[0.5])
    assert fit.values.mean() == pytest.approx(0.1, rel=0.25)


def test_a_rate_does_not_soar_across_a_gap():
    x = np.r_[np.linspace(0, 1, 79), 100]
    y = np.round(3 * np.exp(np.sin(7 * x)))
    y[-4:-1] = 6, 9, 13
    assert xs.smooth(x, y, family="poisson").values.max() < 1.5 * y.max()


@pytest.mark.parametrize(("level", "family"), [(0, "auto"), (1, "auto"), (2, "poisson")])
def test_a_constant_with_weights_has_limits(level, family):
    x = np.linspace(0, 1, 40)
    fit = xs.smooth(x, 0 * x + level, weights=1 + x, family=family)
    assert_allclose(fit.values, level)
    assert width(fit).min() > 0.05


def test_two_doses_that_separate():
    x = np.repeat([0.0, 1], 50)
    assert width(xs.smooth(x, x, at=[0, 1])).max() < 0.1


def test_doses_that_rise_by_factors(rng):
    dose = np.array([0, 0.1, 1, 10, 100, 1000])
    p = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9])
    fit = xs.smooth(dose.repeat(200), rng.random((20, 1200)) < p.repeat(200), at=dose)
    assert_allclose(fit.values.mean(axis=0), p, atol=0.05)


def test_rare_events_are_no_cycle(rng):
    x = np.linspace(0, 1, 500)
    fits = [xs.smooth(x, rng.random(500) < 1 / (1 + np.exp(6 - 4 * x))) for _ in range(40)]
    assert not any("a cycle of" in note for fit in fits for note in fit.notes)


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"exposure": np.full(200, 7.0)}])
def test_a_group_of_counts_is_as_it_would_be_alone(rng, options):
    x, y, by = rng.random(200), rng.poisson(3, 200), np.arange(200) % 2
    fits = xs.smooth(x, y, by=by, pool=False, at=[0.5], **options)
    own = {name: each if name == "family" else each[::2] for name, each in options.items()}
    alone = xs.smooth(x[::2], y[::2], at=[0.5], **own)
    assert_allclose(fits[0].interval(), alone.interval())
    assert fits[0].notes == alone.notes
