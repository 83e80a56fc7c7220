"""Numba: NumPy's arrays, with the hottest steps compiled into loops and kept on disk."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from xsmooth_backends.base import Array, Result
from xsmooth_backends.fusion.loops import as_loop
from xsmooth_backends.numba_primitives import FORMS, search_rows
from xsmooth_backends.numba_tree import NumbaTree
from xsmooth_backends.numpy_backend import NumpyBackend


@cache
def _form(function: Callable[..., Any], backend: NumpyBackend) -> Callable[..., Any]:
    kind = getattr(function, "kind", None)
    if kind == "elementwise":
        return as_loop(function, backend)
    return FORMS[function.__name__] if kind == "primitive" else function


class NumbaBackend(NumpyBackend):
    name = "numba"
    version = numba.__version__
    has_loops = True
    direct_taps = 420

    def __init__(self) -> None:
        super().__init__()
        if numba.config.DISABLE_JIT:
            raise RuntimeError("NUMBA_DISABLE_JIT is set")

    def compile(self, function: Callable[..., Result]) -> Callable[..., Any]:
        return _form(function, self)

    def searchsorted(self, ordered: Array, values: Array, side: Any) -> Array:
        if ordered.ndim == 1:
            return super().searchsorted(ordered, values, side)
        return search_rows(ordered, values, side == "right")

    def tree_of(self, points: np.ndarray, count: int) -> NumbaTree:
        return NumbaTree(points, count)
