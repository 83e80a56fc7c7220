"""What every fit offers: its smoother as an operator, its error, its noise and its diagnostics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import xsmooth as xs
from plain_smoother import smoother_weights

N = 120
AT = np.linspace(0.02, 0.98, 13)[None]
SMOOTHERS = {
    "adaptive": xs.Adaptive(),
    "local linear": xs.LocalPolynomial(),
    "cubic": xs.LocalPolynomial(3, 0.08, "epanechnikov"),
    "loess": xs.Loess(0.3),
}
MODIFIED = {
    "robust": xs.Robust(xs.Adaptive()),
    "lowess": xs.Robust(xs.Loess(0.3)),
    "periodic": xs.Periodic(xs.LocalPolynomial(), 1),
    "repeated": xs.Repeated(xs.Adaptive()),
    "all": xs.Robust(xs.Periodic(xs.Repeated(xs.Loess(0.3)), 1), 1),
}
OTHERS = {
    "binned": xs.LocalPolynomial(bandwidth="rsw", method="binned"),
    "gasser-muller": xs.GasserMuller(),
    "priestley-chao": xs.PriestleyChao(0.05),
    "spline": xs.Spline(),
    "periodic spline": xs.Periodic(xs.Spline(), 1),
    "line": xs.Linear(2),
    "neighbours": xs.Neighbors("auto"),
    "kernel": xs.Kernel(),
    "mean": xs.Baseline(),
}


@pytest.fixture(autouse=True)
def in_scope():
    with xs.use_backend("numpy") as backend, backend.scope():
        yield


def each_of(methods):
    return pytest.mark.parametrize("method", methods.values(), ids=methods.keys())


def sample_of(rng, kind="unequal", rows=2, n=N):
    x = rng.uniform(size=(rows, n))
    x = {"ties": x.round(1), "correlated": np.arange(n)[None] / n}.get(kind, x)
    mean, errors = np.sin(2 * np.pi * x), rng.normal(size=(rows, n))
    y = {
        "yes or no": 1.0 * (errors < 2 * mean),
        "counts": 1.0 * rng.poisson(np.exp(2 * mean - 1) + 0 * errors),
        "correlated": mean + 0.2 * lfilter([1], [1, -0.6], errors),
    }.get(kind, mean + (0.1 + 0.4 * x) * errors)
    weights = rng.uniform(0.2, 1, (rows, n)) if kind == "weights" else None
    return xs.Sample(x, y, weights, groups=np.tile(np.arange(n) % 10, (len(x), 1)))


@each_of(SMOOTHERS | MODIFIED | OTHERS)
@pytest.mark.parametrize("kind", ["unequal", "ties", "counts", "correlated"])
def test_applied_to_its_own_y_a_fit_gives_its_values(rng, method, kind):
    sample = sample_of(rng, kind)
    fitted = method.fit(sample)
    for at in sample.x, AT:
        assert_allclose(fitted.apply(sample.y, at), fitted.predict(at), atol=1e-9)


@each_of(SMOOTHERS)
@pytest.mark.parametrize(("kind", "n"), [("yes or no", N), ("weights", N), ("unequal", 5000)])
def test_so_do_its_derivatives_and_the_centre_of_its_limits(rng, method, kind, n):
    sample = sample_of(rng, kind, n=n)
    fitted = method.fit(sample)
    for order in 0, 1:
        assert_allclose(fitted.apply(sample.y, AT, order), fitted.predict(AT, order), atol=1e-9)
    if method != xs.Adaptive():  # Whose limits are centred on the curve itself.
        centre = fitted.error(AT).centre
        assert_allclose(fitted.apply(sample.y, AT, debiased=True), centre, atol=1e-9)


@each_of(SMOOTHERS | MODIFIED | OTHERS)
def test_with_its_tuning_held_a_fit_is_a_linear_map(rng, method):
    sample = sample_of(rng)
    fitted, (a, b) = method.fit(sample), rng.uniform(-1, 1, (2, 2, N))
    y = np.stack([a, b, 2 * a - b], axis=1).reshape(6, N)
    found = fitted.apply(y, sample.x).reshape(2, 3, N)
    # The fast route is within 0.1% of the exact one, and chooses between them by y.
    assert_allclose(found[:, 2], 2 * found[:, 0] - found[:, 1], atol=2e-3)
    assert_allclose(fitted.apply(a, sample.x), found[:, 0], atol=1e-9)


def test_the_operator_of_a_local_line_is_its_weights(rng):
    sample = sample_of(rng, rows=1)
    fitted = xs.LocalPolynomial(method="exact").fit(sample)
    expected, _ = smoother_weights(sample.x[0], 0.5, fitted.bandwidth[0], degree=1)
    assert_allclose(fitted.apply(np.eye(N), np.array([[0.5]]))[:, 0], expected, atol=1e-12)


@each_of(SMOOTHERS | {"repeated": MODIFIED["repeated"]})
@pytest.mark.parametrize("kind", ["counts", "yes or no"])
def test_the_weights_give_the_values_near_a_bound_too(rng, method, kind):
    sample = sample_of(rng, kind, rows=1)
    if (method, kind) == (xs.Adaptive(), "yes or no"):
        pytest.skip("On the logit scale the curve is not linear in y.")
    fitted = method.fit(sample)
    assert_allclose(
        sample.y @ fitted.apply(np.eye(N), sample.x), fitted.predict(sample.x), atol=2e-3
    )


def drawn_over_stated(fitted, derivative=None, count=3000):
    errors = fitted.apply(fitted.noise.draw(1, count), AT, derivative, debiased=True)
    return errors.reshape(-1, count, AT.size).std(axis=1) / fitted.error(AT, derivative).std_error


@pytest.mark.parametrize("method", [xs.LocalPolynomial(2, 0.08), xs.Loess(0.3)], ids=repr)
@pytest.mark.parametrize("kind", ["unequal", "weights", "yes or no"])
@pytest.mark.parametrize("derivative", [0, 1])
def test_drawn_noise_has_the_standard_error(rng, method, kind, derivative):
    # 3,000 draws give a standard deviation to 1.3%.
    assert_allclose(drawn_over_stated(method.fit(sample_of(rng, kind)), derivative), 1, rtol=0.05)


@pytest.mark.parametrize("method", [xs.LocalPolynomial(1, 0.05), xs.Loess(0.3)], ids=repr)
def test_drawn_noise_has_about_the_standard_error_under_correlation(rng, method):
    fitted = method.fit(sample_of(rng, "correlated", n=300))
    assert fitted.noise.correlation.min() > 0.4
    assert_allclose(drawn_over_stated(fitted)[:, 1:-1], 1, rtol=0.1)


@pytest.mark.parametrize("kind", ["unequal", "weights", "ties", "correlated", "counts"])
def test_the_defaults_standard_error_is_a_little_above_that_of_drawn_noise(rng, kind):
    ratios = drawn_over_stated(xs.Adaptive().fit(sample_of(rng, kind)))
    assert 0.85 < np.median(ratios) < 1
    assert 0.7 < ratios.min() < ratios.max() < 1.15


@each_of({name: MODIFIED[name] for name in ("robust", "lowess", "periodic")})
def test_a_modifier_passes_on_its_noise(rng, method):
    assert 0.85 < np.median(drawn_over_stated(method.fit(sample_of(rng)))) < 1.05


def test_drawn_noise_keeps_what_subjects_share(rng):
    sample = sample_of(rng, rows=1, n=400)
    sample.groups = np.arange(400)[None] % 40
    levels = rng.normal(size=40)
    sample.y = sample.y + levels[sample.groups]
    fitted = xs.Repeated(xs.Adaptive()).fit(sample)
    assert 0.8 < np.median(drawn_over_stated(fitted)) < 1.2
    shared = np.cov(fitted.noise.draw(0, 4000).T)
    same = (sample.groups == sample.groups.T) & ~np.eye(400, dtype=bool)
    # The fitted effects are shrunk, and the pilot curve takes a little of them.
    assert 0.8 < shared[same].mean() / levels.var() < 1
    assert abs(shared[sample.groups != sample.groups.T].mean()) < 0.01


def test_drawn_noise_has_the_stated_variance_and_correlation(rng):
    x = np.linspace(0, 1, 400)[None]
    y = (0.1 + x) * lfilter([1], [1, -0.6], rng.normal(size=(1, 400)))
    noise = xs.Adaptive(correlation=0.6).fit(xs.Sample(x, y)).noise
    drawn = noise.draw(5, 4000) / np.sqrt(noise.variance(x))
    assert_allclose(drawn.var(axis=0), 1, rtol=0.1)
    for lag in 1, 3:
        assert np.mean(drawn[:, lag:] * drawn[:, :-lag]) == pytest.approx(0.6**lag, abs=0.01)
    assert not np.allclose(noise.draw(5, 1), noise.draw(6, 1))


def test_every_backend_applies_and_draws_alike(backend, rng):
    def results(sample, at):
        for method in xs.Robust(xs.Adaptive(), 1), xs.Repeated(xs.Loess(0.5)):
            fitted = method.fit(sample)
            yield fitted.apply(fitted.noise.draw(0, 2), at, debiased=True)

    sample = sample_of(rng, rows=1, n=40)
    expected = list(results(sample, AT))
    with backend.scope():
        x, y, at = map(backend.to_device, (sample.x, sample.y, AT))
        found = [backend.to_host(a) for a in results(xs.Sample(x, y, groups=sample.groups), at)]
    assert_allclose(found, expected, atol=1e-8)


def test_other_y_must_match_the_data(rng):
    fitted = xs.Adaptive().fit(sample_of(rng))
    for shape in (N,), (3, N), (2, N - 1):
        with pytest.raises(xs.InputError, match=r"y must have the shape \(2, 120\)"):
            fitted.apply(np.zeros(shape), AT)


# Derivatives


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 2, "bandwidth": 0.1},
        {"span": 0.4, "degree": 2},
        {"robust": True, "period": 1, "groups": np.arange(N) % 10},
        {"by": np.arange(N) % 3},
    ],
    ids=lambda options: ", ".join(options),
)
def test_a_derivative_needs_no_second_fit(rng, options, monkeypatch):
    x = rng.uniform(size=N)
    y = np.sin(2 * np.pi * x) + 0.1 * rng.normal(size=N)
    fits = [xs.smooth(x, y, derivative=order, at=AT[0], **options) for order in range(3)]
    for method in xs.Adaptive, xs.LocalPolynomial, xs.Loess:
        monkeypatch.delattr(method, "fit")
    for fit in fits:
        assert_allclose(fit.predict(AT[0]), fit.values)
        for order, other in enumerate(fits):
            assert_allclose(fit.predict(AT[0], derivative=order), other.values, atol=1e-9)


def test_a_large_batch_finds_its_shrinkage_again(rng, monkeypatch):
    sample = sample_of(rng, "counts")
    kept = xs.Adaptive().fit(sample)
    monkeypatch.setattr("xsmooth.smoothing.adaptive.parts._MOST_KEPT", 0)
    fitted = xs.Adaptive().fit(sample)
    assert fitted.parts[0].fit.shrinkage is None
    assert_allclose(fitted.predict(AT, 1), kept.predict(AT, 1))
    assert_allclose(fitted.apply(sample.y**2, AT), kept.apply(sample.y**2, AT))


def test_a_tiny_group_has_no_second_derivative_and_stops_no_other():
    x = np.r_[0:30, 0:3]
    bends = xs.smooth(x, x * x, by=np.arange(33) // 30).predict([1.5, 15], derivative=2)
    assert_allclose(bends, [[2, 2], [np.nan, np.nan]], rtol=0.05)


def test_a_slope_is_per_day_and_survives_pickling():
    days = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]")
    fit = pickle.loads(pickle.dumps(xs.smooth(days, 3.0 * np.arange(60))))
    assert fit.predict("2024-02-01", derivative=1) == pytest.approx(3)


@pytest.mark.parametrize(
    ("options", "order", "message"),
    [
        ({}, 3, "no derivative of order 3"),
        ({"degree": 1}, 2, "no derivative of order 2"),
        ({"estimator": "gasser-muller"}, 1, "no derivative of order 1"),
        ({"estimator": xs.Neighbors()}, 1, "no derivative of order 1"),
        ({"log_x": True}, 1, "log_x and derivative cannot be combined"),
        ({}, 0.5, "derivative must be a whole number"),
    ],
)
def test_a_derivative_that_a_fit_lacks_is_refused(rng, options, order, message):
    fit = xs.smooth(np.arange(1, 31), rng.normal(size=30), **options)
    with pytest.raises(xs.InputError, match=message):
        fit.predict([5], derivative=order)


# The default as a pure function


@pytest.mark.parametrize(
    ("kind", "n", "method"),
    [
        ("weights", 60, xs.Adaptive(derivative=1)),
        ("ties", 60, xs.Adaptive(correlation=0.3)),
        ("yes or no", 60, xs.Adaptive()),
        ("unequal", 4200, xs.Adaptive()),
    ],
)
def test_the_default_runs_under_jit_and_vmap(rng, monkeypatch, kind, n, method):
    jax = pytest.importorskip("jax")
    # A plan merges no knots.
    monkeypatch.setattr("xsmooth.smoothing.adaptive.merging._PLAIN", n)
    sample = sample_of(rng, kind, rows=3, n=n)
    x, weights = sample.x[0], None if sample.weights is None else sample.weights[0]
    expected = xs.smooth(x, sample.y, weights=weights, estimator=method).values
    curve = method.plan(x, sample.y[0], weights=weights)
    assert_allclose(curve(sample.y[1]), expected[1], atol=1e-9)
    with jax.enable_x64():
        assert_allclose(jax.jit(jax.vmap(curve))(sample.y), expected, atol=1e-8)


def test_a_plan_ignores_the_y_of_an_absent_point(rng):
    x, y, weights = np.arange(30), rng.normal(size=30), np.arange(30) != 7
    curve = xs.Adaptive().plan(x, y, weights=weights)
    assert_allclose(curve(np.where(weights, y, 1e12)), xs.smooth(x, y, weights=weights).values)


def test_a_plan_is_for_one_data_set(rng):
    x, y = np.arange(20), rng.normal(size=(2, 20))
    with pytest.raises(xs.InputError, match="one data set"):
        xs.Adaptive().plan(x, y)
    with pytest.raises(xs.InputError, match=r"shape \(20,\)"):
        xs.Adaptive().plan(x, y[0])(y)
