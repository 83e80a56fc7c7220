"""NumPy: the reference backend."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np

from xsmooth_backends.base import Array, Backend, usable_cores
from xsmooth_backends.numpy_namespace import NAMESPACE

#: NumPy's arrays belong to the backend whose scope is open: this one, or Numba.
_in_scope: ContextVar[Backend] = ContextVar("xsmooth_host_backend")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class NumpyBackend(Backend):
    name = "numpy"
    version = np.__version__
    xp = NAMESPACE
    on_host = True
    block_size = 2**17
    tree_dimensions = 10

    def __init__(self) -> None:
        super().__init__()
        # Once glibc has freed a block this large, it keeps smaller ones for reuse instead of
        # returning them to the system. Page faults otherwise take a sixth of a kernel's time.
        np.empty(31 * 2**20, np.uint8)

    def owns(self, value: object) -> bool:
        return isinstance(value, (np.ndarray, np.generic))

    def devices(self) -> list[str]:
        return [f"cpu ({usable_cores()} threads)"]

    @property
    def batch_size(self) -> int:
        return 8 * self.block_size

    def holding(self, array: Array | None) -> Backend:
        return self if array is None else _in_scope.get(self)

    @contextmanager
    def _settings(self) -> Iterator[None]:
        token = _in_scope.set(self)
        try:
            yield
        finally:
            _in_scope.reset(token)

    def to_host(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def to_device(self, values: Any) -> Array:
        return np.asarray(values)

    def arange(self, count: int) -> Array:
        return np.arange(count, dtype=np.int64)

    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        return np.bincount(index.ravel(), values.ravel(), size)

    def gather(self, table: Array, index: Array) -> Array:
        return table.take(index, mode="clip")

    def searchsorted(self, ordered: Array, values: Array, side: Any) -> Array:
        if ordered.ndim == 1:
            return ordered.searchsorted(values, side)
        if values.shape[1] < 8:  # Too few to repay a call for each row.
            return super().searchsorted(ordered, values, side)
        pairs = zip(ordered, values, strict=True)
        return np.array([row.searchsorted(own, side) for row, own in pairs])

    def sum_of_products(self, left: Array, right: Array) -> Array:
        return np.einsum("rk...,rk...->r...", left, right)

    def normal_cdf(self, z: Array) -> Array:
        if np.size(z) == 1:  # As for any interval, which would otherwise wait for SciPy's import.
            return np.full_like(z, math.erfc(-np.ravel(z)[0] * math.sqrt(0.5)) / 2, np.float64)
        from scipy.special import ndtr

        return ndtr(z)

    def normal_quantile(self, p: Array) -> Array:
        from scipy.special import ndtri

        return ndtri(p)

    def _sharing_cores(self) -> AbstractContextManager[Any]:
        # BLAS threads on top of ours would fight for the same cores.
        return _thread_pools().limit(limits=1, user_api="blas")
