import json
import sys
from dataclasses import replace
from importlib import metadata

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import minimize_scalar
from typer.testing import CliRunner

import xsmooth as xs
from study_helpers import STUDY_FILE, command, scores, small_study
from xsmooth.benchmark import peers, suite
from xsmooth.cli import app
from xsmooth.cli.own_estimators import with_own
from xsmooth.own_code.r.session import r_ends_after

MINE = """
import numpy as np
import xsmooth as xs

def fit(x, y, grid):
    return np.polyval(np.polyfit(x, y, 1), grid)

def batch(x, y, grid):
    return np.array([fit(x[row, :], y[row, :], grid) for row in range(len(y))])

def either(x, y, grid):
    return y[..., :1] + grid

def pooling(x, y, grid):
    return 0 * y[..., :1] + y.mean() + grid

def broken(x, y, grid):
    return y

class Line(xs.Method):
    def fit(self, sample):
        return xs.Linear().fit(sample)

near = xs.sweep(xs.Neighbors, k=[1, 2])
"""


def test_the_suite_is_fixed_by_its_version():
    study = xs.benchmark_study(suite=1)
    total = sum(study.draw(0, **each._asdict())[1] @ np.arange(200) for each in study.scenarios)
    assert total == pytest.approx(11981.271060, rel=1e-9)
    with r_ends_after():
        study = xs.benchmark_study()
    total = sum(np.cumsum(study.draw(0, **each._asdict())[1]).mean() for each in study.scenarios)
    assert (len(study.scenarios), total) == (25, pytest.approx(52393.764176, rel=1e-9))


