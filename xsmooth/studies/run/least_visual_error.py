"""Each sample's candidate of least visual error, from the candidates' weights.

The products go a few grid columns at a time. Each column's look-up table then stays in the cache
while every curve passes through it.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from xsmooth.criteria import envelope
from xsmooth.criteria.target import Target, rescale
from xsmooth.execution.arrays import compiled, indices, to_host
from xsmooth.execution.blocks import join_rows, spans
from xsmooth_backends import Array, namespace

_LEAST_ROWS = 256
#: The candidates and the share of the grid in one step of `Racing`. Smaller steps skip more work,
#: and cost more calls.
_GROUP, _STAGES = 5, 8
#: Beyond a kernel's reach, an FFT leaves weights below this.
_ROUNDING = 1e-15


@compiled
def _responses(y: Array, frame: tuple[Array, Array]) -> Array:
    xp = namespace(y)
    responses = xp.matrix_transpose(rescale(y, frame))
    return xp.concat([responses, xp.ones_like(responses[:1, :])])


@compiled
def _score_columns(
    responses: Array,
    total: Array | None,
    block: tuple[Array, ...],
    tables: envelope.Tables,
    *,
    steps: int,
) -> tuple[Array, Array]:
    """Add a few grid columns to the ``(candidates * rows,)`` squared visual errors."""
    matrix, columns, weights = block
    gaps = namespace(responses).reshape(matrix @ responses, (columns.shape[0], -1))
    errors = weights @ envelope.squared_distances(gaps, columns, tables, steps=steps)
    return gaps, errors if total is None else total + errors


@compiled
def _choose(
    total: Array, gaps: list[Array], truth: Array, height: Array, labels: tuple[Array, ...]
) -> tuple[Array, ...]:
    """The best curves, followed by their entries in the candidates' ``labels``."""
    xp, by_candidate = namespace(total), namespace(total).reshape(total, (labels[0].shape[0], -1))
    best, rows = xp.argmin(by_candidate, axis=0), by_candidate.shape[1]
    places = best * rows + indices(rows, total)
    chosen = xp.concat([xp.take(each, places, axis=1) for each in gaps], axis=0)
    curves = truth + height * xp.matrix_transpose(chosen[: truth.shape[1], :])
    return curves, *(xp.take(each, best) for each in labels)


class VisualSearch(ABC):
    """For one true curve. ``weights`` is ``(candidates, m, n)``, and ``labels`` name them."""

    def __init__(self, target: Target, weights: np.ndarray, labels: tuple[np.ndarray, ...]) -> None:
        self._target, self._weights, self._lookup = target, weights, target.envelope
        self._labels = tuple(map(target.backend.to_device, labels))
        self._truth, self._shares = (to_host(e)[0] for e in (target.graph[1], target.unit_weights))

    def _to_gaps(self, columns: np.ndarray, candidates: slice) -> np.ndarray:
        """A last weight, on a response of 1, takes the truth away within the product."""
        weights = self._weights[candidates, columns].swapaxes(0, 1)
        truth = np.broadcast_to(self._truth[columns, None, None], (*weights.shape[:2], 1))
        return np.concatenate([weights, -truth], axis=2).reshape(-1, weights.shape[2] + 1)

    @abstractmethod
    def best(self, y: Array) -> tuple[Array, ...]:
        """The best curves, followed by their entries in the labels."""


