"""Compiles the text of a kernel with NVRTC, and tells a user who waits for many."""

import logging
from functools import cache
from time import perf_counter
from typing import Any

import cupy

_log = logging.getLogger("xsmooth")
#: Seconds of compiling between two lines. Loading all of a call's kernels from disk takes less.
_PATIENCE = 2.0


class _Progress:
    kernels, unreported = 0, 0.0

    def add(self, seconds: float) -> None:
        self.kernels, self.unreported = self.kernels + 1, self.unreported + seconds
        if self.unreported > _PATIENCE:
            self.unreported = 0.0
            _log.warning("Compiling GPU kernels, which later runs reuse: %d so far.", self.kernels)


_progress = _Progress()


@cache
def kernel_of(text: str) -> Any:
    # One expression may be computed in several kernels, and must round alike in all.
    options = ["--fmad=false"]
    if cupy.cuda.nvrtc.getVersion() >= (12, 4):
        options.append("--minimal")  # Leaves out declarations that would only be parsed.
    kernel, start = cupy.RawKernel(text, "fused", tuple(options)), perf_counter()
    kernel.compile()
    _progress.add(perf_counter() - start)
    return kernel