@pytest.mark.parametrize("name", [*peers.PEERS, *peers.PEERS_OF_2, *peers.R_PEERS])
def test_a_peer_is_tuned_nearly_as_well_as_an_oracle(name, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # R's would fight the other tests for cores.
    found = peers.peers_in_r() if name in peers.R_PEERS else peers.installed_peers(2)
    if name not in found:
        pytest.skip("R with mgcv is not installed")
    estimators = {"peer": found[name], "oracle": xs.Oracle("mise")}
    criteria = ["mise", "coverage"]
    study = small_study(
        estimators=estimators, functions=["m2"], n=120, design="uniform", criteria=criteria
    )
    result = xs.simulate(study)
    assert result.table("mise", relative_to="oracle")["peer"].iloc[0] < 1.5
    assert (
        name not in ("spline", "GP", "gamrs", "mgcv", "mgcv adaptive")
        or 0.9 < scores(result, "peer", "coverage").mean() < 0.99
    )


def test_the_splines_penalty_has_the_greatest_restricted_likelihood(rng):
    x = np.linspace(0, 1, 40)
    y = np.sin(6 * x) + rng.normal(0, 0.2, 40)

    def criterion(power):
        hat = [make_smoothing_spline(x, unit, lam=10**power)(x) for unit in np.eye(40)]
        left = np.eye(40) - hat
        return np.log(y @ left @ y) - np.log(np.linalg.eigvalsh(left)[2:]).mean()

    best = make_smoothing_spline(x, y, lam=10 ** minimize_scalar(criterion, bounds=(-6, 0)).x)
    np.testing.assert_allclose(peers.spline(x, y, x).values, best(x), atol=0.005)


def test_the_spline_takes_ties_as_it_takes_near_ties(rng):
    x = np.repeat(np.linspace(0, 1, 20), 2)
    y = np.sin(6 * x) + rng.normal(0, 0.2, 40)
    near = peers.spline(x + np.tile([0, 1e-5], 20), y, x)
    np.testing.assert_allclose(peers.spline(x, y, x)[:3], near[:3], atol=1e-3)


def test_suite_2_scores_simulated_and_real_data_together(tmp_path):
    study = xs.benchmark_study(2)
    slow = "GP", "mgcv adaptive", "lowess", "loess"
    quick = {name: each for name, each in study.estimators.items() if name not in slow}
    only = [{"function": "growth", "n": 50, "response": "poisson", "design": "uniform"}]
    study = replace(study, estimators=quick, only=[*only, {"data": "cars"}], folds=3)
    result = xs.simulate(study, tmp_path)
    assert result.failures.empty
    assert result.table("mise").index.tolist() == ["growth"]
    assert result.table("held_out").index.tolist() == ["cars"]
    assert result.ranking["failed_in"].eq(0).all()


def test_a_library_that_is_absent_is_left_out(monkeypatch):
    def version(library):
        if library != "scipy":
            raise metadata.PackageNotFoundError
        return "1.0"

    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setenv("XSMOOTH_RSCRIPT", "no-such-program")
    assert list(xs.benchmark_study().estimators)[-2:] == ["spline", "Savitzky-Golay"]


def test_the_command_adds_your_own_and_ranks_all(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(suite, "_SCENARIOS_1", suite._SCENARIOS_1[:2])
    (tmp_path / "mine.py").write_text(MINE)
    out, study = tmp_path / "benchmark-1", xs.benchmark_study(2, suite=1)
    before = xs.simulate(replace(study, only=study.only[0]), out)

    def run(*arguments):
        return CliRunner().invoke(app, ["benchmark", "--out", str(out), *arguments])

    assert "holds suite 1" in str(run("--suite", "2").exception)
    done = run("--replications", "2", "--estimator", "mine.py:fit")
    assert all(each in done.stdout for each in [*peers.PEERS, "adaptive", " ms ("]), done.exception
    after = xs.open_result(out)
    assert after.ranking.query("criterion == 'mise'")["estimator"].iloc[-1] == "fit"
    assert set(scores(before, "GP", "seconds")) & set(scores(after, "GP", "seconds"))
    words = json.loads((out / "study.json").read_text())["study"]["estimators"]["GP"]
    assert metadata.version("scikit-learn") in words


def test_simulate_takes_your_own_and_runs_it_again(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "study.toml").write_text(STUDY_FILE.replace("[40, 80]", "40"))
    arguments = "simulate", "study.toml", "--out", "out", "--estimator", "new=mine.py:fit"
    assert command(*arguments, cwd=tmp_path).returncode == 0
    (tmp_path / "mine.py").write_text(MINE.replace("y, 1)", "y, 3)"))
    assert "--rerun" in command(*arguments, cwd=tmp_path).stderr
    assert command(*arguments, "--rerun", "new", cwd=tmp_path).returncode == 0
    means = xs.open_result(tmp_path / "out", hidden=True).table().iloc[0]
    assert means["new"] < means["new (run 1)"] == pytest.approx(means["line"])


@pytest.mark.parametrize("backend", ["numpy", "torch"], indirect=True)
def test_a_function_gets_batches_only_if_they_change_nothing(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(MINE)
    study = with_own(small_study(criteria=["seconds"]), ["mine.py:either", "mine.py:pooling"])
    assert [callable(study.estimators[each]) for each in ("either", "pooling")] == [True, False]
    machines = xs.simulate(study).machines.set_index("estimator")["machine"]
    assert f"; {backend.name} " in machines["either"]
    assert "; numpy " in machines["pooling"]


def test_each_form_of_estimator_is_taken_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(MINE)
    names = "fit", "batch", "Line", "near"
    means = xs.simulate(with_own(small_study(), [f"mine.py:{each}" for each in names])).table()
    np.testing.assert_allclose(means[["fit", "batch", "Line"]], means["line"].iloc[0])
    assert means.columns[-1] == "Neighbors(k=2)"
    for argument, message in {
        "mine.py": "as in mine.py:fit",
        "gone.py:fit": "no file",
        "mine.py:fitt": "Did you mean 'fit'",
        "line=mine.py:fit": "is taken",
        "mine.py:np": "expected a method",
        "mine.py:broken": r"estimators\['broken'\].*shape \(51,\)",
    }.items():
        with pytest.raises(xs.InputError, match=message):
            xs.simulate(with_own(small_study(), [argument]))
