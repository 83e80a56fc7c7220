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


def merge(count: int, groups: list[np.ndarray], choices: list[Choice]) -> Choice:
    """One choice for all rows, from a choice for each group of them."""
    value, status = np.empty(count), np.empty(count, np.int64)
    for rows, choice in zip(groups, choices, strict=True):
        value[rows], status[rows] = choice.value, choice.status
    if any(each.scores is None for each in choices):
        return Choice(value, status)
    curves = [np.array([each.candidates, each.scores]) for each in choices]
    merged = np.full((2, count, max(curve.shape[2] for curve in curves)), np.nan)
    for rows, curve in zip(groups, curves, strict=True):
        merged[:, rows, : curve.shape[2]] = curve
    return Choice(value, status, *merged)
