"""The penalised fit, and the penalty λ of greatest restricted likelihood.

The modes are k splines that are orthonormal over the data, and orthogonal in roughness (Demmler
and Reinsch). Two are straight. If y has the coefficient zⱼ on a mode of roughness sⱼ, the fit has

    βⱼ = κⱼ zⱼ,    with the posterior variance σ² κⱼ,    κⱼ = 1 / (1 + λ sⱼ).      (1)

With R the sum of squares that no spline explains, minus twice the restricted log likelihood is

    (n - 2) log(R + Σ (1 - κⱼ) zⱼ²) - Σ log(1 - κⱼ),                               (2)

over the modes that bend, and σ² is the first logarithm's argument over n - 2. If σ² is known to be
1, the first term is just Σ (1 - κⱼ) zⱼ². So each trial of λ costs k steps, whatever n is.
"""

from typing import NamedTuple

from xsmooth.execution.arrays import clamp, floats, indices
from xsmooth.numerics.rows import contract, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.spline.basis import identity, roughness_root
from xsmooth_backends import Array, namespace

#: Sums of squares are known to about this share.
_ROUNDING = 1e-13
#: What a B-spline without data weighs.
_LEAST_WEIGHT = 1e-38
#: The scan runs from where every mode loses under e⁻³⁰ of itself to where each keeps under e⁻¹².
_ROUGHEST, _SMOOTHEST, _TRIALS = 30.0, 12.0, 64
_NEWTON_STEPS = 3
#: Of equally likely fits, as all are to three points, this tilt of (2) picks the smoothest.
_TILT = 1e-9


class Splines(NamedTuple):
    """Fits in terms of their modes. The first two have one row if all share x and weights."""

    knots: Array
    #: ``(1 or rows, k, k)``: a column of control points for each mode.
    modes: Array
    #: ``(rows, k)`` twice: β and κ of (1).
    coefficients: Array
    kept: Array
    #: A column: σ².
    variance: Array


class Likelihood(NamedTuple):
    """The terms of (2). The last two are columns, or None if σ² is known."""

    roughness: Array
    squares: Array
    unexplained: Array = None
    dof: Array = None


def modes_of(products: Array, root: Array | None) -> tuple[Array, Array | None]:
    """From the B-splines' `gram` and `roughness_root`: the modes, and s for all but the last 2."""
    xp, unit = namespace(products), identity(products.shape[1], products)
    # With a unit diagonal, the inverse's pivots cannot cancel however unequal the weights are.
    lengths = xp.sqrt(total(unit * products) + _LEAST_WEIGHT)
    factor = xp.linalg.cholesky(
        xp.where(unit > 0, 1 + _ROUNDING, products / (lengths * lengths.mT))
    )
    whitening = xp.linalg.inv(factor).mT / lengths
    if root is None:
        return whitening, None
    # Uneven knots spread s over more decades than an eigendecomposition would resolve.
    _, singular, rotation = xp.linalg.svd(root @ whitening)
    return whitening @ rotation.mT, singular**2 + 1e-60 * singular[:, :1] ** 2


def root_of(knots: Array) -> Array | None:
    """None for two knots, between which nothing bends."""
    return roughness_root(knots) if knots.shape[1] > 2 else None


def kept_shares(roughness: Array, log_penalty: Array) -> Array:
    """κ of (1), for all k modes."""
    xp = namespace(roughness)
    kept = 1 / (1 + xp.exp(log_penalty) * roughness)
    straight = xp.ones_like(kept[:, :1])
    return xp.concat([kept, straight, straight], axis=1)


def search_range(roughness: Array) -> tuple[Array, Array]:
    """Of log λ."""
    log = namespace(roughness).log
    return -log(roughness[:, :1]) - _ROUGHEST, _SMOOTHEST - log(roughness[:, -1:])


def scan(likelihood: Likelihood) -> Array:
    """log λ near the deepest minimum of (2), which may have several."""
    xp, (roughness, squares, unexplained, dof) = namespace(likelihood.squares), likelihood
    low, high = search_range(roughness)
    step = (high - low) / (_TRIALS - 1)
    trials = low + step * floats(indices(_TRIALS, low))
    odds = roughness[:, :, None] * xp.exp(trials)[:, None, :]
    lost = odds / (1 + odds)
    misfit = contract(lost.mT, squares)
    misfit = misfit if dof is None else dof * xp.log(unexplained + misfit)
    cost = misfit - (xp.sum(xp.log(lost), axis=1) + _TILT * trials)
    # A minimum between two trials is as deep as the parabola through the nearest three.
    fall, rise = cost[:, :-2] - cost[:, 1:-1], cost[:, 2:] - cost[:, 1:-1]
    shift = clamp((fall - rise) / (xp.abs(fall + rise) + TINY), -1.0, 1.0)
    best = xp.argmin(cost[:, 1:-1] - shift * (fall - rise) / 8, axis=1, keepdims=True)
    return low + step * (1 + floats(best) + take_in_rows(shift, best) / 2)


def newton_step(likelihood: Likelihood, log_penalty: Array) -> Array:
    """For log λ on (2): downhill, and at most 1."""
    xp, (roughness, squares, unexplained, dof) = namespace(log_penalty), likelihood
    odds = xp.exp(log_penalty) * roughness
    kept = 1 / (1 + odds)
    lost = odds * kept
    rate = lost * kept
    slope, bend = xp.vecdot(squares, rate), xp.vecdot(squares * rate, kept - lost)
    slope, bend = slope[:, None], bend[:, None]
    if dof is not None:
        misfit = unexplained + xp.vecdot(squares, lost)[:, None]
        slope, bend = dof * slope / misfit, dof * (bend / misfit - (slope / misfit) ** 2)
    slope, bend = slope - total(kept) - _TILT, bend + total(rate)
    return -slope / xp.maximum(bend, xp.abs(slope) + TINY)


def by_reml(knots: Array, products: Array, sums: Array, energy: Array, count: Array) -> Splines:
    """From the B-splines' products with each other and with y, y's own, and n."""
    xp = namespace(knots)
    modes, roughness = modes_of(products, root_of(knots))
    z = contract(modes.mT, sums)
    squares = z * z
    unexplained = xp.maximum(energy - total(squares), _ROUNDING * energy) + TINY**2
    if roughness is None:
        kept = xp.ones_like(z)
    else:
        likelihood = Likelihood(roughness, squares[:, :-2], unexplained, count - 2)
        log_penalty = scan(likelihood)
        for _ in range(_NEWTON_STEPS):
            log_penalty = log_penalty + newton_step(likelihood, log_penalty)
        kept = kept_shares(roughness, log_penalty)
    variance = (unexplained + xp.vecdot(squares, 1 - kept)[:, None]) / (count - 2)
    return Splines(knots, modes, kept * z, kept, variance)  # Equation (1).
