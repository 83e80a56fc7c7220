"""Chung's lemma: the local linear fit's MISE and EVE for large n."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xsmooth.api.curves import aligned, batch_shape, check_grid, shared_rows
from xsmooth.api.placement import host_floats, placed
from xsmooth.criteria import lemma
from xsmooth.criteria.target import check_not_flat
from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.numerics.arrays import to_host


@dataclass(frozen=True)
class ErrorExpansion:
    """``error(h) = squared_bias * h**4 + variance / h``, with host coefficients ``(...)``."""

    squared_bias: np.ndarray
    variance: np.ndarray

    def __call__(self, bandwidth: Any) -> np.ndarray:
        h = host_floats("bandwidth", bandwidth)
        if not np.all(np.isfinite(h) & (h > 0)):
            raise InputError(f"bandwidth must be positive and finite; got {bandwidth!r}.")
        return self.squared_bias * h**4 + self.variance / h

    @property
    def best_bandwidth(self) -> np.ndarray:
        """The minimiser; infinite for a truth with no curvature."""
        with np.errstate(divide="ignore"):
            return (self.variance / (4 * self.squared_bias)) ** 0.2

    @property
    def minimum(self) -> np.ndarray:
        return 1.25 * self.variance / self.best_bandwidth


@dataclass(frozen=True)
class AsymptoticError:
    mise: ErrorExpansion
    eve: ErrorExpansion


def asymptotic_error(
    grid: Any, truth: Any, *, n: int, sigma: float, density: Any = None
) -> AsymptoticError:
    """The leading terms of MISE and EVE for a local linear fit with the Gaussian kernel.

    ``grid``, ``truth`` and the design's ``density`` (uniform by default) are ``(..., m)``. The
    truth's derivatives are taken by differences, so the grid should be fine. EVE is in the
    rescaled frame of `visual_error`, with ``graph="segments"``. The extra variance within about
    two bandwidths of the ends is of smaller order, and is left out.

    >>> grid = np.linspace(0, 1, 401)
    >>> error = asymptotic_error(grid, np.sin(2 * np.pi * grid), n=100, sigma=0.2)
    >>> print(f"{error.mise.best_bandwidth:.4f} {error.eve.best_bandwidth:.4f}")
    0.0429 0.0394
    >>> print(f"{error.mise(0.05):.5f}")
    0.00348
    """
    noise = check_between("sigma", sigma, 0, np.inf) ** 2 / check_integer("n", n, 1)
    given = {"grid": grid, "truth": truth} | ({} if density is None else {"density": density})
    with placed(*given.values()) as place:
        arrays = dict(zip(given, aligned(place, 3, **given), strict=True))
        batch = batch_shape(**arrays)
        rows = {name: shared_rows(array, batch) for name, array in arrays.items()}
        check_grid(rows["grid"])
        check_not_flat("truth", rows["truth"], "Give a curve that varies.")
        if density is not None and not np.all(to_host(rows["density"]) > 0):
            raise InputError("density must be positive. Keep the grid inside the design's support.")
        terms = to_host(lemma.coefficients(rows["grid"], rows["truth"], rows.get("density")))
    terms = terms.reshape(4, *batch)
    return AsymptoticError(
        ErrorExpansion(terms[0], terms[1] * noise), ErrorExpansion(terms[2], terms[3] * noise)
    )
