from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import xsmooth as xs
from xsmooth.datasets import blood_pressure
from xsmooth.numerics import triangular
from xsmooth.numerics.triangular import gram_schmidt


def test_matches_scikit_learn(backend, rng):
    X, at = rng.normal(size=(80, 4)), rng.normal(size=(9, 4))
    y = X @ [1, -2, 0.5, 3] + rng.normal(size=80)
    line, theirs = xs.linear_regression(X, y), LinearRegression().fit(X, y)
    assert_allclose(line.coefficients, theirs.coef_, rtol=0, atol=1e-9)
    assert_allclose(line.intercept, theirs.intercept_, rtol=0, atol=1e-9)
    assert_allclose(line.predict(at), theirs.predict(at), rtol=0, atol=1e-9)


def test_powers_and_diagnostics_match_the_textbook_formulas(backend, rng):
    X = rng.normal(2, [1, 3], (40, 2))
    y = X[:, 0] ** 3 - X[:, 1] + rng.normal(size=40)
    line = xs.linear_regression(X, y, degree=3)
    design = np.column_stack([np.ones(40), X, X**2, X**3])
    inverse = np.linalg.pinv(design)
    residuals = y - design @ inverse @ y
    sigma = np.sqrt(residuals @ residuals / 33)
    leverage = np.diag(design @ inverse)
    without = [np.linalg.lstsq(np.delete(design, i, 0), np.delete(y, i))[1][0] for i in range(40)]
    assert line.terms == ("x0", "x1", "x0^2", "x1^2", "x0^3", "x1^3")
    assert_allclose([line.intercept, *line.coefficients], inverse @ y, rtol=1e-8)
    errors = sigma * np.linalg.norm(inverse, axis=1)
    assert_allclose([line.intercept_std_error, *line.std_errors], errors, rtol=1e-8)
    assert_allclose(line.leverage, leverage, rtol=1e-8)
    studentized = residuals / np.sqrt(np.array(without) / 32 * (1 - leverage))
    assert_allclose(line.studentized_residuals, studentized, rtol=1e-7)


def test_blood_pressure():
    line = xs.linear_regression(*blood_pressure())
    figures = [line.intercept, line.coefficients[0], np.mean(line.residuals**2)]
    assert_allclose(figures, [98.7147, 0.9709, 279.7815], rtol=0, atol=5e-5)
    assert np.flatnonzero(line.outliers).tolist() == [1]


def test_outliers_are_flagged_in_one_clean_sample_of_twenty(rng):
    flagged = xs.linear_regression(rng.normal(size=50), rng.normal(size=(4000, 50))).outliers
    assert 0.035 < flagged.any(axis=1).mean() < 0.065


def test_an_exact_fit_has_no_outliers_until_one_is_added():
    x = np.linspace(0, 1, 50)
    assert not xs.linear_regression(x, 2 * x + 1).outliers.any()
    assert np.flatnonzero(xs.linear_regression(x, 2 * x + (x == 1)).outliers).tolist() == [49]


def test_a_large_offset_costs_no_accuracy(backend):
    x = 4e9 + np.arange(100)
    assert_allclose(xs.linear_regression(x, 3 * x).coefficients, [3], rtol=1e-12)


def test_float32_columns_of_unlike_scale(backend, rng):
    X = (rng.normal(size=(20_000, 2)) * [1e3, 1]).astype(np.float32)
    y = X @ np.float32([2, 5])
    assert_allclose(xs.linear_regression(X, y).coefficients, [2, 5], rtol=1e-5)


@pytest.mark.parametrize("units", [[1e-150, 1e150], [1e-200, 1], [1, 1e200]])
def test_units_only_rescale_the_coefficients(rng, units):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    plain, scaled = xs.linear_regression(X, y), xs.linear_regression(X * units, y)
    assert_allclose(scaled.coefficients * units, plain.coefficients, rtol=1e-10)
    assert_allclose(scaled.std_errors * units, plain.std_errors, rtol=1e-10)


