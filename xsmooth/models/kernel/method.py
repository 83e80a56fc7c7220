"""Kernel regression in several predictors, as a method."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.execution.arrays import compiled, constant, floats, indices, to_host
from xsmooth.execution.blocks import in_row_blocks, take_rows
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.method import Method
from xsmooth.models.dependence.tuning import dependent_sets
from xsmooth.models.kernel import bandwidths
from xsmooth.models.kernel.planes import (
    FURTHEST,
    Targets,
    rows_of,
    values_from_rows,
    values_from_sums,
)
from xsmooth.models.kernel.summing import MOST_EXACT, Task, run
from xsmooth.models.methods import FittedTable, most_searches
from xsmooth.models.scaling import center_and_scale
from xsmooth.numerics.rows import quantile_in_rows
from xsmooth.traits import Traits
from xsmooth_backends import Array, backend_of, namespace

#: A plane's sums grow with the square of this, and no window is local in more dimensions.
MOST_PREDICTORS = 30
#: More responses than this on one X gain more from sharing each pair's weight than from a lattice.
_MOST_SUMMED = 16


@dataclass(frozen=True)
class Kernel(Method, built_in=True):
    """Kernel regression in up to 30 predictors as a method, with a Gaussian kernel.

    Parameters
    ----------
    degree : 1 or 0
        A local plane, or a local mean.
    bandwidth : "cv", float or sequence of p floats
        The kernel's standard deviation in X's units, for all predictors or for each. `"cv"`
        chooses one for each, by leave-one-out or by holding out the sample's groups. Without
        groups, copies of a row count once, and clusters of rows are held out whole.
    method : "auto" or "exact"
        Above 2,500 rows, "auto" skips distant rows and takes dense parts from a lattice.

    References
    ----------
    Ruppert, D. and Wand, M. P. (1994). Multivariate locally weighted least squares regression.
    *The Annals of Statistics* 22, 1346–1370.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> X = np.random.default_rng(0).uniform(size=(50, 2))
    >>> scores = xs.cross_validate(X, 1 + X @ [2, 3], {"plane": xs.Kernel(bandwidth=[0.5, 2])})
    >>> round(float(scores["plane"].mean), 6)
    0.0
    """

    degree: int = 1
    bandwidth: Any = "cv"
    method: str = "auto"
    several_predictors = True

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 0, 1)
        check_choice("method", self.method, ("auto", "exact"))
        if isinstance(self.bandwidth, str):
            if self.bandwidth != "cv":
                raise InputError(f"bandwidth must be 'cv' or numbers; got {self.bandwidth!r}.")
            return
        given = self.bandwidth.tolist() if hasattr(self.bandwidth, "tolist") else self.bandwidth
        several = isinstance(given, list | tuple)
        lengths = [check_between("bandwidth", h, 0, inf) for h in (given if several else [given])]
        object.__setattr__(self, "bandwidth", tuple(lengths) if several else lengths[0])

    def check(self, n: int, p: int, rows: str = "the data") -> None:
        if p > MOST_PREDICTORS:
            raise InputError(
                f"Kernel regression takes up to {MOST_PREDICTORS} predictors; got {p:,}. Use fewer."
            )
        if isinstance(self.bandwidth, tuple) and len(self.bandwidth) != p:
            raise InputError(
                f"bandwidth must be one number, or one for each of the {p} predictors; got "
                f"{len(self.bandwidth)}."
            )
        if self.bandwidth == "cv" and n < 3:
            raise InputError(f"Choosing a bandwidth needs 3 rows or more; {rows} has {n}.")

    @property
    def traits(self) -> Traits:
        description = "Kernel regression with a bandwidth for each predictor"
        return super().traits._replace(closed_form=False, description=description)

    def most_refits(self, n: int) -> int:
        return most_searches(n) if self.bandwidth == "cv" else super().most_refits(n)

    def fit(self, sample: Sample) -> "FittedKernel":
        # Each row has its own bandwidths, and so cannot share its weights with another.
        return FittedKernel(self, sample.with_own_x() if self.bandwidth == "cv" else sample)


class FittedKernel(FittedTable):
    def __init__(self, method: Kernel, sample: Sample, chosen: np.ndarray | None = None) -> None:
        super().__init__(method, sample)
        self._x, self._scaling = _robustly_scaled(*_standardised(self.predictors))
        self._y, self._y_scaling = _standardised(self.responses.mT)
        # A constant predictor has the scale 0: it adds no distance, whatever its bandwidth.
        scale, searching = to_host(self._scaling[1])[:, 0, :], method.bandwidth == "cv"
        if searching and chosen is None:
            units = sample.groups if sample.groups is not None and np.ptp(sample.groups) else None
            degree, exact = int(method.degree), method.method == "exact"
            chosen = bandwidths.choose(self._x, self._y, units, degree, exact) / scale
            for (row, _), part in dependent_sets(sample, self.predictors, self.responses):
                chosen[row] = FittedKernel(method, part).bandwidths[0]
        #: ``(sets, p)``, on the host, in the predictors' units.
        self.bandwidths: np.ndarray = np.broadcast_to(
            method.bandwidth if chosen is None else chosen, scale.shape
        )
        relative = np.where(scale > 0, self.bandwidths * scale, 1.0).clip(1e-75, 1e75)
        self._precision = constant(relative[:, None, :] ** -2.0, self._x)
        self._furthest = FURTHEST if searching else None
        if scale.shape[1] == 1:
            self.bandwidth = self.bandwidths[:, 0].repeat(self.responses.shape[1])

    def _held(self, sample: Sample) -> "FittedKernel":
        chosen = self.bandwidths.repeat(sample.y.shape[0] // len(self.bandwidths), axis=0)
        return FittedKernel(self.method, sample, chosen)

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        sets = self.predictors.shape[0]
        if 1 < at.shape[0] < sets:  # Rows that shared their x also share their points.
            at = repeat_rows(at, sets)
        return super().predict(at, derivative)

    def predict_sets(self, at: Array) -> Array:
        backend, (sets, n, _), m = backend_of(at), self.predictors.shape, at.shape[1]
        centre, scale = self._scaling
        whole = self._x, self._y, (at - centre) * scale, self._precision
        degree, tiled = int(self.method.degree), self.method.method == "auto" and n > MOST_EXACT
        summed = tiled and self._y.shape[2] <= _MOST_SUMMED
        from_sums = partial(values_from_sums, degree=degree, furthest=self._furthest)
        task = Task(partial(values_from_rows, furthest=self._furthest), from_sums, summed)

        def of_block(some: np.ndarray) -> Array:
            x, y, points, precision = take_rows(whole, some)
            rows = rows_of(x, y, precision, degree=degree, summed=summed)
            return run(task, rows, Targets(points), precision, tiled)

        return _in_units(in_row_blocks(backend, np.full(sets, m * n), of_block), self._y_scaling)


@compiled
def _standardised(columns: Array) -> tuple[Array, tuple[Array, Array]]:
    centre, scale = center_and_scale(columns)
    return (columns - centre) * scale, (centre, scale)


@compiled
def _robustly_scaled(x: Array, scaling: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
    """By the median and the deciles, so that a stray value does not set where the search looks."""
    xp, (sets, n, p), (centre, scale) = namespace(x), x.shape, scaling
    columns = xp.reshape(x.mT, (-1, n))
    shares = (1 + 4 * floats(indices(3, x))[None, :]) / 10  # 0.1, 0.5 and 0.9.
    found = xp.reshape(quantile_in_rows(columns, xp.isfinite(columns), shares), (sets, 1, p, 3))
    low, middle, high = xp.unstack(found, axis=3)
    spread = xp.where(high > low, xp.minimum((high - low) / 2.563, 1.0), 1.0)  # As if normal.
    centre = centre + middle / xp.where(scale > 0, scale, 1.0)
    return (x - middle) / spread, (centre, scale / spread)


@compiled
def _in_units(values: Array, scaling: tuple[Array, Array]) -> Array:
    centre, scale = scaling
    return (centre + values / namespace(values).where(scale > 0, scale, 1.0)).mT
