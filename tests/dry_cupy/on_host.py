"""Runs the text of a fused CUDA kernel on NumPy arrays, compiled by the host's C++ compiler."""

import ctypes
import hashlib
import os
import subprocess
import threading
from functools import cache
from pathlib import Path

import numpy as np

from xsmooth_backends.fusion.operations import TYPES

_PRELUDE = """
#define __device__ static inline
extern "C" double sqrt(double), exp(double), expm1(double), log(double), floor(double),
  ceil(double), sin(double), cos(double), tan(double), fabs(double), atan(double), rint(double),
  pow(double, double);
template <class T> struct Table {
  T *first; long step, length;
  T &operator[](long k) const { return *(T *)((char *)first + k * step); }
  long size() const { return length; }
};
static inline void atomicAdd(double *total, double term) { *total += term; }
"""
_AXES = 5


def _parameters(source):
    """Whether each is raw, its type and its name."""
    words = (each.split() for each in f"{source.in_params}, {source.out_params}".split(","))
    return [(len(each) == 3, *each[-2:]) for each in words if each]


def _text(source):
    lines = []
    for k, (raw, dtype, name) in enumerate(_parameters(source)):
        kind, steps = TYPES[dtype], f"strides[{k * _AXES} + %d]"
        if raw:
            lines.append(f"Table<{kind}> {name}{{({kind} *)data[{k}], {steps % 0}, {steps % 1}}};")
        else:
            offset = " + ".join(f"i{axis} * {steps % axis}" for axis in range(_AXES))
            lines.append(f"{kind} &{name} = *({kind} *)(data[{k}] + {offset});")
    loops = "".join(f"for (long i{a} = 0; i{a} < shape[{a}]; ++i{a}) " for a in range(_AXES))
    body = "\n".join(
        [*lines, f"out0 = {source.operation};" if source.preamble else source.operation]
    )
    header = 'extern "C" void run(char **data, const long *strides, const long *shape)'
    return f"{_PRELUDE}{source.preamble}\n{header} {{ {loops} {{\n{body}\n}} }}"


@cache
def _compiled(source):
    text = _text(source)
    folder = Path(os.environ["DRY_CUPY_STUB"]).parent
    library = folder / f"{hashlib.sha256(text.encode()).hexdigest()}.so"
    if not library.exists():  # The test processes share these.
        draft = library.with_suffix(f".{threading.get_native_id()}")
        flags = ["-O1", "-pipe", "-ffp-contract=off", "-shared", "-fPIC", "-nostdlib", "-xc++"]
        subprocess.run(["c++", *flags, "-", "-o", draft], input=text.encode(), check=True)
        draft.replace(library)
    return ctypes.CDLL(library).run


def run(source, arguments):
    """``arguments`` end with the arrays for the results."""
    raw = [each[0] for each in _parameters(source)]
    arrays = [np.asarray(each) for each in arguments]
    shape = np.broadcast_shapes(
        (1,) * _AXES, *(a.shape for a, r in zip(arrays, raw, strict=True) if not r)
    )
    strides = np.zeros((len(arrays), _AXES), np.int64)
    for row, array, is_raw in zip(strides, arrays, raw, strict=True):
        if is_raw:
            row[:2] = *array.strides, len(array)
        else:
            row[:] = np.broadcast_to(array, shape).strides
    tables = np.array([each.ctypes.data for each in arrays]), strides, np.array(shape)
    _compiled(source)(*(ctypes.c_void_p(each.ctypes.data) for each in tables))
