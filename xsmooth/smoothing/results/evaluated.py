"""A batch's curves at some points, in the caller's form. The caller enters the backend's scope."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice
from xsmooth.inputs.shapes import Shape
from xsmooth.method import add_status
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.spacing import resolving_grid
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

KINDS = ("confidence", "prediction")


class LimitOptions(NamedTuple):
    """The arguments of `Fit.interval`. A level of None asks for no limits."""

    level: float | None
    kind: str
    simultaneous: bool


@dataclass(frozen=True, eq=False)
class Evaluated:
    """``(1 or rows, m)`` positions, and the shape of the results there."""

    batch: Batch
    at: Array
    shape: Shape
    #: Whether they are xsmooth's own choice, which may be made finer.
    adjustable: bool = False

    @classmethod
    def of(cls, batch: Batch, points: Any, name: str = "at") -> "Evaluated":
        """The caller's ``points``, or the default grid for None."""
        if points is not None:
            return cls(batch, *batch.data.points(name, points))
        grid = batch.view.grid()
        return cls(batch, grid, (*batch.data.batch, grid.shape[1]), not batch.traits.bins)

    def resolved(self) -> "Evaluated":
        batch = self.batch
        if not self.adjustable or batch.choice is None:
            return self
        grid = resolving_grid(batch.view.points, self.at, batch.bandwidths)
        return (
            self if grid is self.at else Evaluated(batch, grid, (*batch.data.batch, grid.shape[1]))
        )

    def labels(self) -> Any:
        """As what the caller's x held; one row of them if all data sets share it."""
        data = self.batch.data
        shared = self.at.shape[0] == 1 and prod(data.batch) > 1
        shape = self.shape[len(data.batch) :] if shared else self.shape
        return data.axis.labels(data.place, namespace(self.at).reshape(self.at, shape))

    def values(self, derivative: int | None) -> Array:
        return self.batch.result(self.batch.curve(self.at, derivative).values, self.shape)

    @cached_property
    def curves(self) -> tuple[Array, Array]:
        """The values and their statuses."""
        batch, xp, curve = self.batch, namespace(self.at), self.batch.curve(self.at)
        if curve.status is None:
            curve = curve._replace(status=xp.zeros_like(curve.values, dtype=xp.int16))
        status = add_status(curve, batch.flags).status
        blank = int(Status.TOO_FEW_POINTS)
        return batch.result(curve.values, self.shape), batch.result(status, self.shape, blank)

    def std_errors(self) -> Array | None:
        return self.batch.result(self.batch.fitted.std_error(self.at), self.shape)

    def local_bandwidths(self) -> Any:
        if self.batch.choice is None:
            return None
        data = self.batch.data
        lengths = np.where(data.unusable[:, None], np.nan, self.batch.bandwidths(self.at))
        return data.axis.length_labels(data.place, lengths.reshape(self.shape))

    def limits(self, options: LimitOptions) -> tuple[Array, Array] | None:
        batch, level = self.batch, check_between("level", options.level, 0, 1)
        if check_choice("kind", options.kind, KINDS) == "confidence":
            limits = batch.fitted.interval(self.at, level, options.simultaneous)
        elif options.simultaneous or batch.fitted.derivative:
            clash = "simultaneous" if options.simultaneous else "derivative"
            raise InputError(
                f"kind='prediction' and {clash} cannot be combined, since its limits are for one "
                "new y. Use kind='confidence'."
            )
        else:
            limits = batch.predictions(self.at, level)
        return limits and (batch.result(limits[0], self.shape), batch.result(limits[1], self.shape))
