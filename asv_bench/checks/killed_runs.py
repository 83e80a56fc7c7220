"""Kill `xsmooth reproduce` at 20 random moments, resume it, and compare with an unbroken run."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xsmooth as xs

REPLICATIONS = 10_000
moments = random.Random(0)

with tempfile.TemporaryDirectory() as name:
    out = Path(name)
    command = [sys.executable, "-m", "xsmooth.cli", "reproduce", "--out", name]
    command += ["--replications", str(REPLICATIONS)]

    def saved():
        return len(list(out.glob("chunks/*.npz")))

    counts = []
    for kill in range(20):
        before = saved()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            # One in four dies while starting up; the others, while computing and saving.
            while kill % 4 and saved() == before and run.poll() is None:
                time.sleep(0.01)
            time.sleep(moments.uniform(0, 0.3 if kill % 4 else 1))
            if run.poll() is not None:
                sys.exit("The run ended before it was killed; raise REPLICATIONS.")
            run.kill()
        counts.append(saved())
    subprocess.run(command, check=True, capture_output=True)
    print(f"Chunks saved at each kill: {counts}, of {saved()}")
    resumed = xs.open_result(out).to_pandas()["score"]

unbroken = xs.simulate(xs.paper_study(REPLICATIONS)).to_pandas()["score"]
gap = (resumed / unbroken - 1).abs().max(skipna=False)
print(f"Largest relative difference in {len(unbroken):,} scores: {gap:.1e}")
