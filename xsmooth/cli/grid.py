"""The points at which ``xsmooth smooth`` is asked for its curve."""

from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError, check_integer

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 100_000


def grid_points(x: "pd.Series", grid: str | None, at: str | None, log_x: bool) -> Any:
    """Of x's kind; None for the fit's own. Under ``log_x`` a grid has equal ratios."""
    if grid is not None and at is not None:
        raise InputError("--grid and --at cannot be combined. Give one of them.")
    if grid is None:
        return None if at is None else _values("--at", at.split(","), x)
    *ends, count = map(str.strip, grid.split(","))
    if len(ends) not in (0, 2) or not count.isdecimal() or len(count) > 20:
        raise InputError(f"--grid must be N or FROM,TO,N, such as 101 or 0,10,101; got {grid!r}.")
    steps = np.linspace(0, 1, check_integer("--grid's N", int(count), 2, MOST_POINTS))
    low, high = _values("--grid", ends, x) if ends else x.agg(["min", "max"]).to_numpy()
    if x.dtype.kind != "f":
        return low + ((high - low) / np.timedelta64(1, "us") * steps).round().astype("m8[us]")
    spaced = np.geomspace if log_x and min(low, high) > 0 else np.linspace
    # To 15 digits, so that 0.1 × 3 is written as 0.3.
    return np.array([float(f"{each:.15g}") for each in spaced(low, high, len(steps))])


def _values(option: str, texts: list[str], x: "pd.Series") -> np.ndarray:
    import pandas as pd

    texts, kind = [each.strip() for each in texts], x.dtype.kind
    try:
        if kind == "M":
            return pd.to_datetime(texts, format="ISO8601", utc=True).tz_localize(None).to_numpy()
        if kind == "m" and all(":" in each for each in texts):
            with_seconds = [f"{each}:00" if each.count(":") == 1 else each for each in texts]
            return pd.to_timedelta(with_seconds).to_numpy()
        if kind == "f":
            return np.array(texts, dtype=float)
    except ValueError:
        pass
    examples = {
        "f": "numbers such as 1.5",
        "M": "dates such as 2024-01-31",
        "m": "times such as 9:45",
    }
    raise InputError(f"{option} needs {examples[kind]}, between commas; got {','.join(texts)!r}.")
