"""A fit's curves as a long table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.placement import Placement
from xsmooth.status import status_words
from xsmooth_backends import load_backend

if TYPE_CHECKING:
    import pandas as pd

    from xsmooth.smoothing.results.fit import Fit

#: The column that numbers a batch's data sets, in row-major order.
DATA_SET = "data_set"


def as_given(fit: "Fit", positions: np.ndarray) -> Any:
    """Host positions as what the caller's x held, such as dates."""
    return fit._data.axis.labels(Placement(load_backend("numpy")), positions)


def curve_table(
    fit: "Fit", level: float | None, kind: str, simultaneous: bool, errors: bool = True
) -> "pd.DataFrame":
    import pandas as pd

    shape = fit._view.points.rows, fit._at.shape[1]
    columns = {DATA_SET: np.indices(shape)[0].ravel()} if fit._data.batch else {}
    columns["x"] = as_given(fit, np.broadcast_to(to_host(fit._at), shape).ravel())
    numbers = {"fit": fit.values}
    if level is not None and (limits := fit._limits(level, kind, simultaneous)):
        with fit._data.place.backend.scope():
            if errors and (found := fit._fitted.std_error(fit._at)) is not None:
                numbers["std_error"] = fit._result(found, shape)
        numbers["lower"], numbers["upper"] = limits
    columns |= {name: to_host(values).ravel() for name, values in numbers.items()}
    return pd.DataFrame(columns | {"status": in_words(to_host(fit.status).ravel())})


def in_words(status: np.ndarray) -> np.ndarray:
    codes, places = np.unique(status, return_inverse=True)
    return np.array([status_words(code) for code in codes.tolist()], dtype=object)[places]


def named(table: "pd.DataFrame", x: str, group: str = "group") -> "pd.DataFrame":
    """With the caller's names for x and the group, unless another column has that name."""
    for own, wanted in ("x", x), ("group", group):
        table = table if wanted in table else table.rename(columns={own: wanted})
    return table
