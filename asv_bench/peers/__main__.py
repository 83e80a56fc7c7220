"""xsmooth beside its peers, on the same work: python asv_bench/peers [NAME ...].

Contestants take turns, and each one's best time counts. Starting R, reading data and compiling are
not timed. A peer that is not installed is named and left out. A NAME picks every race that begins
with it.
"""

import argparse
import os
import platform
import warnings

import bandwidths
import commands
import default
import lowess
import models
import racing
import studies

from xsmooth_backends import load_backend
from xsmooth_backends.base import usable_cores

RACES = {
    name: race
    for part in (default, lowess, bandwidths, studies, models, commands)
    for name, race in part.RACES.items()
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RACES))
parser.add_argument("--turns", type=int, default=2, help="the first includes imports")
parser.add_argument("--backends", nargs="+", default=["numpy", "numba"])
parser.add_argument(
    "--threads", nargs="+", type=int, default=sorted({1, usable_cores()}), help="for xsmooth"
)
options = parser.parse_args()
if unknown := [name for name in options.names if not any(e.startswith(name) for e in RACES)]:
    parser.error(f"unknown {', '.join(unknown)}; choose from {', '.join(RACES)}")
os.environ["RAYON_NUM_THREADS"] = "1"  # For the peers in Rust.
warnings.simplefilter("ignore")  # The peers warn at length where they fail.
print(platform.platform(), *load_backend("numpy").devices())
track = racing.Track(options.turns, options.backends, options.threads)
for name, race in RACES.items():
    if name.startswith(tuple(options.names) or ""):
        race(track)
