import errno
import json
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from study_helpers import (
    COMMAND,
    STUDY_FILE,
    assert_same_results,
    chunk_files,
    command,
    scores,
    small_study,
    wait_until,
)
from xsmooth.smoothing.local.bandwidth import thumb
from xsmooth.studies.scoring.criteria import BUILT_IN

SAVED = Path(__file__).parent / "folders" / "format-1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_records_the_study_and_holds_its_tables(tmp_path):
    result = xs.simulate(small_study(seed=9), tmp_path)
    record = json.loads((tmp_path / "study.json").read_text())
    assert (record["format"], record["study"]["seed"]) == (3, 9)
    assert record["runs"][0]["backend"] == f"numpy {np.__version__}"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "summary.csv"), result.summary)
    assert_same_results(xs.open_result(tmp_path), xs.simulate(small_study(seed=9)))


def test_more_replications_extend_a_run_on_any_backend(tmp_path, backend):
    with xs.use_backend("numpy"):
        xs.simulate(small_study(replications=13), tmp_path, chunk_size=5)
        expected = xs.simulate(small_study(replications=30))
    before, seen = {path: path.stat().st_mtime_ns for path in chunk_files(tmp_path)}, []
    found = xs.simulate(small_study(replications=30), tmp_path, progress=lambda *a: seen.append(a))
    assert seen == [(13, 30), (30, 30)]
    assert all(path.stat().st_mtime_ns == moment for path, moment in before.items())
    assert_same_results(found, expected)


def test_fewer_replications_lose_nothing(tmp_path):
    xs.simulate(small_study(), tmp_path, chunk_size=8)
    fewer = small_study(replications=11)
    assert_same_results(xs.simulate(fewer, tmp_path), xs.simulate(fewer))
    seen = []
    again = xs.simulate(small_study(), tmp_path, progress=lambda *a: seen.append(a))
    assert seen == [(20, 20)]
    assert_same_results(again, xs.simulate(small_study()))


def own_study(power=2, shrink=1.0, column=0, **changes):
    def level(x, y, grid):
        return shrink * y.mean() + 0 * grid

    parts = {
        "functions": {"f": lambda x: x**power, "g": "sin(x)"},
        "estimators": {"own": xs.per_replication(level), "near": xs.Neighbors(k=3)},
        "criteria": {"c": lambda grid, curves, truth: curves[:, column]},
    }
    return small_study(**parts | changes)


def test_a_changed_study_is_refused_and_changes_nothing(tmp_path):
    xs.simulate(own_study(), tmp_path)
    before, same = contents(tmp_path), own_study()
    for changes, message in [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"trim": 0.1}, "trim was"),
        ({"power": 2.001}, r"functions\['f'\] now gives other values"),
        ({"shrink": 0.999}, r"estimators\['own'\] now gives other values"),
        ({"column": 25}, r"criteria\['c'\].* now gives other values"),
        ({"functions": same.functions | {"g": "cos(x)"}}, r"was sin\(x\) and is now cos\(x\)"),
        ({"estimators": same.estimators | {"near": xs.Neighbors(k=4)}}, r"Neighbors\(k=3\)"),
    ]:
        with pytest.raises(xs.InputError, match=f"holds a different study.*{message}"):
            xs.simulate(own_study(**changes), tmp_path)
    assert contents(tmp_path) == before
    respelled = own_study(functions={"f": lambda x: x * x, "g": "sin( x )"}, replications=25)
    assert xs.simulate(respelled, tmp_path).summary["replications"].eq(25).all()


def test_a_change_is_found_wherever_it_shows(tmp_path):
    def study(degree=3, limit=0.15):
        def fit(x, y, grid):
            if len(x) < 20:
                raise ValueError("too few")
            return np.polyval(np.polyfit(x, y, degree if len(x) > 50 else 3), grid)

        return small_study(
            n=[10, 40, 80],
            estimators={"own": xs.per_replication(fit), "near": xs.Neighbors(9)},
            criteria={"far": lambda grid, curves, truth: abs(curves - truth)[:, 25] > limit},
        )

    xs.simulate(study(), tmp_path)
    with pytest.raises(xs.InputError, match=r"estimators\['own'\] .* n = 80"):
        xs.simulate(study(degree=5), tmp_path)
    with pytest.raises(xs.InputError, match=r"criteria\['far'\]"):
        xs.simulate(study(limit=0.3), tmp_path)
    seen = []
    xs.simulate(study(), tmp_path, progress=lambda *a: seen.append(a))
    assert seen == [(60, 60)]


