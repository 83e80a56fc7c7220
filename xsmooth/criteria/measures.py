"""The error criteria: distances from estimates to a true curve, or from data to a fit."""

import math
from collections.abc import Callable
from typing import Any

from xsmooth.criteria import window
from xsmooth.criteria.checks import aligned, check_grid, observations
from xsmooth.criteria.pointwise import PointwiseError, from_power_sums, power_sums
from xsmooth.criteria.target import Target, check_not_flat
from xsmooth.criteria.visual import VisualError
from xsmooth.errors import InputError, check_choice
from xsmooth.inputs.placement import placed
from xsmooth.inputs.shapes import batch_of, every_row, shared_rows
from xsmooth_backends import Array, namespace

# From this many curves against one truth, look-up tables beat a search for each.
_MANY_CURVES = 128


def _score(
    curves: tuple[Any, Any, Any],
    criterion: Callable[[Target, Array], Array],
    *,
    visual: VisualError | None = None,
    averaged: bool = False,
) -> Array:
    with placed(*curves) as place:
        xp = place.backend.xp
        grid, estimate, truth = aligned(
            place, 2, grid=curves[0], estimate=curves[1], truth=curves[2]
        )
        batch = batch_of(grid=grid, estimate=estimate, truth=truth)
        if averaged:
            _check_replicated(estimate)
        check_grid(grid, window.MOST_POINTS if visual else None)
        grid, truth = shared_rows(grid, batch), shared_rows(truth, batch)
        if visual and visual.scale == "truth":
            check_not_flat("truth", truth, "Use ise, which needs no rescaling.")
        reused = grid.shape[0] == truth.shape[0] == 1 and math.prod(batch) >= _MANY_CURVES
        scores = criterion(Target(grid, truth, reused=reused), every_row(estimate, batch))
        scores = xp.reshape(scores, batch)
        return place.scalar_or_array(xp.mean(scores, axis=-1) if averaged else scores)


def _check_replicated(estimates: Array) -> None:
    if estimates.ndim < 2 or estimates.shape[-2] < 2:
        raise InputError(
            "estimates must have the shape (..., replications, m), with at least 2 replications; "
            f"got {tuple(estimates.shape)}. Stack one curve for each replication."
        )


def ise(grid: Any, estimate: Any, truth: Any) -> Array:
    """The integrated squared error: the grid's step times the sum of squared errors.

    Parameters
    ----------
    grid : (..., m) array
        Increasing. Where it is uneven, each point weighs its local spacing.
    estimate, truth : (..., m) array
        The curves on the grid. Leading axes broadcast.

    Returns
    -------
    (...) array
        One error for each curve.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.ise([0, 0.5, 1], [1, 1, 1], [0, 1, 2]))
    1.0
    """
    return _score((grid, estimate, truth), Target.ise)


def l1_error(grid: Any, estimate: Any, truth: Any) -> Array:
    """The integrated absolute error.

    Parameters
    ----------
    grid : (..., m) array
        Increasing. Where it is uneven, each point weighs its local spacing.
    estimate, truth : (..., m) array
        The curves on the grid. Leading axes broadcast.

    Returns
    -------
    (...) array
        One error for each curve.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.l1_error([0, 0.5, 1], [3, 1, 1], [0, 1, 2]))
    2.0
    """
    return _score((grid, estimate, truth), Target.l1)


def sup_error(grid: Any, estimate: Any, truth: Any) -> Array:
    """The largest absolute error on the grid.

    Parameters
    ----------
    grid : (..., m) array
        Increasing.
    estimate, truth : (..., m) array
        The curves on the grid. Leading axes broadcast.

    Returns
    -------
    (...) array
        One error for each curve.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.sup_error([0, 0.5, 1], [3, 1, 1], [0, 1, 2]))
    3.0
    """
    return _score((grid, estimate, truth), Target.sup)


def mise(grid: Any, estimates: Any, truth: Any) -> Array:
    """The mean integrated squared error: the mean of `ise` over replications.

    Parameters
    ----------
    grid : (..., m) array
        Increasing. Where it is uneven, each point weighs its local spacing.
    estimates : (..., replications, m) array
        At least two curves on the grid.
    truth : (..., m) array
        The true curve. It broadcasts against `estimates`.

    Returns
    -------
    (...) array
        The mean over the replications.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.mise([0, 0.5, 1], [[1, 1, 1], [0, 1, 2]], [0, 1, 2]))
    0.5
    """
    return _score((grid, estimates, truth), Target.ise, averaged=True)


def visual_error(
    grid: Any,
    estimate: Any,
    truth: Any,
    *,
    graph: str = "points",
    symmetric: bool = False,
    norm: float = 2,
    scale: str = "truth",
) -> Array:
    """The visual error: how far the graph of an estimate lies from that of the truth.

    x and y are first rescaled to the unit square. Time grows with m times the number of grid steps
    in the largest distance.

    Parameters
    ----------
    grid : (..., m) array
        Increasing, with up to 100,001 points.
    estimate, truth : (..., m) array
        The curves on the grid. Leading axes broadcast.
    graph : "points" or "segments"
        Measure to the nearest grid point of the other curve, or to the lines that join them.
    symmetric : bool
        Add the way back, from the truth to the estimate. Norm 1 gives the sum of the two ways,
        norm 2 the root of their summed squares, and inf the larger.
    norm : 1, 2 or inf
        The norm of the distances.
    scale : "truth" or "both"
        Whose graph fills the unit square.

    Returns
    -------
    (...) array
        One error for each curve, not squared.

    References
    ----------
    Marron, J. S. and Tsybakov, A. B. (1995). Visual error criteria for qualitative smoothing.
    *Journal of the American Statistical Association* 90, 499–507.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> round(float(xs.visual_error([0, 0.5, 1], [0, 1, 1], [0, 0.5, 1], graph="segments")), 6)
    0.25
    >>> float(xs.visual_error([0, 0.5, 1], [0, 0, 0], [0, 1, 0], symmetric=True, norm=np.inf))
    1.0
    """
    error = VisualError(graph, symmetric, norm, scale)

    def root(target: Target, curves: Array) -> Array:
        score = error.score(target, curves)
        return namespace(curves).sqrt(score) if norm == 2 else score

    return _score((grid, estimate, truth), root, visual=error)


