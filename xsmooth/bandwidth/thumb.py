"""Fan and Gijbels' rule of thumb: the asymptotically best bandwidth for one global polynomial."""

from math import comb

import numpy as np

from xsmooth.bandwidth.choice import Choice
from xsmooth.bandwidth.polynomial_fits import PowerSums, least_squares, power_sums
from xsmooth.bandwidth.search import search_limits
from xsmooth.numerics.arrays import compiled, namespace, to_host
from xsmooth.numerics.polynomials import quadratic_form
from xsmooth.smoothers.kernels import Kernel, equivalent_kernel
from xsmooth.smoothers.local import Local
from xsmooth.smoothers.sample import Sample, Scaling
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array


def kernel_constant(kernel: Kernel, degree: int, derivative: int) -> float:
    """The kernel's factor in the best bandwidth, for an odd ``degree - derivative``."""
    u, weights = equivalent_kernel(kernel, degree, derivative)
    step = u[1] - u[0]
    roughness, moment = step * weights @ weights, step * weights @ u ** (degree + 1)
    ratio = (2 * derivative + 1) * roughness / (2 * (degree + 1 - derivative) * moment**2)
    return ratio ** (1 / (2 * degree + 3))


def rule_of_thumb(sample: Sample, fit: Local) -> Choice:
    # An even degree - derivative has the same variance, and order of bias, as the next degree.
    degree = fit.degree + 1 - (fit.degree - fit.derivative) % 2
    sums = power_sums(sample.ordered, ((0, sample.size),), degree + 3)
    rss, roughness, inflation = to_host(
        _residual_and_roughness(sums, sample.scaling, sample.points.squares)
    )
    noise = inflation * np.maximum(rss, 0) / (sample.size - degree - 4)
    # t runs over a length of 2.
    in_t = (2 * noise / roughness) ** (1 / (2 * degree + 3))
    wanted = kernel_constant(fit.kernel, degree, fit.derivative) * in_t * sample.extent.width / 2
    smallest, largest = search_limits(sample)
    # A polynomial that leaves no residual, or has no such derivative, sets no limit on h.
    bandwidth = np.clip(np.where(wanted > 0, wanted, np.inf), smallest, largest)
    return Choice(bandwidth, (bandwidth != wanted) * int(Status.SEARCH_EDGE))


@compiled
def _residual_and_roughness(sums: PowerSums, scaling: Scaling, squares: Array) -> Array:
    """The weighted sums of squared residuals and of the squared Taylor coefficient that causes
    the bias, and the factor by which unequal weights inflate the variance."""
    xp = namespace(sums[0])
    beta, explained, moments = least_squares(PowerSums(*(each[:, 0, :] for each in sums)))
    order = len(beta) - 3
    taylor = [comb(order + k, k) * beta[order + k] for k in range(3)]
    rss = scaling.energy[:, 0] - explained
    inflation = xp.ones_like(rss)
    if squares is not None:
        inflation = inflation * squares.shape[1] * xp.sum(squares, axis=1) / moments[0] ** 2
    return xp.stack([rss, quadratic_form(taylor, moments), inflation])
