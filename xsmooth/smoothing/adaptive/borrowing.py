"""What a small data set borrows from others like it: smoothness and noise, but never values."""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, indices
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import average
from xsmooth.numerics.soft import ramp
from xsmooth.smoothing.adaptive.ladder import Ladder, coarser
from xsmooth_backends import Array, namespace

#: Between these numbers of points, a data set comes to show its own smoothness.
_FEW, _ENOUGH = 15, 100
_LEAST_LENDERS = 4


class Borrowed(NamedTuple):
    #: ``(1, m)`` rising x, and ``(rows, m)``: the log bandwidth that the others suggest there.
    x: Array
    log_bandwidth: Array
    #: A column: how far to heed them, from 0 to 1.
    share: Array
    #: Columns: the variance of y that the others suggest, and its degrees of freedom.
    noise: Array = None
    dof: Array = None


def share_of(sizes: np.ndarray) -> np.ndarray:
    return ramp(np.log(_ENOUGH / sizes), 0.0, np.log(_ENOUGH / _FEW))


def pool_bandwidths(x: np.ndarray, bandwidths: np.ndarray, sizes: np.ndarray) -> Borrowed:
    """From each data set's own ``bandwidths (rows, m)`` at x, which are NaN beyond its data.

    The best bandwidth falls about as n^(-1/5). With that allowed for, this takes their lower
    quartile, since a few points more often hide detail than feign it. Each counts by its size.
    """
    allowance = np.log(sizes[:, None]) / 5
    logs = np.log(bandwidths) + allowance
    known = ~np.isnan(logs)
    counts = known * sizes[:, None]
    logs = np.where(known, logs, np.inf)
    quartile = np.quantile(logs, 0.25, axis=0, weights=counts, method="inverted_cdf")
    return Borrowed(x[None, :], quartile - allowance, share_of(sizes)[:, None])


def pool_noise(borrowed: Borrowed, variances: np.ndarray, dof: np.ndarray) -> Borrowed:
    """An inverse χ² prior, from the moments of the log ``variances (rows,)``.

    The more they differ beyond what their ``dof`` explains, the less of it the prior has.
    """
    from scipy.special import digamma, polygamma

    usable = (variances > 0) & (dof > 0.5)
    if usable.sum() < _LEAST_LENDERS:
        return borrowed
    half = dof[usable] / 2
    logs = np.log(variances[usable]) - digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - polygamma(1, half).mean()
    # Few data sets can look alike by chance, so the prior gets at most their number as freedom.
    halves = np.geomspace(len(half) / 2, 1e-3, 200)
    prior = np.interp(excess, polygamma(1, halves), halves)
    noise = np.exp(logs.mean() + digamma(prior) - np.log(prior))
    return borrowed._replace(noise=np.array([[noise]]), dof=2 * prior * borrowed.share)


@compiled
def with_borrowed_noise(
    borrowed: Borrowed, noise: Array, dof: Array, scale: Array
) -> tuple[Array, Array]:
    """By what a data set's own ``noise`` is multiplied, and the degrees of freedom it then has."""
    own, both = average(noise) * scale**2, dof + borrowed.dof
    return (dof + borrowed.dof * borrowed.noise / own) / both, both


def _suggested(borrowed: Borrowed, x: Array, ladder: Ladder) -> Array:
    """What each level keeps if the curve is to have the borrowed bandwidth."""
    xp, levels = namespace(x), namespace(x).log(ladder.bandwidth)
    wanted = locate(borrowed.x, x).line(borrowed.log_bandwidth) - xp.log(x[:, -1:] - x[:, :1])
    above = coarser(levels, 1.0)
    shrinkage = clamp((above - wanted[:, None, :]) / (above - levels), 0.0, 1.0)
    return xp.where(indices(levels.shape[1], x)[None, :, None] == 0, 1.0, shrinkage)


@compiled
def at_least_borrowed(least: Array, borrowed: Borrowed, x: Array, ladder: Ladder) -> Array:
    suggested = borrowed.share[:, :, None] * _suggested(borrowed, x, ladder)
    return namespace(x).maximum(least, suggested)


@compiled
def toward_borrowed(shrinkage: Array, borrowed: Borrowed, x: Array, ladder: Ladder) -> Array:
    """Detail that the others lack stays only where the data set is nearly sure of it."""
    pooled = namespace(x).maximum(_suggested(borrowed, x, ladder), (shrinkage * shrinkage) ** 2)
    return shrinkage + borrowed.share[:, :, None] * (pooled - shrinkage)
