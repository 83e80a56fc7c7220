"""CuPy: kernels run eagerly on the current CUDA device."""

import array_api_compat.cupy as namespace
import cupy
import numpy as np

from xsmooth_backends.base import Array, Backend


class CupyBackend(Backend):
    name = "cupy"
    version = cupy.__version__
    xp = namespace
    on_gpu = True
    block_size = 2**25

    def __init__(self) -> None:
        # Importing CuPy succeeds without a driver.
        if not cupy.is_available():
            raise RuntimeError("CuPy finds no CUDA driver or device")

    def owns(self, value: object) -> bool:
        return isinstance(value, cupy.ndarray)

    def devices(self) -> list[str]:
        runtime = cupy.cuda.runtime
        return [
            f"gpu:{index} ({runtime.getDeviceProperties(index)['name'].decode()})"
            for index in range(runtime.getDeviceCount())
        ]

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
