"""The adaptive curves of a batch: what they found, and their values and limits anywhere."""

from collections.abc import Callable
from math import pi
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, to_host, to_host_together
from xsmooth.execution.blocks import column, in_row_blocks, join_rows, take_rows
from xsmooth.inputs.point_set import PointSet, Scaling
from xsmooth.method import Curve, FittedWithStatus, where_known
from xsmooth.numerics.places import Place, locate
from xsmooth.numerics.rows import average, total
from xsmooth.smoothing.adaptive.borrowing import Borrowed
from xsmooth.smoothing.adaptive.estimate import KnotFit
from xsmooth.smoothing.adaptive.joining import curve_at, error_at
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.parts import Assumed, Part, fit_parts
from xsmooth.smoothing.condensing import neighbour_variance
from xsmooth.smoothing.inference.critical_values import critical_value, student
from xsmooth.smoothing.noise.correlation import mean_spectrum
from xsmooth.smoothing.noise.families import Family
from xsmooth_backends import Array, namespace


class _Piece(NamedTuple):
    """Some rows of a part, with the places of the points asked for."""

    x: Array
    fit: KnotFit
    place: Place
    gap: Array
    #: None if no data set of the batch has a bound.
    family: Family | None
    scaling: Scaling


class RowNoise(NamedTuple):
    """What the adaptive fit found of the noise, for a fit with one bandwidth to use."""

    #: The variance of standardised y for which independent rows would explain the knots' means.
    variance: Array
    #: The variance of y that `Family.limits` wants.
    of_family: Array
    #: A column.
    dof: Array


class FittedAdaptive(FittedWithStatus):
    def __init__(
        self,
        data: PointSet,
        family: Family,
        correlation: float | str = "auto",
        derivative: int = 0,
        borrowed: Borrowed | None = None,
    ) -> None:
        self.data, self.family, self._derivative = data, family, derivative
        self.parts = list(fit_parts(data, Assumed(family, correlation, derivative, borrowed)))
        summaries = [_summary(part.knots.x, part.fit, part.gap) for part in self.parts]
        bounded, summaries = to_host_together((family.bounded, summaries), data.backend)
        self._bounds = family if bounded.any() else None
        summary = join_rows([part.rows for part in self.parts], summaries).T.copy()
        self.bandwidth, self._gap, self._complexity, self.interval_correlation = summary[:4]
        #: Per row, on the host: how often a cycle comes round, and the rows' correlation.
        self.turns, self.correlation = summary[4:]
        #: Whether knots are cells of many distinct x, whose rows showed that correlation.
        self.averaged = data.per_row(False)
        if not isinstance(correlation, str):
            self.correlation = data.per_row(correlation)
            return
        for part in self.parts:
            if part.condensed and part.knots.counts is not None:
                self._read_rows(part)

    def _read_rows(self, part: Part) -> None:
        """The correlation of neighbouring rows, where the fit saw only cells of distinct x."""
        between, pairs = neighbour_variance(self.data.take(part.rows))
        found = 1 - between / to_host(_residual_variance(part.knots, part.fit))
        self.averaged[part.rows] = distinct = pairs > 0.9 * self.data.size
        own = self.correlation[part.rows]
        self.correlation[part.rows] = np.where(distinct, np.fmax(found, 0), own)

    def _each(self, at: Array, evaluate: Callable[[_Piece, np.ndarray], Any]) -> Any:
        def of_part(part: Part) -> Any:
            def of_block(some: np.ndarray) -> Any:
                rows = part.rows[some]
                x, fit, gap = take_rows((part.knots.x, part.fit, part.gap), some)
                response = take_rows((self._bounds, self.data.scaling), rows)
                return evaluate(
                    _Piece(x, fit, locate(x, take_rows(at, rows)), gap, *response), rows
                )

            width = max(at.shape[1], part.knots.x.shape[1])
            return in_row_blocks(self.data.backend, np.full(len(part.rows), width), of_block)

        return join_rows([part.rows for part in self.parts], [of_part(each) for each in self.parts])

    def _curve(self, piece: _Piece, rows: np.ndarray, derivative: int) -> Curve:
        width = column(self.data.per_row(self.data.extent.width)[rows], piece.x)
        return _in_units(piece, width, derivative=derivative)

    def predict_with_status(self, at: Array) -> Curve:
        return self._each(at, lambda piece, rows: self._curve(piece, rows, self._derivative))

    def level(self, at: Array) -> Array:
        """The curve itself, even if a derivative was asked for."""
        return self._each(at, lambda piece, rows: self._curve(piece, rows, 0).values)

    def local_bandwidth(self, at: Array) -> Array:
        return self._each(at, lambda piece, _: _local_bandwidth(piece))

    def std_error(self, at: Array) -> Array:
        def error(piece: _Piece, rows: np.ndarray) -> Array:
            curve = self._curve(piece, rows, self._derivative)
            return _std_error(piece, curve, derivative=self._derivative)

        return self._each(at, error)

    def degrees_of_freedom(self) -> Array:
        traces = [part.fit.trace[:, 0] for part in self.parts]
        return join_rows([part.rows for part in self.parts], traces)

    def row_noise(self, at: Array) -> RowNoise:
        return self._each(at, lambda piece, _: _row_noise(piece))

    def typical_noise(self) -> np.ndarray:
        """``(rows, 2)``, on the host: the mean variance of y, and its degrees of freedom."""
        found = [(average(part.fit.noise), part.fit.dof) for part in self.parts]
        noise, dof = map(to_host, join_rows([part.rows for part in self.parts], found))
        return np.hstack([noise * to_host(self.data.scaling.scale) ** 2, dof])

    def inflation(self, window: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """How correlation multiplies the variance of a plain mean over a length ``window``."""
        return mean_spectrum(self.interval_correlation[rows], self._gap[rows] / window)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array]:
        # Noise confined to c frequencies turns through about π c / √3 radians.
        length = pi / 3**0.5 * self._complexity * (1 + self._derivative / 3)
        z = self.data.per_row(critical_value(level, length if simultaneous else None))

        def limits(piece: _Piece, rows: np.ndarray) -> tuple[Array, Array]:
            curve = self._curve(piece, rows, self._derivative)
            return _limits(piece, curve, column(z[rows], at), derivative=self._derivative)

        return self._each(at, limits)


