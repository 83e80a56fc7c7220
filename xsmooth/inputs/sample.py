"""The data that a method is given to fit."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import padded, take_rows
from xsmooth.inputs.point_set import Circle, PointSet
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.numerics.rows import take_in_rows
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import map_leaves


@dataclass(eq=False)
class Sample:
    """A batch of data sets, as finite float64 arrays on one backend.

    A method of your own gets copies, with a row of x for each row of y. Among xsmooth's own,
    consecutive rows of y may share a row of x.
    """

    #: ``(rows, n)``, or ``(rows, n, p)`` for a method that takes several predictors.
    x: Array
    #: ``(rows, n)``
    y: Array
    #: ``(rows, n)``, at most 1; None where all are 1. A point of weight 0 is absent, and repeats
    #: the x and y of one that is present.
    weights: Array | None = None
    #: If y holds class numbers, how many classes there are.
    classes: int = 0
    #: What predictions will be judged by, for a method that tunes itself.
    loss: str = "squared"
    #: ``(1 or rows, 1)``: what a weight of 1 was as the caller gave it; None for no weights.
    heaviest: Array | None = None
    #: ``(1 or rows, n)``, on the host: numbers that are equal for points of one subject.
    groups: np.ndarray | None = None
    #: Set by `Periodic`, for the smoothers.
    circle: Circle | None = field(default=None, repr=False)
    _point_set: PointSet | None = field(default=None, init=False, repr=False)

    @property
    def point_set(self) -> PointSet:
        """The smoothers' form of the data, which all that fit this sample share."""
        if self._point_set is None:
            self._point_set = PointSet.standardised(self.x, self.y, self.weights)
            self.x = self._point_set.x  # Its copy, so that one x is kept, not two.
            self._point_set.remember("circle", lambda: self.circle)
        return self._point_set

    def with_own_x(self) -> "Sample":
        """A copy that has a row of x and of weights for each row of y."""
        repeated = partial(repeat_rows, count=self.y.shape[0])
        x, y, weights, groups = map_leaves(repeated, (self.x, self.y, self.weights, self.groups))
        return replace(self, x=x, y=y, weights=weights, groups=groups)

    def without_absent(self) -> list[tuple[np.ndarray, "Sample"]]:
        """Groups of rows that have equally many points, each with a sample of just those."""
        rows, size = self.y.shape
        if self.weights is None:
            return [(np.arange(rows), self)]
        counts, unequal = to_host(_census(self.weights)).astype(np.int64)
        if unequal.all() and (counts == size).all():
            return [(np.arange(rows), self)]
        kinds, parts = np.full(rows, 2 * counts + unequal), []
        for kind in np.unique(kinds).tolist():
            group = padded(np.flatnonzero(kinds == kind), backend_of(self.y))
            taken = take_rows((self.x, self.y, self.weights), group)
            x, y, weights = _present(*taken, count=kind // 2)
            circle = take_rows(self.circle, group)
            parts.append((group, Sample(x, y, weights if kind % 2 else None, circle=circle)))
        return parts


@compiled
def _census(weights: Array) -> Array:
    """How many points each row has, and whether their weights differ."""
    xp = namespace(weights)
    present = weights > 0
    return xp.stack(
        [xp.sum(floats(present), axis=1), floats(xp.any(present & (weights < 1), axis=1))]
    )


@compiled
def _present(x: Array, y: Array, weights: Array, *, count: int) -> tuple[Array, Array, Array]:
    kept = namespace(x).argsort(-weights, axis=1)[:, :count]
    return take_in_rows(x, kept), take_in_rows(y, kept), take_in_rows(weights, kept)
