from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import xsmooth as xs
from xsmooth.smoothing.local.loess import windows
from xsmooth_backends import NAMES

REFERENCE = Path(__file__).parents[1] / "reference"


def plain_weights(x, at, span, degree, derivative=0, weights=1):
    """The weight of each y in loess at each point, from the definition."""
    rows = []
    for t in at:
        radius = np.sort(abs(x - t))[int(span * len(x)) - 1]
        root = np.sqrt(weights * np.clip(1 - (abs(x - t) / radius) ** 3, 0, None) ** 3)
        design = np.vander(x - t, degree + 1, increasing=True)
        rows.append(np.linalg.pinv(root[:, None] * design)[derivative] * root)
    return np.array(rows) * max(derivative, 1)


@pytest.mark.parametrize(
    "case", list(pd.read_csv(REFERENCE / "loess.csv").itertuples()), ids=lambda c: c[0]
)
def test_equals_rs_loess(case):
    data = pd.read_csv(REFERENCE / "loess-data.csv")
    x, weights = data[case.x], data.w if case.weighted else None
    at = x.min() + np.ptp(x) * np.array([-0.05, 0, 0.123, 0.5, 0.9, 1])
    fit = xs.smooth(x, data.y, span=case.span, degree=case.degree, weights=weights, at=at)
    found = [fit.degrees_of_freedom, *fit.values, *fit.fitted[:3]]
    assert_allclose(found, case[-10:], rtol=0, atol=1e-8)


@pytest.mark.parametrize(("span", "iterations"), [(2 / 3, 0), (2 / 3, 3), (0.29, 1), (0.15, 5)])
def test_equals_statsmodels_lowess(rng, span, iterations):
    from statsmodels.nonparametric.smoothers_lowess import lowess

    x = rng.uniform(size=(3, 100))
    y, at = np.sin(6 * x) + 0.2 * rng.standard_t(3, x.shape), np.linspace(0.1, 0.9, 7)
    fit = xs.smooth(x, y, span=span, robust=iterations, at=at)
    for own_x, own_y, fitted, values in zip(x, y, fit.fitted, fit.values, strict=True):
        assert_allclose(
            fitted, lowess(own_y, own_x, span, iterations, return_sorted=False), atol=1e-8
        )
        assert_allclose(values, lowess(own_y, own_x, span, iterations, xvals=at), atol=1e-8)


@pytest.mark.parametrize("span", [0.05, 0.5])
def test_a_slope_with_weights_and_missing_points(backend, rng, span):
    x, weights = rng.uniform(size=(2, 400))
    y, at = np.sin(6 * x) + rng.normal(0, 0.2, (2, 400)), np.linspace(0, 1, 9)
    y[1, :80] = np.nan
    fit = xs.smooth(
        x, y, span=span, degree=2, derivative=1, weights=weights, at=at, nan_policy="omit"
    )
    for values, own in zip(fit.values, y, strict=True):
        kept = ~np.isnan(own)
        expected = plain_weights(x[kept], at, span, 2, 1, weights[kept]) @ own[kept]
        assert_allclose(values, expected, rtol=1e-7, atol=1e-7)


def test_a_window_of_ties_gives_their_mean(rng):
    x, y = np.arange(4.0).repeat(10), rng.normal(size=40)
    fit, means = xs.smooth(x, y, span=0.2, at=[0, 1, 1.2, 2.5]), y.reshape(4, 10).mean(axis=1)
    assert_allclose(fit.values, [means[0], means[1], means[1], means[2:].mean()], atol=1e-4)
    assert list(fit.status) == [xs.Status.DEGREE_LOWERED] * 3 + [0]


@pytest.mark.parametrize("span", [0.02, 0.75])
def test_a_large_sample_is_close_to_exact(rng, span):
    x = rng.exponential(size=40_000)
    y = np.sin(3 * x) + rng.normal(0, 0.3, x.size)
    rows = np.argsort(x)[np.r_[0:40_000:400, -3:0]]
    exact = xs.smooth(x, y, span=span, degree=2, method="exact", at=x[rows]).values
    assert abs(xs.smooth(x, y, span=span, degree=2).fitted[rows] - exact).max() < 2e-3 * y.std()


