"""Fast kernel regression, visual error and Monte Carlo studies on NumPy, JAX and CuPy."""

from xsmooth.errors import InputError
from xsmooth_backends import BackendError, use_backend

__all__ = [
    "BackendError",
    "InputError",
    "use_backend",
]
