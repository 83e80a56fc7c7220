"""Means and standard errors of scores, and of each pair's differences."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from xsmooth.selection.scores import std_error_of_folds
from xsmooth.studies.scoring.chunk import UNSCORED


class RunningMean:
    """The mean and spread along the last axis of what is added, NaN and `UNSCORED` left out."""

    def __init__(self, size: int) -> None:
        #: How many values were neither NaN nor `UNSCORED`.
        self.count, self._tried, self._added = np.zeros(size, np.int64), np.zeros(size, np.int64), 0
        self._mean, self._squares = np.zeros((2, size))

    def add(self, values: np.ndarray) -> None:
        total: Callable[..., np.ndarray] = np.sum
        tried = count = np.full(self.count.shape, values.shape[-1])
        if not np.isfinite(values).all():  # Seldom so, and it takes three times as long.
            tried = np.sum(values != UNSCORED, axis=-1)
            values = np.where(values == UNSCORED, np.nan, values)
            count, total = np.sum(~np.isnan(values), axis=-1), np.nansum
        mean = total(values, axis=-1) / np.maximum(count, 1)
        share, shift = count / np.maximum(self.count + count, 1), mean - self._mean
        self._squares += total((values - mean[..., None]) ** 2, axis=-1)
        self._squares += shift**2 * share * self.count
        self._mean += shift * share
        self._tried += tried
        self._added += values.shape[-1]
        self.count += count

    @property
    def tried(self) -> np.ndarray:
        """With the NaN, unless all the rest had nothing to judge."""
        return np.where((self.count == 0) & (self._tried < self._added), 0, self._tried)

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.count > 0, self._mean, np.nan)

    @property
    def std_error(self) -> np.ndarray:
        return np.sqrt(
            self._squares / np.where(self.count > 1, self.count * (self.count - 1), np.nan)
        )


class FoldMean(RunningMean):
    """As in `cross_validate`: the mean over rows, from folds that come in order."""

    def __init__(self, size: int, folds: Mapping[str, Any]) -> None:
        super().__init__(size)
        self._sizes, self._grouped = np.array(folds["sizes"]), folds["grouped"]
        self._values = np.empty((size, 0))

    def add(self, values: np.ndarray) -> None:
        super().add(values)
        self._values = np.hstack([self._values, values])

    def _each(self, figure: Callable[[np.ndarray, np.ndarray], Any], least: int) -> np.ndarray:
        found = np.full(len(self._values), np.nan)
        for index in np.flatnonzero(self.count >= least):
            known = np.flatnonzero(np.isfinite(self._values[index]))
            found[index] = figure(self._values[index, known], self._sizes[known])
        return found

    @property
    def mean(self) -> np.ndarray:
        return self._each(lambda values, sizes: np.average(values, weights=sizes), 1)

    @property
    def std_error(self) -> np.ndarray:
        return self._each(
            lambda e, sizes: std_error_of_folds(e[None], sizes[None], self._grouped), 2
        )


class Means:
    """One measure of some estimators. With ``folds``, the replications are a real data set's."""

    def __init__(self, count: int, folds: Mapping[str, Any] | None, paired: bool = True) -> None:
        def running(size: int) -> RunningMean:
            return FoldMean(size, folds) if folds else RunningMean(size)

        #: The two sides of each of the ``differences``.
        self.pairs = np.triu_indices(count if paired else 0, 1)
        self.scores, self.differences = running(count), running(len(self.pairs[0]))

    def add(self, scores: np.ndarray) -> None:
        """``(estimators, replications)``"""
        left, right = (scores[side] for side in self.pairs)
        with np.errstate(all="ignore"):
            self.scores.add(scores)
            if len(left):
                gaps = np.where(np.isinf(left) | np.isinf(right), UNSCORED, left - right)
                self.differences.add(gaps)
