"""Masks, time zones and labels are kept, or the input is refused."""

import datetime

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import xsmooth as xs
from xsmooth.sklearn import KernelRegressor, LinearRegressor

X = np.linspace(0, 1, 30)
TABLE = np.sin(5 * X) + np.random.default_rng(0).normal(0, 0.2, (30, 30))
Y = TABLE[0]
NAIVE = pd.date_range("2024-06-01", periods=30, freq="h")
ZONED = NAIVE.tz_localize("Asia/Tokyo")
GAPS = np.arange(30) % 7 == 0


@pytest.mark.parametrize("form", [pd.Index, pd.Series, list, lambda each: each.to_pydatetime()])
def test_zoned_and_naive_times_do_not_meet(form):
    zoned, naive = xs.smooth(form(ZONED), Y), xs.smooth(form(NAIVE), Y)
    assert zoned.at[0] == ZONED[0]
    assert zoned.at[0].hour == 0
    assert_allclose(zoned.predict(zoned.at), naive.values, atol=1e-8)
    assert_allclose(zoned.predict(form(ZONED.tz_convert("UTC"))), naive.predict(NAIVE))
    for fit, points in (
        (zoned, form(NAIVE)),
        (naive, form(ZONED)),
        (zoned, datetime.date(2024, 6, 1)),
    ):
        with pytest.raises(xs.InputError, match="time zone"):
            fit.predict(points)
    with pytest.raises(xs.InputError, match="time zone"):
        xs.smooth(form(ZONED), Y, at=NAIVE)
    with pytest.raises(xs.InputError, match="with and without a time zone"):
        xs.smooth([*ZONED[:15], *NAIVE[15:]], Y)


def test_a_plot_shows_the_times_of_its_zone():
    axes = xs.smooth(ZONED, Y).plot(Figure().subplots())
    midnight = axes.lines[0].get_xydata()[0, 0]
    assert axes.xaxis.get_major_formatter().format_data_short(midnight) == "2024-06-01 00:00:00"


@pytest.mark.parametrize(
    "x", [NAIVE.to_numpy(), (NAIVE - NAIVE[0]).to_numpy(), NAIVE.as_unit("ns").asi8]
)
def test_masked_x_is_missing_whatever_it_holds(x):
    masked = np.ma.array(x, mask=GAPS)
    with pytest.raises(xs.InputError, match="x has 5 missing"):
        xs.smooth(masked, Y)
    fit = xs.smooth(masked, Y, nan_policy="omit")
    assert_allclose(fit.values, xs.smooth(x[~GAPS], Y[~GAPS]).values, atol=1e-8)


def test_masks_inside_lists_count():
    rows = [np.ma.array(each, mask=GAPS) for each in TABLE[:2]]
    expected = xs.smooth(X, np.ma.stack(rows), nan_policy="omit").values
    for y in rows, tuple(rows), [list(each) for each in rows]:
        assert_allclose(xs.smooth(X, y, nan_policy="omit").values, expected)
    for call in (
        lambda: xs.sse(rows, Y),
        lambda: xs.linear_regression(X, rows),
        lambda: xs.knn_classification(X, [each > 0 for each in rows]),
        lambda: xs.local_polynomial(X, rows, X, 0.1),
    ):
        with pytest.raises(xs.InputError, match="missing"):
            call()
    for model in KernelRegressor(), LinearRegressor():
        with pytest.raises(ValueError, match="NaN"):
            model.fit(X[:, None], rows[0])


@pytest.mark.parametrize("series", [1, 3, 30])
def test_a_frame_is_read_along_the_axis_that_matches_x(series):
    down = pd.DataFrame(TABLE[:series].T, index=X).add_prefix("site ")
    expected = xs.smooth(X, TABLE[:series], bandwidth=0.1, at=X).values
    for x, frame in (X, down), (down.index, down), (X, down.T), (down.index.to_series(), down):
        assert_allclose(xs.smooth(x, frame, bandwidth=0.1, at=X).values, expected)
        assert_allclose(xs.local_polynomial(x, frame, X, 0.1), expected, atol=1e-3)
        assert_allclose(xs.ise(x, frame, Y), xs.ise(X, TABLE[:series], Y))
    table = down.reset_index().rename(str)
    found = xs.smooth(table["index"], table[down.columns], bandwidth=0.1, at=X)
    assert_allclose(found.values, expected)
    found = xs.linear_regression(table[["index"]], table[down.columns])
    assert_allclose(found.intercept, xs.linear_regression(X, TABLE[:series]).intercept)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, pd.DataFrame(TABLE), "both of its axes match x"),
        (pd.Series(X), pd.DataFrame(TABLE), "both of its axes match x"),
        (pd.Series(X), pd.DataFrame(TABLE).add_prefix("t"), "both of its axes match x"),
        (NAIVE, pd.Series(Y, index=NAIVE)[::-1], "different places"),
        (np.arange(30), pd.DataFrame(TABLE, index=NAIVE), "both of its axes match x"),
        (pd.DataFrame(TABLE[:9]), pd.DataFrame(TABLE[9:18]), "which way"),
        (pd.Series(X), pd.DataFrame(TABLE[:, :3])[::-1], "different places"),
        (NAIVE, pd.DataFrame(TABLE[:, :3], index=NAIVE[::-1]), "different places"),
    ],
)
def test_a_frame_that_could_be_misread_is_refused(x, y, message):
    with pytest.raises(xs.InputError, match=message):
        xs.smooth(x, y)


def test_criteria_refuse_what_smooth_refuses():
    y = pd.Series(Y)
    for call in lambda a, b: xs.sse(a, b), lambda a, b: xs.sve(a, b, X, Y):
        with pytest.raises(xs.InputError, match="along the last axis"):
            call(Y[:, None], X[:, None])
        with pytest.raises(xs.InputError, match="different places"):
            call(y, y[::-1])
    with pytest.raises(xs.InputError, match="different places"):
        xs.ise(X, y, y[::-1])
    assert xs.sse(y.to_frame(), y + 1) == pytest.approx(30)


def everything(fit):
    """Each array that a result hands out."""
    found = [each for name, each in vars(fit).items() if not name.startswith("_")]
    found += [fit.predict(X), getattr(fit, "classes", None)]
    if isinstance(fit, xs.Fit):
        found += [*fit.interval(), fit.local_bandwidth]
    return [each for each in found if isinstance(each, np.ndarray)]


@pytest.mark.parametrize(
    "verb",
    [
        xs.smooth,
        lambda x, y: xs.smooth(x, y, at=x, bandwidth="cv"),
        lambda x, y: xs.smooth(x, y, bandwidth=0.1, method="binned"),
        xs.linear_regression,
        lambda x, y: xs.knn_regression(x, y, k="auto"),
        lambda x, y: xs.knn_classification(x, 1 * (y > 0)),
    ],
)
def test_results_share_no_memory_with_the_fit(backend, verb):
    x, y = X.copy(), TABLE[:2].copy()
    fit = verb(x, y)
    asked = [lambda: fit.predict(X), *[getattr(fit, "interval", tuple)]]
    before = [np.array(ask()) for ask in asked]
    for array in [x, y, *everything(fit)]:
        array[...] = 3
    for ask, expected in zip(asked, before, strict=True):
        assert_array_equal(ask(), expected)
