"""The result of `smooth`."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.execution.arrays import copied, to_host
from xsmooth.execution.blocks import column, map_leaves
from xsmooth.fitting import fit_method
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.placement import Placement
from xsmooth.inputs.shapes import Shape
from xsmooth.method import Curve, Method, add_status
from xsmooth.smoothing.adaptive.fitted import AdaptiveCurves
from xsmooth.smoothing.adaptive.method import ADAPTIVE, Adaptive
from xsmooth.smoothing.bandwidth.rule import Bandwidths
from xsmooth.smoothing.bandwidth_choice import BandwidthChoice, describe_lengths, status_notes
from xsmooth.smoothing.findings import findings
from xsmooth.smoothing.gaps import on_trend
from xsmooth.smoothing.methods import FittedPolynomial, Smoother
from xsmooth.smoothing.spacing import default_grid, resolving_grid
from xsmooth.status import Status
from xsmooth_backends import Array, load_backend, namespace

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
        For the adaptive curve, the geometric mean of `local_bandwidth` over the distinct x. None
        for a method that has none.
    choice : BandwidthChoice
        How a built-in smoother's bandwidth came about.
    omitted : (...)
        How many points ``nan_policy="omit"`` left out.
    """

    def __init__(
        self, data: Observations, method: Method, at: Any, names: tuple[str, ...], index: Any = None
    ) -> None:
        self._data, self.estimator, self._names, self._index = data, method, names, index
        sample, smoother = data.sample, method if isinstance(method, Smoother) else None
        self._points = sample.point_set
        # Other methods may look at y again, after the caller has changed it.
        adaptive = type(method) is Adaptive
        sample = sample if smoother or adaptive else replace(sample, y=copied(sample.y))
        self._fitted = fitted = fit_method(method, sample)
        self._derivative = getattr(method, "derivative", 0)
        self._flags = flags = self._points.per_row(fitted.bandwidth_status)
        self.choice: Any = None
        self.bandwidth: Any = None
        if fitted.bandwidth is not None:
            rule = smoother.bandwidth if smoother and isinstance(smoother.bandwidth, str) else None
            rule = ADAPTIVE if adaptive else rule
            choice = BandwidthChoice.of(
                data, Bandwidths(fitted.bandwidth, flags, *fitted.bandwidth_search), rule
            )
            self.choice, self.bandwidth = choice if smoother or adaptive else None, choice.value
        self.omitted = data.omitted.reshape(data.batch).copy()[()]
        self._on_own_grid = at is None and getattr(method, "method", None) != "binned"
        if at is None:
            self._evaluate((smoother.grid if smoother else default_grid)(self._points))
        else:
            self._evaluate(*data.points("at", at))

    def _evaluate(self, at: Array, shape: Shape | None = None) -> None:
        data, xp = self._data, namespace(at)
        self._at, self._shape = at, (*data.batch, at.shape[1]) if shape is None else shape
        shared = self._at.shape[0] == 1 and prod(data.batch) > 1
        at_shape = self._shape[len(data.batch) :] if shared else self._shape
        self.at = data.axis.labels(data.place, xp.reshape(self._at, at_shape))
        curve = self._curve(at)
        if curve.status is None:
            curve = curve._replace(status=xp.zeros_like(curve.values, dtype=xp.int16))
        status = add_status(curve, self._flags).status
        self.values = self._result(curve.values, self._shape)
        self.status = self._result(status, self._shape, blank=int(Status.TOO_FEW_POINTS))

    def _curve(self, at: Array) -> Curve:
        fitted, curve = self._fitted, self._fitted.predict_with_status(at)
        # Studies and cross-validation need a value everywhere, and so keep the lower degree.
        is_polynomial = isinstance(fitted, FittedPolynomial)
        return on_trend(curve, self._points, fitted.bandwidth, at) if is_polynomial else curve

    def _result(self, array: Array, shape: Shape, blank: float = np.nan) -> Array:
        data = self._data
        if data.unusable.any():
            array = data.place.backend.xp.where(column(data.unusable, array), blank, array)
        return data.shaped(array, shape)

    @property
    def local_bandwidth(self) -> Any:
        """The bandwidth at each point of `at`, shaped like `values`, if the method has one."""
        if self.bandwidth is None:
            return None
        data = self._data
        with data.place.backend.scope():
            lengths = np.where(data.unusable[:, None], np.nan, self._bandwidths_at(self._at))
            return data.axis.length_labels(data.place, lengths.reshape(self._shape))

    def _bandwidths_at(self, at: Array) -> np.ndarray:
        if isinstance(self._fitted, AdaptiveCurves):
            return to_host(self._fitted.local_bandwidth(at))
        return self._fitted.bandwidth[:, None] * np.ones(at.shape[1])

    def resolved(self) -> "Fit":
        """This fit on a grid that is fine enough for its bandwidth, of up to 20,001 points.

        `plot` and the command use it. Points that you chose, and bins, stay as they are.
        """
        if not self._on_own_grid or self.bandwidth is None:
            return self
        with self._data.place.backend.scope():
            grid = resolving_grid(self._points, self._at, self._bandwidths_at)
            if grid is self._at:
                return self
            fine = copy(self)
            fine._on_own_grid = False
            fine._evaluate(grid)
            return fine

    def predict(self, points: Any) -> Array:
        """The curves at ``points (m,)`` or ``(..., m)``; NaN beyond the kernel's reach."""
        with self._data.place.backend.scope():
            at, shape = self._data.points("points", points)
            return self._result(self._curve(at).values, shape)

    def interval(self, level: float = 0.95, *, simultaneous: bool = False) -> tuple[Array, Array]:
        """Lower and upper confidence limits for the true curve at `at`, shaped like `values`.

        They allow for bias, and for unequal, tied and correlated errors. ``simultaneous`` gives a
        band that holds the whole curve. They are NaN only where `status` says that a gap was
        bridged or that there is no value. With one bandwidth they are centred on a bias-corrected
        fit, and so are not symmetric about `values`.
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
        """What was found in the data, and whatever did not go as asked, in words."""
        omitted = self._data.omitted.sum()
        left_out = [f"Points with missing values, left out: {omitted:,}."] if omitted else []
        statuses = status_notes(to_host(self.status).reshape(self._points.rows, -1))
        return left_out + self._findings + statuses

    @cached_property
    def _findings(self) -> list[str]:
        if not isinstance(self._fitted, AdaptiveCurves | FittedPolynomial):
            return []
        with self._data.place.backend.scope():
            return findings(self._fitted, self._data, self._index)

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

        if (fine := self.resolved()) is not self:
            return fine.plot(ax, level=level, simultaneous=simultaneous, row=row, label=label)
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
                scatter = to_host(x)[0], to_host(y)[0]
        curve = own(self._at), own(self.values), own(self.status)
        labels = partial(data.axis.labels, Placement(load_backend("numpy")))
        return plot_curve(curve, limits, scatter, (x_name, y_name), label, ax, labels)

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
        elif self.choice:
            lines = [
                f"Adaptive fit of {subject}",
                f"Bandwidth {describe_lengths(self.local_bandwidth)} along x",
            ]
        return "\n  ".join(lines + self.notes)
