"""A bandwidth for each predictor, of least leave-one-out squared error."""

from functools import partial

import numpy as np

from xsmooth.execution.arrays import compiled, constant, indices, to_host
from xsmooth.execution.blocks import in_row_blocks, padded, take_rows
from xsmooth.models.kernel.planes import Targets, errors_from_rows, errors_from_sums, rows_of
from xsmooth.models.kernel.summing import MOST_EXACT, Task, run
from xsmooth.numerics.descent import descend
from xsmooth.numerics.rows import take_in_rows, total
from xsmooth_backends import Array, backend_of, namespace

#: The error is scored at this many rows at most, so that the time grows as n.
MOST_SCORED = 2_000
#: In robust standard deviations. At the wide end a predictor enters linearly, or not at all.
NARROWEST, WIDEST = 1e-3, 100.0
#: The search starts from the best of these multiples of n^(-1 / (p + 4)), common to all predictors.
_STARTS = np.array([0.25, 0.7, 2.0])
#: A gain in the log error that is far below what chance moves it by.
_TOLERANCE = 1e-4


def choose(x: Array, y: Array, unit: np.ndarray | None, degree: int, exact: bool) -> np.ndarray:
    """``(sets, p)`` for standardised ``x (sets, n, p)`` and ``y (sets, n, 1)``.

    Rows of one ``unit (1 or sets, n)`` are left out together.
    """
    backend, (sets, n, p) = backend_of(x), x.shape
    units = constant(np.broadcast_to(np.arange(n) if unit is None else unit, (sets, n)), x)
    data = Targets(x, y, units[..., None])
    scored = data if n <= MOST_SCORED else _subsample(data, count=MOST_SCORED)
    m, tiled = scored.x.shape[1], not exact and n > MOST_EXACT
    # A lattice can leave out a row, but not a unit of several.
    alone = unit is None or bool(np.diff(np.sort(unit)).all())
    task = Task(errors_from_rows, partial(errors_from_sums, degree=degree), alone, gradient=True)

    def of_block(sets: np.ndarray, precision: np.ndarray) -> Array:
        (own, targets), on_device = take_rows((data, scored), sets), constant(precision[:, None], x)
        rows = rows_of(own.x, own.y, on_device, own.unit, degree=degree, summed=True)
        return backend.xp.sum(run(task, rows, targets, on_device, tiled), axis=1)

    def objective(rows: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        every = padded(np.arange(len(rows)), backend)
        precision, widths = np.exp(-2 * logs[every]), np.full(len(every), m * n)
        found = in_row_blocks(backend, widths, lambda s: of_block(rows[every[s]], precision[s]))
        found = to_host(found)[: len(rows)]
        error = found[:, :1] + 1e-14 * m  # Without noise, there is nothing to gain below rounding.
        return np.log(error[:, 0]), found[:, 1:] / error

    logs, every = np.log(_STARTS * n ** (-1 / (p + 4)))[::-1], np.arange(sets)
    errors = [objective(every, np.full((sets, p), each))[0] for each in logs]
    start = logs[np.argmin(np.round(errors, 6), axis=0), None] * np.ones(p)
    return np.exp(descend(objective, start, (np.log(NARROWEST), np.log(WIDEST)), _TOLERANCE)[0])


@compiled
def _subsample(data: Targets, *, count: int) -> Targets:
    """Rows that are spread over the data, whatever their order."""
    xp, (x, y, _) = namespace(data[0]), data
    order = xp.argsort(total(x)[..., 0] + 1e-6 * y[..., 0], axis=1)
    rows = take_in_rows(order, (2 * indices(count, x)[None, :] + 1) * x.shape[1] // (2 * count))

    def picked(table: Array) -> Array:
        return xp.stack([take_in_rows(each, rows) for each in xp.unstack(table, axis=2)], axis=2)

    return Targets(*map(picked, data))
