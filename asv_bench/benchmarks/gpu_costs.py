"""What a GPU would launch, move, copy and compile. It needs none: CuPy runs with no driver.

That takes CUDA's compiler, so it runs only if DRY_CUPY_WHEELS names a folder to fetch it into.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

JOBS = ["study-m1", "study-m4", "rsw", "auto", "adaptive", "curve", "reproduce"]


def _tracker(name, unit):
    def track(self, counts, job):
        return counts[job][name]

    track.unit = unit
    return track


class GpuCosts:
    """The jobs are defined in tests/dry_cupy/costs.py."""

    param_names = ("job",)
    params = (JOBS,)
    timeout = 1800

    def setup_cache(self):
        if "DRY_CUPY_WHEELS" not in os.environ:
            return {}
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        command = [Path(__file__).parents[2] / ".ci" / "dry-cupy", "costs", *JOBS]
        lines = subprocess.check_output(command, env=os.environ | {"PATH": path}).splitlines()
        return {each["job"]: each for each in map(json.loads, lines)}

    def setup(self, counts, job):
        if not counts:
            raise NotImplementedError("DRY_CUPY_WHEELS is not set.")

    track_launches = _tracker("launches", "launches")
    track_gigabytes = _tracker("gigabytes", "GB")
    track_copies_to_host = _tracker("to_host", "copies")
    track_copies_to_device = _tracker("to_device", "copies")
    track_projected_time = _tracker("milliseconds", "projected ms")
    track_python_time = _tracker("python_milliseconds", "ms")
    track_kernels = _tracker("kernels", "kernels")
    track_compile_time = _tracker("nvrtc_seconds", "seconds")
