"""The spline's restricted likelihood, from dense matrices and SciPy's natural splines."""

import numpy as np
from scipy.interpolate import CubicSpline


class PlainSpline:
    def __init__(self, x, k):
        knots = np.quantile(np.unique(x), np.linspace(0, 1, k))
        self.basis = CubicSpline(knots, np.eye(k), bc_type="natural")
        self.X, h = self.basis(x), np.diff(knots)
        # Simpson's rule is exact for the square of a straight line.
        ends, middles = self.basis(knots, 2), self.basis(knots[:-1] + h / 2, 2)
        parts = (ends[:-1], 1), (middles, 4), (ends[1:], 1)
        self.S = sum(bends.T * (weight * h / 6) @ bends for bends, weight in parts)

    def gaussian(self, y, penalty):
        """Minus twice the log likelihood, and the coefficients."""
        X, (n, k) = self.X, self.X.shape
        H = X.T @ X + penalty * self.S
        beta = np.linalg.solve(H, X.T @ y)
        misfit = (n - 2) * np.log(y @ (y - X @ beta))
        return misfit + np.linalg.slogdet(H)[1] - (k - 2) * np.log(penalty), beta

    def poisson(self, y, penalty):
        X, k, eta = self.X, len(self.S), np.log(y + 0.5)
        for _ in range(20):
            H = X.T * np.exp(eta) @ X + penalty * self.S
            beta = np.linalg.solve(H, X.T @ (np.exp(eta) * (eta - 1) + y))
            eta = X @ beta
        misfit = 2 * np.sum(np.exp(eta) - y * eta) + penalty * beta @ self.S @ beta
        return misfit + np.linalg.slogdet(H)[1] - (k - 2) * np.log(penalty), beta
