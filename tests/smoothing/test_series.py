"""A long, equally spaced series, which one filter fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import xsmooth as xs
from xsmooth.smoothing.local import curves

N = 20_000
#: Both ends, where they join the filtered middle, and some of that.
SOME = np.r_[0:60:3, 60 : N - 60 : 487, N - 60 : N]


@pytest.fixture
def filters(monkeypatch):
    """Gets an entry for each fit that takes the filter."""
    calls, original = [], curves.filtered
    monkeypatch.setattr(curves, "filtered", lambda *given: calls.append(1) or original(*given))
    return calls


@pytest.fixture
def y(rng):
    return (np.arange(N) % 3000 > 1000) + rng.normal(0, 0.3, (2, N))


def test_it_is_the_direct_fit(backend, y, filters):
    x = np.linspace(3, 4, N)
    fit = xs.smooth(x, y, bandwidth=4 / N, at=x)
    assert filters
    assert not fit.status.any()
    assert_allclose(fit.values[:, SOME], xs.local_polynomial(x, y, x[SOME], 4 / N), atol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "degree", "derivative", "step"),
    [("gaussian", 2, 1, -0.5), ("epanechnikov", 3, 2, 1), ("uniform", 0, 0, 1)],
)
def test_other_models_and_falling_x(y, filters, kernel, degree, derivative, step):
    x, options = step * np.arange(N), {"derivative": derivative, "kernel": kernel}
    found = xs.smooth(x, y[0], bandwidth=6, degree=degree, at=x, **options).values
    assert filters
    expected = xs.local_polynomial(x, y[0], x[SOME], 6, degree, **options)
    assert_allclose(found[SOME], expected, atol=1e-4)


def test_dates_and_errors_under_unequal_noise(y, filters):
    x = np.datetime64("2020-01-01", "ns") + np.arange(N) * np.timedelta64(1100, "ms")
    y = y[0] * np.linspace(1, 5, N)
    whole, some = (xs.smooth(x, y, bandwidth="9s", at=at) for at in (x, x[SOME]))
    assert_allclose(whole.std_errors[SOME], some.std_errors, rtol=1e-3)
    assert len(filters) == 3


@pytest.mark.parametrize("change", ["one x", "at", "gaps", "weights"])
def test_anything_irregular_takes_no_filter(y, filters, change):
    x = np.arange(N) + 0.01 * (change == "one x") * (np.arange(N) == 9000)
    weights = 1 + np.arange(N) % 2 if change == "weights" else None
    h = 0.2 if change == "gaps" else 30
    xs.smooth(x, y[0], bandwidth=h, weights=weights, at=x + 0.5 * (change == "at"))
    assert not filters


def test_uneven_steps_count_where_they_move_no_point_out_of_a_uniform_kernel(rng, y):
    x = np.arange(N) + rng.uniform(-0.1, 0.1, N)
    options = {"derivative": 1, "kernel": "uniform"}
    found = xs.smooth(x, y[0], bandwidth=2, degree=2, at=x, **options).values
    assert_allclose(found[SOME], xs.local_polynomial(x, y[0], x[SOME], 2, 2, **options), atol=1e-4)
