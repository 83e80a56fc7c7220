import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import xsmooth as xs
from xsmooth.sklearn import KernelRegressor, MethodRegressor, backfitting


@parametrize_with_checks([KernelRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_one_predictor_is_smooth_and_works_in_a_search(rng):
    X = rng.uniform(0, 50, (200, 1))
    y = np.sin(X[:, 0] / 4) + 0.2 * rng.normal(size=200)
    expected = xs.smooth(X[:, 0], y, bandwidth="auto", at=X[:, 0]).values
    np.testing.assert_allclose(KernelRegressor().fit(X, y).predict(X), expected, atol=1e-9)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), KernelRegressor()),
        {"kernelregressor__bandwidth": [0.003, 0.08, 2.0]},
        cv=KFold(4, shuffle=True, random_state=0),
    )
    assert search.fit(X, y).best_params_ == {"kernelregressor__bandwidth": 0.08}


def test_several_predictors_add_up(rng):
    X = rng.uniform(size=(600, 3)) * [1, 1, 0]
    X[:, 1] += X[:, 0]
    truth = np.sin(6 * X[:, 0]) + X[:, 1] ** 2
    model = KernelRegressor().fit(X, truth + 0.2 * rng.normal(size=600))
    assert np.mean((model.predict(X) - truth) ** 2) < 0.003
    assert list(model.fits_) == [0, 1]


def test_a_family_takes_one_predictor(rng):
    model = MethodRegressor(xs.Adaptive(family="poisson"))
    with pytest.raises(xs.InputError, match="takes one predictor"):
        model.fit(rng.uniform(size=(50, 2)), rng.poisson(2, 50))


@pytest.mark.parametrize(
    ("shape", "gap"), [(np.positive, 0.1), (np.positive, 0.001), (np.square, 0.1)]
)
def test_backfitting_converges_where_predictors_nearly_determine_each_other(rng, shape, gap):
    a, e, noise = rng.uniform(-2, 2, 400), *rng.normal(size=(2, 400))
    X, y = np.column_stack([a, shape(a) + gap * e]), e + 0.1 * noise
    model = KernelRegressor().fit(X[:300], y[:300])
    assert min(model.score(X[:300], y[:300]), model.score(X[300:], y[300:])) > 0.98


def test_backfitting_that_does_not_converge_says_so(rng, monkeypatch):
    monkeypatch.setattr(backfitting, "_MOST_SWEEPS", 1)
    X = rng.uniform(size=(200, 2))
    with pytest.warns(ConvergenceWarning, match="still changing"):
        KernelRegressor().fit(X, np.sin(30 * X).sum(axis=1))
