import numpy as np
import pytest
from scipy import stats

import xsmooth as xs


def test_it_is_the_paired_t_test_with_nadeau_and_bengios_variance(rng):
    x, y = rng.normal(size=(2, 60))
    methods = {"line": xs.Linear(), "near": xs.Neighbors(2)}
    scores = xs.cross_validate(x, y, methods, folds=5, repeats=3)
    plain = stats.ttest_rel(*(scores[name].fold_errors.ravel() for name in methods))
    corrected = plain.statistic * np.sqrt((1 / 15) / (1 / 15 + 12 / 48))
    verdict = scores.verdict("line", "near")
    assert verdict.p_value == pytest.approx(2 * stats.t.sf(abs(corrected), 14))
    assert verdict.p_value > plain.pvalue
    at_the_edge = scores.verdict("near", "line", level=1 - verdict.p_value)
    assert at_the_edge.interval[0] == pytest.approx(0, abs=1e-9)


def test_rounding_decides_nothing():
    x = np.linspace(0, 1, 50)
    scores = xs.cross_validate(x, 3 * x + 0.1, {"1": xs.Linear(), "9": xs.Linear(9)}, repeats=5)
    assert str(scores.verdict("1", "9")) == "too close to call: 1 and 9 have the same error."


def winners(rng, samples, slope, bend):
    """The settings of asv_bench/checks/verdict.py, which judges 500 samples of each."""
    X = rng.uniform(-1, 1, (samples, 200, 3))
    y = slope * X.sum(axis=-1) + bend * np.cos(np.pi * X[..., 0]) + rng.normal(0, 0.5, X.shape[:2])
    return [xs.compare(*each, repeats=2).verdict.winner for each in zip(X, y, strict=True)]


def test_equal_models_are_mostly_too_close_to_call(rng):
    assert winners(rng, 30, slope=1, bend=0.391).count(None) >= 27


def test_a_model_with_half_the_error_is_found(rng):
    assert winners(rng, 10, slope=1, bend=1.026).count("k-NN") >= 9
    assert winners(rng, 10, slope=2.52, bend=0).count("linear") >= 9


@pytest.mark.parametrize("folds", [10, "loo"])
def test_evenly_matched_classes_do_not_flatter_neighbours(rng, folds):
    result = xs.compare(rng.normal(size=60), ["a", "b"] * 30, loss="zero-one", folds=folds)
    assert result.scores["baseline"].mean == 0.5
    assert result.verdict.winner is None


def test_a_comparison_ignores_row_order_and_units(rng):
    X, y, order = rng.integers(0, 5, (50, 2)), rng.integers(0, 9, 50), rng.permutation(50)
    first, second = xs.compare(X, y), xs.compare(X[order] * [1e-3, 50] + 7, y[order])
    assert first.best_k == second.best_k
    assert first.verdict.p_value == pytest.approx(second.verdict.p_value)
    assert first.rule_k == 7


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones(20), {}, "same value in every row"),
        (np.arange(20) * 1e200, {}, "other units"),
        (np.arange(20), {"folds": 5, "max_k": 20}, "largest max_k that would do is 16"),
        (np.ones((2, 20)), {}, "one data set"),
    ],
)
def test_bad_comparisons(y, options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.compare(np.arange(20), y, **options)
