"""Trials of users' code on fixed replications."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from xsmooth.execution.arrays import constant, to_host
from xsmooth.own_code.estimate import OWN_CLOCK, Estimate
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.batch import Batch
from xsmooth.studies.scoring.evaluation import Evaluation
from xsmooth.studies.scoring.fits import Fits, Place
from xsmooth.studies.scoring.scores import score
from xsmooth_backends import Array, namespace

#: In widths of the interval.
_FAR = 10


def answers_point_by_point(estimator: Any, batch: Batch, places: tuple[Place, ...]) -> bool:
    """Whether a function's answer at a point is the same whichever others it is asked for.

    One that tunes itself on its grid may well agree on a few more points, but hardly also on two
    short stretches, and beside a point far away. A function of batches must also answer for one
    row as it does among others.
    """
    caller, size = batch.caller(estimator), batch.points.shape[1]
    grid, *others = (caller.placed(batch.places[each]) for each in (Place.GRID, *places))
    singly, (low, high) = caller.one_by_one(grid), batch.study.interval

    def agrees(part: slice, *further: Array) -> bool:
        found = caller.answers(slice(row, row + 1), [grid[:, part, ...], *further])[0]
        return _agree(usual, 0 if singly else row, part, found)

    for row in range(batch.rows):
        try:
            (usual,) = caller.answers(
                slice(row, row + 1) if singly else slice(0, batch.rows), [grid]
            )
        except Exception:
            continue  # A replication that fails in any case tells nothing.
        # One from resampling is too coarse for any trial to show what it depends on.
        if "p_value" in (usual.extras or ()):
            return False
        whole, passed = slice(0, size), False
        stretches = (slice(start, min(start + size // 10 + 2, size)) for start in (0, size // 2))
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            passed = agrees(whole, *others) and all(map(agrees, stretches))
            # It need not work so far away, so only another answer counts against it.
            passed = passed and agrees(whole, grid[:, -1:, ...] + _FAR * (high - low))
        return passed
    return False


def _agree(usual: Estimate, row: int, part: slice, other: Estimate) -> bool:
    def pieces(answer: Estimate, row: int, part: slice) -> list[np.ndarray]:
        curves = (each for each in [*answer[:3], *(answer.band or ())] if each is not None)
        numbers = {"bandwidth": answer.bandwidth, **(answer.extras or {}), OWN_CLOCK: None}
        found = [to_host(each)[row, part] for each in curves]
        return found + [each[row] for each in numbers.values() if each is not None]

    pairs = zip(pieces(usual, row, part), pieces(other, 0, slice(None)), strict=True)
    return all(
        np.allclose(a, b, 0, 1e-10 * np.nan_to_num(np.abs(a), posinf=0).max(), equal_nan=True)
        for a, b in pairs
    )


class _StandIn(Fits):
    """The truth with a ripple, from faint in the first row to large in the last."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._sizes = np.geomspace(1e-3, 3, batch.rows)[:, None] * to_host(batch.sample.y).std()

    def at(self, place: Place = Place.GRID) -> Attempt:
        batch, size = self._batch, self._batch.places[place].shape[1]
        truth = to_host(batch.target.truth if place is Place.GRID else batch.sample.y)
        truth = np.pad(truth, [(0, 0), (size - truth.shape[1], 0)])
        values = constant(truth + self._sizes * np.sin(np.linspace(1, 9, size)), batch.points)
        return Attempt(values, extras={"p_value": np.geomspace(1e-3, 1, batch.rows)})

    def limits(self, level: float, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        values = self.at(place).values
        half = constant(self._sizes[::-1].copy(), values)
        return Attempt(namespace(values).concat([values - half, values + half], axis=1))


def criterion_probe(criterion: Any, batch: Batch) -> list[float] | None:
    """Its scores for a stand-in, by which it is known without any estimator's running again."""
    values = score(criterion, Evaluation(batch, _StandIn(batch))).values
    return (
        None
        if values is None or not np.isfinite(to_host(values)).all()
        else to_host(values).tolist()
    )
