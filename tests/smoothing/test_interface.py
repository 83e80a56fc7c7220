"""Shapes, types, dates, messages and plots."""

import datetime
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import xsmooth as xs

X = np.linspace(0, 1, 50)
Y = np.sin(5 * X) + np.random.default_rng(1).normal(0, 0.1, 50)


def test_leading_axes_broadcast(backend):
    x, h = np.stack([X, X**2])[:, None, :], np.array([0.05, 0.1, 0.2])
    fit = xs.smooth(x, Y, bandwidth=h)
    assert fit.values.shape == fit.status.shape == fit.at.shape == (2, 3, 401)
    assert fit.bandwidth.shape == (2, 3)
    with xs.use_backend("numpy"):
        alone = xs.smooth(X**2, Y, bandwidth=0.2)
    np.testing.assert_allclose(fit.values[1, 2], alone.values, atol=1e-9)


def test_predict_takes_any_shape():
    single, batch = xs.smooth(X, Y), xs.smooth(X, [Y, -Y])
    assert batch.at.shape == single.at.shape == (401,)
    assert single.predict(0.5).shape == ()
    assert single.predict(np.full((3, 2), 0.5)).shape == (3, 2)
    np.testing.assert_array_equal(single.predict(single.at), single.values)
    own = batch.predict([[0.1, 0.2], [0.3, 0.4]])
    np.testing.assert_allclose(
        own, single.predict([[0.1, 0.2], [0.3, 0.4]]) * [[1], [-1]], atol=1e-3
    )


def test_a_fit_keeps_its_own_copy_of_the_data():
    x, y = X.copy(), Y.copy()
    fit = xs.smooth(x, y, bandwidth=0.1)
    x[:], y[:] = 0, 0
    np.testing.assert_array_equal(fit.predict(fit.at), fit.values)


def test_host_data_come_back_as_numpy_and_device_data_stay(backend):
    fit = xs.smooth(list(X), pd.Series(Y), bandwidth=0.1)
    assert type(fit.values) is np.ndarray
    assert fit.values.dtype == np.float64
    with backend.scope(), xs.use_backend(backend.name if backend.on_host else "numpy"):
        native = xs.smooth(backend.to_device(X), backend.to_device(Y), bandwidth=0.1)
        assert backend.owns(native.values)
        np.testing.assert_array_equal(backend.to_host(native.values), fit.values)


def test_jax_without_x64_computes_in_float64_and_returns_float32():
    jax = pytest.importorskip("jax")
    x, y = jax.numpy.asarray(X), jax.numpy.asarray(Y + 1e4)
    fit = xs.smooth(x, y, bandwidth=0.1)
    assert fit.values.dtype == fit.predict(x).dtype == np.float32
    assert not jax.config.jax_enable_x64
    reference = xs.smooth(np.asarray(x), np.asarray(y), bandwidth=0.1)
    np.testing.assert_allclose(fit.values, reference.values, rtol=1e-7)
    with xs.use_backend("strict") as other, pytest.raises(xs.InputError, match="one library"):
        xs.smooth(x, other.to_device(Y))


DAYS = pd.date_range("2024-01-01", periods=50)


@pytest.mark.parametrize(
    "x",
    [
        DAYS,
        pd.Series(DAYS.as_unit("ns")),
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_numpy().astype("M8[D]"),
        list(DAYS.date),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
    ],
)
def test_dates_and_durations(x):
    fit, plain = xs.smooth(x, Y), xs.smooth(np.arange(50), Y)
    np.testing.assert_allclose(fit.values, plain.values, atol=1e-9)
    assert fit.bandwidth / np.timedelta64(1, "D") == pytest.approx(plain.bandwidth)
    assert (fit.at[-1] - fit.at[0]) == np.timedelta64(49, "D")
    assert "days" in repr(fit)
    np.testing.assert_allclose(fit.predict(x), plain.predict(np.arange(50)), atol=1e-9)


@pytest.mark.parametrize("h", ["36h", datetime.timedelta(days=1.5), np.timedelta64(36, "h")])
def test_a_duration_as_the_bandwidth_and_derivatives_per_day(h):
    fit = xs.smooth(DAYS, 3.0 * np.arange(50), derivative=1, bandwidth=h)
    assert fit.bandwidth == np.timedelta64(36, "h")
    np.testing.assert_allclose(fit.values, 3, atol=0.01)


def test_a_far_date_does_not_wrap_around():
    assert np.isnan(xs.smooth(DAYS.as_unit("ns"), Y).predict(np.datetime64("2608-10-01")))


