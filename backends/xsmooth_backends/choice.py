"""Which backend runs: the one that an array belongs to, or the one that the user named."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from xsmooth_backends.base import REMEDIES, Array, Backend, BackendError, cannot_run

NAMES = tuple(REMEDIES)

_loaded: dict[str, Backend] = {}
_owners: dict[type, Backend] = {}
_chosen: ContextVar[str | None] = ContextVar("xsmooth_backend", default=None)


def register(backend: Backend) -> None:
    """Make a backend available under its name."""
    _loaded[backend.name] = backend


def register_type(kind: type, backend: Backend) -> None:
    """Let `backend_of` know arrays that belong to no library."""
    _owners[kind] = backend


def load_backend(name: str) -> Backend:
    """The backend called ``name`` on its current device, or a `BackendError` with the remedy."""
    key = str(name).strip().lower()
    if key not in _loaded:
        if key not in NAMES:
            raise BackendError(
                f"Unknown backend {name!r}. Set XSMOOTH_BACKEND, --backend or use_backend "
                f"to one of: {', '.join(NAMES)}."
            )
        try:
            module = import_module(f"xsmooth_backends.{key}_backend")
            register(getattr(module, f"{key.capitalize()}Backend")())
        except (ImportError, OSError, RuntimeError) as error:
            raise cannot_run(key, error) from error
    return _loaded[key].holding(None)


def current_backend() -> Backend:
    """Where host data and studies are computed."""
    return load_backend(_chosen.get() or os.environ.get("XSMOOTH_BACKEND") or "numpy")


@contextmanager
def use_backend(name: str) -> Iterator[Backend]:
    """Compute host data on another backend inside a `with` block.

    Parameters
    ----------
    name : "numpy", "numba", "jax", "cupy" or "torch"
        Inside the block it overrides `XSMOOTH_BACKEND`.

    Returns
    -------
    context manager
        It gives the backend, or raises a `BackendError` if that cannot run here.

    Examples
    --------
    >>> import xsmooth as xs
    >>> with xs.use_backend("numpy") as backend:
    ...     backend.name
    'numpy'
    """
    backend = load_backend(name)
    token = _chosen.set(backend.name)
    try:
        yield backend
    finally:
        _chosen.reset(token)


def _library_of(value: object) -> Backend | None:
    kind = type(value)
    if kind not in _owners:
        makers = []
        for ancestor in kind.__mro__:
            library = ancestor.__module__.partition(".")[0].replace("jaxlib", "jax")
            if library in NAMES and library in sys.modules:
                load_backend(library)
                makers.append(_loaded[library])
        # The library that made an array comes before a backend that borrows its arrays.
        owner = next((each for each in (*makers, *_loaded.values()) if each.owns(value)), None)
        if owner is None:
            return None
        _owners[kind] = owner
    return _owners[kind]


def owner_of(value: object) -> Backend | None:
    """The backend whose array ``value`` is; None for lists, pandas objects and the like."""
    library = _library_of(value)
    return library and library.holding(value)


def backend_of(array: Array) -> Backend:
    """The backend that holds ``array``, on that array's device."""
    library = _owners.get(type(array)) or _library_of(array)
    if library is None:
        raise TypeError(f"Expected an array of {', '.join(NAMES)}; got {type(array).__name__}.")
    return library.holding(array)


def namespace(array: Array) -> Any:
    return (_owners.get(type(array)) or backend_of(array)).xp
