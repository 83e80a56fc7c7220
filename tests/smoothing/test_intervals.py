import numpy as np
import pytest

import xsmooth as xs
from plain_intervals import plain_interval
from plain_smoother import smoother_weights
from xsmooth import Status


def coverage(fit, truth, **options):
    lower, upper = fit.interval(**options)
    return (lower <= truth) & (truth <= upper)


def assert_plain_limits(rng, n, h, level, simultaneous, weighted=False, **options):
    x, at = (np.arange(n) + rng.uniform(size=n) / 2) / n, np.linspace(0.05, 0.95, 19)
    y = np.sin(5 * x) + (0.02 + x**2) * rng.normal(size=n)
    options["weights"] = rng.uniform(0.5, 2, n) if weighted else None
    fit = xs.smooth(x, y, bandwidth=h, at=at, **options)
    lower, upper = fit.interval(level, simultaneous=simultaneous)
    centre, half_width = plain_interval(x, y, at, h, level, simultaneous, **options)
    tolerance = 1e-3 * y.std() / h ** options.get("derivative", 0)
    np.testing.assert_allclose((upper + lower) / 2, centre, rtol=0, atol=tolerance)
    # Student's quantile is a closed form that is good to 1%.
    np.testing.assert_allclose((upper - lower) / 2, half_width, rtol=0.01)


@pytest.mark.parametrize(("level", "simultaneous"), [(0.95, False), (0.8, False), (0.95, True)])
@pytest.mark.parametrize(
    ("n", "h", "options"),
    [
        (14, 0.09, {}),  # So few residuals that the overall variance tops up the local one.
        (40, 0.1, {}),
        (40, 0.4, {}),  # So short a tube that its ends matter.
        (40, 0.1, {"degree": 0}),
        (40, 0.1, {"weighted": True}),
        (60, 0.2, {"degree": 2, "derivative": 1}),
    ],
)
def test_limits_match_the_plain_oracle(rng, n, h, options, level, simultaneous):
    assert_plain_limits(rng, n, h, level, simultaneous, **options)


def test_a_weighted_band_on_every_backend(backend, rng):
    assert_plain_limits(rng, 40, 0.1, 0.95, simultaneous=True, weighted=True)


@pytest.mark.parametrize("growth", [0, 1])
def test_intervals_and_bands_cover(rng, growth):
    x = np.linspace(0, 1, 200)
    y = np.sin(4 * np.pi * x) + (0.05 + 0.15 * 3 ** (growth * (2 * x - 1))) * rng.normal(
        size=(500, 200)
    )
    fit = xs.smooth(x, y, bandwidth="auto", at=np.linspace(0, 1, 101))
    truth = np.sin(4 * np.pi * fit.at)
    covered = coverage(fit, truth)
    for part in np.array_split(covered, 3, axis=1):
        assert 0.93 < part.mean() < 0.97
    assert 0.77 < coverage(fit, truth, level=0.8).mean() < 0.83
    assert 0.90 < coverage(fit, truth, simultaneous=True).all(axis=1).mean() < 0.99


@pytest.mark.parametrize(
    "options", [{"degree": 0}, {"degree": 2, "derivative": 1}, {"kernel": "epanechnikov"}]
)
def test_other_fits_cover(rng, options):
    x = np.linspace(0, 1, 300)
    fit = xs.smooth(x, np.sin(5 * x) + 0.3 * rng.normal(size=(300, 300)), bandwidth=0.06, **options)
    truth = 5 * np.cos(5 * fit.at) if "derivative" in options else np.sin(5 * fit.at)
    assert 0.93 < coverage(fit, truth).mean() < 0.97


@pytest.mark.parametrize("n", [4000, 40_000])
@pytest.mark.parametrize("precision_weights", [True, False])
def test_width_is_the_standard_error_of_the_corrected_fit(rng, n, precision_weights):
    x, weights = rng.uniform(size=n), rng.choice([1.0, 9.0], n)
    noise = weights**-0.5 if precision_weights else np.ones(n)
    fit = xs.smooth(x, x**2 + noise * rng.normal(size=n), weights=weights, bandwidth=0.1, at=0.5)
    lower, upper = fit.interval()
    row, _ = smoother_weights(x, 0.5, 0.1, degree=2, weights=weights)
    assert upper - lower == pytest.approx(2 * 1.96 * np.linalg.norm(row * noise), rel=0.05)


def test_a_second_derivative_is_covered_at_its_default_bandwidth(rng):
    x = np.linspace(0, 1, 200)
    fit = xs.smooth(x, np.sin(6 * x) + 0.3 * rng.normal(size=(100, 200)), degree=3, derivative=2)
    assert 0.92 < coverage(fit, -36 * np.sin(6 * fit.at)).mean() < 0.98


def test_six_points_get_a_wide_interval():
    fit = xs.smooth(np.arange(6), [1, 3, 2, 5, 4, 7])
    lower, upper = fit.interval()
    assert np.all((lower < fit.values - 1) & (fit.values + 1 < upper))


def test_no_interval_in_a_gap(backend, rng):
    x = np.append(np.linspace(0, 0.2, 100), np.linspace(0.8, 1, 100))
    fit = xs.smooth(x, rng.normal(size=200), bandwidth=0.03)
    lower, upper = fit.interval()
    np.testing.assert_array_equal(lower < upper, fit.status != Status.GAP_BRIDGED)
