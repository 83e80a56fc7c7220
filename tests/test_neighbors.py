import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import plain_models as plain
import xsmooth as xs
from xsmooth.datasets import blood_pressure


@pytest.mark.parametrize("p", [3, 20])
def test_matches_scikit_learn(backend, rng, p):
    X, y, at = rng.normal(size=(150, p)), rng.normal(size=150), rng.normal(size=(40, p))
    theirs = KNeighborsRegressor(6).fit(X, y).predict(at)
    assert_allclose(xs.knn_regression(X, y, k=6).predict(at), theirs, rtol=0, atol=1e-9)


def test_classification_matches_scikit_learn(backend, rng):
    X, at = rng.normal(size=(150, 3)), rng.normal(size=(40, 3))
    y = rng.choice(["A", "B", "AB", "O"], 150)
    ours, theirs = xs.knn_classification(X, y, k=6), KNeighborsClassifier(6).fit(X, y)
    assert_array_equal(ours.classes, theirs.classes_)
    assert_array_equal(ours.predict(at), theirs.predict(at))
    assert_allclose(ours.probabilities(at), theirs.predict_proba(at), rtol=0, atol=1e-9)


def test_row_order_never_matters(backend, rng):
    X, y, order = rng.integers(0, 3, (60, 2)), rng.normal(size=60), rng.permutation(60)
    at = np.concatenate([X, X + 0.5])
    predictions = xs.knn_regression(X, y, k=3).predict(at)
    assert_allclose(predictions, plain.knn(X, y, at, 3), atol=1e-13)
    rounding = 1e-14 * backend.on_gpu  # A GPU adds up ties in no fixed order.
    reordered = xs.knn_regression(X[order], y[order], k=3).predict(at)
    assert_allclose(reordered, predictions, rtol=0, atol=rounding)


def test_rounding_does_not_break_ties(backend):
    age, pressure = blood_pressure()
    for x in (age, age / 10, (age - age.mean()) / age.std(), age * 1e-200, age * 1e200):
        for standardize in (False, True):
            fitted = xs.knn_regression(x, pressure, k=5, standardize=standardize).predict(x)
            assert np.mean((fitted - pressure) ** 2) == pytest.approx(266.3466, abs=5e-5)


def test_a_tied_group_may_be_larger_than_k(backend, rng):
    x, y = np.tile([0, 1], 50), rng.normal(size=100)
    predictions = xs.knn_regression(x, y, k=3).predict([0, 1, 0.5])
    assert_allclose(predictions, [y[::2].mean(), y[1::2].mean(), y.mean()])


def test_many_distinct_points_may_be_tied(rng):
    angle, y = np.linspace(0, 6, 300), rng.normal(size=300)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    assert_allclose(xs.knn_regression(circle, y, k=2).predict([[0, 0]]), [y.mean()])


@pytest.mark.parametrize("offset", [1e8, np.repeat([[0], [1e8]], 100, axis=0)], ids=["all", "half"])
def test_far_from_zero_every_point_is_its_own_nearest_neighbour(backend, rng, offset):
    X, y = rng.uniform(size=(200, 2)) + offset, np.arange(200.0)
    assert_array_equal(xs.knn_regression(X, y, k=1).predict(X), y)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([1, 2, 12]), st.booleans())
def test_tied_data_match_the_plain_version(seed, n, p, standardize):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, rng.integers(1, 9), (2, n, p)) / 10, rng.normal(size=(2, n))
    at, k = rng.integers(-2, 18, (15, p)) / 20, int(rng.integers(1, n + 1))
    if standardize:  # the plain version cannot tell a constant column from its rounding
        X, at = np.round(X * 20), np.round(at * 20)
    expected = [plain.knn(X[i], y[i], at, k, standardize) for i in range(2)]
    batch = xs.knn_regression(X, y, k=k, standardize=standardize).predict(at)
    alone = xs.knn_regression(X[0], y[0], k=k, standardize=standardize).predict(at)
    assert_allclose(batch, expected, atol=1e-12)
    assert_allclose(alone, expected[0], atol=1e-12)


def test_auto_takes_the_k_with_the_least_leave_one_out_error(backend, rng):
    x = rng.uniform(size=(30, 1))
    y = np.sin(6 * x.T) + rng.normal(size=(2, 30)) * [[0.05], [0.8]]
    near = xs.knn_regression(x, y, k="auto")
    for row, k, predictions in zip(y, near.k, near.predict(x), strict=True):
        others = [np.argsort(np.abs(x[:, 0] - each))[1:] for each in x[:, 0]]
        means = np.cumsum(row[others], axis=1) / np.arange(1, 30)
        assert k == 1 + np.argmin(((means.T - row) ** 2).mean(axis=1))
        assert_allclose(predictions, plain.knn(x, row, x, k))


def test_auto_on_many_rows_does_not_depend_on_their_order(rng):
    x = rng.integers(0, 3000, 6000)
    y, order = np.sin(x / 50) + rng.normal(size=6000), rng.permutation(6000)
    k = xs.knn_regression(x, y, k="auto").k
    assert 30 < k < 155
    assert xs.knn_regression(x[order], y[order], k="auto").k == k


@pytest.mark.parametrize(
    ("n", "p", "levels"), [(20_000, 3, 10**9), (6_000, 12, 10**9), (50_000, 1, 2)]
)
def test_memory_is_far_below_n_by_n(rng, monkeypatch, n, p, levels):
    monkeypatch.setenv("XSMOOTH_THREADS", "2")
    X = rng.integers(0, levels, (n, p))
    tracemalloc.start()
    xs.knn_regression(X, X[:, 0], k=5).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_fit_ignores_later_changes_to_its_input():
    x, y = np.arange(4.0), np.arange(4.0)
    near = xs.knn_regression(x, np.stack([y, -y]), k=1)
    x[:] = 0
    assert_array_equal(near.predict([[[1]], [[2]]]), [[1], [-2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xs.knn_regression([1, 2], [1, 2], k=3), "largest k that would do is 2"),
        (lambda: xs.Neighbors(k=0), "k must be"),
        (lambda: xs.Neighbors(k=2.5), "k must be"),
        (lambda: xs.Neighbors(k="best"), "'auto'"),
        (lambda: xs.knn_regression(np.eye(3), [1, 2, 3], k=1).predict([1, 2, 3]), r"m, 3\)"),
        (lambda: xs.knn_classification([1, 2], ["a", None], k=1), "missing"),
        (lambda: xs.knn_classification([1, 2], ["a", np.nan], k=1), "missing"),
        (lambda: xs.knn_classification(range(2000), range(2000)), "limit is 1,000"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(xs.InputError, match=message):
        call()
