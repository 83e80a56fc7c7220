"""Damaged records, grids and candidates that miss the truth, and NumPy code on other backends."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, chunk_files, scores, small_study
from xsmooth.studies.storage.description import describe


def without(*keys):
    def harm(text):
        record = inner = json.loads(text)
        for key in keys[:-1]:
            inner = inner[key]
        del inner[keys[-1]]
        return json.dumps(record)

    return harm


@pytest.mark.parametrize(
    ("harm", "named"),
    [
        (lambda text: text[:300], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: None, "is missing"),
        (lambda text: "[]", r"holds \[\]"),
        (without("format"), "lacks the key 'format'"),
        (without("runs"), "lacks the key 'runs'"),
        (without("study", "grid"), "lacks the key 'study.grid'"),
        (without("study", "criteria"), "lacks the key 'study.criteria'"),
        (without("truths", "m1"), "lacks the key 'truths.m1'"),
        (without("truths", "m1", 0), "does not match the grid"),
        (lambda text: text.replace('"replications": 20', '"replications": "x"'), "holds 'x'"),
    ],
)
def test_a_damaged_record_is_named_and_its_chunks_are_kept(tmp_path, harm, named):
    whole, record = xs.simulate(small_study(), tmp_path), tmp_path / "study.json"
    written = [each.stat().st_mtime_ns for each in chunk_files(tmp_path)]
    text = harm(record.read_text())
    record.unlink() if text is None else record.write_text(text)
    with pytest.raises(xs.InputError, match=f"study.json is damaged: .*{named}"):
        xs.open_result(tmp_path)
    for other in {"seed": 1}, {"grid": 21}, {"n": 50}, {"functions": {"m1": "m2"}}:
        with pytest.raises(xs.InputError, match="does not give the saved chunks"):
            xs.simulate(small_study(**other), tmp_path)
    assert "was damaged" in xs.simulate(small_study(), tmp_path).notes[0]
    assert_same_results(xs.open_result(tmp_path), whole)
    assert [each.stat().st_mtime_ns for each in chunk_files(tmp_path)] == written
    assert [each.read_text() for each in tmp_path.glob("*damaged*")] == [text] * (text is not None)


def test_a_record_of_format_1_that_has_lost_an_estimator_is_not_believed(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "folders" / "format-1", tmp_path / "out")
    whole, record = xs.open_result(out), out / "study.json"
    record.write_text(without("study", "estimators", "LL")(record.read_text()))
    with pytest.raises(xs.InputError, match="chunks do not have the estimators"):
        xs.open_result(out)
    record.unlink()
    study = xs.read_study(out / "study.toml")
    with pytest.raises(xs.InputError, match="does not give the saved chunks"):
        xs.simulate(replace(study, criteria=["eve", "mise"]), out)
    assert_same_results(xs.simulate(study, out), whole)


@pytest.mark.parametrize(("function", "n"), [("sin(20*pi*x)", 2000), ("x", 50)])
def test_the_oracle_does_not_lose_to_a_fit_of_its_own_kind(function, n):
    estimators = {"oracle": xs.VisualOracle(), "plain": xs.LocalPolynomial()}
    study = xs.Study(functions=[function], estimators=estimators, n=n, sigma=0.1, replications=8)
    result = xs.simulate(study)
    for criterion in "eve", "mise":
        assert (
            scores(result, "oracle", criterion).mean() < scores(result, "plain", criterion).mean()
        )


def test_given_and_recorded_candidates_keep_their_meaning(tmp_path):
    papers = xs.paper_study()
    for oracle in papers.estimators["VE"], xs.VisualOracle(largest=0.5):
        np.testing.assert_allclose(oracle.bandwidths(1, 5000), np.geomspace(0.01, 0.5, 40))
    assert describe(papers)["estimators"]["VE"] == "VisualOracle(method='binned', bins=401)"
    out = shutil.copytree(Path(__file__).parent / "folders" / "format-1-oracle", tmp_path / "out")
    study = replace(xs.read_study(out / "study.toml"), replications=8)
    expected = xs.simulate(replace(study, estimators={"VE": xs.VisualOracle(candidates=40)}))
    assert_same_results(xs.simulate(study, out), expected)
    assert_same_results(xs.simulate(study, out, rerun="VE"), xs.simulate(study))
    assert_same_results(xs.simulate(study, tmp_path / "new"), xs.simulate(study))


def test_a_folder_grows_whichever_of_two_tied_candidates_it_holds(tmp_path):
    """It was saved fit by fit, and in one replication the weights prefer the next candidate."""
    out = shutil.copytree(Path(__file__).parent / "folders" / "tied-oracle", tmp_path / "out")
    study = replace(xs.read_study(out / "study.toml"), replications=12)
    saved, grown, fresh = xs.open_result(out), xs.simulate(study, out), xs.simulate(study)
    bandwidths = [scores(each, "best", "bandwidth") for each in (saved, grown, fresh)]
    assert bandwidths[1].tolist() == [*bandwidths[0], *bandwidths[2][8:]]
    assert np.sum(bandwidths[1] != bandwidths[2]) == 1
    np.testing.assert_allclose(scores(grown, "best", "ase"), scores(fresh, "best", "ase"), 1e-3)


def test_a_grid_that_misses_the_truth_is_named_and_can_be_raised(tmp_path):
    functions = {"bump": "(1 + abs(x - 0.25)/0.005)**-4", "wave": "m1"}
    estimators = {"oracle": xs.VisualOracle(candidates=2)}
    study = xs.Study(functions=functions, estimators=estimators, replications=2)
    (note,) = xs.simulate(study, tmp_path).notes
    assert "401 points is too coarse" in note
    assert ("bump" in note, "wave" in note, "grid=" in note) == (True, False, True)
    assert xs.open_result(tmp_path).notes == [note]
    assert "too coarse" in (tmp_path / "report.html").read_text()
    fine = xs.simulate(replace(study, grid=4001))
    assert (fine.notes, len(fine.grid), fine.summary["failed"].sum()) == ([], 4001, 0)


def step(x):
    out = x * 0
    out[x > 0.5] = 1
    return out


def test_plain_numpy_code_runs_on_every_backend(backend):
    def study(wrap):
        return small_study(
            functions={"step": wrap(step)},
            estimators={"own": wrap(lambda x, y, grid: step(grid) * np.median(y, axis=1)[:, None])},
            criteria={"own": wrap(lambda grid, curves, truth: step(curves - truth + 0.5).sum(1))},
            design="uniform",
        )

    with xs.use_backend("numpy"):
        expected = xs.simulate(study(lambda function: function))
    assert_same_results(xs.simulate(study(xs.on_numpy)), expected)


@pytest.mark.parametrize("backend", ["jax"], indirect=True)
def test_the_error_names_the_way_to_run_numpy_code(backend):
    with pytest.raises(xs.InputError, match=r"functions\['step'\] raised TypeError.*xs.on_numpy"):
        xs.simulate(small_study(functions={"step": step}))
    with pytest.raises(xs.InputError, match=r"xs\.on_numpy"):
        xs.bias_variance([0, 1, 2], step, xs.Linear(), sigma=1)
    result = xs.simulate(small_study(estimators={"own": lambda x, y, grid: step(y)}))
    assert "xs.on_numpy" in result.notes[0]
