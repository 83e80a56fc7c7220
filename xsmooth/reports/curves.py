"""What ``xsmooth smooth`` writes: the curves, the rows with their fit, and a picture."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from xsmooth.printing import printable
from xsmooth.smoothing.results.evaluated import LimitOptions
from xsmooth.smoothing.results.fit import Fit, GroupedFit
from xsmooth.status import Status, status_words

#: More curves than this get a panel each, and only so many panels stay legible.
_MOST_OVERLAID, MOST_PANELS = 6, 36


def curve_table(
    fit: Fit, at: Any, columns: dict[str, pd.Series], limits: LimitOptions
) -> pd.DataFrame:
    """The columns group (if there are groups), x, fit, lower and upper (given a level), status."""
    table = fit.to_frame(**limits._asdict(), at=at, resolved=True)
    first = ["x"] if fit.labels is None else ["group", "x"]
    table.columns = [*first, *table.columns[len(first) :]]
    table = table.drop(columns="std_error", errors="ignore")
    if not fit.skipped:
        return table
    first = columns["--x"].groupby(columns["--by"]).first()[fit.skipped].to_numpy()
    status = status_words(Status.TOO_FEW_POINTS)
    blank = pd.DataFrame({"group": fit.skipped, "x": first, "status": status})
    return pd.concat([table, blank], ignore_index=True)


def row_table(fit: Fit, cells: pd.DataFrame) -> pd.DataFrame:
    """The file's ``cells``, and then the fit, the residual and any robust weight of each row."""
    table = cells.copy()
    added = {"fit": fit.fitted, "residual": fit.residuals, "robust_weight": fit.robust_weights}
    for name, values in added.items():
        while name in table.columns:
            name += "_"
        if values is not None:
            table[name] = values
    return table


def curve_figure(fit: Fit, limits: LimitOptions) -> Figure:
    options: dict[str, Any] = limits._asdict()
    if not isinstance(fit, GroupedFit) or len(fit) <= _MOST_OVERLAID:
        figure = Figure(figsize=(8, 4.8), layout="constrained")
        fit.plot(figure.subplots(), **options)
    else:
        labels = list(fit)[:MOST_PANELS]
        columns = ceil(len(labels) ** 0.5)
        rows = ceil(len(labels) / columns)
        figure = Figure(figsize=(3.4 * columns, 2.6 * rows), layout="constrained")
        for index, label in enumerate(labels, 1):
            axes = fit[label].plot(figure.add_subplot(rows, columns, index), **options)
            axes.set_title(printable(label), parse_math=False)
    if limits.level is not None and any(map(_has_shading, figure.axes)):
        kind = "simultaneous band" if limits.simultaneous else "pointwise interval"
        kind = (
            "interval for a new observation"
            if limits.kind == "prediction"
            else f"{kind}, allowing for bias"
        )
        figure.suptitle(f"Shaded: {100 * limits.level:g}% {kind}", fontsize=10)
    return figure


def _has_shading(axes: Any) -> bool:
    shapes = (each for each in axes.collections if isinstance(each, PolyCollection))
    return any(
        np.ptp(np.asarray(path.vertices)[:, 0]) > 0 for each in shapes for path in each.get_paths()
    )
