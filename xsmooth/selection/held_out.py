"""Each observation's prediction from a fit that did not see it."""

from typing import NamedTuple

import numpy as np

from xsmooth.api.predictors import Dataset
from xsmooth.errors import InputError
from xsmooth.numerics.arrays import compiled, namespace, spans, to_host
from xsmooth.selection.family import Family
from xsmooth_backends import Array


class HeldOut(NamedTuple):
    #: ``(sets, c, repeats, n, columns)``, on the host.
    predictions: np.ndarray
    #: ``(sets, c)``: how many were beyond the method's reach, over all repeats.
    beyond_reach: np.ndarray


def check_refits(family: Family, count: int, n: int) -> None:
    if count > (most := family.most_folds(n)):
        raise InputError(
            f"{next(iter(family.columns))!r} would be fitted {count:,} times. The largest number "
            f"of folds that would do is {most:,}; 10 is usually enough."
        )


def held_out(family: Family, data: Dataset, folds: np.ndarray) -> HeldOut:
    """Predictions for ``folds (repeats, n)``. Folds of one size are fitted as one batch."""
    backend = data.place.backend
    sets, columns, n = data.responses.shape
    sizes = np.bincount(folds[0])
    if sizes.size == n and family.has_closed_form:
        closed = to_host(family.leave_one_out(data.predictors, data.responses))
        predictions = np.array(closed[:, :, None])
        pending = folds[0, np.isnan(closed).any(axis=(0, 1, 3))]
        check_refits(family, pending.size, n)
    else:
        predictions = np.empty((sets, columns, len(folds), n, max(family.columns.values()) + 1))
        pending = np.arange(sizes.size)
    beyond_reach = np.zeros((sets, columns), dtype=np.int64)
    per_fold = sets * n * max(data.p, columns * max(data.classes, 1))

    for size in np.unique(sizes[pending]):
        alike = pending[sizes[pending] == size]
        repeat, fold = np.repeat(np.arange(len(folds)), alike.size), np.tile(alike, len(folds))
        for span in spans(fold.size, 16 * backend.block_size // per_fold):
            held = folds[repeat[span]] == fold[span, None]
            test, train = (np.nonzero(each)[1].reshape(len(held), -1) for each in (held, ~held))
            rows = map(backend.to_device, (train, test))
            values, beyond = family.predict(*_split(data.predictors, data.responses, *rows))
            values = to_host(values).reshape(sets, len(held), columns, size, -1)
            predictions[:, :, repeat[span, None], test] = values.swapaxes(1, 2)
            if beyond is not None:
                beyond_reach += to_host(beyond).reshape(values.shape).sum(axis=(1, 3, 4))
    return HeldOut(predictions, beyond_reach)


@compiled
def _split(
    predictors: Array, responses: Array, train: Array, test: Array
) -> tuple[Array, Array, Array]:
    """One data set for each of the ``(folds, rows)`` of each data set."""
    xp = namespace(predictors)

    def take(table: Array, rows: Array) -> Array:
        taken = xp.take(table, xp.reshape(rows, (-1,)), axis=1)
        return xp.reshape(taken, (-1, rows.shape[1], table.shape[2]))

    return take(predictors, train), take(responses.mT, train).mT, take(predictors, test)
