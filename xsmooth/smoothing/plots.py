"""Drawing a fit and a score curve. Imported on first use, as it loads matplotlib."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from xsmooth.status import Status

#: More observations than this would only hide one another, so an even subsample is drawn.
_MOST_DOTS = 20_000
_MOST_SCORE_CURVES = 20


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    # pyplot picks a window system, which a caller with its own figure may not want.
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(7, 4.2), layout="constrained")[1]


def _drawable(positions: Any) -> Any:
    """Durations in hours; matplotlib has no axis for them."""
    return positions / np.timedelta64(1, "h") if positions.dtype.kind == "m" else positions


def plot_curve(
    curve: tuple[np.ndarray, np.ndarray, np.ndarray],
    limits: tuple[np.ndarray, np.ndarray] | None,
    scatter: tuple[np.ndarray, np.ndarray] | None,
    names: tuple[str, str],
    label: str | None,
    ax: Axes | None,
    as_given: Callable[[np.ndarray], Any],
) -> Axes:
    """``curve`` is the points, values and statuses; a labelled one lends its colour to its data.

    ``as_given`` turns positions into what the caller's x held, such as dates.
    """
    ax = _axes(ax)
    order = np.argsort(curve[0])
    at, values, status = (each[order] for each in curve)
    at = as_given(at)
    x_name = names[0] + " (hours)" * (at.dtype.kind == "m")
    at = _drawable(at)
    bridged = status & Status.GAP_BRIDGED != 0
    (line,) = ax.plot(at, np.where(bridged, np.nan, values), linewidth=2, label=label, zorder=3)
    colour = line.get_color()
    if bridged.any():
        joined = np.convolve(bridged, [1, 1, 1])[1:-1] > 0
        ax.plot(at, np.where(joined, values, np.nan), "--", color=colour, linewidth=1.2, zorder=3)
    if scatter is not None:
        x, y = (each[:: -(-len(each) // _MOST_DOTS)] for each in scatter)
        size, alpha = (12, 0.5) if len(x) < 1000 else (4, 0.2)
        dots = "0.35" if label is None else colour
        x = _drawable(as_given(x))
        ax.scatter(x, y, s=size, color=dots, alpha=alpha, linewidths=0, rasterized=True)
    if limits is not None:
        lower, upper = (each[order] for each in limits)
        ax.fill_between(at, lower, upper, color=colour, alpha=0.22, linewidth=0)
    if at.dtype.kind == "M":
        locator, zone = ax.xaxis.get_major_locator(), getattr(at, "tz", None)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return ax


def plot_scores(candidates: np.ndarray, scores: np.ndarray, score: str, ax: Axes | None) -> Axes:
    ax = _axes(ax)
    unit = " (hours)" * (candidates.dtype.kind == "m")
    tables = (
        each.reshape(-1, each.shape[-1])[:_MOST_SCORE_CURVES]
        for each in (_drawable(candidates), scores)
    )
    for bandwidths, own_scores in zip(*tables, strict=True):
        (line,) = ax.plot(bandwidths, own_scores, marker=".")
        if np.isfinite(own_scores).any():
            best = np.nanargmin(own_scores)
            ax.axvline(bandwidths[best], color=line.get_color(), linestyle=":")
    ax.set(xscale="log", xlabel=f"bandwidth{unit}", ylabel=score)
    return ax
