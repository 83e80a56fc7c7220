"""An oracle's candidates as matrices. A smoother is linear in y, so on a fixed design its fits to
the unit vectors are its weights."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xsmooth.ends import extend_on_grid
from xsmooth.execution.arrays import compiled, to_host
from xsmooth.inputs.sample import Sample
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.fits import MethodFits
from xsmooth_backends import Array, backend_of, namespace

#: Above this many entries, dense matrices cost more than the fits that they replace.
_MOST_ENTRIES = 2**24
_LARGEST_N = 512


def fit_in_matrices(oracle: Oracle, n: int, grid: int, width: float) -> bool:
    return n <= _LARGEST_N and n * grid * len(oracle.bandwidths(width, n)) <= _MOST_ENTRIES


@compiled
def _extended(weights: Array, grid: Array, x: Array) -> tuple[Array, Array]:
    xp, weights = namespace(weights), extend_on_grid(weights, grid, x)[0]
    return weights, xp.all(xp.isfinite(weights))


class Candidates:
    """For the x ``(1, n)``. Each set of weights is found when first needed, for any true curve."""

    def __init__(self, oracle: Oracle, x: Array, grid: Array, derivative: int) -> None:
        self.bandwidths = oracle.bandwidths(np.ptp(to_host(grid)), x.shape[1])
        self._smoothers = [oracle.smoother(each, derivative) for each in self.bandwidths.tolist()]
        self._units, self._grid = Sample(x, backend_of(x).to_device(np.eye(x.shape[1]))), grid

    def _fit(self, smoother: LocalPolynomial, at: Array) -> Attempt:
        return MethodFits(smoother, self._units, at).at()

    def _weights(self, at: Array) -> list[Array]:
        """Rows that share a kernel gain nothing from the approximation of ``method="auto"``."""
        exact = (replace(e, method="exact") if e.method == "auto" else e for e in self._smoothers)
        return [self._fit(each, at).values for each in exact]

    @cached_property
    def on_grid(self) -> dict[int, Array]:
        """``(n, m)``, by the number of each candidate that gives a whole curve."""
        found = (_extended(each, self._grid, self._units.x) for each in self._weights(self._grid))
        return {number: weights for number, (weights, whole) in enumerate(found) if to_host(whole)}

    @cached_property
    def at_data(self) -> list[Array]:
        """``(n, n)`` for each candidate."""
        return self._weights(self._units.x)

    @cached_property
    def stacked(self) -> tuple[np.ndarray, np.ndarray] | None:
        """On the host, if all reach the whole grid: the weights ``(candidates, m, n)`` by the
        oracle's own method, and each candidate's status, which depends on x alone."""
        fits = [self._fit(each, self._grid) for each in self._smoothers]
        weights = np.stack([to_host(each.values).T for each in fits])
        statuses = np.array([to_host(each.status) for each in fits])[:, 0]
        return (weights, statuses) if np.isfinite(weights).all() else None
