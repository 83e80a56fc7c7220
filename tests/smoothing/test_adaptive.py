"""The adaptive curve as a whole: what it must not depend on, how well it does, where it fits in."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import xsmooth as xs
from xsmooth import Status
from xsmooth.sklearn import MethodRegressor

KINDS = ["plain", "even", "tied", "doses", "correlated", "skewed", "yes or no", "counts", "large"]


def draw(rng, kind, rows=()):
    n = 6000 if kind == "large" else 90
    x = {
        "even": np.arange(n) / (n - 1),
        "correlated": np.arange(n) / (n - 1),
        "tied": rng.uniform(size=(*rows, n)).round(2),
        "doses": np.arange(n) % 5 / 4,
        "skewed": rng.lognormal(0, 2, (*rows, n)) / 5,
    }.get(kind, rng.uniform(size=(*rows, n)))
    mean, errors = np.sin(5 * np.minimum(x, 1)) + (x > 0.7), rng.normal(0, 0.3, (*rows, n))
    if kind == "yes or no":
        return x, 1.0 * (mean + 3 * errors > 0)
    if kind == "counts":
        return x, 1.0 * rng.poisson(np.exp(mean))
    return x, mean + (lfilter([1], [1, -0.7], errors) if kind == "correlated" else errors)


def results(fit):
    return np.array([fit.values, *fit.interval(), *fit.interval(simultaneous=True)])


@pytest.mark.parametrize("bandwidth", ["adaptive", "auto"])
@pytest.mark.parametrize("kind", KINDS)
def test_row_order_shifts_and_units_change_nothing(rng, kind, bandwidth):
    x, y = draw(rng, kind)
    order, options = rng.permutation(len(x)), {"bandwidth": bandwidth}
    expected = results(xs.smooth(x, y, **options))
    moved = xs.smooth(7 * x[order] - 30, y[order], **options)
    # A fit with one bandwidth comes from a lattice, whose nodes may fall otherwise.
    np.testing.assert_allclose(
        results(moved), expected, atol=1e-9 if bandwidth == "adaptive" else 1e-5
    )
    plain, scaled = (xs.smooth(x, each, family="gaussian", **options) for each in (y, 50 * y + 1e3))
    np.testing.assert_allclose((results(scaled) - 1e3) / 50, results(plain), atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_equals_a_loop(rng, kind):
    x, y = draw(rng, kind, (3 if kind == "large" else 17,))
    y[1], y[2] = y[1] > 0, np.abs(y[2]).round()
    batch = xs.smooth(x, y)
    together = results(batch)
    for row, own_x in enumerate(np.broadcast_to(x, y.shape)):
        alone = xs.smooth(own_x, y[row])
        np.testing.assert_allclose(together[:, row], results(alone), atol=1e-9)
        np.testing.assert_allclose(batch.local_bandwidth[row], alone.local_bandwidth, rtol=1e-8)


def test_every_backend_agrees_with_numpy(backend, rng):
    x, y = draw(rng, "tied")
    options = {"weights": rng.uniform(1, 2, 90), "at": np.linspace(-0.1, 1.1, 50)}
    found = results(xs.smooth(x, [y, y > 0], **options))
    with xs.use_backend("numpy"):
        np.testing.assert_allclose(found, results(xs.smooth(x, [y, y > 0], **options)), atol=1e-9)


def test_weights_are_relative_and_zero_leaves_a_row_out(rng):
    x, y = draw(rng, "plain")
    weights = rng.uniform(0.1, 2, 90) * (np.arange(90) >= 10)
    expected = results(xs.smooth(x[10:], y[10:], weights=weights[10:]))
    np.testing.assert_allclose(results(xs.smooth(x, y, weights=40 * weights)), expected, atol=1e-9)


@pytest.mark.parametrize("inverse_variances", [True, False])
def test_intervals_hold_for_either_kind_of_weight(rng, inverse_variances):
    x, weights = np.linspace(0, 1, 300), rng.lognormal(size=300)
    y = np.sin(5 * x) + rng.normal(0, 0.3, (100, 300)) / weights ** (inverse_variances / 2)
    lower, upper = xs.smooth(x, y, weights=weights, at=x).interval()
    assert 0.93 < np.mean((lower < np.sin(5 * x)) & (np.sin(5 * x) < upper)) < 0.985


@pytest.mark.parametrize("seed", range(40))
def test_any_curve_is_finite_continuous_and_inside_its_interval(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([5, 6, 9, 20, 200])
    x = np.append(rng.standard_cauchy(n - 2).round(rng.choice([0, 1, 14])), [0.3, 0.3 + 1e-9])
    y = [rng.standard_t(2, n), x > 0, rng.poisson(0.3, n), 0 * x + 4.5, x**2][seed % 5]
    at = np.sort(np.r_[x, rng.uniform(x.min(), x.max(), 200)])
    fit = xs.smooth(x, y, weights=rng.lognormal(0, 2, n) if seed % 3 == 0 else None, at=at)
    lower, upper = fit.interval()
    assert np.all(np.abs(fit.values - np.mean(y)) <= 2 * np.ptp(1.0 * y) + 1e-12)
    assert np.all(
        ((lower <= fit.values) & (fit.values <= upper)) | (fit.status == Status.GAP_BRIDGED)
    )
    nudged = fit.predict(np.nextafter(at, np.mean(x)))
    np.testing.assert_allclose(nudged, fit.values, atol=1e-5 * np.ptp(1.0 * y) + 1e-12)
    assert isinstance(repr(fit), str)


def test_a_line_is_exact_and_a_noise_free_curve_nearly():
    x = np.linspace(0.5, 3, 80) ** 2
    np.testing.assert_allclose(xs.smooth(x, 0.3 - x, at=[1, 4, 10]).values, [-0.7, -3.7, -9.7])
    fit = xs.smooth(x, np.sin(x))
    np.testing.assert_allclose(fit.values, np.sin(fit.at), atol=5e-3)


def test_a_wide_gap_is_crossed_without_a_turn(rng):
    x = np.r_[rng.uniform(0, 0.3, 150), rng.uniform(0.7, 1, 150)]
    fit = xs.smooth(x, np.sin(30 * x) + 0.1 * rng.normal(size=300))
    inside = (fit.at > 0.31) & (fit.at < 0.69)
    assert np.all(fit.status[inside] == Status.GAP_BRIDGED)
    assert len(set(np.sign(np.diff(fit.values[inside])))) == 1
    assert np.array_equal(np.isnan(fit.interval()[0]), fit.status != 0)
    assert "with no interval" in repr(fit)


def test_two_points_give_infinite_limits():
    for options in {}, {"bandwidth": 3.0}:
        lower, upper = xs.smooth([0, 1] * 3, [0.5, 2.5] * 3, **options).interval()
        assert (set(lower), set(upper)) == ({-np.inf}, {np.inf})


def test_the_bandwidth_narrows_at_a_peak_and_beats_any_single_one(rng):
    x = np.linspace(0, 1, 300)
    truth = x + 2 * np.exp(-900 * (x - 0.7) ** 2)
    y = truth + 0.2 * rng.normal(size=(40, 300))
    fit = xs.smooth(x, y, at=x)
    local = np.median(fit.local_bandwidth, axis=0)
    assert local[30] > 5 * local[210]
    # A merged knot counts for its rows, whose own bandwidths lie between those of the knots.
    typical = np.exp(np.log(fit.local_bandwidth).mean(axis=1))
    np.testing.assert_allclose(fit.bandwidth, typical, rtol=0.01)
    fixed = xs.smooth(x, y, at=x, bandwidth=np.geomspace(0.005, 0.02, 7)[:, None]).values
    assert np.mean((fit.values - truth) ** 2) < 0.75 * np.mean((fixed - truth) ** 2, (1, 2)).min()


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_derivatives_intervals_and_bands(rng, derivative):
    x = np.linspace(0, 2, 300)
    y = np.sin(3 * x) + (0.05 + 0.1 * x) * rng.normal(size=(150, 300))
    fit = xs.smooth(x, y, derivative=derivative, at=x[15:-15])
    truth = 3**derivative * np.sin(3 * fit.at + derivative * np.pi / 2)
    assert (
        np.sqrt(np.mean((fit.values - truth) ** 2)) < [0.04, 0.12, 0.3][derivative] * 3**derivative
    )
    pointwise, band = (
        (lower < truth) & (truth < upper)
        for lower, upper in (fit.interval(), fit.interval(simultaneous=True))
    )
    assert pointwise.mean() > 0.93
    # They allow for a bias that so smooth a curve lacks, and more with each derivative.
    width = np.mean(np.diff(fit.interval(), axis=0))
    assert width < (7 + 3 * derivative) * np.std(fit.values - truth)
    assert band.all(axis=1).mean() > 0.9


def test_a_given_correlation_overrides_the_estimate(rng):
    x, y = draw(rng, "even")
    widths = [
        np.mean(np.diff(xs.smooth(x, y, correlation=phi).interval(), axis=0)) for phi in (0, 0.8)
    ]
    assert widths[1] > 1.5 * widths[0]
    x = np.arange(300)
    walk = lfilter([1], [1, -0.8], rng.normal(size=300))
    assert xs.smooth(x, walk, correlation=0).bandwidth < xs.smooth(x, walk).bandwidth / 5


def test_independent_noise_is_seldom_remarked_on(rng):
    x = np.arange(150.0)
    assert (
        sum(bool(xs.smooth(x, np.sin(x / 30) + rng.normal(size=150)).notes) for _ in range(60)) <= 3
    )


def test_the_correlation_of_a_long_series_is_that_of_its_rows(rng):
    y = lfilter([1], [1, -0.7], rng.normal(size=100_000))
    fit = xs.smooth(np.arange(100_000), y)
    assert "Errors are correlated (0.7); the interval allows for it." in fit.notes
    lower, upper = fit.interval()
    assert np.mean((lower < 0) & (upper > 0)) > 0.9


def test_which_calls_are_adaptive(rng):
    x, y = draw(rng, "plain")
    for options in {}, {"bandwidth": "adaptive"}, {"estimator": xs.Adaptive()}:
        assert xs.smooth(x, y, **options).estimator == xs.Adaptive()
    assert xs.smooth(x, y, derivative=1).estimator == xs.Adaptive(derivative=1)
    for options in (
        {"degree": 1},
        {"kernel": "gaussian"},
        {"method": "auto"},
        {"estimator": "local-polynomial"},
    ):
        fit = xs.smooth(x, y, **options)
        assert fit.estimator == xs.LocalPolynomial()
        assert set(fit.local_bandwidth) == {fit.bandwidth}


def test_dates_labels_and_pickling(rng):
    days = pd.date_range("2024", periods=90)
    y = pd.Series(np.where(np.arange(90) == 9, 99, draw(rng, "even")[1]), index=np.arange(90) + 500)
    fit = pickle.loads(pickle.dumps(xs.smooth(days, y)))
    assert fit.local_bandwidth.dtype.kind == "m"
    assert fit.notes == ["Row 509 is far from the rest."]


def test_it_is_a_method_everywhere(rng, tmp_path):
    x = rng.uniform(size=90)
    y = np.sin(5 * x) + rng.normal(0, 0.2, 90)
    model = MethodRegressor(xs.Adaptive()).fit(x[:, None], y)
    np.testing.assert_allclose(model.predict(x[:, None]), xs.smooth(x, y, at=x).values)
    scores = xs.cross_validate(x, y, {"adaptive": xs.Adaptive(), "line": xs.Linear()}, folds=5)
    assert scores["adaptive"].mean < 0.6 * scores["line"].mean
    file = tmp_path / "study.toml"
    file.write_text('functions = ["m2"]\nreplications = 40\n[estimators.A]\ntype = "adaptive"')
    study = xs.read_study(file)
    first = xs.simulate(study, out=tmp_path / "out")
    curve = xs.smooth(*study.draw(3, function="m2"), at=np.linspace(0, 1, 401))
    expected = xs.ise(curve.at, curve.values, np.sin(4 * np.pi * curve.at))
    table = first.to_pandas().query("criterion == 'mise' and replication == 3")
    assert table.iloc[0, -1] == pytest.approx(expected)
