"""The report's small charts. Titles and names stay in the page, as text.

A study has hundreds, and they are written as SVG directly: matplotlib takes 10 ms for each.
"""

from math import inf
from typing import Any

import numpy as np

from xsmooth.reports.charts import limits_and_locator, style

#: In twentieths of a point, so that whole numbers place a line finely enough.
_WIDTH, _HEIGHT = 5184, 3600
_LEFT, _RIGHT, _TOP, _BOTTOM = 1037, 4977, 108, 2988
_LINE, _TICK, _TEXT = 24, 70, 180
# More points than pixels would only make the page heavier.
_MOST_POINTS = 236


class _Axis:
    """The chart's "x" or "y", with room for the ``values``."""

    def __init__(self, name: str, values: np.ndarray, log: bool, margin: float = 0.05) -> None:
        self._log, self._ends = log, (_LEFT, _RIGHT) if name == "x" else (_BOTTOM, _TOP)
        limits, locator = limits_and_locator(name, values, log, margin)
        self._low, self._high = np.log(limits) if log else limits
        ticks = np.asarray(locator.tick_values(*limits))
        self.ticks = ticks[np.abs(self._shares(ticks) - 0.5) <= 0.5 + 1e-9]

    def _shares(self, values: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            along = np.log(values) if self._log else np.asarray(values)
            return (along - self._low) / (self._high - self._low)

    def places(self, values: Any) -> np.ndarray:
        """Not finite for a value that cannot be shown."""
        return np.rint(self._ends[0] + (self._ends[1] - self._ends[0]) * self._shares(values))


def _stroke(index: int | None) -> str:
    """An estimator's line, or for None the truth's."""
    look = {"color": "black", "dashes": ()} if index is None else style(index)
    dashes = " ".join(str(_LINE * each) for each in look["dashes"]) or "none"
    return f"stroke: {look['color']}; stroke-width: {_LINE}; stroke-dasharray: {dashes}"


def _text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


class _Chart:
    def __init__(self, x: _Axis, y: _Axis) -> None:
        self._x, self._y, self._marks = x, y, list[str]()

    def _runs(self, x: Any, *ys: Any) -> list[np.ndarray]:
        """The places of each stretch in which every value can be shown, a row for each argument."""
        table = np.array([self._x.places(x), *map(self._y.places, ys)])
        edges = np.flatnonzero(np.diff(np.isfinite(table).all(axis=0), prepend=False, append=False))
        return [table[:, start:stop].astype(np.int64) for start, stop in edges.reshape(-1, 2)]

    def _path(self, runs: list[np.ndarray], look: str) -> None:
        """After its first point, a run is written as its steps, which are short numbers."""
        steps = (np.diff(each, prepend=0).T.ravel().tolist() for each in runs)
        text = "".join(f"M{x} {y}l{' '.join(map(str, rest)) or '0 0'}" for x, y, *rest in steps)
        self._marks.append(f'<path d="{text}" style="{look}"/>')

    def line(self, x: Any, y: Any, look: str) -> None:
        self._path(self._runs(x, y), look)

    def dots(self, x: Any, y: Any, index: int) -> None:
        singly = [point[:, None] for run in self._runs(x, y) for point in run.T]
        look = f"stroke: {style(index)['color']}; stroke-width: 100; stroke-linecap: round"
        self._path(singly, look)

    def band(self, x: Any, lower: Any, upper: Any, index: int, opacity: float) -> None:
        around = [np.hstack([each[:2], each[::2, ::-1]]) for each in self._runs(x, lower, upper)]
        self._path(around, f"fill: {style(index)['color']}; opacity: {opacity}")

    def svg(self, x_label: str) -> bytes:
        across = list(zip(self._x.places(self._x.ticks), self._x.ticks, strict=True))
        up = list(zip(self._y.places(self._y.ticks), self._y.ticks, strict=True))
        grid = "".join(f"M{_LEFT} {y:.0f}H{_RIGHT}" for y, _ in up)
        frame = [f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"]
        frame += [f"M{x:.0f} {_BOTTOM}v{_TICK}" for x, _ in across]
        frame += [f"M{_LEFT} {y:.0f}h-{_TICK}" for y, _ in up]
        texts = [_text(x, _BOTTOM + _TICK + 1.15 * _TEXT, "middle", f"{e:g}") for x, e in across]
        texts += [_text(_LEFT - 2 * _TICK, y + 0.36 * _TEXT, "end", f"{e:g}") for y, e in up]
        texts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 0.7 * _TEXT, "middle", x_label))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}">'
            f'<g fill="none" stroke-width="16" stroke-linejoin="round">'
            f'<path d="{grid}" stroke="#e8e8e8"/>{"".join(self._marks)}'
            f'<path d="{"".join(frame)}" stroke="black"/></g>'
            f'<g font-family="sans-serif" font-size="{_TEXT}">{"".join(texts)}</g></svg>'
        ).encode()


def curves(grid: np.ndarray, values: np.ndarray, errors: np.ndarray, base: Any) -> bytes:
    """``values (estimators, m)`` in bands of two standard errors, over a black ``base`` line.

    Positive curves with no base get a log axis, or their ends would flatten the interior.
    """
    shown = np.unique(np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int))
    x, values, errors = grid[shown], values[:, shown], np.nan_to_num(errors[:, shown])
    log = base is None and not np.any(values <= 0)
    lower, upper = np.maximum(values - 2 * errors, values / 4 if log else -inf), values + 2 * errors
    heights = np.append([lower, upper], [] if base is None else base)
    chart = _Chart(_Axis("x", grid, False, margin=0), _Axis("y", heights, log))
    for index, band in enumerate(zip(lower, upper, strict=True)):
        chart.band(x, *band, index, opacity=0.13)
    if base is not None:
        chart.line(x, base[shown], _stroke(None))
    for index, curve in enumerate(values):
        chart.line(x, curve, _stroke(index))
    return chart.svg("x")


def rates(sizes: np.ndarray, means: np.ndarray) -> bytes:
    """``means (estimators, sizes)`` on log axes, with each estimator's fitted line."""
    across, lines = _Axis("x", sizes, True), {}
    if len(sizes) <= 6:
        across.ticks = sizes
    for index, mean in enumerate(means):
        if len(n := sizes[mean > 0]) > 1:
            line, ends = np.polyfit(np.log(n), np.log(mean[mean > 0]), 1), [n.min(), n.max()]
            lines[index] = ends, np.exp(np.polyval(line, np.log(ends)))
    chart = _Chart(across, _Axis("y", np.append(means, [y for _, y in lines.values()]), True))
    for index, mean in enumerate(means):
        chart.dots(sizes, mean, index)
    for index, (ends, heights) in lines.items():
        chart.line(ends, heights, _stroke(index))
    return chart.svg("n")


def box_plots(quantiles: dict[int, np.ndarray]) -> bytes:
    """A box for each estimator's index, from its five quantiles."""
    across = _Axis("x", np.array([-0.5, len(quantiles) - 0.5]), False)
    across.ticks = across.ticks[:0]
    chart = _Chart(across, _Axis("y", np.array(list(quantiles.values())), True))
    for place, (index, (low, first, median, third, high)) in enumerate(quantiles.items()):
        sides, solid = [place - 0.25, place + 0.25], f"stroke: {style(index)['color']}"
        chart.band(sides, [first] * 2, [third] * 2, index, opacity=0.3)
        chart.line([place] * 2, [low, high], f"{solid}; stroke-width: 30")
        chart.line(sides, [median] * 2, f"{solid}; stroke-width: 30")
    return chart.svg("5%, quartiles and 95%")
