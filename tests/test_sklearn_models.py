import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from xsmooth.sklearn import LinearRegressor, NeighborsClassifier, NeighborsRegressor


@parametrize_with_checks([LinearRegressor(), NeighborsRegressor(), NeighborsClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(NeighborsRegressor, KNeighborsRegressor), (NeighborsClassifier, KNeighborsClassifier)],
)
def test_a_grid_search_over_a_pipeline_scores_as_scikit_learn_does(rng, ours, theirs):
    X = rng.normal(size=(90, 2)) * [1, 50]
    y = (X[:, 0] + rng.normal(size=90) > 0).astype(int)

    def scores(model, parameter):
        pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
        search = GridSearchCV(pipeline, {f"model__{parameter}": [1, 4, 15]}, cv=3)
        return search.fit(X, y).cv_results_["mean_test_score"]

    assert_allclose(scores(ours(), "k"), scores(theirs(), "n_neighbors"), rtol=0, atol=1e-9)


def test_a_grid_search_finds_the_degree(rng):
    X = rng.normal(size=(90, 1))
    search = GridSearchCV(LinearRegressor(), {"degree": [1, 2]})
    assert search.fit(X, X[:, 0] ** 2 + rng.normal(0, 0.1, 90)).best_params_ == {"degree": 2}


def test_several_targets(rng):
    X, y = rng.normal(size=(30, 3)), rng.normal(size=(30, 2))
    ours, theirs = LinearRegressor().fit(X, y), LinearRegression().fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.predict(X[:4]), theirs.predict(X[:4]))


@pytest.mark.parametrize("model", [LinearRegressor(), NeighborsRegressor()], ids=repr)
def test_pickling_keeps_every_digit(backend, rng, model):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    restored = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert_array_equal(restored.predict(X), model.predict(X))