def test_collinear_columns_are_named_and_left_out(backend, rng):
    a, b, c, y = rng.normal(size=(4, 30))
    frame = pd.DataFrame({"a": a, "fixed": 0.1, "b": b, "sum": a + 1e3 * b - 4, "c": c})
    line, reduced = xs.linear_regression(frame, y), xs.linear_regression(frame[["a", "b", "c"]], y)
    assert line.collinear == ("fixed", "sum")
    assert "collinear with earlier terms: fixed, sum" in repr(line)
    assert np.isnan(line.coefficients[line.aliased]).all()
    assert_allclose(line.coefficients[~line.aliased], reduced.coefficients)
    assert_allclose(line.std_errors[~line.aliased], reduced.std_errors)
    assert_allclose(line.predict(frame.iloc[:, ::-1]), reduced.fitted)


def test_the_square_of_a_two_level_predictor_is_collinear(rng):
    for levels in ([0.1, 0.7] * 10, [0, 0, 1, 0] * 5):
        line = xs.linear_regression(levels, rng.normal(size=20), degree=3)
        assert line.collinear == ("x^2", "x^3")


def test_a_batch_equals_a_loop(backend, rng):
    X, y, at = rng.normal(size=(3, 20, 2)), rng.normal(size=(3, 20)), rng.normal(size=(3, 5, 2))
    X[1, :, 1] = 2 * X[1, :, 0]
    own, shared = xs.linear_regression(X, y), xs.linear_regression(X[0], y)
    for i in range(3):
        alone = xs.linear_regression(X[i], y[i])
        assert_allclose(own.coefficients[i], alone.coefficients)
        assert_allclose(own.predict(at[0])[i], alone.predict(at[0]))
        assert_allclose(shared.predict(at)[i], xs.linear_regression(X[0], y[i]).predict(at[i]))


def test_a_batch_factored_together_as_on_a_gpu_equals_least_squares(backend, rng, monkeypatch):
    X, y = rng.normal(size=(24, 12, 4)), rng.normal(size=(24, 12))
    X[0, :, 1], X[1, :, 0], X[2, :, 2] = X[0, :, 0], 7.0, X[2, :, 0] - 3 * X[2, :, 1]
    X[3, :, 1] = X[3, :, 0] + 1e-5 * X[3, :, 1]  # One pass of Gram-Schmidt would lose ten digits.
    designs = np.concatenate([np.ones((24, 12, 1)), X], axis=2)
    monkeypatch.setattr(backend, "on_gpu", True)
    monkeypatch.setattr(backend, "block_size", backend.block_size)
    monkeypatch.setattr(backend, "free_memory", lambda: 2**30)
    monkeypatch.setattr(triangular, "gram_schmidt", factor := Mock(wraps=gram_schmidt))
    expected = [each @ np.linalg.lstsq(each, v)[0] for each, v in zip(designs, y, strict=True)]
    assert_allclose(xs.linear_regression(X, y).predict(X), expected, rtol=0, atol=1e-9)
    assert factor.called


def test_gram_schmidt_gives_lapacks_factors_but_for_signs(rng):
    matrices = rng.normal(size=(9, 30, 6)) @ np.vander(np.linspace(1, 2, 6))
    (q, r), (_, expected) = gram_schmidt(matrices), np.linalg.qr(matrices)
    assert_allclose(q.mT @ q, np.tile(np.eye(6), (9, 1, 1)), atol=1e-14)
    assert_allclose(r, expected * np.sign(np.linalg.diagonal(expected))[..., None], atol=1e-11)


def test_device_arrays_stay_on_their_device(backend, rng):
    X, y = rng.normal(size=(20, 2)), rng.normal(size=20)
    with backend.scope():
        line = xs.linear_regression(backend.to_device(X), backend.to_device(y))
        results = [line.coefficients, line.outliers, line.predict(backend.to_device(X))]
    assert all(map(backend.owns, results))
    assert "20 rows" in repr(line)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([1, 2, 3], [1, 2], {}, r"\(3, 1\) and y \(2,\)"),
        ([1, 2, 3], [[1], [2], [3]], {}, "last axis"),
        ([1, 2, np.nan], [1, 2, 3], {}, "X has 1 missing .* index 2"),
        ([], [], {}, "empty"),
        ([1, 2, 3], [1, 2, 3], {"degree": 3}, "largest degree that would do is 2"),
        (np.eye(3), [1, 2, 3], {}, "at most 2 predictors"),
        (pd.DataFrame({"town": list("abc")}), [1, 2, 3], {}, "column 'town'"),
        (np.ones((2, 3, 1)), np.ones((4, 3)), {}, "broadcast"),
    ],
)
def test_bad_input(X, y, options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.linear_regression(X, y, **options)
