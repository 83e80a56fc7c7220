"""The CPU time of the paper's study on two Dask workers, against one process with two threads.

    python asv_bench/checks/worker_cpu.py [ADDRESS]

Start-up is left out: the time is that which 10,000 more replications add. With the address of a
scheduler whose workers run on this machine, it is that cluster's.
"""

import os
import sys

import psutil

import xsmooth as xs

FIRST, MORE = 2_000, 10_000


def seconds(**options):
    """Of the whole machine, so run nothing else."""
    moments = []

    def note(done, total):
        if done >= 4 * FIRST:
            used = psutil.cpu_times()
            moments.append(used.user + used.system)

    xs.simulate(xs.paper_study(FIRST + MORE), progress=note, **options)
    return moments[-1] - moments[0]


if __name__ == "__main__":
    os.environ["XSMOOTH_THREADS"] = "2"
    alone = seconds()
    shared = seconds(**{"scheduler": sys.argv[1]} if sys.argv[1:] else {"workers": 2})
    print(f"One process {alone:.1f} s, two workers {shared:.1f} s: {shared / alone:.2f} times.")
