"""The local polynomial smoother under scikit-learn's contract."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from xsmooth.api.fit import Fit
from xsmooth.api.smoothing import smooth

#: Bandwidths are chosen anew in the first sweeps of backfitting, then held so that it converges.
_CHOOSING_SWEEPS, _MOST_SWEEPS = 3, 50


class KernelRegressor(RegressorMixin, BaseEstimator):
    """`xsmooth.smooth` for one predictor; for several, a sum of one curve each, by backfitting.

    A point beyond the kernel's reach takes the curve's value at the nearest end of the data.
    ``fits_`` maps each predictor that is not constant to its `Fit`, and ``bandwidth_`` holds one
    bandwidth for each predictor.

    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> KernelRegressor(bandwidth=0.1).fit(X, 2 * X[:, 0]).predict([[0.25], [9.0]]).round(3)
    array([0.5, 2. ])
    """

    def __init__(
        self,
        degree: int = 1,
        bandwidth: float | str = "auto",
        kernel: str = "gaussian",
        method: str = "auto",
    ) -> None:
        self.degree, self.bandwidth, self.kernel, self.method = degree, bandwidth, kernel, method

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, dtype=np.float64)
        self._ends = X.min(axis=0), X.max(axis=0)
        varying = np.flatnonzero(np.ptp(X, axis=0)).tolist()
        self.intercept_, self.bandwidth_ = float(np.mean(y)), np.full(X.shape[1], np.nan)
        self.fits_: dict[int, Fit] = {}
        residuals, curves = y - self.intercept_, np.zeros(X.T.shape)
        for sweep in range(_MOST_SWEEPS if len(varying) > 1 else 1):
            before = residuals
            for j in varying:
                bandwidth = self.bandwidth if sweep < _CHOOSING_SWEEPS else self.bandwidth_[j]
                partial = residuals + curves[j]
                fit = smooth(X[:, j], partial, **self.get_params() | {"bandwidth": bandwidth})
                self.fits_[j], self.bandwidth_[j] = fit, fit.bandwidth
                curves[j] = fit.predict(X[:, j])
                residuals = partial - curves[j]
            if np.std(residuals - before) <= 1e-3 * np.std(y):
                break
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        total, inside = np.full(len(X), self.intercept_), np.clip(X, *self._ends)
        for j, fit in self.fits_.items():
            values = fit.predict(X[:, j])
            if (beyond := np.isnan(values)).any():
                values[beyond] = fit.predict(inside[beyond, j])
            total += values
        return total
