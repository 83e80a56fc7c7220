"""CuPy: on one CUDA device, with each run of elementwise calls fused into one launch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import array_api_compat.cupy as namespace
import cupy
import numpy as np

from xsmooth_backends.base import Array, Backend, Result
from xsmooth_backends.cupy_compiling import kernel_of
from xsmooth_backends.fusion.deferring import Deferring
from xsmooth_backends.fusion.launches import THREADS_IN_BLOCK, Launch, plan_of


class CupyBackend(Backend):
    name = "cupy"
    version = cupy.__version__
    xp = namespace
    on_gpu = skips_masked = True

    def __init__(self, device: int | None = None) -> None:
        super().__init__(device)
        # Importing CuPy succeeds without a driver.
        if not cupy.is_available():
            raise RuntimeError("CuPy finds no CUDA driver or device")
        self._deferring = Deferring(self)

    def compile(self, function: Callable[..., Result]) -> Callable[..., Result]:
        return partial(self._deferring.run, function)

    def launch(self, launch: Launch, arguments: list[Any]) -> None:
        text, blocks, layout = plan_of(launch, arguments)
        if blocks:
            kernel_of(text)((blocks,), (THREADS_IN_BLOCK,), (*arguments, layout))

    def owns(self, value: object) -> bool:
        return isinstance(value, cupy.ndarray)

    def devices(self) -> list[str]:
        runtime = cupy.cuda.runtime
        return [
            f"gpu:{index} ({runtime.getDeviceProperties(index)['name'].decode()})"
            for index in range(runtime.getDeviceCount())
        ]

    def device_of(self, array: Array | None) -> int:
        return cupy.cuda.runtime.getDevice() if array is None else array.device.id

    def _settings(self) -> AbstractContextManager[Any]:
        return cupy.cuda.Device(self.device)

    def free_memory(self) -> float:
        pool = cupy.get_default_memory_pool()
        free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
        return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free

    def to_device(self, values: Any) -> Array:
        return cupy.asarray(values)

    def adopt(self, array: Array) -> Array:
        return cupy.asarray(array)

    def arange(self, count: int) -> Array:
        return cupy.arange(count, dtype=cupy.int64)

    def to_host(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)

    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        # cupy.bincount would synchronise twice.
        totals = cupy.zeros(size, dtype=values.dtype)
        cupy.add.at(totals, index, values)
        return totals

    def normal_cdf(self, z: Array) -> Array:
        from cupyx.scipy.special import ndtr

        return ndtr(z)

    def normal_quantile(self, p: Array) -> Array:
        from cupyx.scipy.special import ndtri

        return ndtri(p)

    def synchronize(self, *arrays: Array) -> None:
        cupy.cuda.get_current_stream().synchronize()
