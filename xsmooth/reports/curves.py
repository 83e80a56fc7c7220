"""Smoothed curves, one for each group of a table, as words, a table and a picture."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from xsmooth.printing import printable
from xsmooth.smoothing.fit import Fit
from xsmooth.status import Status

#: More curves than this get a panel each, and only so many panels stay legible.
_MOST_OVERLAID, MOST_PANELS = 6, 36


class Group(NamedTuple):
    """``name`` is None for a whole table; ``fit`` is None where the points are too few."""

    name: str | None
    x: pd.Series
    fit: Fit | None
    #: Said in place of the fit's description, for a group that was too small for it.
    remark: str = ""


def describe(group: Group) -> str:
    return ("" if group.name is None else f"{printable(group.name)}: ") + (
        group.remark or repr(group.fit)
    )


def curve_table(groups: Sequence[Group], level: float | None, band: bool) -> pd.DataFrame:
    """The columns group (if there are groups), x, fit, lower and upper (given a level), status."""
    tables = []
    for name, x, coarse, remark in groups:
        fit = coarse and coarse.resolved()
        table = pd.DataFrame({"x": fit.at if fit else x.to_numpy()[:1]})
        table["fit"] = fit.values if fit else np.nan
        if level is not None:
            limits = fit.interval(level, simultaneous=band) if fit else (np.nan, np.nan)
            table["lower"], table["upper"] = limits
        codes = (
            (fit.status if fit else np.zeros(1, int)) | Status.TOO_FEW_POINTS * bool(remark)
        ).tolist()
        words = {code: str(Status(code).name).lower().replace("|", " ") for code in set(codes)}
        table["status"] = [words[code] for code in codes]
        if name is not None:
            table.insert(0, "group", name)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def curve_figure(
    groups: Sequence[Group], by: str | None, level: float | None, band: bool
) -> Figure:
    fitted = [(printable(name), fit) for name, _, fit, _ in groups if fit][:MOST_PANELS]
    if len(fitted) <= _MOST_OVERLAID:
        figure = Figure(figsize=(8, 4.8), layout="constrained")
        axes, lines = figure.subplots(), []
        for name, fit in fitted:
            first = len(axes.lines)
            fit.plot(axes, level=level, simultaneous=band, label=name if by else None)
            lines.append(axes.lines[first])
        if by:
            names = [name for name, _ in fitted]
            legend = figure.legend(lines, names, title=printable(by), loc="outside right center")
            for text in (*legend.get_texts(), legend.get_title()):
                text.set_parse_math(False)
    else:
        columns = ceil(len(fitted) ** 0.5)
        rows = ceil(len(fitted) / columns)
        figure = Figure(figsize=(3.4 * columns, 2.6 * rows), layout="constrained")
        for index, (name, fit) in enumerate(fitted, 1):
            axes = fit.plot(
                figure.add_subplot(rows, columns, index), level=level, simultaneous=band
            )
            axes.set_title(name, parse_math=False)
    if level is not None and any(_has_shading(fit, level, band) for _, fit in fitted):
        kind = "simultaneous band" if band else "pointwise interval"
        figure.suptitle(f"Shaded: {100 * level:g}% {kind}, allowing for bias", fontsize=10)
    return figure


def _has_shading(fit: Fit, level: float, band: bool) -> bool:
    lower, upper = fit.interval(level, simultaneous=band)
    drawn = np.isfinite(upper - lower)
    return bool((drawn[1:] & drawn[:-1]).any())
