"""Finding an oracle's bandwidth: fit by fit, or on a fixed design by matrix products."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xsmooth.criteria import envelope
from xsmooth.criteria.target import Target, rescale
from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, indices, to_host
from xsmooth.execution.blocks import join_rows, spans
from xsmooth.method import Fitted
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run.candidates import Candidates
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.evaluation import Evaluation, OracleSearch, ReplicationBatch
from xsmooth.studies.scoring.fits import Fits, predicted
from xsmooth.studies.scoring.scores import score
from xsmooth_backends import Array, namespace

_LEAST_ROWS = 256


def _fit_at(oracle: Oracle, batch: ReplicationBatch, chosen: Array) -> Fitted:
    """Each row at its own bandwidth, which is NaN if it has none."""
    study = batch.source.study
    bandwidths = Given(np.nan_to_num(to_host(chosen), nan=np.ptp(study.interval)))
    return oracle.smoother(bandwidths, study.derivative).fit(batch.sample)


def _check_any_scored(chosen: Array, message: str) -> None:
    if message and np.isnan(to_host(chosen)).all():
        raise InputError(f"its criterion raised {message}")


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
        return _fit_at(self._oracle, self._batch, self.bandwidth)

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
        _check_any_scored(best[2], message)
        return _OracleFit(self.oracle, batch, *best[1:])


@compiled
def _product(y: Array, weights: Array) -> Array:
    return y @ weights


class _Weighted(Evaluation):
    """A candidate by its weights, of which only those that the criterion needs are applied."""

    def __init__(
        self, batch: ReplicationBatch, fits: Fits, candidates: Candidates, number: int
    ) -> None:
        self.batch, self.target, self.fits = batch, batch.target, fits
        self._candidates, self._number = candidates, number

    @cached_property
    def curves(self) -> Array:
        return _product(self.batch.sample.y, self._candidates.on_grid[self._number])

    @cached_property
    def fitted(self) -> Attempt:
        return Attempt(_product(self.batch.sample.y, self._candidates.at_data[self._number]))


@compiled
def _least(scores: list[Array], bandwidths: Array) -> Array:
    """Each row's best bandwidth, or NaN if none has a score."""
    xp = namespace(bandwidths)
    table = xp.stack(scores)
    scored = table < xp.inf
    best = xp.argmin(xp.where(scored, table, xp.inf), axis=0)
    return xp.where(xp.any(scored, axis=0), xp.take(bandwidths, best), xp.nan)


@compiled
def _where_chosen(curves: Array, chosen: Array) -> Array:
    xp = namespace(curves)
    return xp.where(xp.isnan(chosen)[:, None], xp.nan, curves)


@dataclass(frozen=True, eq=False)
class _ByProducts(OracleSearch):
    """The weights score every candidate, by any criterion. Only the best is fitted."""

    oracle: Oracle
    candidates: Candidates

    @property
    def fit_by_fit(self) -> OracleSearch:
        return _FitByFit(self.oracle, self.candidates.bandwidths)

    def best(self, batch: ReplicationBatch) -> Fitted:
        oracle, candidates, source = self.oracle, self.candidates, batch.source
        bandwidths, scores = candidates.bandwidths[list(candidates.on_grid)], []
        for number, bandwidth in zip(candidates.on_grid, bandwidths.tolist(), strict=True):
            smoother = oracle.smoother(bandwidth, source.study.derivative)
            fits = Fits(
                smoother, batch.sample, batch.points
            )  # For a criterion that asks for limits.
            scores.append(score(oracle.criterion, _Weighted(batch, fits, candidates, number)))
        chosen = _least([each.values for each in scores], source.backend.to_device(bandwidths))
        _check_any_scored(chosen, next((each.message for each in scores if each.message), ""))
        fit = predicted(_fit_at(oracle, batch, chosen), batch.points)
        return _OracleFit(oracle, batch, _where_chosen(fit.values, chosen), chosen, fit.status)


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


class _ByColumns(OracleSearch):
    """For the visual error: all candidates as one matrix product, a few grid columns at a time.

    Each column's look-up table then stays in the cache while every curve passes through it.
    """

    def __init__(
        self,
        oracle: Oracle,
        target: Target,
        bandwidths: np.ndarray,
        matrices: np.ndarray,
        statuses: np.ndarray,
    ) -> None:
        self.oracle, self.target = oracle, target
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


def search(
    oracle: Oracle, target: Target, n: int, derivative: int, candidates: Candidates | None
) -> OracleSearch:
    """For one true curve."""
    bandwidths = oracle.bandwidths(np.ptp(to_host(target.grid)), n)
    if candidates is None:
        return _FitByFit(oracle, bandwidths)
    if oracle.criterion == "eve" and target.has_tables and not derivative and candidates.stacked:
        return _ByColumns(oracle, target, bandwidths, *candidates.stacked)
    return _ByProducts(oracle, candidates) if candidates.on_grid else _FitByFit(oracle, bandwidths)
