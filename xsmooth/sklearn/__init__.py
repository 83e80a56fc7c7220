"""scikit-learn estimators."""

from xsmooth.sklearn.models import LinearRegressor, NeighborsClassifier, NeighborsRegressor
from xsmooth.sklearn.smoother import KernelRegressor

__all__ = ["KernelRegressor", "LinearRegressor", "NeighborsClassifier", "NeighborsRegressor"]
