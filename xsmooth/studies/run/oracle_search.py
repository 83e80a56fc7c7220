"""Finding an oracle's bandwidth: fit by fit, or on a fixed design by matrix products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.criteria.target import Target
from xsmooth.execution.arrays import compiled, to_host
from xsmooth.method import Fitted
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.run.candidates import Candidates
from xsmooth.studies.run.least_visual_error import Exhaustive, Racing, VisualSearch
from xsmooth.studies.run.oracle_over import check_any_scored, judged
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.batch import Batch, OracleSearch
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import Fits, predicted
from xsmooth_backends import Array, namespace


def _fit_at(oracle: Oracle, batch: Batch, chosen: Array) -> Fitted:
    """Each row at its own bandwidth, which is NaN if it has none."""
    study = batch.study
    bandwidths = Given(np.nan_to_num(to_host(chosen), nan=np.ptp(study.interval)))
    return oracle.smoother(bandwidths, study.derivative).fit(batch.sample)


class _OracleFit(Fitted):
    """The best ``curves`` on the grid. For anything else, their bandwidths are fitted again."""

    built_in = True

    def __init__(
        self, oracle: Oracle, batch: Batch, curves: Array, chosen: Array, status: Array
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

    @property
    def as_fits(self) -> Fits:
        return self._batch.fits(self)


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

    def best(self, batch: Batch) -> Fits:
        to_device, derivative = batch.backend.to_device, batch.study.derivative
        best, message = tuple(to_device(np.array(each)) for each in (np.inf, np.nan, np.nan, 0)), ""
        for bandwidth in self.bandwidths:
            smoother = self.oracle.smoother(float(bandwidth), derivative)
            evaluation = Evaluation(batch, batch.fits(smoother))
            found = judged(self.oracle, evaluation)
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
        check_any_scored(best[2], message)
        return _OracleFit(self.oracle, batch, *best[1:]).as_fits


@compiled
def _product(y: Array, weights: Array) -> Array:
    return y @ weights


class _Weighted(Evaluation):
    """A candidate by its weights, of which only those that the criterion needs are applied."""

    def __init__(self, batch: Batch, fits: Fits, candidates: Candidates, number: int) -> None:
        self.batch, self.target, self.fits = batch, batch.target, fits
        self._candidates, self._number, self.fit = candidates, number, Attempt(None)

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

    def best(self, batch: Batch) -> Fits:
        oracle, candidates = self.oracle, self.candidates
        bandwidths, scores = candidates.bandwidths[list(candidates.on_grid)], []
        for number, bandwidth in zip(candidates.on_grid, bandwidths.tolist(), strict=True):
            smoother = oracle.smoother(bandwidth, batch.study.derivative)
            # These are fitted only if the criterion asks for limits.
            scores.append(
                judged(oracle, _Weighted(batch, batch.fits(smoother), candidates, number))
            )
        chosen = _least([each.values for each in scores], batch.backend.to_device(bandwidths))
        check_any_scored(chosen, next((each.message for each in scores if each.message), ""))
        fit = predicted(_fit_at(oracle, batch, chosen), batch.points)
        curves = _where_chosen(fit.values, chosen)
        return _OracleFit(oracle, batch, curves, chosen, fit.status).as_fits


@dataclass(frozen=True, eq=False)
class _ByVisualError(OracleSearch):
    oracle: Oracle
    search: VisualSearch

    def best(self, batch: Batch) -> Fits:
        return _OracleFit(self.oracle, batch, *self.search.best(batch.sample.y)).as_fits


def search(
    oracle: Oracle, study: Any, n: int, target: Target | None, candidates: Candidates | None
) -> OracleSearch:
    """For one scenario. It has no ``target`` if each replication has its own."""
    bandwidths = oracle.bandwidths(np.ptp(study.interval), n)
    if candidates is None:
        return _FitByFit(oracle, bandwidths)
    visual = oracle.criterion == "eve" and not study.derivative
    if visual and target and target.has_tables and candidates.stacked:
        weights, statuses = candidates.stacked
        kind = Exhaustive if target.backend.sizes_ahead else Racing
        return _ByVisualError(oracle, kind(target, weights, (bandwidths, statuses)))
    return _ByProducts(oracle, candidates) if candidates.on_grid else _FitByFit(oracle, bandwidths)
