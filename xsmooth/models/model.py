"""A method fitted to a caller's table, with results in the caller's terms."""

from typing import Any

from xsmooth.fitting import fit_method
from xsmooth.inputs.predictors import Dataset
from xsmooth_backends import Array


class Model:
    def __init__(self, data: Dataset, method: Any) -> None:
        self._data, self._method = data, method
        with data.place.backend.scope():
            self._fitted: Any = fit_method(method, data.sample())
            self._describe()

    def _describe(self) -> None:
        """Set the public attributes."""

    def predict(self, X: Any) -> Array:
        """Predict `(..., m)` at `X (..., m, p)`. A data frame's columns are matched by name."""
        with self._data.place.backend.scope():
            data, fitted, at = self._facing(X)
            return data.labelled(fitted.predict(at), axes=1)

    def _facing(self, X: Any) -> tuple[Dataset, Any, Array]:
        data, at = self._data.facing(X)
        return data, self._fitted if data is self._data else self._fit_apart(data), at

    def _fit_apart(self, data: Dataset) -> Any:
        """The same fit, to the data laid out with one set for each member of another batch."""
        return fit_method(self._method, data.sample())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data, self._method)
