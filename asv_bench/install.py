"""Installs a wheel of xsmooth for asv, with the backends that this machine can run."""

import re
import subprocess
import sys


def cuda_version():
    """The newest major version of CUDA that the driver runs; 0 if there is no NVIDIA GPU."""
    try:
        report = subprocess.check_output(["nvidia-smi"], text=True)
    except (OSError, subprocess.CalledProcessError):
        return 0
    return int(re.search(r"CUDA[\w ]* Version: (\d+)", report)[1])


def requirements(wheel, cuda, platform):
    extras, others = ["numba", "jax"], ["pytest"]  # GpuCosts runs the tests' driverless CuPy.
    if cuda >= 12:
        extras.append(name := f"cuda{min(cuda, 13)}")
        others += [f"jax[{name}]"] * (platform == "linux")
    if platform != "linux" or cuda >= 13:  # On Linux, PyTorch brings all of CUDA 13.
        extras.append("torch")
    return [f"{wheel}[{','.join(extras)}]", *others]


if __name__ == "__main__":
    wanted = requirements(sys.argv[1], cuda_version(), sys.platform)
    sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *wanted]))
