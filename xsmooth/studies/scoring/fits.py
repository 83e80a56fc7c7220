"""An estimator's fits to a batch, be it a method or a user's function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import reduce
from operator import or_

import numpy as np

from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.fitting import BadResult, fit_method, wholly_built_in
from xsmooth.inputs.placement import on_device
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.own_code.calls import Caller, rows_of
from xsmooth.own_code.estimate import Estimate
from xsmooth.status import POINT_MEANINGS, Status
from xsmooth.studies.scoring.attempts import Attempt, guarded
from xsmooth_backends import Array, backend_of, namespace


class Place(Enum):
    """Where an estimate is wanted."""

    #: Or the test points.
    GRID = auto()
    DATA = auto()
    #: The study's ``at``.
    CHOSEN = auto()


class Fits(ABC):
    """Each row is fitted when first needed."""

    @abstractmethod
    def at(self, place: Place = Place.GRID) -> Attempt: ...

    @abstractmethod
    def limits(self, level: float, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        """The lower and the upper limits, side by side."""


def predicted(fitted: Fitted, at: Array) -> Attempt:
    values, status, _ = fitted.predict_with_status(at)
    flags = fitted.bandwidth_status
    if not on_device(flags):  # An oracle's are there already.
        flags = constant(np.full(values.shape[0], flags, np.int64), values)
    return Attempt(values, fitted.bandwidth, flags if status is None else _any_flags(status, flags))


@compiled
def _any_flags(status: Array, known: Array) -> Array:
    xp, flags = namespace(status), (*POINT_MEANINGS, Status.COARSE_BINS)
    seen = reduce(or_, (xp.max(status & int(flag), axis=1) for flag in flags))
    return known | xp.astype(seen, xp.int64)


def _side_by_side(pair: Sequence[Array] | None, trusted: bool) -> Attempt:
    if pair is None:
        return Attempt(None)
    xp = namespace(pair[0])
    if not trusted and to_host(xp.all(pair[0] > pair[1])):
        raise BadResult("its lower limits lie above its upper ones. Swap them.")
    return Attempt(xp.concat(list(pair), axis=1))


class MethodFits(Fits):
    """``method`` may be an oracle's `Fitted`. The points are laid out as the sample's x."""

    def __init__(
        self, method: Method | Fitted, sample: Sample, grid: Array, chosen: Array | None = None
    ) -> None:
        self._method, self._sample, self._trusted = method, sample, wholly_built_in(method)
        self._points = {Place.GRID: grid, Place.DATA: sample.x, Place.CHOSEN: chosen}
        self._parts: dict[tuple[int, int], Fitted] = {}

    def _fit(self, rows: slice) -> Fitted:
        if isinstance(self._method, Fitted):
            return self._method
        if (key := (rows.start, rows.stop)) not in self._parts:
            whole = sample = self._sample
            if not self._trusted:
                sample = Sample(rows_of(whole.x, rows), rows_of(whole.y, rows))
                sample.groups = None if whole.groups is None else whole.groups[rows]
            self._parts[key] = fit_method(self._method, sample)
        return self._parts[key]

    def _ask(self, ask: Callable[[Fitted, Array], Attempt], place: Place) -> Attempt:
        points = self._sample.x if place is Place.DATA else self._points[place]
        count = self._sample.y.shape[0]

        def call(rows: slice) -> Attempt:
            return ask(self._fit(rows), rows_of(points, rows))

        return call(slice(0, count)) if self._trusted else guarded(call, backend_of(points), count)

    def at(self, place: Place = Place.GRID) -> Attempt:
        if place is Place.GRID:
            return self._ask(predicted, place)
        return self._ask(lambda fitted, at: Attempt(fitted.predict(at)), place)

    def limits(self, level: float, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        def ask(fitted: Fitted, at: Array) -> Attempt:
            return _side_by_side(fitted.interval(at, level, simultaneous), self._trusted)

        return self._ask(ask, place)


class FunctionFits(Fits):
    """One call serves the grid and the places ``with_grid``. Any other place takes another."""

    def __init__(
        self,
        caller: Caller,
        count: int,
        points: Mapping[Place, Array],
        with_grid: Sequence[Place] = (),
    ) -> None:
        self._caller, self._count, self._home = caller, count, backend_of(points[Place.GRID])
        self._points = {place: caller.placed(each) for place, each in points.items()}
        self._together = [Place.GRID, *with_grid]
        self._answers: dict[tuple[int, int, Place], Estimate | Exception] = {}

    def _group(self, place: Place) -> list[Place]:
        return self._together if place in self._together else [place]

    def _answer(self, rows: slice, place: Place) -> Estimate:
        span, group = (rows.start, rows.stop), self._group(place)
        if group[1:] and (*span, Place.GRID) not in self._answers:
            with suppress(Exception):  # If the further points upset it, each has its own call.
                found = self._caller.answers(rows, [self._points[each] for each in group])
                self._answers |= {
                    (*span, e): answer for e, answer in zip(group, found, strict=True)
                }
        if (*span, place) not in self._answers:
            try:
                (self._answers[*span, place],) = self._caller.answers(rows, [self._points[place]])
            except Exception as error:
                self._answers[*span, place] = error
        if isinstance(answer := self._answers[*span, place], Exception):
            raise answer
        return answer

    def _ask(self, read: Callable[[Estimate], Attempt], place: Place) -> Attempt:
        singly = self._caller.one_by_one(*(self._points[each] for each in self._group(place)))
        backend = backend_of(self._points[place])
        found = guarded(lambda rows: read(self._answer(rows, place)), backend, self._count, singly)
        if self._caller.single and found.values is not None:
            return found._replace(values=self._home.to_device(found.values))
        return found

    def at(self, place: Place = Place.GRID) -> Attempt:
        return self._ask(lambda e: Attempt(e.values, e.bandwidth, extras=e.extras or {}), place)

    def limits(self, level: float, simultaneous: bool, place: Place = Place.GRID) -> Attempt:
        def read(found: Estimate) -> Attempt:
            pointwise = None if found.lower is None else (found.lower, found.upper)
            return _side_by_side((simultaneous and found.band) or pointwise, trusted=False)

        return self._ask(read, place)