def assert_only_adding_is_refused(study, folder, saved, culprit):
    before = contents(folder)
    with pytest.raises(xs.InputError, match=rf"{culprit} now gives other.*built in.*a new folder"):
        xs.simulate(replace(study, replications=study.replications + 1), folder)
    assert contents(folder) == before
    assert_same_results(xs.open_result(folder), saved)
    assert_same_results(xs.simulate(study, folder), saved)


@pytest.mark.parametrize("criterion", ["mise", lambda grid, curves, truth: curves[:, 9]])
def test_a_changed_rule_never_joins_its_old_scores(tmp_path, monkeypatch, criterion):
    estimators = {"line": xs.Linear(), "LL": xs.LocalPolynomial(bandwidth="thumb")}
    study = small_study(estimators=estimators, criteria={"c": criterion})
    saved, constant = xs.simulate(study, tmp_path), thumb.kernel_constant
    monkeypatch.setattr(thumb, "kernel_constant", lambda *fit: 1.001 * constant(*fit))
    assert_only_adding_is_refused(study, tmp_path, saved, r"estimators\['LL'\]")


def test_a_changed_built_in_criterion_never_joins_its_old_scores(tmp_path, monkeypatch):
    saved = xs.simulate(small_study(), tmp_path)
    monkeypatch.setitem(BUILT_IN, "eve", BUILT_IN["eve_segments"])
    assert_only_adding_is_refused(small_study(), tmp_path, saved, r"criteria\['eve'\]")


def test_scores_that_are_only_rounding_resume_on_any_backend(tmp_path, backend):
    study = small_study(functions=["x/3"], sigma=0, estimators={"line": xs.Linear(degree=2)})
    with xs.use_backend("numpy"):
        xs.simulate(study, tmp_path)
    assert xs.simulate(replace(study, replications=21), tmp_path).summary["mean"].max() < 1e-25


def test_code_that_never_worked_may_be_corrected(tmp_path):
    def study(fit):
        return small_study(estimators={"own": fit, "line": xs.Linear()}, replications=40)

    xs.simulate(study(lambda x, y, grid: y.maen()), tmp_path)
    again = xs.simulate(study(lambda x, y, grid: y.mean(axsi=1)), tmp_path)
    assert again.failures["reason"][0].startswith("TypeError")
    corrected = study(lambda x, y, grid: y[:, :1] + grid)
    assert_same_results(xs.simulate(corrected, tmp_path), xs.simulate(corrected))


def test_statuses_are_saved_counted_and_reported(tmp_path):
    class Mine(xs.LocalPolynomial):
        pass

    options = {"degree": 3, "bandwidth": "rsw"}
    estimators = {"LC": xs.LocalPolynomial(**options), "mine": Mine(**options)}
    study = small_study(estimators=estimators, n=25, design="normal")
    x, y = np.array([study.draw(index) for index in range(20)]).swapaxes(0, 1)
    status = xs.smooth(x, y, at=np.linspace(0, 1, 51), **options).status
    lowered = (status & xs.Status.DEGREE_LOWERED).any(axis=1).sum()
    xs.simulate(study, tmp_path, chunk_size=8)
    result = xs.open_result(tmp_path)
    counts = result.statuses.query("status == 'DEGREE_LOWERED'")["flagged"]
    assert counts.tolist() == [lowered] * 2
    assert (
        sum(f"LC in {lowered}, mine in {lowered}" in n and "thin" in n for n in result.notes) == 1
    )
    assert "<td>DEGREE_LOWERED</td>" in (tmp_path / "report.html").read_text()


def test_a_fixed_bandwidth_has_no_rate():
    rates = xs.simulate(small_study(n=[30, 70, 90])).rates.query("criterion == 'bandwidth'")
    assert rates[["slope", "std_error"]].to_numpy().tolist() == [[0, 0]]


def test_code_that_could_never_resume_is_refused_at_the_start(tmp_path, rng):
    study = small_study(estimators={"dice": xs.per_replication(lambda x, y, at: at + rng.normal())})
    with pytest.raises(xs.InputError, match="Fix its random seed"):
        xs.simulate(study, tmp_path)


def test_code_that_fails_now_and_then_is_not_refused(tmp_path):
    calls = iter(range(100))
    flaky = xs.per_replication(lambda x, y, at: at + 0 / (next(calls) % 4))
    assert xs.simulate(small_study(estimators={"f": flaky}), tmp_path).summary["failed"][0] == 5


