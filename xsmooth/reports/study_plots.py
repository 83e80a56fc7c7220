"""A criterion's scores as a figure, with a panel for each scenario or group of scenarios."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xsmooth.errors import InputError, check_choice
from xsmooth.reports.charts import COLOURS, scale, shortened, style
from xsmooth.studies.scenario import Scenario, grouped, levels_of, parameters_of, varying
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.measures import POINTWISE, AtPoint, Measure
from xsmooth.studies.summary.ranking import Standings, error_of_sum, standings
from xsmooth.studies.summary.tally import KEPT_BANDWIDTHS, QUANTILES
from xsmooth.studies.sweep import split_name, swept, swept_settings

MOST_PANELS = 36
_AXES = ("n", "p", "sigma", "snr", "quantile")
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


@dataclass
class Plot:
    """``estimators`` are indices. Along x, a measure at a point stands for it at every point."""

    result: StudyFrames
    criterion: Measure
    scenarios: Sequence[Scenario]
    estimators: Sequence[int]
    #: What to print in place of a name.
    names: Mapping[str, str] = field(default_factory=dict)
    #: Whether dollar signs in names mark mathematics.
    math: bool = False

    def __post_init__(self) -> None:
        self._names = [self.result.estimators[index] for index in self.estimators]
        self._built_in, nominal = self.result.built_in(self.criterion)
        best = self.result.best(self.criterion)
        #: Where a line shows what the score should be.
        self._nominal = nominal if isinstance(best, str | None) else best
        self._is_error = best in ("min", None) and self.criterion != "p_value"

    def _text(self, name: object) -> str:
        text = self.names.get(str(name).strip(), str(name))
        return text if self.math else shortened(text, 60).replace("$", r"\$")

    def x_axes(self) -> dict[Any, XAxis]:
        """What the scores can be drawn against. Of two with one name, the first is meant."""
        result, drawn = self.result, [each for each in self.scenarios if not each.data]
        times = [e for e in result.criteria if result.kind(e) is Kind.TIME and e != self.criterion]
        pointwise = self._built_in in ("mise", *POINTWISE)
        on_grid = all(result.truth(each) is not None for each in self.scenarios)
        axes = [axis for axis in varying(drawn) if axis in _AXES]
        names = {
            XAxis.SCENARIOS: axes
            + [e for e in varying(self.scenarios) if e in parameters_of(self.scenarios)],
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
            return {
                several if scenarios[1:] else scenarios[0].in_words(varying(scenarios)): scenarios
            }
        axes = varying(scenarios)
        if x_axis is XAxis.SCENARIOS:
            axes = [axis for axis in axes if axis != against]
            # One that a parameter does not affect holds at all its levels.
            usable = (
                e
                for e in scenarios
                if against not in _AXES or (not e.data and e.level(str(against)) is not None)
            )
            scenarios = list(usable)
        return {own[0].in_words(axes, self.names): own for own in grouped(scenarios, axes).values()}

    def _checked_panels(self, against: str | None) -> dict[str, list[Scenario]]:
        if against is not None:
            if not (choices := list(filter(None, self.x_axes()))):
                raise InputError("Nothing varies to plot against. Leave against out, or use sweep.")
            check_choice("against", against, choices)
        if len(panels := self.panels(against)) > MOST_PANELS:
            axis = varying(self.scenarios)[0]
            raise InputError(
                f"That would be {len(panels)} panels, and the limit is {MOST_PANELS}. Choose some "
                f"scenarios, as in {axis}={self.scenarios[0].level(axis)!r}."
            )
        return panels

    def figure(self, against: str | None, new_figure: Callable[..., Figure] = Figure) -> Figure:
        panels = self._checked_panels(against)
        columns = 2 if len(panels) == 4 else min(len(panels), _COLUMNS)
        rows, longest = ceil(len(panels) / columns), max(len(self._text(e)) for e in self._names)
        width, height = (2.9, 2.5) if len(panels) > 1 else (4.8, 3.6)
        height = height if against else 0.9 + 0.25 * len(self._names)
        size = columns * width + 0.075 * longest + (1 if against else 0.3), rows * height
        figure = new_figure(figsize=size, layout="constrained")
        grid = figure.subplots(rows, columns, squeeze=False, sharey=against is None)
        for axes in grid.flat[len(panels) :]:
            axes.remove()
        handles, labels = self._draw(grid.flat[: len(panels)], panels, against, round(12 * width))
        for axes in grid[:, 1:].flat:
            axes.set_ylabel("")
        if labels:
            figure.set_figheight(max(size[1], 0.2 * len(labels) + 0.3))
            figure.legend(handles, labels, loc="outside right upper", fontsize=8)
        if note := self._on_failures():
            figure.supxlabel(fill(note, round(15 * figure.get_figwidth())), size=8)
        return figure

    def drawn_in(self, given: Sequence[Any], against: str | None) -> Figure:
        """The figure of the ``given`` axes, of which nothing else is changed."""
        panels = self._checked_panels(against)
        if len(given) != len(panels) or not all(isinstance(each, Axes) for each in given):
            raise InputError(
                f"ax must hold one of matplotlib's Axes for each panel: {'; '.join(panels)}. Give "
                f"{len(panels)}, or choose scenarios."
            )
        handles, labels = self._draw(given, panels, against, 60)
        if labels:
            given[0].legend(handles, labels, fontsize=8)
        if note := self._on_failures():
            given[0].set_xlabel(f"{given[0].get_xlabel()}\n{fill(note, 50)}", size=8)
        return given[0].get_figure(root=True)

    def _on_failures(self) -> str:
        measure = self.criterion if isinstance(self.criterion, str) else "bandwidth"
        shares = zip(
            self._names, self._standings(self.scenarios, measure).failed.max(axis=0), strict=True
        )
        failed = [f"{self._text(name)} (up to {share:.1%})" for name, share in shares if share]
        return f"Failed replications are left out: {', '.join(failed)}." if failed else ""

    def _draw(
        self, given: Any, panels: dict[str, list[Scenario]], against: str | None, letters: int
    ) -> tuple[list[Any], list[str]]:
        """Returns what a legend needs."""
        x_axis, label = self.x_axes()[against], self._text(self.criterion)
        draw: Any = {
            XAxis.SCORES: self._boxes,
            XAxis.SCENARIOS: self._along_scenarios,
            XAxis.SETTING: self._swept,
            XAxis.TIME: self._with_time,
            XAxis.GRID: self._along_x,
        }[x_axis]
        label = self._text(self._built_in.replace("mise", "mse")) if x_axis is XAxis.GRID else label
        for axes, (title, scenarios) in zip(given, panels.items(), strict=True):
            axes.set_title(
                self._text(title) if self.math else fill(self._text(title), letters), size=9
            )
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8)
            axes.grid(axis="y" if against else "x", color="#e8e8e8")
            axes.set_axisbelow(True)
            with np.errstate(all="ignore"):
                draw(against, axes, scenarios)
            axes.set_xlabel(self._text(against) if against else label, size=9)
            axes.set_ylabel(label if against else "", size=9)
            if self._nominal is not None:
                (axes.axhline if against else axes.axvline)(self._nominal, color="black", lw=0.8)
        if against and self.result.kind(self.criterion) in (Kind.TEST, Kind.COVERAGE):
            heights = np.ravel([axes.get_ylim() for axes in given])
            for axes in given:  # Shares compare only on one scale.
                scale(axes.yaxis, heights, margin=0)
        lines = {line.get_gid(): line for axes in given for line in axes.lines if line.get_gid()}
        return list(lines.values()), list(map(self._text, lines))

    def _standings(self, scenarios: Sequence[Scenario], criterion: str = "") -> Standings:
        return standings(self.result, criterion or self.criterion, scenarios, self.estimators)

    def _scale(self, axis: Any, values: Any) -> None:
        """Errors get a log axis."""
        values = np.append(values, np.nan if self._nominal is None else self._nominal)
        scale(axis, values, log=self._is_error and not np.any(values <= 0))

    def _boxes(self, _: str, axes: Any, scenarios: list[Scenario]) -> None:
        scores = self.result.scores(scenarios[0], self.criterion, KEPT_BANDWIDTHS)
        rows = [row[np.isfinite(row)] for row in scores[list(self.estimators)]]
        levels = list(QUANTILES.values())
        found = np.array([np.quantile(row if row.size else [np.nan], levels) for row in rows])
        (low, first, median, third, high), places = found.T, np.arange(len(rows))
        axes.hlines(places, low, high, color=COLOURS[0], linewidth=1)
        axes.hlines(places, first, third, color="#a6cee8", linewidth=9)
        axes.plot(median, places, "|", color="black", markersize=9, markeredgewidth=1.5)
        means, errors = (each[0] for each in self._standings(scenarios)[:2])
        axes.hlines(places + 0.38, means - 2 * errors, means + 2 * errors, COLOURS[1], linewidth=1)
        axes.plot(means, places + 0.38, "o", color=COLOURS[1], markersize=2.5)
        axes.set_yticks(places, map(self._text, self._names))
        axes.set_ylim(len(rows) - 0.3, -0.6)
        self._scale(axes.xaxis, np.append(found, means))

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
            low, high = values - 2 * errors, values + 2 * errors
            band = {"color": look["color"], "alpha": 0.13, "linewidth": 0}
            # A bar that reaches 0 must not cost the log axis.
            least = np.maximum(low, values - abs(values) / 2) if self._is_error else low
            heights += [*np.ravel(least), *np.ravel(high)]
            if x is None:
                axes.axhline(values, **look)
                axes.axhspan(*np.nan_to_num([low, high], nan=values), **band)
                continue
            marker = _MARKERS[index % len(_MARKERS)] if marked else None
            (line,) = axes.plot(x, values, marker=marker, markersize=4.5, **look)
            if len(x) == 1:
                line.set_linestyle("none")
            if marked:
                axes.vlines(x, low, high, color=look["color"], linewidth=0.8)
            else:
                axes.fill_between(x, least, high, **band)
        self._scale(axes.yaxis, heights)

    def _along_scenarios(self, axis: str, axes: Any, scenarios: list[Scenario]) -> None:
        if scenarios[0].level(axis) is None:
            self._positions(axes, [e for e in levels_of(self.scenarios, axis) if e is not None])
            rows = zip(
                self._names, *(each[0] for each in self._standings(scenarios)[:2]), strict=True
            )
            return self._lines(axes, {name: (None, *figures) for name, *figures in rows})
        x = self._positions(axes, [each.level(axis) for each in scenarios])
        order = np.argsort(x)
        values, errors = (each[order].T for each in self._standings(scenarios)[:2])
        rows = zip(self._names, values, errors, strict=True)
        self._lines(axes, {name: (x[order], *figures) for name, *figures in rows})

    def _swept(self, setting: str, axes: Any, scenarios: list[Scenario]) -> None:
        values, errors = (each[0] for each in self._standings(scenarios)[:2])
        parts = {i: found for i, e in enumerate(self._names) if (found := split_name(e, setting))}
        x = dict(zip(parts, self._positions(axes, [e[1] for e in parts.values()]), strict=True))
        lines: dict[str, Any] = {}
        for family in dict.fromkeys(each[0] for each in parts.values()):
            own = sorted((i for i in parts if parts[i][0] == family), key=x.__getitem__)
            lines[f"{family} "] = [x[i] for i in own], values[own], errors[own]
        taken = swept(self._names) | {self._names[i] for i in parts}
        others = {
            e: (None, values[i], errors[i]) for i, e in enumerate(self._names) if e not in taken
        }
        self._lines(axes, lines | others)

    def _with_time(self, seconds: str, axes: Any, scenarios: list[Scenario]) -> None:
        def typical(found: Standings, plain: bool = False) -> tuple[np.ndarray, np.ndarray]:
            """Over the scenarios in which there is a score, with its standard error."""
            values, errors = found[:2]
            if not (plain or np.any(values <= 0)):
                logs = typical(
                    found._replace(values=np.log(values), std_errors=errors / values), True
                )
                return np.exp(logs[0]), np.exp(logs[0]) * logs[1]
            count = np.sum(~np.isnan(values), axis=0)
            error = error_of_sum(self.result, scenarios, np.nan_to_num(errors))
            return np.nansum(values, axis=0) / count, error / count

        times = typical(self._standings(scenarios, seconds))[0]
        scores, errors = typical(self._standings(scenarios), plain=not self._is_error)
        rows = zip(self._names, times, scores[:, None], errors[:, None], strict=True)
        self._lines(axes, {name: ([time], *figures) for name, time, *figures in rows})
        for line in axes.lines:
            line.set_markersize(7)
            if len(self._names) <= _MOST_LABELS:
                place = line.get_xydata()[0]
                axes.annotate(
                    self._text(line.get_gid()), place, (5, 4), textcoords="offset points", size=8
                )
                line.set_gid(None)
        scale(axes.xaxis, times, log=True, margin=0.12)

    def _along_x(self, _: str, axes: Any, scenarios: list[Scenario]) -> None:
        result, name = self.result, self._built_in.replace("mise", "mse")
        tally, grid = result.tallies[scenarios[0]], result.grid
        if name in ("bias", "variance", "mse"):
            figures = getattr(tally.curves, name), getattr(tally.curves, f"{name}_std_error")
        elif isinstance(self.criterion, str):
            figures = tally.pointwise(self.criterion, of_shares=name == "coverage")
        elif result.at:
            grid = np.sort(result.at)
            found = [result.means(scenarios[0], AtPoint(name, x)).scores for x in grid.tolist()]
            figures = tuple(
                np.transpose([(each.mean, each.std_error) for each in found], (1, 2, 0))
            )
        else:
            raise InputError(
                f"The study has no {name}. Add it to its criteria, or give it points at."
            )
        rows = zip(self._names, *(each[list(self.estimators)] for each in figures), strict=True)
        self._lines(
            axes, {name: (grid, *own) for name, *own in rows}, marked=grid is not result.grid
        )
        scale(axes.xaxis, result.grid, margin=0)

    def _positions(self, axes: Any, levels: list[Any]) -> np.ndarray:
        """Where the levels go on the x axis, which this sets up. Words are spaced evenly."""
        try:
            x = np.asarray_chkfinite(levels, float)
        except ValueError:
            words = list(dict.fromkeys(map(str, levels)))
            axes.set_xticks(range(len(words)), map(self._text, words), rotation=30, ha="right")
            axes.set_xlim(-0.3, len(words) - 0.7)
            return np.array([words.index(str(each)) for each in levels], float)
        scale(axes.xaxis, x, log=bool(0 < 4 * x.min() <= x.max()))
        if len(set(x)) <= 7:
            axes.set_xticks(np.unique(x))
        return x
