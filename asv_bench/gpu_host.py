"""Checks and times xsmooth on a GPU host that has no network and little time.

With a network:  python asv_bench/gpu_host.py fetch --python-version 3.12
On the host:     python asv_bench/gpu_host.py run --out results
Back here:       python asv_bench/gpu_host.py keep results

``fetch`` fills .offline/ with the small packages that a CUDA image lacks, and the git history that
asv needs; copy it along with the checkout. The host supplies git, NumPy, SciPy, pandas, matplotlib,
scikit-learn, statsmodels, Typer, Rich, Jinja, pytest, hypothesis, and any of CuPy, JAX and PyTorch.

``run`` takes the steps in order of worth, saves each as it ends, and stops within its minutes.
It leaves out what ``--out`` or the checkout already holds for this source and card. Figures of
another source or card stay until their step has run again.
``keep`` puts results into the checkout, with their page in docs/gpu-figures.md.
"""

import argparse
import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import date
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from gpu_page import page_of
from gpu_steps import KINDS, OFFLINE, ROOT, steps_for

KEPT = ROOT / "asv_bench" / "gpu"
PACKAGES = ["array-api-compat", "array-api-extra", "asv", "filelock", "narwhals", "openpyxl"]
PACKAGES += ["threadpoolctl"]
#: These would bring a second NumPy or pytest.
BARE_PACKAGES = ["array-api-strict", "execnet", "pytest-xdist"]
#: Seconds: after which a step is taken to hang, and that are left for ending.
HANGING, ENDING = 240, 2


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


def card():
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True).splitlines()[0]
    except (OSError, subprocess.CalledProcessError):
        sys.exit("nvidia-smi finds no GPU. With --rehearse, the steps run small on the CPU.")


def source():
    """A digest of the code that is measured. A copied checkout may have no commit to name."""
    files = sorted(path for top in ("xsmooth", "backends") for path in (ROOT / top).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def saved(folder):
    """Each step's record, which names the card and the source that it measured."""
    path = folder / "results.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(folder, results, page):
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(results, indent=1) + "\n"
    for path, content in (folder / "results.json", text), (page, page_of(results)):
        draft = path.with_suffix(".draft")  # A kill must leave no half-written file.
        draft.write_text(content, "utf-8")
        draft.replace(path)


def is_done(record, subject):
    return subject.items() <= record.items() and not {"failure", "stopped"} & record.keys()


def to_do(steps, results, subject, seconds):
    """Those that are not done. Any that failed, or may need more than these seconds, come last."""

    def is_doubtful(step):
        record = results.get(step.name, {})
        has_failed = "failure" in record and subject.items() <= record.items()
        return has_failed or record.get("stopped", 0) > min(seconds, HANGING) / 2

    left = (step for step in steps if not is_done(results.get(step.name, {}), subject))
    return sorted(left, key=is_doubtful)


def take(step, seconds, scratch, options):
    """Its record, or None if it needed more seconds. It ends when this process does."""
    path = os.pathsep.join(map(str, [ROOT, ROOT / "backends", OFFLINE / "site"]))
    env = os.environ | {"PYTHONPATH": path, "ASV_PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
    size, answer = "small" if options.rehearse else "full", scratch / f"{step.name}.json"
    command = [sys.executable, Path(__file__).with_name("gpu_steps.py"), step.kind, step.backend]
    with (options.out / "log.txt").open("a") as log:
        print(f"== {step.name}", file=log, flush=True)
        streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        command += [size, str(seconds), options.out, answer]
        with subprocess.Popen(command, cwd=ROOT, env=env, process_group=0, **streams) as process:
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                return None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    if answer.exists():
        return json.loads(answer.read_text())
    last = (options.out / "log.txt").read_text(errors="replace").splitlines()[-1]
    return {"failure": f"It ended with the status {process.returncode}: {last[:200]}"}


def run(options):
    deadline, out = time.monotonic() + 60 * options.minutes - ENDING, options.out
    subject = {"card": None if options.rehearse else card(), "source": source()}
    usual = ["numpy" if options.rehearse else "cupy", "jax", "torch"]
    if not (backends := options.backends or [name for name in usual if find_spec(name)]):
        return "None of CuPy, JAX and PyTorch is installed."
    if not (OFFLINE.exists() or find_spec("array_api_extra")):
        return "The checkout has no .offline/. Run `fetch` where there is a network, and copy it."
    steps = [each for each in steps_for(backends) if each.kind in options.steps]
    if options.start_at not in (None, *(names := [each.name for each in steps])):
        return f"--start-at must be one of: {', '.join(names)}."
    steps = steps[names.index(options.start_at) :] if options.start_at else steps
    results = saved(out)
    if options.rehearse and any(each.get("card") for each in results.values()):
        return f"{out} holds the figures of a GPU. Rehearse with another --out."
    results |= {
        name: record
        for name, record in saved(KEPT).items()
        if is_done(record, subject) and not is_done(results.get(name, {}), subject)
    }
    save(out, results, page := out / "gpu-figures.md")
    plan = partial(to_do, subject=subject, seconds=60 * options.minutes)
    queue = plan(steps, {} if options.afresh else results)
    with tempfile.TemporaryDirectory() as scratch:
        while queue and (left := deadline - (start := time.monotonic())) > 0:
            record = take(step := queue.pop(0), min(left, HANGING), Path(scratch), options)
            took = round(time.monotonic() - start, 1)
            if record is None:
                record = results.get(step.name, {}) | {"stopped": took}
            else:
                record |= subject | {"date": str(date.today()), "took": took}
            results[step.name] = record
            save(out, results, page)
            outcome = "stopped" if "stopped" in record else record.get("failure", "done")
            print(f"{step.name:14}{took:6.1f} s  {outcome}", flush=True)
    print(f"The figures are in {page}, and the steps' output in log.txt.")
    failed = [step.name for step in steps if "failure" in results.get(step.name, ())]
    if left_over := [step.name for step in plan(steps, results) if step.name not in failed]:
        print(f"Steps left: {len(left_over)}. To go on, run again. On a fresh host, first `keep`")
        print(f"this folder, or add: --start-at {left_over[0]}")
    return f"Failed: {', '.join(failed)}." if failed else None


def keep(options):
    if not (found := {name: e for name, e in saved(options.folder).items() if e.get("card")}):
        return f"{options.folder} has no figures of a GPU. Name the --out of a run on one."
    save(KEPT, saved(KEPT) | found, ROOT / "docs" / "gpu-figures.md")
    print(f"Kept {len(found)} steps in asv_bench/gpu/results.json and docs/gpu-figures.md.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (fetch, run, keep)}
    for action, command in parsers.items():
        command.set_defaults(action=action)
    parsers[fetch].add_argument("--python-version", default=platform.python_version())
    parsers[keep].add_argument("folder", type=Path, help="the --out of a run")
    option = parsers[run].add_argument
    option("--out", type=lambda name: Path(name).resolve(), default=ROOT / "runs" / "gpu")
    option("--minutes", type=float, default=8, help="the budget of time; default 8")
    option("--steps", nargs="+", choices=KINDS, default=KINDS, help="only steps of these kinds")
    option("--backends", nargs="+", choices=["cupy", "jax", "torch", "numpy"], help="only these")
    option("--start-at", metavar="STEP", help="leave out the steps before this one")
    option("--afresh", action="store_true", help="measure again what is already saved")
    option("--rehearse", action="store_true", help="take every step at a small size on the CPU")
    parsed = parser.parse_args()
    sys.exit(parsed.action(parsed))
