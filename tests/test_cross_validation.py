from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import plain_models as plain
import xsmooth as xs
from xsmooth.datasets import blood_pressure
from xsmooth.selection import cross_validation, held_out

TEXTBOOK = {"linear": xs.Linear(), "5-NN": xs.Neighbors(k=5), "6-NN": xs.Neighbors(k=6)}


def test_blood_pressure_by_leave_one_out(backend):
    scores = xs.cross_validate(*blood_pressure(), TEXTBOOK, folds="loo").values()
    training, means = [each.training_error for each in scores], [each.mean for each in scores]
    assert_allclose(training, [279.7815, 266.3466, 285.5019], rtol=0, atol=5e-5)
    assert_allclose(means, [303.6132, 411.1228, 363.1108], rtol=0, atol=5e-5)


def test_blood_pressure_over_random_folds():
    scores = xs.cross_validate(*blood_pressure(), TEXTBOOK, folds=5, repeats=1000)
    errors = np.array([each.fold_errors.mean(axis=1) for each in scores.values()])
    middle = np.quantile(errors, [0.025, 0.975], axis=1).T
    assert_allclose(middle, [[288, 332], [326, 438], [320, 422]], rtol=0.025)
    assert np.mean(errors.argmin(axis=0) == 0) > 0.995


def test_scaling_is_learnt_inside_each_fold(backend, rng):
    X, y = rng.lognormal(size=(60, 3)) * [1, 100, 0.01], rng.normal(size=60)
    methods = {k: xs.Neighbors(k, standardize=True) for k in (7, 1)}
    scores = xs.cross_validate(X, y, methods, folds=4, loss="absolute")
    for k, score in scores.items():
        model = make_pipeline(StandardScaler(), KNeighborsRegressor(k))
        theirs = cross_val_predict(model, X, y, cv=PredefinedSplit(scores.folds[0]))
        assert_allclose(score.predictions[0], theirs, rtol=0, atol=1e-9)
        assert score.mean == pytest.approx(np.abs(theirs - y).mean())


def test_the_zero_one_loss(backend, rng):
    X, y = rng.normal(size=(60, 2)), rng.choice(["a", "b", "c"], 60, p=[0.2, 0.6, 0.2])
    methods = {"near": xs.Neighbors(4), "common": xs.Baseline()}
    scores = xs.cross_validate(X, y, methods, folds="loo", loss="zero-one")
    theirs = cross_val_predict(KNeighborsClassifier(4), X, y, cv=PredefinedSplit(np.arange(60)))
    assert_array_equal(scores["near"].predictions[0], theirs)
    assert scores["near"].mean == pytest.approx(np.mean(theirs != y))
    assert scores["common"].mean == pytest.approx(np.mean(y != "b"))


def test_uneven_repeated_folds(rng):
    X, y = rng.normal(size=(23, 2)), rng.normal(size=23)
    scores = xs.cross_validate(X, y, {"line": xs.Linear()}, folds=5, repeats=3, seed=4)
    errors = np.array([(plain.held_out(plain.line, X, y, each) - y) ** 2 for each in scores.folds])
    by_fold = [
        [e[f == i].mean() for i in range(5)] for e, f in zip(errors, scores.folds, strict=True)
    ]
    assert sorted(np.bincount(scores.folds[1])) == [4, 4, 5, 5, 5]
    assert not np.array_equal(scores.folds[0], scores.folds[1])
    assert scores["line"].mean == pytest.approx(errors.mean())
    assert_allclose(scores["line"].fold_errors, by_fold)
    assert scores["line"].std_error ** 2 == pytest.approx(np.mean(stats.sem(by_fold, axis=1) ** 2))
    assert scores.to_pandas().loc["line", "mean"] == scores["line"].mean


