"""``knn_regression``, ``knn_classification`` and their results."""

from typing import Any, Literal

import numpy as np

from xsmooth.api.placement import placed
from xsmooth.api.predictors import Dataset, dataset
from xsmooth.api.table_methods import Neighbors
from xsmooth.models.neighbors import Neighborhood
from xsmooth_backends import Array


class NeighborsFit:
    """A k-NN model. ``k`` is the one in use: after ``k="auto"``, one for each data set."""

    def __init__(self, data: Dataset, method: Neighbors) -> None:
        method.check(data.n, data.p)
        self._data, self._method = data, method
        with data.place.backend.scope():
            self._neighborhood = self._indexed(data)
            k = method.k_for(self._neighborhood, "zero-one" if data.classes else "squared")
        self._k = k.reshape(data.batch)
        self.k = self._k if method.k == "auto" and data.batch else int(k.flat[0])

    def predict(self, X: Any) -> Array:
        """``(..., m)`` for ``X (..., m, p)``. A data frame's columns are matched by name."""
        with self._data.place.backend.scope():
            data, neighborhood, at, k = self._facing(X)
            return data.labelled(neighborhood.predict(at, k))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data, self._method)

    def _indexed(self, data: Dataset) -> Neighborhood:
        standardize = self._method.standardize
        return Neighborhood(
            data.predictors, data.responses, standardize=standardize, classes=data.classes
        )

    def _facing(self, X: Any) -> tuple[Dataset, Neighborhood, Array, np.ndarray]:
        data, at = self._data.facing(X)
        neighborhood = self._neighborhood if data is self._data else self._indexed(data)
        return (
            data,
            neighborhood,
            at,
            np.broadcast_to(self._k, data.batch).reshape(neighborhood.shape),
        )

    def __repr__(self) -> str:
        data = self._data
        task = f"classification into {data.classes} classes" if data.classes else "regression"
        k = self.k if isinstance(self.k, int) else "k"
        return (
            f"{k}-NN {task} on {data.n:,} rows"
            + f", for a batch of shape {data.batch}" * bool(data.batch)
            + ", standardised" * bool(self._method.standardize)
            + "; k chosen by leave-one-out" * (self._method.k == "auto")
        )


class NeighborsVote(NeighborsFit):
    """A k-NN classifier. A tied vote goes to the first of the sorted `classes`."""

    @property
    def classes(self) -> Any:
        return self._data.labels

    def probabilities(self, X: Any) -> Array:
        """Each class's share of the vote, as ``(..., m, classes)``."""
        backend = self._data.place.backend
        with backend.scope():
            data, neighborhood, at, k = self._facing(X)
            shares = neighborhood.predict(at, k, shares=True)
            return data.result(backend.xp.reshape(shares, (*k.shape, data.classes, -1)).mT)


def knn_regression(
    X: Any, y: Any, *, k: int | Literal["auto"] = 5, standardize: bool = False
) -> NeighborsFit:
    """Predict ``y (..., n)`` by its mean over the k rows of ``X (..., n, p)`` nearest to a point.

    Distances are Euclidean, in X as given unless ``standardize``. Rows tied at the k-th distance
    share the remaining weight, so their order never matters. ``k="auto"`` chooses k by
    leave-one-out. Memory grows as n, never as n².

    >>> near = knn_regression([0, 1, 3, 3], [10, 20, 30, 50], k=2)
    >>> near.predict([0, 2.1, 3])
    array([15., 40., 40.])
    """
    method = Neighbors(k, standardize)
    with placed(X, y) as place:
        return NeighborsFit(dataset(place, X, y), method)


def knn_classification(
    X: Any, y: Any, *, k: int | Literal["auto"] = 5, standardize: bool = False
) -> NeighborsVote:
    """Like `knn_regression`, but ``y`` holds labels of up to 1,000 classes, and neighbours vote.

    >>> near = knn_classification([0, 1, 2, 8, 9], ["low", "low", "high", "high", "high"], k=3)
    >>> near.predict([0.5, 7]).tolist()
    ['low', 'high']
    >>> near.classes.tolist(), near.probabilities([0.5]).round(2)
    (['high', 'low'], array([[0.33, 0.67]]))
    """
    method = Neighbors(k, standardize)
    with placed(X, y) as place:
        return NeighborsVote(dataset(place, X, y, classify=True), method)
