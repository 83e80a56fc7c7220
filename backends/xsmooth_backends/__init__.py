"""What differs between NumPy, JAX, CuPy and PyTorch. No statistics lives here."""

from xsmooth_backends.base import Array, Backend, BackendError
from xsmooth_backends.choice import (
    NAMES,
    backend_of,
    current_backend,
    load_backend,
    namespace,
    owner_of,
    register,
    use_backend,
)

__all__ = [
    "NAMES",
    "Array",
    "Backend",
    "BackendError",
    "backend_of",
    "current_backend",
    "load_backend",
    "namespace",
    "owner_of",
    "register",
    "use_backend",
]
