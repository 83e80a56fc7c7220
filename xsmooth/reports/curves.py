"""The tables that ``xsmooth smooth`` writes: the curves, and the rows with their fit."""

from typing import Any

import pandas as pd

from xsmooth.smoothing.results.evaluated import LimitOptions
from xsmooth.smoothing.results.fit import Fit
from xsmooth.status import Status, status_words


def curve_table(
    fit: Fit, at: Any, columns: dict[str, pd.Series], limits: LimitOptions
) -> pd.DataFrame:
    """The columns group (if there are groups), x, fit, lower and upper (given a level), status."""
    table = fit.to_frame(**limits._asdict(), at=at, resolved=True)
    first = ["x"] if fit.labels is None else ["group", "x"]
    table.columns = [*first, *table.columns[len(first) :]]
    table = table.drop(columns="std_error", errors="ignore")
    if not fit.skipped:
        return table
    first = columns["--x"].groupby(columns["--by"]).first()[fit.skipped].to_numpy()
    status = status_words(Status.TOO_FEW_POINTS)
    blank = pd.DataFrame({"group": fit.skipped, "x": first, "status": status})
    return pd.concat([table, blank], ignore_index=True)


def row_table(fit: Fit, cells: pd.DataFrame) -> pd.DataFrame:
    """The file's ``cells``, and then the fit, the residual and any robust weight of each row."""
    table = cells.copy()
    added = {"fit": fit.fitted, "residual": fit.residuals, "robust_weight": fit.robust_weights}
    for name, values in added.items():
        while name in table.columns:
            name += "_"
        if values is not None:
            table[name] = values
    return table
