"""The picture that ``xsmooth smooth`` draws."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from xsmooth.printing import printable
from xsmooth.smoothing.results.evaluated import LimitOptions
from xsmooth.smoothing.results.fit import Fit, GroupedFit

#: More curves than this get a panel each, and only so many panels stay legible.
_MOST_OVERLAID, MOST_PANELS = 6, 36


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
