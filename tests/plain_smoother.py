"""The oracle: local polynomials one point at a time, by least squares, with the thin-data rule."""

from math import factorial, sqrt

import numpy as np

RADII = {
    "gaussian": np.inf,
    "epanechnikov": sqrt(5),
    "biweight": sqrt(7),
    "triweight": 3,
    "tricube": sqrt(243 / 35),
    "uniform": sqrt(3),
}


def kernel_weight(u, kernel):
    v = np.minimum(np.abs(u) / RADII[kernel], 1)
    return {
        "gaussian": np.exp(-(u**2) / 2),
        "epanechnikov": 1 - v**2,
        "biweight": (1 - v**2) ** 2,
        "triweight": (1 - v**2) ** 3,
        "tricube": (1 - v**3) ** 3,
        "uniform": 1.0 * (v < 1),
    }[kernel]


def smoother_weights(x, t, h, degree=1, derivative=0, kernel="gaussian", weights=1.0):
    """The weights l of the fit at t, and whether the degree hung on a near tie with a limit."""
    unit = min(h, np.ptp(x))
    root = np.sqrt(weights * kernel_weight((x - t) / h, kernel))
    borderline = False
    for kept in range(degree, -1, -1):
        design = np.vander((x - t) / unit, kept + 1, increasing=True) * root[:, None]
        spectrum = np.linalg.svd(design, compute_uv=False) ** 2
        ratio = spectrum[-1] / spectrum[0]
        rows = np.linalg.pinv(design) * root
        noise = rows[0] @ rows[0]
        borderline |= noise <= 2 and 0.999e-6 < ratio < 3e-6
        if ratio >= 1e-6 and noise <= 2:
            break
    if derivative > kept:
        return np.full(len(x), np.nan), borderline
    return rows[derivative] * factorial(derivative) / unit**derivative, borderline


def plain_fit(x, y, at, h, degree=1, derivative=0, kernel="gaussian", weights=1.0):
    """The values, and where they are clear of the singularity limit, which is only approximate."""

    def value(t):
        row, borderline = smoother_weights(x, t, h, degree, derivative, kernel, weights)
        return row @ (y - y.mean()) + (derivative == 0) * y.mean(), borderline

    def complete(t):
        if max(x.min() - t, t - x.max()) > min(4, RADII[kernel]) * h:
            return np.nan, False
        if max(x.min() - t, t - x.max()) > h:
            # That far out, a fit is given only at its full degree.
            top, borderline = smoother_weights(x, t, h, degree, degree, kernel, weights)
            if np.isnan(top).any():
                return np.nan, borderline
        if x.min() < t < x.max():
            left, right = x[x <= t].max(), x[x >= t].min()
            if right - left > min(4, 2 * RADII[kernel]) * h:
                (start, first), (stop, second) = value(left), value(right)
                line = np.interp(t, [left, right], [start, stop])
                return np.nan if derivative else line, first or second
        return value(t)

    values, borderline = zip(*map(complete, at), strict=True)
    return np.array(values), ~np.array(borderline)


def hat_matrix(x, h, **options):
    return np.array([smoother_weights(x, t, h, **options)[0] for t in x])
