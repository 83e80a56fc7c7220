"""The adaptive curves of a batch: their values and errors anywhere, and what they found."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from math import pi
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host, to_host_together
from xsmooth.execution.blocks import join_rows, take_rows
from xsmooth.inputs.point_set import PointSet
from xsmooth.method import Curve, FittedWithStatus
from xsmooth.numerics.rows import total
from xsmooth.smoothing.adaptive import diagnosis, reading
from xsmooth.smoothing.adaptive.borrowing import Borrowed
from xsmooth.smoothing.adaptive.estimate import KnotFit
from xsmooth.smoothing.adaptive.joining import HIGHEST_DERIVATIVE
from xsmooth.smoothing.adaptive.knots import Knots, knots_of
from xsmooth.smoothing.adaptive.merging import merged_plans
from xsmooth.smoothing.adaptive.parts import Part, fit_part
from xsmooth.smoothing.adaptive.plan import plan_knots
from xsmooth.smoothing.adaptive.reading import Piece
from xsmooth.smoothing.diagnostics import Diagnostics
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.families import Family, has_link, range_factor, yes_or_no
from xsmooth.smoothing.noise.model import Noise, NoiseTable
from xsmooth.smoothing.noise.screen import NOTABLE
from xsmooth_backends import Array, namespace

#: Correlation is reported only at this chance, since in a short series a step passes for it.
_SURE = 0.8


class KnotSummary(NamedTuple):
    """A number for each data set, on the host. The first two are in x's units."""

    bandwidth: np.ndarray
    gap: np.ndarray
    #: As in `KnotFit`.
    interval_trace: np.ndarray
    turns: np.ndarray
    correlation: np.ndarray
    wanders: np.ndarray
    phi: np.ndarray
    share: np.ndarray

    @property
    def serial(self) -> Serial:
        return Serial(self.phi, self.share)


