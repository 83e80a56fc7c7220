"""Minimising a score over the bandwidth, for every row at once."""

from collections.abc import Callable

import numpy as np

from xsmooth.bandwidth.choice import Choice
from xsmooth.numerics.batches import padded
from xsmooth.smoothers.sample import Sample
from xsmooth.smoothers.spacing import describe_gaps
from xsmooth.smoothers.status import Status

#: For those rows at those bandwidths: the scores, and whether variance now outweighs any bias.
Score = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def search_limits(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """From a quarter of the typical gap, where a fit interpolates, to x's whole range."""
    largest = sample.per_row(np.where(sample.extent.width > 0, sample.extent.width, 1.0))
    return np.maximum(describe_gaps(sample).median / 4, 1e-12 * largest), largest


class Search:
    """The candidates that each row has tried. A row's path depends on its own scores alone."""

    def __init__(self, sample: Sample, score: Score) -> None:
        self._score, self._backend = score, sample.backend
        self._smallest, self._largest = search_limits(sample)
        self._candidates: list[np.ndarray] = []
        self._scores: list[np.ndarray] = []
        self.best = self._largest.copy()
        self.best_score = sample.per_row(np.inf)

    def scores_at(self, bandwidth: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Score` for the ``active`` rows; NaN and False for the rest."""
        scores, noisy = np.full(len(active), np.nan), np.zeros(len(active), bool)
        if active.any():
            rows = np.flatnonzero(active)
            rows = rows if active.all() else padded(rows, self._backend)
            scores[rows], noisy[rows] = self._score(rows, bandwidth[rows])
        return scores, noisy

    def _try(self, bandwidth: np.ndarray, active: np.ndarray) -> np.ndarray:
        """Score a candidate, and say for which rows a smaller one is hopeless."""
        scores, noisy = self.scores_at(bandwidth, active)
        self._candidates.append(np.where(active, bandwidth, np.nan))
        self._scores.append(scores)
        # The margin keeps rounding from choosing between equal scores.
        better = scores + 1e-9 * np.abs(scores) < self.best_score
        self.best = np.where(better, bandwidth, self.best)
        self.best_score = np.where(better, scores, self.best_score)
        return noisy & ~better

    def descend(self, ratio: float) -> None:
        """Try the largest bandwidth, then ever smaller ones while they can still win."""
        bandwidth, active = self._largest, np.ones(len(self.best), bool)
        while active.any():
            active &= ~self._try(bandwidth, active) & (bandwidth > self._smallest)
            bandwidth = np.maximum(bandwidth / ratio, self._smallest)

    def refine(self, ratio: float, active: np.ndarray | bool = True) -> None:
        """Close in on the best candidate, to an eighth of the step that `descend` took."""
        for halvings in (1, 2, 3):
            factor = ratio ** (0.5**halvings)
            for bandwidth in (self.best * factor, self.best / factor):
                inside = (self._smallest < bandwidth) & (bandwidth < self._largest)
                self._try(bandwidth, active & inside)

    def choice(self) -> Choice:
        candidates, scores = np.stack(self._candidates, axis=1), np.stack(self._scores, axis=1)
        order = np.argsort(candidates, axis=1)[:, : np.isfinite(candidates).sum(axis=1).max()]
        at_edge = (self.best == self._largest) | (self.best == self._smallest)
        status = np.where(
            np.isfinite(self.best_score), at_edge * Status.SEARCH_EDGE, Status.TOO_FEW_POINTS
        )
        ordered = (np.take_along_axis(each, order, axis=1) for each in (candidates, scores))
        return Choice(self.best, status, *ordered)


def minimise(sample: Sample, score: Score, ratio: float = 2**0.5) -> Choice:
    search = Search(sample, score)
    search.descend(ratio)
    search.refine(ratio)
    return search.choice()
