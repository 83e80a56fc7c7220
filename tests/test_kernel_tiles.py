"""Kernel regression on many rows, against the sums over all pairs."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import xsmooth as xs
from xsmooth.models.kernel import planes, summing
from xsmooth.models.kernel.lattice import STEPS
from xsmooth.models.kernel.tiles import Load, plan_tiles

N = 3000
#: By the number of predictors: the errors that the manual allows, in standard deviations of y.
ALLOWED = {2: 1e-3, 3: 2e-3}


def surface(rng, X):
    return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, -1]) + rng.normal(0, 0.2, len(X))


def design(rng, name):
    if name == "skewed":
        return rng.lognormal(size=(N, 2)) / 2
    if name == "clusters":
        return rng.normal(size=(N, 3)) / 6 + 30 * rng.integers(2, size=(N, 1))
    if name == "levels":
        return np.c_[rng.standard_cauchy(N), rng.integers(3, size=N)]
    return rng.normal(size=(N, 1)).repeat(2, axis=1)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("name", ["skewed", "clusters", "levels", "collinear"])
def test_values_are_close_to_exact_among_the_data_and_far_from_them(rng, name, degree):
    X = design(rng, name)
    y, at = surface(rng, X), np.r_[X, X[:200] + rng.normal(size=X[:200].shape)]
    quick, exact = (
        xs.kernel_regression(X, y, degree=degree, bandwidth=0.2, method=each).predict(at)
        for each in ("auto", "exact")
    )
    assert 1e-7 < (abs(quick - exact) / np.maximum(abs(exact), y.std())).max() < ALLOWED[X.shape[1]]


@pytest.mark.slow
def test_a_batch_on_every_backend(backend, rng):
    X = rng.uniform(size=(2600, 2))
    y = np.stack([surface(rng, X), 1 + X @ [2, 3]])
    found = xs.kernel_regression(X, y, bandwidth=0.1).fitted
    with xs.use_backend("numpy"):
        exact = xs.kernel_regression(X, y[0], bandwidth=0.1, method="exact").predict(X[:99])
    assert_allclose(found[0, :99], exact, atol=1e-5)
    assert_allclose(found[1], y[1], atol=1e-10)


@pytest.mark.parametrize(("p", "degree"), [(1, 1), (2, 0), (3, 1)])
def test_held_out_errors_and_their_gradients(rng, p, degree):
    x = rng.uniform(size=(N, p))
    x[0] = 2  # Without itself, it has next to no weight.
    data = planes.Targets(x[None], surface(rng, x)[None, :, None], np.arange(N)[None, :, None])
    precision = np.array([[[0.12, 0.2, 0.3][:p]]]) ** -2
    rows = planes.rows_of(data.x, data.y, precision, data.unit, degree=degree, summed=True)
    from_sums = partial(planes.errors_from_sums, degree=degree)
    task = summing.Task(planes.errors_from_rows, from_sums, summed=True, gradient=True)
    with np.errstate(all="ignore"):
        quick, exact = (summing.run(task, rows, data, precision, way)[0] for way in (True, False))
    assert_allclose(quick[0], exact[0], rtol=1e-6)
    errors = abs(quick - exact)[1:].mean(axis=0) / abs(exact[1:]).mean(axis=0)
    assert 1e-9 < errors.min() <= errors.max() < STEPS[p] ** 3 / 6


def test_rows_of_one_group_are_held_out_together(rng):
    subject = np.arange(N) // 3
    X = rng.uniform(size=(N // 3, 1))[subject] + rng.normal(0, 1e-5, (N, 1))
    y = surface(rng, X) + rng.normal(size=N // 3)[subject]
    fitted = xs.Kernel().fit(xs.Sample(X[None], y[None], groups=subject[None]))
    assert fitted.bandwidths.item() > 0.03


def test_the_pairs_that_are_summed_grow_as_n(rng):
    def pairs_per_row(n):
        x = rng.standard_cauchy((2, n)) * 10
        tiles = plan_tiles(x, x, np.arange(n), Load(9, False))
        assert sorted(np.concatenate([each.targets for each in tiles])) == list(range(n))
        return sum(len(each.targets) * len(each.rows) for each in tiles if not each.boxes) / n

    assert pairs_per_row(40_000) < 2 * pairs_per_row(4000) < 2000