@pytest.mark.parametrize("p", [2, 12])
@pytest.mark.parametrize("tied", [False, True])
def test_closed_form_leave_one_out_equals_refitting(rng, p, tied):
    X = rng.integers(0, 4, (40, p)) if tied else rng.standard_t(2, (40, p))
    X = np.column_stack([X, np.arange(40) == 7])  # without row 7, this column is constant
    y = rng.normal(size=40)
    cases = {
        xs.Linear(): plain.line,
        xs.Baseline(): lambda X, y, at: y.mean(),
        xs.Neighbors(3): partial(plain.knn, k=3),
        xs.Neighbors(39): partial(plain.knn, k=39),
        xs.Neighbors(4, standardize=True): partial(plain.knn, k=4, standardize=True),
    }
    for method, predict in cases.items():
        score = xs.cross_validate(X, y, {"it": method}, folds="loo")["it"]
        assert_allclose(
            score.predictions[0], plain.held_out(predict, X, y, np.arange(40)), atol=1e-10
        )


def assert_fixed_k_equal_refitting(X, y, ks, **options):
    scores = xs.cross_validate(X, y, {k: xs.Neighbors(k) for k in ks}, **options)
    for k, score in scores.items():
        expected = [plain.held_out(partial(plain.knn, k=k), X, y, each) for each in scores.folds]
        assert_allclose(score.predictions, expected, rtol=0, atol=1e-12)
        training = np.mean((plain.knn(X, y, X, k) - y) ** 2)
        assert_allclose(score.training_error, training, rtol=0, atol=1e-12)


@pytest.mark.parametrize("tied", [False, True])
def test_one_search_serves_all_folds(backend, rng, monkeypatch, tied):
    monkeypatch.delattr(held_out, "_held_out")
    X = rng.integers(0, 50, (200, 2)) / 10 if tied else rng.normal(size=(200, 2))
    assert_fixed_k_equal_refitting(X, rng.normal(size=200), [1, 4, 9], folds=4, repeats=2)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("crowded", [12, 300])
def test_rows_may_be_surrounded_by_their_own_fold(rng, crowded, tied):
    X = np.arange(600.0)[:, None] + rng.uniform(size=(600, 1)) * (not tied)
    folds = np.where(np.arange(600) < crowded, 0, rng.integers(1, 8, 600))
    assert_fixed_k_equal_refitting(X, rng.normal(size=600), [1, 3], folds=folds)


def test_a_column_that_varies_only_in_the_held_out_fold_is_ignored(rng):
    X, y, methods = rng.normal(size=(12, 1)), rng.normal(size=12), {"k": xs.Neighbors(5)}
    wider = np.column_stack([X, 1e9 * (np.arange(12) == 0)])
    found, expected = (xs.cross_validate(each, y, methods, folds=3)["k"] for each in (wider, X))
    assert_allclose(found.predictions[0, 0], expected.predictions[0, 0])


def test_k_is_chosen_without_the_held_out_rows(backend, rng):
    X, folds = rng.uniform(size=(40, 1)), np.arange(40) % 2
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.4, 40)
    score = xs.cross_validate(X, y, {"tuned": xs.Neighbors("auto")}, folds=folds)["tuned"]
    refit = plain.held_out(
        lambda X, y, at: xs.knn_regression(X, y, k="auto").predict(at), X, y, folds
    )
    assert_allclose(score.predictions[0], refit)


@pytest.mark.parametrize("folds", [4, "loo"])
@pytest.mark.parametrize("shape", [(21, 2), (3, 21, 2)])
def test_a_batch_equals_a_loop(rng, shape, folds):
    X, y = rng.normal(size=shape), rng.normal(size=(3, 21))
    methods = {**TEXTBOOK, "tuned": xs.Neighbors("auto", True), "mean": xs.Baseline()}
    batch = xs.cross_validate(X, y, methods, folds=folds)
    for i in range(3):
        alone = xs.cross_validate(X[i] if X.ndim == 3 else X, y[i], methods, folds=folds)
        for name in methods:
            assert_allclose(batch[name].fold_errors[i], alone[name].fold_errors)
            assert_allclose(batch[name].training_error[i], alone[name].training_error)


