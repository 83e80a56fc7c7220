"""The spline against mgcv's values, frozen by tests/reference/spline.R, and a plain version."""

import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import norm

import xsmooth as xs
from plain_spline import PlainSpline
from xsmooth.files.study_file import parse_study
from xsmooth.smoothing.spline import laplace

REFERENCE = Path(__file__).parents[1] / "reference"
DATA, MGCV = pd.read_csv(REFERENCE / "spline-data.csv"), pd.read_csv(REFERENCE / "spline.csv")
#: The response, the family and the other options.
MODELS = {
    "plain": ("y", "gaussian", {}),
    "weighted": ("y", "auto", {"weights": "w"}),
    "yes": ("yes", "auto", {}),
    "trials": ("successes", "binomial", {"exposure": "trials"}),
    "count": ("count", "poisson", {}),
    "exposure": ("count", "poisson", {"exposure": "w"}),
}
AT = np.linspace(-0.1, 1.1, 13)


def spline(x, y, **options):
    return xs.smooth(x, y, **{"estimator": "spline", "at": AT} | options)


def results(fit):
    return np.array([fit.values, *fit.interval(), *fit.interval(simultaneous=True)])


def wave(rng, shape):
    x = rng.uniform(size=shape)
    return x, np.sin(2 * np.pi * x) + 0.3 * rng.normal(size=shape)


def check_against_mgcv(model, x, orders):
    wanted, (y, family, options) = MGCV.query("model == @model and x == @x"), MODELS[model]
    for order in orders:
        method = xs.Spline(int(wanted.k.iloc[0]), order, family)
        fit = xs.smooth(x, y, data=DATA, estimator=method, at=wanted["at"].to_numpy(), **options)
        errors = wanted[f"se{order}"].to_numpy()
        slack = 1e-4 * errors.max()
        assert_allclose(fit.values, wanted[f"fit{order}"], rtol=1e-4, atol=slack)
        assert_allclose(fit.std_errors, errors, rtol=1e-4, atol=slack)
        assert fit.degrees_of_freedom == pytest.approx(wanted.edf.iloc[0], rel=1e-4)
        assert not fit.status.any()
        if not order:
            assert_allclose(fit.interval(), [wanted.lower, wanted.upper], rtol=1e-4, atol=slack)


@pytest.mark.parametrize("x", MGCV.x.unique())
@pytest.mark.parametrize("model", MODELS)
def test_curves_errors_and_derivatives_are_mgcvs(model, x):
    check_against_mgcv(model, x, range(3))


@pytest.mark.parametrize("model", ["weighted", "exposure"])
def test_every_backend_gives_mgcvs_values(backend, model):
    check_against_mgcv(model, "tied", [0])


def minima(plain, cost, y):
    """How many there are, and the fit at the deepest."""
    costs, fits = zip(*(cost(y, each) for each in np.exp(np.arange(-14, 2, 0.1))), strict=True)
    falls = np.diff([np.inf, *costs, np.inf]) < 0
    return np.sum(falls[:-1] & ~falls[1:]), plain.X @ fits[np.argmin(costs)]


def test_the_deepest_of_several_minima_is_found(rng):
    x = np.linspace(0, 1, 40)
    y, plain = 0.5 * np.sin(22 * x) + 2 * x * x + rng.normal(0, 0.5, (30, 40)), PlainSpline(x, 10)
    counts, fits = zip(*(minima(plain, plain.gaussian, each) for each in y), strict=True)
    assert np.count_nonzero(np.array(counts) > 1) >= 3
    assert_allclose(spline(x, y, at=x).values, fits, atol=0.02)


def test_so_is_one_that_a_straight_fit_to_counts_hides(rng):
    x = np.linspace(0, 1, 40)
    y, plain = rng.poisson(np.exp(1.2 * np.sin(14 * x) - 0.5), (114, 40)), PlainSpline(x, 10)
    for each in y[[4, 113]]:
        count, eta = minima(plain, plain.poisson, each)
        assert count == 2
        assert_allclose(np.log(spline(x, each, family="poisson", at=x).values), eta, atol=0.05)


