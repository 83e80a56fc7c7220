"""The user's own parameters, random functions, quantiles, and what estimators are told."""

import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xsmooth as xs
from study_helpers import assert_same_results, chunk_files, scores, small_study
from xsmooth import simulation

COUNTER = count()
GRID = np.linspace(0, 1, 51)
eager = pytest.mark.parametrize("backend", ["numpy", "cupy", "torch", "strict"], indirect=True)


def test_a_parameter_reaches_every_part_of_the_data():
    study = small_study(
        functions={"formula": "x + c*x^2", "code": lambda x, c: x + c * x**2, "plain": "x"},
        parameters={"c": [0, 2.5], "rho": 0.9, "s": [0, 1]},
        sigma="s*(1 + x)",
        noise="ar1(rho)",
        n=4000,
    )
    assert len(study.scenarios) == 4 + 4 + 2
    for name in "formula", "code":
        x, y = study.draw(0, function=name, c=2.5, s=0)
        np.testing.assert_allclose(y, x + 2.5 * x**2)
    x, y = study.draw(0, function="plain", c=0, s=1)
    errors = (y - x) / (1 + x)
    assert np.corrcoef(errors[1:], errors[:-1])[0, 1] == pytest.approx(0.9, abs=0.03)
    named = study.draw(0, function="formula", c=2.5, s=1)
    np.testing.assert_array_equal(study.draw(0, **study.scenarios[3]._asdict()), named)


def test_a_function_may_depend_on_n(tmp_path):
    functions = {"formula": "x/sqrt(n)", "code": lambda x, n: x / n**0.5}
    xs.simulate(small_study(functions=functions, n=[25, 100], sigma=0), tmp_path)
    ends = xs.open_result(tmp_path).curves.query("x == 1 and estimator == 'line'")
    np.testing.assert_allclose(ends[["truth", "mean"]].T, [[0.2, 0.1, 0.2, 0.1]] * 2)


def test_draws_depend_only_on_the_parameters_that_the_data_use():
    told = {"e": xs.per_replication(lambda x, y, grid, k: 0 * grid + y[k])}
    one = small_study(functions=["m1", "c*x"], parameters={"c": [1, 2]})
    other = replace(one, parameters={"k": [3, 4], "c": [2.0, 7]}, estimators=told)
    np.testing.assert_array_equal(other.draw(3, function="m1", k=4), small_study().draw(3))
    same = other.draw(3, function="c*x", c=2, k=3), one.draw(3, function="c*x", c=2)
    np.testing.assert_array_equal(*same)


@eager
def test_an_estimator_is_given_what_it_names(backend):
    def told(x, y, grid, n, sigma, c, d=7, level=0.95):
        return xs.Estimate(grid, extras={"n": n, "sd": np.max(sigma), "c2": c, "d2": d, "l": level})

    fit = xs.per_replication(told)
    study = small_study(
        functions=["c*x + d"],
        parameters={"c": 3, "d": 4},
        estimators={"e": fit} | xs.sweep(fit, level=[0.5]),
        level=0.8,
    )
    sd = 3 * np.linspace(0, 1, 40).std()
    for noise, sigma in ({}, 0.2), ({"sigma": "1 + x"}, 2), ({"sigma": None, "snr": 2}, sd / 2):
        table = (result := xs.simulate(replace(study, **noise))).table(["n", "sd", "c2", "d2", "l"])
        assert "has a default for d" in result.notes[0]
        np.testing.assert_allclose(table, [[40, sigma, 3, 7, 0.8], [40, sigma, 3, 7, 0.5]])


@eager
@pytest.mark.parametrize("design", ["equispaced", "uniform"])
def test_a_random_function_is_scored_against_its_own_draw(backend, design):
    def random(x, rng, top):
        return np.sin(rng.uniform(2, top) * x)

    estimators = {"line": xs.Linear(), "best": xs.Oracle(candidates=3)}
    study = small_study(
        functions={"f": random},
        parameters={"top": 9},
        estimators=estimators,
        design=design,
        sigma=0,
        criteria=["mise", "ase", "eve"],
        replications=6,
    )
    result, rows = xs.simulate(study, chunk_size=4), []
    for index in range(6):
        (x, y), (_, truth) = study.draw(index), study.test_points(index)
        np.testing.assert_allclose(y, np.sin(np.arcsin(truth[1]) / GRID[1] * x), atol=1e-12)
        line = np.poly1d(np.polyfit(x, y, 1))
        with xs.use_backend("numpy"):
            errors = xs.ise(GRID, line(GRID), truth), xs.visual_error(GRID, line(GRID), truth) ** 2
        rows.append([errors[0], np.mean((line(x) - y) ** 2), errors[1]])
    assert len({row[0] for row in rows}) == 6
    found = [scores(result, "line", each) for each in study.criteria]
    np.testing.assert_allclose(found, np.transpose(rows), rtol=1e-10)


@pytest.mark.parametrize(
    "noise", ["normal", "t(3)", "unequal", "ar1(0.3)", "contaminated(0.2, 5)", stats.expon()]
)
def test_that_share_of_y_lies_below_a_quantile_curve(noise):
    study = small_study(noise=noise, sigma="0.1 + x", quantile=[0.1, 0.8], n=100_000, grid=1001)
    for level in study.quantile:
        x, y = study.draw(0, quantile=level)
        below = y < np.interp(x, *study.test_points(0, quantile=level))
        np.testing.assert_allclose(below.reshape(2, -1).mean(axis=1), level, atol=0.007)


