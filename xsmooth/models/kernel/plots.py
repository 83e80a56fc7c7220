"""Drawing a model of one or two predictors. Imported on first use, as it loads matplotlib."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from xsmooth.drawing import axes, dots
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.predictors import Dataset
from xsmooth.models.model import Model

_STEPS = 61
#: The surface ends this share of the axes' ranges from the nearest observation, or in a small
#: sample the second number over √n.
_NEAR, _SPARSE = 0.12, 2.0


def plot_fit(
    model: Model,
    data: Dataset,
    names: tuple[str, ...],
    ax: Any,
    points: bool | dict[str, Any],
    style: dict[str, Any],
) -> Any:
    x, y = to_host(data.predictors)[0], to_host(data.responses)[0, 0]
    ax = axes(ax, projection="3d" if data.p == 2 else None)
    if data.p == 1:
        grid = np.linspace(x.min(), x.max(), 401)
        ax.plot(grid, to_host(model.predict(grid)), **style)
        dots(ax, [x[:, 0], y], "0.35", points)
    elif ax.name == "3d":
        usual = {} if "color" in style else {"cmap": "viridis"}
        usual |= {"alpha": 0.85, "rcount": _STEPS, "ccount": _STEPS}  # type: ignore[dict-item]
        ax.plot_surface(*_surface(model, x), **usual | style)
        dots(ax, [*x.T, y], "0.2", points)
        ax.set_zlabel(names[2], parse_math=False)
        ax.locator_params(nbins=5)
        ax.set_box_aspect(None, zoom=0.9)  # Or the last label is cut off.
    else:
        colours = ax.contourf(*_surface(model, x), **{"levels": 14} | style)
        ax.figure.colorbar(colours, ax=ax).set_label(names[2], parse_math=False)
        ringed = {
            "facecolors": "white",
            "edgecolors": "0.1",
            "lw": 0.5,
            "alpha": 0.8,
            "clip_on": False,
        }
        dots(ax, list(x.T), None, ringed if points is True else points)
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    return ax


def _surface(model: Model, x: np.ndarray) -> tuple[np.ndarray, ...]:
    low, width = x.min(axis=0), np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1.0)
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, _STEPS)] * 2), axis=2)
    grid = low + width * shares
    values = to_host(model.predict(grid.reshape(-1, 2))).reshape(_STEPS, _STEPS)
    # A predictor of few levels has no observation between them, and is yet drawn there.
    gaps = max(1 / len(np.unique(each)) for each in x.T) * 1.5
    near = max(_NEAR, _SPARSE / len(x) ** 0.5, gaps)
    values[KDTree((x - low) / width).query(shares)[0] > near] = np.nan
    return grid[..., 0], grid[..., 1], values
