"""Minimising a score over the bandwidth, for every row at once."""

from collections.abc import Callable

import numpy as np

from xsmooth.execution.blocks import padded, spans
from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.condensing import FEW_POINTS
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, merge
from xsmooth.smoothing.local.bandwidth.schedule import descent_turns, scores_ahead
from xsmooth.status import Status

#: For those rows at those bandwidths: the scores, and whether variance now outweighs any bias.
Scorer = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
#: Blocks of rows are searched side by side, with room for this many elements a row.
_SEARCH_WIDTH = 128


def search_limits(data: PointSet) -> tuple[np.ndarray, np.ndarray]:
    """From a quarter of the typical gap, where a fit interpolates, to x's whole range."""
    largest = data.per_row(np.where(data.extent.width > 0, data.extent.width, 1.0))
    # Months and quarters differ a little in length, and the longer ones must not become gaps.
    widest, median = map(np.asarray, data.gaps[:2])
    typical = np.where(widest < 1.25 * median, widest, median)
    return np.maximum(typical / 4, 1e-12 * largest), largest


class Search:
    """The candidates that each row has tried. A row's path depends on its own scores alone."""

    def __init__(self, data: PointSet, score: Scorer) -> None:
        self._data, self._score = data, score
        self._smallest, self._largest = search_limits(data)
        self._candidates: list[np.ndarray] = []
        self._scores: list[np.ndarray] = []
        self.best = self._largest.copy()
        self.best_score = data.per_row(np.inf)

    def scores_at(self, bandwidths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Scorer` for ``(k, rows)`` bandwidths in one call; NaN and False where they are NaN."""
        scores, noisy = np.full(bandwidths.size, np.nan), np.zeros(bandwidths.size, bool)
        wanted = np.flatnonzero(~np.isnan(bandwidths))
        if wanted.size:
            if wanted.size < bandwidths.size:
                wanted = padded(wanted, self._data.backend, of=len(self.best))
            scores[wanted], noisy[wanted] = self._score(
                wanted % len(self.best), bandwidths.flat[wanted]
            )
        return scores.reshape(bandwidths.shape), noisy.reshape(bandwidths.shape)

    def _record(self, bandwidth: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Note a candidate, and say for which rows it is the best so far."""
        self._candidates.append(bandwidth)
        self._scores.append(scores)
        # The margin keeps rounding from choosing between equal scores.
        better = scores + 1e-9 * np.abs(scores) < self.best_score
        self.best = np.where(better, bandwidth, self.best)
        self.best_score = np.where(better, scores, self.best_score)
        return better

    def descend(self, ratio: float, active: np.ndarray | bool = True) -> None:
        """Try the largest bandwidth, then ever smaller ones while they can still win."""
        steps = np.arange(np.log(np.max(self._largest / self._smallest)) / np.log(ratio) + 1)
        ladder = np.maximum(self._largest / ratio ** steps[:, None], self._smallest)
        ladder[1:][ladder[1:] == ladder[:-1]] = np.nan
        active = np.full(len(self.best), active)
        for rungs in np.split(ladder, descent_turns(self._data, ratio, steps)):
            scored = self.scores_at(np.where(active, rungs, np.nan))
            for bandwidth, scores, noisy in zip(rungs, *scored, strict=True):
                better = self._record(*np.where(active, [bandwidth, scores], np.nan))
                active &= better | ~noisy

    def refinements(self, ratio: float, active: np.ndarray | bool = True) -> np.ndarray:
        """``(15, rows)``: all that `refine` could try, in rising order around the best."""
        nearby = self.best * ratio ** (np.arange(-7, 8)[:, None] / 8)
        nearby[7] = np.nan
        return np.where(
            active & (self._smallest < nearby) & (nearby < self._largest), nearby, np.nan
        )

    def refine(self, ratio: float, active: np.ndarray | bool = True) -> None:
        """Close in on the best candidate, to an eighth of the step that `descend` took."""
        nearby, rows = self.refinements(ratio, active), np.arange(len(self.best))
        known = self.scores_at(nearby)[0] if scores_ahead(self._data) else None
        best = np.full(len(rows), 7)
        for step in (4, 2, 1):
            pair = best + np.array([[step], [-step]])
            scored = self.scores_at(nearby[pair, rows])[0] if known is None else known[pair, rows]
            for place, scores in zip(pair, scored, strict=True):
                best = np.where(self._record(nearby[place, rows], scores), place, best)

    def choice(self) -> Bandwidths:
        candidates, scores = np.stack(self._candidates, axis=1), np.stack(self._scores, axis=1)
        order = np.argsort(candidates, axis=1)[:, : np.isfinite(candidates).sum(axis=1).max()]
        at_edge = (self.best == self._largest) | (self.best == self._smallest)
        status = np.where(
            np.isfinite(self.best_score), at_edge * Status.SEARCH_EDGE, Status.TOO_FEW_POINTS
        )
        ordered = (np.take_along_axis(each, order, axis=1) for each in (candidates, scores))
        return Bandwidths(self.best, status, *ordered)


def minimise(data: PointSet, score: Scorer, ratio: float = 2**0.5) -> Bandwidths:
    search = Search(data, score)
    search.descend(ratio)
    search.refine(ratio)
    return search.choice()


def search_in_blocks(data: PointSet, rule: Callable[[PointSet], Bandwidths]) -> Bandwidths:
    """``rule`` on blocks of rows, on all cores."""
    backend = data.backend
    # How finely a large sample is condensed must depend on that sample alone.
    step = backend.block_size // max(_SEARCH_WIDTH, data.size) if data.size <= FEW_POINTS else 1
    blocks = [np.arange(span.start, span.stop) for span in spans(data.rows, step)]
    if len(blocks) == 1:
        return rule(data)
    blocks = [padded(rows, backend) for rows in blocks]
    return merge(data.rows, blocks, backend.map(lambda rows: rule(data.take(rows)), blocks))
