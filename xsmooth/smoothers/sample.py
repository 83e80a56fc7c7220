"""A batch of data sets."""

from xsmooth_backends import Array


class Sample:
    """Finite float64 ``x (1 or rows, n)`` and ``y (rows, n)`` on one backend."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y = x, y
