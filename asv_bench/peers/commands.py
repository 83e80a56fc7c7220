"""`xsmooth smooth` against a script with pandas. Both are timed from the start of Python."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from racing import Samples, largest_difference, timed

SCRIPT = """
import sys, pandas, xsmooth
table = pandas.read_{}(sys.argv[1])
xsmooth.smooth(table["x"], table["y"]).to_frame().to_csv(sys.argv[2], index=False)
"""


def race(track, kind):
    samples = Samples(1, 10**6)
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, f"data.{kind}"), Path(folder, "curve.csv")
        frame = pd.DataFrame({"x": samples.x[0], "y": samples.y[0]})
        getattr(frame, f"to_{kind}")(data, index=False)

        def python(*arguments):
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            return pd.read_csv(out).iloc[:, 1]

        script = partial(python, "-c", SCRIPT.format(kind), data, out)
        options = "--x", "x", "--y", "y", "--out", out
        command = partial(python, "-m", "xsmooth.cli", "smooth", data, *options)
        contestants = {"pandas and xs.smooth": ("pandas", partial(timed, script))}
        contestants |= track._replace(backends=["numpy"]).ours(partial(timed, command))
        track.race(f"A million rows of {kind}", contestants, largest_difference)


RACES = {f"file-{kind}": partial(race, kind=kind) for kind in ("csv", "parquet")}
