"""A criterion's scores as a figure, with a panel for each scenario or group of scenarios."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from xsmooth.errors import InputError, check_choice
from xsmooth.reports.charts import COLOURS, scale, shortened, style
from xsmooth.studies.scenario import Scenario, grouped, varying
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.ranking import Standings, standings
from xsmooth.studies.summary.tally import KEPT_BANDWIDTHS, QUANTILES
from xsmooth.studies.sweep import split_name, swept, swept_settings

MOST_PANELS = 36
_AXES = ("n", "p", "sigma", "snr")
_MARKERS = "os^DvP"
_COLUMNS = 3
#: Up to so many points are named in place, and more in a legend.
_MOST_LABELS = 12


class XAxis(Enum):
    """What runs along the x axis."""

    SCORES = auto()
    SCENARIOS = auto()
    SETTING = auto()
    TIME = auto()
    GRID = auto()


def _text(name: str) -> str:
    """A user's name, in which matplotlib will see no formula."""
    return shortened(name, 60).replace("$", r"\$")


@dataclass
class Plot:
    """``estimators`` are indices. ``new_figure`` takes the arguments of `Figure`."""

    result: StudyFrames
    criterion: str
    scenarios: Sequence[Scenario]
    estimators: Sequence[int]
    new_figure: Callable[..., Figure] = Figure

    def __post_init__(self) -> None:
        self._names = [self.result.estimators[index] for index in self.estimators]
        self._nominal = self.result.built_in(self.criterion)[1]

    def x_axes(self) -> dict[Any, XAxis]:
        """What the scores can be drawn against. Of two with one name, the first is meant."""
        result = self.result
        times = [e for e in result.criteria if result.kind(e) is Kind.TIME and e != self.criterion]
        pointwise = result.built_in(self.criterion)[0] in ("mise", "coverage", "length")
        on_grid = all(result.truth(each) is not None for each in self.scenarios)
        names = {
            XAxis.SCENARIOS: [axis for axis in varying(self.scenarios) if axis in _AXES],
            XAxis.SETTING: list(swept_settings(self._names)),
            XAxis.TIME: times,
            XAxis.GRID: ["x"] if pointwise and on_grid else [],
        }
        found: dict[Any, XAxis] = {None: XAxis.SCORES}
        for x_axis, offered in names.items():
            found |= {name: x_axis for name in offered if name not in found}
        return found

    def panels(self, against: str | None) -> dict[str, list[Scenario]]:
        """Each panel's title and scenarios."""
        scenarios, x_axis = list(self.scenarios), self.x_axes()[against]
        if x_axis is XAxis.TIME:
            several = f"Geometric means over {len(scenarios)} scenarios"
            return {several if scenarios[1:] else scenarios[0].function: scenarios}
        axes = varying(scenarios)
        if x_axis is XAxis.SCENARIOS:
            axes = [axis for axis in axes if axis != against]
            scenarios = [each for each in scenarios if getattr(each, str(against)) is not None]
        return grouped(scenarios, axes)

    def figure(self, against: str | None) -> Figure:
        if against is not None:
            if not (choices := list(filter(None, self.x_axes()))):
                raise InputError("Nothing varies to plot against. Leave against out, or use sweep.")
            check_choice("against", against, choices)
        if len(panels := self.panels(against)) > MOST_PANELS:
            raise InputError(
                f"That would be {len(panels)} panels, and the limit is {MOST_PANELS}. Choose some "
                f"scenarios, as in function={self.scenarios[0].function!r}."
            )
        draw = {
            XAxis.SCORES: self._boxes,
            XAxis.SCENARIOS: self._along_scenarios,
            XAxis.SETTING: self._swept,
            XAxis.TIME: self._with_time,
            XAxis.GRID: self._along_x,
        }
        figure = self._laid_out(panels, draw[self.x_axes()[against]], against)
        shares = zip(self._names, self._standings(self.scenarios).failed.max(axis=0), strict=True)
        if failed := [f"{_text(name)} (up to {share:.1%})" for name, share in shares if share]:
            note = f"Failed replications are left out: {', '.join(failed)}."
            figure.supxlabel(fill(note, round(15 * figure.get_figwidth())), size=8)
        return figure

    def _laid_out(
        self, panels: dict[str, list[Scenario]], draw: Any, against: str | None
    ) -> Figure:
        columns = 2 if len(panels) == 4 else min(len(panels), _COLUMNS)
        rows, longest = ceil(len(panels) / columns), max(len(_text(e)) for e in self._names)
        width, height = (2.9, 2.5) if len(panels) > 1 else (4.8, 3.6)
        height = height if against else 0.9 + 0.21 * len(self._names)
        size = columns * width + 0.075 * longest + (1 if against else 0.3), rows * height
        figure = self.new_figure(figsize=size, layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False, sharey=against is None)
        for axes in grid.flat[len(panels) :]:
            axes.remove()
        for axes, (title, scenarios) in zip(grid.flat, panels.items(), strict=False):
            axes.set_title(fill(_text(title), round(12 * width)), size=9)
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8)
            axes.grid(axis="y" if against else "x", color="#e8e8e8")
            axes.set_axisbelow(True)
            with np.errstate(all="ignore"):
                draw(against, axes, scenarios)
            axes.set_xlabel(_text(against or self.criterion), size=9)
            if self._nominal:
                (axes.axhline if against else axes.axvline)(self._nominal, color="black", lw=0.8)
        if against:
            pointwise = self.x_axes()[against] is XAxis.GRID
            pointwise_mse = pointwise and self.result.kind(self.criterion) is Kind.CURVE
            for axes in grid[:, 0]:
                axes.set_ylabel("mse" if pointwise_mse else _text(self.criterion), size=9)
        lines = {line.get_gid(): line for axes in grid.flat for line in axes.lines}
        if labels := [label for label in lines if label]:
            figure.set_figheight(max(size[1], 0.2 * len(labels) + 0.3))
            handles, names = [lines[label] for label in labels], map(_text, labels)
            figure.legend(handles, names, loc="outside right upper", fontsize=8)
        return figure

    def _standings(self, scenarios: Sequence[Scenario], criterion: str = "") -> Standings:
        return standings(self.result, criterion or self.criterion, scenarios, self.estimators)

    def _scale(self, axis: Any, values: Any) -> None:
        """Errors get a log axis."""
        values = np.append(values, self._nominal or np.nan)
        scale(axis, values, log=not self._nominal and not np.any(values <= 0))

    def _boxes(self, _: str, axes: Any, scenarios: list[Scenario]) -> None:
        scores = self.result.scores(scenarios[0], [self.criterion], KEPT_BANDWIDTHS)
        rows = [row[np.isfinite(row)] for row in scores[list(self.estimators), 0]]
        levels = list(QUANTILES.values())
        found = np.array([np.quantile(row if row.size else [np.nan], levels) for row in rows])
        (low, first, median, third, high), places = found.T, np.arange(len(rows))
        axes.hlines(places, low, high, color=COLOURS[0], linewidth=1)
        axes.hlines(places, first, third, color="#a6cee8", linewidth=9)
        axes.plot(median, places, "|", color="black", markersize=9, markeredgewidth=1.5)
        axes.set_yticks(places, map(_text, self._names))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        self._scale(axes.xaxis, found)

    def _lines(
        self, axes: Any, lines: dict[str, tuple[Any, Any, Any]], marked: bool = True
    ) -> None:
        """Each has its x, values and standard errors. With no x, it is level."""
        heights = []
        for index, (name, (x, values, errors)) in enumerate(lines.items()):
            if not np.isfinite(values).any():
                continue
            look = style(index) | {"gid": name, "linewidth": 1.2}
            heights += list(np.ravel(values))
            if x is None:
                axes.axhline(values, **look)
                continue
            marker = _MARKERS[index % len(_MARKERS)] if marked else None
            (line,) = axes.plot(x, values, marker=marker, markersize=4.5, **look)
            if len(x) == 1:
                line.set_linestyle("none")
            if marked:
                low, high = values - 2 * errors, values + 2 * errors
                axes.vlines(x, low, high, color=look["color"], linewidth=0.8)
                # A bar that reaches 0 must not cost the log axis.
                heights += [*np.maximum(low, values - abs(values) / 2), *high]
        self._scale(axes.yaxis, heights)

    def _along_scenarios(self, axis: str, axes: Any, scenarios: list[Scenario]) -> None:
        x = _positions(axes, [getattr(each, axis) for each in scenarios])
        order = np.argsort(x)
        values, errors = (each[order].T for each in self._standings(scenarios)[:2])
        rows = zip(self._names, values, errors, strict=True)
        self._lines(axes, {name: (x[order], *figures) for name, *figures in rows})

    def _swept(self, setting: str, axes: Any, scenarios: list[Scenario]) -> None:
        values, errors = (each[0] for each in self._standings(scenarios)[:2])
        parts = {i: found for i, e in enumerate(self._names) if (found := split_name(e, setting))}
        x = dict(zip(parts, _positions(axes, [e[1] for e in parts.values()]), strict=True))
        lines: dict[str, Any] = {}
        for family in dict.fromkeys(each[0] for each in parts.values()):
            own = sorted((i for i in parts if parts[i][0] == family), key=x.__getitem__)
            lines[f"{family} "] = [x[i] for i in own], values[own], errors[own]
        taken = swept(self._names) | {self._names[i] for i in parts}
        others = {e: (None, values[i], 0) for i, e in enumerate(self._names) if e not in taken}
        self._lines(axes, lines | others)

    def _with_time(self, seconds: str, axes: Any, scenarios: list[Scenario]) -> None:
        def typical(values: np.ndarray, plain: bool = False) -> np.ndarray:
            """Over the scenarios in which there is a score."""
            if not (plain or np.any(values <= 0)):
                return np.exp(typical(np.log(values), plain=True))
            return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)

        times = typical(self._standings(scenarios, seconds).values)
        scores = typical(self._standings(scenarios).values, plain=bool(self._nominal))
        rows = zip(self._names, times, scores, strict=True)
        self._lines(axes, {name: ([time], np.array([value]), 0) for name, time, value in rows})
        for line in axes.lines:
            line.set_markersize(7)
            if len(self._names) <= _MOST_LABELS:
                place = line.get_xydata()[0]
                axes.annotate(
                    _text(line.get_gid()), place, (5, 4), textcoords="offset points", size=8
                )
                line.set_gid(None)
        scale(axes.xaxis, times, log=True, margin=0.12)

    def _along_x(self, _: str, axes: Any, scenarios: list[Scenario]) -> None:
        tally, grid = self.result.tallies[scenarios[0]], self.result.grid
        of_errors = self.result.kind(self.criterion) is Kind.CURVE
        curves = tally.curves.mse if of_errors else tally.pointwise(self.criterion)
        rows = zip(self._names, curves[list(self.estimators)], strict=True)
        self._lines(axes, {name: (grid, curve, 0) for name, curve in rows}, marked=False)
        scale(axes.xaxis, grid, margin=0)


def _positions(axes: Any, levels: list[Any]) -> np.ndarray:
    """Where the levels go on the x axis, which this sets up. Words are spaced evenly."""
    try:
        x = np.asarray_chkfinite(levels, float)
    except ValueError:
        words = list(dict.fromkeys(map(str, levels)))
        axes.set_xticks(range(len(words)), map(_text, words), rotation=30, ha="right")
        axes.set_xlim(-0.3, len(words) - 0.7)
        return np.array([words.index(str(each)) for each in levels], float)
    scale(axes.xaxis, x, log=bool(0 < 4 * x.min() <= x.max()))
    if len(set(x)) <= 7:
        axes.set_xticks(np.unique(x))
    return x
