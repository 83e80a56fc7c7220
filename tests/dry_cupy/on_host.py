"""Runs the text of a fused CUDA kernel on NumPy arrays, compiled by the host's C++ compiler."""

import ctypes
import hashlib
import os
import re
import subprocess
import threading
from functools import cache
from pathlib import Path

import numpy as np

from xsmooth_backends.fusion.launches import THREADS_IN_BLOCK, plan_of

# Threads run from last to first, so a lane finds what the lanes above it gave to each shuffle.
_PRELUDE = """
#define __device__ inline
#define __global__
extern "C" double sqrt(double), exp(double), expm1(double), log(double), floor(double),
  ceil(double), sin(double), cos(double), tan(double), fabs(double), atan(double), rint(double),
  pow(double, double);
static struct { unsigned x; } blockIdx, blockDim, threadIdx;
static inline void atomicAdd(double *total, double term) { *total += term; }
template <class T> static T __shfl_down_sync(unsigned, T value, int gap) {
  static T given[32][32];
  const int lane = threadIdx.x % 32;
  given[gap][lane] = value;
  return lane + gap < 32 ? given[gap][lane + gap] : value;
}
"""
_RUN = """
extern "C" void run(void **given, unsigned blocks, unsigned threads) {
  blockDim.x = threads;
  for (blockIdx.x = blocks; blockIdx.x--;)
    for (threadIdx.x = threads; threadIdx.x--;) fused(%s);
}
"""


@cache
def _compiled(kernel):
    kinds = [each.rpartition(" ")[0] for each in re.search(r"fused\((.*)\)", kernel)[1].split(",")]
    casts = (f"({kind})" if "*" in kind else f"*({kind} *)" for kind in kinds)
    text = _PRELUDE + kernel + _RUN % ", ".join(f"{c}given[{k}]" for k, c in enumerate(casts))
    folder = Path(os.environ["DRY_CUPY_STUB"]).parent
    library = folder / f"{hashlib.sha256(text.encode()).hexdigest()}.so"
    if not library.exists():  # The test processes share these.
        draft = library.with_suffix(f".{threading.get_native_id()}")
        flags = ["-O1", "-pipe", "-ffp-contract=off", "-shared", "-fPIC", "-nostdlib", "-xc++"]
        subprocess.run(["c++", *flags, "-", "-o", draft], input=text.encode(), check=True)
        draft.replace(library)
    return ctypes.PyDLL(library).run  # It keeps Python's lock, as the threads' numbers are shared.


def launch(launch, arguments):
    arrays = [np.asarray(each) for each in arguments]
    text, blocks, layout = plan_of(launch, arrays)
    addresses = np.array([each.ctypes.data for each in (*arrays, layout)])
    _compiled(text)(ctypes.c_void_p(addresses.ctypes.data), blocks, THREADS_IN_BLOCK)
