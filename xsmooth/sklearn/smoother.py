"""Any method, and the local polynomial in particular, under scikit-learn's contract."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from xsmooth.ends import predict_held
from xsmooth.errors import InputError, located
from xsmooth.fitting import check_predicts_y, ships_with_xsmooth
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import dataset
from xsmooth.method import Method
from xsmooth.models.model import Model
from xsmooth.smoothing.fit import Fit
from xsmooth.smoothing.methods import LocalPolynomial, Smoother
from xsmooth.smoothing.smooth import smooth

#: Bandwidths are chosen anew in the first sweeps of backfitting, then held so that it converges.
_CHOOSING_SWEEPS, _MOST_SWEEPS = 3, 50


class _Regressor(RegressorMixin, BaseEstimator):
    def _method(self) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, dtype=np.float64)
        method = self._method()
        with located("estimator"):
            check_predicts_y(method)
        if method.several_predictors:
            with placed() as place:
                self.model_ = Model(dataset(place, X, y), method)
        else:
            self._backfit(X, y, method)
        return self

    def _backfit(self, X: np.ndarray, y: np.ndarray, method: Any) -> None:
        self._ends = np.stack([X.min(axis=0), X.max(axis=0)], axis=1)
        varying = np.flatnonzero(np.ptp(X, axis=0)).tolist()
        if len(varying) > 1 and getattr(method, "family", None) in ("binomial", "poisson"):
            raise InputError(
                f"family={method.family!r} takes one predictor, since a sum of curves has no "
                "bounds. Leave the family out."
            )
        self.intercept_, self.bandwidth_ = float(np.mean(y)), np.full(X.shape[1], np.nan)
        # A lone curve is the method's own fit to y, even if the method does not follow a shift.
        if len(varying) == 1 and not isinstance(method, LocalPolynomial):
            self.intercept_ = 0.0
        self.fits_: dict[int, Fit] = {}
        residuals, curves = y - self.intercept_, np.zeros(X.T.shape)
        can_hold = isinstance(method, Smoother) and ships_with_xsmooth(method)
        for sweep in range(_MOST_SWEEPS if len(varying) > 1 else 1):
            before, held = residuals, can_hold and sweep >= _CHOOSING_SWEEPS
            for j in varying:
                own = replace(method, bandwidth=self.bandwidth_[j]) if held else method
                remainder = residuals + curves[j]
                self.fits_[j] = fit = smooth(X[:, j], remainder, estimator=own)
                self.bandwidth_[j], curves[j] = fit.bandwidth, fit.predict(X[:, j])
                residuals = remainder - curves[j]
                if len(varying) > 1 and np.isnan(residuals).any():
                    raise InputError(
                        f"{method!r} gives NaN within predictor {j}, so no sum can be fitted."
                    )
            if np.std(residuals - before) <= 1e-3 * np.std(y):
                break

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        if self._method().several_predictors:
            return self.model_.predict(X)
        total = np.full(len(X), self.intercept_)
        for j, fit in self.fits_.items():
            total += predict_held(fit.predict, self._ends[None, j], X[None, :, j])[0][0]
        return total


class MethodRegressor(_Regressor):
    """Any `xsmooth.Method`, by default `LocalPolynomial`. One that takes a single predictor is
    fitted as in `KernelRegressor`.

    >>> from xsmooth import Neighbors
    >>> MethodRegressor(Neighbors(k=1)).fit([[0], [2], [9]], [10, 20, 90]).predict([[8]])
    array([90.])
    """

    def __init__(self, estimator: Method | None = None) -> None:
        self.estimator = estimator

    def _method(self) -> Method:
        return LocalPolynomial() if self.estimator is None else self.estimator


class KernelRegressor(_Regressor):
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

    def _method(self) -> Method:
        return LocalPolynomial(**self.get_params())