def test_errors_and_limits(rng):
    x = np.sort(rng.uniform(size=150))
    truth, sigma = np.sin(5 * x), 0.1 + 0.3 * x
    fit = xs.smooth(x, truth + sigma * rng.normal(size=(150, 150)), span=0.4, at=x)
    exact = np.sqrt(plain_weights(x, x, 0.4, 1) ** 2 @ sigma**2)
    assert_allclose(fit.std_errors.mean(axis=0), exact, rtol=0.12)
    lower, upper = fit.interval()
    assert 0.93 < np.mean((lower <= truth) & (truth <= upper)) < 0.98
    assert ((lower <= fit.values) & (fit.values <= upper)).all()


def test_limits_have_no_jump_in_a_sparse_tail_or_beyond(rng):
    x = np.r_[rng.uniform(size=95), 1.5, 1.7, 2, 2.9, 3]
    fit = xs.smooth(x, x + rng.normal(size=100), span=0.5, degree=2, at=np.linspace(1.2, 5, 20_000))
    width = np.ptp(fit.interval(), axis=0)
    assert abs(np.diff(np.log(width))).max() < 0.05
    assert (width > 3.5 * fit.std_errors).all()


@pytest.mark.parametrize(
    "x",
    [np.r_[np.linspace(0, 1, 2599), 1e6], 2000.1 + np.arange(2600) % 8 / 10],
    ids=["stray", "tied"],
)
def test_a_large_samples_freedom_and_rows_with_a_stray_or_tied_x(rng, x):
    y = np.sin(6 * x) + rng.normal(0, 0.3, 2600)
    quick, exact = (xs.smooth(x, y, span=0.3, method=each) for each in ("auto", "exact"))
    assert quick.degrees_of_freedom == pytest.approx(exact.degrees_of_freedom, rel=0.01)
    assert_allclose(quick.fitted, exact.fitted, atol=1e-3)


@pytest.mark.parametrize(
    ("backend", "span", "degree", "derivative"),
    [("numpy", 0.45, 2, 1), ("numpy", 0.8, 3, 0), *((each, 0.2, 1, 0) for each in NAMES)],
    indirect=["backend"],
)
def test_running_sums_keep_their_digits(backend, rng, monkeypatch, span, degree, derivative):
    """Far from 0, across a gap, with very unequal weights, and with rows of unequal length."""
    for cost in "_PER_POINT", "_PER_WINDOW", "_PER_CALL":
        monkeypatch.setattr(windows, cost, 0)
    x = 1e6 + np.stack([rng.lognormal(size=120), rng.uniform(size=120) + 5 * (np.arange(120) > 50)])
    y, weights = rng.normal(size=(2, 120)), rng.lognormal(0, 2, 120)
    y[0, :37] = np.nan
    options = {"degree": degree, "derivative": derivative, "weights": weights}
    fit = xs.smooth(x, y, span=span, at=x, nan_policy="omit", **options)
    for values, own_x, own in zip(fit.values, x, y, strict=True):
        kept = ~np.isnan(own)
        rows = plain_weights(own_x[kept], own_x, span, degree, derivative, weights[kept])
        assert_allclose(values, rows @ own[kept], rtol=1e-6, atol=1e-7)


def test_running_sums_leave_windows_of_ties_to_direct_sums(rng):
    x, y = np.arange(4.0).repeat(500), rng.normal(size=2000)
    means = y.reshape(4, 500).mean(axis=1).repeat(500)
    assert_allclose(xs.smooth(x, y, span=0.2, degree=0).fitted, means)


@pytest.mark.parametrize("backend", ["numpy", "numba"], indirect=True)
@pytest.mark.parametrize(("far", "degree"), [(1e24, 3), (1e30, 1)])
def test_a_fill_value_in_x_leaves_other_windows_alone(backend, rng, far, degree):
    x, y = np.append(rng.uniform(size=999), far), rng.normal(size=1000)
    expected = plain_weights(x[:-1], x[:-1:50], 400.5 / 999, degree) @ y[:-1]
    assert_allclose(xs.smooth(x, y, span=0.4, degree=degree).fitted[:-1:50], expected, atol=1e-8)


def test_rows_share_their_kernel_where_running_sums_lose_their_digits(rng, monkeypatch):
    """A stray x makes every window doubtful. One by one, they would cost each row n²."""
    monkeypatch.setattr(windows, "in_windows", None)
    x, y = np.append(rng.uniform(size=999), 50), rng.normal(size=(4, 1000))
    fit = xs.smooth(x, y, span=1, degree=2, at=x[:-1])
    assert_allclose(fit.values[:, ::50], y @ plain_weights(x, x[:-1:50], 1, 2).T, atol=1e-7)
