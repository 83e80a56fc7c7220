"""The result of `smooth`."""

from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.api.bandwidth_choice import BandwidthChoice, describe_lengths, status_notes
from xsmooth.api.observations import Observations, Shape
from xsmooth.api.smoothing_methods import LocalPolynomial, Smoother
from xsmooth.bandwidth.choice import Choice
from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.numerics.arrays import to_host
from xsmooth.numerics.batches import column
from xsmooth.smoothers.completion import add_status
from xsmooth.smoothers.intervals import confidence_limits
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEGREE_NAMES = {0: "Nadaraya-Watson", 1: "Local linear", 2: "Local quadratic", 3: "Local cubic"}


class Fit:
    """Smoothed curves, one for each data set of a batch.

    Attributes
    ----------
    at : (m,) or (..., m)
        Where the curves were evaluated; one row for each data set if each has its own x.
    values : (..., m)
    status : (..., m)
        Integers, to be read with `Status`; 0 where all went as asked. `notes` says it in words.
    bandwidth : (...)
    choice : BandwidthChoice
        How the bandwidth came about.
    omitted : (...)
        How many points ``nan_policy="omit"`` left out.
    """

    def __init__(
        self,
        data: Observations,
        smoother: Smoother,
        derivative: int,
        choice: Choice,
        rule: str | None,
        at: Any,
        names: tuple[str, ...],
    ) -> None:
        self._data, self._smoother, self._derivative = data, smoother, derivative
        self._bandwidth, self._names = choice.value, names
        self.choice = BandwidthChoice.of(data, choice, rule)
        self.bandwidth = self.choice.value
        self.omitted = data.omitted.reshape(data.batch)[()]
        if at is None:
            self._at = smoother.grid(data.sample)
            self._shape = data.batch + self._at.shape[1:]
        else:
            self._at, self._shape = data.points("at", at)
        shared = self._at.shape[0] == 1 and prod(data.batch) > 1
        at_shape = self._shape[len(data.batch) :] if shared else self._shape
        self.at = data.axis.labels(data.place, data.place.backend.xp.reshape(self._at, at_shape))
        curve = smoother.curve(data.sample, choice.value, self._at, derivative)
        status = add_status(curve, choice.status).status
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
            curve = self._smoother.curve(self._data.sample, self._bandwidth, at, self._derivative)
            return self._result(curve.values, shape)

    def interval(self, level: float = 0.95, *, simultaneous: bool = False) -> tuple[Array, Array]:
        """Lower and upper confidence limits for the true curve at `at`, shaped like `values`.

        They allow for bias and for unequal noise, and assume independent errors. Being centred
        on a bias-corrected fit, they are not symmetric about `values`. ``simultaneous`` gives a
        band that holds the whole curve. They are NaN in gaps and outside the kernel's reach.
        """
        level = check_between("level", level, 0, 1)
        if not isinstance(self._smoother, LocalPolynomial):
            raise InputError("Intervals need estimator='local-polynomial'.")
        fit = self._smoother.local(self._derivative)
        with self._data.place.backend.scope():
            lower, upper = confidence_limits(
                self._data.sample, self._bandwidth, self._at, fit, level, simultaneous
            )
            return self._result(lower, self._shape), self._result(upper, self._shape)

    @property
    def notes(self) -> list[str]:
        """Whatever did not go as asked, in words."""
        omitted = self._data.omitted.sum()
        left_out = [f"Points with missing values, left out: {omitted:,}."] if omitted else []
        return left_out + status_notes(to_host(self.status).reshape(self._data.sample.rows, -1))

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
        from xsmooth.api.plots import plot_curve

        data, rows = self._data, self._data.sample.rows
        if row is None and rows > 1:
            raise InputError(f"This fit holds {rows:,} curves; choose one with plot(row=...).")
        index = check_integer("row", row or 0, 0, rows - 1)

        def own(array: Any) -> np.ndarray:
            table = to_host(array).reshape(-1, self._at.shape[1])
            return table[index % len(table)]

        limits = None
        if level is not None and isinstance(self._smoother, LocalPolynomial):
            lower, upper = self.interval(level, simultaneous=simultaneous)
            limits = own(lower), own(upper)
        x_name, y_name = self._names
        scatter = None
        if self._derivative:
            y_name = f"derivative {self._derivative} of {y_name}"
        else:
            with data.place.backend.scope():
                x, y = data.sample.take(np.array([index])).observed()
                scatter = to_host(data.axis.labels(data.place, x))[0], to_host(y)[0]
        curve = own(self.at), own(self.values), own(self.status)
        return plot_curve(curve, limits, scatter, (x_name, y_name), label, ax)

    def __repr__(self) -> str:
        smoother, sample = self._smoother, self._data.sample
        name = getattr(smoother, "name", "").title()
        if isinstance(smoother, LocalPolynomial):
            name = _DEGREE_NAMES.get(smoother.degree, f"Local degree-{smoother.degree}")
        subject = f"{sample.size:,} points"
        if self._data.batch:
            subject = f"{sample.rows:,} data sets of {subject}"
        rule = self.choice.rule
        lines = [
            f"{name} fit of {subject}"
            + f", derivative {self._derivative}" * bool(self._derivative),
            f"{smoother.kernel.capitalize()} kernel, bandwidth {describe_lengths(self.bandwidth)} "
            + ("as given" if rule is None else f"by rule {rule!r}"),
        ]
        return "\n  ".join(lines + self.notes)
