"""Users' plain NumPy code, on a backend whose arrays it cannot take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.placement import host_array
from xsmooth_backends import Array, Backend, backend_of


@dataclass(frozen=True)
class OnNumpy:
    """What `on_numpy` returns. Without a docstring, Python 3.11.2 cannot make it a dataclass."""

    function: Callable[..., Any]

    def __call__(self, *arrays: Array, **named: Any) -> Any:
        return self.function(*(np.array(host_array(each)) for each in arrays), **named)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """So that `inspect.signature` shows the function's parameters."""
        return self.function


def on_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a study's function, estimator or criterion NumPy arrays, whatever the backend.

    Parameters
    ----------
    function : callable
        Plain NumPy code.

    Returns
    -------
    callable
        The same function. Its arguments are copied from the device, and its result is copied back.

    Examples
    --------
    >>> import xsmooth as xs
    >>> @xs.on_numpy
    ... def step(x):
    ...     out = x * 0
    ...     out[x > 0.5] = 1
    ...     return out
    >>> step([0.25, 0.75])
    array([0., 1.])
    """
    if not callable(function):
        raise InputError(f"on_numpy takes a function; got {function!r}.")
    return OnNumpy(function)


def hint(backend: Backend) -> str:
    if backend.on_host:
        return ""
    return f" It got {backend.name} arrays; if it is plain NumPy code, wrap it in xs.on_numpy."


def call_own(name: str, function: Callable[[Array], Any], x: Array) -> Any:
    """``function(x)``. If that fails where `on_numpy` could help, the error says so."""
    try:
        return function(x)
    except Exception as error:
        if isinstance(error, InputError) or not (remedy := hint(backend_of(x))):
            raise
        raise InputError(
            f"{name} raised {type(error).__name__}: {error!s:.80}...{remedy}"
        ) from error
