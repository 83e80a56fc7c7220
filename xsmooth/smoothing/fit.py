"""The result of `smooth`."""

from dataclasses import replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.execution.arrays import copied, to_host
from xsmooth.execution.blocks import column, map_leaves
from xsmooth.fitting import fit_method
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.shapes import Shape
from xsmooth.method import Method, add_status
from xsmooth.smoothing.bandwidth.rule import Bandwidths
from xsmooth.smoothing.bandwidth_choice import BandwidthChoice, describe_lengths, status_notes
from xsmooth.smoothing.methods import Smoother
from xsmooth.smoothing.spacing import default_grid
from xsmooth.status import Status
from xsmooth_backends import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fit:
    """Smoothed curves, one for each data set of a batch.

    Attributes
    ----------
    at : (m,) or (..., m)
        Where the curves were evaluated; one row for each data set if each has its own x.
    values : (..., m)
    status : (..., m)
        Integers, to be read with `Status`; 0 where all went as asked. `notes` says it in words.
    estimator : Method
        What was fitted. A bandwidth for dates is in days there.
    bandwidth : (...)
        None for a method that has none.
    choice : BandwidthChoice
        How a built-in smoother's bandwidth came about.
    omitted : (...)
        How many points ``nan_policy="omit"`` left out.
    """

    def __init__(self, data: Observations, method: Method, at: Any, names: tuple[str, ...]) -> None:
        self._data, self.estimator, self._names = data, method, names
        sample, smoother = data.sample, method if isinstance(method, Smoother) else None
        self._points, xp = sample.point_set, data.place.backend.xp
        # Other methods may look at y again, after the caller has changed it.
        sample = sample if smoother else replace(sample, y=copied(sample.y))
        self._fitted = fitted = fit_method(method, sample)
        self._derivative = getattr(method, "derivative", 0)
        flags = self._points.per_row(fitted.bandwidth_status)
        self.choice: Any = None
        self.bandwidth: Any = None
        if fitted.bandwidth is not None:
            rule = smoother.bandwidth if smoother and isinstance(smoother.bandwidth, str) else None
            choice = BandwidthChoice.of(
                data, Bandwidths(fitted.bandwidth, flags, *fitted.bandwidth_search), rule
            )
            self.choice, self.bandwidth = choice if smoother else None, choice.value
        self.omitted = data.omitted.reshape(data.batch)[()]
        if at is None:
            self._at = (smoother.grid if smoother else default_grid)(self._points)
            self._shape = (*data.batch, self._at.shape[1])
        else:
            self._at, self._shape = data.points("at", at)
        shared = self._at.shape[0] == 1 and prod(data.batch) > 1
        at_shape = self._shape[len(data.batch) :] if shared else self._shape
        self.at = data.axis.labels(data.place, xp.reshape(self._at, at_shape))
        curve = fitted.predict_with_status(self._at)
        if curve.status is None:
            curve = curve._replace(status=xp.zeros_like(curve.values, dtype=xp.int16))
        status = add_status(curve, flags).status
        self.values = self._result(curve.values, self._shape)
        self.status = self._result(status, self._shape, blank=int(Status.TOO_FEW_POINTS))

    def _result(self, array: Array, shape: Shape, blank: float = np.nan) -> Array:
        data = self._data
        if data.unusable.any():
            array = data.place.backend.xp.where(column(data.unusable, array), blank, array)
        return data.shaped(array, shape)

    def predict(self, points: Any) -> Array:
        """The curves at ``points (m,)`` or ``(..., m)``; NaN beyond the kernel's reach."""
        with self._data.place.backend.scope():
            at, shape = self._data.points("points", points)
            return self._result(self._fitted.predict(at), shape)

    def interval(self, level: float = 0.95, *, simultaneous: bool = False) -> tuple[Array, Array]:
        """Lower and upper confidence limits for the true curve at `at`, shaped like `values`.

        They allow for bias and for unequal noise, and assume independent errors. Being centred
        on a bias-corrected fit, they are not symmetric about `values`. ``simultaneous`` gives a
        band that holds the whole curve. They are NaN in gaps and outside the kernel's reach.
        """
        if (limits := self._limits(level, simultaneous)) is None:
            raise InputError(
                f"{type(self.estimator).__name__} has no intervals. Use a local polynomial."
            )
        return limits

    def _limits(self, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        level = check_between("level", level, 0, 1)
        with self._data.place.backend.scope():
            limits = self._fitted.interval(self._at, level, simultaneous)
            return map_leaves(partial(self._result, shape=self._shape), limits)

    @property
    def notes(self) -> list[str]:
        """Whatever did not go as asked, in words."""
        omitted = self._data.omitted.sum()
        left_out = [f"Points with missing values, left out: {omitted:,}."] if omitted else []
        return left_out + status_notes(to_host(self.status).reshape(self._points.rows, -1))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float | None = 0.95,
        simultaneous: bool = False,
        row: int | None = None,
        label: str | None = None,
    ) -> "Axes":
        """Draw the data, the curve, and its interval unless ``level`` is None.

        Bridged gaps are dashed. ``row`` picks one data set of a batch, counted in row-major order.
        """
        from xsmooth.smoothing.plots import plot_curve

        data, rows = self._data, self._points.rows
        if row is None and rows > 1:
            raise InputError(f"This fit holds {rows:,} curves; choose one with plot(row=...).")
        index = check_integer("row", row or 0, 0, rows - 1)

        def own(array: Any) -> np.ndarray:
            table = to_host(array).reshape(-1, self._at.shape[1])
            return table[index % len(table)]

        limits = None if level is None else map_leaves(own, self._limits(level, simultaneous))
        x_name, y_name = self._names
        scatter = None
        if self._derivative:
            y_name = f"derivative {self._derivative} of {y_name}"
        else:
            with data.place.backend.scope():
                x, y = self._points.take(np.array([index])).observed()
                scatter = to_host(data.axis.labels(data.place, x))[0], to_host(y)[0]
        curve = own(self.at), own(self.values), own(self.status)
        return plot_curve(curve, limits, scatter, (x_name, y_name), label, ax)

    def __repr__(self) -> str:
        method, subject = self.estimator, f"{self._points.size:,} points"
        if self._data.batch:
            subject = f"{self._points.rows:,} data sets of {subject}"
        subject += f", derivative {self._derivative}" * bool(self._derivative)
        lines = [f"{method!r} fit of {subject}"]
        if isinstance(method, Smoother) and self.choice:
            lines = [
                f"{method.title} fit of {subject}",
                f"{method.kernel.capitalize()} kernel, bandwidth "
                f"{describe_lengths(self.bandwidth)} {self.choice.source}",
            ]
        return "\n  ".join(lines + self.notes)