def _length(x: Array) -> Array:
    return x[:, -1:] - x[:, :1]


@compiled
def _summary(x: Array, fit: KnotFit, gap: Array) -> Array:
    xp = namespace(x)
    lengths = xp.exp(average(xp.log(fit.bandwidth))) * _length(x), gap * _length(x)
    columns = *lengths, fit.interval_trace, fit.interval_correlation, fit.turns, fit.correlation
    return xp.concat(xp.broadcast_arrays(*columns), axis=1)


@compiled
def _residual_variance(knots: Knots, fit: KnotFit) -> Array:
    squares = knots.scatter + knots.weights * (knots.means - fit.values) ** 2
    return (total(squares) / total(knots.counts))[:, 0] + 1e-12


@compiled
def _local_bandwidth(piece: _Piece) -> Array:
    xp = namespace(piece.x)
    return xp.exp(piece.place.line(xp.log(piece.fit.bandwidth))) * _length(piece.x)


@compiled
def _in_units(piece: _Piece, width: Array, *, derivative: int) -> Curve:
    x, fit, place, gap, family, (centre, scale, *_) = piece
    values = fit.derived / _length(x) ** derivative if derivative else fit.values
    curve = curve_at(x, values, fit.bandwidth, place, gap, width / _length(x) - 1)
    values = scale * curve.values
    if derivative:
        return curve._replace(values=values)
    return curve._replace(values=family.clip(centre + values) if family else centre + values)


def _of_one_row(piece: _Piece, mean: Array, event: Array, noise: Array) -> Array:
    """For `Family.limits`: the family's variance, or that of undeclared counts if it is more."""
    if piece.family is None:
        return noise
    own = (1 - piece.family.follows_mean) * piece.scaling.scale**2 * noise
    return namespace(own).maximum(piece.family.variance(mean, event), own)


@compiled
def _std_error(piece: _Piece, curve: Curve, *, derivative: int) -> Array:
    x, fit, place, *_ = piece
    error = error_at(x, fit, place, derivative=derivative)
    error = error * (piece.scaling.scale / _length(x) ** derivative)
    return where_known(curve, error)


@compiled
def _limits(piece: _Piece, curve: Curve, z: Array, *, derivative: int) -> tuple[Array, Array]:
    _, fit, place, _, family, _ = piece
    half_width = student(z, fit.dof) * _std_error(piece, curve, derivative=derivative)
    if derivative or family is None:
        return curve.values - half_width, curve.values + half_width
    variance = _of_one_row(piece, curve.values, place.line(fit.event), place.line(fit.noise))
    return family.limits(curve.values, half_width, variance)


@compiled
def _row_noise(piece: _Piece) -> RowNoise:
    _, fit, place, _, _, scaling = piece
    variance = _of_one_row(piece, scaling.centre + scaling.scale * fit.values, fit.event, fit.noise)
    return RowNoise(place.line(fit.noise), place.line(variance), fit.dof)
