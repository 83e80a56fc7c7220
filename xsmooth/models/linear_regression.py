"""``linear_regression`` and its result."""

from functools import cached_property
from typing import Any

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import dataset
from xsmooth.models.linear_summary import summarize
from xsmooth.models.methods import Linear
from xsmooth.models.model import Model
from xsmooth_backends import Array

#: The chance that data with normal errors have any observation flagged.
OUTLIER_LEVEL = 0.05


class LinearFit(Model):
    """A least-squares fit. Each array starts with the batch axes of the data.

    Attributes
    ----------
    degree : int
        The highest power of each predictor.
    terms : tuple of str
        The name of each coefficient: every predictor, then every square, and so on.
    intercept, intercept_std_error : (...) array
        The value where every predictor is 0, and its standard error.
    coefficients, std_errors : (..., terms) array
        Those of plain powers, in X's own units.
    aliased : (..., terms) array
        True for a term that was left out because the intercept and earlier terms already span it.
        Its coefficient is NaN.
    collinear : tuple of str
        The terms that are aliased in any data set of the batch.
    sigma, degrees_of_freedom : (...) array
        The residual standard error, and n less the rank.
    fitted, residuals, leverage : (..., n) array
        Each row's fitted value, y less that, and the weight of its own y in it.
    studentized_residuals : (..., n) array
        Each against the fit without its row. NaN in an exact fit, and where the leverage is 1.
    """

    def _describe(self) -> None:
        data, line, degree = self._data, self._fitted.line, self._method.degree
        self._summary = summary = summarize(line, data.predictors, data.responses)
        self.degree = degree
        names = data.columns or (["x"] if data.p == 1 else [f"x{i}" for i in range(data.p)])
        self.terms = tuple(
            f"{name}^{power}" if power > 1 else str(name)
            for power in range(1, degree + 1)
            for name in names
        )
        self.intercept = data.result(summary.coefficients[..., 0])
        self.coefficients = data.result(summary.coefficients[..., 1:])
        self.intercept_std_error = data.result(summary.std_errors[..., 0])
        self.std_errors = data.result(summary.std_errors[..., 1:])
        self.sigma = data.result(summary.sigma[..., 0])
        self.degrees_of_freedom = data.result(summary.degrees_of_freedom[..., 0])
        self.fitted = data.result(summary.fitted)
        self.residuals = data.result(summary.residuals)
        self.leverage = data.result(summary.leverage)
        self.studentized_residuals = data.result(summary.studentized)
        aliased = ~to_host(line.kept)
        self.aliased = data.result(aliased[:, None].repeat(data.responses.shape[1], axis=1))
        self.collinear = tuple(self.terms[i] for i in np.flatnonzero(aliased.any(axis=0)))

    @cached_property
    def outliers(self) -> Array:
        """``(..., n)``: True where the studentised residual fails Bonferroni's test at 5%."""
        from scipy.special import stdtrit

        dof = np.maximum(to_host(self._summary.degrees_of_freedom) - 1, 1)
        limit = -stdtrit(dof, OUTLIER_LEVEL / (2 * self._data.n))
        with self._data.place.backend.scope():
            return self._data.result(np.abs(to_host(self._summary.studentized)) > limit)

    def __repr__(self) -> str:
        data, summary = self._data, self._summary
        lines = [f"Linear regression on {data.n:,} rows"]
        if data.batch:
            lines[0] += f", for a batch of shape {data.batch}"
        else:
            names = ("intercept", *self.terms)
            width = max(map(len, names))
            lines.append(f"{'':{width}} {'estimate':>12} {'std error':>12}")
            values, errors = (to_host(each)[0, 0] for each in summary[:2])
            for name, value, error in zip(names, values, errors, strict=True):
                lines.append(f"{name:{width}} {value:12.6g} {error:12.6g}")
            if rows := np.flatnonzero(to_host(self.outliers)).tolist():
                lines.append(f"Outliers at index {', '.join(map(str, rows[:10]))}")
                if len(rows) > 10:
                    lines[-1] += ", ..."
        if self.collinear:
            lines.append(f"Left out as collinear with earlier terms: {', '.join(self.collinear)}")
        return "\n".join(lines)


def linear_regression(X: Any, y: Any, *, degree: int = 1) -> LinearFit:
    """Fit an intercept and each predictor's powers by least squares.

    The terms, at most 2,000, are centred and scaled for a QR factorisation, so units and offsets
    cost no accuracy. The time grows as n times the square of the number of terms.

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    y : (..., n) array
        The response.
    degree : int
        The highest power of each predictor, from 1 to 10. There are no interactions.

    Returns
    -------
    LinearFit
        The model, with its coefficients, standard errors, leverage and outliers.

    References
    ----------
    Golub, G. (1965). Numerical methods for solving linear least squares problems.
    *Numerische Mathematik* 7, 206–216.

    Examples
    --------
    >>> import xsmooth as xs
    >>> from xsmooth.datasets import blood_pressure
    >>> line = xs.linear_regression(*blood_pressure())
    >>> line
    Linear regression on 30 rows
                  estimate    std error
    intercept      98.7147      10.0005
    x              0.97087     0.210216
    Outliers at index 1
    >>> line.predict([30, 60]).round(1)
    array([127.8, 157. ])
    """
    method = Linear(degree)
    with placed(X, y) as place:
        return LinearFit(dataset(place, X, y), method)
