"""What the library's plots share. Imported on first use, as it loads matplotlib."""

from typing import Any

import numpy as np

#: More observations than this would only hide one another, so an even subsample is drawn.
_MOST_DOTS = 20_000
_GOLDEN = (5**0.5 - 1) / 2


def axes(ax: Any, **options: Any) -> Any:
    """``ax``, or those of a new figure."""
    if ax is not None:
        return ax
    # pyplot picks a window system, which a caller with its own figure may not want.
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(7, 4.2), layout="constrained", subplot_kw=options)[1]


def drawable(positions: Any) -> Any:
    """Durations in hours; matplotlib has no axis for them."""
    return positions / np.timedelta64(1, "h") if positions.dtype.kind == "m" else positions


def dots(ax: Any, coordinates: list[Any], colour: Any, style: bool | dict[str, Any]) -> None:
    """Draw observations, unless ``style`` is False. ``colour`` may have a row for each."""
    if style is False:
        return
    count = len(coordinates[0])
    # Even steps could fall on the same few x of every group, or on one phase of a cycle.
    stride = max(count / _MOST_DOTS, 1)
    steps = np.arange(min(count, _MOST_DOTS))
    shown = (stride * (steps + steps * _GOLDEN % 1)).astype(np.int64)
    colour = colour[shown] if np.ndim(colour) == 2 else colour
    size, alpha = (12, 0.5) if count < 1000 else (4, 0.2)
    usual = {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": True, "color": colour}
    own = style if isinstance(style, dict) else {}
    if own.keys() & {"c", "facecolor", "facecolors"}:
        del usual["color"]
    if "marker" in own or own.keys() & {"lw", "linewidth"}:  # A marker may be only lines.
        del usual["linewidths"]
    ax.scatter(*(each[shown] for each in coordinates), **usual | own)
