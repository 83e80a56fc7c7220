"""R's functions in studies. Without R, only its absence is tested."""

import os
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import xsmooth as xs
from study_helpers import (
    COMMAND,
    STUDY_FILE,
    assert_same_results,
    scores,
    small_study,
    wait_until,
)
from xsmooth.own_code.r.session import rscript

needs_r = pytest.mark.skipif(rscript() is None, reason="R is not installed")
GAM = Path(__file__).parents[1] / "examples" / "gam.R"
LINE = """
cat(Sys.getpid(), "\\n", file = "pids", append = TRUE)
fit <- function(x, y, grid) {
  if (file.exists("stall") && length(list.files("out/chunks"))) {
    file.create("stalled")
    Sys.sleep(600)
  }
  predict(lm(y ~ x), data.frame(x = grid)) + rnorm(1, 0, 0.01)
}
"""


@pytest.fixture
def r(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def estimator(code, name="fit"):
        (tmp_path / "mine.R").write_text(code, "utf-8")
        return xs.from_r("mine.R", name)

    return estimator


def still_running():
    def runs(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
        return state.stdout.strip()[:1] not in ("", "Z")

    return list(filter(runs, Path("pids").read_text().split()))


@needs_r
def test_mgcv_scores_as_in_a_loop_in_r(tmp_path):
    study = small_study(
        estimators={"gam": xs.from_r(GAM, "fit")},
        criteria=["mise", "coverage"],
        design="uniform",
        level=0.8,
        replications=5,
    )
    np.savetxt(tmp_path / "draws", np.reshape([study.draw(each) for each in range(5)], (10, -1)))
    loop = """
        source(commandArgs(TRUE)[1]); draws <- unname(as.matrix(read.table("draws")))
        grid <- 0:50 / 50; truth <- sin(2 * pi * grid)
        for (i in 1:5) with(fit(draws[2 * i - 1, ], draws[2 * i, ], grid, 0.8), cat(sprintf("%.17g",
          c(sum((values - truth)^2) / 50, mean(lower <= truth & truth <= upper), extras)), ""))
    """
    (tmp_path / "loop.R").write_text(loop)
    done = subprocess.run([rscript(), "loop.R", GAM], cwd=tmp_path, capture_output=True, text=True)
    result, expected = xs.simulate(study), np.array(done.stdout.split(), float).reshape(5, 3)
    found = [scores(result, "gam", each) for each in ("mise", "coverage", "edf")]
    np.testing.assert_allclose(found, expected.T, rtol=1e-10)


@needs_r
def test_r_gets_its_arguments_and_gives_every_field(r):
    code = """fit <- function(x, y, grid, n, word, lambda = 1, flag = FALSE) {
      print("noise"); warning("ignored")
      list(values = grid, band = cbind(grid - 1, grid + 2), bandwidth = 0.5, p_value = 0.01,
           extras = list(n = n, letters = nchar(word), λ = lambda * flag, x = x[2]))
    }"""
    estimators = xs.sweep(r(code.replace("λ", '"λ"')), flag=True, **{"lambda": [3]})
    criteria = ["band_length", "rejection"]
    study = small_study(estimators=estimators, criteria=criteria, parameters={"word": "größe"})
    table = xs.simulate(study).table([*criteria, "bandwidth", "n", "letters", "λ", "x"])
    np.testing.assert_allclose(table.iloc[0], [3, 1, 0.5, 40, 5, 3, 1 / 39])


@needs_r
def test_r_starts_once_is_timed_inside_and_ends(r):
    estimators = {"R": r(LINE + "slow <- function(x, y, grid) { Sys.sleep(0.01); grid }")}
    estimators["slow"] = xs.from_r("mine.R", "slow")
    result = xs.simulate(small_study(estimators=estimators, criteria=["mise", "seconds"]))
    assert len(Path("pids").read_text().split()) == 1
    assert not still_running()
    times = scores(result, "slow", "seconds")
    assert times.min() >= 0.01
    assert len(set(times)) > 1
    assert "; R " in result.machines["machine"][0]


@needs_r
def test_an_error_or_a_crash_fails_one_replication(r):
    first = np.array([small_study().draw(each)[1][0] for each in range(20)])
    low, high = np.sort(first)[[1, -2]].tolist()
    code = f"""fit <- function(x, y, grid) {{
      if (y[1] > {high + 1e-9}) stop("too high")
      if (y[1] < {low - 1e-9}) quit()
      grid
    }}"""
    result = xs.simulate(small_study(estimators={"R": r(code)}), chunk_size=1)
    failed = np.isnan(scores(result, "R", "mise"))
    np.testing.assert_array_equal(failed, (first < low) | (first > high))
    assert result.failures["reason"][0] in ("RError: too high", "RError: R's process ended")


@needs_r
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("library(nosuchpackage)", r'install.packages\("nosuchpackage"\)'),
        ("fit <- function(x, y, grid) nosuchpackage::f(x)", "install.packages"),
        ("fit <- function(", "R could not run mine.R"),
        ("fitt <- function(x, y, grid) grid", "defines no function fit. It has: fitt"),
        ("fit <- function(x, y, grid, k) grid", "missing a required.*'k'"),
        ("fit <- function(x, y, grid) lm(y ~ x)", "a list with some of values"),
        ("fit <- function(x, y, grid) y", r"must return the shape \(51,\)"),
    ],
)
def test_a_mistake_stops_the_study_with_its_remedy(r, code, message):
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(estimators={"R": r(code)}))


def test_a_missing_r_is_named(r, monkeypatch):
    monkeypatch.setenv("XSMOOTH_RSCRIPT", "no-such-program")
    with pytest.raises(xs.InputError, match="Install R"):
        xs.simulate(small_study(estimators={"R": r(LINE + "# No session has run this.")}))


@needs_r
def test_r_cross_validates_with_several_predictors(r, rng):
    fit = r("fit <- function(x, y, grid) cbind(1, grid) %*% coef(lm(y ~ x))")
    x, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    found = xs.cross_validate(x, y, {"R": fit, "line": xs.Linear()}, folds=3)
    np.testing.assert_allclose(found["R"].predictions, found["line"].predictions, rtol=1e-9)


@needs_r
@pytest.mark.skipif(os.name != "posix", reason="it asks ps")
def test_a_run_killed_while_r_works_resumes_on_dask_and_leaves_no_r(r):
    pytest.importorskip("distributed")
    Path("study.toml").write_text(STUDY_FILE)
    study, fit = xs.read_study("study.toml"), r(LINE)
    Path("stall").touch()
    arguments = "simulate", "study.toml", "--out", "out", "--estimator", "mine.R:fit"
    with subprocess.Popen([*COMMAND, *arguments], start_new_session=True) as process:
        wait_until(lambda: Path("stalled").exists() or process.poll() is not None)
        assert still_running()
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not still_running() or time.sleep(0.05), seconds=20)
    Path("stall").unlink()
    study = replace(study, estimators=study.estimators | {"fit": fit})
    assert "Unfinished" in xs.open_result("out").notes[0]
    assert_same_results(xs.simulate(study, "out", workers=2), xs.simulate(study))
    wait_until(lambda: not still_running() or time.sleep(0.05), seconds=20)