def test_times_of_day_and_missing_dates():
    times = [datetime.time(8, minute) for minute in range(50)]
    np.testing.assert_allclose(xs.smooth(times, Y).values, xs.smooth(X, Y).values, atol=1e-9)
    y = pd.Series(Y, dtype="Float64").mask(X > 0.99)
    assert xs.smooth(pd.Series(DAYS).mask(X == 0), y, nan_policy="omit").omitted == 2


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X, Y[:25], {}, r"\(50,\) and y \(25,\)"),
        (X, Y[:, None], {}, r"y \(50, 1\).*Put each data set in a row"),
        (X[:, None], Y[:, None], {}, "along the last axis"),
        (np.ones((2, 1)) * X, np.ones((3, 1)) * Y, {}, r"x's batch is \(2,\), y's batch is \(3,\)"),
        (X[:3], Y[:3], {}, "needs 5 or more"),
        ([], [], {}, "Too few points"),
        (np.ones(50), Y, {}, "x is constant"),
        (["a"] * 50, Y, {}, "x must be .* real numbers"),
        (X, Y + 1j, {}, "y must be .* real numbers"),
        (X, np.ma.masked_greater(Y, 1), {}, "y has .* missing"),
        (pd.Series(X), pd.Series(Y)[::-1], {}, "different places"),
        (pd.Series(X)[1:], pd.Series(Y)[:-1], {}, "different places"),
        (X, Y, {"bandwidth": 0}, "bandwidth must be positive"),
        (X, Y, {"bandwidth": [0.1, np.nan]}, "bandwidth must be positive"),
        (X, Y, {"bandwidth": np.nan}, "bandwidth must be positive"),
        (X, Y, {"bandwidth": "2D"}, "bandwidth must be a number"),
        (DAYS, Y, {"bandwidth": 3}, "must be a duration"),
        (DAYS, Y, {"bandwidth": "3 fortnights"}, "is not a duration"),
        (DAYS, Y, {"at": [1.0]}, "x holds dates, so at must too"),
        (X, Y, {"at": [np.nan]}, "at has 1 missing"),
        (X, [Y, Y], {"at": np.ones((3, 4))}, "must broadcast"),
        (X, Y, {"weights": -X}, "must not be negative"),
        (X, Y, {"weights": 0 * X}, "only 0 can be used"),
        (X, Y, {"degree": 1.5}, "degree must be a whole number"),
        (X, Y, {"derivative": 2, "bandwidth": "auto"}, "degree=3 is the usual choice"),
        (X, Y, {"derivative": 3}, "derivatives up to 2"),
        (X, Y, {"bandwidth": "adaptive", "kernel": "tricube"}, "takes no kernel"),
        (X, Y, {"family": "binomal"}, "Did you mean 'binomial'"),
        (X, 2 + Y, {"family": "binomial"}, "proportions from 0 to 1"),
        (X, -2 + Y, {"family": "poisson", "bandwidth": 0.1}, "needs y ≥ 0"),
        (X, Y, {"correlation": 1}, "above -1 and below 1"),
        (X, Y, {"correlation": "none"}, "'auto' or a number"),
        (X, Y, {"correlation": 0, "estimator": "gasser-muller"}, "family or correlation"),
        (X, Y, {"kernel": "gauss"}, "Did you mean 'gaussian'"),
        (X, Y, {"bins": 100}, "method='binned' only"),
        (X, Y, {"method": "binned", "bins": 10**9}, "from 2 to 1,000,000"),
        (X, Y, {"estimator": "gasser-muller", "degree": 3}, "takes no degree"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.smooth(x, y, **options)


def test_plots_show_the_curve_the_bridge_and_the_scores():
    x = pd.Series(X + 2 * (X > 0.5), name="dose $")
    fit = xs.smooth(x, Y, bandwidth=0.1)
    ax = fit.plot()
    solid, dashed = ax.lines
    np.testing.assert_array_equal(np.isnan(solid.get_ydata()), fit.status == xs.Status.GAP_BRIDGED)
    assert dashed.get_linestyle() == "--"
    assert ax.get_xlabel() == "dose $"
    choice = xs.select_bandwidth(X, Y, rule="gcv")
    np.testing.assert_array_equal(choice.plot().lines[0].get_ydata(), choice.scores)
    with pytest.raises(xs.InputError, match="row="):
        xs.smooth(X, [Y, Y]).plot()
    plt.close("all")


def test_a_first_interval_loads_no_heavy_library():
    first = "xsmooth.smooth(range(9), [k * k % 7 / 3 for k in range(9)]).interval()"
    code = f"import sys, xsmooth; {first}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "cupy", "torch", "pandas", "matplotlib", "scipy", "sklearn", "dask"} & set(
        loaded
    )
