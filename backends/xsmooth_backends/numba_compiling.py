"""Compiles a function with Numba, and keeps it on disk where several processes may write."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from xsmooth_backends import numba_lanes

#: Division by zero gives NumPy's infinities, and other threads may run meanwhile.
_SETTINGS = {"nogil": True, "error_model": "numpy"}
#: A loop depends on these too, but Numba watches only the loop's own file.
_INGREDIENTS = _SETTINGS, hashlib.sha256(Path(numba_lanes.__file__).read_bytes()).digest()


class _LabelledFiles:
    """Numba's files for one function, each of which says what it was compiled for.

    Numba numbers them with no lock, so two processes can give one file to different argument
    types, and later runs would get wrong values. Here a wrong label means compiling again.
    """

    def __init__(self, files: Any) -> None:
        self._files, self._sources = files, (files._source_stamp, _INGREDIENTS)

    def save(self, key: Any, code: Any) -> None:
        self._files.save(key, ((key, self._sources), code))

    def load(self, key: Any) -> Any:
        found = self._files.load(key)
        return found[1] if found and found[0] == (key, self._sources) else None


def jit(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(function, **_SETTINGS)
    try:
        dispatcher.enable_caching()
        dispatcher._cache._cache_file = _LabelledFiles(dispatcher._cache._cache_file)
    except (AttributeError, RuntimeError):
        # Numba has changed these private names; or no folder can be written, as in some containers.
        return numba.njit(function, **_SETTINGS)
    return dispatcher
