"""``kernel_regression`` and its result."""

from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import copied
from xsmooth.inputs.frames import Naming
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import Dataset, dataset
from xsmooth.inputs.text import read_answers
from xsmooth.models.kernel.method import FittedKernel, Kernel
from xsmooth.models.model import Model
from xsmooth.printing import printable
from xsmooth_backends import Array


class KernelFit(Model):
    """A kernel regression.

    Attributes
    ----------
    bandwidth : (..., p) array
        In X's units. One far above a predictor's range says that it enters only linearly, or with
        `degree=0` not at all.
    names : tuple of str
        Those of the predictors.
    """

    #: How the caller holds y. A pickled fit returns plain arrays.
    _naming = Naming()

    def _describe(self) -> None:
        data, lengths = self._data, self._fitted.bandwidths
        self._lengths = lengths.repeat(self._fitted.responses.shape[1], axis=0)
        self.bandwidth = data.result(self._lengths, axes=1)
        self.names = tuple(map(str, data.columns or [f"x{j}" for j in range(data.p)]))

    def _fit_apart(self, data: Dataset) -> FittedKernel:
        own = self._lengths.reshape(*self._data.batch, -1)
        chosen = np.broadcast_to(own, (*data.batch, data.p)).reshape(-1, data.p)
        return FittedKernel(self._method, data.sample().with_own_x(), chosen)

    @cached_property
    def _values(self) -> Array:
        return self._fitted.predict(self._data.predictors)

    def _at_data(self, name: str, residual: bool) -> Any:
        data = self._data
        with data.place.backend.scope():
            values = data.sample().y - self._values if residual else copied(self._values)
            return self._naming.series(data.result(values, axes=1), name)

    @property
    def fitted(self) -> Array:
        """``(..., n)``: the fit at each row; a Series if y was one."""
        return self._at_data("fitted", residual=False)

    @property
    def residuals(self) -> Array:
        """y less `fitted`."""
        return self._at_data("residual", residual=True)

    def plot(self, ax: Any = None, *, points: bool | dict[str, Any] = True, **style: Any) -> Any:
        """Draw the surface over two predictors, or the curve along one.

        It is drawn among the observations only, and is blank over wide gaps between them.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default the surface is in perspective. On flat axes it is a map of colours.
        points : bool or dict
            False hides the data, and a dict gives their style.
        **style : optional
            Passed to matplotlib.

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from xsmooth.models.kernel.plots import plot_fit

        if self._data.batch or self._data.p > 2:
            raise InputError(
                "plot draws one data set of one or two predictors. For a slice through more, "
                "predict on a grid with the others held fixed."
            )
        return plot_fit(self, self._data, (*self.names, self._naming.y), ax, points, style)

    def __repr__(self) -> str:
        data, kind = self._data, ("constant", "linear")[self._method.degree]
        how = "by cross-validation" if self._method.bandwidth == "cv" else "as given"
        if data.batch:
            found = f"For a batch of shape {data.batch}, with bandwidths {how}"
        else:
            pairs = zip(map(printable, self.names), self._lengths[0], strict=True)
            found = f"Bandwidths {how}: {', '.join(f'{name} {h:.4g}' for name, h in pairs)}"
        return f"Local {kind} kernel regression on {data.n:,} rows\n  {found}"


def kernel_regression(
    X: Any, y: Any, *, degree: int = 1, bandwidth: Any = "cv", method: str = "auto"
) -> KernelFit:
    """Predict y by a plane fitted to the rows near each point, weighed by a Gaussian kernel.

    It takes up to 30 predictors. Memory grows as n, never as n².

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    y : (..., n) array
        The response.
    degree : 1 or 0
        A local plane, or a local mean.
    bandwidth : "cv", float or sequence of p floats
        The kernel's standard deviation in X's units, for all predictors or for each. `"cv"`
        chooses one for each, by leave-one-out. Copies of a row then count once, and clusters of
        rows are left out whole.
    method : "auto" or "exact"
        "exact" sums over all pairs of rows. Above 2,500 rows, "auto" skips distant ones, and with
        up to three predictors takes dense parts from a lattice, so that the time grows as n.

    Returns
    -------
    KernelFit
        The model, with `predict`, `bandwidth` and `plot`.

    References
    ----------
    Ruppert, D. and Wand, M. P. (1994). Multivariate locally weighted least squares regression.
    *The Annals of Statistics* 22, 1346–1370.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> X = np.random.default_rng(0).uniform(size=(100, 2))
    >>> xs.kernel_regression(X, 1 + X @ [2, 3], bandwidth=0.2).predict([[0.5, 0.5]]).round(6)
    array([3.5])
    """
    kernel = Kernel(degree, bandwidth, method)
    with placed(X, y) as place:
        fit = KernelFit(dataset(place, X, read_answers("y", y)), kernel)
    fit._naming = Naming.of(None, y)
    return fit
