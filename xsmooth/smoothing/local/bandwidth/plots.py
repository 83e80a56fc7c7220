"""Drawing a rule's score curve. Imported on first use, as it loads matplotlib."""

import numpy as np
from matplotlib.axes import Axes

from xsmooth.drawing import axes, drawable

_MOST_SCORE_CURVES = 20


def plot_scores(candidates: np.ndarray, scores: np.ndarray, score: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    unit = " (hours)" if candidates.dtype.kind == "m" else ""
    tables = (
        each.reshape(-1, each.shape[-1])[:_MOST_SCORE_CURVES]
        for each in (drawable(candidates), scores)
    )
    for bandwidths, own_scores in zip(*tables, strict=True):
        (line,) = ax.plot(bandwidths, own_scores, marker=".")
        if np.isfinite(own_scores).any():
            best = np.nanargmin(own_scores)
            ax.axvline(bandwidths[best], color=line.get_color(), linestyle=":")
    ax.set(xscale="log", xlabel=f"bandwidth{unit}", ylabel=score)
    return ax
