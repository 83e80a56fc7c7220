"""The stretch of x that a result shows: the data's range, or one period."""

import numpy as np

from xsmooth.execution.blocks import column
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.modifiers.phases import wrapped
from xsmooth.smoothing.spacing import GRID_SIZE, default_grid, even_grid, even_steps
from xsmooth.traits import Traits
from xsmooth_backends import Array


class View:
    def __init__(self, data: Observations, traits: Traits) -> None:
        self._bins, points = traits.bins, data.sample.point_set
        #: The data, with x moved into that stretch.
        self.points = points
        self._period: tuple[Array, Array] | None = None
        if traits.period:
            start = data.axis.start_of_period(*points.extent, traits.period)
            self._period = (
                column(start, points.x),
                column(np.array([traits.period * 1.0]), points.x),
            )
            self.points = PointSet(points.points._replace(x=self.place(points.x)), points.scaling)

    def place(self, x: Array) -> Array:
        return x if self._period is None else wrapped(x, *self._period)

    def grid(self) -> Array:
        if self._period is not None:
            start, period = self._period
            return even_steps(start, start + period, size=GRID_SIZE)
        return even_grid(self.points, self._bins) if self._bins else default_grid(self.points)
