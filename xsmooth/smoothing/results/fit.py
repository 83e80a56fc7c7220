"""The result of `smooth`."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import broadcast, to_host
from xsmooth.execution.blocks import join_rows
from xsmooth.inputs.axis import LogAxis
from xsmooth.inputs.frames import Naming
from xsmooth.smoothing.local.bandwidth.choice import status_notes
from xsmooth.smoothing.options import refuse_clashes
from xsmooth.smoothing.results import tables, words
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.results.evaluated import Evaluated, LimitOptions
from xsmooth.smoothing.results.findings import findings
from xsmooth.smoothing.results.groups import Groups
from xsmooth_backends import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fit:
    """What `smooth` returns: one curve, or one for each data set of a batch or each group.

    With ``by``, the first axis runs over `labels`, and ``fit[label]`` is that group's own fit.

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
        How a built-in smoother's bandwidth came about. None for loess, and with ``by``.
    omitted : (...)
        How many points ``nan_policy="omit"`` left out; with ``by``, in all.
    labels : list
        With ``by``: in their natural order, or that of their categories. Otherwise None.
    skipped : list
        The labels that have too few distinct points for any curve, and are not among `labels`.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.arange(10.0)
    >>> fit = xs.smooth(x, [x, -2 * x])
    >>> fit.predict([4.5]).round(2).tolist(), fit.predict([4.5], derivative=1).round(2).tolist()
    ([[4.5], [-9.0]], [[1.0], [-2.0]])
    """

    def __init__(
        self, batches: list[Batch], at: Any, naming: Naming, groups: Groups | None = None
    ) -> None:
        first, data = batches[0], batches[0].data
        self._batches, self._naming, self._groups = batches, naming, groups
        self._place, self._chosen_points = data.place, copy(at) if groups else None
        self._alone: dict[Hashable, Fit] = {}
        self.estimator, self.labels = first.method, groups.labels if groups else None
        self.skipped = groups.skipped if groups else []
        self.omitted = groups.omitted if groups else data.omitted.reshape(data.batch).copy()[()]
        self.bandwidth = self._joined([each.choice and each.choice.value for each in batches])
        by_rule_or_given = first.traits.rule or first.traits.one_bandwidth
        self.choice = first.choice if by_rule_or_given and not groups else None
        self._evaluate([Evaluated.of(batch, self._for_all(at)) for batch in batches], at is None)

    def _evaluate(self, points: list[Evaluated], own_grids: bool) -> None:
        self._points = points
        self.values, self.status = self._joined([each.curves for each in points])
        if self._groups and own_grids:
            grids = self._joined([broadcast(each.at, each.shape) for each in points])
            self.at = self._batches[0].data.axis.labels(self._place, grids)
        else:
            self.at = points[0].labels()

    def _for_all(self, points: Any) -> Any:
        if self._groups and np.ndim(points) > 1:
            raise InputError("All groups take one list of points. For one's own, use fit[label].")
        return points

    def _at(self, at: Any, name: str = "at") -> list[Evaluated]:
        if at is None:
            return self._points
        return [Evaluated.of(batch, self._for_all(at), name) for batch in self._batches]

    def _joined(self, of_batches: list[Any]) -> Any:
        return join_rows(self._groups.places, of_batches) if self._groups else of_batches[0]

    def _each(self, part: Callable[[Evaluated], Any], at: Any = None, name: str = "at") -> Any:
        with self._place.backend.scope():
            return self._joined([part(points) for points in self._at(at, name)])

    def _for_each_row(self, part: Callable[[Batch], Array | None], name: str) -> Any:
        with self._place.backend.scope():
            found, first = list(map(part, self._batches)), self._batches[0]
            if found[0] is None:
                return None
            if self._groups:
                values = self._place.result(self._groups.in_callers_order(found))
            else:
                values = first.result(found[0], (*first.data.batch, -1))
            return self._naming.series(values, name)

    def _required(self, found: Any, what: str) -> Any:
        if found is None:
            title = self._batches[0].diagnostics.get("title", repr(self.estimator))
            raise InputError(f"{title} has no {what}. Use a local polynomial.")
        return found

    @property
    def fitted(self) -> Any:
        """``(..., n)``: the curve at each observation, in the input's order; NaN if left out.

        It is a Series, with the same index, if y was one. It is never a derivative.
        """
        return self._for_each_row(lambda batch: batch.at_data, "fitted")

    @property
    def residuals(self) -> Any:
        """y less `fitted`."""
        return self._for_each_row(Batch.residuals, "residual")

    @property
    def robust_weights(self) -> Any:
        """Like `fitted`: from 1 down to 0 for an outlier. None if the fit is not robust."""
        return self._for_each_row(Batch.robust_weights, "weight")

    @property
    def std_errors(self) -> Array:
        """Those of `values`."""
        return self._required(self._each(Evaluated.std_errors), "standard errors")

    @property
    def degrees_of_freedom(self) -> Any:
        """``(...)``: the curve's effective number of parameters, if the method can tell."""
        found = self._each(lambda points: points.batch.degrees_of_freedom())
        return found[()] if isinstance(found, np.ndarray) else found

    @property
    def local_bandwidth(self) -> Any:
        """The bandwidth at each point of `at`, shaped like `values`, if the method has one."""
        return self._each(Evaluated.local_bandwidths)

    @property
    def notes(self) -> list[str]:
        """What was found in the data, and whatever did not go as asked, in words."""
        if groups := self._groups:
            return words.of_groups(
                groups, lambda each: self._of_label(groups, each).notes, self._notes_on
            )
        return words.omissions(int(np.sum(self.omitted))) + self._notes_on(0)

    def _notes_on(self, batch: int) -> list[str]:
        status = to_host(self._points[batch].curves[1]).reshape(
            self._batches[batch].view.points.rows, -1
        )
        return self._findings[batch] + status_notes(status)

    @cached_property
    def _findings(self) -> list[list[str]]:
        index = None if self._groups else self._naming.index
        with self._place.backend.scope():
            return [findings(batch, index) for batch in self._batches]

    def predict(self, points: Any, derivative: int | None = None) -> Array:
        """The curves, or a derivative of them, at new points.

        Parameters
        ----------
        points : (m,) or (..., m)
        derivative : int, optional
            Its order; the fit's own by default. The smoothness stays as it was fitted, but
            where a rule chose a bandwidth for a derivative, 0 gives the curve of `fitted`.

        Returns
        -------
        (..., m)
            NaN beyond the kernel's reach.
        """
        if points is None:
            raise InputError("points must be numbers or dates; got None.")
        if derivative is not None and check_integer("derivative", derivative, 0):
            refuse_clashes(
                {"derivative": True, "log_x": isinstance(self._batches[0].data.axis, LogAxis)}
            )
        return self._each(lambda each: each.values(derivative), points, "points")

    def interval(
        self,
        level: float = 0.95,
        *,
        at: Any = None,
        kind: str = "confidence",
        simultaneous: bool = False,
    ) -> tuple[Array, Array]:
        """Limits for the true curve, or for a new observation.

        Confidence limits allow for bias, and for unequal, tied and correlated errors. With one
        bandwidth or a span they are centred on a bias-corrected fit, and so are not symmetric
        about `values`.

        Parameters
        ----------
        level : float
        at : (m,) or (..., m), optional
            Other points than the fit's own.
        kind : "confidence" or "prediction"
        simultaneous : bool
            A band that holds the whole curve.

        Returns
        -------
        lower, upper : (..., m)
            NaN only where `status` says that a gap was bridged or that there is no value.
        """
        options = LimitOptions(level, kind, simultaneous)
        return self._required(self._each(lambda each: each.limits(options), at), "intervals")

    def resolved(self) -> "Fit":
        """This fit on a grid that is fine enough for its bandwidth, of up to 20,001 points.

        `plot` and the command use it. Points that you chose, and bins, stay as they are.

        Returns
        -------
        Fit
        """
        if self._groups:
            raise InputError("Groups need different grids. Use fit[label].resolved().")
        with self._place.backend.scope():
            if (points := self._points[0].resolved()) is self._points[0]:
                return self
            fine = copy(self)
            fine._evaluate([points], own_grids=False)
            return fine

    def summary(self) -> words.Text:
        """What was fitted, how closely it follows the data, and the `notes`.

        Returns
        -------
        str
            With a line of figures for each of up to 50 data sets or groups.
        """
        figures, first = self._each(lambda points: points.batch.figures()), self._batches[0]
        lines = words.figure_lines(figures, self._groups, is_batch=bool(first.data.batch))
        return words.Text("\n  ".join(self._heading() + lines + self.notes))

    def to_frame(
        self,
        level: float | None = 0.95,
        *,
        at: Any = None,
        kind: str = "confidence",
        simultaneous: bool = False,
        resolved: bool = False,
    ) -> Any:
        """The curves as a long table.

        Parameters
        ----------
        level : float or None
            None leaves out the errors and limits.
        at, kind, simultaneous
            As in `interval`.
        resolved : bool
            On the grids of `resolved`.

        Returns
        -------
        DataFrame
            Of Polars if y was, and otherwise of pandas. It has a row for each point: x, fit,
            std_error, lower, upper and status, after the group's label or a batch's data_set.
        """
        options = LimitOptions(level, kind, simultaneous)
        with self._place.backend.scope():
            points = [each.resolved() if resolved else each for each in self._at(at)]
            table = tables.curve_table(points, options, self._groups, self._naming.x)
        return self._naming.frame(table)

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
        """Draw the data, the curve and its interval.

        Bridged gaps are dashed, and a robust fit's outliers crossed. Groups get a colour each, and
        a legend if there are up to 20.

        Parameters
        ----------
        ax : Axes, optional
        level, kind, simultaneous
            As in `interval`. A level of None hides it.
        row : int, optional
            Which data set of a batch, counted in row-major order.
        points : bool or dict
            False hides the data; a dict styles them.
        **style
            For the line, as ``color`` or ``label``.

        Returns
        -------
        Axes
        """
        from xsmooth.smoothing.results import plots

        count = len(self.labels or self._batches[0].flags)
        if row is None and count > 1 and not self._groups:
            raise InputError(f"This fit holds {count:,} curves; choose one with plot(row=...).")
        index = check_integer("row", row or 0, 0, count - 1)
        with self._place.backend.scope():
            options = LimitOptions(level, kind, simultaneous)
            drawn = plots.drawings(self._points, options, self._naming, self._groups)
        if self._groups and row is None:
            return plots.plot_groups(drawn, self._groups, ax, points, style)
        return plots.plot_curve(drawn[index], ax, points, style)

    def _heading(self) -> list[str]:
        return words.heading(
            self._batches[0], self._groups, self.bandwidth, lambda: self.local_bandwidth
        )

    def __repr__(self) -> str:
        return "\n  ".join(self._heading() + self.notes)

    def _of_label(self, groups: Groups, label: Hashable) -> "Fit":
        if label not in self._alone:
            (members, row), index = groups.homes[label], self._naming.index
            with self._place.backend.scope():
                one = members.alone(row)
                naming = replace(self._naming, index=one.rows if index is None else index[one.rows])
                batch = Batch(one.data, self.estimator, one.flags)
                self._alone[label] = Fit([batch], self._chosen_points, naming)
        return self._alone[label]


class GroupedFit(Fit):
    """A `Fit` with ``by``. It adds only ``fit[label]``, ``len`` and iteration over the labels.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x, kind = np.tile(np.arange(10.0), 2), ["up"] * 10 + ["down"] * 10
    >>> fit = xs.smooth(x, np.r_[x[:10], -x[10:]], by=kind)
    >>> {label: round(float(fit[label].predict(4.5)), 2) for label in fit}
    {'down': -4.5, 'up': 4.5}
    """

    # Not on `Fit`, since pandas takes whatever can be iterated for a column.
    _groups: Groups

    def __len__(self) -> int:
        return len(self._groups.labels)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._groups.labels)

    def __contains__(self, label: object) -> bool:
        return label in self._groups.homes

    def __getitem__(self, label: Hashable) -> Fit:
        if label not in self:
            raise KeyError(f"No curve has the label {label!r}; `labels` lists those that do.")
        return self._of_label(self._groups, label)
