"""A fit's curves as a long table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.axis import Axis
from xsmooth.inputs.placement import Placement
from xsmooth.smoothing.results.evaluated import Evaluated, LimitOptions
from xsmooth.smoothing.results.groups import Groups
from xsmooth.status import status_words
from xsmooth_backends import load_backend

if TYPE_CHECKING:
    import pandas as pd

#: The column that numbers a batch's data sets, in row-major order.
_DATA_SET = "data_set"


def as_given(axis: Axis, positions: np.ndarray) -> Any:
    """Host positions as what the caller's x held, such as dates."""
    return axis.labels(Placement(load_backend("numpy")), positions)


def curve_table(
    points: list[Evaluated], options: LimitOptions, groups: Groups | None, x_name: str
) -> "pd.DataFrame":
    """With the caller's names for x and the group, unless another column has that name."""
    import pandas as pd

    parts = [pd.DataFrame(_columns(each, options)) for each in points]
    table, names = parts[0], {"x": x_name}
    if groups:
        pairs = zip(groups.places, parts, strict=True)
        place = np.concatenate([places[part.pop(_DATA_SET)] for places, part in pairs])
        table, names["group"] = pd.concat(parts, ignore_index=True), groups.name
        table.insert(0, "group", pd.Series(groups.labels).array.take(place))
        table = table.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)
    for own, wanted in names.items():
        table = table if wanted in table else table.rename(columns={own: wanted})
    return table


def _columns(points: Evaluated, options: LimitOptions) -> dict[str, Any]:
    data, (values, status) = points.batch.data, points.curves
    shape = points.batch.view.points.rows, points.at.shape[1]
    columns = {_DATA_SET: np.indices(shape)[0].ravel()} if data.batch else {}
    columns["x"] = as_given(data.axis, np.broadcast_to(to_host(points.at), shape).ravel())
    numbers = {"fit": values}
    if options.level is not None and (limits := points.limits(options)):
        numbers |= {"std_error": points.std_errors(), "lower": limits[0], "upper": limits[1]}
    columns |= {name: to_host(each).ravel() for name, each in numbers.items() if each is not None}
    codes, places = np.unique(to_host(status).ravel(), return_inverse=True)
    in_words = np.array([status_words(code) for code in codes.tolist()], dtype=object)
    return columns | {"status": in_words[places]}
