"""Drawing fits. Imported on first use, as it loads matplotlib."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import to_rgba_array
from matplotlib.dates import ConciseDateFormatter, DateFormatter
from matplotlib.lines import Line2D

from xsmooth.drawing import axes, dots, drawable
from xsmooth.execution.arrays import to_host
from xsmooth.execution.blocks import spans
from xsmooth.inputs.axis import LogAxis
from xsmooth.inputs.frames import Naming
from xsmooth.printing import printable
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.results.evaluated import Evaluated, LimitOptions
from xsmooth.smoothing.results.groups import Groups
from xsmooth.smoothing.results.tables import as_given
from xsmooth.status import Status
from xsmooth_backends.trees import map_leaves

MOST_IN_LEGEND = 20
_SHADE = 0.22
#: Limits widen the view by at most this many times its height, or their own least width.
_ROOM = 2
#: By the period in days.
_PHASES = {0: "%H:%M", 1: "%H:%M", 7: "%a", 365: "%b", 366: "%b"}


class Drawing(NamedTuple):
    """One curve of a ``batch``, on the host, with x as positions."""

    batch: Batch
    naming: Naming
    at: np.ndarray
    values: np.ndarray
    status: np.ndarray
    limits: tuple[np.ndarray, np.ndarray] | None
    #: The observations; y is NaN for an absent one, and None under a derivative.
    x: np.ndarray
    y: np.ndarray | None
    robust_weights: np.ndarray | None


def drawings(
    points: list[Evaluated], options: LimitOptions, naming: Naming, groups: Groups | None
) -> list[Drawing]:
    """One for each data set, or each label."""
    drawn = [each for own in points for each in _of_batch(own.resolved(), options, naming)]
    return [drawn[each] for each in np.argsort(np.concatenate(groups.places))] if groups else drawn


def _of_batch(points: Evaluated, options: LimitOptions, naming: Naming) -> list[Drawing]:
    batch, size = points.batch, points.at.shape[1]
    curves = points.at, *points.curves, None if options.level is None else points.limits(options)
    data = batch.view.points.x, None if batch.fitted.derivative else batch.y, batch.robust_weights()
    tables = *map_leaves(lambda a: to_host(a).reshape(-1, size), curves), *map_leaves(to_host, data)
    return [
        Drawing(batch, naming, *map_leaves(lambda table, row=row: table[row % len(table)], tables))
        for row in range(batch.view.points.rows)
    ]


def plot_curve(
    drawing: Drawing, ax: Axes | None, points: bool | dict[str, Any], style: dict[str, Any]
) -> Axes:
    """A labelled curve lends its colour to its data."""
    ax = axes(ax)
    line = _plot_line(drawing, ax, style)
    _plot_data([drawing], ax, ["0.35" if style.get("label") is None else line.get_color()], points)
    _plot_limits([drawing], ax, [line], _SHADE)
    _label_axes(drawing, ax)
    return ax


def _plot_line(drawing: Drawing, ax: Axes, style: dict[str, Any]) -> Line2D:
    rising = np.argsort(drawing.at)
    at = drawable(as_given(drawing.batch.data.axis, drawing.at[rising]))
    values, bridged = drawing.values[rising], drawing.status[rising] & Status.GAP_BRIDGED != 0
    style = {"linewidth": 2, "zorder": 3} | normalize_kwargs(style, Line2D)
    (line,) = ax.plot(at, np.where(bridged, np.nan, values), **style)
    if bridged.any():
        joined, colour = np.convolve(bridged, [1, 1, 1])[1:-1] > 0, line.get_color()
        dashed: dict[str, Any] = {"color": colour, "linewidth": 0.6 * line.get_linewidth()}
        dashed |= {"zorder": line.zorder, "alpha": line.get_alpha()}
        ax.plot(at, np.where(joined, values, np.nan), "--", **dashed)
    return line


def _plot_limits(curves: Sequence[Drawing], ax: Axes, lines: list[Line2D], shade: float) -> None:
    """As one collection. A NaN ends a shape, and so parts the curves."""
    tables, colours = [], []
    for drawing, line in zip(curves, lines, strict=True):
        if drawing.limits is not None:
            limits = np.array(drawing.limits)[:, np.argsort(drawing.at)]
            table = np.vstack([line.get_xdata(orig=False), limits])
            tables += [table, np.full((3, 1), np.nan)]
            starts = np.diff(np.isfinite(table).all(axis=0).astype(int), prepend=0) > 0
            colours += [line.get_color()] * int(starts.sum())
    if colours:
        (x, lower, upper), (low, high) = np.hstack(tables), ax.dataLim.intervaly
        ax.fill_between(x, lower, upper, color=colours, alpha=shade, linewidth=0)
        room = _ROOM * max(high - low, np.nanmin(upper - lower))
        ax.dataLim.intervaly = ax.dataLim.intervaly.clip(low - room, high + room)


def _label_axes(drawing: Drawing, ax: Axes) -> None:
    batch = drawing.batch
    given = as_given(batch.data.axis, drawing.at)
    if given.dtype.kind == "M":
        _label_dates(ax, getattr(given, "tz", None), batch.traits.period)
    if isinstance(batch.data.axis, LogAxis):
        ax.set_xscale("log")
    order, x, y = batch.fitted.derivative, drawing.naming.x, drawing.naming.y
    ax.set_xlabel(f"{x} (hours)" if given.dtype.kind == "m" else x, parse_math=False)
    ax.set_ylabel(f"derivative {order} of {y}" if order else y, parse_math=False)


def _label_dates(ax: Axes, zone: Any, period: float | None) -> None:
    """The one period that is shown stands for all, so it gets no date of its own."""
    spelling = period and _PHASES.get(round(period))
    usual = ConciseDateFormatter(ax.xaxis.get_major_locator(), zone)
    ax.xaxis.set_major_formatter(DateFormatter(spelling, zone) if spelling else usual)


def _plot_data(
    curves: Sequence[Drawing], ax: Axes, colours: list[Any], style: bool | dict[str, Any]
) -> None:
    if curves[0].y is None or style is False:
        return
    x = drawable(as_given(curves[0].batch.data.axis, np.hstack([each.x for each in curves])))
    y, sizes = np.hstack([np.asarray(each.y) for each in curves]), [len(each.x) for each in curves]
    outlying = np.hstack([np.broadcast_to(e.robust_weights == 0, e.x.shape) for e in curves])
    by_point = np.repeat(to_rgba_array(colours), sizes, axis=0) if colours[1:] else None

    def draw(chosen: np.ndarray, look: bool | dict[str, Any]) -> None:
        dots(ax, [x[chosen], y[chosen]], colours[0] if by_point is None else by_point[chosen], look)

    draw(~outlying & ~np.isnan(y), style)
    if outlying.any():
        draw(outlying, {"marker": "x", "s": 22, "alpha": 0.8, "lw": 1})


def plot_groups(
    curves: Sequence[Drawing],
    groups: Groups,
    ax: Axes | None,
    points: bool | dict[str, Any],
    style: dict[str, Any],
) -> Axes:
    """Each in its own colour, with a legend if that can tell them apart."""
    ax, count, style = axes(ax), len(curves), normalize_kwargs(style, Line2D)
    usual = {"linewidth": 2 if count <= 6 else 1.4 if count <= MOST_IN_LEGEND else 0.7}
    texts = list(map(printable, groups.labels))
    lines = [
        _plot_line(drawing, ax, usual | {"label": text, "color": colour} | style)
        for drawing, text, colour in zip(curves, texts, _colours(count), strict=True)
    ]
    # matplotlib's time grows with the square of the collections, so many groups share theirs.
    for some in spans(count, 1 if count <= MOST_IN_LEGEND else count):
        _plot_data(curves[some], ax, [each.get_color() for each in lines[some]], points)
        _plot_limits(curves[some], ax, lines[some], min(_SHADE, 0.6 / count))
    _label_axes(curves[0], ax)
    if count <= MOST_IN_LEGEND and "color" not in style:
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
        crowded = beside | {"fontsize": "small"} if count > 4 else {}
        legend = ax.legend(lines, texts, title=printable(groups.name), **crowded)
        for text in (*legend.get_texts(), legend.get_title()):
            text.set_parse_math(False)
    return ax


def _colours(count: int) -> Sequence[Any]:
    if count <= len(mpl.rcParams["axes.prop_cycle"]):
        return [f"C{each}" for each in range(count)]
    if count <= MOST_IN_LEGEND:
        return list(mpl.colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count]))
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.9, count)))
