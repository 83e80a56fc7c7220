"""What a fit offers beside its curve."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import xsmooth as xs


@pytest.fixture
def data(rng):
    x = rng.uniform(size=120)
    return x, np.sin(6 * x) + rng.normal(0, 0.2, 120)


@pytest.mark.parametrize(
    "options", [{}, {"bandwidth": 0.1}, {"span": 0.4, "robust": True}], ids=str
)
def test_rows_come_back_in_their_order_and_index(data, options):
    x, y = (pd.Series(each, [f"r{i}" for i in range(120)]) for each in data)
    y.iloc[3], x.iloc[7] = np.nan, np.inf
    fit, kept = xs.smooth(x, y, nan_policy="omit", **options), y.index.drop(["r3", "r7"])
    assert fit.fitted.index.equals(y.index)
    assert fit.residuals.dropna().index.equals(kept)
    assert_allclose(fit.fitted[kept], fit.predict(x[kept]), atol=1e-12)
    assert_allclose((fit.fitted + fit.residuals)[kept], y[kept], atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).fitted, fit.fitted)


def test_rows_outlive_the_callers_arrays_and_are_never_a_derivative(data):
    x, y = data
    expected, slope = xs.smooth(x, y).residuals, xs.smooth(x, y, derivative=1)
    x[:], y[:] = 0, 0
    assert_allclose(slope.residuals, expected, atol=1e-9)


def test_degrees_of_freedom_and_errors_are_those_of_the_hat_matrix(data, rng):
    x, weights = data[0], rng.uniform(0.5, 1, 120)
    hat = xs.local_polynomial(x, np.eye(120), x, 0.08, weights=weights).T
    fit = xs.smooth(x, rng.normal(0, 0.3, (200, 120)), bandwidth=0.08, weights=weights, at=x)
    assert_allclose(fit.degrees_of_freedom, np.trace(hat), rtol=1e-3)
    expected = 0.3 * np.sqrt((hat**2).sum(axis=1))
    assert_allclose(np.sqrt((fit.std_errors**2).mean(axis=0)), expected, rtol=0.06)


def test_the_adaptive_curves_freedom_and_errors(rng):
    x = np.linspace(0, 1, 200)
    noise = rng.normal(0, 0.2, (150, 200))
    assert 2 <= np.median(xs.smooth(x, x + noise).degrees_of_freedom) < 3
    fit = xs.smooth(x, np.sin(9 * x) + noise, at=x)
    # Degrees of freedom are the sum of the covariances of each y with its fitted value, over σ².
    shared = np.mean(np.sum((fit.values - np.sin(9 * x)) * noise, axis=1)) / 0.04
    assert fit.degrees_of_freedom.mean() == pytest.approx(shared, rel=0.2)
    assert 1 < fit.std_errors.mean() / fit.values.std(axis=0).mean() < 1.35


def test_the_summary_of_a_line_is_that_of_least_squares(data):
    x, y = data
    line, text = xs.linear_regression(x, y), str(xs.smooth(x, y, bandwidth=1e4).summary())
    figures = [float(each.split()[-1]) for each in text.splitlines()[2:6]]
    assert_allclose(figures, [120, 2, line.sigma, np.corrcoef(x, y)[0, 1] ** 2], rtol=2e-3)
    assert len(xs.smooth(x, [y] * 60).summary().splitlines()) == 2 + 1 + 50 + 1


@pytest.mark.parametrize("options", [{}, {"bandwidth": "auto"}, {"span": 0.3}], ids=str)
def test_prediction_limits_follow_unequal_noise(rng, options):
    x = np.linspace(0, 1, 150)
    y, new = np.sin(6 * x) + (0.05 + 0.5 * x) * rng.normal(size=(2, 60, 150))
    lower, upper = xs.smooth(x, y, **options).interval(at=x, kind="prediction")
    thirds = ((lower <= new) & (new <= upper)).reshape(60, 3, 50).mean(axis=(0, 2))
    assert ((thirds > 0.92) & (thirds < 0.97)).all()


def test_prediction_limits_follow_skewed_noise(rng):
    x = np.linspace(0, 1, 5000).round(2)
    fit = xs.smooth(x, x + rng.exponential(size=5000))
    assert_allclose(
        fit.interval(0.8, at=0.5, kind="prediction"), 0.5 - np.log([0.9, 0.1]), atol=0.15
    )


def test_limits_at_new_points_and_what_has_none(data):
    x, y = data
    fit = xs.smooth(x, y)
    assert_allclose(fit.interval(at=fit.at[::100]), np.array(fit.interval())[:, ::100])
    for refused, message in [
        (lambda: fit.interval(kind="predict"), "Did you mean 'prediction'"),
        (lambda: fit.interval(kind="prediction", simultaneous=True), "and simultaneous cannot"),
        (lambda: xs.smooth(x, y, derivative=1).interval(kind="prediction"), "and derivative"),
        (lambda: xs.smooth(x, y > 0).interval(kind="prediction"), "y is yes or no"),
        (lambda: xs.smooth(x, y, estimator="gasser-muller").std_errors, "no standard errors"),
    ]:
        with pytest.raises(xs.InputError, match=message):
            refused()


def test_to_frame(data):
    x, y = data
    fit = xs.smooth(pd.Series(x, name="dose"), [y, -y], at=[0.2, 0.4, 99])
    frame = fit.to_frame(0.9)
    assert list(frame) == ["data_set", "dose", "fit", "std_error", "lower", "upper", "status"]
    expected = [
        [0, 0, 0, 1, 1, 1],
        [0.2, 0.4, 99] * 2,
        fit.values,
        fit.std_errors,
        *fit.interval(0.9),
    ]
    assert_allclose(frame.iloc[:, :6].T, list(map(np.ravel, expected)))
    assert xs.smooth(pd.Series(x, name="dose"), [y, -y]).to_frame(0.9, at=fit.at).equals(frame)
    assert list(frame.status[:3]) == ["ok", "ok", "out_of_reach"]
    assert list(xs.smooth(pd.Series(x, name="fit"), y).to_frame(None)) == ["x", "fit", "status"]


def test_log_x_is_the_fit_to_the_logarithm(data, ax):
    x, y = 10 ** (4 * data[0]), data[1]
    fit, plain = xs.smooth(x, y, log_x=True), xs.smooth(np.log(x), y)
    assert_allclose([np.log(fit.at), fit.values], [plain.at, plain.values], atol=1e-11)
    assert list(xs.smooth(x, y, log_x=True, at=[10, 300]).at) == [10, 300]
    assert fit.plot(ax).get_xscale() == "log"
    suggested = ["log_x" in repr(each) for each in (xs.smooth(x, y), fit, xs.smooth(*data))]
    assert suggested == [True, False, False]


def test_plots_take_styles_and_can_hide_the_points(data, ax):
    fit = xs.smooth(*data)
    assert fit.plot(ax, level=None, points=False, c="red", lw=4, ls=":") is ax
    (line,) = ax.lines
    assert (line.get_color(), line.get_linewidth(), line.get_linestyle()) == ("red", 4, ":")
    assert not ax.collections
    fit.plot(ax, kind="prediction", points={"s": 50, "c": data[1]})
    dots, shade = ax.collections
    assert_allclose(dots.get_offsets(), np.transpose(data))
    assert list(dots.get_sizes()) == [50]
    assert shade.get_paths()[0].vertices[:, 1].max() == fit.interval(kind="prediction")[1].max()
