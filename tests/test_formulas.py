"""Formulas of models, verdicts and rankings, on cases small enough to work out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from statsmodels.regression.linear_model import OLS

import xsmooth as xs

# Models and verdicts


@pytest.mark.parametrize("p_value", [0.049, 0.051])
def test_an_outlier_is_flagged_just_where_bonferronis_test_rejects(rng, p_value):
    x, y = rng.normal(size=(2, 8))

    def moved(distance):
        return y + distance * (np.arange(8) == 3)

    def excess(distance):
        return OLS(moved(distance), np.vander(x, 2)).fit().outlier_test()[3, 2] - p_value

    flagged = xs.linear_regression(x, moved(optimize.brentq(excess, 0, 100))).outliers
    assert flagged[3] == (p_value < 0.05)


def test_two_balanced_errors_may_always_differ_by_three_rare_rows(rng):
    rare = np.arange(100) < 10
    x = 50 * rare + rng.normal(size=100)  # Both methods get every row right.
    methods = {"near": xs.Neighbors(1), "far": xs.Neighbors(3)}
    verdict = xs.cross_validate(x, rare, methods, folds=5, loss="balanced").verdict(*methods)
    one_row = 1 / 2 / 10
    # Three rows are two standard errors.
    assert_allclose(verdict.interval, stats.t.interval(0.95, 4, 0, 3 * one_row / 2))


# Studies


def study_of(estimators, criterion=None, **options):
    """By default an estimator's score is its curve's first value."""
    criteria = [criterion] if criterion else {"first": lambda grid, curves, truth: curves[:, 0]}
    usual = {"functions": ["x"], "n": 10, "grid": 101, "replications": 40, "criteria": criteria}
    return xs.Study(estimators=estimators, **usual | options)


def scoring(score):
    """An estimator whose curve is level at ``score(x, y)``."""
    return xs.per_replication(lambda x, y, grid: score(x, y) + 0 * grid)


def covering(share):
    """An estimator whose interval holds the truth on ``share(x, y)`` of the grid."""
    return xs.per_replication(
        lambda x, y, grid: xs.Estimate(grid, grid - 1, np.where(grid < share(x, y), 2, -1))
    )


def scores_of(result, estimator):
    frame = result.to_pandas()
    return frame["score"][frame["estimator"] == estimator].to_numpy()


def test_bandwidths_are_told_by_their_quantiles():
    def choosing(x, y, grid):
        return xs.Estimate(np.exp(y[0]) + 0 * grid, bandwidth=np.exp(y[0]))

    result = xs.simulate(study_of({"own": xs.per_replication(choosing)}), chunk_size=7)
    chosen = result.to_pandas().query("criterion == 'first'")["score"]
    found = result.bandwidths[["5%", "25%", "median", "75%", "95%"]]
    assert_allclose(found.iloc[0], np.percentile(chosen, [5, 25, 50, 75, 95]))


@pytest.mark.parametrize(("std_errors", "mark"), [(1.95, "tied"), (2.05, "")])
def test_a_tie_ends_at_two_standard_errors_of_the_paired_difference(std_errors, mark):
    best = scoring(lambda x, y: y[0])
    noise = scores_of(xs.simulate(study_of({"noise": scoring(lambda x, y: y[1])})), "noise")
    shift = std_errors * stats.sem(noise) - noise.mean()
    rival = scoring(lambda x, y: y[0] + y[1] + shift)
    marks = xs.simulate(study_of({"best": best, "rival": rival})).table().marks
    assert marks.iloc[0].tolist() == ["best", mark]


def test_coverages_on_either_side_of_the_level_are_paired_by_their_distances_from_it():
    estimators = {
        "low": covering(lambda x, y: 0.41 + y[0] / 2),
        "high": covering(lambda x, y: 0.61 + y[0] / 2),
        "mirror": covering(lambda x, y: 0.63 - y[0] / 2 + (y[1] - x[1]) / 20),
    }
    result = xs.simulate(study_of(estimators, "coverage", level=0.5))
    sides = {"low": -1, "high": 1, "mirror": 1}
    distances = {name: side * (scores_of(result, name) - 0.5) for name, side in sides.items()}
    low, high, mirror = distances.values()
    assert 0 < stats.ttest_rel(high, low).statistic < 2 < stats.ttest_rel(mirror, low).statistic
    assert result.table().marks.iloc[0].tolist() == ["best", "tied", ""]


def test_the_sign_test_leaves_out_equal_scores():
    estimators = {
        "best": scoring(lambda x, y: y[0]),
        "rival": scoring(lambda x, y: y[0] + (y[1] - x[1] > 0.15)),
    }
    result = xs.simulate(study_of(estimators))
    losses = np.sum(scores_of(result, "rival") > scores_of(result, "best"))
    # They are clear among the replications that differ, and would not be among all 40.
    assert stats.binomtest(losses, losses).pvalue < 0.05
    assert losses < 2 * np.sqrt(40)
    assert result.table(statistic="median").marks.iloc[0].tolist() == ["best", ""]


def test_the_typical_score_is_the_geometric_mean_over_scenarios():
    result = xs.simulate(study_of({"own": scoring(lambda x, y: len(x))}, n=[10, 40]))
    assert result.ranking["typical"].tolist() == pytest.approx([20])


def test_too_much_coverage_in_one_scenario_does_not_make_up_for_too_little_in_another():
    estimators = {
        "erratic": covering(lambda x, y: 0.2 if len(x) == 10 else 0.8),
        "steady": covering(lambda x, y: 0.4),
    }
    result = xs.simulate(study_of(estimators, "coverage", level=0.5, n=[10, 40]))
    assert result.ranking["estimator"].tolist() == ["steady", "erratic"]
