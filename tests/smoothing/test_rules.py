"""The bandwidth rules against plain versions of their definitions."""

import numpy as np
import pytest

import xsmooth as xs
from plain_smoother import hat_matrix, plain_fit, smoother_weights


@pytest.fixture
def data(rng):
    x = np.sort(rng.uniform(size=100))
    return x, np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=100)


def plain_score(rule, x, y, h, weights=None, **options):
    n, weights = len(x), np.ones(len(x)) if weights is None else weights
    if rule == "cv":
        errors = [
            y[i]
            - smoother_weights(x, x[i], h, weights=weights * (np.arange(n) != i), **options)[0] @ y
            for i in range(n)
        ]
        return np.average(np.square(errors), weights=weights)
    hat = hat_matrix(x, h, weights=weights, **options)
    mean_square, trace = np.average((y - hat @ y) ** 2, weights=weights), np.trace(hat)
    if rule == "gcv":
        return mean_square / (1 - trace / n) ** 2
    return np.log(mean_square) + 1 + 2 * (trace + 1) / (n - trace - 2)


@pytest.mark.parametrize("rule", ["cv", "gcv", "aicc"])
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-3),
        ({"degree": 0}, 1e-3),
        ({"degree": 3}, 1e-3),
        ({"weights": np.linspace(1, 4, 100)}, 1e-3),
        ({"kernel": "epanechnikov"}, 2e-3),
    ],
)
def test_scores_match_their_definitions(data, rule, options, tolerance):
    choice = xs.select_bandwidth(*data, rule=rule, **options)
    best = np.argmin(choice.scores)
    assert choice.value == choice.candidates[best]
    for index in (best, best + 4):
        expected = plain_score(rule, *data, choice.candidates[index], **options)
        assert choice.scores[index] == pytest.approx(expected, rel=tolerance)


def test_cells_score_a_large_sample_as_its_points_would(rng):
    x = rng.integers(0, 150, 20_000) / 149 + 1e-7 * rng.normal(size=20_000)
    y = np.sin(6 * x) + rng.normal(size=x.size)
    choice = xs.select_bandwidth(x, y, rule="gcv")
    levels, group, counts = np.unique(np.round(x * 149), return_inverse=True, return_counts=True)
    hat = hat_matrix(levels / 149, choice.value, weights=counts)
    fitted = (hat @ (np.bincount(group, y) / counts))[group]
    expected = np.mean((y - fitted) ** 2) / (1 - np.trace(hat) / x.size) ** 2
    assert choice.scores.min() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("degree", "derivative", "constant"),
    [(1, 0, 0.776), (2, 1, 0.884), (3, 0, 1.160), (3, 2, 1.006)],
)
def test_thumb_matches_its_formula(data, degree, derivative, constant):
    x, y = data
    pilot = np.polynomial.Polynomial.fit(x, y, degree + 3)
    noise = np.sum((y - pilot(x)) ** 2) / (100 - degree - 4)
    ratio = noise * np.ptp(x) / np.sum(pilot.deriv(degree + 1)(x) ** 2)
    choice = xs.select_bandwidth(x, y, rule="thumb", degree=degree, derivative=derivative)
    assert choice.value == pytest.approx(constant * ratio ** (1 / (2 * degree + 3)), rel=1e-3)


def test_visual_score_is_the_eve_of_data_drawn_from_the_pilot(data, rng):
    x, y = data

    def pilot_score(h):
        hat = hat_matrix(x, h, degree=3)
        return np.log(np.mean((y - hat @ y) ** 2)) + 0.75 * np.log(100) * np.trace(hat) / 100

    g = min(np.geomspace(0.08, 0.3, 25), key=pilot_score)
    hat, grid = hat_matrix(x, g, degree=3), np.linspace(x[0], x[-1], 401)
    noise = np.sum((y - hat @ y) ** 2) / np.sum((np.eye(100) - hat) ** 2)
    pilot = plain_fit(x, y, grid, g, degree=3)[0]
    choice = xs.select_bandwidth(x, y, rule="visual")
    rows = np.array([smoother_weights(x, t, choice.value)[0] for t in grid])
    fits = (hat @ y + noise**0.5 * rng.normal(size=(4000, 100))) @ rows.T
    expected = np.mean(xs.visual_error(grid, fits, pilot, graph="segments") ** 2)
    assert choice.scores.min() == pytest.approx(expected, rel=0.05)


def test_auto_suits_a_derivative(rng):
    x = np.linspace(0, 1, 400)
    y = np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=(20, 400))

    def error(bandwidth):
        fit = xs.smooth(x, y, degree=2, derivative=1, bandwidth=bandwidth)
        return np.mean((fit.values - 2 * np.pi * np.cos(2 * np.pi * fit.at)) ** 2)

    assert error("auto") < 1.5 * min(map(error, np.geomspace(0.03, 0.3, 12)))


def test_plug_in_shares_a_tied_group_between_blocks(data):
    """Ties give the limit of jittered data in which each x holds the same responses."""
    x, y = np.repeat(data[0], 2), np.repeat(data[1], 2)
    jittered = x + np.tile([0, 1e-11], 100)
    tied, untied = (xs.select_bandwidth(each, y, rule="rsw").value for each in (x, jittered))
    assert tied == pytest.approx(untied, rel=1e-7)


@pytest.mark.parametrize("rule", ["auto", "cv", "thumb", "visual"])
def test_backends_agree_and_a_batch_equals_its_rows(backend, rng, rule):
    x = np.linspace(0, 1, 60)
    y = np.sin([[3], [30]] * x) + 0.2 * rng.normal(size=(2, 60))
    choice = xs.select_bandwidth(x, y, rule=rule)
    with xs.use_backend("numpy"):
        alone = [xs.select_bandwidth(x, row, rule=rule) for row in y]
    np.testing.assert_allclose(choice.value, [each.value for each in alone], rtol=1e-8)
    assert list(choice.status) == [each.status for each in alone]


def test_backends_agree_on_a_large_weighted_sample(backend, rng):
    x, weights = rng.uniform(size=(2, 9000))
    y = np.sin(5 * x) + rng.normal(size=9000)
    fit = xs.smooth(x, y, weights=weights, bandwidth="thumb")
    with xs.use_backend("numpy"):
        reference = xs.smooth(x, y, weights=weights, bandwidth="thumb")
    np.testing.assert_allclose(fit.values, reference.values, atol=1e-9)
    np.testing.assert_allclose(fit.interval(), reference.interval(), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "cv", "derivative": 1}, "cannot choose for derivative=1"),
        ({"rule": "visual", "derivative": 1}, "cannot choose for derivative=1"),
        ({"rule": "rsw", "weights": np.arange(1, 101)}, "no form for unequal weights"),
        ({"rule": "aic"}, "Did you mean 'aicc'"),
    ],
)
def test_a_rule_says_what_it_cannot_do(data, options, message):
    with pytest.raises(xs.InputError, match=message):
        xs.select_bandwidth(*data, **options)
