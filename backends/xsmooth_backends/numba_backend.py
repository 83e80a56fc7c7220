"""Numba: NumPy's arrays, with the hottest steps compiled into loops and kept on disk."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from xsmooth_backends.base import Result
from xsmooth_backends.fusion.loops import as_loop
from xsmooth_backends.numba_primitives import FORMS
from xsmooth_backends.numba_tree import NumbaTree
from xsmooth_backends.numpy_backend import NumpyBackend


class NumbaBackend(NumpyBackend):
    name = "numba"
    version = numba.__version__
    direct_taps = 420

    def compile(self, function: Callable[..., Result]) -> Callable[..., Any]:
        kind = getattr(function, "kind", None)
        if kind == "elementwise":
            return as_loop(function, self)
        return FORMS.get(function.__name__, function) if kind == "primitive" else function

    def tree_of(self, points: np.ndarray, count: int) -> NumbaTree:
        return NumbaTree(points, count)
