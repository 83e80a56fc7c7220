"""From a batch's scores on the device to a chunk's entries on the host."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import to_host_together
from xsmooth.own_code.estimate import OWN_CLOCK
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.batch import Batch
from xsmooth.studies.scoring.chunk import (
    FIT,
    PROBE,
    UNSCORED,
    BatchScores,
    Chunk,
    Entry,
    Key,
    Outcome,
    point_keys,
)


class Scored(NamedTuple):
    """One estimator on one batch."""

    #: Its values are the `PROBE`, if any.
    fit: Attempt
    #: By criterion. For `FIT`, the outcomes and the sums of errors.
    scores: dict[str, BatchScores]
    #: As `at_chosen_points` gives them.
    at_points: list[BatchScores]
    #: By criterion, for those that are times.
    machines: dict[str, str]


def unscored(key: Key, batch: Batch) -> Entry:
    empty = Entry(np.empty((3 if key.criterion == FIT else 1, 0)), np.empty((0, batch.study.grid)))
    entry = empty.with_unscored(batch.task.size)
    if key.criterion == FIT:
        entry.values[0] = np.nan  # It is not missing: it has no bandwidth.
    return entry


def entries_of(scored: dict[str, Scored], batch: Batch) -> Chunk:
    """One copy from the device serves them all."""
    arrays = [
        (fit[:3], [each[:2] for each in [*scores.values(), *at_points]])
        for fit, scores, at_points, _ in scored.values()
    ]
    chunk: Chunk = {}
    for name, on_host in zip(scored, to_host_together(arrays, batch.backend), strict=True):
        entries = _entries(scored[name], batch, *on_host)
        chunk |= {Key(name, criterion): entry for criterion, entry in entries}
    return chunk


def _entries(own: Scored, batch: Batch, fit: Any, pairs: list[Any]) -> Iterator[tuple[str, Entry]]:
    study, count = batch.study, batch.task.size
    no_sums, (probe, bandwidth, status) = np.empty((0, study.grid)), fit
    (outcomes, sums), *pairs = pairs
    failed = outcomes == Outcome.FAILED

    def finite(values: Any) -> np.ndarray:
        return np.where(np.isinf(values), np.nan, values)

    def kept(values: Any, lacking: Any = False) -> np.ndarray:
        """A failed fit fails by every criterion, whether or not it would have had a score."""
        return np.where(failed, np.nan, np.where(lacking, UNSCORED, values))[..., :count]

    extras = {name: each for name, each in own.fit.extras.items() if name != OWN_CLOCK}
    extras |= {} if probe is None else {PROBE: probe}
    first, *rest = (kept(finite(each)) for each in (np.float64(bandwidth), *extras.values()))
    table = np.vstack([first, np.stack(np.broadcast_arrays(outcomes, status))[:, :count], *rest])
    yield (
        FIT,
        Entry(table, no_sums if sums is None else np.array(sums), own.fit.message, "", [*extras]),
    )
    criteria = list(own.scores)[1:]
    for name, (values, sums) in zip(criteria, pairs, strict=False):
        found, machine = own.scores[name], own.machines.get(name, "")
        values = kept(UNSCORED if values is None else finite(values), found.lacking)
        yield (
            name,
            Entry(
                values[None], no_sums if sums is None else np.array(sums), found.message, machine
            ),
        )
    at = point_keys(study.at, study.level)
    groups = at[: len(at) // 3], at[len(at) // 3 :]
    for keys, found, (values, _) in zip(
        groups, own.at_points, pairs[len(criteria) :], strict=False
    ):
        rows = kept(
            np.full((len(keys), 1), UNSCORED) if values is None else values.T, found.lacking
        )
        yield from ((key, Entry(row[None], no_sums)) for key, row in zip(keys, rows, strict=True))
