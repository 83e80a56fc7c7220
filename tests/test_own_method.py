"""One small class of a user's works in smooth, cross-validation, studies and scikit-learn."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import xsmooth as xs
from study_helpers import scores, small_study
from xsmooth.sklearn import MethodRegressor


@dataclass(frozen=True)
class Parabolas(xs.Method):
    h: float

    def fit(self, sample):
        return xs.Fitted(lambda at: xs.local_polynomial(sample.x, sample.y, at, self.h, 2), self.h)


BUILT_IN = xs.LocalPolynomial(degree=2, bandwidth=0.3, method="exact")


@pytest.fixture
def data(rng):
    x = rng.uniform(size=40)
    return x, np.sin(5 * x) + rng.normal(0, 0.2, (3, 40))


def test_in_smooth_cross_validation_and_a_study(backend, data):
    own, built_in = (xs.smooth(*data, estimator=each) for each in (Parabolas(0.3), BUILT_IN))
    assert_allclose(own.values, built_in.values)
    assert_allclose(own.predict([[0.2], [0.4], [0.6]]), built_in.predict([[0.2], [0.4], [0.6]]))
    assert own.bandwidth.tolist() == [0.3] * 3
    assert repr(own) == "Parabolas(h=0.3) fit of 3 data sets of 40 points"

    methods = {"own": Parabolas(0.3), "built-in": BUILT_IN}
    own, built_in = xs.cross_validate(*data, methods, folds=4).values()
    assert_allclose(own.predictions, built_in.predictions)

    result = xs.simulate(small_study(estimators=methods))
    for criterion in "mise", "bandwidth":
        assert_allclose(scores(result, "own", criterion), scores(result, "built-in", criterion))


def test_in_scikit_learn(data):
    x, (y, *_) = data
    held_out = xs.cross_validate(x, y, {"own": Parabolas(0.3)}, folds=4)
    folds = PredefinedSplit(held_out.folds[0])
    found = cross_val_predict(MethodRegressor(Parabolas(0.3)), x[:, None], y, cv=folds)
    assert_allclose(found, held_out["own"].predictions[0])
    options = {"estimator": [Parabolas(50), Parabolas(0.2), xs.Linear()]}
    search = GridSearchCV(MethodRegressor(), options, cv=folds).fit(x[:, None], y)
    assert search.best_params_ == {"estimator": Parabolas(0.2)}


@parametrize_with_checks([MethodRegressor(xs.Neighbors(k=2))])
def test_estimator_checks(estimator, check):
    check(estimator)


@dataclass(frozen=True)
class Plane(xs.Method):
    """Takes several predictors, has intervals and a closed form, and scribbles on its data."""

    several_predictors = True

    def fit(self, sample):
        fitted = FittedPlane(sample.x.copy(), sample.y.copy())
        sample.x[:], sample.y[:] = 0, 0
        return fitted


class FittedPlane(xs.Fitted):
    def __init__(self, x, y):
        self.x, self.y = x, y

    def predict(self, at):
        return xs.linear_regression(self.x, self.y).predict(at)

    def interval(self, at, level, simultaneous):
        return self.predict(at) - level, self.predict(at) + level

    def leave_one_out(self):
        line = xs.linear_regression(self.x, self.y)
        return self.y - line.residuals / (1 - line.leverage)


def test_several_predictors_intervals_and_a_closed_form(rng, data):
    X, y = rng.normal(size=(6000, 3)), rng.normal(size=(2, 6000))
    for folds in 3, "loo":
        own, line = xs.cross_validate(
            X, y, {"own": Plane(), "line": xs.Linear()}, folds=folds
        ).values()
        assert_allclose(own.predictions, line.predictions, atol=1e-12)
    fit = xs.smooth(*data, estimator=Plane())
    assert_allclose(fit.interval(0.5)[1], xs.linear_regression(*data).predict(fit.at) + 0.5)
    result = xs.simulate(small_study(estimators={"own": Plane(), "line": xs.Linear()}))
    assert_allclose(scores(result, "own", "mise"), scores(result, "line", "mise"))


@pytest.mark.parametrize("method", [Parabolas(0.3), Plane(), xs.Neighbors(4), xs.Baseline()])
def test_a_method_without_weights_never_sees_an_omitted_point(data, method):
    x, y = data
    y[0, :5], y[2, 20:25] = np.nan, np.nan
    fit = xs.smooth(x, y, estimator=method, nan_policy="omit", at=[0.3, 0.7])
    for row, values in zip(y, fit.values, strict=True):
        known = np.isfinite(row)
        assert_allclose(values, xs.smooth(x[known], row[known], estimator=method, at=fit.at).values)


def test_built_in_methods_are_estimators_of_smooth(data):
    x, y = data
    slope = xs.smooth(x, y, estimator=xs.LocalPolynomial(degree=2, derivative=1))
    assert_allclose(slope.values, xs.smooth(x, y, degree=2, derivative=1).values)
    assert xs.smooth(x, y, bandwidth=0.1).estimator == xs.LocalPolynomial(bandwidth=0.1)
    near, at = xs.smooth(x, y, estimator=xs.Neighbors(3)), [[0.1], [0.5], [0.9]]
    expected = xs.knn_regression(x, y, k=3).predict(np.array(at)[..., None])
    x[:], y[:] = 0, 0
    assert_allclose(pickle.loads(pickle.dumps(near)).predict(at), expected)
    assert near.bandwidth is None


class Returns(xs.Method):
    def __init__(self, result):
        self.result = result

    def fit(self, sample):
        return self.result


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Returns(None), "must return an xs.Fitted"),
        (Returns(xs.Fitted(lambda at: at[:, :1])), "must return the shape"),
        (Parabolas, "class Parabolas"),
    ],
)
def test_a_broken_contract_is_named_everywhere(data, method, message):
    x, (y, *_) = data
    for use in (
        lambda: xs.smooth(x, y, estimator=method),
        lambda: xs.cross_validate(x, y, {"own": method}),
        lambda: xs.simulate(small_study(estimators={"own": method})),
        lambda: MethodRegressor(method).fit(x[:, None], y),
    ):
        with pytest.raises(xs.InputError, match=message):
            use()


def test_what_a_method_cannot_do_is_refused(data):
    slope = xs.LocalPolynomial(derivative=1)
    for use, message in [
        (lambda: xs.smooth(*data, estimator=BUILT_IN, bandwidth=0.1), "its own options"),
        (lambda: xs.smooth(*data, estimator=BUILT_IN, degree=3), "its own options"),
        (lambda: xs.smooth(*data, estimator=Parabolas(1), weights=data[0]), "takes no weights"),
        (lambda: xs.smooth(*data, estimator=Parabolas(1)).interval(), "has no intervals"),
        (lambda: xs.cross_validate(*data, {"slope": slope}), "estimates a derivative"),
        (lambda: small_study(estimators={"slope": slope}), "estimates a derivative"),
    ]:
        with pytest.raises(xs.InputError, match=message):
            use()


@dataclass(frozen=True)
class BestColumn(xs.Method):
    several_predictors = True

    def fit(self, sample):
        strength = np.abs(np.einsum("rnp,rn->rp", sample.x, sample.y))
        best = strength == strength.max(axis=1, keepdims=True)
        return xs.Linear().fit(xs.Sample(sample.x * best[:, None], sample.y))


def test_tuning_never_leaks_through_a_built_in_closed_form(rng):
    X, y = rng.normal(size=(30, 20)), rng.normal(size=30)
    found = xs.cross_validate(X, y, {"own": BestColumn()}, folds="loo")["own"].predictions[0]
    assert_allclose(found, cross_val_predict(MethodRegressor(BestColumn()), X, y, cv=30))


def test_a_subclass_with_its_own_fit_is_a_method_like_any_other(data):
    class Doubled(xs.LocalPolynomial):
        def fit(self, sample):
            return Parabolas(2 * self.bandwidth).fit(sample)

    x, (y, *_) = data
    model = MethodRegressor(Doubled(bandwidth=0.15)).fit(np.column_stack([x, x + y / 9]), y)
    assert model.bandwidth_.tolist() == [0.3, 0.3]
    fit = xs.smooth(x, np.where(x < 0.2, np.nan, y), estimator=model.estimator, nan_policy="omit")
    assert_allclose(fit.values, xs.local_polynomial(x[x >= 0.2], y[x >= 0.2], fit.at, 0.3, 2))


def test_statuses_survive_omitted_points(data):
    class Wrapper(xs.Method):
        def fit(self, sample):
            return BUILT_IN.fit(sample)

    x, y = data
    y[1, 0] = np.nan
    fit = xs.smooth(x, y, estimator=Wrapper(), nan_policy="omit", at=[0.5, 9])
    assert fit.status.tolist() == [[0, xs.Status.OUT_OF_REACH]] * 3


def test_a_function_for_studies_gets_increasing_x_elsewhere_too(data):
    x, (y, *_) = data
    fit = xs.smooth(x, y, estimator=xs.per_replication(lambda x, y, at: np.interp(at, x, y)), at=x)
    assert_allclose(fit.values, y)


def test_holes_and_misfits_are_named(data):
    class Undecided(xs.Method):
        classifies = True

        def fit(self, sample):
            return xs.Fitted(lambda at: at * np.nan)

    x, (y, *_) = data
    with pytest.raises(xs.InputError, match="class numbers from 0 to 1"):
        xs.cross_validate(x, y > 0, {"own": Undecided()}, loss="zero-one")
    with pytest.raises(xs.InputError, match="gives NaN within predictor 0"):
        MethodRegressor(Undecided()).fit(np.column_stack([x, y]), y)
    with pytest.raises(xs.InputError, match="has 2 bandwidths"):
        xs.smooth(x, y, estimator=xs.smooth(x, y, bandwidth=[0.1, 0.2]).estimator)
