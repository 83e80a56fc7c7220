"""The adaptive curve as a pure function of y, which JAX can trace."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.observations import weigh
from xsmooth.inputs.placement import placed
from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.adaptive import reading
from xsmooth.smoothing.adaptive.knots import knots_of
from xsmooth.smoothing.adaptive.parts import fit_part
from xsmooth.smoothing.adaptive.plan import KnotPlan
from xsmooth.smoothing.noise.families import recognise
from xsmooth_backends import Array
from xsmooth_backends.trees import map_leaves


@dataclass(frozen=True, eq=False, repr=False)
class PlannedCurve:
    """A plan, and on the host the rows ``(1, ...)`` of `Sample` and the points that it is for."""

    plan: KnotPlan
    x: np.ndarray
    weights: np.ndarray | None
    heaviest: np.ndarray | None
    at: np.ndarray
    derivative: int
    family: str
    correlation: float | str

    def __call__(self, y: Any) -> Array:
        # A trace belongs to one thread.
        with placed(y) as place, place.backend.serially():
            y, order = place.floats("y", y, gradient=True), self.derivative
            if y.shape != self.x.shape[1:]:
                raise InputError(
                    f"y must have the shape {self.x.shape[1:]}; got {tuple(y.shape)}. For a batch, "
                    "use jax.vmap or smooth."
                )
            fixed = self.x, self.weights, self.heaviest, self.at
            x, weights, heaviest, at = map_leaves(place.backend.to_device, fixed)
            y = y[None, :] if weights is None else weigh(x, y[None, :], weights, complete=True)[1]
            data = PointSet.standardised(x, y, weights)
            family = recognise(data, self.family, heaviest)[0]
            part, values = fit_part(
                self.plan,
                knots_of(data, self.plan.sizes, self.plan.near),
                data.scaling,
                family,
                self.correlation,
                order,
            )
            read, width = (
                partial(reading.curve, derivative=order, bounded=True),
                np.ptp(self.x, axis=1),
            )
            return place.result(reading.in_pieces(part, values, at, width, read).values[0, :])
