"""A comparison of models in three panels: the fits, the folds, and error against k."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from xsmooth.models.kernel.regression import kernel_regression
from xsmooth.models.knn import knn_regression
from xsmooth.models.linear_regression import LinearFit
from xsmooth.printing import printable
from xsmooth.reports.charts import COLOURS, shortened
from xsmooth.reports.comparison_text import ERRORS
from xsmooth.selection.comparison import BASELINE, KERNEL, LINEAR, TUNED, Comparison, fixed

_COLOURS = {LINEAR: COLOURS[0], TUNED: COLOURS[1], KERNEL: COLOURS[2], BASELINE: COLOURS[-1]}
_MOST_DOTS = 5_000


def comparison_figure(
    comparison: Comparison,
    predictors: pd.DataFrame,
    response: pd.Series,
    line: LinearFit | None,
    units: dict[str, str],
) -> Figure:
    """The data are the comparison's ``rows``. ``line`` is their linear model; None for classes."""
    # A column name with dollar signs is not a formula.
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(13, 4.5), layout="constrained")
        fits, folds, by_k = figure.subplots(1, 3)
        if line is None:
            _confusion(fits, comparison, response)
        elif predictors.shape[1] == 1:
            _curves(fits, comparison, predictors.iloc[:, 0], response, line)
            for name, unit in units.items():
                fits.set_xlabel(f"{_label(name, 24)} ({unit})")
        else:
            _held_out(fits, comparison, response)
        _folds(folds, comparison)
        _error_by_k(by_k, comparison)
    return figure


def _compared_models(comparison: Comparison) -> list[str]:
    scores = comparison.scores
    names = [LINEAR if LINEAR in scores else BASELINE, TUNED]
    return [*names, KERNEL] if KERNEL in scores else names


def _label(text: object, most: int = 40) -> str:
    return shortened(printable(text), most)


def _legend(axes: Any) -> None:
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False, fontsize=9)


def _dots(n: int) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows to draw, and a style that suits their number."""
    rows = np.random.default_rng(0).permutation(n)[:_MOST_DOTS]
    return rows, {"s": 16 if n < 300 else 5, "alpha": 0.7 if n < 300 else 0.4, "linewidths": 0}


def _curves(axes: Any, comparison: Comparison, x: pd.Series, y: pd.Series, line: LinearFit) -> None:
    k, grid = comparison.best_k, np.linspace(x.min(), x.max(), 600)
    rows, style = _dots(len(x))
    axes.scatter(x.iloc[rows], y.iloc[rows], color="#777777", **style)
    axes.plot(grid, line.predict(grid), color=_COLOURS[LINEAR], label=LINEAR)
    axes.plot(grid, knn_regression(x, y, k=k).predict(grid), color=_COLOURS[TUNED], label=fixed(k))
    if KERNEL in comparison.scores:
        axes.plot(grid, kernel_regression(x, y).predict(grid), color=_COLOURS[KERNEL], label=KERNEL)
    if line.outliers.any():
        ring = {"s": 70, "facecolors": "none", "edgecolors": "black"}
        axes.scatter(x[line.outliers], y[line.outliers], label="outlier from the line", **ring)
    axes.set(title="The fits", xlabel=_label(x.name), ylabel=_label(y.name))
    _legend(axes)


def _held_out(axes: Any, comparison: Comparison, y: pd.Series) -> None:
    rows, style = _dots(len(y))
    for name in _compared_models(comparison):
        predictions = comparison.scores[name].predictions[0, comparison.rows[rows]]
        axes.scatter(predictions, y.iloc[rows], color=_COLOURS[name], label=name, **style)
    axes.axline((y.mean(), y.mean()), slope=1, color="black", linewidth=0.8)
    axes.set(title="The fits", xlabel="prediction while held out", ylabel=_label(y.name))
    _legend(axes)


def _confusion(axes: Any, comparison: Comparison, y: pd.Series) -> None:
    classes = np.unique(y)
    counts = np.zeros((len(classes), len(classes)), dtype=np.int64)
    predicted = comparison.scores[TUNED].predictions[0, comparison.rows]
    np.add.at(counts, (np.searchsorted(classes, y), np.searchsorted(classes, predicted)), 1)
    axes.imshow(counts, cmap="Oranges", vmin=0, vmax=1.4 * counts.max(), aspect="auto")
    if len(classes) <= 12:
        for (row, column), count in np.ndenumerate(counts):
            axes.text(column, row, f"{count:,}", ha="center", va="center")
    names = [_label(f"{each:g}" if isinstance(each, float) else each, 12) for each in classes]
    size = min(10, 200 / len(classes))
    axes.set_xticks(range(len(names)), names, rotation=90 if len(names) > 4 else 0, size=size)
    axes.set_yticks(range(len(names)), names, size=size)
    axes.set(title="The fit", xlabel="k-NN's class while held out", ylabel=_label(y.name))


def _folds(axes: Any, comparison: Comparison) -> None:
    scores, names = comparison.scores, _compared_models(comparison)
    errors = [scores[name].fold_errors[0] for name in names]
    numbers = np.arange(1, len(errors[0]) + 1)
    axes.vlines(numbers, np.min(errors, axis=0), np.max(errors, axis=0), color="#bbbbbb", zorder=0)
    for name, each, marker in zip(names, errors, "os^", strict=False):
        size = 6 if len(numbers) <= 30 else 2
        axes.plot(
            numbers, each, marker, color=_COLOURS[name], label=name, markersize=size, alpha=0.85
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    draws = len(scores.folds)
    title = f"The folds (first of {draws} draws)" if draws > 1 else "The folds"
    axes.set(title=title, xlabel="fold", ylabel=ERRORS[scores.loss])
    _legend(axes)


def _error_by_k(axes: Any, comparison: Comparison) -> None:
    scores, ks = comparison.scores, comparison.ks
    each_k = [scores[fixed(k)] for k in ks]
    colour = _COLOURS[TUNED]
    axes.plot(ks, [each.mean for each in each_k], color=colour, label="k-NN, CV")
    axes.plot(
        ks, [each.training_error for each in each_k], ":", color=colour, label="k-NN, training"
    )
    for rival in _compared_models(comparison)[::2]:
        axes.axhline(scores[rival].mean, color=_COLOURS[rival], label=f"{rival}, CV")
    for k, marker, label in [(comparison.best_k, "o", "best"), (comparison.rule_k, "x", "√n")]:
        if k in ks:
            axes.plot(k, scores[fixed(k)].mean, marker, color="black", label=f"{label}: k = {k}")
    axes.set(title="Error against k", xlabel="k", ylabel=ERRORS[scores.loss], xscale="log")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    _legend(axes)