@pytest.mark.parametrize("name", ["summary.csv", "study.json", "report.html"])
def test_other_peoples_files_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(xs.InputError, match="Choose a"):
        xs.simulate(small_study(), tmp_path)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def full_after_two_chunks(descriptor):
        if len(chunk_files(tmp_path)) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setenv("XSMOOTH_THREADS", "1")
        patch.setattr(os, "fsync", full_after_two_chunks)
        with pytest.raises(OSError, match=r"No space left.*the same command resumes"):
            xs.simulate(small_study(), tmp_path, chunk_size=4)
    assert not list(tmp_path.rglob("*.partial"))
    assert xs.open_result(tmp_path).notes == ["Unfinished: these are 8 of 20 replications."]
    assert_same_results(xs.simulate(small_study(), tmp_path), xs.simulate(small_study()))


@pytest.mark.parametrize("name", ["study.json", "report.html"])
def test_any_write_that_fails_names_its_file(tmp_path, monkeypatch, name):
    rename = Path.replace

    def too_large(draft, path):
        if path.name == name:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        rename(draft, path)

    monkeypatch.setattr(Path, "replace", too_large)
    with pytest.raises(OSError, match=rf"Cannot save .*{name}: File too large.*command resumes"):
        xs.simulate(small_study(), tmp_path)


def test_a_damaged_chunk_is_named_and_made_again(tmp_path):
    xs.simulate(small_study(), tmp_path, chunk_size=8)
    (victim,) = tmp_path.glob("chunks/*-8-16-0.npz")
    victim.write_bytes(victim.read_bytes()[:200])
    with pytest.raises(xs.InputError, match=r"-8-16-0\.npz is damaged"):
        xs.simulate(small_study(), tmp_path)
    victim.unlink()
    assert_same_results(xs.simulate(small_study(), tmp_path), xs.simulate(small_study()))


def test_a_run_survives_ctrl_c_and_kill_and_admits_no_second_process(tmp_path, request):
    # A test run in the background would otherwise pass on that Ctrl-C is ignored.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text(STUDY_FILE.replace("replications = 20", "replications = 1000"))
    arguments = ["simulate", str(file), "--out", str(out)]
    # Windows can only kill, and the process then ends with 1.
    for code in (130, -signal.SIGKILL) if os.name == "posix" else (1,):
        saved = len(chunk_files(out))
        with subprocess.Popen(
            [*COMMAND, *arguments, "--replications", "10000000"],
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                wait_until(lambda saved=saved: len(chunk_files(out)) > saved)
                with pytest.raises(xs.InputError, match="Another process"):
                    xs.simulate(xs.read_study(file), out)
            finally:
                process.send_signal(signal.SIGINT) if code == 130 else process.kill()
            assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == code
    finished = command(*arguments)
    assert "Resuming" in finished.stderr
    assert "Mean scores" in finished.stdout
    assert not list(out.rglob("*.partial"))
    assert_same_results(xs.open_result(out), xs.simulate(xs.read_study(file)))


def test_a_folder_of_format_1_opens_and_extends(tmp_path):
    out = shutil.copytree(SAVED, tmp_path / "out")
    saved = xs.open_result(out)
    pd.testing.assert_frame_equal(saved.summary, pd.read_csv(out / "summary.csv"))
    study = xs.read_study(out / "study.toml")
    # The same seed must give the same draws in every later version.
    assert_same_results(saved, xs.simulate(study))
    finished = command("simulate", out / "study.toml", "--out", out, "--replications", 12)
    assert "Resuming: 16 of 24" in finished.stderr
    assert len(scores(xs.open_result(out), "LL", "mise")) == 24


def test_a_folder_of_format_2_opens_and_extends(tmp_path):
    """It began in format 1, and has a dropped estimator and one that was run again."""
    out = shutil.copytree(SAVED.with_name("format-2"), tmp_path / "out")
    saved, study = xs.open_result(out), xs.read_study(out / "study.toml")
    pd.testing.assert_frame_equal(saved.summary, pd.read_csv(out / "summary.csv"))
    assert xs.open_result(out, hidden=True).estimators == ["LL (run 1)", "LL", "line", "near"]
    assert len(saved.machines) == 2 * len(study.scenarios)
    untimed = replace(study, criteria=list(study.criteria)[:-1], replications=10)
    assert_same_results(xs.simulate(untimed, out), xs.simulate(untimed))


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "study.json").write_text('{"format": 4}')
    with pytest.raises(xs.InputError, match="Upgrade xsmooth"):
        xs.open_result(tmp_path)
