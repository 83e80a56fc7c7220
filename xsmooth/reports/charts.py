"""The geometry of the report's SVG charts. The page's template draws them."""

import math
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 300, 210
LEFT, RIGHT, TOP, BOTTOM = 52, 288, 8, 176
#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_DASHES = ("none", "6 3", "2 2", "8 2 2 2")
# More points than pixels would only make the page heavier.
_MOST_POINTS = 236


class Style(NamedTuple):
    colour: str
    dashes: str = "none"


TRUTH = Style("#000000")


def style(index: int) -> Style:
    return Style(COLOURS[index % len(COLOURS)], _DASHES[index % len(_DASHES)])


class Mark(NamedTuple):
    """An SVG path, drawn as a "line", a "band", "dots" or a "box"."""

    kind: str
    path: str
    style: Style


class Axis:
    """Maps values to pixels between ``start`` and ``stop``, and chooses round ticks."""

    def __init__(
        self, values: np.ndarray, start: int, stop: int, *, log: bool = False, margin: float = 0.04
    ) -> None:
        self.start, self.stop, self.log = start, stop, log
        scaled = self._scaled(values)
        scaled = scaled[np.isfinite(scaled)]
        low, high = (scaled.min(), scaled.max()) if scaled.size else (0.0, 1.0)
        room = margin * (high - low) if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1.0
        self.low, self.high = low - room, high + room
        marked = self._linear_ticks(self.low, self.high) if not log else self._log_ticks()
        self.ticks = self.labelled(marked)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log10(values) if self.log else np.asarray(values, np.float64)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        share = (self._scaled(values) - self.low) / (self.high - self.low)
        return self.start + share * (self.stop - self.start)

    def labelled(self, values: np.ndarray) -> list[tuple[float, str]]:
        places = self(values).round(1).tolist()
        return [(place, f"{value + 0:g}") for place, value in zip(places, values, strict=True)]

    @staticmethod
    def _linear_ticks(low: float, high: float) -> np.ndarray:
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = unit * next(each for each in (1, 2, 5, 10, 20) if each * unit * 5 >= high - low)
        return np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1) * step

    def _log_ticks(self) -> np.ndarray:
        if self.high - self.low < 0.8:
            return self._linear_ticks(10**self.low, 10**self.high)
        decades = 10.0 ** np.arange(math.floor(self.low), math.ceil(self.high))
        ticks = np.outer(decades, (1, 2, 5) if self.high - self.low < 2.5 else 1).ravel()
        ticks = ticks[(np.log10(ticks) >= self.low) & (np.log10(ticks) <= self.high)]
        return ticks[:: len(ticks) // 8 + 1]


class Chart(NamedTuple):
    title: str
    x_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]


def _path(x: np.ndarray, y: np.ndarray, join: str = " ") -> str:
    known = np.isfinite(x) & np.isfinite(y)
    points = [f"{a:.1f},{b:.1f}" for a, b in zip(x[known].tolist(), y[known].tolist(), strict=True)]
    return "M" + join.join(points) if points else ""


def curve_chart(
    title: str, grid: np.ndarray, curves: np.ndarray, errors: np.ndarray, base: np.ndarray | None
) -> Chart:
    """``curves (estimators, m)`` in bands of two standard errors, over a black ``base`` line.

    Positive curves with no base get a log axis, or their ends would flatten the interior.
    """
    shown = np.unique(np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int))
    across = Axis(grid, LEFT, RIGHT, margin=0)
    errors = np.nan_to_num(errors)
    lower, upper = curves - 2 * errors, curves + 2 * errors
    log = base is None and not np.any(curves <= 0)
    lower = np.maximum(lower, curves / 4) if log else lower
    up = Axis(np.vstack([lower, upper, curves if base is None else base]), BOTTOM, TOP, log=log)
    x = across(grid[shown])
    marks = [] if base is None else [Mark("line", _path(x, up(base[shown])), TRUTH)]
    for index, curve in enumerate(curves):
        outline = np.append(upper[index, shown], lower[index, shown][::-1])
        marks.append(Mark("band", _path(np.append(x, x[::-1]), up(outline)), style(index)))
        marks.append(Mark("line", _path(x, up(curve[shown])), style(index)))
    return Chart(title, "x", across.ticks, up.ticks, marks)


def rate_chart(title: str, sizes: np.ndarray, means: np.ndarray, slopes: np.ndarray) -> Chart:
    """``means (estimators, sizes)`` on log axes, with each estimator's fitted line."""
    across, up = Axis(sizes, LEFT, RIGHT, log=True), Axis(means, BOTTOM, TOP, log=True, margin=0.08)
    marks = []
    for index, (mean, slope) in enumerate(zip(means, slopes, strict=True)):
        marks.append(Mark("dots", _path(across(sizes), up(mean), "h0M") + "h0", style(index)))
        if np.isfinite(slope):
            n, level = np.sort(sizes[mean > 0]), np.log(mean[mean > 0]).mean()
            line = np.exp(level + slope * (np.log(n) - np.log(n).mean()))
            marks.append(Mark("line", _path(across(n), up(line)), style(index)))
    ticks = across.labelled(sizes) if len(sizes) <= 6 else across.ticks
    return Chart(title, "n", ticks, up.ticks, [mark for mark in marks if mark.path != "h0"])


def spread_chart(title: str, quantiles: dict[int, np.ndarray]) -> Chart:
    """A box for each estimator's index, from its five quantiles."""
    up = Axis(np.array(list(quantiles.values())), BOTTOM, TOP, log=True, margin=0.08)
    slot = (RIGHT - LEFT) / len(quantiles)
    marks = []
    for place, (index, values) in enumerate(quantiles.items()):
        x, half = LEFT + slot * (place + 0.5), min(slot / 3, 18)
        if np.isfinite(heights := up(values)).all():
            low, first, median, third, high = heights.round(1)
            box = f"M{x - half:.1f},{first}H{x + half:.1f}V{third}H{x - half:.1f}Z"
            whiskers = f"M{x:.1f},{low}V{first}M{x:.1f},{third}V{high}"
            middle = f"M{x - half:.1f},{median}h{2 * half:.1f}"
            marks.append(Mark("box", box + whiskers + middle, style(index)))
    return Chart(title, "5%, quartiles and 95%", [], up.ticks, marks)
