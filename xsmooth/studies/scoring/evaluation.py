"""One estimator on one batch of draws: all that a criterion can ask about."""

from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.execution.arrays import broadcast, constant
from xsmooth.studies.scoring.attempts import Attempt
from xsmooth.studies.scoring.fits import Fits, Place
from xsmooth_backends import Array, namespace


class Evaluation:
    #: False for a test, say. `curves` is then the truth.
    has_curve = True

    def __init__(self, batch: Any, fits: Fits, fit: Attempt | None = None) -> None:
        """``fit`` is what ``fits`` gives at the batch's points."""
        self.fits, self.batch, self.fit = fits, batch, fit or fits.at()
        self.target, values = batch.target, self.fit.values
        #: For each row, if it was timed.
        self.seconds: Any = np.nan
        if values is None:
            self.has_curve, truth = False, self.target.truth
            gaps = np.where(np.broadcast_to(self.fit.raised, batch.rows), np.nan, 0.0)
            values = truth + constant(gaps[:, None], truth)
        #: The curves to score, with the truth in place of failed ones, and how each came out.
        self.curves, self.outcomes, self.succeeded = batch.assessed(values)

    def or_failed(self, attempt: Attempt, size: int) -> Array:
        """Its values, or NaN ``(rows, size)`` if it has none."""
        if attempt.values is not None:
            return attempt.values
        nan = namespace(self.curves).full_like(self.curves[:, :1], np.nan)
        return broadcast(nan, (nan.shape[0], size))

    @cached_property
    def fitted(self) -> Attempt:
        found = self.fits.at(Place.DATA)
        return found._replace(values=self.or_failed(found, self.batch.sample.y.shape[1]))

    def limits(self, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        found = self.fits.limits(self.batch.study.level, simultaneous, place)
        # Limits that raise fail their row, even where no other row has any.
        if not np.any(np.logical_and(found.raised, np.logical_not(self.fit.raised))):
            return found
        return found._replace(values=self.or_failed(found, 2 * self.batch.places[place].shape[1]))

    @cached_property
    def interval(self) -> Attempt:
        return self.limits(simultaneous=False)

    @cached_property
    def band(self) -> Attempt:
        return self.limits(simultaneous=True)
