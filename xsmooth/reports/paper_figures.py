"""Chung's three figures, in the paper's line styles."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from xsmooth.reports.charts import COLOURS
from xsmooth.reports.page import Picture
from xsmooth.reports.result import StudyResult
from xsmooth.studies.data.named_functions import CHUNG
from xsmooth.studies.paper import EarningsFit

_LINES = {"NW": ":", "LL": "-", "LC": "--", "VE": "-."}
_TITLES = dict(zip(CHUNG, ("sin(2πx)", "sin(4πx)", "x(1 − x)", "normal density"), strict=True))


def _draw(axes: Any, name: str, x: Any, y: Any) -> None:
    colour = COLOURS[list(_LINES).index(name)]
    axes.plot(
        x, y, _LINES[name], color=colour, linewidth=1.5, label=name, zorder=3 + (name == "NW")
    )


def _picture(caption: str, figure: Figure) -> Picture:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.suptitle(caption)
    image = BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return Picture(caption, image.getvalue())


def earnings_figure(age: np.ndarray, log_wage: np.ndarray, fits: Sequence[EarningsFit]) -> Picture:
    figure = Figure((9, 4.2), layout="constrained")
    for axes, fit in zip(figure.subplots(1, len(fits), sharey=True), fits, strict=True):
        axes.plot(age, log_wage, ".", color="0.65", markersize=4)
        for name, curve in fit.curves.items():
            _draw(axes, name, fit.grid, curve)
        axes.set(title=fit.label, xlabel="age", ylabel="log earnings")
        axes.label_outer()
    return _picture("Figure 1: fits to the Canadian earnings data", figure)


def _by_function(result: StudyResult, column: str, label: str, caption: str) -> Picture:
    figure = Figure((9, 6.5), layout="constrained")
    panels = zip(figure.subplots(2, 2).flat, result.curves.groupby("function"), strict=True)
    for axes, (function, curves) in panels:
        if column == "mean":
            truth = result.record["truths"][function]
            axes.plot(result.grid, truth, color="0.75", linewidth=4, label="truth")
        for name, curve in curves.groupby("estimator", sort=False):
            _draw(axes, name, curve["x"], curve[column])
        axes.set(title=f"{function}: {_TITLES[function]}", xlabel="x", ylabel=label)
        if column == "mse":
            # The ends are ten times the interior, which a linear axis would flatten.
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
    return _picture(caption, figure)


def mean_figure(result: StudyResult) -> Picture:
    return _by_function(result, "mean", "mean curve", "Figure 2: mean curves against the truth")


def mse_figure(result: StudyResult) -> Picture:
    return _by_function(result, "mse", "MSE", "Figure 3: pointwise mean squared error")