def test_a_far_x_costs_no_digits(rng):
    x, y = wave(rng, 100)
    near, far = (spline(np.append(x, end), np.append(y, 0), at=x) for end in (1e5, 1e10))
    assert near.degrees_of_freedom > 6
    assert_allclose(results(far)[:3], results(near)[:3], atol=1e-3)


def test_a_far_answer_does_not_hide_the_curve_of_the_others(rng):
    x, y = wave(rng, 200)
    answers = y > rng.normal(size=200)
    fits = spline(np.append(x, 1e4), [np.append(answers, far) for far in (0, 1)], at=x)
    assert_allclose(fits.values, [spline(x, answers, at=x).values] * 2, atol=0.15)


def test_x_that_are_all_but_tied_act_as_ties(rng):
    (x, y), jitter = wave(rng, 200), rng.normal(size=200)
    loose, tight = (
        spline((4 * x).round() / 4 + size * jitter, y, estimator=xs.Spline(20))
        for size in (1e-5, 1e-10)
    )
    assert_allclose(results(tight)[:3], results(loose)[:3], atol=1e-3)


@pytest.mark.parametrize(
    ("answers", "dof"),
    [
        ("000000000000101000111111111111", 3.834),  # mgcv's, past a straight fit.
        ("000000100000010111111111111111", 3.699),  # mgcv's, on a flat likelihood.
        ("000000000001110011111111111111", 2),  # mgcv's logit runs off to 3,000.
    ],
)
def test_nearly_separated_answers_get_a_maximum(answers, dof):
    fit = spline(np.linspace(0, 1, 30), list(map(int, answers)))
    assert fit.degrees_of_freedom == pytest.approx(dof, abs=0.005)
    assert not fit.status.any()


def test_rare_events_take_few_rounds(rng, monkeypatch):
    monkeypatch.setattr(laplace, "_MOST_ROUNDS", 25)
    x = np.linspace(0, 1, 2000)
    assert not spline(x, rng.uniform(size=(5, 2000)) < 0.02 * np.exp(np.sin(6 * x))).status.any()


def test_so_do_many_separated_answers(rng, monkeypatch):
    x, rounds, plain = rng.uniform(size=3000), [], laplace._summed
    monkeypatch.setattr(laplace, "_summed", lambda *each: rounds.append(1) or plain(*each))
    fit = spline(x, x > 0.5, at=x)
    assert len(rounds) < 80
    assert_allclose(fit.values, x > 0.5, atol=1e-3)
    assert (fit.status == xs.Status.NO_MAXIMUM).all()


def test_the_unit_of_exposure_only_scales_the_rate():
    years, nanoseconds = (spline(DATA.even, DATA["count"], exposure=DATA.w * u) for u in (1, 3e16))
    assert_allclose(3e16 * results(nanoseconds), results(years), rtol=1e-6)


