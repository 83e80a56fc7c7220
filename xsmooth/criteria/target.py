"""A true curve, and the scores of estimates against it."""

from functools import cached_property

import numpy as np

from xsmooth.criteria import envelope, norms
from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.execution.blocks import spans
from xsmooth_backends import Array, backend_of, namespace


@compiled
def extent(values: Array) -> tuple[Array, Array]:
    """Each row's least value and range, as ``(rows, 1)``."""
    xp = namespace(values)
    least = xp.min(values, axis=1, keepdims=True)
    return least, xp.max(values, axis=1, keepdims=True) - least


@compiled
def rescale(values: Array, frame: tuple[Array, Array]) -> Array:
    return (values - frame[0]) / frame[1]


def check_not_flat(name: str, truth: Array, remedy: str) -> None:
    least, height = map(to_host, extent(truth))
    if np.any(height <= 1e-14 * np.abs(least)):
        raise InputError(
            f"{name} is flat, and the visual error divides y by the true curve's range. {remedy}"
        )


@compiled
def _by_envelope(
    estimate: Array,
    truth: Array,
    scales: tuple[Array, Array],
    columns: Array,
    tables: envelope.Tables,
    *,
    steps: int,
    norm: float,
) -> Array:
    height, weights = scales
    # Column by column, each part of the tables is fetched once.
    gaps = ((estimate - truth) / height).T
    squares = envelope.squared_distances(gaps, columns[:, None], tables, steps=steps)
    return (
        weights[0, :] @ squares if norm == 2 else norms.of_distances(squares.T, weights, norm=norm)
    )


class Target:
    """``truth`` on ``grid``, both ``(1 or rows, m)``. Estimates are finite and ``(rows, m)``.

    ``skip`` nodes at each end are left out of every score, and the rest stand for the whole
    interval. ``reused`` says that enough curves will be scored to repay the look-up tables.
    """

    def __init__(self, grid: Array, truth: Array, *, skip: int = 0, reused: bool = False) -> None:
        self.grid, self.truth, self.reused = grid, truth, reused
        self.backend = backend_of(truth)
        self.size = grid.shape[1]
        self.weights = norms.spacing(grid)
        if skip:
            kept = np.pad(np.ones(self.size - 2 * skip), skip)
            self.weights = self.weights * constant(kept * (self.size - 1) / (kept.sum() - 1), grid)
        across, self.frame = extent(grid), extent(truth)
        #: The graph, and the weights, in the frame where the graph fills the unit square.
        self.graph = rescale(grid, across), rescale(truth, self.frame)
        self.unit_weights = self.weights / across[1]

    @cached_property
    def envelope(self) -> envelope.Envelope:
        x, y = (to_host(each)[0] for each in self.graph)
        return envelope.Envelope(x, y, self.backend)

    def ise(self, estimate: Array) -> Array:
        return norms.squared_error(estimate, self.truth, self.weights)

    def l1(self, estimate: Array) -> Array:
        return norms.absolute_error(estimate, self.truth, self.weights)

    def sup(self, estimate: Array) -> Array:
        return norms.largest_error(estimate, self.truth, self.weights)

    @property
    def has_tables(self) -> bool:
        return self.reused and self.size <= envelope.MOST_POINTS

    def tabulated_visual_error(self, estimate: Array, norm: float) -> Array:
        """The one-sided visual error to the truth's points, if it `has_tables`; for 2, squared."""
        lookup, scales = self.envelope, (self.frame[1], self.unit_weights)
        steps = int(lookup.steps().max())

        def score(some: Array) -> Array:
            return _by_envelope(
                some, self.truth, scales, lookup.columns, lookup.tables, steps=steps, norm=norm
            )

        blocks = spans(estimate.shape[0], self.backend.block_size // self.size)
        if len(blocks) == 1:
            return score(estimate)
        return self.backend.xp.concat(
            self.backend.map(lambda rows: score(estimate[rows, :]), blocks)
        )
