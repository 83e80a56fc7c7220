"""A study of real data is cross-validation, with a folder."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, scores, small_study

eager = pytest.mark.parametrize("backend", ["numpy", "cupy", "torch", "strict"], indirect=True)


@xs.per_replication
def shaken(x, y, grid, rng, n):
    assert len(x) == n
    assert np.all(np.diff(x) >= 0)
    return np.polyval(np.polyfit(x, y, 3), grid) + rng.normal(0, 0.01, len(grid))


def batch_mean(x, y, grid):
    return y.mean(axis=1, keepdims=True) + 0 * (grid if grid.ndim == 1 else grid[..., 0])


@pytest.fixture
def data(rng):
    x = np.r_[rng.uniform(size=46), 9]  # The last lies beyond any kernel's reach.
    y = np.sin(6 * x) + rng.normal(0, 0.3, 47)
    copies = np.r_[:47, :20]
    return {
        "plain": (x, y),
        "copies": (x[copies], y[copies]),
        "groups": (x, y, rng.integers(12, size=47)),
    }


def assert_equals_cross_validation(study):
    result = xs.simulate(study)
    for name, (x, y, groups, _) in study.data.items():
        options = {"folds": study.folds, "groups": groups, "seed": study.seed}
        expected, table = (
            xs.cross_validate(x, y, study.estimators, **options),
            result.table(data=name),
        )
        for method, each in expected.items():
            found = table[method].iloc[0], table.std_errors[method].iloc[0]
            np.testing.assert_allclose(found, [each.mean, each.std_error], rtol=1e-10)
            folds = result.to_pandas().query("data == @name and estimator == @method")
            folds = folds.query("criterion == 'held_out'")["score"]
            np.testing.assert_allclose(folds, each.fold_errors[0], rtol=1e-10)
    return result


@eager
def test_the_scores_are_those_of_cross_validate(backend, data):
    estimators = {
        "LL": xs.LocalPolynomial(bandwidth=0.05),
        "near": xs.Neighbors(k=3),
        "own": shaken,
        "batch": xs.on_numpy(batch_mean),
    }
    if backend.name == "numpy":
        estimators |= {"adaptive": xs.Adaptive(), "auto": xs.Neighbors(), "spline": xs.Spline()}
    result = assert_equals_cross_validation(
        xs.Study(data=data, estimators=estimators, folds=4, seed=3)
    )
    assert result.summary.query("estimator == 'LL'")["extended"].min() == 1
    assert "20 of 67 rows repeat another" in result.notes[0]
    assert "groups were held out whole" in result.notes[1]


def test_several_predictors_and_leaving_one_out(rng):
    x = rng.normal(size=(15, 3))
    estimators = {"line": xs.Linear(), "near": xs.Neighbors(k=2), "mean": batch_mean}
    study = xs.Study(
        data={"d": (x, x[:, 0] + rng.normal(size=15))}, estimators=estimators, folds="loo"
    )
    assert_equals_cross_validation(study)


def test_a_fold_can_be_drawn_and_scored_by_your_own_criterion(data):
    criteria = {"absolute": lambda at, estimates, y: abs(estimates - y).mean(axis=1) + at[:, 0]}
    study = xs.Study(
        data=data, estimators={"line": xs.Linear()}, criteria=criteria, only={"data": "plain"}
    )
    (x, y), (at, held) = study.draw(8), study.test_points(8)
    assert sorted([*x, *at]) == sorted(data["plain"][0])
    expected = abs(np.polyval(np.polyfit(x, y, 1), at) - held).mean() + at[0]
    assert scores(xs.simulate(study), "line", "absolute")[8] == pytest.approx(expected, rel=1e-10)


def test_a_tie_allows_for_the_overlap_of_training_sets(data):
    def shifted(x, y, grid, by):
        return 0 * grid + by

    estimators = xs.sweep(xs.per_replication(shifted), by=np.linspace(0, 1, 40))
    result = xs.simulate(xs.Study(data={"d": data["plain"]}, estimators=estimators, folds=47))
    marks, folds = result.table().marks.iloc[0], [scores(result, e, "held_out") for e in estimators]
    gaps = folds - folds[marks.tolist().index("best")]
    corrected = gaps.std(axis=1, ddof=1) * (1 / 47 + 1 / 46) ** 0.5
    assert marks.ne("").tolist() == (gaps.mean(axis=1) <= 2 * corrected).tolist()


def test_a_folder_of_real_data_grows_and_refuses_other_data(data, tmp_path):
    study = xs.Study(data={"plain": data["plain"]}, estimators={"own": shaken}, folds=5)
    xs.simulate(study, tmp_path, chunk_size=2)
    study = replace(study, data=data, estimators={"line": xs.Linear(), "own": shaken})
    assert_same_results(xs.simulate(study, tmp_path), xs.simulate(study))
    assert_same_results(xs.open_result(tmp_path), xs.simulate(study))
    assert "standard error over folds" in (tmp_path / "report.html").read_text("utf-8")
    fewer = replace(study, data={"copies": data["copies"]})
    (tmp_path / "study.json").unlink()
    xs.simulate(fewer, tmp_path)
    assert len(xs.open_result(tmp_path, hidden=True).scenarios) == 3
    for changes in {"folds": 6}, {"data": {"plain": (data["plain"][0], -data["plain"][1])}}:
        with pytest.raises(xs.InputError, match=r"data\['plain'\] was 47 rows in 5 folds"):
            xs.simulate(replace(study, **changes), tmp_path)


def test_an_oracle_sits_out_real_data_and_has_not_failed(data):
    estimators = {"line": xs.Linear(), "best": xs.Oracle(candidates=5)}
    criteria = {"own": lambda grid, curves, truth: abs(curves - truth).mean(axis=1)}
    result = xs.simulate(small_study(data=data, estimators=estimators, criteria=criteria))
    assert result.ranking[["estimator", "failed_in"]].to_numpy().tolist() == [
        ["best", 0],
        ["line", 0],
    ]
    assert result.table(data="plain")["best"].isna().all()


def test_a_file_of_dates_with_gaps_and_an_estimator_from_outside(tmp_path):
    rows = "".join(f"2020-01-{day:02},{'' if day == 9 else day**2}\n" for day in range(1, 21))
    (tmp_path / "d.csv").write_text("day,y\n" + rows)
    text = 'criteria = { h = { score = "held_out", best = "max" } }\n'
    (tmp_path / "s.toml").write_text(text + 'data.d = { file = "d.csv", x = "day", y = "y" }')
    result = xs.simulate(xs.read_study(tmp_path / "s.toml", xs.sweep(xs.Linear, degree=[2, 1])))
    assert result.table().iloc[0, 0] < 1e-18
    assert result.ranking["estimator"][0] == "Linear(degree=1)"
    assert result.notes[0].startswith("d: ")


def test_a_study_file_names_its_data(data, tmp_path):
    x, y, groups = data["groups"]
    pd.DataFrame({"Age": x, "wage": y, "id": groups}).to_csv(
        tmp_path / "d.csv", sep=";", index=False
    )
    text = '[data.d]\nfile = "d.csv"\nx = "age"\ny = "wage"\ngroups = "id"\n'
    text += '[estimators.line]\ntype = "linear"'
    (tmp_path / "study.toml").write_text("folds = 4\n" + text)
    expected = xs.Study(
        data={"d": (x, y, groups.astype(str))}, estimators={"line": xs.Linear()}, folds=4
    )
    assert_same_results(xs.simulate(xs.read_study(tmp_path / "study.toml")), xs.simulate(expected))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"criteria": ["mise"]}, "needs a known truth"),
        ({"n": 100}, "n does not apply to real data"),
        ({"folds": 48}, r"data\['plain'\]: folds is 48"),
        ({"data": {"d": np.ones(5)}}, r"expected \(x, y\)"),
        ({"data": {"d": ([1, 2, 3], [1, np.nan, 2])}}, "missing or infinite"),
        ({"data": {"d": (np.eye(12), np.arange(12))}}, "needs one predictor"),
        ({"functions": ["m1"], "criteria": ["mise"]}, 'Add "held_out"'),
        ({"data": None}, "needs functions"),
    ],
)
def test_what_does_not_apply_is_refused(data, changes, message):
    usual = {"data": data, "estimators": small_study().estimators}
    with pytest.raises(xs.InputError, match=message):
        xs.Study(**usual | changes)
