"""The stretch of x that a result shows: the data's range, or one period."""

import numpy as np

from xsmooth.execution.blocks import column
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.point_set import PointSet
from xsmooth.method import Method
from xsmooth.smoothing.local.methods import Smoother
from xsmooth.smoothing.modifiers.modifier import core, layer
from xsmooth.smoothing.modifiers.periodic import Periodic, wrapped
from xsmooth.smoothing.spacing import GRID_SIZE, default_grid, even_steps
from xsmooth_backends import Array


class View:
    def __init__(self, data: Observations, method: Method) -> None:
        self._method, periodic = method, layer(method, Periodic)
        #: The data, with x moved into that stretch.
        self.points = points = data.sample.point_set
        self._period: tuple[Array, Array] | None = None
        if periodic:
            start = data.axis.start_of_period(*points.extent, periodic.period)
            self._period = (
                column(start, points.x),
                column(np.array([periodic.period * 1.0]), points.x),
            )
            self.points = PointSet(points.points._replace(x=self.place(points.x)), points.scaling)

    def place(self, x: Array) -> Array:
        return x if self._period is None else wrapped(x, *self._period)

    def grid(self) -> Array:
        if self._period is not None:
            start, period = self._period
            return even_steps(start, start + period, size=GRID_SIZE)
        own = core(self._method)
        return own.grid(self.points) if isinstance(own, Smoother) else default_grid(self.points)
