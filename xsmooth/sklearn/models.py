"""Linear regression and k-NN under scikit-learn's contract."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from xsmooth.inputs.placement import unmasked
from xsmooth.models.knn import knn_classification, knn_regression
from xsmooth.models.linear_regression import linear_regression


class _Estimator(BaseEstimator):
    model_: Any

    def predict(self, X: Any) -> np.ndarray:
        """Predict `(m,)` at `X (m, p)`, or `(m, targets)` after a fit to several."""
        X = self._new(X)
        return self.model_.predict(X).T

    def _training(self, X: Any, y: Any, **checks: bool) -> tuple[np.ndarray, np.ndarray]:
        return validate_data(self, unmasked(X), unmasked(y), ensure_min_samples=2, **checks)

    def _new(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, unmasked(X), reset=False)


class LinearRegressor(MultiOutputMixin, RegressorMixin, _Estimator):
    """Least squares on powers of the predictors: `xsmooth.linear_regression` for scikit-learn.

    Parameters
    ----------
    degree : int
        The highest power of each predictor, from 1 to 10. There are no interactions.

    Attributes
    ----------
    coef_ : (terms,) or (targets, terms) array
        Every predictor, then every square, and so on. A term left out as collinear has 0.
    intercept_ : float or (targets,) array
        The value where every predictor is 0.
    model_ : LinearFit
        The full result, with standard errors, leverage and outliers.

    Examples
    --------
    >>> from xsmooth.sklearn import LinearRegressor
    >>> LinearRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 4, 9, 16]).coef_.round(6)
    array([2., 1.])
    """

    def __init__(self, degree: int = 1) -> None:
        self.degree = degree

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X (n, p)` and `y (n,)` or `y (n, targets)`, and return the estimator."""
        X, y = self._training(X, y, y_numeric=True, multi_output=True)
        self.model_ = line = linear_regression(X, y.T, degree=self.degree)
        self.coef_, self.intercept_ = np.nan_to_num(line.coefficients), line.intercept
        return self


class _NeighborsEstimator(_Estimator):
    def __init__(self, k: int | Literal["auto"] = 5, standardize: bool = False) -> None:
        self.k, self.standardize = k, standardize


class NeighborsRegressor(MultiOutputMixin, RegressorMixin, _NeighborsEstimator):
    """The mean of the k nearest rows: `xsmooth.knn_regression` for scikit-learn.

    Parameters
    ----------
    k : int or "auto"
        How many neighbours; `"auto"` chooses by leave-one-out.
    standardize : bool
        Divide each predictor by its standard deviation before measuring distances.

    Attributes
    ----------
    k_ : int or (targets,) array
        The k in use.
    model_ : NeighborsFit
        The full result.

    Examples
    --------
    >>> from xsmooth.sklearn import NeighborsRegressor
    >>> NeighborsRegressor(k=1).fit([[0], [2], [9]], [10, 20, 90]).predict([[1]])
    array([15.])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X (n, p)` and `y (n,)` or `y (n, targets)`, and return the estimator."""
        X, y = self._training(X, y, y_numeric=True, multi_output=True)
        self.model_ = knn_regression(X, y.T, k=self.k, standardize=self.standardize)
        self.k_ = self.model_.k
        return self


class NeighborsClassifier(ClassifierMixin, _NeighborsEstimator):
    """The vote of the k nearest rows: `xsmooth.knn_classification` for scikit-learn.

    Parameters
    ----------
    k : int or "auto"
        How many neighbours; `"auto"` chooses by leave-one-out.
    standardize : bool
        Divide each predictor by its standard deviation before measuring distances.

    Attributes
    ----------
    k_ : int
        The k in use.
    classes_ : array
        The labels, sorted.
    model_ : NeighborsVote
        The full result.

    Examples
    --------
    >>> from xsmooth.sklearn import NeighborsClassifier
    >>> NeighborsClassifier(k=1).fit([[0], [2], [9]], ["a", "b", "b"]).predict_proba([[1]])
    array([[0.5, 0.5]])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X (n, p)` and the labels `y (n,)`, and return the estimator."""
        X, y = self._training(X, y)
        check_classification_targets(y)
        self.model_ = knn_classification(X, y, k=self.k, standardize=self.standardize)
        self.k_, self.classes_ = self.model_.k, self.model_.classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote, as ``(m, classes)``."""
        X = self._new(X)
        return self.model_.probabilities(X)
