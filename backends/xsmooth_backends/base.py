"""The contract of a backend: an Array API namespace, plus the few primitives that it lacks."""

import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import array_api_extra as xpx
import numpy as np

from xsmooth_backends.kd_tree import KdTree
from xsmooth_backends.trees import Tree, map_leaves

Array: TypeAlias = Any
Item = TypeVar("Item")
Result = TypeVar("Result")

#: Each backend, and how to install it with the CUDA libraries that it needs.
REMEDIES = {
    "numpy": "pip install numpy",
    "numba": "pip install numba",
    "jax": 'pip install jax (on an NVIDIA GPU: pip install "jax[cuda13]")',
    "cupy": 'pip install "cupy-cuda13x[ctk]" (for a CUDA 12 driver: "cupy-cuda12x[ctk]")',
    "torch": "pip install torch",
}
_worker = threading.local()
#: Bytes of a GPU's free memory for each element of a block. The hungriest work, a fit of degree 5
#: with its interval, takes about 1,400 in temporaries and workspaces.
_BYTES_PER_ELEMENT = 1600
_OUT_OF_MEMORY = re.compile(r"out ?of ?memory|resource_exhausted|alloc_failed|bad_alloc", re.I)
_MISSING_LIBRARY = re.compile(
    r"(?=.*(libcu|libnv|cuda|cublas|cufft|cusolver|nvrtc))"
    r"(?=.*(not ?found|no such file|failure finding|(failed|unable) to (load|find)|load failed))",
    re.I | re.S,
)


class BackendError(RuntimeError):
    """A backend is unknown, cannot run, or is out of memory. The message gives the remedy.

    It is a `RuntimeError`.

    Examples
    --------
    >>> import xsmooth as xs
    >>> try:
    ...     with xs.use_backend("abacus"):
    ...         pass
    ... except xs.BackendError as error:
    ...     print(str(error).partition(".")[0])
    Unknown backend 'abacus'
    """


class Summation(NamedTuple):
    """``finish`` of the sum of ``term(k, ...)`` over k below ``length``. Both are elementwise."""

    term: Callable[..., Any]
    length: int
    finish: Callable[[Any], Any]


def amended(standard: ModuleType, **functions: Any) -> Any:
    """A copy of an Array API namespace, with those functions in place of its own."""
    namespace = ModuleType(standard.__name__)
    vars(namespace).update(vars(standard), **functions)
    return namespace


