"""Fast kernel regression, visual error and Monte Carlo studies on NumPy, JAX and CuPy."""

from xsmooth.api.asymptotics import asymptotic_error
from xsmooth.api.criteria import (
    eve,
    ise,
    l1_error,
    mise,
    pointwise_error,
    sse,
    sup_error,
    sve,
    visual_error,
)
from xsmooth.errors import InputError
from xsmooth_backends import BackendError, use_backend

__all__ = [
    "BackendError",
    "InputError",
    "asymptotic_error",
    "eve",
    "ise",
    "l1_error",
    "mise",
    "pointwise_error",
    "sse",
    "sup_error",
    "sve",
    "use_backend",
    "visual_error",
]
