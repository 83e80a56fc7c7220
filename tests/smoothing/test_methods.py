"""The exact, binned and automatic methods against the plain oracle and one another."""

import numpy as np
import pytest
from scipy.integrate import quad

import xsmooth as xs
from plain_smoother import RADII, kernel_weight, plain_fit
from xsmooth import Status

DESIGNS = {
    "uniform": lambda rng, n: rng.uniform(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "clusters": lambda rng, n: rng.normal(rng.integers(0, 3, n), 0.05),
    "tied": lambda rng, n: rng.integers(0, 20, n) / 19,
    "outlier": lambda rng, n: np.append(rng.uniform(size=n - 1), 1e4),
}


def draw(rng, design, n):
    x = DESIGNS[design](rng, n)
    return x, np.sin(5 * x) + 0.3 * rng.normal(size=n)


def assert_close(found, expected, clear, tolerance):
    assert clear.mean() > 0.8
    np.testing.assert_allclose(found[clear], expected[clear], rtol=0, atol=tolerance)


@pytest.mark.parametrize(("degree", "derivative"), [(0, 0), (1, 0), (2, 1), (3, 0), (3, 2)])
def test_exact_matches_least_squares(backend, rng, degree, derivative):
    x, y = draw(rng, "uniform", 150)
    at, options = np.linspace(0, 1, 32), {"degree": degree, "derivative": derivative}
    fit = xs.smooth(x, y, bandwidth=0.08, at=at, method="exact", **options)
    tolerance = 1e-10 * y.std() / 0.08**derivative
    assert_close(fit.values, *plain_fit(x, y, at, 0.08, **options), tolerance)


@pytest.mark.parametrize("kernel", RADII)
@pytest.mark.parametrize("design", DESIGNS)
def test_exact_follows_the_thin_data_rule(rng, design, kernel):
    for n, degree, h in [(30, 1, 0.03), (60, 3, 0.1), (700, 2, 0.004), (40, 3, 50.0)]:
        x, y = draw(rng, design, n)
        at, weights = rng.uniform(-0.3, 2.3, 60), rng.uniform(0.1, 5, n)
        options = {"degree": degree, "kernel": kernel, "weights": weights}
        fit = xs.smooth(x, y, bandwidth=h, at=at, method="exact", **options)
        assert_close(fit.values, *plain_fit(x, y, at, h, **options), 1e-8 * y.std())


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_thin_data_on_every_backend(backend, rng, method):
    x, y = draw(rng, "outlier", 600)
    at = np.append(np.linspace(-0.02, 1.02, 62), [50, 1e4])
    fit = xs.smooth(x, y, bandwidth=0.002, at=at, method=method)
    tolerance = {"auto": 1e-3, "exact": 1e-8}[method] * y.std()
    assert_close(fit.values, *plain_fit(x, y, at, 0.002), tolerance)
    assert {0, Status.DEGREE_LOWERED, Status.GAP_BRIDGED, Status.OUT_OF_REACH} == set(fit.status)


@pytest.mark.parametrize("seed", range(120))
def test_auto_keeps_its_promise(seed):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1.2, 4.3))
    x, y = draw(rng, rng.choice(list(DESIGNS)), n)
    y = [y, rng.standard_cauchy(n), np.sign(x - 0.5), x**2][seed % 4]
    degree, h = int(rng.integers(0, 6 if seed % 5 == 0 else 4)), 10 ** rng.uniform(-2.7, 0.7)
    options = {
        "degree": degree,
        "derivative": int(rng.integers(0, degree + 1)) * (seed % 3 == 0),
        "kernel": str(rng.choice(list(RADII))) if seed % 7 < 3 else "gaussian",
        "weights": rng.exponential(size=n) if seed % 11 < 3 else None,
        "at": rng.choice(x, 300) + h * rng.uniform(-1, 1, 300),
    }
    auto, exact = (xs.smooth(x, y, bandwidth=h, method=m, **options) for m in ("auto", "exact"))
    tolerance = 1e-3 * y.std() / h ** options["derivative"]
    np.testing.assert_allclose(auto.values, exact.values, rtol=0, atol=tolerance)
    np.testing.assert_array_equal(auto.status, exact.status)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "uniform"])
def test_auto_on_a_large_sample(rng, kernel):
    x = rng.normal(size=300_000)
    y = np.sin(2 * x) + rng.normal(size=x.size)
    fit = xs.smooth(x, y, bandwidth=0.15, kernel=kernel)
    exact = xs.smooth(x, y, bandwidth=0.15, kernel=kernel, at=fit.at[::20], method="exact")
    np.testing.assert_allclose(fit.values[::20], exact.values, rtol=0, atol=1e-3 * y.std())