def test_too_large_a_k_is_refused_before_any_work(rng, monkeypatch):
    monkeypatch.delattr(cross_validation, "_scores")
    methods = {f"{k}-NN": xs.Neighbors(k) for k in range(1, 21)}
    with pytest.raises(xs.InputError, match="largest k that would do is 16"):
        xs.cross_validate(rng.normal(size=20), rng.normal(size=20), methods, folds=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 31}, "largest that would do is 30"),
        ({"folds": 1}, "at least 2"),
        ({"folds": "all"}, "'loo'"),
        ({"folds": [0, 1]}, "one label for each"),
        ({"folds": "loo", "repeats": 2}, "repeats must be 1"),
        ({"loss": "square"}, "Did you mean 'squared'"),
        ({"loss": "zero-one"}, "'linear' predicts a quantity"),
        ({"methods": {}}, "methods must map"),
        ({"methods": {"class": xs.Linear}}, "must be a method"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.cross_validate(*blood_pressure(), **{"methods": TEXTBOOK, **options})


@pytest.mark.parametrize("folds", [5, "loo"])
def test_a_smoother_holds_its_end_value_beyond_its_reach(rng, folds):
    x = np.append(rng.uniform(size=28), [-5, 7])
    y = np.sin(3 * x) + rng.normal(0, 0.1, (2, 30))
    scores = xs.cross_validate(x, y, {"LL": xs.LocalPolynomial(bandwidth=0.2)}, folds=folds)

    def predict(x, y, at):
        far = (at < x.min() - 0.8) | (at > x.max() + 0.8)
        at = np.where(far, np.clip(at, x.min(), x.max()), at)
        return xs.smooth(x, y, bandwidth=0.2, at=at).values

    expected = [plain.held_out(predict, x, each, scores.folds[0]) for each in y]
    assert_allclose(scores["LL"].predictions[:, 0], expected, atol=1e-3)
    assert scores["LL"].beyond_reach.tolist() == [2, 2]
    assert "beyond its reach" in repr(scores)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "uniform"])
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_a_smoothers_closed_form_is_within_its_tolerance_of_refitting(rng, kernel, degree):
    x = np.concatenate([rng.uniform(size=400), rng.normal(4, 0.5, 80), np.full(20, 9)])
    y = np.sin(3 * x) + rng.normal(0, 0.5, 500)
    methods = {each: xs.LocalPolynomial(degree, 0.15, kernel, each) for each in ("auto", "exact")}
    closed, refitted = xs.cross_validate(x, y, methods, folds="loo").values()
    assert_allclose(closed.predictions, refitted.predictions, rtol=0, atol=1e-3 * y.std())


def test_a_smoothers_closed_form_serves_many_rows(backend, rng):
    x, y = rng.uniform(size=6000), rng.normal(size=6000)
    methods = {"wide": xs.LocalPolynomial(bandwidth=1e3), "line": xs.Linear()}
    closed, line = xs.cross_validate(x, y, methods, folds="loo").values()
    assert_allclose(closed.predictions, line.predictions, rtol=0, atol=1e-5)


def test_what_a_smoother_cannot_do(rng):
    methods = {"LL": xs.LocalPolynomial()}
    with pytest.raises(xs.InputError, match="one predictor, but X has 2"):
        xs.cross_validate(rng.normal(size=(20, 2)), rng.normal(size=20), methods)
    with pytest.raises(xs.InputError, match="would do is 5,000"):
        xs.cross_validate(*rng.normal(size=(2, 5001)), methods, folds="loo")


def test_pandas_rows_in_another_order_are_refused(rng):
    X = pd.DataFrame(rng.normal(size=(20, 2)))
    y = (X[0] > 0).astype(int)
    for verb in xs.linear_regression, xs.knn_regression, xs.knn_classification, xs.compare:
        with pytest.raises(xs.InputError, match="X and y have the same index labels"):
            verb(X, y[::-1])
    for response, folds in (y[::-1], 5), (y.to_numpy(), y[::-1]):
        with pytest.raises(xs.InputError, match="same index labels"):
            xs.cross_validate(X, response, TEXTBOOK, folds=folds)
