import json
import os
import platform
import subprocess
import sys
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

import xsmooth as xs
from study_helpers import STUDY_FILE, assert_same_results, command, small_study, wait_until
from xsmooth.studies.run import cluster

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

DASK = [sys.executable, "-m", "dask"]
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def real_cluster(tmp_path):
    """A `dask scheduler` and two worker processes, in a directory of their own."""
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [*DASK, *arguments, *PRIVATE], cwd=tmp_path, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_worker_killed_mid_run_changes_nothing(real_cluster, tmp_path):
    address, workers = real_cluster
    study = small_study(functions={"own": lambda x: x**3}, design="uniform", replications=800)

    def kill_one(done, total):
        if done == 200:
            workers[0].kill()

    found = xs.simulate(
        study, tmp_path / "out", scheduler=address, chunk_size=10, progress=kill_one
    )
    assert workers[0].poll() is not None
    assert_same_results(found, xs.simulate(study))

    lock = threading.Lock()
    with pytest.raises(xs.InputError, match="cannot be sent to workers"):
        xs.simulate(small_study(functions={"f": lambda x: x + lock.locked()}), scheduler=address)


def test_a_local_cluster_listens_on_loopback_and_gives_the_same_results(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY_FILE)
    study, listening = xs.read_study(tmp_path / "study.toml"), set()

    def look(done, total):
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
            if process.status() != psutil.STATUS_ZOMBIE:
                sockets = process.net_connections()
                listening.update(each.laddr for each in sockets if each.status == "LISTEN")

    expected, environment = xs.simulate(study), dict(os.environ)
    assert_same_results(xs.simulate(study, workers=2, progress=look), expected)
    assert dict(os.environ) == environment
    assert len(listening) >= 5
    assert {address.ip for address in listening} == {"127.0.0.1"}


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_a_worker_reuses_the_memory_that_it_frees():
    @xs.per_replication
    def page_faults(x, y, grid):
        from resource import RUSAGE_SELF, getrusage

        before = getrusage(RUSAGE_SELF).ru_minflt
        for _ in range(100):
            np.ones(2**17)  # 256 pages
        return np.full(len(grid), getrusage(RUSAGE_SELF).ru_minflt - before)

    study = small_study(
        estimators={"e": page_faults}, criteria={"faults": lambda grid, curves, truth: curves[:, 0]}
    )
    assert xs.simulate(study, workers=1).summary["mean"][0] < 1000


def test_each_gpu_gets_one_worker(monkeypatch):
    backend = SimpleNamespace(on_gpu=True, devices=lambda: ["gpu:0", "gpu:1"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    assert [each["CUDA_VISIBLE_DEVICES"] for each in cluster.worker_environments(backend, 2)] == [
        "5",
        "7",
    ]
    with pytest.raises(xs.InputError, match="at most 2, the number of GPUs"):
        cluster.worker_environments(backend, 3)


SCRIPT_THAT_STARTS_CUDA = """
import os
from distributed import Client
from xsmooth.studies.run.cluster import local_cluster

print("imported with", os.environ["CUDA_VISIBLE_DEVICES"] + ".", flush=True)
if __name__ == "__main__":
    cards = [{"CUDA_VISIBLE_DEVICES": card} for card in "57"]
    with local_cluster(cards) as workers, Client(workers) as client:
        client.wait_for_workers(2)
        print("left with", os.environ["CUDA_VISIBLE_DEVICES"])
"""


def test_a_worker_has_its_gpu_before_it_imports_the_script(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    (tmp_path / "script.py").write_text(SCRIPT_THAT_STARTS_CUDA)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert all(
        each in printed for each in ("imported with 5.", "imported with 7.", "left with 5,7")
    )


def test_dask_is_needed_only_for_a_cluster(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert len(xs.simulate(small_study()).summary) == 5
    with pytest.raises(xs.InputError, match="pip install distributed"):
        xs.simulate(small_study(), workers=2)


def test_an_empty_address_starts_nothing():
    with pytest.raises(xs.InputError, match="scheduler must be an address"):
        xs.simulate(small_study(), scheduler="")


def test_workers_and_scheduler_exclude_each_other(tmp_path):
    finished = command("reproduce", "--workers", 2, "--scheduler", "unused", cwd=tmp_path)
    assert finished.returncode == 1
    assert "not both" in finished.stderr
