"""Fan and Gijbels' rule of thumb: the asymptotically best bandwidth for one global polynomial."""

from math import comb

import numpy as np

from xsmooth.execution.arrays import compiled, to_host
from xsmooth.inputs.point_set import PointSet, Scaling
from xsmooth.numerics.polynomials import quadratic_form
from xsmooth.smoothing.local.bandwidth.polynomial_fits import PowerSums, least_squares, stretch_sums
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.local.bandwidth.search import search_limits
from xsmooth.smoothing.local.kernels import KernelFunction, equivalent_kernel
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.status import Status
from xsmooth_backends import Array, namespace


def kernel_constant(kernel: KernelFunction, degree: int, derivative: int) -> float:
    """The kernel's factor in the best bandwidth, for an odd ``degree - derivative``."""
    u, weights = equivalent_kernel(kernel, degree, derivative)
    step = u[1] - u[0]
    roughness, moment = step * weights @ weights, step * weights @ u ** (degree + 1)
    ratio = (2 * derivative + 1) * roughness / (2 * (degree + 1 - derivative) * moment**2)
    return ratio ** (1 / (2 * degree + 3))


class Thumb(Rule):
    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        # An even degree - derivative has the same variance, and order of bias, as the next degree.
        degree = model.degree + 1 - (model.degree - model.derivative) % 2
        sums = stretch_sums(data.ordered, ((0, data.size),), degree + 3)
        rss, roughness, inflation = to_host(
            _residual_and_roughness(sums, data.scaling, data.points.squares)
        )
        noise = inflation * np.maximum(rss, 0) / (data.size - degree - 4)
        # t runs over a length of 2.
        in_t = (2 * noise / roughness) ** (1 / (2 * degree + 3))
        wanted = (
            kernel_constant(model.kernel, degree, model.derivative) * in_t * data.extent.width / 2
        )
        smallest, largest = search_limits(data)
        # A polynomial that leaves no residual, or has no such derivative, sets no limit on h.
        bandwidth = np.clip(np.where(wanted > 0, wanted, np.inf), smallest, largest)
        return Bandwidths(bandwidth, (bandwidth != wanted) * int(Status.SEARCH_EDGE))


@compiled
def _residual_and_roughness(sums: PowerSums, scaling: Scaling, squares: Array) -> Array:
    """The weighted sums of squared residuals and of the squared Taylor coefficient that causes
    the bias, and the factor by which unequal weights inflate the variance."""
    xp = namespace(sums[0])
    moments, targets = ([each[:, 0] for each in part] for part in sums.by_power())
    beta, explained = least_squares(moments, targets)
    order = len(beta) - 3
    taylor = [comb(order + k, k) * beta[order + k] for k in range(3)]
    rss = scaling.energy[:, 0] - explained
    inflation = xp.ones_like(rss)
    if squares is not None:
        inflation = inflation * squares.shape[1] * xp.sum(squares, axis=1) / moments[0] ** 2
    return xp.stack([rss, quadratic_form(taylor, moments), inflation])
