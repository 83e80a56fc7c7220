"""Local polynomial regression: the definition, and the one solve.

At a point t, with bandwidth h and vᵢ = (xᵢ - t) / unit, the polynomial of degree p minimises

    Σᵢ Wᵢ (yᵢ - β₀ - β₁ vᵢ - ... - βₚ vᵢᵖ)²,    Wᵢ = wᵢ K((xᵢ - t) / h).    (1)

Its normal equations need only the window's moments,

    Σₛ Sᵣ₊ₛ βₛ = Tᵣ,    Sᵣ = Σᵢ Wᵢ vᵢʳ,    Tᵣ = Σᵢ Wᵢ vᵢʳ yᵢ,                (2)

and the estimate of the ν-th derivative at t is

    ν! βᵥ / unitᵛ.                                                         (3)

The unit, which is h unless x's range is less, affects only rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import factorial
from typing import Any, NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.polynomials import (
    Orthogonal,
    Terms,
    condition,
    dot,
    inverse_row,
    orthogonal_basis,
    powers,
    quadratic_form,
)
from xsmooth.numerics.rows import contract
from xsmooth.smoothing.local.arguments import at_each_point, check_powers
from xsmooth.smoothing.local.kernels import FAINTEST, GAUSSIAN, KernelFunction, kernel_named
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import map_leaves


@dataclass(frozen=True)
class LocalModel:
    """Which local polynomial to fit, and whether its variance is wanted."""

    degree: int = 1
    derivative: int = 0
    kernel: KernelFunction = GAUSSIAN
    variance: bool = False

    @property
    def less_biased(self) -> "LocalModel":
        # One more degree removes the leading bias only when degree - derivative is odd.
        return replace(self, degree=self.degree + 2 - (self.degree - self.derivative) % 2)

    @property
    def title(self) -> str:
        names = "Nadaraya-Watson", "Local linear", "Local quadratic", "Local cubic"
        return names[self.degree] if self.degree < len(names) else f"Local degree-{self.degree}"


class Moments(NamedTuple):
    """S₀ to S₂ₚ and T₀ to Tₚ of (2), each ``(rows, m)``; for a variance, S with W squared."""

    design: tuple[Array, ...]
    response: tuple[Array, ...]
    squared: tuple[Array, ...] = ()


@compiled
def moments_at(
    points: Points, at: Array, bandwidth: Array, unit: Array, *, model: LocalModel
) -> Moments:
    """The sums of (2). ``bandwidth`` and ``unit`` broadcast against ``at (1 or rows, m)``.

    A unit of None is the bandwidth.
    """
    ones = namespace(at).ones_like(points.x[:1, :])
    filled = Points(*(ones if each is None else each for each in points))
    lengths = map_leaves(lambda each: each[:, :, None], (bandwidth, unit))
    return weighed(filled, points.x[:, None, :] - at[:, :, None], *lengths, model, contract)


def weighed(
    points: Points,
    distance: Array,
    bandwidth: Array,
    unit: Array | None,
    model: LocalModel,
    combine: Callable[[Array, Array], Array],
) -> Moments:
    """``combine`` of each K vʳ with the points' weights, or their sums: the terms of (2)."""
    u = distance * (1 / bandwidth)
    v, kernel = u if unit is None else distance * (1 / unit), model.kernel.weight(u)
    design, response, squared = [], [], []
    for r, terms in enumerate(powers(kernel, v, 2 * model.degree + 1)):
        design.append(combine(terms, points.weights))
        if r <= model.degree:
            response.append(combine(terms, points.sums))
        if model.variance:
            squared.append(combine(terms * kernel, points.squares))
    return Moments(tuple(design), tuple(response), tuple(squared))


class Solution(NamedTuple):
    """One coefficient of (2), as a ``row`` of S⁻¹ times T. For β₀, ``row[0]`` is the leverage."""

    moments: Moments
    basis: list[Orthogonal]
    row: Terms

    @property
    def coefficient(self) -> Array:
        return dot(self.row, self.moments.response)

    @property
    def variance(self) -> Array:
        """Of the coefficient, under noise of variance 1."""
        return quadratic_form(self.row, self.moments.squared)

    def is_regular(self, most_condition: Array) -> Array:
        return condition(self.basis, self.moments.design) < most_condition

    def other(self, degree: int, power: int) -> "Solution":
        """The coefficient of that power in the fit of that degree, from the same factors."""
        basis = self.basis[: degree + 1]
        return Solution(self.moments, basis, inverse_row(basis, power))


def solve(moments: Moments, power: int = 0, ridge: Terms = ()) -> Solution:
    """Solve (2) for the coefficient of that power of v, in every window at once.

    ``ridge`` adds its multiples of β₁² to βₚ² to the sum (1).
    """
    basis = orthogonal_basis(moments.design, ridge)
    return Solution(moments, basis, inverse_row(basis, power))


@compiled
def _estimate(points: Points, at: Array, bandwidth: Array, *, model: LocalModel) -> Array:
    xp, x = namespace(at), backend_of(at).without_gradient(points.x)
    width = xp.max(x, axis=1, keepdims=True) - xp.min(x, axis=1, keepdims=True)
    h = xp.where(bandwidth > 0, bandwidth, 1.0)
    unit = xp.where(width > 0, xp.minimum(h, width), h)
    moments = moments_at(points, at, h, unit, model=model)
    # Beyond these limits a window is empty, or rounding leaves fewer than six digits of (2).
    known = (bandwidth > 0) & (moments.design[0] > FAINTEST) & solve(moments).is_regular(1e10)
    # Such windows get the moments of a uniform v, as a masked 1/0 would still spoil gradients.
    design = tuple(xp.where(known, s, (1 - r % 2) / (r + 1)) for r, s in enumerate(moments.design))
    beta = solve(Moments(design, moments.response), model.derivative).coefficient
    return xp.where(known, factorial(model.derivative) * beta / unit**model.derivative, xp.nan)


def local_polynomial(
    x: Any,
    y: Any,
    at: Any,
    bandwidth: Any,
    degree: int = 1,
    *,
    derivative: int = 0,
    kernel: str = "gaussian",
    weights: Any = None,
) -> Array:
    """The local polynomial fit as a pure function, with nothing chosen and nothing mended.

    It works under ``jax.jit``, ``jax.grad``, ``jax.vmap`` and PyTorch's autograd, and takes time in
    proportion to n × m.

    Parameters
    ----------
    x, y : (..., n)
    at : (..., m)
    bandwidth : number, (m,) or (..., 1)
        It broadcasts against the result: one for each point, or for each data set.
    degree, derivative, kernel, weights
        As in `smooth`.

    Returns
    -------
    (..., m)
        A window with too few points gives NaN, and adds nothing to a gradient.

    References
    ----------
    Fan and Gijbels (1996). *Local Polynomial Modelling and Its Applications*. Chapman & Hall.

    Examples
    --------
    >>> local_polynomial([0, 1, 2, 3], [1, 3, 5, 7], at=[0.5, 2, 99], bandwidth=[1, 0.5, 1])
    array([ 2.,  5., nan])
    """
    check_powers(degree, derivative)
    model = LocalModel(int(degree), int(derivative), kernel_named(kernel))
    return at_each_point(partial(_estimate, model=model), x, y, at, bandwidth, weights, derivative)


def derivative_factor(unit: Array, derivative: int) -> Array:
    """Equation (3): turns the coefficient of a power of distances in ``unit`` into a derivative."""
    return factorial(derivative) / unit**derivative
