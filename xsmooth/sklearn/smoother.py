"""Any method, and the local polynomial in particular, under scikit-learn's contract."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from xsmooth.ends import predict_held
from xsmooth.errors import InputError, located
from xsmooth.fitting import check_predicts_y
from xsmooth.inputs.placement import placed, unmasked
from xsmooth.inputs.predictors import dataset
from xsmooth.method import Method
from xsmooth.models.model import Model
from xsmooth.sklearn.backfitting import backfit
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.noise.families import NAMED
from xsmooth.smoothing.smooth import smooth


class _Regressor(RegressorMixin, BaseEstimator):
    _follows_a_shift = False

    def _method(self) -> Any:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : (n, p)
        y : (n,)

        Returns
        -------
        self
        """
        X, y = unmasked(X), unmasked(y)  # scikit-learn would drop their masks
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, dtype=np.float64)
        method = self._method()
        with located("estimator"):
            check_predicts_y(method)
        if method.traits.several_predictors:
            with placed() as place:
                self.model_ = Model(dataset(place, X, y), method)
        else:
            self._fit_curves(X, y, method)
        return self

    def _fit_curves(self, X: np.ndarray, y: np.ndarray, method: Any) -> None:
        self._ends = np.stack([X.min(axis=0), X.max(axis=0)], axis=1)
        varying = np.flatnonzero(np.ptp(X, axis=0)).tolist()
        if len(varying) > 1 and method.traits.family in NAMED:
            raise InputError(
                f"family={method.traits.family!r} takes one predictor, since a sum of curves has "
                "no bounds. Leave the family out."
            )
        self.intercept_, self.bandwidth_ = float(np.mean(y)), np.full(X.shape[1], np.nan)
        # A lone curve is the method's own fit to y, even if the method does not follow a shift.
        if len(varying) == 1 and not self._follows_a_shift:
            self.intercept_ = 0.0
        y = y - self.intercept_
        if len(varying) > 1:
            fits = backfit(X, y, varying, method)
        else:
            fits = [smooth(X[:, j], y, estimator=method) for j in varying]
        self.fits_ = dict(zip(varying, fits, strict=True))
        self.bandwidth_[varying] = [fit.bandwidth for fit in fits]

    def predict(self, X: Any) -> np.ndarray:
        """Predict at new rows.

        Parameters
        ----------
        X : (m, p)

        Returns
        -------
        (m,)
        """
        check_is_fitted(self)
        X = validate_data(self, unmasked(X), reset=False, dtype=np.float64)
        if self._method().traits.several_predictors:
            return self.model_.predict(X)
        total = np.full(len(X), self.intercept_)
        for j, fit in self.fits_.items():
            total += predict_held(fit.predict, self._ends[None, j], X[None, :, j])[0][0]
        return total


class MethodRegressor(_Regressor):
    """Any method as a scikit-learn regressor.

    Parameters
    ----------
    estimator : Method, optional
        `LocalPolynomial` by default. One that takes a single predictor is fitted as in
        `KernelRegressor`.

    Examples
    --------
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

    Parameters
    ----------
    degree, bandwidth, kernel, method
        As in `xsmooth.smooth`.

    Attributes
    ----------
    fits_ : dict
        The `Fit` of each predictor that is not constant.
    bandwidth_ : (p,)

    References
    ----------
    Buja, Hastie and Tibshirani (1989). Linear smoothers and additive models. *Annals of
    Statistics* 17, 453-510.

    Examples
    --------
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> KernelRegressor(bandwidth=0.1).fit(X, 2 * X[:, 0]).predict([[0.25], [9.0]]).round(3)
    array([0.5, 2. ])
    """

    _follows_a_shift = True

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