def test_bands_take_less_memory_than_the_modes_along_every_curve(rng, monkeypatch):
    with xs.use_backend("numpy") as backend:
        monkeypatch.setattr(backend, "block_size", 4 * 20**2)
        monkeypatch.setattr(backend, "map", lambda *arguments: list(map(*arguments)))
        fit = spline(*wave(rng, (40, 50)), estimator=xs.Spline(20))
        tracemalloc.start()
        fit.interval(simultaneous=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 40 * (4 * 20) * 20 * 8


@pytest.mark.parametrize("shared", [True, False])
def test_a_batch_gives_what_each_row_would_alone(rng, shared, monkeypatch):
    x, y = wave(rng, (12, 60))
    x[1], x[2] = x[1].round(), (4 * x[2]).round() / 4
    x = x[[0] * 12] if shared else x
    y[6:] = y[6:] > rng.normal(size=(6, 60))
    y[5] = rng.poisson(np.exp(2 * y[5]) / 4)
    alone = np.stack([results(spline(*each)) for each in zip(x, y, strict=True)], axis=1)
    with xs.use_backend("numpy") as backend:
        for size in backend.block_size, 80:
            monkeypatch.setattr(backend, "block_size", size)
            assert_allclose(results(spline(x[0] if shared else x, y)), alone, atol=1e-7)


def test_absent_points_have_no_say_in_the_knots_or_the_noise(rng):
    x, y = wave(rng, 90)
    weights, kept = rng.uniform(1, 9, 90) * (x > 0.2), (x > 0.2) & (x < 0.9)
    fit = spline(x, np.where(x < 0.9, y, np.nan), weights=weights, nan_policy="omit")
    assert_allclose(results(fit), results(spline(x[kept], y[kept], weights=weights[kept] / 7)))


def test_weights_are_trials_only_under_a_named_family():
    x, y = DATA.even, DATA.yes
    assert_allclose(results(spline(x, y, weights=0 * x + 2)), results(spline(x, y)))
    twice = spline(np.tile(x, 2), np.tile(y, 2))
    assert_allclose(spline(x, y, weights=0 * x + 2, family="binomial").values, twice.values, 1e-4)


def test_a_group_keeps_its_trials_where_all_are_equal(rng):
    x, trials = rng.uniform(size=100), np.full(100, 50)
    y, first = rng.binomial(trials, 0.3 + 0.2 * np.sin(6 * x)), np.arange(100) < 60
    fit = spline(x, y, exposure=trials, family="binomial", by=first)
    alone = spline(x[first], y[first], exposure=trials[first], family="binomial")
    assert_allclose(results(fit[True]), results(alone), rtol=1e-6)


def test_undeclared_counts_are_cut_at_zero(rng):
    x = np.linspace(0, 1, 100)
    y = rng.poisson(20 * (x > 0.7))
    plain = spline(x, y, family="gaussian")
    assert plain.values.min() < 0
    assert_allclose(results(spline(x, y)), np.maximum(results(plain), 0))
    with xs.use_backend("numpy") as backend, backend.scope():
        fitted = xs.Spline().fit(xs.Sample(x[None], 1.0 * y[None]))
        assert_allclose(fitted.apply(1.0 * y[None], AT[None])[0], np.maximum(plain.values, 0))


def test_two_distinct_x_or_three_points_give_the_least_squares_line():
    for x, y in ([0, 0, 1, 1], [0, 1, 3, 5]), ([0, 0.3, 1], [0, 2, 1]):
        fit, (line, covariance) = spline(x, y), np.polyfit(x, y, 1, cov=True)
        terms = np.vander(AT, 2)
        assert_allclose(fit.values, terms @ line, atol=1e-4)
        assert_allclose(fit.std_errors**2, np.sum(terms @ covariance * terms, axis=1), rtol=1e-4)
        assert fit.notes == ["x has fewer distinct values than k, so each is a knot."]
    shares = spline([0] * 4 + [1] * 4, [0, 0, 0, 1, 0, 1, 1, 1], at=[0, 1])
    assert_allclose(shares.values, [1 / 4, 3 / 4])


def test_lines_and_constants_stay_as_they_are_however_far(rng):
    x, at = rng.uniform(size=30), np.array([-1e6, 0.5, 1e9])
    fit = spline(x, [2 * x - 1, 0 * x + 2.5], at=at)
    assert_allclose(fit.values, [2 * at - 1, 0 * at + 2.5], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("family", "response"),
    [
        ("poisson", lambda x: 0 * x),
        ("auto", lambda x: 0 * x),
        ("binomial", lambda x: 1 + 0 * x),
        ("auto", lambda x: x > 0.5),
        ("auto", lambda x: abs(x - 0.5) < 0.3),
    ],
)
def test_a_likelihood_without_a_maximum_is_flagged(family, response):
    x = np.linspace(0, 1, 100)
    fit = spline(x, [response(x), np.arange(100) % 2], family=family, at=x)
    lower, upper = fit.interval()
    assert_allclose(fit.values[0], response(x), atol=0.05)
    assert ((lower <= fit.values) & (fit.values <= upper)).all()
    assert fit.status[:, 0].tolist() == [xs.Status.NO_MAXIMUM, 0]
    assert "no maximum of the likelihood" in fit.notes[-1]


def test_counts_over_many_decades_do_not_make_the_rounds_diverge(rng):
    x = rng.uniform(size=(40, 30))
    y = rng.poisson(np.exp(20 * np.sin(6 * x) + 4))
    fit = spline(x, y, estimator=xs.Spline(4, family="poisson"), at=x)
    assert not fit.status.any()
    # The constant and the line are not penalised, so the fit has y's total and mean x.
    assert_allclose(fit.values.sum(axis=1), y.sum(axis=1))
    assert_allclose(np.vecdot(fit.values, x), np.vecdot(y, x))


@pytest.mark.parametrize("order", [0, 1])
def test_a_band_holds_as_many_posterior_curves_as_it_says(rng, order):
    x, y = wave(rng, 100)
    plain, at = PlainSpline(x, 10), np.linspace(x.min(), x.max(), 101)
    fit, products = spline(x, y, at=at, derivative=order), plain.X.T @ plain.X
    inverses = np.linalg.inv(products + np.geomspace(1e-5, 1, 500)[:, None, None] * plain.S)
    traces = np.trace(inverses @ products, axis1=1, axis2=2)
    covariance = inverses[np.argmin(abs(traces - fit.degrees_of_freedom))]
    errors = rng.multivariate_normal(np.zeros(10), covariance, 8000) @ plain.basis(at, order).T
    z = (fit.interval(simultaneous=True)[1] - fit.values) / fit.std_errors
    assert 0.945 < np.mean((abs(errors) / errors.std(axis=0) < z).all(axis=1)) < 0.965
    # The tube formula, with the length of those curves.
    length = np.arccos(np.diag(np.corrcoef(errors.T), 1)).sum()
    assert_allclose(2 * norm.sf(z) + length / np.pi * np.exp(-z * z / 2), 0.05, rtol=0.03)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_drawn_noise_has_the_variance_that_the_weights_imply(rng, family):
    x, weights = rng.uniform(size=(1, 150)), rng.uniform(0.1, 1, (1, 150))
    y = rng.poisson(30 * weights * np.exp(np.sin(6 * x))) / (30 * weights)
    sample = xs.Sample(x, y, weights, heaviest=np.array([[30.0]]))
    with xs.use_backend("numpy") as backend, backend.scope():
        fitted = xs.Spline(family=family).fit(sample)
        drawn, values, at = fitted.noise.draw(0, 2000), fitted.predict(x), AT[None, 2:-2]
        residual = np.sum(weights * (y - values) ** 2) / (150 - fitted.degrees_of_freedom())
        variance = (values / 30 if family == "poisson" else residual) / weights
        assert_allclose(drawn.var(axis=0), variance[0], rtol=0.12)
        for order in range(3):
            assert_allclose(fitted.apply(y, at, order), fitted.predict(at, order), atol=1e-9)
            change = fitted.apply(drawn, at, order, debiased=True)
            moved = fitted.apply(y + 1e-6 * drawn[:1], at, order) - fitted.predict(at, order)
            assert_allclose(1e6 * moved, change[:1], rtol=1e-4, atol=1e-5)
        # The Bayesian error also allows for bias.
        ratios = fitted.apply(drawn, at, debiased=True).std(axis=0) / fitted.std_error(at)
        assert 0.75 < ratios.min() < ratios.max() < 1.03


def test_a_periodic_spline_has_k_knots_in_each_period(rng):
    x = rng.uniform(0, 5, 400)
    fit = spline(x, np.sin(4 * np.pi * x) + 0.1 * rng.normal(size=400), period=1)
    assert_allclose(fit.values, np.sin(4 * np.pi * AT), atol=0.1)
    assert fit.predict(0) == pytest.approx(fit.predict(1))


def test_its_copies_of_the_data_do_not_narrow_a_flat_curves_limits(rng):
    fit = spline(rng.uniform(size=100), rng.normal(size=(200, 100)), period=1)
    assert np.median(fit.std_errors) == pytest.approx(100**-0.5, rel=0.15)


def test_it_takes_the_other_options(rng):
    x, y = wave(rng, 200)
    plain, label = spline(x, y), np.arange(200) % 10
    assert "k = 10, with the penalty chosen by REML" in plain.summary()
    assert_allclose(results(pickle.loads(pickle.dumps(plain))), results(plain))
    assert_allclose(spline(np.float32(x), np.float32(y)).values, plain.values, atol=1e-5)
    assert_allclose(spline(np.exp(x), y, log_x=True, at=np.exp(AT)).values, plain.values)
    assert_allclose(
        spline(x, y + 50 * (np.arange(200) < 3), robust=True).values, plain.values, atol=0.2
    )
    assert_allclose(spline(x, y, by=label < 3).values[1], spline(x[label < 3], y[label < 3]).values)
    subjects = spline(x, y + rng.normal(size=10)[label], groups=label)
    assert np.median(subjects.std_errors / plain.std_errors) > 3
    lower, upper = plain.interval(0.9, at=x, kind="prediction")
    assert 0.85 < np.mean((lower < y) & (y < upper)) < 0.95


def test_cross_validation_and_scikit_learn_refit_it(rng):
    wrappers = pytest.importorskip("xsmooth.sklearn")
    x, y = wave(rng, 20)
    model = wrappers.MethodRegressor(xs.Spline(6))
    fits = (model.fit(np.delete(x, i)[:, None], np.delete(y, i)) for i in range(20))
    errors = [fit.predict([[a]])[0] - b for fit, a, b in zip(fits, x, y, strict=True)]
    found = xs.cross_validate(x, y, {"spline": xs.Spline(6)}, folds="loo")["spline"].mean
    assert found == pytest.approx(np.mean(np.square(errors)))


def test_a_study_sweeps_k_and_scores_a_derivative(tmp_path):
    text = b"""
    functions = ["sin(12*x)"]
    derivative = 1
    sigma = 0.1
    criteria = ["mise", "coverage"]
    replications = 20
    [estimators.gam]
    type = "spline"
    k = [4, 20]
    """
    xs.simulate(parse_study(text), tmp_path)
    table = xs.open_result(tmp_path).summary.set_index(["criterion", "estimator"])["mean"]
    assert table["mise", "gam(k=20)"] < 0.1 * table["mise", "gam(k=4)"]
    assert table["coverage", "gam(k=20)"] > 0.9


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: xs.Spline(2), "k must be"),
        (lambda: xs.Spline(10.5), "k must be"),
        (lambda: xs.Spline(derivative=3), "derivatives up to 2"),
        (lambda: xs.Spline(family="gamma"), "family"),
        (lambda: spline(AT, AT, bandwidth=0.1), "takes no bandwidth"),
        (lambda: spline(AT, AT, degree=2), "takes no degree"),
        (lambda: spline(AT, AT, correlation=0.5), "takes no correlation"),
        (lambda: spline(AT, AT, family="poisson"), "needs y ≥ 0"),
        (lambda: spline([0, 1], [0, 1]), "Too few points"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(xs.InputError, match=message):
        make()


def test_limits_over_a_run_of_zeros_do_not_flatten_the_plot(rng):
    x = np.arange(200)
    y = rng.poisson(50 * (x > 160))
    fit = xs.smooth(x, y, family="poisson", estimator="spline")
    assert fit.interval()[1].max() > 1e6
    assert y.max() < fit.plot(Figure().subplots()).get_ylim()[1] < 4 * y.max()
