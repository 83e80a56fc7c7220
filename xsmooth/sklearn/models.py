"""Linear regression and k-NN under scikit-learn's contract."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from xsmooth.inputs.placement import unmasked
from xsmooth.models.knn import knn_classification, knn_regression
from xsmooth.models.linear_regression import linear_regression


class _Model(BaseEstimator):
    model_: Any

    def predict(self, X: Any) -> np.ndarray:
        """``(m,)`` for ``X (m, p)``, or ``(m, targets)`` after a fit to several."""
        X = self._new(X)
        return self.model_.predict(X).T

    def _training(self, X: Any, y: Any, **checks: bool) -> tuple[np.ndarray, np.ndarray]:
        return validate_data(self, unmasked(X), unmasked(y), ensure_min_samples=2, **checks)

    def _new(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, unmasked(X), reset=False)


class LinearRegressor(MultiOutputMixin, RegressorMixin, _Model):
    """Least squares on each predictor's powers up to ``degree``; see `xsmooth.linear_regression`.

    ``coef_`` is 0 for a term that was left out as collinear. ``model_`` is the full result, with
    standard errors, leverage and outliers.

    >>> LinearRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 4, 9, 16]).coef_.round(6)
    array([2., 1.])
    """

    def __init__(self, degree: int = 1) -> None:
        self.degree = degree

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training(X, y, y_numeric=True, multi_output=True)
        self.model_ = line = linear_regression(X, y.T, degree=self.degree)
        self.coef_, self.intercept_ = np.nan_to_num(line.coefficients), line.intercept
        return self


class _Neighbors(_Model):
    def __init__(self, k: int | Literal["auto"] = 5, standardize: bool = False) -> None:
        self.k, self.standardize = k, standardize


class NeighborsRegressor(MultiOutputMixin, RegressorMixin, _Neighbors):
    """The mean of the k nearest rows, with ties shared; see `xsmooth.knn_regression`.

    ``k_`` is the k in use, which ``k="auto"`` chooses by leave-one-out.

    >>> NeighborsRegressor(k=1).fit([[0], [2], [9]], [10, 20, 90]).predict([[1]])
    array([15.])
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training(X, y, y_numeric=True, multi_output=True)
        self.model_ = knn_regression(X, y.T, k=self.k, standardize=self.standardize)
        self.k_ = self.model_.k
        return self


class NeighborsClassifier(ClassifierMixin, _Neighbors):
    """The vote of the k nearest rows, with ties shared; see `xsmooth.knn_classification`.

    >>> NeighborsClassifier(k=1).fit([[0], [2], [9]], ["a", "b", "b"]).predict_proba([[1]])
    array([[0.5, 0.5]])
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training(X, y)
        check_classification_targets(y)
        self.model_ = knn_classification(X, y, k=self.k, standardize=self.standardize)
        self.k_, self.classes_ = self.model_.k, self.model_.classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote, as ``(m, classes)``."""
        X = self._new(X)
        return self.model_.probabilities(X)
