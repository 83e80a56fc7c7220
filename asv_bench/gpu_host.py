"""Tests and benchmarks on a GPU host that has no network.

With a network:  python asv_bench/gpu_host.py fetch --python-version 3.12
On the host:     python asv_bench/gpu_host.py run

``fetch`` fills .offline/ with the small packages that a CUDA image lacks, and the git history that
asv needs; copy it along with the checkout. The host supplies NumPy, SciPy, pandas, matplotlib,
scikit-learn, Typer, Rich, Jinja, pytest, hypothesis, and any of CuPy, JAX and PyTorch.
xsmooth need not be installed. ``run --rehearse`` takes every step at a small size on the CPU.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OFFLINE = ROOT / ".offline"
PACKAGES = [
    "array-api-compat",
    "array-api-extra",
    "asv",
    "filelock",
    "narwhals",
    "openpyxl",
    "threadpoolctl",
]
#: These would bring a second NumPy or pytest.
BARE_PACKAGES = ["array-api-strict", "execnet", "pytest-xdist"]
KERNEL_CACHES = ("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR")
STEPS = ("study", "tests", "asv")


def fetch(options):
    shutil.rmtree(OFFLINE, ignore_errors=True)
    site = OFFLINE / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", site]
    install += ["--only-binary=:all:", "--python-version", options.python_version]
    subprocess.run([*install, "--no-deps", *BARE_PACKAGES], check=True)
    subprocess.run([*install, *PACKAGES], check=True)
    subprocess.run(
        ["git", "bundle", "create", "-q", OFFLINE / "history", "HEAD"], cwd=ROOT, check=True
    )
    print(f"Filled {OFFLINE}.")


def command_seconds(options):
    """From start to exit, each time in a new folder. Only the first finds no compiled kernels."""
    command = [sys.executable, "-m", "xsmooth.cli", "reproduce", "--backend", options.backend]
    command += ["--replications", str(options.replications)]
    seconds = {}
    with tempfile.TemporaryDirectory() as kernels:
        env = os.environ | {name: os.path.join(kernels, name) for name in KERNEL_CACHES}
        for name in "cold_seconds", "warm_seconds":
            with tempfile.TemporaryDirectory() as out:
                start = time.perf_counter()
                subprocess.run(
                    [*command, "--out", out], env=env, stdout=subprocess.DEVNULL, check=True
                )
                seconds[name] = time.perf_counter() - start
    return seconds


def study(options):
    """The whole of `xsmooth reproduce` on one backend, and the study's distance from NumPy."""
    seconds = command_seconds(options)  # Before this process takes any of the card's memory.

    import numpy as np

    import xsmooth as xs

    compared = xs.paper_study(min(options.replications, 2000))
    with xs.use_backend("numpy"):
        expected = xs.simulate(compared).summary["mean"].to_numpy()
    with xs.use_backend(options.backend) as backend:
        distance = np.abs(xs.simulate(compared).summary["mean"].to_numpy() / expected - 1).max()
    record = {"backend": backend.name, "version": backend.version, "devices": backend.devices()}
    record |= {"replications": options.replications} | seconds
    print(json.dumps(record | {"distance_from_numpy": distance}))


def run(options):
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join(map(str, [ROOT, ROOT / "backends", OFFLINE / "site"]))
    env = os.environ | {"PYTHONPATH": path, "ASV_PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
    backends = ["numpy" if options.rehearse else "cupy", "jax", "torch"]
    backends = [name for name in backends if find_spec(name)]
    if not backends:
        return "None of CuPy, JAX and PyTorch is installed."

    def step(log, *arguments):
        print(f"{log}: {' '.join(map(str, arguments))}", flush=True)
        with (out / log).open("a") as file:
            command = [sys.executable, *map(str, arguments)]
            return subprocess.run(command, cwd=ROOT, env=env, stdout=file, stderr=file).returncode

    failures = 0
    if "study" in options.steps:
        size = 512 if options.rehearse else 1_000_000
        for backend in backends:
            failures += bool(step("study.txt", __file__, "study", backend, size))
    if "tests" in options.steps:
        chosen = " or ".join(backends)
        chosen = f"({chosen}) and dpill" if options.rehearse else chosen
        failures += bool(step("tests.txt", "-m", "pytest", "-q", "-n", "4", "-k", chosen))
    if "asv" in options.steps:
        with tempfile.TemporaryDirectory() as name:
            failures += run_asv(step, Path(name), out, backends, options.rehearse)
    print(f"{failures} steps failed. The results are in {out}.")
    return failures


def run_asv(step, scratch, out, backends, rehearse):
    """Leaves an archive to unpack into asv_bench/results."""
    clone, bundle = scratch / "clone", OFFLINE / "history"
    history = bundle if bundle.exists() else ROOT
    subprocess.run(
        ["git", "-c", "advice.detachedHead=false", "clone", "-q", history, clone],
        check=True,
    )
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, text=True).strip()
    config = json.loads((ROOT / "asv.conf.json").read_text())
    config |= {"repo": str(clone), "benchmark_dir": str(ROOT / config["benchmark_dir"])}
    (scratch / "asv.conf.json").write_text(json.dumps(config | {"results_dir": "results"}))
    asv = ["asv.txt", "-m", "asv", "--config", scratch / "asv.conf.json"]
    chosen = "Binning" if rehearse else rf"(time_run|distance_from_numpy)\('({'|'.join(backends)})'"
    failed = step(*asv, "machine", "--yes") or step(
        *asv, "run", "--python=same", "--set-commit-hash", commit, "--show-stderr", "-b", chosen
    )
    if (scratch / "results").exists():
        with tarfile.open(out / "asv-results.tar.gz", "w:gz") as archive:
            archive.add(scratch / "results", "results")
    return bool(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (fetch, run, study)}
    for action, command in parsers.items():
        command.set_defaults(action=action)
    parsers[fetch].add_argument("--python-version", default=platform.python_version())
    parsers[run].add_argument("--out", type=Path, default=ROOT / "asv_bench" / "gpu")
    parsers[run].add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parsers[run].add_argument("--rehearse", action="store_true")
    parsers[study].add_argument("backend")
    parsers[study].add_argument("replications", type=int)
    parsed = parser.parse_args()
    sys.exit(parsed.action(parsed))
