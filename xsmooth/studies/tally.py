"""Running means and standard errors, so that memory does not grow with the replications."""

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError, from_power_sums
from xsmooth.status import Status
from xsmooth.studies.chunk import Chunk, Outcome

#: Bandwidths are kept, for their quantiles, from this many replications.
KEPT_BANDWIDTHS = 10_000
QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}
# A curve out of reach is already counted, as extended or failed.
FLAGS = [flag for flag in Status if flag is not Status.OUT_OF_REACH]


class RunningMean:
    """The count, mean and spread along the last axis of what is added, NaN left out."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.count = np.zeros(shape, np.int64)
        self._mean, self._squares = np.zeros(shape), np.zeros(shape)

    def add(self, values: np.ndarray) -> None:
        count = np.sum(~np.isnan(values), axis=-1)
        mean = np.nansum(values, axis=-1) / np.maximum(count, 1)
        share, shift = count / np.maximum(self.count + count, 1), mean - self._mean
        self._squares += np.nansum((values - mean[..., None]) ** 2, axis=-1)
        self._squares += shift**2 * share * self.count
        self._mean += shift * share
        self.count += count

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.count > 0, self._mean, np.nan)

    @property
    def std_error(self) -> np.ndarray:
        return np.sqrt(
            self._squares / np.where(self.count > 1, self.count * (self.count - 1), np.nan)
        )


class Tally:
    """One scenario's chunks, added up."""

    def __init__(self, estimators: int, criteria: int, grid: int) -> None:
        self.replications = 0
        self.pairs = np.triu_indices(estimators, 1)
        self.scores = RunningMean((estimators, criteria + 1))
        self.differences = RunningMean((len(self.pairs[0]), criteria))
        self.failed, self.extended = np.zeros((2, estimators), np.int64)
        #: ``(estimators, FLAGS)``: the replications with each flag.
        self.flagged = np.zeros((estimators, len(FLAGS)), np.int64)
        self.bandwidths = np.empty((estimators, 0))
        #: For each estimator that failed, the first replication in which it did, and why.
        self.first_failures: dict[int, tuple[int, str]] = {}
        self._sums = np.zeros((estimators, 4, grid))

    def add(self, chunk: Chunk) -> None:
        scores = chunk.scores[:, :-1]
        with np.errstate(all="ignore"):
            self.scores.add(chunk.scores)
            self.differences.add(scores[self.pairs[0]] - scores[self.pairs[1]])
        self.failed += np.sum(chunk.outcomes == Outcome.FAILED, axis=1)
        self.extended += np.sum(chunk.outcomes == Outcome.EXTENDED, axis=1)
        self.flagged += np.count_nonzero(chunk.statuses[..., None] & np.array(FLAGS), axis=1)
        self._sums += chunk.sums
        if room := KEPT_BANDWIDTHS - self.bandwidths.shape[1]:
            self.bandwidths = np.hstack([self.bandwidths, chunk.scores[:, -1, :room]])
        missing = np.isnan(scores).any(axis=1)
        for estimator in np.flatnonzero(missing.any(axis=1)).tolist():
            first = self.replications + int(missing[estimator].argmax())
            reason = str(chunk.messages[estimator]) or "The curve or a score was not finite."
            self.first_failures.setdefault(estimator, (first, reason))
        self.replications += chunk.outcomes.shape[1]

    def bandwidth_quantiles(self) -> dict[int, np.ndarray]:
        """The `QUANTILES` for each estimator that has a bandwidth."""
        return {
            index: np.nanquantile(chosen, list(QUANTILES.values()))
            for index, chosen in enumerate(self.bandwidths)
            if not np.isnan(chosen).all()
        }

    @property
    def curves(self) -> PointwiseError:
        with np.errstate(all="ignore"):
            return from_power_sums(self._sums, (self.replications - self.failed)[:, None])
