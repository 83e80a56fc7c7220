"""The command for a GPU host, rehearsed on NumPy; and what asv installs."""

import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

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
    return json.loads(path.read_text()) if path.exists() else {}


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
    assert run(tmp_path, "--steps", "fits", "--afresh").startswith("fits-numpy")
    assert steps_in(tmp_path)["values-numpy"] == first["values-numpy"]
    assert "One default curve" in (tmp_path / "gpu-figures.md").read_text()


@posix
def test_a_spent_budget_names_where_a_fresh_host_goes_on(tmp_path):
    printed = run(tmp_path / "first", "--minutes", "0.04", "--steps", "study", "fits")
    assert printed.endswith("--start-at study-numpy\n")
    assert not any("host" in each for each in steps_in(tmp_path / "first").values())
    run(tmp_path / "second", "--steps", "study", "fits", "--start-at", "fits-numpy")
    assert list(steps_in(tmp_path / "second")) == ["fits-numpy"]


def test_what_is_stale_runs_again_and_what_is_doubtful_runs_last(module):
    host, subject = module("gpu_host"), {"card": "A", "source": "1"}
    steps = [each for each in module("gpu_steps").steps_for(["jax"]) if each.backend == "jax"]
    records = [
        {"failure": "."},
        {"stopped": 200},
        {},
        {"card": "B"},
        {"source": "2"},
        {"stopped": 9},
    ]
    results = {step.name: subject | each for step, each in zip(steps, records, strict=True)}
    order = [step.kind for step in host.to_do(steps, results, subject, 480)]
    assert order == ["race", "tests", "asv", "values", "study"]


def test_keeping_joins_the_figures_of_two_cards_and_names_each(module, tmp_path, monkeypatch):
    host = module("gpu_host")
    monkeypatch.setattr(host, "ROOT", tmp_path)
    monkeypatch.setattr(host, "KEPT", tmp_path / "docs")
    record = {"host": "a CPU", "date": "2027-01-01", "source": "1", "seconds": {"job": 2.0}}
    for name, card in ("fits-cupy", "A"), ("fits-jax", "B"), ("fits-torch", None):
        host.save(tmp_path / name, {name: record | {"card": card}}, tmp_path / "page.md")
        refusal = host.keep(SimpleNamespace(folder=tmp_path / name))
        assert bool(refusal) == (card is None)
    page = (tmp_path / "docs" / "gpu-figures.md").read_text()
    assert re.findall(r"Measured on (\w).*: (.*)\.", page) == [
        ("A", "fits-cupy"),
        ("B", "fits-jax"),
    ]
    assert "| job | 2.0 s | 2.0 s |" in page


@pytest.mark.parametrize(
    ("jax", "card", "verdict"),
    [
        (2, "A", "4.00 times.*2.00 times.*\nIt wins"),
        (0.5, "A", "does not win"),
        (2, "B", "undecided"),
    ],
)
def test_the_race_is_won_only_against_both_rivals_on_one_card(module, jax, card, verdict):
    times = {"cupy": (1, 1, "A"), "plain": (2, 8, "A"), "jax": (jax, jax, card)}
    records = {
        name: {"seconds": {"a": a, "b": b}, "card": card, "source": "1"}
        for name, (a, b, card) in times.items()
    }
    *_, words = module("gpu_page").race(records)
    assert re.search(verdict, words)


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