def test_thin_tails_of_a_large_sample(rng):
    x = rng.normal(size=200_000)
    y = np.sin(2 * x) + rng.normal(size=x.size)
    fit = xs.smooth(x, y, bandwidth=0.02)
    assert fit.status.any()
    exact = xs.smooth(x, y, bandwidth=0.02, method="exact")
    np.testing.assert_allclose(fit.values, exact.values, rtol=0, atol=1e-3 * y.std())
    np.testing.assert_array_equal(fit.status, exact.status)


@pytest.mark.parametrize("method", ["auto", "binned"])
@pytest.mark.parametrize("own_x", [False, True])
def test_a_batch_of_slopes_equals_its_rows(backend, rng, method, own_x):
    x = np.sort(rng.uniform(size=(32, 150) if own_x else 150))
    y, h = np.sin(5 * x) + 0.3 * rng.normal(size=(32, 150)), np.linspace(0.05, 0.1, 32)
    fit = xs.smooth(x, y, degree=2, derivative=1, bandwidth=h, method=method)
    with xs.use_backend("numpy"):
        alone = xs.smooth(
            x[7] if own_x else x, y[7], degree=2, derivative=1, bandwidth=h[7], method=method
        )
    np.testing.assert_allclose(fit.values[7], alone.values, atol=1e-9)


def test_binned_between_nodes_continues_the_curve(backend, rng):
    x, y = draw(rng, "uniform", 150)
    fit = xs.smooth(x, y, bandwidth=0.05, method="binned")
    np.testing.assert_allclose(fit.predict(fit.at[::25]), fit.values[::25], atol=1e-10)
    np.testing.assert_allclose(fit.predict(x[:17]), plain_fit(x, y, x[:17], 0.05)[0], atol=2e-3)


def test_binned_bridges_gaps_and_flags_coarse_bins(rng):
    x = np.append(rng.uniform(0, 0.2, 100), rng.uniform(0.8, 1, 100))
    fit = xs.smooth(x, 5 + x, bandwidth=0.01, method="binned")
    np.testing.assert_allclose(fit.values, 5 + fit.at, atol=2e-3)
    assert fit.status[200] == Status.GAP_BRIDGED
    coarse = xs.smooth(x, 5 + x, bandwidth=0.01, method="binned", bins=21)
    assert (coarse.status & Status.COARSE_BINS).all()


@pytest.mark.parametrize("kernel", RADII)
def test_bandwidth_is_the_kernels_standard_deviation(kernel):
    x = np.linspace(-1, 1, 20_001)
    fit = xs.smooth(x, x**2, degree=0, bandwidth=0.1, kernel=kernel, at=0.0, method="exact")
    assert fit.values == pytest.approx(0.1**2, rel=1e-3)


def test_integer_weights_repeat_points(backend, rng):
    x, y = draw(rng, "uniform", 150)
    counts = rng.integers(0, 4, 150)
    weighted = xs.smooth(x, y, weights=counts, bandwidth=0.1)
    expected, clear = plain_fit(np.repeat(x, counts), np.repeat(y, counts), weighted.at[::20], 0.1)
    assert_close(weighted.values[::20], expected, clear, 1e-3 * y.std())


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_convolution_estimators_match_their_definitions(backend, rng, kernel):
    x, y = draw(rng, "uniform", 40)
    h, at = 0.12, np.array([0.02, 0.5, 0.6])
    ordered, response = np.sort(x), y[np.argsort(x)]
    reach = min(RADII[kernel], 12)

    def mass(start, stop):
        return quad(kernel_weight, *np.clip([start, stop], -reach, reach), args=(kernel,))[0]

    area = mass(-reach, reach)
    edges = np.concatenate([[-np.inf], (ordered[1:] + ordered[:-1]) / 2, [np.inf]])
    expected = {
        "priestley-chao": [
            np.diff(ordered) * kernel_weight((t - ordered[1:]) / h, kernel) @ response[1:] / h
            for t in at
        ],
        "gasser-muller": [
            np.dot(list(map(mass, (edges[:-1] - t) / h, (edges[1:] - t) / h)), response) for t in at
        ],
    }
    for estimator, values in expected.items():
        fit = xs.smooth(x, y, estimator=estimator, bandwidth=h, kernel=kernel, at=at)
        np.testing.assert_allclose(fit.values, np.divide(values, area), atol=1e-7)
        assert list(fit.status) == [Status.EDGE_BIAS * (estimator == "priestley-chao"), 0, 0]


@pytest.mark.parametrize("estimator", ["priestley-chao", "gasser-muller"])
def test_convolution_estimators_ignore_row_order_and_bridge_gaps(rng, estimator):
    x, y = draw(rng, "tied", 200)
    x = x + (x > 0.5)
    order = rng.permutation(200)
    fit = xs.smooth(x, y, estimator=estimator, bandwidth=0.06)
    shuffled = xs.smooth(x[order], y[order], estimator=estimator, bandwidth=0.06)
    np.testing.assert_allclose(fit.values, shuffled.values, atol=1e-12)
    assert fit.status[200] == Status.GAP_BRIDGED
