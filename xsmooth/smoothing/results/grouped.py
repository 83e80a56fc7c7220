"""The result of `smooth` with ``by``."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import broadcast, to_host
from xsmooth.execution.blocks import join_rows, take_rows
from xsmooth.inputs.frames import Naming
from xsmooth.inputs.observations import Observations
from xsmooth.inputs.sample import Sample
from xsmooth.method import Method
from xsmooth.printing import printable
from xsmooth.smoothing.adaptive.method import Borrowing
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.smoothing.modifiers.modifier import changed, core
from xsmooth.smoothing.results import tables, words
from xsmooth.smoothing.results.fit import Fit
from xsmooth.status import Status
from xsmooth_backends import Array
from xsmooth_backends.trees import map_leaves

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

#: Up to this many groups, notes name each; beyond it they count them.
_MOST_NAMED = 24


class Batch(NamedTuple):
    """Groups that are fitted together."""

    #: Their places among the labels; and ``(groups, n)``, the caller's row of each point or -1.
    groups: np.ndarray
    rows: np.ndarray
    data: Observations
    method: Method
    #: Whether they have too few points for a bandwidth to be chosen.
    sparse: bool

    @property
    def flags(self) -> int:
        return Status.TOO_FEW_POINTS * self.sparse


class Layout(NamedTuple):
    batches: list[Batch]
    labels: list[Hashable]
    #: Of the labels' column.
    name: str
    #: The number of the caller's rows, and of those with a missing value.
    size: int
    omitted: int


class GroupedFit:
    """One curve for each label. ``fit[label]`` is that group's own `Fit`.

    Its attributes and methods are those of `Fit`, with a first axis that runs over `labels`.
    `fitted` and `residuals` have one value for each row of the input.

    Attributes
    ----------
    labels : list
        In their natural order, or that of their categories.
    skipped : list
        The labels that have too few distinct points for any curve, and are not among `labels`.
    """

    def __init__(
        self, fits: list[Fit], layout: Layout, method: Method, at: Any, naming: Naming
    ) -> None:
        self._fits, self._layout, self._points, self._naming = fits, layout, copy(at), naming
        self._groups = np.sort(np.concatenate([each.groups for each in layout.batches]))
        #: For each batch, its groups' places among `labels`.
        self._places = [np.searchsorted(self._groups, each.groups) for each in layout.batches]
        self.labels = [layout.labels[group] for group in self._groups]
        self.skipped = [
            layout.labels[each] for each in np.setdiff1d(range(len(layout.labels)), self._groups)
        ]
        self.estimator, self.omitted = method, layout.omitted
        self._alone: dict[Hashable, Fit] = {}
        self.values = self._joined(lambda fit: fit.values)
        self.status = self._joined(lambda fit: fit.status)
        self.at = fits[0].at if at is not None else self._grids()

    def _joined(self, part: Callable[[Fit], Any]) -> Any:
        with self._fits[0]._data.place.backend.scope():
            return join_rows(self._places, [part(fit) for fit in self._fits])

    def _grids(self) -> Any:
        data = self._fits[0]._data
        with data.place.backend.scope():
            at = self._joined(lambda fit: broadcast(fit._at, tuple(fit.values.shape)))
            return data.axis.labels(data.place, at)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self._homes

    @cached_property
    def _homes(self) -> dict[Hashable, tuple[Batch, int]]:
        return {
            self._layout.labels[group]: (batch, row)
            for batch in self._layout.batches
            for row, group in enumerate(batch.groups)
        }

    def __getitem__(self, label: Hashable) -> Fit:
        if label not in self._alone:
            if label not in self:
                raise KeyError(f"No curve has the label {label!r}; `labels` lists those that do.")
            batch, row = self._homes[label]
            rows, index = batch.rows[row][batch.rows[row] >= 0], self._naming.index
            naming = replace(self._naming, index=rows if index is None else index[rows])
            with batch.data.place.backend.scope():
                data, method = _one_group(batch, row, len(rows))
                self._alone[label] = Fit(data, method, self._points, naming, batch.flags)
        return self._alone[label]

    def _for_each_row(self, part: str, name: str) -> Any:
        values, place = np.full(self._layout.size, np.nan), self._fits[0]._data.place
        with place.backend.scope():
            for fit, batch in zip(self._fits, self._layout.batches, strict=True):
                if (found := getattr(fit._rows, part)) is None:
                    return None
                values[batch.rows[batch.rows >= 0]] = to_host(found)[batch.rows >= 0]
            return self._naming.series(place.result(values), name)

    @property
    def fitted(self) -> Any:
        return self._for_each_row("fitted", "fitted")

    @property
    def residuals(self) -> Any:
        return self._for_each_row("residuals", "residual")

    @property
    def robust_weights(self) -> Any:
        return self._for_each_row("robust_weights", "weight")

    @property
    def std_errors(self) -> Array:
        return self._joined(lambda fit: fit.std_errors)

    @property
    def degrees_of_freedom(self) -> Array:
        return self._joined(lambda fit: fit.degrees_of_freedom)

    @property
    def bandwidth(self) -> Array:
        return self._joined(lambda fit: fit.bandwidth)

    @property
    def local_bandwidth(self) -> Array:
        return self._joined(lambda fit: fit.local_bandwidth)

    def predict(self, points: Any) -> Array:
        """Every group's curve at ``points (m,)``."""
        return self._joined(lambda fit: fit.predict(_shared(points)))

    def interval(
        self, level: float = 0.95, *, at: Any = None, **options: Any
    ) -> tuple[Array, Array]:
        """As `Fit.interval`."""
        return self._joined(lambda fit: fit.interval(level, at=_shared(at), **options))

    def to_frame(
        self,
        level: float | None = 0.95,
        *,
        at: Any = None,
        kind: str = "confidence",
        simultaneous: bool = False,
    ) -> Any:
        """As `Fit.to_frame`, with a first column of labels."""
        table = self._table(
            [fit._moved(_shared(at)) for fit in self._fits], level, kind, simultaneous
        )
        return self._naming.frame(tables.named(table, self._naming.x, self._layout.name))

    def _table(self, fits: list[Fit], *options: Any) -> "pd.DataFrame":
        import pandas as pd

        parts = [tables.curve_table(fit, *options) for fit in fits]
        place = np.concatenate(
            [own[part.pop(tables.DATA_SET)] for own, part in zip(self._places, parts, strict=True)]
        )
        table = pd.concat(parts, ignore_index=True)
        table.insert(0, "group", pd.Series(self.labels).array.take(place))
        return table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float | None = 0.95,
        kind: str = "confidence",
        simultaneous: bool = False,
        points: bool | dict[str, Any] = True,
        **style: Any,
    ) -> "Axes":
        """As `Fit.plot`, with a colour for each group, and a legend for up to 20."""
        from xsmooth.smoothing.results.plots import drawings, plot_groups

        curves = [each for fit in self._fits for each in drawings(fit, level, kind, simultaneous)]
        curves = [curves[each] for each in np.argsort(np.concatenate(self._places))]
        return plot_groups(curves, self.labels, self._layout.name, ax, points, style)

    @property
    def notes(self) -> list[str]:
        batches = self._layout.batches
        notes = words.omissions(self.omitted)
        if any(isinstance(core(each.method), Borrowing) for each in batches):
            notes.append(
                "Groups of under 100 points borrow the others' smoothness and noise; pool=False or "
                "--no-pool fits each alone."
            )
        sparse = [
            self._layout.labels[each] for batch in batches if batch.sparse for each in batch.groups
        ]
        notes += words.about(
            sparse, "Too few points to choose a bandwidth, so it is x's whole range."
        )
        notes += words.about(self.skipped, "Too few distinct points for a curve.")
        if len(self) > _MOST_NAMED:
            pairs = zip(self._fits, batches, strict=True)
            return notes + [note for fit, batch in pairs if not batch.sparse for note in fit.notes]
        found: dict[str, list[Hashable]] = {}
        for label in self:
            for note in [] if label in sparse else self[label].notes:
                found.setdefault(note, []).append(label)
        for note, labels in found.items():
            notes += [note] if len(labels) == len(self) else words.about(labels, note)
        return notes

    def _heading(self) -> list[str]:
        count = sum(int((each.rows >= 0).sum()) for each in self._layout.batches)
        groups = f"{len(self):,} group{'s' * (len(self) > 1)}"
        subject = f"{count:,} points in {groups}, by {printable(self._layout.name)}"
        return [words.title(self._fits[0], subject), *words.smoothness(self._fits[0], self)]

    def summary(self) -> words.Text:
        """A line of figures for each of up to 50 groups, and the `notes`."""
        figures = join_rows(self._places, list(map(words.figures, self._fits)))
        lines = words.figure_table(printable(self._layout.name), self.labels, figures)
        return words.Text("\n  ".join(self._heading() + lines + self.notes))

    def __repr__(self) -> str:
        return "\n  ".join(self._heading() + self.notes)


def _shared(points: Any) -> Any:
    if np.ndim(points) > 1:
        raise InputError("All groups take one list of points. For one's own, use fit[label].")
    return points


def _one_group(batch: Batch, row: int, size: int) -> tuple[Observations, Method]:
    """That row of a batch, without its padding."""
    sample, rows = batch.data.sample, np.array([row])
    arrays = take_rows((sample.x, sample.y, sample.weights, sample.groups), rows)
    x, y, weights, groups = map_leaves(lambda each: each[:, :size], arrays)
    weights = None if weights is None or (to_host(weights) == 1).all() else weights
    alone = Sample(x, y, weights, heaviest=take_rows(sample.heaviest, rows), groups=groups)
    none = np.zeros(1, np.int64)
    data = replace(batch.data, sample=alone, batch=(), omitted=none, unusable=none > 0)
    own = core(batch.method)
    if isinstance(own, Borrowing):
        return data, changed(batch.method, borrowed=take_rows(own.borrowed, rows))
    if isinstance(getattr(own, "bandwidth", None), Given):
        return data, changed(batch.method, bandwidth=float(own.bandwidth.values[row]))
    return data, batch.method
