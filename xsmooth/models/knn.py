"""``knn_regression``, ``knn_classification`` and their results."""

from typing import Any, Literal

import numpy as np

from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import Dataset, dataset
from xsmooth.models.methods import FittedNeighbors, Neighbors
from xsmooth.models.model import Model
from xsmooth_backends import Array


class NeighborsFit(Model):
    """A k-NN model.

    Attributes
    ----------
    k : int or (...) array
        The k in use. After `k="auto"`, a batch has one for each data set.
    """

    def _describe(self) -> None:
        k, batch = self._fitted.k, self._data.batch
        self.k = k.reshape(batch).copy() if self._method.k == "auto" and batch else int(k.flat[0])

    def _fit_apart(self, data: Dataset) -> FittedNeighbors:
        k = np.broadcast_to(self._fitted.k.reshape(self._data.batch), data.batch).reshape(-1, 1)
        return FittedNeighbors(self._method, data.sample(), k)

    def __repr__(self) -> str:
        data = self._data
        task = f"classification into {data.classes} classes" if data.classes else "regression"
        k = self.k if isinstance(self.k, int) else "k"
        text = f"{k}-NN {task} on {data.n:,} rows"
        if data.batch:
            text += f", for a batch of shape {data.batch}"
        if self._method.standardize:
            text += ", standardised"
        if self._method.k == "auto":
            text += "; k chosen by cross-validation"
        return text


class NeighborsVote(NeighborsFit):
    """A k-NN classifier. A tied vote goes to the first of the sorted `classes`.

    Attributes
    ----------
    k : int or (...) array
        The k in use. After `k="auto"`, a batch has one for each data set.
    """

    @property
    def classes(self) -> Any:
        """The labels, sorted."""
        return np.array(self._data.labels)

    def probabilities(self, X: Any) -> Array:
        """Each class's share of the vote, as `(..., m, classes)` for `X (..., m, p)`."""
        backend = self._data.place.backend
        with backend.scope():
            data, fitted, at = self._facing(X)
            shares = fitted.near.predict(fitted.for_each_set(at), fitted.k, shares=True)
            return data.result(backend.xp.reshape(shares, (*fitted.k.shape, data.classes, -1)).mT)


def knn_regression(
    X: Any, y: Any, *, k: int | Literal["auto"] = 5, standardize: bool = False
) -> NeighborsFit:
    """Predict y by its mean over the k rows nearest to a point.

    Distances are Euclidean. Rows tied at the k-th distance share the remaining weight, so their
    order never matters. Memory grows as n, never as n².

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    y : (..., n) array
        The response.
    k : int or "auto"
        How many neighbours; `"auto"` chooses by leave-one-out, in which copies of a row count
        once and clusters of rows are left out whole.
    standardize : bool
        Divide each predictor by its standard deviation before measuring distances.

    Returns
    -------
    NeighborsFit
        The model, with `predict` and `k`.

    References
    ----------
    Stone, C. J. (1977). Consistent nonparametric regression.
    *The Annals of Statistics* 5, 595–620.

    Examples
    --------
    >>> import xsmooth as xs
    >>> near = xs.knn_regression([0, 1, 3, 3], [10, 20, 30, 50], k=2)
    >>> near.predict([0, 2.1, 3])
    array([15., 40., 40.])
    """
    method = Neighbors(k, standardize)
    with placed(X, y) as place:
        return NeighborsFit(dataset(place, X, y), method)


def knn_classification(
    X: Any, y: Any, *, k: int | Literal["auto"] = 5, standardize: bool = False
) -> NeighborsVote:
    """Predict a class by the vote of the k rows nearest to a point.

    Distances and ties are as in `knn_regression`.

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    y : (..., n) array
        Labels of up to 1,000 classes.
    k : int or "auto"
        How many neighbours; `"auto"` chooses by leave-one-out, in which copies of a row count
        once and clusters of rows are left out whole.
    standardize : bool
        Divide each predictor by its standard deviation before measuring distances.

    Returns
    -------
    NeighborsVote
        The model, with `predict`, `probabilities` and `classes`.

    References
    ----------
    Cover, T. M. and Hart, P. E. (1967). Nearest neighbor pattern classification.
    *IEEE Transactions on Information Theory* 13, 21–27.

    Examples
    --------
    >>> import xsmooth as xs
    >>> near = xs.knn_classification([0, 1, 2, 8, 9], ["low", "low", "high", "high", "high"], k=3)
    >>> near.predict([0.5, 7]).tolist()
    ['low', 'high']
    >>> near.classes.tolist(), near.probabilities([0.5]).round(2)
    (['high', 'low'], array([[0.33, 0.67]]))
    """
    method = Neighbors(k, standardize)
    with placed(X, y) as place:
        return NeighborsVote(dataset(place, X, y, classify=True), method)
