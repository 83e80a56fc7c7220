"""What the pictures of reports share: colours, limits and ticks."""

from io import BytesIO
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_DASHES = ((), (6, 3), (2, 2), (8, 2, 2, 2))


def style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "dashes": _DASHES[index % len(_DASHES)]}


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def as_svg(figure: Figure) -> bytes:
    image = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "xsmooth"}), catch_warnings():
        filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def limits_and_locator(
    name: str, values: np.ndarray, log: bool, margin: float
) -> tuple[np.ndarray, Locator]:
    """Limits around the ``values`` that can be shown, and a few round ticks."""
    values = np.log10(values[values > 0]) if log else values
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1.0
    limits = np.array([low - room, high + room])
    crowding = (high - low) * (2 if name == "x" else 1)  # Side by side, labels need more room.
    locator: Locator = MaxNLocator(4 if log and name == "x" else 5, steps=[1, 2, 5, 10])
    if log and high - low > 0.8:
        steps = (1, 2, 5) if crowding < 2.5 else (1, 3) if crowding < 4 else (1,)
        locator = LogLocator(subs=steps, numticks=8 if name == "y" else 6)
    return 10**limits if log else limits, locator


def scale(axis: Any, values: np.ndarray, log: bool = False, margin: float = 0.05) -> None:
    """Give a matplotlib axis its `limits_and_locator`."""
    name = axis.axis_name
    limits, locator = limits_and_locator(name, values, log, margin)
    if axis.get_scale() != (kind := "log" if log else "linear"):
        axis.axes.set(**{f"{name}lim": (1, 2), f"{name}scale": kind})
    axis.axes.set(**{f"{name}lim": limits})
    axis.set_major_locator(locator)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:g}")
