"""The contract of a backend: an Array API namespace, plus the few primitives that it lacks."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any
Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


class BackendError(RuntimeError):
    """A backend is unknown or cannot run. The message says what to install."""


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
    device: Any = None
    on_gpu: bool = False
    #: Elements in the largest temporary of one step: cache-sized on a CPU, far larger on a GPU.
    block_size: int
    #: Whether each new shape costs a compilation, so that padding to a few sizes pays.
    compiles: bool = False
    #: Up to this many dimensions, a k-d tree on the host finds neighbours faster than all pairs do.
    tree_dimensions: float = 0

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
        """Sum 1-D ``values`` into ``size`` slots; a repeated index adds each time."""

    @abstractmethod
    def normal_cdf(self, z: Array) -> Array:
        """The standard normal distribution function."""

    @abstractmethod
    def normal_quantile(self, p: Array) -> Array:
        """The inverse of `normal_cdf`."""

    def to_device(self, values: Any) -> Array:
        """Copy host values to the device, keeping their dtype."""
        return self.xp.asarray(values, device=self.device)

    def gather(self, table: Array, index: Array) -> Array:
        """``table[index]`` for a 1-D table and non-negative indices known to be in range."""
        return table[index]

    def scope(self) -> AbstractContextManager[Any]:
        """The settings under which kernels run: float64, and NaN or infinity without warnings."""
        return np.errstate(all="ignore")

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
    def threads(self) -> int:
        """How many items `map` works on at once."""
        return 1 if self.on_gpu else usable_cores()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply ``function`` to independent items, on all cores. A nested call runs serially."""
        items = list(items)
        if len(items) < 2 or getattr(_worker, "busy", False) or self.threads == 1:
            return [function(item) for item in items]

        def run(item: Item) -> Result:
            _worker.busy = True
            with self.scope():
                return function(item)

        with self._sharing_cores(), ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(run, items))

    def _sharing_cores(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        """A backend holds modules, so a pickled result refers to it by name."""
        from xsmooth_backends.choice import load_backend

        return load_backend, (self.name,)
