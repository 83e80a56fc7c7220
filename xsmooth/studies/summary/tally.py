"""Running means and standard errors, so that memory does not grow with the replications."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError, from_power_sums
from xsmooth.status import Status
from xsmooth.studies.scoring.chunk import FIT, UNSCORED, Chunk, Entry, Key, Outcome, keys_of

#: Bandwidths are kept, for their quantiles, from this many replications.
KEPT_BANDWIDTHS = 10_000
QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}
# A curve out of reach is already counted, as extended or failed.
FLAGS = [flag for flag in Status if flag is not Status.OUT_OF_REACH]


class RunningMean:
    """The mean and spread along the last axis of what is added, NaN and `UNSCORED` left out."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        #: How many values were scored, and how many of those were not NaN.
        self.tried, self.count = np.zeros((2, *shape), np.int64)
        self._mean, self._squares = np.zeros(shape), np.zeros(shape)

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
        self.tried += tried
        self.count += count

    @property
    def mean(self) -> np.ndarray:
        return np.where(self.count > 0, self._mean, np.nan)

    @property
    def std_error(self) -> np.ndarray:
        return np.sqrt(
            self._squares / np.where(self.count > 1, self.count * (self.count - 1), np.nan)
        )


def score_table(
    chunk: Chunk, estimators: Sequence[str], criteria: Sequence[str], size: int
) -> np.ndarray:
    """``(estimators, criteria, size)``. For `FIT` it has the bandwidths."""
    table = np.full((len(estimators), len(criteria), size), UNSCORED)
    for row, column in np.ndindex(table.shape[:2]):
        if entry := chunk.get(Key(estimators[row], criteria[column])):
            table[row, column] = entry.values[0]
    return table


class Tally:
    """One scenario's chunks, added up. The last of the ``scores`` is the bandwidth."""

    def __init__(self, estimators: Sequence[str], criteria: Sequence[str], grid: int) -> None:
        self._estimators, self._columns, count = estimators, [*criteria, FIT], len(estimators)
        #: The replications seen, and those of them that have every entry.
        self.replications = self.complete = 0
        self.pairs = np.triu_indices(count, 1)
        self.scores = RunningMean((count, len(criteria) + 1))
        self.differences = RunningMean((len(self.pairs[0]), len(criteria)))
        self.failed, self.extended = np.zeros((2, count), np.int64)
        #: ``(estimators, FLAGS)``: the replications with each flag.
        self.flagged = np.zeros((count, len(FLAGS)), np.int64)
        self.bandwidths = np.empty((count, 0))
        #: For each estimator that failed, the first replication in which it did, and why.
        self.first_failures: dict[int, tuple[int, str]] = {}
        #: For each estimator and machine, the replications that were timed there.
        self.machines: Counter[tuple[str, str]] = Counter()
        self._grid = grid
        self._sums: dict[Key, np.ndarray] = {}

    def add(self, chunk: Chunk, size: int) -> None:
        table = score_table(chunk, self._estimators, self._columns, size)
        left, right = (table[side, :-1] for side in self.pairs)
        with np.errstate(all="ignore"):
            self.scores.add(table)
            self.differences.add(np.where(np.isinf(left) | np.isinf(right), UNSCORED, left - right))
        if room := KEPT_BANDWIDTHS - self.bandwidths.shape[1]:
            chosen = np.nan_to_num(table[:, -1, :room], nan=np.nan, posinf=np.nan)
            self.bandwidths = np.hstack([self.bandwidths, chosen])
        present = 0
        for index, name in enumerate(self._estimators):
            keys = keys_of([name], self._columns[:-1])
            entries = {key: chunk[key] for key in keys if key in chunk}
            present += len(entries)
            for key, entry in entries.items():
                self._add_entry(index, key, entry)
            if (missing := np.isnan(table[index, :-1]).any(axis=0)).any():
                reasons = (each.message for each in entries.values() if each.message)
                reason = next(reasons, "The curve or a score was not finite.")
                first = self.replications + int(missing.argmax())
                self.first_failures.setdefault(index, (first, reason))
        self.replications += size
        if present == len(self._estimators) * len(self._columns):
            self.complete += int(np.sum(np.all(table[:, -1] != UNSCORED, axis=0)))

    def _add_entry(self, index: int, key: Key, entry: Entry) -> None:
        if entry.sums.size:
            self._sums[key] = self._sums.get(key, 0) + entry.sums
        if entry.machine:
            self.machines[key.estimator, entry.machine] += int(np.sum(entry.values != UNSCORED))
        if key.criterion == FIT:
            outcomes, statuses = entry.values[1:].astype(np.int64)
            self.failed[index] += np.count_nonzero(outcomes == Outcome.FAILED)
            self.extended[index] += np.count_nonzero(outcomes == Outcome.EXTENDED)
            self.flagged[index] += [np.count_nonzero(statuses & flag.value) for flag in FLAGS]

    def bandwidth_quantiles(self) -> dict[int, np.ndarray]:
        """The `QUANTILES` for each estimator that has a bandwidth."""
        return {
            index: np.nanquantile(chosen, list(QUANTILES.values()))
            for index, chosen in enumerate(self.bandwidths)
            if not np.isnan(chosen).all()
        }

    def _summed(self, criterion: str, rows: int) -> np.ndarray:
        nothing = np.zeros((rows, self._grid))
        return np.stack(
            [self._sums.get(Key(each, criterion), nothing) for each in self._estimators]
        )

    @property
    def curves(self) -> PointwiseError:
        counts = self.scores.tried[:, -1] - self.failed
        with np.errstate(all="ignore"):
            return from_power_sums(self._summed(FIT, 4), counts[:, None])

    def pointwise(self, criterion: str) -> np.ndarray:
        """``(estimators, grid)``: the coverage or length at each point."""
        sums = self._summed(criterion, 2)
        with np.errstate(all="ignore"):
            return sums[:, 1] / sums[:, 0]
