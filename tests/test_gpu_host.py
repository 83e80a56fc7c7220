"""The command for a GPU host, rehearsed on NumPy; and what asv installs."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from study_helpers import wait_until

BENCH = Path(__file__).parents[1] / "asv_bench"
RUN = [sys.executable, BENCH / "gpu_host.py", "run", "--rehearse", "--backends", "numpy"]
posix = pytest.mark.skipif(os.name != "posix", reason="it stops steps by their process group")


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return import_module


def run(out, *options):
    return subprocess.check_output([*RUN, "--out", out, *options], text=True)


def steps_in(out):
    path = out / "results.json"
    return json.loads(path.read_text())["steps"] if path.exists() else {}


@posix
def test_a_kill_loses_one_step_and_leaves_no_process(tmp_path):
    psutil = pytest.importorskip("psutil")
    with subprocess.Popen([*RUN, "--out", tmp_path], stdout=subprocess.DEVNULL) as process:
        family = psutil.Process(process.pid)
        wait_until(lambda: steps_in(tmp_path) and len(family.children(recursive=True)) > 1)
        started = family.children(recursive=True)
        process.kill()

    def has_ended(each):
        try:
            return each.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, started)))
    first = steps_in(tmp_path)
    assert list(first) == ["values-numpy"]
    assert "## Values against NumPy" in (tmp_path / "gpu-figures.md").read_text()

    assert run(tmp_path, "--steps", "values", "fits").startswith("fits-numpy")
    assert steps_in(tmp_path)["values-numpy"] == first["values-numpy"]
    assert "One default curve" in (tmp_path / "gpu-figures.md").read_text()


@posix
def test_a_spent_budget_names_where_a_fresh_host_goes_on(tmp_path):
    printed = run(tmp_path / "first", "--minutes", "0.035", "--steps", "study", "fits")
    assert printed.endswith("--start-at study-numpy\n")
    assert not steps_in(tmp_path / "first")
    run(tmp_path / "second", "--steps", "study", "fits", "--start-at", "fits-numpy")
    assert list(steps_in(tmp_path / "second")) == ["fits-numpy"]


def test_results_are_joined_only_if_source_and_card_are_the_same(module, tmp_path):
    host, subject = module("gpu_host"), {"card": "A", "source": "1"}
    steps = {"tests-jax": {"failure": "It was stopped.", "date": "2027-01-01"}}
    host.save(tmp_path, subject, steps, tmp_path / "page.md")
    assert host.saved(tmp_path, subject) == steps
    assert not host.saved(tmp_path, subject | {"card": "B"})
    assert not host.saved(tmp_path, subject | {"source": "2"})
    assert "`tests-jax`: It was stopped." in (tmp_path / "page.md").read_text()


@pytest.mark.parametrize(("jax", "verdict"), [(2, "earns its place"), (0.5, "does not win")])
def test_the_race_is_won_only_against_both_rivals(module, jax, verdict):
    times = {"cupy": (1, 1), "plain": (2, 8), "jax": (jax, jax)}
    records = {name: {"seconds": dict(zip("ab", e, strict=True))} for name, e in times.items()}
    *_, words = module("gpu_page").race(records)
    assert "4.00 times as fast as CuPy, not fused" in words
    assert verdict in words


@pytest.mark.parametrize(
    ("cuda", "platform", "expected"),
    [
        (0, "linux", "x.whl[numba,jax] pytest"),
        (0, "darwin", "x.whl[numba,jax,torch] pytest"),
        (12, "linux", "x.whl[numba,jax,cuda12] pytest jax[cuda12]"),
        (14, "linux", "x.whl[numba,jax,cuda13,torch] pytest jax[cuda13]"),
    ],
)
def test_asv_gets_cuda_libraries_only_beside_a_gpu(module, cuda, platform, expected):
    assert module("install").requirements("x.whl", cuda, platform) == expected.split()
