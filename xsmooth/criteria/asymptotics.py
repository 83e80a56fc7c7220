"""Chung's lemma: the local linear fit's MISE and EVE for large n."""

from dataclasses import dataclass
from math import pi, sqrt
from typing import Any

import numpy as np

from xsmooth.criteria.checks import aligned, check_grid
from xsmooth.criteria.norms import integral, spacing
from xsmooth.criteria.target import check_not_flat, extent
from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.execution.arrays import compiled, to_host
from xsmooth.inputs.placement import host_floats, placed
from xsmooth.inputs.shapes import batch_of, shared_rows
from xsmooth.numerics.rows import with_ends
from xsmooth_backends import Array, namespace

_KERNEL_ROUGHNESS = 1 / (2 * sqrt(pi))


@dataclass(frozen=True)
class ErrorExpansion:
    """An error as a function of the bandwidth: `squared_bias * h**4 + variance / h`.

    Call it with a bandwidth h to get that error.

    Attributes
    ----------
    squared_bias, variance : (...) array
        The two coefficients, as NumPy arrays.
    """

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
        """The error at `best_bandwidth`."""
        return 1.25 * self.variance / self.best_bandwidth


@dataclass(frozen=True)
class AsymptoticError:
    """The leading terms of two criteria.

    Attributes
    ----------
    mise, eve : ErrorExpansion
        The mean integrated squared error, and the expected visual error.
    """

    mise: ErrorExpansion
    eve: ErrorExpansion


def asymptotic_error(
    grid: Any, truth: Any, *, n: int, sigma: float, density: Any = None
) -> AsymptoticError:
    """The leading terms of MISE and EVE for a local linear fit with the Gaussian kernel.

    EVE is in the rescaled frame of `visual_error`, with `graph="segments"`. The extra variance
    within about two bandwidths of the ends is of smaller order, and is left out.

    Parameters
    ----------
    grid, truth : (..., m) array
        The true curve. Its derivatives are taken by differences, so the grid should be fine.
    n : int
        The sample size.
    sigma : float
        The noise's standard deviation.
    density : (..., m) array, optional
        The density of x on the grid; uniform by default.

    Returns
    -------
    AsymptoticError
        Each criterion as a function of the bandwidth, with its minimum.

    References
    ----------
    Chung, S. S. *A Comparison Study on the Error Criteria in Nonparametric Regression Estimators*.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> grid = np.linspace(0, 1, 401)
    >>> error = xs.asymptotic_error(grid, np.sin(2 * np.pi * grid), n=100, sigma=0.2)
    >>> print(f"{error.mise.best_bandwidth:.4f} {error.eve.best_bandwidth:.4f}")
    0.0429 0.0394
    >>> print(f"{error.mise(0.05):.5f}")
    0.00348
    """
    noise = check_between("sigma", sigma, 0, np.inf) ** 2 / check_integer("n", n, 1)
    given = {"grid": grid, "truth": truth} | ({} if density is None else {"density": density})
    with placed(*given.values()) as place:
        arrays = dict(zip(given, aligned(place, 3, **given), strict=True))
        batch = batch_of(**arrays)
        rows = {name: shared_rows(array, batch) for name, array in arrays.items()}
        check_grid(rows["grid"])
        check_not_flat("truth", rows["truth"], "Give a curve that varies.")
        if density is not None and not np.all(to_host(rows["density"]) > 0):
            raise InputError("density must be positive. Keep the grid inside the design's support.")
        terms = to_host(_coefficients(rows["grid"], rows["truth"], rows.get("density")))
    terms = terms.reshape(4, *batch)
    return AsymptoticError(
        ErrorExpansion(terms[0], terms[1] * noise), ErrorExpansion(terms[2], terms[3] * noise)
    )


def _derivatives(grid: Array, truth: Array) -> tuple[Array, Array]:
    """The slope and curvature of the parabola through each node and its neighbours."""
    xp = namespace(truth)
    steps = grid[:, 1:] - grid[:, :-1]
    chords = (truth[:, 1:] - truth[:, :-1]) / steps
    inner = 2 * (chords[:, 1:] - chords[:, :-1]) / (steps[:, 1:] + steps[:, :-1])
    curvature = with_ends(inner)
    at_starts = chords - curvature[:, :-1] * steps / 2
    at_end = chords[:, -1:] + curvature[:, -1:] * steps[:, -1:] / 2
    return xp.concat([at_starts, at_end], axis=1), curvature


@compiled
def _coefficients(grid: Array, truth: Array, density: Array | None) -> Array:
    """``(4, rows)``: B and V of MISE, then of EVE, in ``error = B h**4 + V sigma**2 / (n h)``."""
    xp = namespace(truth)
    width, height = extent(grid)[1], extent(truth)[1]
    slope, curvature = _derivatives(grid, truth)
    variance = _KERNEL_ROUGHNESS * (width if density is None else 1 / density)
    vertical = spacing(grid)
    visual = vertical / (width * (height**2 + (slope * width) ** 2))
    terms = [
        integral(term, way) for way in (vertical, visual) for term in (curvature**2 / 4, variance)
    ]
    return xp.stack(xp.broadcast_arrays(*terms))
