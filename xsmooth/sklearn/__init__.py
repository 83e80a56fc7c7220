"""scikit-learn estimators."""

from xsmooth.sklearn.models import LinearRegressor, NeighborsClassifier, NeighborsRegressor

__all__ = ["LinearRegressor", "NeighborsClassifier", "NeighborsRegressor"]
