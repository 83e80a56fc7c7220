"""P-values, named numbers, chosen points, and criteria that are not best at their least."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xsmooth as xs
from study_helpers import assert_same_results, scores, small_study

GRID, POINTS = np.linspace(0, 1, 51), np.array([0.13, 0.5, 0.777])
eager = pytest.mark.parametrize("backend", ["numpy", "cupy", "torch", "strict"], indirect=True)


def wave(x):
    return np.sin(2 * np.pi * x)


def cubic(x, y, grid, level=0.5):
    weights = np.vander(grid, 4) @ np.linalg.pinv(np.vander(x, 4))
    half = stats.norm.ppf((1 + level) / 2) * 0.2 * np.linalg.norm(weights, axis=1)
    return xs.Estimate(curve := weights @ y, curve - half, curve + half, extras={"first": y[0]})


def slope_test(x, y, grid):
    x, y = x - x.mean(1, keepdims=True), y - y.mean(1, keepdims=True)
    r, dof = (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1)), x.shape[1] - 2
    return xs.Estimate(p_value=2 * stats.t.sf(abs(r) * np.sqrt(dof / (1 - r**2)), dof))


def test_a_t_test_has_the_size_and_power_of_its_closed_form():
    slopes = np.array([0, 0.1, 0.3])
    study = xs.Study(
        functions={"line": "1 + slope*x"},
        parameters={"slope": slopes},
        n=[20, 21],
        estimators={"t": slope_test},
        criteria=["rejection"],
        level=0.9,
        replications=20_000,
        grid=3,
    )
    result = xs.simulate(study)
    table, shift = result.table(n=20), slopes * np.linspace(0, 1, 20).std() * 20**0.5 / 0.2
    critical = stats.t.ppf(0.95, 18)
    power = stats.nct.sf(critical, 18, shift) + stats.nct.cdf(-critical, 18, shift)
    assert np.all(abs(table["t"] - power) < 3 * table.std_errors["t"])
    np.testing.assert_allclose(table.std_errors["t"], (power * (1 - power) / 2e4) ** 0.5, rtol=0.03)
    assert result.curves["mse"].isna().all()
    assert result.rates.empty


def test_a_p_value_on_the_level_rejects_and_a_missing_one_fails(backend):
    def test(x, y, grid):
        if y[0] > 0.2:
            raise ValueError("too high")
        return xs.Estimate(p_value=np.nan if y[0] < -0.2 else 0.1 + 1e-6 * (y[0] > 0))

    estimators = {"test": xs.per_replication(test), "line": xs.Linear()}
    study = small_study(estimators=estimators, criteria=["rejection", "mise"], level=0.9)
    result, first = xs.simulate(study), np.array([study.draw(i)[1][0] for i in range(20)])
    expected = np.where(abs(first) > 0.2, np.nan, first <= 0)
    assert len({*map(str, expected)}) == 3
    np.testing.assert_array_equal(scores(result, "test", "rejection"), expected)
    found = result.summary[["estimator", "criterion"]].to_numpy().tolist()
    assert found == [["test", "rejection"], ["test", "p_value"], ["line", "mise"]]


@eager
@pytest.mark.parametrize("design", ["equispaced", "uniform"])
def test_chosen_points_and_the_interval_score_equal_a_loop(backend, design):
    estimators = {"own": xs.per_replication(cubic), "LL": xs.LocalPolynomial(bandwidth=0.15)}
    plain = small_study(
        estimators=estimators, design=design, level=0.8, criteria=["interval_score", "mise"]
    )
    result = xs.simulate(study := replace(plain, at=POINTS), chunk_size=8)
    assert_same_results(result, xs.simulate(plain))

    def answer(name, x, y, at):
        if name == "own":
            return cubic(x, y, at, 0.8)[:3]
        with xs.use_backend("numpy"):
            fit = estimators[name].fit(xs.Sample(x[None], y[None]))
            return [
                each[0] for each in (fit.predict(at[None]), *fit.interval(at[None], 0.8, False))
            ]

    for name in estimators:
        draws = list(map(study.draw, range(20)))
        values, *limits = np.swapaxes([answer(name, *each, GRID) for each in draws], 0, 1)
        low, high = np.where(np.isnan(limits), values, limits)
        penalty = (low - wave(GRID)).clip(0) + (wave(GRID) - high).clip(0)
        expected = (high - low + 10 * penalty).mean(axis=1)
        np.testing.assert_allclose(scores(result, name, "interval_score"), expected, rtol=1e-10)
        values, low, high = np.swapaxes([answer(name, *each, POINTS) for each in draws], 0, 1)
        errors, covered = values - wave(POINTS), (low <= wave(POINTS)) & (wave(POINTS) <= high)
        columns = [errors, (errors - errors.mean(0)) ** 2, errors**2, covered, high - low]
        table = result.table(["bias", "variance", "mse", "coverage", "length"], estimators=[name])
        np.testing.assert_allclose(table, np.mean(columns, axis=1).T, rtol=1e-10)
        errors = stats.sem(columns, axis=1).T
        np.testing.assert_allclose(table.std_errors, errors, rtol=1e-10, atol=1e-15)
        np.testing.assert_array_equal(
            result.points.query("estimator == @name")["mse"], table["mse"]
        )
    assert result.table("bias", at=0.5).index.tolist() == [("m1", 0.5)]
    with pytest.raises(xs.InputError, match=r"Study\(at="):
        result.table("bias", at=0.4)


def test_a_point_without_limits_is_scored_as_an_interval_of_no_length():
    def sparing(x, y, grid):
        return xs.Estimate(grid + 0.1, np.where(grid < 0.5, np.nan, grid - 1), grid + 1)

    estimators = {"e": xs.per_replication(sparing)}
    study = small_study(functions=["x"], estimators=estimators, criteria=["interval_score"])
    assert xs.simulate(study).table().iloc[0, 0] == pytest.approx((25 * 4 + 26 * 2) / 51)


def test_the_length_along_x_has_its_standard_error():
    def varying(x, y, grid):
        return xs.Estimate(grid, grid, grid + (1 + grid) * np.exp(y[0]))

    study = small_study(estimators={"e": xs.per_replication(varying)}, criteria=["length"])
    error = stats.sem([np.exp(study.draw(each)[1][0]) for each in range(20)])
    np.testing.assert_allclose(xs.simulate(study).curves["length_std_error"], (1 + GRID) * error)


def test_extras_are_kept_tabled_and_seen_by_criteria(tmp_path):
    def sometimes(x, y, grid):
        return xs.Estimate(grid, extras={"big": y[0]} if y[0] > 0.25 else {})

    estimators = {"own": xs.per_replication(cubic), "rare": xs.per_replication(sometimes)}
    criteria = {"square": lambda grid, curves, truth, data: data.extras["first"] ** 2}
    study = small_study(estimators=estimators | {"line": xs.Linear()}, criteria=criteria)
    xs.simulate(study, tmp_path, chunk_size=2)
    result, first = xs.open_result(tmp_path), np.array([study.draw(i)[1][0] for i in range(20)])
    assert_same_results(result, xs.simulate(study))
    np.testing.assert_array_equal(scores(result, "own", "square"), first**2)
    assert result.table("first")["own"].iloc[0] == pytest.approx(first.mean())
    assert result.table("big")["rare"].iloc[0] == pytest.approx(first[first > 0.25].mean())
    assert result.failures.empty
    assert "Mean first" in (tmp_path / "report.html").read_text("utf-8")


def test_a_criterion_may_be_best_at_its_most_or_near_a_number(tmp_path):
    def height(grid, curves, truth):
        return curves[:, 0]

    def study(best):
        fit = xs.per_replication(lambda x, y, grid, c: 0 * grid + c + 0.01 * y[0])
        estimators = xs.sweep(fit, "e", c=[1, 2, 3])
        return small_study(estimators=estimators, criteria={"h": xs.Criterion(height, best)})

    for best, order in {"max": [3, 2, 1], "min": [1, 2, 3], 2.2: [2, 3, 1]}.items():
        xs.simulate(study(best), tmp_path)
        result = xs.open_result(tmp_path)
        assert result.ranking["estimator"].tolist() == [f"e(c={each})" for each in order]
        assert result.table().marks.iloc[0].eq("best").idxmax() == f"e(c={order[0]})"
    own = scores(result, "e(c=3)", "h")
    found = result.ranking.iloc[1][["distance", "std_error"]].tolist()
    assert found == pytest.approx([own.mean() - 2.2, stats.sem(own)])
    assert f"{found[0]:.5f} ± {found[1]:.5f} off" in (tmp_path / "tables/ranking.md").read_text()


@pytest.mark.parametrize("design", ["equispaced", "uniform"])
@pytest.mark.parametrize("form", [xs.per_replication, lambda function: function])
def test_one_call_serves_the_grid_the_data_and_the_points(design, form):
    fitted = []

    def line(x, y, grid):
        fitted.append(y.size // 40)
        assert np.all(np.diff(grid) > 0)
        return y.mean(-1, keepdims=True) + grid

    study = small_study(estimators={"e": form(line)}, design=design, replications=100)
    result = xs.simulate(replace(study, criteria=["mise", "ase"], at=[0.33]))
    assert sum(fitted) <= 100 + 3 + 7
    x, y = study.draw(7)
    assert scores(result, "e", "ase")[7] == pytest.approx(np.mean((y.mean() + x - wave(x)) ** 2))


def tuned_on_its_grid(x, y, grid):
    curves = [np.polyval(np.polyfit(x, y, degree), grid) for degree in range(8)]
    return next((a for a, b in pairwise(curves[3:]) if np.mean((a - b) ** 2) < 2e-3), curves[-1])


def upset_by_some_x(x, y, grid):
    return y.mean() + grid + 0 / int(grid[1] > 0.002)


@pytest.mark.parametrize(
    "fit", [lambda x, y, grid: y.mean() + grid[::-1], tuned_on_its_grid, upset_by_some_x]
)
def test_a_function_that_counts_on_its_grid_keeps_its_scores(fit):
    fit = xs.per_replication(fit)
    study = small_study(estimators={"e": fit}, design="uniform", criteria=["mise"], replications=40)
    wider = xs.simulate(replace(study, criteria=["mise", "ase"], at=[0.33]))
    np.testing.assert_array_equal(*(scores(e, "e", "mise") for e in (wider, xs.simulate(study))))


@eager
def test_an_oracle_over_any_estimators_takes_each_samples_best(backend):
    def polynomial(x, y, grid, degree):
        if degree == 5 and y[0] > 0:
            raise ValueError("no")
        curve = np.polyval(np.polyfit(x, y, degree), grid)
        return xs.Estimate(curve, curve - degree / 20, curve + 0.1)

    over = xs.sweep(xs.per_replication(polynomial), degree=[3, 4, 5])
    over |= {"LL": xs.LocalPolynomial(2, 0.12)}
    negated = xs.Criterion(xs.on_numpy(lambda x, a, b: -((a - b) ** 2).sum(1)), "max")
    oracles = {"best": xs.Oracle("ase", over=over), "most": xs.Oracle(negated, over=over)}
    criteria = ["ase", "mise", "coverage"]
    study = small_study(estimators=over | oracles, criteria=criteria, design="uniform", at=[0.4])
    result = xs.simulate(study)
    for oracle, by in {"most": "mise", "best": "ase"}.items():
        best = np.nanargmin([scores(result, name, by) for name in over], axis=0)
        assert len(set(best)) > 2
        for each in criteria:
            expected = np.choose(best, [scores(result, name, each) for name in over])
            np.testing.assert_allclose(scores(result, oracle, each), expected, rtol=1e-10)
    assert set(result.failures["estimator"]) == {"polynomial(degree=5)"}
    np.testing.assert_array_equal(scores(result, "best", "degree"), np.array([3, 4, 5, 2])[best])
    ratios = scores(result, "LL", "ase") / scores(result, "best", "ase")
    table = result.table("ase", relative_to="best", within=True)
    found = table["LL"].iloc[0], table.std_errors["LL"].iloc[0]
    assert found == pytest.approx((ratios.mean(), stats.sem(ratios)), rel=1e-10)


def test_what_only_some_rows_give_does_not_depend_on_the_chunks():
    def moody(x, y, grid):
        if y[0] > 0.2:
            raise ValueError("too high")
        return xs.Estimate(
            grid, *([grid - 1, grid + 1] if y[0] > 0 else []), p_value=0.01 if y[1] > 0 else None
        )

    test = xs.per_replication(lambda x, y, grid: xs.Estimate(p_value=0.5 + 0 / int(y[0] < 0.2)))
    either = xs.Oracle(over={"LL": xs.LocalPolynomial(bandwidth=0.09), "near": xs.Neighbors(k=7)})
    criteria = {name: name for name in ("mise", "coverage", "rejection")}
    criteria["p"] = lambda grid, curves, truth, data: data.p_value
    estimators = {"moody": xs.per_replication(moody), "test": test, "either": either}
    study = small_study(estimators=estimators, criteria=criteria, at=[0.5])
    whole, singly = xs.simulate(study), xs.simulate(study, chunk_size=1)
    assert_same_results(whole, singly)
    pd.testing.assert_frame_equal(whole.points, singly.points)
    assert "mise" not in set(whole.summary.query("estimator == 'test'")["criterion"])
    assert sum("gave nothing for coverage" in each for each in whole.notes) == 2


def test_an_estimate_passes_through_jax_jit():
    jax = pytest.importorskip("jax")

    def fit(x, y, grid):
        curve = y.mean(axis=1, keepdims=True) + grid
        return xs.Estimate(curve, curve - 1, curve + 1, extras={"first": y[:, 0]})

    study = small_study(estimators={"e": fit}, criteria=["mise", "coverage"])
    with xs.use_backend("jax"):
        found = xs.simulate(replace(study, estimators={"e": jax.jit(fit)}))
    assert_same_results(found, xs.simulate(study))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (xs.Estimate(p_value=1.5), "from 0 to 1"),
        (xs.Estimate(p_value=[0.1, 0.2]), "for p_value, it must return the shape"),
        (xs.Estimate(p_value=0.5, extras={"rejection": 1}), "name of a criterion"),
        (xs.Estimate(p_value=0.5, extras={"edf": "many"}), "real numbers"),
        (xs.Estimate(p_value=0.5, extras=[1]), "named numbers"),
        (xs.Estimate(GRID), "judges p-values, but no estimator gives any"),
        (None, "returned nothing"),
    ],
)
def test_a_mistaken_answer_stops_the_study(answer, message):
    estimators = {"e": xs.per_replication(lambda x, y, grid: answer)}
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(estimators=estimators, criteria=["rejection"]))
