"""A fit in words: its heading, its notes and its summary."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.axis import LogAxis
from xsmooth.printing import printable
from xsmooth.smoothing.adaptive.method import Adaptive
from xsmooth.smoothing.local.bandwidth.choice import describe_lengths, status_notes
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import Smoother
from xsmooth.smoothing.modifiers.modifier import core, layer
from xsmooth.smoothing.modifiers.periodic import Periodic
from xsmooth.smoothing.modifiers.robust import Robust
from xsmooth.smoothing.results.findings import Context, findings, spans_decades

if TYPE_CHECKING:
    from xsmooth.smoothing.results.fit import Fit

MOST_LISTED = 50
_COLUMNS = ("points", "degrees of freedom", "residual SD", "R²")


class Text(str):
    """Text that a prompt shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def title(fit: "Fit", subject: str) -> str:
    method, own = fit.estimator, core(fit.estimator)
    name = "Adaptive" if isinstance(own, Adaptive) else repr(own)
    name = own.title if isinstance(own, Smoother | Loess) else name
    details = [subject]
    if derivative := getattr(method, "derivative", 0):
        details.append(f"derivative {derivative}")
    if periodic := layer(method, Periodic):
        data = fit._data
        period = data.axis.length_labels(data.place, np.array(float(periodic.period)))
        details.append(f"period {describe_lengths(period)}")
    details += ["robust"] * bool(layer(method, Robust))
    return f"{name} fit of {', '.join(details)}"


def smoothness(fit: "Fit", whole: Any) -> list[str]:
    """``whole`` has the bandwidths, and may hold more curves than ``fit``."""
    own, scale = core(fit.estimator), "log x" if isinstance(fit._data.axis, LogAxis) else "x"
    if isinstance(own, Loess):
        return [
            f"{own.kernel.capitalize()} kernel, span {own.span:.4g}" + " in log x" * (scale != "x")
        ]
    if not fit.choice:
        return []
    if isinstance(own, Adaptive):
        return [f"Bandwidth {describe_lengths(whole.local_bandwidth)} along {scale}"]
    lengths = describe_lengths(whole.bandwidth) + " in log x" * (scale != "x")
    return [f"{own.kernel.capitalize()} kernel, bandwidth {lengths} {fit.choice.source}"]


def heading(fit: "Fit") -> list[str]:
    points = fit._view.points
    subject = f"{points.rows:,} data sets of " * bool(fit._data.batch) + f"{points.size:,} points"
    return [title(fit, subject), *smoothness(fit, fit)]


def omissions(count: int) -> list[str]:
    return [f"Points with missing values, left out: {count:,}."] * bool(count)


def about(labels: Sequence[Any], note: str) -> list[str]:
    """A note on some groups."""
    listed = ", ".join(map(printable, labels[:5])) + f" and {len(labels) - 5:,} more" * (
        len(labels) > 5
    )
    return [f"{listed}: {note}"] * bool(labels)


def notes(fit: "Fit") -> list[str]:
    statuses = status_notes(to_host(fit.status).reshape(fit._view.points.rows, -1))
    return omissions(fit._data.omitted.sum()) + fit._findings + statuses


def findings_of(fit: "Fit") -> list[str]:
    found = findings(fit._fitted, Context(fit._data, fit._naming.index))
    return found if layer(fit.estimator, Periodic) else found + spans_decades(fit._data)


def figures(fit: "Fit") -> np.ndarray:
    """``(rows, 4)``, as in the summary's columns."""
    with fit._data.place.backend.scope():
        count, deviation, explained = to_host(fit._rows.closeness()).T
        trace = np.nan * count if fit._rows.trace is None else to_host(fit._rows.trace)
    return np.where(fit._data.unusable[:, None], np.nan, np.c_[count, trace, deviation, explained])


def _cells(row: np.ndarray) -> list[str]:
    formats = ",.0f", ".1f", ".4g", ".3f"
    return [
        "-" if np.isnan(each) else format(each, how) for each, how in zip(row, formats, strict=True)
    ]


def figure_table(name: str, labels: Sequence[Any], table: np.ndarray) -> list[str]:
    rows = [[name, *_COLUMNS]]
    rows += [
        [printable(label), *_cells(row)]
        for label, row in zip(labels[:MOST_LISTED], table, strict=False)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    return lines + [f"... and {len(labels) - MOST_LISTED:,} more"] * (len(labels) > MOST_LISTED)


def summary(fit: "Fit") -> Text:
    table = figures(fit)
    if fit._data.batch:
        lines = figure_table("data set", range(len(table)), table)
    else:
        names = "Points used", "Effective degrees of freedom", "Residual standard deviation", "R²"
        lines = [f"{name:<29}{cell}" for name, cell in zip(names, _cells(table[0]), strict=True)]
    return Text("\n  ".join(heading(fit) + lines + fit.notes))
