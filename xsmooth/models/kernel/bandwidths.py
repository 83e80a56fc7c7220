"""A bandwidth for each predictor, of least leave-one-out squared error."""

from functools import reduce

import numpy as np

from xsmooth.execution.arrays import compiled, constant, indices, to_host
from xsmooth.execution.blocks import add_trees, in_row_blocks, padded, spans, take_rows
from xsmooth.models.kernel.planes import design_of, held_out_error
from xsmooth.numerics.descent import descend
from xsmooth.numerics.rows import take_in_rows, total
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import map_leaves

#: The error is scored at this many rows at most, so that the time grows as n.
MOST_SCORED = 2_000
#: In robust standard deviations. At the wide end a predictor enters linearly, or not at all.
NARROWEST, WIDEST = 1e-3, 100.0
#: The search starts from the best of these multiples of n^(-1 / (p + 4)), common to all predictors.
_STARTS = np.array([0.25, 0.7, 2.0])
#: A gain in the log error that is far below what chance moves it by.
_TOLERANCE = 1e-4


def choose(x: Array, y: Array, unit: np.ndarray | None, degree: int) -> np.ndarray:
    """``(sets, p)`` for standardised ``x (sets, n, p)`` and ``y (sets, n, 1)``.

    Rows of one ``unit (1 or sets, n)`` are left out together.
    """
    backend, (sets, n, p) = backend_of(x), x.shape
    units = constant(np.broadcast_to(np.arange(n) if unit is None else unit, (sets, n)), x)
    data = x, y, units[..., None]
    scored = data if n <= MOST_SCORED else _subsample(data, count=MOST_SCORED)
    m = scored[0].shape[1]

    def of_block(rows: np.ndarray, precision: np.ndarray) -> Array:
        (own_x, own_y, own_units), targets = take_rows((data, scored), rows)
        design, on_device = design_of(own_x, degree=degree), constant(precision[:, None, :], x)

        def of_targets(span: slice) -> Array:
            some = map_leaves(lambda each: each[:, span, :], targets)
            return held_out_error(design, own_y, own_units, some, on_device)

        step = max(backend.block_size // (len(rows) * n), 8)
        return reduce(add_trees, backend.map(of_targets, spans(m, step)))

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
def _subsample(data: tuple[Array, Array, Array], *, count: int) -> tuple[Array, ...]:
    """Rows that are spread over the data, whatever their order."""
    xp, (x, y, _) = namespace(data[0]), data
    order = xp.argsort(total(x)[..., 0] + 1e-6 * y[..., 0], axis=1)
    rows = take_in_rows(order, (2 * indices(count, x)[None, :] + 1) * x.shape[1] // (2 * count))
    return tuple(
        xp.stack([take_in_rows(column, rows) for column in xp.unstack(each, axis=2)], axis=2)
        for each in data
    )
