"""Drawing a model of one or two predictors. Imported on first use, as it loads matplotlib."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from xsmooth.drawing import axes, dots
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.predictors import Dataset
from xsmooth.models.model import Model

#: Along each axis, by the number of predictors.
_STEPS = {1: 401, 2: 81}
#: An empty disc is left blank if its radius is this share of the axes' ranges, or in a small
#: sample the second number over √n.
_EMPTY, _SPARSE = 0.08, 2.0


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
    surface = _surface(model, x)
    if data.p == 1:
        ax.plot(*surface, **style)
        dots(ax, [x[:, 0], y], "0.35", points)
    elif ax.name == "3d":
        usual = {} if "color" in style else {"cmap": "viridis"}
        usual |= {"alpha": 0.85, "rstride": 1, "cstride": 1}  # type: ignore[dict-item]
        ax.plot_surface(*surface, **usual | style)
        dots(ax, [*x.T, y], "0.2", points)
        ax.set_zlabel(names[2], parse_math=False)
        ax.locator_params(nbins=5)
        ax.set_box_aspect(None, zoom=0.9)  # Or the last label is cut off.
    else:
        colours = ax.contourf(*surface, **{"levels": 14} | style)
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
    """The coordinates of a grid, and the fit on it: NaN except among the observations.

    A margin around the data would show mostly where the planes run once nothing holds them.
    """
    (n, p), low, width = x.shape, x.min(axis=0), np.ptp(x, axis=0)
    width, steps = np.where(width > 0, width, 1.0), _STEPS[p]
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, steps)] * p), axis=-1)
    # A predictor of few levels has no observation between them, and is yet drawn there.
    levels = np.array([len(np.unique(each)) for each in x.T])
    radii = np.maximum(max(_EMPTY, _SPARSE / n**0.5), 1.5 / levels)
    places = shares / radii
    centres = places[KDTree((x - low) / width / radii).query(places)[0] > 1]
    # A step short of the discs' rims, so that the observations there lie on the surface.
    blank = KDTree(centres).query(places)[0] < 1 - 1 / (steps * radii.min())
    grid = low + width * shares
    values = to_host(model.predict(grid.reshape(-1, p))).reshape(blank.shape)
    return *np.moveaxis(grid, -1, 0), np.where(blank, np.nan, values)
