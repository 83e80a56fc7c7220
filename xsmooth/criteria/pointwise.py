"""Bias, variance and MSE at each point, from sums that add up across chunks."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
from xsmooth_backends import Array, namespace


class PointwiseError(NamedTuple):
    """The error of an estimator at each point.

    Attributes
    ----------
    bias, variance, mse : (..., m) array
        `mse = bias**2 + variance`.
    bias_std_error, variance_std_error, mse_std_error : (..., m) array
        Their Monte Carlo standard errors.
    """

    bias: Array
    variance: Array
    mse: Array
    bias_std_error: Array
    variance_std_error: Array
    mse_std_error: Array


@compiled
def power_sums(errors: Array) -> Array:
    """Sums ``(..., 4, m)`` of the first four powers of ``errors (..., replications, m)``."""
    xp = namespace(errors)
    squares = errors * errors
    powers = errors, squares, squares * errors, squares * squares
    return xp.stack([xp.sum(power, axis=-2) for power in powers], axis=-2)


def from_power_sums(sums: Array, count: Array, centre: Array = 0.0) -> PointwiseError:
    """The curves of ``count`` errors, given the `power_sums` of the errors less ``centre``."""
    xp = namespace(sums)
    mean, second, third, fourth = (sums[..., power, :] / count for power in range(4))
    variance = xp.maximum(second - mean**2, 0.0)
    central_third = third - 3 * mean * second + 2 * mean**3
    central_fourth = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    variance_of_squares = central_fourth - variance**2
    bias = mean + centre

    def std_error(of_variance: Array) -> Array:
        return xp.sqrt(xp.maximum(of_variance, 0.0) / (count - 1))

    return PointwiseError(
        bias,
        variance,
        bias**2 + variance,
        std_error(variance),
        std_error(variance_of_squares),
        std_error(variance_of_squares + 4 * bias * central_third + 4 * bias**2 * variance),
    )
