"""Expected test error as noise, squared bias and variance, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xsmooth.errors import InputError, check_between
from xsmooth.execution.arrays import copied
from xsmooth.inputs.numpy_code import call_own
from xsmooth.inputs.placement import Placement, check_finite, placed
from xsmooth.inputs.predictors import dataset
from xsmooth.models.methods import Linear, Neighbors
from xsmooth_backends import Array


@dataclass(frozen=True)
class Decomposition:
    """The expected squared error of a new observation at each point, and its three parts.

    Attributes
    ----------
    noise : float
        σ², which no method can remove.
    squared_bias, variance : (..., m) array
        Those of the prediction.
    total : (..., m) array
        The sum of the three.
    """

    noise: float
    squared_bias: Array
    variance: Array
    total: Array


def bias_variance(
    X: Any,
    truth: Callable[[Array], Array],
    method: Linear | Neighbors,
    *,
    sigma: float,
    at: Any = None,
) -> Decomposition:
    """Split a method's test error for y = truth(X) + noise, with X held fixed.

    Both models predict by a weighted sum l·y, so the bias is l·truth(X) - truth(at) and the
    variance σ²‖l‖². For k-NN without ties that is σ²/k; for a linear model with q coefficients
    it averages σ²q/n over the rows of X.

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    truth : callable
        Gets `X` or `at` as the backend's array, and returns a value for each row.
    method : Linear or Neighbors
        With a fixed k.
    sigma : float
        The noise's standard deviation.
    at : (..., m, p) array, optional
        Where to predict; X by default.

    Returns
    -------
    Decomposition
        The noise, squared bias, variance and their sum at each point.

    References
    ----------
    Geman, S., Bienenstock, E. and Doursat, R. (1992). Neural networks and the bias/variance
    dilemma. *Neural Computation* 4, 1–58.

    Examples
    --------
    >>> import xsmooth as xs
    >>> method = xs.Neighbors(k=2)
    >>> parts = xs.bias_variance([0, 1, 2, 3], lambda x: x**2, method, sigma=1.0, at=[0.5])
    >>> parts.noise, parts.squared_bias, parts.variance, parts.total
    (1.0, array([0.0625]), array([0.5]), array([1.5625]))
    """
    if not isinstance(method, Linear | Neighbors):
        raise InputError(f"method must be Linear(...) or Neighbors(...); got {method!r}.")
    if getattr(method, "k", None) == "auto":
        raise InputError("k='auto' depends on the noise, so it has no closed form. Give k.")
    if not callable(truth):
        raise InputError(f"truth must be a function of X; got {type(truth).__name__}.")
    noise = 0.0 if sigma == 0 else check_between("sigma", sigma, 0, 1e150) ** 2
    at = X if at is None else at
    with placed(X, at) as place:
        xp = place.backend.xp
        if hasattr(X, "columns") and set(X.columns) <= set(getattr(at, "columns", ())):
            at = at[list(X.columns)]
        data, points = dataset(place, X, _evaluate(place, truth, "X", X)).facing(at, "at")
        fitted = method.fit(data.sample())
        expected, weights = fitted.mean_and_variance(fitted.for_each_set(points))
        target = xp.broadcast_to(_evaluate(place, truth, "at", at), (*data.batch, points.shape[1]))
        bias = (expected - xp.reshape(target, expected.shape)) ** 2
        variance = xp.broadcast_to(noise * weights[:, None, :], bias.shape)
        return Decomposition(noise, *map(data.result, (bias, variance, noise + bias + variance)))


def _evaluate(place: Placement, truth: Callable[[Array], Array], name: str, points: Any) -> Array:
    xp = place.backend.xp
    points = place.floats(name, points)
    check_finite(name, points)
    points = xp.reshape(points, (1,)) if points.ndim == 0 else points
    values = place.floats(f"truth({name})", call_own("truth", truth, copied(points)))
    shape = tuple(points.shape if points.ndim == 1 else points.shape[:-1])
    if values.shape not in {shape, (), (*shape, 1)}:
        raise InputError(
            f"truth must return one value for each row of {name}, of shape {shape}; "
            f"got {tuple(values.shape)}."
        )
    check_finite(f"truth({name})", values)
    return xp.reshape(values, shape) if values.ndim else xp.broadcast_to(values, shape)
