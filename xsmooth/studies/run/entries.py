"""From a batch's scores on the device to a chunk's entries on the host."""

from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import to_host_together
from xsmooth.own_code.estimate import OWN_CLOCK
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.batch import Batch
from xsmooth.studies.scoring.chunk import (
    FIT,
    PROBE,
    BatchScores,
    Chunk,
    Entry,
    Key,
    Outcome,
    point_keys,
)
from xsmooth_backends import Array


class Scored(NamedTuple):
    """One estimator on one batch."""

    #: Its values are the `PROBE`, if any.
    fit: Attempt
    #: By criterion. For `FIT`, the outcomes and the sums of errors.
    scores: dict[str, BatchScores]
    #: As `at_chosen_points` gives them.
    at_points: tuple[Array | None, Array | None]
    #: By criterion, for those that are times.
    machines: dict[str, str]


def unscored(key: Key, batch: Batch) -> Entry:
    empty = Entry(np.empty((3 if key.criterion == FIT else 1, 0)), np.empty((0, batch.study.grid)))
    entry = empty.with_unscored(batch.task.size)
    if key.criterion == FIT:
        entry.values[0] = np.nan  # It is not missing: it has no bandwidth.
    return entry


def entries_of(scored: dict[str, Scored], batch: Batch) -> Chunk:
    """One copy from the device serves them all. Whatever has nothing to judge is left out."""
    arrays = [
        (fit[:3], [each[:2] for each in scores.values()], at_points)
        for fit, scores, at_points, _ in scored.values()
    ]
    chunk, study, count = {}, batch.study, batch.task.size
    no_sums, at = np.empty((0, study.grid)), point_keys(study.at, study.level)
    for (name, own), ((probe, bandwidth, status), pairs, at_points) in zip(
        scored.items(), to_host_together(arrays, batch.backend), strict=True
    ):
        failed = pairs[0][0] == Outcome.FAILED

        def kept(values: Any, failed: np.ndarray = failed) -> np.ndarray:
            return np.where(failed | np.isinf(values), np.nan, values)[:count]

        for (criterion, found), (values, sums) in zip(own.scores.items(), pairs, strict=True):
            sums, key = no_sums if sums is None else np.array(sums), Key(name, criterion)
            if criterion == FIT:
                extras = {key: each for key, each in own.fit.extras.items() if key != OWN_CLOCK}
                extras |= {} if probe is None else {PROBE: probe}
                usual = kept(np.float64(bandwidth)), *np.stack(np.broadcast_arrays(values, status))
                table = np.stack([row[:count] for row in (*usual, *map(kept, extras.values()))])
                chunk[key] = Entry(table, sums, own.fit.message, names=list(extras))
            elif values is not None:
                machine = own.machines.get(criterion, "")
                chunk[key] = Entry(kept(values)[None], sums, found.message, machine)
        for values, keys in zip(at_points, (at[: len(at) // 3], at[len(at) // 3 :]), strict=True):
            if values is not None:
                rows = np.where(failed, np.nan, values.T)[:, None, :count]
                chunk |= {
                    Key(name, e): Entry(row, no_sums) for e, row in zip(keys, rows, strict=True)
                }
    return chunk
