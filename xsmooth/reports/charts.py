"""The report's small charts, as SVG from matplotlib. Titles and names stay in the page, as text."""

from io import BytesIO
from math import inf
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_DASHES = ((), (6, 3), (2, 2), (8, 2, 2, 2))
# More points than pixels would only make the page heavier.
_MOST_POINTS = 236


def style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "dashes": _DASHES[index % len(_DASHES)]}


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


class Charts:
    """Draws one chart after another on the same axes, which take longer to make than to fill."""

    def __init__(self) -> None:
        self._figure = Figure((3.6, 2.5))
        self._axes: Any = self._figure.add_axes((0.2, 0.17, 0.76, 0.8))
        self._axes.spines[["top", "right"]].set_visible(False)
        self._axes.tick_params(labelsize=9)
        self._axes.grid(axis="y", color="#e8e8e8")
        self._axes.set_axisbelow(True)
        # Given places spare matplotlib from measuring every tick label, at every drawing.
        self._axes.xaxis.set_label_coords(0.5, -0.12)
        self._axes.yaxis.set_label_coords(0, 0.5)
        self._axes.set_title("", y=1)

    def curves(self, grid: np.ndarray, curves: np.ndarray, errors: np.ndarray, base: Any) -> bytes:
        """``curves (estimators, m)`` in bands of two standard errors, over a black ``base`` line.

        Positive curves with no base get a log axis, or their ends would flatten the interior.
        """
        shown = np.unique(np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int))
        x, curves, errors = grid[shown], curves[:, shown], np.nan_to_num(errors[:, shown])
        log = base is None and not np.any(curves <= 0)
        lower = np.maximum(curves - 2 * errors, curves / 4 if log else -inf)
        upper = curves + 2 * errors
        if base is not None:
            self._axes.plot(x, base[shown], color="black", linewidth=1.2)
        for index, (curve, *band) in enumerate(zip(curves, lower, upper, strict=True)):
            self._axes.fill_between(x, *band, color=style(index)["color"], alpha=0.13, linewidth=0)
            self._axes.plot(x, curve, linewidth=1.2, **style(index))
        scale(self._axes.xaxis, grid, margin=0)
        return self._finish("x", np.append([lower, upper], [] if base is None else base), log)

    def rates(self, sizes: np.ndarray, means: np.ndarray) -> bytes:
        """``means (estimators, sizes)`` on log axes, with each estimator's fitted line."""
        for index, mean in enumerate(means):
            n, mean = sizes[mean > 0], mean[mean > 0]
            self._axes.plot(n, mean, "o", color=style(index)["color"], markersize=4)
            if len(n) > 1:
                line, ends = np.polyfit(np.log(n), np.log(mean), 1), [n.min(), n.max()]
                heights = np.exp(np.polyval(line, np.log(ends)))
                self._axes.plot(ends, heights, linewidth=1.2, **style(index))
        scale(self._axes.xaxis, sizes, log=True)
        if len(sizes) <= 6:
            self._axes.set_xticks(sizes)
        return self._finish("n", means, log=True)

    def box_plots(self, quantiles: dict[int, np.ndarray]) -> bytes:
        """A box for each estimator's index, from its five quantiles."""
        for place, (index, (low, first, median, third, high)) in enumerate(quantiles.items()):
            colour, sides = style(index)["color"], (place - 0.25, place + 0.25)
            self._axes.fill_between(sides, first, third, color=colour, alpha=0.3)
            self._axes.plot([place, place], [low, high], sides, [median, median], color=colour)
        scale(self._axes.xaxis, np.array([-0.5, len(quantiles) - 0.5]))
        self._axes.set_xticks([])
        return self._finish("5%, quartiles and 95%", np.array(list(quantiles.values())), log=True)

    def _finish(self, x_label: str, heights: np.ndarray, log: bool) -> bytes:
        scale(self._axes.yaxis, heights, log)
        self._axes.set_xlabel(x_label, size=9)
        image = as_svg(self._figure)
        for mark in (*self._axes.lines, *self._axes.collections):
            mark.remove()
        return image


def as_svg(figure: Figure) -> bytes:
    image = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "xsmooth"}), catch_warnings():
        filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def scale(axis: Any, values: np.ndarray, log: bool = False, margin: float = 0.05) -> None:
    """Limits around the ``values`` that can be shown, and a few round ticks."""
    values = np.log10(values[values > 0]) if log else values
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1.0
    limits = np.array([low - room, high + room])
    name = axis.axis_name
    if axis.get_scale() != (kind := "log" if log else "linear"):
        axis.axes.set(**{f"{name}lim": (1, 2), f"{name}scale": kind})
    axis.axes.set(**{f"{name}lim": 10**limits if log else limits})
    crowding = (high - low) * (2 if name == "x" else 1)  # Side by side, labels need more room.
    steps = (1, 2, 5) if crowding < 2.5 else (1, 3) if crowding < 4 else (1,)
    decades = LogLocator(subs=steps, numticks=8 if name == "y" else 6)
    axis.set_major_locator(
        decades
        if log and high - low > 0.8
        else MaxNLocator(4 if log and name == "x" else 5, steps=[1, 2, 5, 10])
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:g}")
