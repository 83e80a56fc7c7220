"""What a rule returns."""

from typing import NamedTuple

import numpy as np


class Choice(NamedTuple):
    """A bandwidth and a status for each row, on the host."""

    value: np.ndarray
    status: np.ndarray
    #: ``(rows, candidates)``, for rules that search; NaN where a row did not try a candidate.
    candidates: np.ndarray | None = None
    scores: np.ndarray | None = None
