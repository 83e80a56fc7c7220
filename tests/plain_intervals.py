"""The oracle for intervals and bands: whole matrices, and SciPy's quantiles and quadrature."""

import numpy as np
from scipy import optimize, stats

from plain_smoother import hat_matrix, smoother_weights


def tube_critical_value(level, bandwidths_across, degree, derivative):
    """The root of the tube formula, 2 (1 - Φ(z)) + κ exp(-z²/2) / π = 1 - level."""
    u = np.linspace(-10, 10, 4001)
    weights = smoother_weights(u, 0.0, 1.0, degree, derivative)[0]
    speed = np.linalg.norm(np.gradient(weights, u)) / np.linalg.norm(weights)
    length = speed * bandwidths_across + degree
    return optimize.brentq(
        lambda z: 2 * stats.norm.sf(z) + length / np.pi * np.exp(-z * z / 2) - (1 - level), 0, 10
    )


def plain_interval(x, y, at, h, level, simultaneous, degree=1, derivative=0, weights=None):
    """The centres and half-widths, for the Gaussian kernel."""
    weights = np.ones(len(x)) if weights is None else weights
    h = min(h, np.ptp(x) / 12) if degree >= 2 else h
    degree += 1 if (degree - derivative) % 2 else 2
    rows = np.array([smoother_weights(x, t, h, degree, derivative, weights=weights)[0] for t in at])

    to_residuals = np.eye(len(x)) - hat_matrix(x, h, degree=degree, weights=weights)
    squares, expected = (to_residuals @ y) ** 2, np.sum(to_residuals**2, axis=1)
    overall = (weights**2 @ squares) / (weights**2 @ expected)
    window = weights**2 * stats.norm.pdf(x, x[:, None], 1.5 * h)
    # Scaled so that the weights add up to the number of points that they amount to.
    window *= (window.sum(axis=1) / np.sum(window**2, axis=1))[:, None]
    freedom = np.maximum(window @ expected, 5)
    noise = (window @ squares + (freedom - window @ expected) * overall) / freedom
    freedom = np.interp(at, x, freedom)

    z = stats.norm.ppf((1 + level) / 2)
    if simultaneous:
        z = tube_critical_value(level, np.ptp(x) / h, degree, derivative)
    t = stats.t.isf(stats.norm.sf(z), np.minimum(freedom, expected.sum()))
    return rows @ y, t * np.sqrt(rows**2 @ noise)
