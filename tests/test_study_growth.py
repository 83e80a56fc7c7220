"""A folder takes more estimators, scenarios and criteria, and computes only those."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, chunk_files, scores, small_study
from xsmooth import simulation
from xsmooth.smoothing.local.bandwidth import thumb
from xsmooth.studies.storage.folder import Folder


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    monkeypatch.setattr(simulation, "write_report", lambda *arguments, **options: None)


@pytest.fixture
def saves(monkeypatch):
    """How often each score has been saved."""
    counts, save = Counter(), Folder.save

    def counted(folder, task, chunk):
        save(folder, task, chunk)
        counts.update((task.scenario, i, key) for i in range(*task[1:]) for key in chunk)

    monkeypatch.setattr(Folder, "save", counted)
    return counts


class Killed(Exception):
    pass


def killed(study, folder, after, **options):
    reports = iter(range(10**6))

    def die(done, total):
        if next(reports) >= after:
            raise Killed

    with pytest.raises(Killed):
        xs.simulate(study, folder, progress=die, **options)


def level(shrink=1.0):
    return xs.per_replication(lambda x, y, grid, rng: shrink * y.mean() + rng.normal() * grid)


@pytest.mark.parametrize("workers", [None, 2])
def test_a_folder_grown_in_steps_and_killed_equals_one_run(tmp_path, saves, workers):
    if workers:
        pytest.importorskip("distributed")
    estimators = small_study().estimators
    steps = [
        {},
        {"estimators": {"own": level()} | estimators, "criteria": ["coverage", "eve"]},
        {"n": [30, 40], "noise": ["ar1(0.5)", "normal"], "estimators": {"LL": estimators["LL"]}},
        {"replications": 30, "estimators": estimators | {"own": level()}},
        {"criteria": {"c": lambda x, a, b: a[:, 0], "ase": "ase", "mise": "mise"}},
        {"criteria": ["mise", "length", "eve", "coverage", "ase"]},
    ]
    study = small_study(design="uniform")
    for index, changes in enumerate(steps):
        study = replace(study, **changes)
        killed(study, tmp_path, after=1, chunk_size=7)
        assert xs.open_result(tmp_path).notes
        if index % 2:
            files = {path: path.read_bytes() for path in chunk_files(tmp_path)}
            grown = xs.simulate(
                study, tmp_path, chunk_size=5, workers=workers if index == 3 else None
            )
            assert all(path.read_bytes() == content for path, content in files.items())
    expected = xs.simulate(study)
    assert_same_results(grown, expected)
    for name in "differences", "curves", "statuses", "ranking":
        pd.testing.assert_frame_equal(getattr(grown, name), getattr(expected, name), rtol=1e-9)
    assert grown.notes == expected.notes
    assert set(saves.values()) == {1}


def test_old_estimators_run_only_in_the_replay_check(tmp_path):
    seen = set()

    def counted(x, y, grid):
        seen.add(y[0])
        return y.mean() + grid

    study = small_study(estimators={"own": xs.per_replication(counted)}, replications=200)
    xs.simulate(study, tmp_path)
    seen.clear()
    xs.simulate(replace(study, estimators=study.estimators | {"line": xs.Linear()}), tmp_path)
    assert len(seen) == 10


def test_a_spared_neighbour_is_still_known_by_its_curve(tmp_path):
    def study(shrink):
        criteria = {"same": lambda grid, curves, truth: 0 * curves[:, 0]}
        return small_study(estimators={"own": level(shrink)}, criteria=criteria)

    xs.simulate(study(1), tmp_path)
    with pytest.raises(xs.InputError, match=r"rerun=\['own'\]"):
        xs.simulate(study(1.5), tmp_path)


def test_sparing_misses_no_changed_criterion_and_refuses_no_batch(tmp_path):
    def study(limit):
        criteria = {"far": lambda grid, curves, truth: abs(curves - truth).max(axis=1) > limit}
        pooling = {"own": lambda x, y, grid: 1e-3 * y.mean() + y[:, :1] + grid}
        return small_study(estimators=pooling, criteria=criteria, functions=["x"])

    assert_same_results(xs.simulate(study(0.3), tmp_path), xs.simulate(study(0.3), tmp_path))
    with pytest.raises(xs.InputError, match=r"criteria\['far'\]"):
        xs.simulate(study(0.27), tmp_path)


def test_a_new_estimators_parameter_does_not_run_its_neighbour_again(tmp_path):
    calls = []
    slow = xs.per_replication(lambda x, y, grid: calls.append(0) or y.mean() + grid)
    study = small_study(estimators={"slow": slow}, replications=96)
    xs.simulate(study, tmp_path)
    told = {"told": xs.per_replication(lambda x, y, grid, k: y[k] + grid)}
    calls.clear()
    grown = xs.simulate(
        replace(study, estimators=study.estimators | told, parameters={"k": [0, 1]}), tmp_path
    )
    assert len(calls) == 32 + 2 * 3
    np.testing.assert_array_equal(
        *(scores(each, "slow", "mise")[-96:] for each in (grown, xs.simulate(study)))
    )
    assert len(set(grown.table()["told"])) == 2


def test_what_is_dropped_is_hidden_and_kept(tmp_path, saves):
    whole = small_study(n=[30, 40])
    first = xs.simulate(whole, tmp_path)
    part = small_study(estimators={"line": xs.Linear()}, criteria=["eve"])
    assert_same_results(xs.simulate(part, tmp_path), xs.simulate(part))
    assert xs.open_result(tmp_path).estimators == ["line"]
    assert_same_results(xs.open_result(tmp_path, hidden=True), first)
    with pytest.raises(xs.InputError, match=r"estimators\['LL'\] was .*rerun=\['LL'\]"):
        xs.simulate(small_study(estimators={"LL": xs.LocalPolynomial()}), tmp_path)
    assert_same_results(xs.simulate(whole, tmp_path), first)
    assert set(saves.values()) == {1}


def test_an_estimator_tried_on_fewer_replications_keeps_them(tmp_path, saves):
    xs.simulate(small_study(replications=200), tmp_path)
    study = small_study(estimators=small_study().estimators | {"own": level()}, replications=100)
    xs.simulate(study, tmp_path)
    counts = xs.open_result(tmp_path, hidden=True).summary.groupby("estimator")["replications"]
    assert counts.max().to_dict() == {"LL": 200, "line": 200, "own": 100}
    study = replace(study, replications=220, criteria=["mise", "eve", "l1"])
    assert_same_results(xs.simulate(study, tmp_path), xs.simulate(study))
    assert {count for key, count in saves.items() if key[2].estimator == "own"} == {1}


def test_changed_code_is_known_in_a_new_scenario(tmp_path):
    def study(n, shrink=1, spread=1):
        noise = {"own": lambda x, rng: rng.normal(0, spread, len(x))}
        return small_study(n=n, estimators={"own": level(shrink)}, noise=noise)

    xs.simulate(study(40), tmp_path)
    for change, part in {"shrink": "estimators", "spread": "noise"}.items():
        with pytest.raises(xs.InputError, match=rf"{part}\['own'\] now gives"):
            xs.simulate(study(80, **{change: 2}), tmp_path)
    assert_same_results(xs.simulate(study(80), tmp_path), xs.simulate(study(80)))


def test_the_repair_of_a_rare_failure_is_pointed_out(tmp_path):
    def study(unlucky):
        fit = xs.per_replication(lambda x, y, grid: grid + 0 / int(y[0] != unlucky))
        return small_study(estimators={"own": fit}, replications=80)

    unlucky = small_study().draw(70)[1][0]
    for _ in range(2):
        assert "own failed in 1" in xs.simulate(study(unlucky), tmp_path).notes[0]
    assert "no longer fails" in xs.simulate(study(None), tmp_path).notes[0]
    assert xs.simulate(study(None), tmp_path, rerun="own").notes == []


def test_a_changed_estimator_is_run_again_on_request(tmp_path, saves):
    def study(shrink):
        return small_study(estimators={"own": level(shrink), "line": xs.Linear()})

    first = xs.simulate(study(1), tmp_path, chunk_size=5, rerun="own")
    with pytest.raises(xs.InputError, match=r"rerun=\['own'\]"):
        xs.simulate(study(2), tmp_path)
    saves.clear()
    killed(study(2), tmp_path, after=2, rerun=["own"])
    second = xs.simulate(study(2), tmp_path, rerun=["own"])
    assert_same_results(second, xs.simulate(study(2)))
    assert {(key[2].estimator, count) for key, count in saves.items()} == {("own", 1)}
    killed(study(3), tmp_path, after=1, rerun=["own"])
    fourth = xs.simulate(study(4), tmp_path, rerun=["own"])
    assert_same_results(fourth, xs.simulate(study(4)))
    (tmp_path / "study.json").unlink()
    assert_same_results(xs.simulate(study(4), tmp_path), fourth)
    held = xs.open_result(tmp_path, hidden=True)
    assert len(scores(held, "own (run 3)", "mise")) == 5
    for name, result in {"own (run 1)": first, "own (run 2)": second, "own": fourth}.items():
        np.testing.assert_array_equal(scores(held, name, "eve"), scores(result, "own", "eve"))
    with pytest.raises(xs.InputError, match="Did you mean 'own'"):
        xs.simulate(study(4), tmp_path, rerun=["owm"])


def test_changed_data_are_refused(tmp_path):
    def study(spread=1, last=1.0, rho=0.5, nominal=0.9):
        return small_study(
            design={"mine": np.linspace(0, last, 40)},
            noise={"own": lambda x, rng: rng.normal(0, spread, len(x)), "ar": f"ar1({rho})"},
            criteria=["coverage"],
            level=nominal,
        )

    xs.simulate(study(), tmp_path)
    for change, message in [
        ({"spread": 1.01}, r"noise\['own'\].*other values"),
        ({"last": 0.99}, r"design\['mine'\] was 40 given points"),
        ({"rho": 0.6}, r"was ar1\(0.5\) and is now ar1\(0.6\)"),
        ({"nominal": 0.8}, "was coverage at 0.9"),
    ]:
        with pytest.raises(xs.InputError, match=message):
            xs.simulate(study(**change), tmp_path)


def test_a_changed_built_in_method_blocks_only_its_own_growth(tmp_path, monkeypatch):
    study = small_study(estimators={"LL": xs.LocalPolynomial(bandwidth="thumb")})
    old, constant = xs.simulate(study, tmp_path), thumb.kernel_constant
    monkeypatch.setattr(thumb, "kernel_constant", lambda *fit: 1.001 * constant(*fit))
    study = replace(study, estimators=study.estimators | {"own": level()})
    found = xs.simulate(study, tmp_path)
    np.testing.assert_array_equal(scores(found, "LL", "mise"), scores(old, "LL", "mise"))
    study = replace(study, criteria=["mise", "l1"])
    with pytest.raises(xs.InputError, match=r"built in.*rerun=\['LL'\]"):
        xs.simulate(study, tmp_path)
    assert_same_results(xs.simulate(study, tmp_path, rerun="LL"), xs.simulate(study))


def test_a_folder_of_format_1_grows_and_keeps_its_chunks(tmp_path, saves):
    out = shutil.copytree(Path(__file__).parent / "folders" / "format-1", tmp_path / "out")
    study, files = xs.read_study(out / "study.toml"), {p: p.read_bytes() for p in chunk_files(out)}
    study = replace(
        study,
        estimators={"near": xs.Neighbors()} | study.estimators,
        criteria=["ase", *study.criteria],
        design=["beta(2, 2)", *reversed(study.design)],
        response=["gaussian"],
    )
    expected = xs.simulate(study)
    assert_same_results(xs.simulate(study, out), expected)
    assert all(path.read_bytes() == content for path, content in files.items())
    assert len(saves) == 8 * (3 * 3 * 4 - 2 * 2 * 3)
    (out / "study.json").unlink()
    assert_same_results(xs.simulate(study, out), expected)