def eve(
    grid: Any,
    estimates: Any,
    truth: Any,
    *,
    graph: str = "points",
    symmetric: bool = False,
    norm: float = 2,
    scale: str = "truth",
) -> Array:
    """The expected visual error: the mean of `visual_error`, squared for norm 2.

    Parameters
    ----------
    grid : (..., m) array
        Increasing. Where it is uneven, each point weighs its local spacing.
    estimates : (..., replications, m) array
        At least two curves on the grid.
    truth : (..., m) array
        The true curve. It broadcasts against `estimates`.
    graph : "points" or "segments"
        Measure to the nearest grid point of the other curve, or to the lines that join them.
    symmetric : bool
        Add the way back, from the truth to the estimate.
    norm : 1, 2 or inf
        The norm of the distances.
    scale : "truth" or "both"
        Whose graph fills the unit square.

    Returns
    -------
    (...) array
        The mean over the replications.

    References
    ----------
    Marron, J. S. and Tsybakov, A. B. (1995). Visual error criteria for qualitative smoothing.
    *Journal of the American Statistical Association* 90, 499–507.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.eve([0, 0.5, 1], [[0, 1, 1], [0, 0.5, 1]], [0, 0.5, 1]))
    0.0625
    """
    error = VisualError(graph, symmetric, norm, scale)
    return _score((grid, estimates, truth), error.score, visual=error, averaged=True)


def pointwise_error(estimates: Any, truth: Any) -> PointwiseError:
    """Bias, variance and mean squared error at each point.

    The variance divides by the number of replications, so that `mse = bias**2 + variance`.

    Parameters
    ----------
    estimates : (..., replications, m) array
        At least two curves.
    truth : (..., m) array
        The true curve at the same points.

    Returns
    -------
    PointwiseError
        The three curves, and their Monte Carlo standard errors.

    Examples
    --------
    >>> import xsmooth as xs
    >>> error = xs.pointwise_error([[1, 2], [3, 2]], [1, 2])
    >>> error.bias, error.variance, error.mse
    (array([1., 0.]), array([1., 0.]), array([2., 0.]))
    """
    with placed(estimates, truth) as place:
        estimates, truth = aligned(place, 1, estimates=estimates, truth=truth)
        _check_replicated(estimates)
        mean = place.backend.xp.mean(estimates, axis=-2)
        batch_of(estimates=mean, truth=truth)
        sums = power_sums(estimates - mean[..., None, :])
        curves = from_power_sums(sums, estimates.shape[-2], mean - truth)
        return PointwiseError(*map(place.result, place.backend.xp.broadcast_arrays(*curves)))


def sse(y: Any, fitted: Any) -> Array:
    """The sum of squared residuals.

    Parameters
    ----------
    y, fitted : (..., n) array
        The observations and their fitted values. Leading axes broadcast.

    Returns
    -------
    (...) array
        One sum for each data set.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.sse([1, 2, 3], [1, 1, 1]))
    5.0
    """
    with placed(y, fitted) as place:
        y, fitted = observations(place, y=y, fitted=fitted)
        batch_of(y=y, fitted=fitted)
        return place.scalar_or_array(place.backend.xp.sum((y - fitted) ** 2, axis=-1))


def sve(x: Any, y: Any, grid: Any, estimate: Any, *, graph: str = "points") -> Array:
    """The sum of squared distances from the data to a fitted curve, in the data's own units.

    Parameters
    ----------
    x, y : (..., n) array
        The observations.
    grid, estimate : (..., m) array
        The curve, on an increasing grid.
    graph : "points" or "segments"
        Measure to the curve's nearest grid point, or to the lines that join them.

    Returns
    -------
    (...) array
        One sum for each data set.

    References
    ----------
    Chung, S. S. *A Comparison Study on the Error Criteria in Nonparametric Regression Estimators*.

    Examples
    --------
    >>> import xsmooth as xs
    >>> float(xs.sve([0], [1], [0, 1], [0, 1], graph="segments"))
    0.5
    """
    check_choice("graph", graph, window.GRAPHS)
    with placed(x, y, grid, estimate) as place:
        xp = place.backend.xp
        x, y = observations(place, x=x, y=y)
        grid, estimate = aligned(place, 2, grid=grid, estimate=estimate)
        batch = batch_of(x=x, y=y, grid=grid, estimate=estimate)
        check_grid(grid, window.MOST_POINTS)
        points = shared_rows(x, batch), every_row(y, batch)
        curve = shared_rows(grid, batch), shared_rows(estimate, batch)
        distances = window.squared_distances(points, curve, graph)
        return place.scalar_or_array(xp.reshape(xp.sum(distances, axis=1), batch))
