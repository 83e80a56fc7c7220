"""The host's time in `xsmooth reproduce --replications 1000000`, beside a stand-in for a GPU.

    python asv_bench/checks/instant_device.py [milliseconds for each chunk of 16,384]

The stand-in sleeps, and gives real scores that were computed beforehand. It leaves Python free
meanwhile, and has no library to import and nothing to compile, so a real device can only add time.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from xsmooth.studies.paper import paper_study
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scoring.chunk import Task
from xsmooth_backends import Backend

REPLICATIONS, CHUNK, COMPUTED = 1_000_000, 16_384, 256


def command(milliseconds, scratch):
    """Runs it, and notes when each chunk of the large study began and ended."""
    from xsmooth.cli import main

    real, moments = pickle.loads((scratch / "chunks").read_bytes()), []

    @cache
    def repeated(function, size):
        rows = np.arange(size) % COMPUTED
        return {
            key: entry._replace(
                values=entry.values.take(rows, 1), sums=entry.sums * size / COMPUTED
            )
            for key, entry in real[function].items()
        }

    def run(engine, task, keys):
        began, chunk = time.time(), repeated(task.scenario.function, task.size)
        time.sleep(milliseconds / 1000 * task.size / CHUNK)
        if engine.study.replications == REPLICATIONS:
            moments.extend([began, time.time()])
        return {key: chunk[key] for key in keys}

    Engine.run, Engine.chunk_size = run, lambda engine, scenario: CHUNK
    Backend.threads = 1  # As on a GPU.
    sys.argv[1:] = ["reproduce", f"--replications={REPLICATIONS}", f"--out={scratch / 'study'}"]
    try:
        main()
    finally:
        (scratch / "moments").write_bytes(pickle.dumps(moments))


def measure(milliseconds, scratch):
    engine = Engine(paper_study(COMPUTED), "numpy")
    real = {each.function: engine.run(Task(each, 0, COMPUTED)) for each in engine.scenarios}
    (scratch / "chunks").write_bytes(pickle.dumps(real))
    env = os.environ | {"XSMOOTH_BACKEND": "numpy"}
    arguments = [sys.executable, __file__, str(milliseconds), scratch]
    start = time.time()
    subprocess.run(arguments, env=env, check=True, stdout=subprocess.DEVNULL)
    end, used = time.time(), os.times()
    moments = pickle.loads((scratch / "moments").read_bytes())
    print(
        f"{end - start:.2f} s ({used.children_user + used.children_system:.2f} s of CPU): "
        f"{moments[0] - start:.2f} s before the first chunk, {moments[-1] - moments[0]:.2f} s for "
        f"{len(moments) // 2} chunks at {milliseconds:g} ms, "
        f"{end - moments[-1]:.2f} s after the last"
    )


if len(sys.argv) > 2:
    command(float(sys.argv[1]), Path(sys.argv[2]))
else:
    with tempfile.TemporaryDirectory() as name:
        measure(float(sys.argv[1]) if sys.argv[1:] else 0, Path(name))
