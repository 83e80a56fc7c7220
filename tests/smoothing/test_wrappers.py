"""No behaviour depends on a method's class: a wrapper that forwards gets the same results."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import xsmooth as xs
from study_helpers import scores, small_study
from xsmooth.sklearn import MethodRegressor


class Forwarding(xs.Method):
    def __init__(self, inner):
        self._fit, self._traits = inner.fit, inner.traits

    def fit(self, sample):
        return self._fit(sample)

    @property
    def traits(self):
        return self._traits


METHODS = [
    xs.Adaptive(),
    xs.Adaptive(derivative=1),
    xs.LocalPolynomial(),
    xs.LocalPolynomial(2, derivative=1),
    xs.Loess(0.5),
    xs.GasserMuller(),
    xs.PriestleyChao(0.1),
    xs.Robust(xs.Loess(0.5), 1),
    xs.Periodic(xs.Adaptive(), 1),
    xs.Linear(),
    xs.Neighbors(3),
    xs.Kernel(bandwidth=0.1),
    xs.Baseline(),
]
CURVES = [each for each in METHODS if not each.traits.derivative]
N = 90
#: Groups of 40, 30 and 17 points, and one that is too small for a bandwidth to be chosen.
BY = np.repeat([0, 1, 2, 3], [40, 30, 17, 3])
OPTIONS = {
    "plain": {},
    "by": {"by": BY},
    "period": {"period": 1},
    "robust": {"robust": 1},
    "groups": {"groups": np.arange(N) % 6},
    "all": {"by": BY // 2, "period": 1, "robust": 1, "groups": np.arange(N) % 6},
}


@pytest.fixture
def data(rng):
    x = rng.uniform(size=N)
    y = np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=N)
    y[7] += 5
    return x, y


def results(fit):
    found = {"at": fit.at, "status": fit.status, "fitted": fit.fitted}
    found |= {"weights": fit.robust_weights, "bandwidth": fit.local_bandwidth}
    found |= dict(fit.to_frame(simultaneous=True).select_dtypes(float).items())
    return {name: each for name, each in found.items() if each is not None}


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS.keys())
def test_in_smooth(data, method, options):
    plain, wrapped = (
        xs.smooth(*data, estimator=m, **options) for m in (method, Forwarding(method))
    )
    expected, found = results(plain), results(wrapped)
    assert found.keys() == expected.keys()
    for name, values in found.items():
        assert_allclose(values, expected[name], atol=1e-7, err_msg=name)
    assert str(wrapped.summary()).split("\n")[1:] == str(plain.summary()).split("\n")[1:]


@pytest.mark.parametrize("method", CURVES, ids=repr)
def test_in_cross_validation(data, method):
    def methods(inner):
        modified = xs.Robust(xs.Periodic(xs.Repeated(inner), 1), 1)
        return {"plain": inner, "modified": modified}

    plain, wrapped = (
        xs.cross_validate(*data, methods(each), folds=3, groups=np.arange(N) % 6)
        for each in (method, Forwarding(method))
    )
    for name in plain:
        assert_allclose(wrapped[name].predictions, plain[name].predictions, atol=1e-7)


@pytest.mark.parametrize(
    ("method", "derivative"),
    [*((each, 0) for each in CURVES), (xs.Adaptive(), 1), (xs.Robust(xs.LocalPolynomial(2), 1), 1)],
    ids=repr,
)
def test_in_a_study(method, derivative):
    estimators = {"has limits": xs.Loess()}
    for name, inner in {"plain": method, "wrapped": Forwarding(method)}.items():
        estimators |= {name: inner, f"{name}, modified": xs.Robust(xs.Periodic(inner, 1), 1)}
    study = small_study(
        estimators=estimators, criteria=["mise", "length"], derivative=derivative, replications=3
    )
    result = xs.simulate(study)
    for kind in "", ", modified":
        for criterion in "mise", "length":
            found, expected = (
                scores(result, name + kind, criterion) for name in ("wrapped", "plain")
            )
            assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("method", [xs.Adaptive(), xs.LocalPolynomial()], ids=repr)
def test_in_backfitting(rng, method):
    X = rng.uniform(size=(100, 2))
    y = np.sin(5 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=100)
    plain, wrapped = (MethodRegressor(each).fit(X, y) for each in (method, Forwarding(method)))
    assert_allclose(wrapped.predict(X), plain.predict(X), atol=1e-7)


MODIFIERS = {"robust": xs.Robust, "periodic": lambda m: xs.Periodic(m, 24), "repeated": xs.Repeated}


@pytest.mark.parametrize("order", list(permutations(MODIFIERS)), ids=" in ".join)
@pytest.mark.parametrize("method", [xs.Adaptive(), xs.Loess(0.3)], ids=["adaptive", "loess"])
def test_modifiers_compose_in_any_order(rng, method, order):
    subject, hour = np.arange(240) % 12, rng.uniform(0, 24, 240)
    levels = rng.normal(0, 0.3, 12)
    y = np.cos(np.pi * hour / 12) + (levels - levels.mean())[subject] + rng.normal(0, 0.15, 240)
    y[100] += 6
    for name in order:
        method = MODIFIERS[name](method)
    fit = xs.smooth(hour, y, groups=subject, estimator=method)
    truth, (lower, upper) = np.cos(np.pi * fit.at / 12), fit.interval()
    assert np.abs(fit.values - truth).max() < 0.2
    assert fit.values[0] == pytest.approx(fit.values[-1])
    assert np.all((lower < truth) & (truth < upper) & (upper - lower > 0.25) & (upper - lower < 1))
    assert fit.robust_weights[100] == 0 < np.median(fit.robust_weights)
    assert fit.notes[0].startswith("Outliers, given no weight")
    assert fit.notes[1:] == ["The curve and its interval allow for 12 subjects."]


def test_subjects_outside_a_period_get_about_the_limits_that_they_get_inside(rng):
    subject, x = np.arange(960) % 12, rng.uniform(0, 8, 960)
    y = np.sin(2 * np.pi * x) + rng.normal(0, 0.5, 12)[subject] + rng.normal(0, 0.2, 960)
    inside = xs.smooth(x, y, groups=subject, period=1)
    outside = xs.smooth(x, y, groups=subject, estimator=xs.Periodic(xs.Adaptive(), 1))
    assert_allclose(
        np.ptp(outside.interval(), axis=0), np.ptp(inside.interval(), axis=0), rtol=0.15
    )


class Passing:
    def fit(self, sample):
        return super().fit(sample)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (xs.Adaptive, ()),
        (xs.LocalPolynomial, (1, "rsw", "gaussian", "binned", 51)),
        (xs.Periodic, (xs.Loess(), 1)),
        (xs.Robust, (xs.Loess(),)),
    ],
)
def test_a_subclass_with_its_own_fit_keeps_what_describes_it(data, kind, arguments):
    methods = kind(*arguments), type("Own", (Passing, kind), {})(*arguments)
    assert not methods[1].traits.takes_weights
    for options in {}, {"by": BY, "pool": False}:
        plain, own = (xs.smooth(*data, estimator=each, **options) for each in methods)
        assert_allclose(own.values, plain.values, atol=1e-7)
        assert (own.choice is None) == (plain.choice is None)


def test_the_notes_of_a_fit_to_other_rows_are_not_told(data):
    class Thinning(xs.Method):
        def fit(self, sample):
            return xs.Robust(xs.Loess()).fit(xs.Sample(sample.x[:, 1::2], sample.y[:, 1::2]))

    fit = xs.smooth(*data, estimator=Thinning())
    assert (fit.notes, fit.robust_weights) == ([], None)


class Level(xs.Method):
    def __init__(self, dof=4):
        self.dof = dof

    def fit(self, sample):
        mean, dof = sample.y.mean(axis=1, keepdims=True), self.dof

        class FittedLevel(xs.Fitted):
            def error(self, at):
                return xs.Uncertainty(self.predict(at), 0 * at + 0.1, dof, length=20)

        return FittedLevel(lambda at: mean + 0 * at)


@pytest.mark.parametrize("option", ["period", "groups"])
def test_an_own_error_is_the_same_whether_a_row_is_omitted_or_dropped(data, option):
    (x, y), bands = data, []
    y[0] = np.nan
    for rows in slice(None), slice(1, None):
        given = {option: 1 if option == "period" else (np.arange(N) % 6)[rows]}
        fit = xs.smooth(x[rows], y[rows], estimator=Level(), nan_policy="omit", at=[0.5], **given)
        bands.append(fit.interval(simultaneous=True))
    assert_allclose(*bands, rtol=1e-3)
    with pytest.raises(xs.InputError, match="its dof must be a number"):
        xs.smooth(x[1:], y[1:], estimator=Level(np.ones(1))).interval()
