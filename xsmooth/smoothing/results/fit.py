"""The result of `smooth`."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.execution.arrays import copied, to_host
from xsmooth.execution.blocks import column
from xsmooth.fitting import fit_method
from xsmooth.inputs.frames import Naming
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.shapes import Shape
from xsmooth.method import Curve, Method, add_status
from xsmooth.smoothing.adaptive.method import ADAPTIVE, Adaptive
from xsmooth.smoothing.local.bandwidth.choice import BandwidthChoice
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths
from xsmooth.smoothing.local.gaps import on_trend
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import LocalPolynomial, Smoother
from xsmooth.smoothing.modifiers.modifier import core, layer
from xsmooth.smoothing.modifiers.periodic import Periodic
from xsmooth.smoothing.results import tables, words
from xsmooth.smoothing.results.at_data import AtData
from xsmooth.smoothing.results.view import View
from xsmooth.smoothing.spacing import resolving_grid
from xsmooth.status import Status
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("confidence", "prediction")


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
        What was fitted. A bandwidth or period for dates is in days there.
    bandwidth : (...)
        If it varies along x, the geometric mean of `local_bandwidth` over the data. None for a
        method that has none.
    choice : BandwidthChoice
        How a built-in smoother's bandwidth came about.
    omitted : (...)
        How many points ``nan_policy="omit"`` left out.
    """

    def __init__(
        self, data: Observations, method: Method, at: Any, naming: Naming, flags: int = 0
    ) -> None:
        self._data, self.estimator, self._naming = data, method, naming
        sample, own = data.sample, core(method)
        self._view = View(data, method)
        smoother, adaptive = isinstance(own, Smoother), isinstance(own, Adaptive)
        # Other methods may look at y again, after the caller has changed it.
        if own is not method or not (smoother or type(own) in (Adaptive, Loess)):
            sample = replace(sample, y=copied(sample.y))
        self._fitted = fitted = fit_method(method, sample)
        self._rows = AtData(sample, data.sample.point_set, method, fitted)
        self._flags = self._view.points.per_row(fitted.bandwidth_status | flags)
        self.choice: Any = None
        self.bandwidth: Any = None
        if fitted.bandwidth is not None:
            rule = own.bandwidth if smoother and isinstance(own.bandwidth, str) else None
            found = Bandwidths(fitted.bandwidth, self._flags, *fitted.bandwidth_search)
            choice = BandwidthChoice.of(data, found, ADAPTIVE if adaptive else rule)
            self.choice, self.bandwidth = choice if smoother or adaptive else None, choice.value
        self.omitted = data.omitted.reshape(data.batch).copy()[()]
        self._on_own_grid = at is None and getattr(own, "method", None) != "binned"
        self._evaluate(*([self._view.grid()] if at is None else data.points("at", at)))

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
        method, curve = self.estimator, self._fitted.predict_with_status(at)
        # Studies and cross-validation need a value everywhere, and so keep the lower degree.
        if type(core(method)) is LocalPolynomial and not layer(method, Periodic):
            return on_trend(curve, self._view.points, self._fitted.bandwidth, at)
        return curve

    def _result(self, array: Array, shape: Shape, blank: float = np.nan) -> Array:
        data = self._data
        if data.unusable.any():
            unusable = column(data.unusable, array)
            array = data.place.backend.xp.where(unusable, blank, array)
        return data.shaped(array, shape)

    def _for_each_row(self, part: str, name: str) -> Any:
        with self._data.place.backend.scope():
            if (values := getattr(self._rows, part)) is None:
                return None
            return self._naming.series(self._result(values, (*self._data.batch, -1)), name)

    @property
    def fitted(self) -> Any:
        """``(..., n)``: the curve at each observation, in the input's order; NaN if left out.

        It is a Series, with the same index, if y was one. It is never a derivative.
        """
        return self._for_each_row("fitted", "fitted")

    @property
    def residuals(self) -> Any:
        """y less `fitted`."""
        return self._for_each_row("residuals", "residual")

    @property
    def robust_weights(self) -> Any:
        """Like `fitted`: from 1 down to 0 for an outlier. None if the fit is not robust."""
        return self._for_each_row("robust_weights", "weight")

    @property
    def std_errors(self) -> Array:
        """Those of `values`."""
        with self._data.place.backend.scope():
            if (errors := self._fitted.std_error(self._at)) is None:
                raise self._lacks("standard errors")
            return self._result(errors, self._shape)

    @property
    def degrees_of_freedom(self) -> Any:
        """``(...)``: the curve's effective number of parameters, if the method can tell."""
        with self._data.place.backend.scope():
            if (trace := self._rows.trace) is None:
                return None
            return self._data.place.scalar_or_array(self._result(trace[:, None], self._data.batch))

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
        if (varying := self._fitted.local_bandwidth(at)) is not None:
            return to_host(varying)
        return self._fitted.bandwidth[:, None] * np.ones(at.shape[1])

    def resolved(self) -> "Fit":
        """This fit on a grid that is fine enough for its bandwidth, of up to 20,001 points.

        `plot` and the command use it. Points that you chose, and bins, stay as they are.
        """
        if not self._on_own_grid or self.bandwidth is None:
            return self
        with self._data.place.backend.scope():
            grid = resolving_grid(self._view.points, self._at, self._bandwidths_at)
            if grid is self._at:
                return self
            fine = copy(self)
            fine._on_own_grid = False
            fine._evaluate(grid)
            return fine

    def _moved(self, points: Any) -> "Fit":
        """This fit at other ``points``, if there are any."""
        if points is None:
            return self
        with self._data.place.backend.scope():
            moved = copy(self)
            moved._evaluate(*self._data.points("at", points))
            return moved

    def predict(self, points: Any) -> Array:
        """The curves at ``points (m,)`` or ``(..., m)``; NaN beyond the kernel's reach."""
        with self._data.place.backend.scope():
            at, shape = self._data.points("points", points)
            return self._result(self._curve(at).values, shape)

    def interval(
        self,
        level: float = 0.95,
        *,
        at: Any = None,
        kind: str = "confidence",
        simultaneous: bool = False,
    ) -> tuple[Array, Array]:
        """Lower and upper limits, shaped like `values`, or like ``predict(at)``.

        Confidence limits are for the true curve. They allow for bias, and for unequal, tied and
        correlated errors. ``simultaneous`` gives a band that holds the whole curve. With one
        bandwidth or a span they are centred on a bias-corrected fit, and so are not symmetric
        about `values`. ``kind="prediction"`` gives limits for one new observation.

        They are NaN only where `status` says that a gap was bridged or that there is no value.
        """
        if (limits := self._limits(level, kind, simultaneous, at)) is None:
            raise self._lacks("intervals")
        return limits

    def _lacks(self, what: str) -> InputError:
        name = type(core(self.estimator)).__name__
        return InputError(f"{name} has no {what}. Use a local polynomial.")

    def _limits(
        self, level: float, kind: str, simultaneous: bool, points: Any = None
    ) -> tuple[Array, Array] | None:
        level = check_between("level", level, 0, 1)
        predicting = check_choice("kind", kind, KINDS) == "prediction"
        if predicting and (simultaneous or getattr(self.estimator, "derivative", 0) > 0):
            raise InputError(
                f"kind='prediction' and {'simultaneous' if simultaneous else 'derivative'} cannot "
                "be combined, since its limits are for one new y. Use kind='confidence'."
            )
        with self._data.place.backend.scope():
            at, shape = (
                (self._at, self._shape) if points is None else self._data.points("at", points)
            )
            limits = self._fitted.interval(at, level, simultaneous)
            if predicting and limits is not None:
                limits = self._rows.predictions(
                    self._view, at, self._curve(at).values, limits, level
                )
            return map_leaves(partial(self._result, shape=shape), limits)

    @property
    def notes(self) -> list[str]:
        """What was found in the data, and whatever did not go as asked, in words."""
        return words.notes(self)

    @cached_property
    def _findings(self) -> list[str]:
        with self._data.place.backend.scope():
            return words.findings_of(self)

    def summary(self) -> words.Text:
        """What was fitted, how closely it follows the data, and the `notes`."""
        return words.summary(self)

    def to_frame(
        self,
        level: float | None = 0.95,
        *,
        at: Any = None,
        kind: str = "confidence",
        simultaneous: bool = False,
    ) -> Any:
        """A row for each point of `at`: x, fit, std_error, lower, upper and status.

        A batch adds the column data_set. ``level=None`` leaves out the errors and limits. The frame
        is of Polars if y was, and otherwise of pandas.
        """
        table = tables.curve_table(self._moved(at), level, kind, simultaneous)
        return self._naming.frame(tables.named(table, self._naming.x))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float | None = 0.95,
        kind: str = "confidence",
        simultaneous: bool = False,
        row: int | None = None,
        points: bool | dict[str, Any] = True,
        **style: Any,
    ) -> "Axes":
        """Draw the data, the curve, and its interval unless ``level`` is None.

        Bridged gaps are dashed, and a robust fit's outliers crossed. ``style`` goes to the line,
        as ``color`` or ``label`` does. ``points`` is False to hide the data, or their style.
        ``row`` picks one data set of a batch, counted in row-major order.
        """
        from xsmooth.smoothing.results.plots import drawings, plot_curve

        rows = self._view.points.rows
        if row is None and rows > 1:
            raise InputError(f"This fit holds {rows:,} curves; choose one with plot(row=...).")
        index = check_integer("row", row or 0, 0, rows - 1)
        return plot_curve(drawings(self, level, kind, simultaneous)[index], ax, points, style)

    def __repr__(self) -> str:
        return "\n  ".join(words.heading(self) + self.notes)