class Exhaustive(VisualSearch):
    """Every candidate at every column, in blocks of one shape, and with no copy to the host."""

    def __init__(self, target: Target, weights: np.ndarray, labels: tuple[np.ndarray, ...]) -> None:
        super().__init__(target, weights, labels)
        backend, (count, size, _) = target.backend, weights.shape
        self._rows = max(_LEAST_ROWS, backend.block_size // (size * count) // 256 * 256)
        width = min(max(backend.block_size // (count * self._rows), 1), size)
        # The last block is filled up with columns of no weight.
        padding = -size % width
        columns = np.pad(np.arange(size), (0, padding), mode="edge").reshape(-1, width)
        shares = np.pad(self._shares, (0, padding)).reshape(-1, width)
        self._blocks = [
            tuple(map(backend.to_device, (self._to_gaps(at, slice(None)), at[:, None], share)))
            for at, share in zip(columns, shares, strict=True)
        ]
        self._steps = self._lookup.steps()[columns].max(axis=1).tolist()

    def best(self, y: Array) -> tuple[Array, ...]:
        backend, target, count = self._target.backend, self._target, y.shape[0]
        responses = _responses(y, target.frame)

        def best_of(rows: slice) -> tuple[Array, ...]:
            some = responses if rows.stop - rows.start == count else responses[:, rows]
            total, gaps = None, []
            if backend.compiles:  # None would cost a compilation of its own.
                total = backend.to_device(np.zeros(self._labels[0].shape[0] * some.shape[1]))
            for block, steps in zip(self._blocks, self._steps, strict=True):
                gap, total = _score_columns(some, total, block, self._lookup.tables, steps=steps)
                gaps.append(gap)
            return _choose(total, gaps, target.truth, target.frame[1], self._labels)

        blocks = spans(count, self._rows)
        rows = [np.arange(each.start, each.stop) for each in blocks]
        return join_rows(rows, backend.map(best_of, blocks))


class _Stage(NamedTuple):
    """Some columns of some candidates, with only the responses that they weigh."""

    used: np.ndarray
    block: tuple[Array, ...]
    columns: np.ndarray


class Racing(VisualSearch):
    """The same choice in half the work, where shapes may vary. An error only grows from column to
    column, so a sample leaves a group of candidates once they have all passed its best so far."""

    def __init__(self, target: Target, weights: np.ndarray, labels: tuple[np.ndarray, ...]) -> None:
        super().__init__(target, weights, labels)
        count, size, _ = weights.shape
        # The best is seldom an extreme candidate, and errors are largest near the ends.
        groups = sorted(spans(count, _GROUP), key=lambda each: abs(each.start + each.stop - count))
        parts = np.array_split(np.arange(size), min(_STAGES, size))
        parts.sort(key=lambda each: -abs(each.mean() - size / 2))
        self._groups = [(each, [self._stage(at, each) for at in parts]) for each in groups]
        self._gain = np.abs(weights).sum(axis=2).max()

    def _stage(self, columns: np.ndarray, candidates: slice) -> _Stage:
        matrix = self._to_gaps(columns, candidates)
        used = np.flatnonzero(np.abs(matrix).max(axis=0) > _ROUNDING)
        block = matrix.take(used, axis=1), columns[:, None], self._shares[columns]
        return _Stage(used, tuple(map(self._target.backend.to_device, block)), columns)

    def _winners(self, responses: np.ndarray) -> np.ndarray:
        to_device, tables = self._target.backend.to_device, self._lookup.tables
        needed = self._lookup.steps(
            self._gain * np.nan_to_num(np.abs(responses).max(), nan=np.inf) + 1
        )
        errors = np.full((len(self._weights), responses.shape[1]), np.inf)
        for group, stages in self._groups:
            least, running = errors.min(axis=0), np.arange(responses.shape[1])
            total = np.zeros((group.stop - group.start, len(running)))
            for used, block, columns in stages:
                some, steps = responses[used].take(running, axis=1), int(needed[columns].max())
                more = _score_columns(to_device(some), None, block, tables, steps=steps)[1]
                total = total + to_host(more).reshape(total.shape)
                kept = total.min(axis=0) <= least[running]
                running, total = running[kept], total[:, kept]
                if not len(running):
                    break
            errors[group, running] = total
        return errors.argmin(axis=0)

    def best(self, y: Array) -> tuple[Array, ...]:
        backend, xp, frame = self._target.backend, namespace(y), self._target.frame
        responses = to_host(_responses(y, frame))
        blocks = [responses[:, rows] for rows in spans(y.shape[0], 2 * _LEAST_ROWS)]
        winners = np.concatenate(backend.map(self._winners, blocks))
        groups = [np.flatnonzero(winners == each) for each in np.unique(winners)]
        # The weights add up to 1 only within a fit's accuracy, so y's level must not pass them.
        above = y - frame[0]
        curves = [
            xp.take(above, backend.to_device(rows), axis=0)
            @ backend.to_device(self._weights[winners[rows[0]]].T)
            for rows in groups
        ]
        chosen = backend.to_device(winners)
        labels = (xp.take(each, chosen) for each in self._labels)
        return frame[0] + join_rows(groups, curves), *labels
