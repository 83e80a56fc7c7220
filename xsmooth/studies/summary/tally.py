"""A scenario's chunks added up, so that memory does not grow with the replications."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError, from_power_sums
from xsmooth.status import Status
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.scoring.chunk import FIT, UNSCORED, Chunk, Entry, Key, Outcome, point_keys
from xsmooth.studies.summary.means import Means

#: Bandwidths are kept, for their quantiles, from this many replications.
KEPT_BANDWIDTHS = 10_000
QUANTILES = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95}
# A curve out of reach is already counted, as extended or failed.
FLAGS = [flag for flag in Status if flag is not Status.OUT_OF_REACH]


def scores_in(
    chunk: Chunk, estimators: Sequence[str], name: str, size: int, extra: bool = False
) -> np.ndarray:
    """``(estimators, size)``, by a criterion or an ``extra`` such as the bandwidth."""
    table = np.full((len(estimators), size), UNSCORED)
    for row, estimator in zip(table, estimators, strict=True):
        if entry := chunk.get(Key(estimator, FIT if extra else name)):
            row[:] = entry.extra(name) if extra else entry.values[0]
    return table


class Tally:
    def __init__(self, record: Mapping[str, Any], scenario: Scenario) -> None:
        study = record["study"]
        self._estimators, self._criteria = list(study["estimators"]), list(study["criteria"])
        self._columns = [FIT, *self._criteria, *point_keys(study["at"], study.get("level", 0))]
        self._grid, count = study["grid"], len(self._estimators)
        #: A real data set's: their sizes, and whether they hold groups.
        self.folds = record["folds"][scenario.data] if scenario.data else None
        #: The replications planned, those seen, and those of them that have every entry.
        self.planned = len(self.folds["sizes"]) if self.folds else record["replications"]
        self.replications = self.complete = 0
        #: Of each criterion, the bandwidth and the extras met so far. Only criteria are paired.
        self.means = {name: Means(count, self.folds) for name in self._criteria}
        self.means["bandwidth"] = Means(count, self.folds, paired=False)
        #: For each estimator: the replications that it was given, failed in, and was held level in.
        self.fitted, self.failed, self.extended = np.zeros((3, count), np.int64)
        #: ``(estimators, FLAGS)``: the replications with each flag.
        self.flagged = np.zeros((count, len(FLAGS)), np.int64)
        self.bandwidths = np.empty((count, 0))
        #: For each estimator that failed, the first replication in which it did, and why.
        self.first_failures: dict[int, tuple[int, str]] = {}
        #: For each estimator and machine, the replications that were timed there.
        self.machines: Counter[tuple[str, str]] = Counter()
        self._sums: dict[Key, np.ndarray] = {}

    def add(self, chunk: Chunk, size: int) -> None:
        fits = [chunk[key] for name in self._estimators if (key := Key(name, FIT)) in chunk]
        for name in (name for fit in fits for name in fit.names):
            if name.isprintable() and name not in self.means:
                self.means[name] = Means(len(self._estimators), self.folds, paired=False)
                self.means[name].add(np.full((len(self._estimators), self.replications), np.nan))
        tables = {
            name: scores_in(chunk, self._estimators, name, size, name not in self._criteria)
            for name in self.means
        }
        for name, table in tables.items():
            self.means[name].add(table)
        if room := KEPT_BANDWIDTHS - self.bandwidths.shape[1]:
            chosen = np.nan_to_num(tables["bandwidth"][:, :room], nan=np.nan, posinf=np.nan)
            self.bandwidths = np.hstack([self.bandwidths, chosen])
        present, missing = 0, np.sum([np.isnan(tables[e]) for e in self._criteria], axis=0) > 0
        for index, name in enumerate(self._estimators):
            entries = {key: chunk[key] for e in self._columns if (key := Key(name, e)) in chunk}
            present += len(entries)
            for key, entry in entries.items():
                self._add_entry(index, key, entry)
            if missing[index].any():
                reasons = (each.message for each in entries.values() if each.message)
                reason = next(reasons, "The curve or a score was not finite.")
                first = self.replications + int(missing[index].argmax())
                self.first_failures.setdefault(index, (first, reason))
        self.replications += size
        if present == len(self._estimators) * len(self._columns):
            self.complete += int(np.sum(np.all(tables["bandwidth"] != UNSCORED, axis=0)))

    def _add_entry(self, index: int, key: Key, entry: Entry) -> None:
        if entry.sums.size:
            self._sums[key] = self._sums.get(key, 0) + entry.sums
        if entry.machine:
            self.machines[key.estimator, entry.machine] += int(np.sum(entry.values != UNSCORED))
        if key.criterion == FIT:
            outcomes, statuses = entry.values[1:3].astype(np.int64)
            self.fitted[index] += np.count_nonzero(entry.values[0] != UNSCORED)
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
        nothing = np.full((rows, self._grid), np.nan)
        return np.stack(
            [self._sums.get(Key(each, criterion), nothing) for each in self._estimators]
        )

    @property
    def curves(self) -> PointwiseError:
        with np.errstate(all="ignore"):
            return from_power_sums(self._summed(FIT, 4), (self.fitted - self.failed)[:, None])

    def pointwise(self, criterion: str, of_shares: bool) -> tuple[np.ndarray, np.ndarray]:
        """``(estimators, grid)``: the coverage or length at each point, and its standard error."""
        count, total, squares = self._summed(criterion, 3).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            variance = (total if of_shares else squares) / count - (total / count) ** 2
            return total / count, np.sqrt(np.maximum(variance, 0) / (count - 1))
