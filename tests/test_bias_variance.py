import numpy as np
import pytest
from numpy.testing import assert_allclose

import plain_models as plain
import xsmooth as xs


def cubic(x):
    return 4 * x**3 - x


@pytest.mark.parametrize("method", [xs.Linear(), xs.Linear(2), xs.Neighbors(7)], ids=repr)
def test_the_closed_form_agrees_with_simulation(method):
    replications, sigma = 4000, 0.3
    # Midway between two observations, the grid's points have tied neighbours.
    study = xs.Study(
        functions={"cubic": cubic},
        estimators={"it": method},
        n=31,
        sigma=sigma,
        grid=61,
        criteria=["mise"],
        replications=replications,
    )
    curves = xs.simulate(study).curves
    parts = xs.bias_variance(study.draw(0)[0], cubic, method, sigma=sigma, at=curves["x"])
    mean_error = np.sqrt(parts.variance / replications)
    assert np.all(np.abs(np.abs(curves["bias"]) - np.sqrt(parts.squared_bias)) < 4 * mean_error)
    assert_allclose(curves["variance"], parts.variance, rtol=4 * np.sqrt(2 / replications))
    assert sigma**2 + curves["mse"].mean() == pytest.approx(parts.total.mean(), rel=0.01)


def test_the_linear_variance_averages_p_over_n(backend, rng):
    X = rng.normal(size=(40, 3))
    parts = xs.bias_variance(X, lambda X: X[:, 0] - 2 * X[:, 2], xs.Linear(), sigma=2)
    assert parts.variance.mean() == pytest.approx(4 * 4 / 40)
    assert_allclose(parts.total, 4 + parts.variance)


def test_the_neighbours_variance_is_one_over_k_without_ties(backend, rng):
    x = rng.normal(size=40)
    parts = xs.bias_variance(x, cubic, xs.Neighbors(5), sigma=2)
    assert_allclose(parts.variance, 4 / 5)
    assert_allclose(parts.squared_bias, (plain.knn(x, cubic(x), x, 5) - cubic(x)) ** 2, atol=1e-12)


def test_shared_ties_lower_the_variance(rng):
    x = rng.integers(0, 12, 40)
    parts = xs.bias_variance(x, cubic, xs.Neighbors(5), sigma=1)
    assert_allclose(parts.variance, np.sum(plain.neighbor_weights(x, x, 5) ** 2, axis=1))


@pytest.mark.parametrize(
    ("truth", "method", "sigma", "message"),
    [
        (cubic, xs.Neighbors("auto"), 1, "no closed form"),
        (cubic, xs.Baseline(), 1, "method must be"),
        (cubic, xs.Linear(), -1, "sigma must be"),
        ([1, 2, 3], xs.Linear(), 1, "truth must be a function"),
        (lambda x: x[:2], xs.Linear(), 1, "one value for each row"),
    ],
)
def test_bad_input(truth, method, sigma, message):
    with pytest.raises(xs.InputError, match=message):
        xs.bias_variance([1, 2, 3], truth, method, sigma=sigma)
