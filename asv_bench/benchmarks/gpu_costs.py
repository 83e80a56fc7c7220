"""What a GPU would launch, move and copy. It needs none: CuPy runs with no driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

JOBS = ["study-m1", "study-m4", "rsw", "auto", "adaptive"]


def _tracker(name, unit):
    def track(self, counts, job):
        return counts[job][name]

    track.unit = unit
    return track


class GpuCosts:
    """A chunk of 16,384 of the paper's study; and 10,000 fits of 100 points with their own x."""

    param_names = ("job",)
    params = (JOBS,)
    timeout = 1800

    def setup_cache(self):
        if sys.platform != "linux":
            raise NotImplementedError("The stub driver needs Linux.")
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        command = [Path(__file__).parents[2] / ".ci" / "dry-cupy", "costs", *JOBS]
        lines = subprocess.check_output(command, env=os.environ | {"PATH": path}).splitlines()
        return {each["job"]: each for each in map(json.loads, lines)}

    track_launches = _tracker("launches", "launches")
    track_gigabytes = _tracker("gigabytes", "GB")
    track_copies_to_host = _tracker("to_host", "copies")
    track_copies_to_device = _tracker("to_device", "copies")
    track_projected_time = _tracker("milliseconds", "projected ms")
    track_python_time = _tracker("python_milliseconds", "ms")
