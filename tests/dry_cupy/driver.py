"""Replaces the CUDA driver under CuPy by stub.c. It leans on the internals of one CuPy version.

Argument checks, type rules, kernel generation, the memory pool and the FFT plan cache stay real.
cuBLAS, cuSOLVER, cuFFT and Thrust count one launch a call; the last two take a generous workspace.
"""

import ctypes
import os
import sys
from functools import partial
from importlib import import_module
from math import prod
from types import ModuleType

CARD = 8 * 2**30

_STUB = ctypes.PyDLL(os.environ["DRY_CUPY_STUB"])
_REPLACEMENTS = {
    "allocate": ["malloc"],
    "allocate_on_host": ["hostAlloc"],
    "copy": ["memcpy", "memcpyAsync"],
    "device_attribute": ["deviceGetAttribute"],
    "device_count": ["getDeviceCount"],
    "free_on_host": ["freeHost"],
    "function_attribute": ["funcGetAttribute"],
    "get_device": ["getDevice", "ctxGetDevice"],
    "launch": ["launchKernel", "memset", "memsetAsync"],
    "major_version": ["_getCUDAMajorVersion"],
    "one": ["ctxGetCurrent", "moduleLoadData", "moduleGetFunction", "eventCreateWithFlags"],
    "properties": ["getDeviceProperties"],
    "python_zero": ["eventQuery", "streamQuery"],
    "set_device": ["setDevice"],
    "version": ["driverGetVersion", "runtimeGetVersion"],
}
_REAL_TO_COMPLEX = 0x6A
#: For the text of each kernel that CuPy has asked for: its real compilation, for an H100.
compilers = {}

launches, copies_to_host, copies_to_device = (
    ctypes.c_long.in_dll(_STUB, name) for name in ("launches", "copies_to_host", "copies_to_device")
)
#: Another thread may copy while a call runs, so the total cannot tell whether that call did.
copies_to_host_by_this_thread = _STUB.copies_to_host_by_this_thread


def _launch(*_, **__):
    launches.value += 1


def _redirect(module):
    """Point the C functions that a Cython module exports, and their Python names, at the stub."""
    special = {name: stub for stub, names in _REPLACEMENTS.items() for name in names}
    ctypes.pythonapi.PyCapsule_SetPointer.argtypes = ctypes.py_object, ctypes.c_void_p
    for name, capsule in module.__pyx_capi__.items():
        signature = repr(capsule).split('"')[1]
        if "(" not in signature or name.startswith(("check_status", "get_build_version", "make_")):
            continue
        returns_object = signature.startswith("PyObject")
        stub = _STUB[special.get(name, "none" if returns_object else "zero")]
        ctypes.pythonapi.PyCapsule_SetPointer(capsule, ctypes.cast(stub, ctypes.c_void_p))
        number = ctypes.c_int if signature.startswith("int (") else ctypes.c_long
        stub.restype = ctypes.py_object if returns_object else number
        setattr(module, name, lambda *numbers, stub=stub: stub(*map(ctypes.c_long, numbers)))


def _module(name, **attributes):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(attributes)
    return module


def _idle_attribute(name):
    if name.startswith("__"):
        raise AttributeError(name)
    computes = any(
        word in name for word in ("gemm", "gemv", "dot", "getr", "geqrf", "orgqr", "potrf")
    )
    if computes and "bufferSize" not in name:
        return _launch
    return 0 if name.isupper() else lambda *_, **__: 13_00_00 if "ersion" in name else 1


class _Plan:
    gpus = None

    def __init__(self, nx, fft_type, batch, devices=None):
        self.nx, self.fft_type, self.batch = nx, fft_type, batch
        self.work_area = cupy.cuda.alloc(8 * nx * batch)

    @classmethod
    def _create(cls, *arguments, **options):
        return cls(*arguments, **options)

    def get_output_array(self, array):
        forward = self.fft_type == _REAL_TO_COMPLEX
        size, dtype = (self.nx // 2 + 1, complex) if forward else (self.nx, float)
        return cupy.empty((*array.shape[:-1], size), dtype)

    def fft(self, array, out, direction):
        _launch()


def _qr(matrices, mode):
    count, rows, columns = matrices.shape
    rank = min(rows, columns)
    launches.value += 2 * count  # CuPy loops on the host, with two calls for each matrix.
    return cupy.empty((count, rows, rank)), cupy.empty((count, rank, columns))


def _svd(matrices, *_, in_one=False):
    count, rows, columns = matrices.shape
    launches.value += 1 if in_one else count
    shapes = (rows, rows), (min(rows, columns),), (columns, columns)
    return tuple(cupy.empty((count, *shape)) for shape in shapes)


def _sort(dtype, *arguments):
    _launch()
    cupy.cuda.alloc(24 * prod(next(each for each in arguments if isinstance(each, list | tuple))))


def _compile(source, *arguments, **options):
    compilers[source] = partial(_BY_NVRTC, source, *arguments, **options | {"arch": "90"})
    module = cupy.cuda.function.Module()
    module.load(b"")
    return module


def set_card(size):
    pool = cupy.get_default_memory_pool()
    cupy.cuda.runtime.memGetInfo = lambda: (size - pool.total_bytes(), size)
    for device in range(2):
        with cupy.cuda.Device(device):
            pool.set_limit(size)


assert "cupy" not in sys.modules, "The driver must be replaced before CuPy loads."
os.environ["CUPY_ACCELERATORS"] = ""  # CUB carries a runtime of its own.
os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
for _name in "runtime", "driver":
    _redirect(import_module(f"cupy_backends.cuda.api.{_name}"))
for _name in "cublas", "cusolver":
    _idle = _module(f"cupy_backends.cuda.libs.{_name}", __getattr__=_idle_attribute)
    setattr(import_module("cupy_backends.cuda.libs"), _name, _idle)
_module(
    "cupyx.cusolver",
    _geqrf_orgqr_batched=_qr,
    _gesvd_batched=_svd,
    _gesvdj_batched=partial(_svd, in_one=True),
    check_availability=lambda name: True,
)
_KINDS = {"C2C": 0x29, "R2C": 0x2A, "C2R": 0x2C, "Z2Z": 0x69, "D2Z": _REAL_TO_COMPLEX, "Z2D": 0x6C}
_cufft = _module(
    "cupy.cuda.cufft",
    **{f"CUFFT_{name}": code for name, code in (_KINDS | {"FORWARD": -1, "INVERSE": 1}).items()},
    Plan1d=_Plan,
    PlanNd=type("PlanNd", (), {}),
    get_current_plan=lambda: None,
    getVersion=lambda: 12_000,
)

cupy = import_module("cupy")
cupy.cuda.cufft = _cufft
cupy.cuda.thrust.sort = cupy.cuda.thrust.argsort = _sort
_BY_NVRTC = cupy.cuda.compiler._compile_module_with_cache
cupy.cuda.compiler._compile_module_with_cache = _compile
set_card(CARD)
