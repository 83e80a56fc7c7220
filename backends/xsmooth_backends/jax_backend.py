"""JAX: every kernel is compiled with ``jit``, in float64."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xsmooth_backends.base import Array, Backend, Result, Summation, amended
from xsmooth_backends.jax_compiling import by_use, jitted
from xsmooth_backends.trees import Tree, map_leaves

# JAX would take 75% of a GPU at first use, from CuPy and from a cluster's worker on the same card.
# This has no effect once JAX has started.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _free_on_card(number: int) -> int:
    """JAX knows only its own share of a card, so CUDA's driver is asked."""
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    failed = cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), number)
    if not (failed := failed or cuda.cuCtxPushCurrent_v2(context)):
        failed = cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
        cuda.cuDevicePrimaryCtxRelease_v2(number)
    if failed:
        raise RuntimeError(f"CUDA's driver gave the error {failed}")
    return free.value


def _picking(pick: Callable[..., Array], is_first: Callable[..., Array]) -> Callable[..., Array]:
    """Its own derivative asks for float64, which jax.grad cannot honour after `scope` has ended."""

    def by_where(first: Array, second: Array) -> Array:
        return jnp.where(is_first(first, second) | jnp.isnan(first), first, second)

    function = jax.custom_jvp(lambda first, second: pick(first, second))
    function.defjvp(partial(jax.jvp, by_where))
    return jax.jit(function, inline=True)


class JaxBackend(Backend):
    name = "jax"
    version = jax.__version__
    xp = amended(
        jnp, minimum=_picking(jnp.minimum, jnp.less), maximum=_picking(jnp.maximum, jnp.greater)
    )
    compiles = skips_masked = True
    block_size = 2**18

    def __init__(self, device: Any = None) -> None:
        super().__init__(device)
        self.on_gpu = (device or jax.devices()[0]).platform != "cpu"
        # On a CPU, XLA selects the smallest float64 values by a full sort.
        self.tree_dimensions = 0 if self.on_gpu else np.inf

    def owns(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def devices(self) -> list[str]:
        return [f"{device.platform}:{device.id} ({device.device_kind})" for device in jax.devices()]

    def device_of(self, array: Array | None) -> Any:
        if array is not None and not isinstance(array, jax.core.Tracer):
            return min(array.devices(), key=lambda device: device.id)
        chosen = jax.config.jax_default_device
        return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]

    def free_memory(self) -> float:
        stats = self.device.memory_stats() or {}
        most = stats.get("bytes_limit", np.inf)
        if "cuda" in self.device.client.platform_version.lower():
            free = _free_on_card(self.device.local_hardware_id)
            most = min(most, stats.get("pool_bytes", 0) + free)
        return most - stats.get("bytes_in_use", 0)

    def adopt(self, array: Array) -> Array:
        elsewhere = not isinstance(array, jax.core.Tracer) and array.devices() != {self.device}
        return jax.device_put(array, self.device) if elsewhere else array

    def without_gradient(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array)

    def arange(self, count: int) -> Array:
        return jnp.arange(count, dtype=jnp.int64)

    def to_host(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def to_device(self, values: Any) -> Array:
        # Unlike jnp.asarray, this compiles nothing.
        return jax.device_put(np.asarray(values))

    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        return jnp.zeros(size, values.dtype).at[index].add(values)

    def gather(self, table: Array, index: Array) -> Array:
        return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def matmul(self, left: Array, right: Array) -> Array:
        # @ names its result's type, which jax.grad cannot honour once `scope` has ended.
        stack = tuple(range(left.ndim - 2))
        return jax.lax.dot_general(left, right, (((left.ndim - 1,), (len(stack),)), (stack, stack)))

    def sum_where(self, mask: Array, work: Summation, arguments: Any, otherwise: Tree) -> Tree:
        """A loop on the device, over batches of the elements that the mask picks."""
        batch, count = min(4096 if self.on_gpu else 64, mask.size), jnp.sum(mask)
        ranks = jax.lax.cond(
            count > 0, jnp.cumsum, lambda flat: jnp.zeros(flat.size, int), mask.ravel()
        )

        def fill(turn: Array, results: Tree) -> Tree:
            wanted = jnp.minimum(turn * batch + jnp.arange(batch) + 1, count)
            places = jnp.unravel_index(jnp.searchsorted(ranks, wanted), mask.shape)
            own = map_leaves(lambda each: jnp.broadcast_to(each, mask.shape)[places], arguments)
            found = self._summation(work, own)
            return map_leaves(lambda old, new: old.at[places].set(new), results, found)

        return jax.lax.fori_loop(0, -(-count // batch), fill, otherwise)

    def normal_cdf(self, z: Array) -> Array:
        return jax.scipy.special.ndtr(z)

    def normal_quantile(self, p: Array) -> Array:
        return jax.scipy.special.ndtri(p)

    @contextmanager
    def _settings(self) -> Iterator[None]:
        with jax.enable_x64(True), jax.default_device(self.device):
            yield

    def caller_dtype(self) -> Any:
        return jax.dtypes.canonicalize_dtype(jnp.float64)

    def compile(self, function: Callable[..., Result]) -> Callable[..., Result]:
        return jitted(function) if self.on_gpu else by_use(function, self.device)

    def keep_compilations(self) -> None:
        if jax.config.jax_compilation_cache_dir is None:
            home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
            jax.config.update("jax_compilation_cache_dir", os.path.join(home, "xsmooth", "jax"))
        # The kernels are many and small; by default JAX keeps only those that take a second.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def synchronize(self, *arrays: Array) -> None:
        jax.block_until_ready(arrays)
