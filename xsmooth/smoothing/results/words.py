"""A fit in words: its heading, its table of figures, and the notes on groups."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from xsmooth.inputs.axis import LogAxis
from xsmooth.printing import printable
from xsmooth.smoothing.local.bandwidth.choice import describe_lengths
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.results.groups import Groups

_MOST_LISTED = 50
#: Up to this many groups, notes name each; beyond it they count them.
_MOST_NAMED = 24
_COLUMNS = "points", "degrees of freedom", "residual SD", "R²"
_LINES = "Points used", "Effective degrees of freedom", "Residual standard deviation", "R²"


class Text(str):
    """Text that a prompt shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def heading(
    batch: Batch, groups: Groups | None, bandwidth: Any, local_bandwidth: Callable[[], Any]
) -> list[str]:
    """The bandwidths are those of all curves, of which ``batch`` may hold only some."""
    how, data, details = batch.diagnostics, batch.data, [_subject(batch, groups)]
    if batch.fitted.derivative:
        details.append(f"derivative {batch.fitted.derivative}")
    if batch.traits.period:
        period = data.axis.length_labels(data.place, np.array(float(batch.traits.period)))
        details.append(f"period {describe_lengths(period)}")
    if batch.traits.robust:
        details.append("robust")
    title = f"{how.get('title') or repr(batch.method)} fit of {', '.join(details)}"
    scale, unit = ("log x", " in log x") if isinstance(data.axis, LogAxis) else ("x", "")
    kernel = f"{how.get('kernel', '').capitalize()} kernel"
    if "knots" in how:
        return [title, f"k = {how['knots']}{unit}, with the penalty chosen by REML"]
    if "span" in how:
        return [title, f"{kernel}, span {how['span']:.4g}{unit}"]
    if batch.choice and "kernel" in how and batch.one_bandwidth:
        lengths = describe_lengths(bandwidth)
        return [title, f"{kernel}, bandwidth {lengths}{unit} {batch.choice.source}"]
    if batch.choice and batch.traits.rule:
        return [title, f"Bandwidth {describe_lengths(local_bandwidth())} along {scale}"]
    return [title]


def _subject(batch: Batch, groups: Groups | None) -> str:
    if groups:
        count = sum(int((each.rows >= 0).sum()) for each in groups.members)
        among = "1 group" if len(groups.labels) == 1 else f"{len(groups.labels):,} groups"
        return f"{count:,} points in {among}, by {printable(groups.name)}"
    points = batch.view.points
    each = f"{points.size:,} points"
    return f"{points.rows:,} data sets of {each}" if batch.data.batch else each


def omissions(count: int) -> list[str]:
    return [f"Points with missing values, left out: {count:,}."] if count else []


def of_groups(
    groups: Groups,
    of_label: Callable[[Hashable], list[str]],
    of_batch: Callable[[int], list[str]],
) -> list[str]:
    """The notes of a fit with groups, from those of each group, or of each batch of them."""
    notes = omissions(groups.omitted)
    if any(each.data.sample.borrowed for each in groups.members):
        notes.append(
            "Groups of under 100 points borrow the others' smoothness and noise; pool=False or "
            "--no-pool fits each alone."
        )
    sparse = [label for label, (members, _) in groups.homes.items() if members.sparse]
    notes += _about(sparse, "Too few points to choose a bandwidth, so it is x's whole range.")
    notes += _about(groups.skipped, "Too few distinct points for a curve.")
    if len(groups.labels) > _MOST_NAMED:
        ample = (index for index, each in enumerate(groups.members) if not each.sparse)
        return notes + [note for index in ample for note in of_batch(index)]
    found: dict[str, list[Hashable]] = {}
    for label in (each for each in groups.labels if each not in sparse):
        for note in of_label(label):
            found.setdefault(note, []).append(label)
    for note, labels in found.items():
        notes += [note] if len(labels) == len(groups.labels) else _about(labels, note)
    return notes


def _about(labels: Sequence[Any], note: str) -> list[str]:
    if not labels:
        return []
    more = f" and {len(labels) - 5:,} more" if len(labels) > 5 else ""
    return [f"{', '.join(map(printable, labels[:5]))}{more}: {note}"]


def figure_lines(figures: np.ndarray, groups: Groups | None, is_batch: bool) -> list[str]:
    """From `Batch.figures`: a line for each figure of one curve, or for each of several curves."""
    if not is_batch:
        return [f"{name:<29}{cell}" for name, cell in zip(_LINES, _cells(figures[0]), strict=True)]
    name, labels = (groups.name, groups.labels) if groups else ("data set", range(len(figures)))
    listed = zip(labels[:_MOST_LISTED], figures, strict=False)
    rows = [[printable(name), *_COLUMNS], *([printable(a), *_cells(b)] for a, b in listed)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    if len(labels) > _MOST_LISTED:
        lines.append(f"... and {len(labels) - _MOST_LISTED:,} more")
    return lines


def _cells(row: np.ndarray) -> list[str]:
    formats = ",.0f", ".1f", ".4g", ".3f"
    return [
        "-" if np.isnan(each) else format(each, how) for each, how in zip(row, formats, strict=True)
    ]