class FittedAdaptive(FittedWithStatus):
    highest_derivative = HIGHEST_DERIVATIVE

    def __init__(
        self,
        data: PointSet,
        family: Family,
        correlation: float | str = "auto",
        derivative: int = 0,
        borrowed: Borrowed | None = None,
        on_link: bool = False,
    ) -> None:
        """``on_link`` is for the curve itself. Its noise alone is found sooner on y's scale."""
        self.data, self.derivative = data, derivative
        self._family, self._given = family, correlation
        self.parts, derived = [], []
        for whole, own in plan_knots(data, on_link and has_link(family, data)):
            distinct = knots_of(own, whole.sizes, whole.near)
            for plan, knots in merged_plans(whole, distinct, correlation):
                scaling, its, lent = take_rows((data.scaling, family, borrowed), plan.rows)
                part, values = fit_part(plan, knots, scaling, its, correlation, derivative, lent)
                self.parts.append(part)
                derived.append(values)
        summaries = [_summary(part.knots, part.fit, part.gap) for part in self.parts]
        bounded, summaries = to_host_together((family.bounded, summaries), data.backend)
        self._bounded = bool(bounded.any())
        self._bounds = family if self._bounded else None
        self.summary = KnotSummary(*self._joined(summaries).T.copy())
        self.bandwidth = self.summary.bandwidth
        self._at_knots = {0: [part.fit.values for part in self.parts], derivative: derived}

    def _joined(self, of_parts: list[Any]) -> Any:
        return join_rows([part.plan.rows for part in self.parts], of_parts)

    def _read(self, at: Array, order: int, read: Callable[[Piece], Any]) -> Any:
        if order not in self._at_knots:
            self._at_knots[order] = [part.derivative(order) for part in self.parts]
        found = []
        for part, values in zip(self.parts, self._at_knots[order], strict=True):
            own = take_rows((at, self.data.extent.width), part.plan.rows)
            found.append(reading.in_pieces(part, values, *own, read))
        return self._joined(found)

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        order = self._order(derivative)
        return self._read(
            at, order, partial(reading.curve, derivative=order, bounded=self._bounded)
        )

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array:
        order, (data, owner) = self._order(derivative), self.data.responding(y)
        count = data.rows // self.data.rows

        def unbounded(piece: Piece) -> Array:
            return reading.curve(piece, derivative=order, bounded=False).values

        def of_part(part: Part) -> tuple[np.ndarray, Array]:
            rows = (count * part.plan.rows[:, None] + np.arange(count)).ravel()
            own, each = data.take(rows), np.arange(len(part.plan.rows)).repeat(count)
            values, link = part.applied(own, each, order, debiased)
            points, width = take_rows((at, self.data.extent.width), owner[rows])
            held = part._replace(fit=part.fit._replace(shrinkage=None))
            held = Part(part.plan, *take_rows(held[1:], each))
            assumed = held.assumed._replace(scaling=own.scaling)
            held = held._replace(assumed=assumed, fit=held.fit._replace(link=link))
            return rows, reading.in_pieces(held, values, points, width, unbounded)

        values = join_rows(*zip(*map(of_part, self.parts), strict=True))
        if order or debiased or self._bounds is None:
            return values
        return values * take_rows(range_factor(self._bounds, self._read(at, 0, unbounded)), owner)

    def error(self, at: Array, derivative: int | None = None) -> Uncertainty:
        order = self._order(derivative)
        error = self._read(
            at, order, partial(reading.error, derivative=order, bounded=self._bounded)
        )
        return error._replace(
            dof=self._joined([part.fit.dof for part in self.parts]),
            # Noise confined to c frequencies turns through about π c / √3 radians.
            length=pi / 3**0.5 * self.summary.interval_trace * (1 + order / 3),
            family=None if order else self._bounds,
        )

    def local_bandwidth(self, at: Array) -> Array:
        return self._read(at, 0, reading.local_bandwidth)

    def degrees_of_freedom(self) -> Array:
        return self._joined([part.fit.trace[:, 0] for part in self.parts])

    @cached_property
    def noise(self) -> Noise:
        tables = []
        for plan, knots, (family, scaling, *_), _, fit in self.parts:
            level = reading.noise_level(fit, self._bounds and family, scaling)
            tables.append(NoiseTable(plan.rows, knots.x, level))
        serial = self.summary.serial, self.summary.gap
        return Noise(self.data.points, self.data.scaling.scale, tables, *serial, self._bounds)

    @cached_property
    def correlation(self) -> diagnosis.RowCorrelation:
        return diagnosis.row_correlation(
            self.data, self.parts, self.summary.correlation, self._given
        )

    @property
    def is_correlated(self) -> np.ndarray:
        """For each data set, whether that matters to a fit with one bandwidth."""
        return np.maximum(self.summary.serial.lag_one, self.correlation.value) > NOTABLE

    @cached_property
    def _residuals(self) -> diagnosis.RowResiduals:
        return diagnosis.row_residuals(self.data, partial(self.predict, derivative=0), self.noise)

    @property
    def diagnostics(self) -> Mapping[str, Any]:  # type: ignore[override]
        found: dict[str, Any] = {
            "yes_or_no": partial(yes_or_no, self._family),
            "correlation": lambda: self.correlation.value,
            "wanders": lambda: self.summary.wanders > 0.5,
        }
        if self.data.rows == 1:
            (part,) = self.parts
            found |= {
                "copies": partial(diagnosis.copies, part),
                "far_rows": lambda: diagnosis.far_rows(self._residuals, self._family),
                "rows_per_cell": self._rows_per_cell,
                "cycle": self._cycle,
            }
        return Diagnostics({"title": "Adaptive"}, **found)

    def _rows_per_cell(self) -> float:
        """0 unless cells have averaged correlated rows."""
        (part,) = self.parts
        return self.data.size / part.plan.sizes.knots if self.correlation.is_hidden[0] else 0.0

    def _cycle(self) -> diagnosis.Cycle | None:
        (part,), turns = self.parts, self.summary.turns[0]
        # A faint cycle of the cells may be the alias of a faster one of the rows.
        if self._rows_per_cell() and np.std(to_host(part.fit.values)) <= self._residuals.spread / 2:
            return None
        return diagnosis.cycle(part, self.data.extent.width[0], turns, self.bandwidth[0])


@compiled
def _summary(knots: Knots, fit: KnotFit, gap: Array) -> Array:
    xp, length = namespace(gap), knots.x[:, -1:] - knots.x[:, :1]
    typical = xp.exp(total(knots.stands_for * xp.log(fit.bandwidth)) / total(knots.stands_for))
    lengths = typical * length, gap * length
    curve, interval, chance, wanders = fit.persistence
    claims = (floats(chance > _SURE) * each for each in (curve.lag_one, wanders))
    columns = *lengths, fit.interval_trace, fit.turns, *claims, *interval
    return xp.concat(xp.broadcast_arrays(*columns), axis=1)