def usable_cores() -> int:
    """The cores that this process may use, or ``XSMOOTH_THREADS`` where it is set."""
    if setting := os.environ.get("XSMOOTH_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise BackendError(f"XSMOOTH_THREADS must be a positive integer; got {setting!r}.")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Backend(ABC):
    """One array library on one device."""

    name: str
    version: str
    xp: Any
    on_gpu: bool = False
    #: Elements in the largest temporary of one step: cache-sized on a CPU. On a GPU, `scope` sets
    #: it from the free memory.
    block_size: int = 2**16
    #: Whether each new shape costs a compilation, so that padding to a few sizes pays.
    compiles: bool = False
    #: Whether `sum_where` skips the elements that its mask leaves out.
    skips_masked: bool = False
    #: Whether its arrays are NumPy's.
    on_host: bool = False
    #: Whether its primitives are loops, which need no temporaries.
    has_loops: bool = False
    #: Up to this many taps, it slides a filter faster than an FFT does.
    direct_taps: int = 0
    #: Up to this many dimensions, a k-d tree on the host finds neighbours faster than all pairs do.
    tree_dimensions: float = 0

    def __init__(self, device: Any = None) -> None:
        self.device = device

    @abstractmethod
    def owns(self, value: object) -> bool:
        """Whether ``value`` is one of this library's arrays."""

    @abstractmethod
    def devices(self) -> list[str]:
        """The devices that the library sees, in words."""

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray:
        """Wait for ``array`` and return it as a NumPy array."""

    @abstractmethod
    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        """Sum ``values`` into ``size`` slots by an ``index`` of their shape; repeats add up."""

    @abstractmethod
    def normal_cdf(self, z: Array) -> Array:
        """The standard normal distribution function."""

    @abstractmethod
    def normal_quantile(self, p: Array) -> Array:
        """The inverse of `normal_cdf`."""

    def device_of(self, array: Array | None) -> Any:
        """The device that holds ``array``; for None, the one where new work goes."""
        return self.device

    def holding(self, array: Array | None) -> "Backend":
        """This library on `device_of` ``array``."""
        device = self.device_of(array)
        return self if device is self.device else _on_device(type(self), device)

    def to_device(self, values: Any) -> Array:
        """Copy host values to the device, keeping their dtype."""
        return self.xp.asarray(values, device=self.device)

    def adopt(self, array: Array) -> Array:
        """One of this library's arrays, moved to this device if it is on another."""
        return array

    def without_gradient(self, array: Array) -> Array:
        return array

    def arange(self, count: int) -> Array:
        return self.xp.arange(count, dtype=self.xp.int64, device=self.device)

    def gather(self, table: Array, index: Array) -> Array:
        """``table[index]`` for a 1-D table and non-negative indices known to be in range."""
        return table[index]

    def matmul(self, left: Array, right: Array) -> Array:
        """For two matrices, or two equally long stacks of them."""
        return left @ right

    def sum_of_products(self, left: Array, right: Array) -> Array:
        """Along axis 1, for arrays that broadcast."""
        return self.xp.sum(left * right, axis=1)

    def searchsorted(self, ordered: Array, values: Array, side: Any) -> Array:
        """Along the last axis, for ``ordered`` that is 1-D or has the rows of ``values``."""
        return xpx.searchsorted(ordered, values, side=side, xp=self.xp)

    def tree_of(self, points: np.ndarray, count: int) -> Any:
        """A `KdTree`, or one that answers as it does."""
        return KdTree(points, count)

    def sum_where(self, mask: Array, work: Summation, arguments: Any, otherwise: Tree) -> Tree:
        """That ``work`` on ``arguments`` where the mask is True, and elsewhere ``otherwise``.

        The mask has the shape of the results, and ``arguments`` broadcast against it.
        """
        found = self._summation(work, arguments)
        return map_leaves(partial(self.xp.where, mask), found, otherwise)

    def _summation(self, work: Summation, arguments: Any) -> Any:
        terms = work.term(self.arange(work.length), *map_leaves(lambda a: a[..., None], arguments))
        return work.finish(map_leaves(partial(self.xp.sum, axis=-1), terms))

    def free_memory(self) -> float:
        """The bytes that new arrays can take on a GPU."""
        return np.inf

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Where kernels run: on this device, in float64, with NaN and infinity but no warnings."""
        try:
            with np.errstate(all="ignore"), self._settings():
                if self.on_gpu:
                    # A power of two seldom changes, and above 2**25 nothing more is gained.
                    room = np.clip(self.free_memory() / _BYTES_PER_ELEMENT, 2**14, 2**25)
                    self.block_size = 2 ** int(np.log2(room))
                yield
        except (ImportError, MemoryError, OSError, RuntimeError) as error:
            if self.on_gpu and not isinstance(error, BackendError) and (why := self._why(error)):
                raise BackendError(why) from error
            raise

    def _settings(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _why(self, error: Exception) -> str | None:
        text = f"{type(error).__name__}: {error}"
        if _OUT_OF_MEMORY.search(text):
            return (
                f"The GPU ran out of memory on the {self.name} backend. Pass fewer data sets at a "
                "time (in a study, a smaller chunk_size), free the card, or use the numpy backend."
            )
        if _MISSING_LIBRARY.match(text):
            return f"A CUDA library is missing ({_brief(error)}). Run: {REMEDIES[self.name]}."
        return None

    def check(self) -> None:
        """Run a kernel from each library that xsmooth needs, or raise a `BackendError`."""
        try:
            with self.scope():
                xp, table = self.xp, self.to_device(np.array([[4.0, 0.0], [3.0, 1.0]]))
                ordered = xp.fft.irfft(xp.fft.rfft(xp.sort(table, axis=0)), n=2)
                found = self.to_host(xp.abs(xp.linalg.qr(ordered @ table)[1]))[0, 0]
            if not np.isclose(found, np.hypot(12, 19)):
                raise RuntimeError("a test kernel gave a wrong result")
        except BackendError:
            raise
        except Exception as error:
            raise cannot_run(self.name, error) from error

    def caller_dtype(self) -> Any:
        """The widest float that the caller's program can hold. Ask outside `scope`."""
        return self.xp.float64

    def compile(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """Prepare a pure function whose keyword-only arguments are static."""
        return function

    def keep_compilations(self) -> None:  # noqa: B027
        """Store compiled kernels on disk for later runs. This changes a setting of the process."""

    def synchronize(self, *arrays: Array) -> None:  # noqa: B027
        """Wait until ``arrays`` are computed."""

    @property
    def batch_size(self) -> int:
        """Elements for work that gains nothing from a CPU's cache, but must fit a GPU's memory."""
        return self.block_size * (1 if self.on_gpu else 16)

    @property
    def sizes_ahead(self) -> bool:
        """Whether the largest size that a step could need costs less than finding the least."""
        return self.on_gpu or self.compiles

    @property
    def threads(self) -> int:
        """How many items `map` works on at once."""
        return 1 if self.on_gpu else usable_cores()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply ``function`` to independent items, on all cores. A nested call runs serially."""
        items = list(items)
        if len(items) < 2 or getattr(_worker, "busy", False) or self.threads == 1:
            return [function(item) for item in items]

        def run(item: Item) -> Result:
            with self.serially(), self.scope():
                return function(item)

        with self._sharing_cores(), ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(run, items))

    @contextmanager
    def serially(self) -> Iterator[None]:
        """Within this, `map` stays on the calling thread."""
        before, _worker.busy = getattr(_worker, "busy", False), True
        try:
            yield
        finally:
            _worker.busy = before

    def _sharing_cores(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        """A backend holds modules, so a pickled result refers to it by name."""
        from xsmooth_backends.choice import load_backend

        return load_backend, (self.name,)


@cache
def _on_device(kind: type[Backend], device: Any) -> Backend:
    return kind(device)


def _brief(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".: ")


def cannot_run(name: str, error: Exception) -> BackendError:
    return BackendError(
        f"The {name} backend cannot run: {_brief(error)}. "
        f"Choose another with XSMOOTH_BACKEND, or install it: {REMEDIES[name]}."
    )
