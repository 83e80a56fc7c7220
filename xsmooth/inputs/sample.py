"""The data that a method is given to fit."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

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
    consecutive rows of y may share a row of x. The last five fields are what a caller tells a
    method whose `Traits` say that it listens; a wrapper hands them on with the sample.

    Parameters
    ----------
    x : (rows, n), or (rows, n, p) for a method that takes several predictors
    y : (rows, n)
    weights : (rows, n), optional
        At most 1. A point of weight 0 is absent, and repeats the x and y of one that is present.
    classes : int
        If y holds class numbers, how many classes there are.
    loss : str
        What predictions will be judged by, for a method that tunes itself.
    heaviest : (1 or rows, 1), optional
        What a weight of 1 was as the caller gave it.
    groups : (1 or rows, n), optional
        On the host: numbers that are equal for points of one subject.
    derivative : int, optional
        The order to estimate, in place of the method's own.
    bandwidth : (rows,), optional
        On the host: one to hold, in place of the method's own.
    working : bool
        y holds working responses, such as pseudo-values, which follow no family.
    circle : optional
        From `Periodic`: how often the data are laid out.
    borrowed : optional
        From pooling: the smoothness and noise of the other groups.

    Examples
    --------
    >>> Sample(np.array([[0.0, 1.0, 2.0]]), np.array([[1.0, 3.0, 2.0]])).y.shape
    (1, 3)
    """

    x: Array
    y: Array
    weights: Array | None = None
    classes: int = 0
    loss: str = "squared"
    heaviest: Array | None = None
    groups: np.ndarray | None = None
    derivative: int | None = field(default=None, repr=False)
    bandwidth: np.ndarray | None = field(default=None, repr=False)
    working: bool = field(default=False, repr=False)
    circle: Circle | None = field(default=None, repr=False)
    borrowed: Any = field(default=None, repr=False)
    _point_set: PointSet | None = field(default=None, init=False, repr=False)

    @property
    def point_set(self) -> PointSet:
        """The smoothers' form of the data, which all that fit this sample share."""
        if self._point_set is None:
            self._point_set = PointSet.standardised(self.x, self.y, self.weights)
            self.x = self._point_set.x  # Its copy, so that one x is kept, not two.
            self._point_set.remember("circle", lambda: self.circle)
        return self._point_set

    def told(self, **fields: Any) -> "Sample":
        """The same data, whose `point_set` is shared, with other instructions for the method."""
        sample = copy(self)
        vars(sample).update(fields)
        return sample

    def take(self, rows: np.ndarray, columns: Array) -> "Sample":
        """Those rows, each with the points that ``columns (1 or len(rows), k)`` picks."""
        names = "x", "y", "weights", "heaviest", "groups", "bandwidth", "circle", "borrowed"
        taken = take_rows([vars(self)[name] for name in names], rows)
        taken[:3] = _in_columns(tuple(taken[:3]), columns)
        part = replace(self, **dict(zip(names, taken, strict=True)))
        if part.groups is not None:
            part.groups = np.take_along_axis(part.groups, to_host(columns), axis=1)
        return part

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
            part = self.take(group, _present(take_rows(self.weights, group), count=kind // 2))
            parts.append((group, part if kind % 2 else replace(part, weights=None)))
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
def _present(weights: Array, *, count: int) -> Array:
    return namespace(weights).argsort(-weights, axis=1)[:, :count]


@compiled
def _in_columns(arrays: tuple[Array, ...], columns: Array) -> tuple[Array, ...]:
    return map_leaves(lambda each: take_in_rows(each, columns), arrays)
