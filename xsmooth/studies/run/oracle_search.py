"""Finding an oracle's bandwidth: fit by fit, or all candidates in one matrix product."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xsmooth.criteria import envelope
from xsmooth.criteria.target import Target, rescale
from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, indices, to_host
from xsmooth.execution.blocks import join_rows, spans
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.scoring.evaluation import Evaluation, OracleSearch, ReplicationBatch
from xsmooth.studies.scoring.fits import Fits
from xsmooth.studies.scoring.scores import score
from xsmooth_backends import Array, backend_of, namespace

# Above this many entries, a dense matrix costs more than the fits that it replaces.
_LARGEST_MATRIX = 2**24
_LEAST_ROWS = 256


class Matrices(NamedTuple):
    #: ``(m, candidates, n)``
    weights: np.ndarray
    #: ``(candidates,)``: at a given bandwidth, a status depends on x alone.
    statuses: np.ndarray


def matrices(oracle: Oracle, x: Array, grid: Array) -> Matrices | None:
    """Every candidate's weights, for a small fixed design."""
    n, size = x.shape[1], grid.shape[1]
    bandwidths = oracle.bandwidths(np.ptp(to_host(grid)), n)
    if size > envelope.MOST_POINTS or n * size * len(bandwidths) > _LARGEST_MATRIX:
        return None
    # A smoother is linear in y, so its fits to the unit vectors are its weights.
    units = Sample(x, backend_of(x).to_device(np.eye(n)))
    fits = [Fits(oracle.smoother(each), units, grid).curves() for each in bandwidths.tolist()]
    weights = np.stack([to_host(each.values).T for each in fits], 1)
    statuses = np.array([to_host(each.status) for each in fits])[:, 0]
    return Matrices(weights, statuses) if np.isfinite(weights).all() else None


class _OracleFit(Fitted):
    """The best ``curves`` on the grid. For anything else, their bandwidths are fitted again."""

    built_in = True

    def __init__(
        self, oracle: Oracle, batch: ReplicationBatch, curves: Array, chosen: Array, status: Array
    ) -> None:
        self._oracle, self._batch, self._curves = oracle, batch, curves
        self.bandwidth, self.bandwidth_status = chosen, status

    @cached_property
    def _refitted(self) -> Fitted:
        study = self._batch.source.study
        bandwidths = Given(np.nan_to_num(to_host(self.bandwidth), nan=np.ptp(study.interval)))
        return self._oracle.smoother(bandwidths, study.derivative).fit(self._batch.sample)

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        if at is self._batch.points and derivative is None:
            return self._curves
        return self._refitted.predict(at, derivative)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        return self._refitted.interval(at, level, simultaneous)


@compiled
def _keep_better(
    best: tuple[Array, ...], new: tuple[Array, ...], succeeded: Array
) -> tuple[Array, ...]:
    """Each of ``best`` and ``new`` is a score, a curve, a bandwidth and a status."""
    xp = namespace(succeeded)
    better = succeeded & (new[0] < best[0])
    masks = better, better[:, None], better, better
    return tuple(xp.where(*each) for each in zip(masks, new, best, strict=True))


@dataclass(frozen=True, eq=False)
class _FitByFit(OracleSearch):
    oracle: Oracle
    bandwidths: np.ndarray

    def best(self, batch: ReplicationBatch) -> Fitted:
        to_device, derivative = batch.source.backend.to_device, batch.source.study.derivative
        best, message = tuple(to_device(np.array(each)) for each in (np.inf, np.nan, np.nan, 0)), ""
        for bandwidth in self.bandwidths:
            smoother = self.oracle.smoother(float(bandwidth), derivative)
            evaluation = Evaluation(batch, *batch.fit(smoother))
            found = score(self.oracle.criterion, evaluation)
            candidate = (
                found.values,
                evaluation.fit.values,
                to_device(bandwidth),
                evaluation.fit.status,
            )
            best, message = (
                _keep_better(best, candidate, evaluation.succeeded),
                message or found.message,
            )
        if message and np.isnan(to_host(best[2])).all():
            raise InputError(f"its criterion raised {message}")
        return _OracleFit(self.oracle, batch, *best[1:])


@compiled
def _responses(y: Array, frame: tuple[Array, Array]) -> tuple[Array, Array]:
    xp = namespace(y)
    responses = xp.matrix_transpose(rescale(y, frame))
    return xp.concat([responses, xp.ones_like(responses[:1, :])]), xp.max(abs(responses))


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


class _ByMatrices(OracleSearch):
    """All candidates as one matrix product, a few grid columns at a time.

    Each column's look-up table then stays in the cache while every curve passes through it.
    """

    def __init__(
        self, oracle: Oracle, candidates: Matrices, target: Target, bandwidths: np.ndarray
    ) -> None:
        self.oracle, self.target = oracle, target
        matrices, statuses = candidates
        backend, (size, count, n) = target.backend, matrices.shape
        self.rows = max(_LEAST_ROWS, backend.block_size // (size * count) // 256 * 256)
        width = min(max(backend.block_size // (count * self.rows), 1), size)
        # The last block is filled up with columns of no weight, so that all have one shape.
        padding = -size % width
        self.columns = np.pad(np.arange(size), (0, padding), mode="edge").reshape(-1, width)
        weights = np.pad(to_host(target.unit_weights)[0], (0, padding)).reshape(-1, width)
        # A last weight, on a response of 1, takes the truth away within the product.
        truth = np.broadcast_to(to_host(target.graph[1])[0, :, None, None], (size, count, 1))
        to_gaps = np.concatenate([matrices, -truth], axis=2)
        self.blocks = [
            tuple(map(backend.to_device, (to_gaps[at].reshape(-1, n + 1), at[:, None], w)))
            for at, w in zip(self.columns, weights, strict=True)
        ]
        self.labels = backend.to_device(bandwidths), backend.to_device(statuses)
        self.gain = np.abs(matrices).sum(axis=2).max()
        self.lookup = target.envelope

    def best(self, batch: ReplicationBatch) -> Fitted:
        sample = batch.sample
        backend, target, count = self.target.backend, self.target, sample.y.shape[0]
        responses, largest = _responses(sample.y, target.frame)
        reach = np.inf if backend.sizes_ahead else self.gain * float(to_host(largest)) + 1
        steps = self.lookup.steps(reach)[self.columns].max(axis=1).tolist()

        def best_of(rows: slice) -> tuple[Array, ...]:
            some = responses if rows.stop - rows.start == count else responses[:, rows]
            total, gaps = None, []
            if backend.compiles:  # None would cost a compilation of its own.
                total = backend.to_device(np.zeros(self.labels[0].shape[0] * some.shape[1]))
            for block, needed in zip(self.blocks, steps, strict=True):
                gap, total = _score_columns(some, total, block, self.lookup.tables, steps=needed)
                gaps.append(gap)
            return _choose(total, gaps, target.truth, target.frame[1], self.labels)

        blocks = spans(count, self.rows)
        rows = [np.arange(each.start, each.stop) for each in blocks]
        return _OracleFit(self.oracle, batch, *join_rows(rows, backend.map(best_of, blocks)))


def search(oracle: Oracle, target: Target, n: int, candidates: Matrices | None) -> OracleSearch:
    """For one true curve."""
    bandwidths = oracle.bandwidths(np.ptp(to_host(target.grid)), n)
    if candidates is None:
        return _FitByFit(oracle, bandwidths)
    return _ByMatrices(oracle, candidates, target, bandwidths)
