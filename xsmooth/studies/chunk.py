"""The unit of work, and what it yields."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Task(NamedTuple):
    """Replications ``start`` to ``stop - 1`` of the scenario with this index."""

    scenario: int
    start: int
    stop: int


class Outcome(IntEnum):
    FITTED = 0
    #: Fitted, and continued level beyond the data.
    EXTENDED = 1
    FAILED = 2


class Chunk(NamedTuple):
    """The first axis of each array runs over the estimators."""

    #: ``(estimators, criteria + 1, replications)``, the bandwidth last; NaN where failed.
    scores: np.ndarray
    #: ``(estimators, replications)``, of `Outcome`.
    outcomes: np.ndarray
    #: ``(estimators, replications)``, of `Status` flags.
    statuses: np.ndarray
    #: ``(estimators, 4, grid)``: the power sums of the errors of the curves that did not fail.
    sums: np.ndarray
    #: ``(estimators,)``: the first exception in words, or an empty string.
    messages: np.ndarray
