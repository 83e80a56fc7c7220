"""PyTorch: kernels run eagerly, on the CPU or on one CUDA device."""

from collections.abc import Callable
from typing import Any

import array_api_compat.torch as standard
import numpy as np
import torch

from xsmooth_backends.base import Array, Backend, BackendError, amended


def _clamping(pick: Callable[..., Array], bound: str) -> Callable[..., Array]:
    """array-api-compat makes a tensor of a number, and a GPU must then wait for that copy."""

    def function(first: Any, second: Any, /) -> Array:
        array, other = (first, second) if torch.is_tensor(first) else (second, first)
        return pick(first, second) if torch.is_tensor(other) else array.clamp(**{bound: other})

    return function


class TorchBackend(Backend):
    name = "torch"
    version = str(torch.__version__)
    xp = amended(
        standard,
        minimum=_clamping(standard.minimum, "max"),
        maximum=_clamping(standard.maximum, "min"),
    )
    block_size = 2**18

    def __init__(self, device: Any = None) -> None:
        super().__init__(device)
        kind = "cpu" if device is None else device.type
        if kind not in ("cpu", "cuda"):
            raise BackendError(f"xsmooth needs tensors on the CPU or CUDA; got {kind}. Use .cpu().")
        self.on_gpu = kind == "cuda"
        self.tree_dimensions = 0 if self.on_gpu else 10

    def owns(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def devices(self) -> list[str]:
        gpus = range(torch.cuda.device_count())
        return [f"gpu:{index} ({torch.cuda.get_device_name(index)})" for index in gpus] or ["cpu"]

    def device_of(self, array: Array | None) -> Any:
        if array is not None:
            return array.device
        if torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("cpu")

    def free_memory(self) -> float:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + cached

    def to_host(self, array: Array) -> np.ndarray:
        return array.numpy(force=True)

    def to_device(self, values: Any) -> Array:
        # A tensor cannot share an array that is read-only or runs backwards.
        # Nothing can change this copy, so a GPU need not wait for it.
        return torch.from_numpy(np.array(values, order="C")).to(self.device, non_blocking=True)

    def adopt(self, array: Array) -> Array:
        return array.to(self.device)

    def without_gradient(self, array: Array) -> Array:
        return array.detach()

    def scatter_add(self, index: Array, values: Array, size: int) -> Array:
        return values.new_zeros(size).index_add_(0, index.reshape(-1), values.reshape(-1))

    def gather(self, table: Array, index: Array) -> Array:
        return torch.take(table, index)

    def searchsorted(self, ordered: Array, values: Array, side: Any) -> Array:
        return torch.searchsorted(ordered.contiguous(), values.contiguous(), side=side)

    def normal_cdf(self, z: Array) -> Array:
        # torch.special.ndtr loses the lower tail's digits.
        return torch.special.erfc(z * -(0.5**0.5)) / 2

    def normal_quantile(self, p: Array) -> Array:
        return torch.special.ndtri(p)

    @property
    def threads(self) -> int:
        """PyTorch spreads each operation over the cores itself."""
        return 1

    def synchronize(self, *arrays: Array) -> None:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unlike other arrays, tensors are unpickled on the device where they were."""
        return TorchBackend, (self.device,)
