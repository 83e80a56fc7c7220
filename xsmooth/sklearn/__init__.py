"""scikit-learn estimators."""

from xsmooth.sklearn.models import LinearRegressor, NeighborsClassifier, NeighborsRegressor
from xsmooth.sklearn.smoother import KernelRegressor, MethodRegressor

__all__ = [
    "KernelRegressor",
    "LinearRegressor",
    "MethodRegressor",
    "NeighborsClassifier",
    "NeighborsRegressor",
]
