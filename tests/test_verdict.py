import numpy as np
import pytest
from scipy import stats

import xsmooth as xs


@pytest.mark.parametrize("loss", ["squared", "zero-one"])
def test_it_is_the_paired_t_test_with_nadeau_and_bengios_variance(rng, loss):
    x, y = rng.normal(size=60), rng.integers(0, 3, 60)
    methods = {"far": xs.Neighbors(9), "near": xs.Neighbors(2)}
    scores = xs.cross_validate(x, y, methods, folds=5, repeats=3, loss=loss)
    a, b = (scores[name].fold_errors.ravel() for name in methods)
    plain = stats.ttest_rel(a, b).statistic
    if loss == "squared":
        gradient = np.array([1 / a.mean(), -1 / b.mean()])
        relative = np.log(a.mean() / b.mean()) / np.sqrt(gradient @ np.cov(a, b) @ gradient / 15)
        plain = max(plain, relative, key=abs)
    corrected = plain * np.sqrt((1 / 15) / (1 / 15 + 12 / 48))
    verdict = scores.verdict("far", "near")
    assert verdict.p_value == pytest.approx(2 * stats.t.sf(abs(corrected), 14))
    at_the_edge = scores.verdict("near", "far", level=1 - verdict.p_value)
    assert pytest.approx(float(verdict.ratio is not None), abs=1e-9) in at_the_edge.interval
    assert str(verdict) == str(scores.verdict("near", "far"))


def test_a_few_huge_errors_do_not_hide_a_defeat(rng):
    X = rng.lognormal(0, 1.5, (200, 2))
    X[0] = 2000
    verdict = xs.compare(X, np.log(X).sum(axis=1) + rng.normal(0, 0.3, 200)).verdict
    assert verdict.winner == "k-NN"
    assert f"lower by {100 * (1 - 1 / verdict.ratio):.3g}%" in str(verdict)


def test_leave_one_out_with_a_tuned_k_has_a_limit(rng):
    with pytest.raises(xs.InputError, match=r"501 times. The largest number of folds .* 499"):
        xs.compare(*rng.normal(size=(2, 501)), folds="loo")


def test_rounding_decides_nothing():
    x = np.linspace(0, 1, 50)
    scores = xs.cross_validate(x, 3 * x + 0.1, {"1": xs.Linear(), "9": xs.Linear(9)}, repeats=5)
    assert str(scores.verdict("1", "9")) == "too close to call: 1 and 9 have the same error."


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize("noise", [0, 1e-12, 1e-6])
def test_an_exact_plane_wins_however_erratic_its_rivals_errors(rng, noise, loss):
    for spread in 1, 2.5:
        X = rng.lognormal(0, spread, (100, 2))
        verdict = xs.compare(X, X.sum(axis=1) + noise * rng.normal(size=100), loss=loss).verdict
        assert verdict.winner == "linear"
        assert "lower by 100%" in str(verdict)


def test_an_error_of_exactly_zero_wins():
    x = 2.0 ** np.arange(20).repeat(4)
    methods = {"near": xs.Neighbors(1), "mean": xs.Baseline()}
    scores = xs.cross_validate(x, x, methods, folds="loo", groups=np.arange(80))
    assert (scores["near"].mean, scores.verdict("near", "mean").winner) == (0, "near")


def test_two_ways_to_the_same_means_are_a_tie(rng):
    methods = {"line": xs.Linear(), "near": xs.Neighbors(5)}
    for _ in range(20):
        scores = xs.cross_validate(*rng.integers(0, 2, (2, 200)), methods, repeats=2)
        assert scores.verdict("line", "near").p_value == 1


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