def test_a_quantile_is_the_target_of_every_score(backend):
    fit = xs.per_replication(lambda x, y, grid, quantile=0.5: np.quantile(y - x, quantile) + grid)
    study = small_study(
        functions=["x"], estimators={"e": fit}, quantile=0.9, criteria=["mise", "ase"], at=[0.3]
    )
    errors = [np.quantile(y - x, 0.9) for x, y in map(study.draw, range(20))]
    result, errors = xs.simulate(study), errors - 0.2 * stats.norm.ppf(0.9)
    np.testing.assert_allclose(scores(result, "e", "ase"), errors**2, rtol=1e-10)
    np.testing.assert_allclose(scores(result, "e", "mise"), errors**2 * 51 / 50, rtol=1e-10)
    assert result.table("bias").iloc[0, 0] == pytest.approx(errors.mean(), rel=1e-10)


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_a_saved_folder_grows_by_each_feature(tmp_path, name, monkeypatch):
    monkeypatch.setattr(simulation, "write_report", lambda *arguments, **options: None)
    out = shutil.copytree(Path(__file__).parent / "folders" / name, tmp_path / "out")
    saved, old = xs.open_result(out), xs.read_study(out / "study.toml")
    np.testing.assert_allclose(saved.summary["mean"], pd.read_csv(out / "summary.csv")["mean"])
    files = {path: path.read_bytes() for path in chunk_files(out)}
    test = xs.per_replication(lambda x, y, grid: xs.Estimate(p_value=abs(np.sin(y[0]))))
    near = xs.Oracle("ase", over=xs.sweep(xs.Neighbors, k=[2, 5]))
    criteria = {key: each for key, each in old.criteria.items() if each != "seconds"}
    study = replace(
        old,
        functions=old.functions | {"new": "m1 + extra*x"},
        parameters=old.parameters | {"extra": [1, 2]},
        data=(old.data or {}) | {"real": old.draw(0, **old.scenarios[0]._asdict())},
        estimators=old.estimators | {"test": test, "nearest": near},
        criteria=criteria | {"r": "rejection", "i": "interval_score", "h": "held_out"},
        at=[0.25, 0.6],
    )
    grown, expected = xs.simulate(study, out), xs.simulate(study)
    assert_same_results(grown, expected)
    pd.testing.assert_frame_equal(grown.points, expected.points)
    assert all(path.read_bytes() == content for path, content in files.items())
    before = scores(saved, saved.estimators[0], "mise")
    np.testing.assert_array_equal(scores(grown, saved.estimators[0], "mise")[: len(before)], before)
    (out / "study.json").unlink()
    assert_same_results(xs.simulate(study, out), expected)


def test_scenarios_that_share_draws_do_not_steady_the_ranking():
    estimators = {"e": lambda x, y, grid, k: y[:, :1] + grid, "line": xs.Linear()}
    one, four = (
        xs.simulate(small_study(estimators=estimators, parameters={"k": e})) for e in (0, range(4))
    )
    np.testing.assert_allclose(four.ranking["std_error"], one.ranking["std_error"])


def test_changed_code_is_known_at_each_level(tmp_path):
    def study(power):
        return small_study(functions={"f": lambda x, c: x + c * x**power}, parameters={"c": [0, 1]})

    xs.simulate(study(2), tmp_path)
    with pytest.raises(xs.InputError, match=r"functions\['f'\], for c = 1, now gives"):
        xs.simulate(study(3), tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(
            ({"parameters": {name: 1}}, "already use the name")
            for name in ("x2", "e", "sin", "m1", "n", "design", "at", "times", "estimator")
        ),
        ({"parameters": {"lambda": 1}}, "no keyword"),
        ({"parameters": {"c": [1, 1.0]}}, "repeats a value"),
        ({"parameters": {"c": [np.nan]}}, r"parameters\['c'\]"),
        ({"parameters": {"c": [1]}}, "Nothing uses the parameter 'c'"),
        ({"parameters": {"c": [1, "a"]}, "functions": ["c*x"]}, "needs numbers for c"),
        ({"parameters": {"r": [0.5, 2]}, "noise": "ar1(r)"}, r"noise\['ar1\(r\)'\]: rho must"),
        ({"parameters": {"c": range(2000)}, "functions": ["c + x"]}, "1,000 scenarios"),
        ({"functions": {"f": lambda x, rng: rng.normal(size=len(x))}}, "another function"),
        ({"quantile": 0.9, "noise": lambda x, rng: rng.normal(size=len(x))}, "scipy.stats"),
        ({"quantile": 0.9, "response": "poisson"}, "quantile needs"),
        (
            {"functions": {"f": lambda x: next(COUNTER) + x}},
            "named rng",
        ),
        ({"at": [0.5, 2]}, "points in the interval"),
        ({"estimators": {"e": lambda x, y, grid, h: y}}, "may also ask for rng, n, sigma"),
    ],
)
def test_what_cannot_be_meant_is_refused(changes, message):
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(**changes))
