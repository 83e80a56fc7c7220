"""Confidence intervals and bands for a fit with one bandwidth.

The interval is centred on a fit of higher degree at the same bandwidth, whose bias is of smaller
order, and uses that fit's own standard error. The noise variance is a local mean of its squared
residuals, and Student's t allows for how few of them that mean rests on. Residuals cannot tell the
noise of tied or correlated rows, proportions or counts; the adaptive fit supplies that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.execution.blocks import column, padded, take_rows
from xsmooth.inputs.point_set import Points, PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, where_known
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive, RowNoise
from xsmooth.smoothing.condensing import condense, cut_into
from xsmooth.smoothing.inference.critical_values import critical_value, student
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.gaps import on_trend
from xsmooth.smoothing.local.kernels import equivalent_kernel
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.residuals import fit_at_data, residuals
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.screen import NOTABLE, screen, window_length
from xsmooth.status import Status
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: The noise is averaged over this many bandwidths.
_NOISE_WINDOW = 1.5
#: Where the local residuals have fewer degrees of freedom, the overall variance tops them up.
_LEAST_DOF = 5.0
_FEW_POINTS = 5
_HOLES = int(Status.OUT_OF_REACH | Status.GAP_BRIDGED)


class Dependent(NamedTuple):
    """The adaptive fit to the data sets ``rows``, and for which of those it supplies the noise."""

    curves: FittedAdaptive
    rows: np.ndarray
    used: np.ndarray


def find_dependent(
    sample: Sample, bandwidth: np.ndarray, family: Family, correlation: float | str
) -> Dependent | None:
    data = sample.point_set
    certain, suspect = to_host(family.bounded)[:, 0] > 0, data.per_row(False)
    for some, part in sample.without_absent():
        tied, suspect[some] = screen(part.point_set, correlation)
        # So few points, or so narrow a window, may leave a fit no residuals.
        traces = bandwidth[some] < part.point_set.gaps.median
        certain[some] |= tied | traces | (part.point_set.size < _FEW_POINTS)
    certain = (certain | suspect * (correlation != "auto")) & (data.extent.width > 0)
    if not (certain | suspect).any():
        return None
    rows = np.flatnonzero(certain | suspect)
    rows = rows if len(rows) == data.rows else padded(rows, data.backend)
    curves = FittedAdaptive(data.take(rows), take_rows(family, rows), correlation)
    correlated = np.maximum(curves.interval_correlation, curves.correlation) > NOTABLE
    return Dependent(curves, rows, certain[rows] | correlated)


def less_biased(model: LocalModel) -> LocalModel:
    # One more degree removes the leading bias only when degree - derivative is odd.
    degree = model.degree + 2 - (model.degree - model.derivative) % 2
    return replace(model, degree=degree, variance=True)


def _narrowed(data: PointSet, bandwidth: np.ndarray, model: LocalModel) -> np.ndarray:
    """From degree 2 on, a window is often so wide that no single further power removes the bias."""
    return np.minimum(bandwidth, data.extent.width / 12) if model.degree >= 2 else bandwidth


def standard_errors(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel, dependent: Dependent | None
) -> Array:
    """Of the fit itself, under the noise that its limits assume."""
    own = fit_polynomial(data, bandwidth, at, replace(model, variance=True))
    noise = _noise(data, _narrowed(data, bandwidth, model), at, less_biased(model), dependent)
    return error_of(on_trend(own, data, bandwidth, at), noise, data.scaling.scale)


def confidence_limits(
    data: PointSet,
    bandwidth: np.ndarray,
    at: Array,
    model: LocalModel,
    level: float,
    simultaneous: bool,
    family: Family,
    dependent: Dependent | None,
) -> tuple[Array, Array]:
    """Lower and upper limits ``(rows, m)``; NaN in gaps and out of reach."""
    corrected, narrow = less_biased(model), _narrowed(data, bandwidth, model)
    centre = on_trend(fit_polynomial(data, narrow, at, corrected), data, narrow, at)
    if to_host(_has_holes(centre)):  # The fit itself may reach further, across gaps or beyond.
        own = fit_polynomial(data, bandwidth, at, replace(model, variance=True))
        centre = _filled(centre, on_trend(own, data, bandwidth, at))
    noise = _noise(data, narrow, at, corrected, dependent)
    length = tube_length(data.extent.width / narrow, corrected) if simultaneous else None
    z = column(critical_value(level, length), at)
    return limits_around(centre, noise, data.scaling.scale, z, None if model.derivative else family)


@compiled
def _has_holes(curve: Curve) -> Array:
    return namespace(curve.values).any(curve.status & _HOLES != 0)


@compiled
def _filled(curve: Curve, other: Curve) -> Curve:
    xp, hole = namespace(curve.values), curve.status & _HOLES != 0
    return map_leaves(lambda own, spare: xp.where(hole, spare, own), curve, other)


def _noise(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel, dependent: Dependent | None
) -> RowNoise:
    variance, dof = _local_noise(data, bandwidth, at, replace(model, derivative=0))
    if dependent is None:
        return RowNoise(variance, 1.0, dof)
    curves, rows, used = dependent
    own_at, cells = take_rows(at, rows), condense(curves.data).data
    terms = PointSet.of_sorted(by_squared_weight(cells.points, curves.row_noise(cells.x).variance))
    # The squared kernel is about √2 narrower, but gaps must be bridged where the fit's are.
    local = fit_polynomial(terms, bandwidth[rows], own_at, LocalModel(degree=0)).values
    inflation = column(curves.inflation(window_length(bandwidth[rows], model)), at)
    source = np.full(data.rows, -1)
    source[rows[used]] = np.flatnonzero(used)
    found = curves.row_noise(own_at)
    return _replaced((variance, dof), found, local, inflation, constant(source, at))


@compiled
def by_squared_weight(points: Points, values: Array) -> Points:
    squares = points.squares
    return Points(
        points.x,
        values if squares is None else squares * values,
        squares,
        None if squares is None else squares**2,
    )


@compiled
def _replaced(
    own: tuple[Array, Array], found: RowNoise, local: Array, inflation: Array, source: Array
) -> RowNoise:
    """Row i takes row ``source[i]`` of what the adaptive fit found, unless that is -1."""
    xp, (variance, dof) = namespace(source), own
    found = found._replace(variance=inflation * xp.where(local > 0, local, found.variance))
    taken, index = source[:, None] >= 0, xp.maximum(source, 0)
    pairs = zip(found, (variance, 1.0, dof), strict=True)
    return RowNoise(*(xp.where(taken, xp.take(new, index, axis=0), old) for new, old in pairs))


def _local_noise(
    data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel
) -> tuple[Array, Array]:
    """The variance of standardised y near each point, and its degrees of freedom."""
    cells = condense(data)
    fitted = fit_at_data(cells.data, bandwidth, model)
    points, contents = cells.data.points, cells.contents
    dof = residuals(points, contents, *fitted).dof
    if data.weighted:
        # An observation's noise enters the fit's variance by its weight squared.
        cells = cut_into(PointSet.of_sorted(_squared_weights(data.ordered)), cells.data.size)
    squares = residuals(cells.data.points, cells.contents, *fitted).squares
    terms = _noise_terms(cells.data.points, contents.counts, squares, dof)

    def local_mean(points: Points) -> Curve:
        return fit_polynomial(
            PointSet.of_sorted(points),
            _NOISE_WINDOW * bandwidth,
            at,
            LocalModel(degree=0, variance=True),
        )

    return _pool(local_mean(terms[0]), local_mean(terms[1]), *terms, dof)


@compiled
def _squared_weights(points: Points) -> Points:
    return Points(points.x, points.sums * points.weights, points.squares, points.squares**2)  # type: ignore[operator]


@compiled
def _noise_terms(
    points: Points, counts: Array, squares: Array, dof: Array
) -> tuple[Points, Points]:
    """Squared residuals, and what they would be expected to be under noise of variance 1."""
    xp = namespace(counts)
    expected = dof if points.weights is None else dof * points.weights / xp.maximum(counts, 1.0)
    return points._replace(sums=squares), points._replace(sums=expected)


@compiled
def _pool(
    squares: Curve, expected: Curve, all_squares: Points, all_expected: Points, dof: Array
) -> tuple[Array, Array]:
    xp = namespace(dof)
    overall = xp.sum(all_squares.sums, axis=1) / xp.sum(all_expected.sums, axis=1)
    local_sum = xp.maximum(squares.values, 0.0) / squares.variance
    local_dof = xp.maximum(expected.values, 0.0) / expected.variance
    borrowed = xp.maximum(_LEAST_DOF - local_dof, 0.0)
    noise = (local_sum + borrowed * overall[:, None]) / (local_dof + borrowed)
    return noise, xp.minimum(local_dof + borrowed, xp.sum(dof, axis=1, keepdims=True))


def tube_length(bandwidths_across: np.ndarray, model: LocalModel) -> np.ndarray:
    """The angle through which the fit's weights turn along the curve."""
    u, weights = equivalent_kernel(model.kernel, model.degree, model.derivative)
    # Per bandwidth, in steps that a corner survives.
    lag = round(0.05 / (u[1] - u[0]))
    turning = np.arccos(weights[lag:] @ weights[:-lag] / (weights @ weights)) / 0.05
    # The weights turn faster near the ends, by about a radian for each degree.
    return turning * bandwidths_across + model.degree


@compiled
def error_of(curve: Curve, noise: RowNoise, scale: Array) -> Array:
    return where_known(curve, scale * namespace(scale).sqrt(noise.variance * curve.variance))


@compiled
def limits_around(
    centre: Curve, noise: RowNoise, scale: Array, z: Array, family: Family | None
) -> tuple[Array, Array]:
    xp = namespace(z)
    half_width = student(z, noise.dof) * error_of(centre, noise, scale)
    half_width = where_known(centre, xp.where(noise.dof >= 1, half_width, xp.inf))
    if family is None:
        return centre.values - half_width, centre.values + half_width
    return family.limits(centre.values, half_width, noise.of_family)
