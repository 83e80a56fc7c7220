"""A sum of one curve for each predictor."""

import warnings
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from sklearn.exceptions import ConvergenceWarning

from xsmooth.errors import InputError
from xsmooth.fitting import Told
from xsmooth.models.linear import COLLINEAR
from xsmooth.smoothing.results.fit import Fit
from xsmooth.smoothing.smooth import smooth

#: Bandwidths are chosen anew in the first sweeps, then held so that the curves converge.
_CHOOSING_SWEEPS, _MOST_SWEEPS = 3, 100
#: The start has polynomials of up to this degree, with so many rows for each coefficient. It
#: leaves out combinations weaker than this share of the strongest, which would only fit noise.
_START_DEGREE, _ROWS_PER_TERM, _WEAKEST = 6, 10, 1e-2


def backfit(X: np.ndarray, y: np.ndarray, columns: list[int], method: Any) -> list[Fit]:
    """Smooth against each of X's ``columns`` in turn what the others leave of the centred y.

    Taking turns crawls where the columns nearly determine each other. So the curves start as
    polynomials fitted jointly, and each sweep first fits their straight parts jointly. That
    is for methods that keep a straight line as it is; others would undo it in every sweep.
    """
    X, n, p = X[:, columns], len(X), len(columns)
    degree = max(min(_START_DEGREE, n // (_ROWS_PER_TERM * p)), 1)
    keeps_lines = method.traits.keeps_lines
    curves = _joint_polynomials(X, y, degree, _WEAKEST) if keeps_lines else np.zeros((p, n))
    fits: dict[int, Fit] = {}
    for sweep in range(_MOST_SWEEPS):
        before = curves.sum(axis=0)
        if keeps_lines:
            curves += _joint_polynomials(X, y - before, 1, COLLINEAR)
        residuals = y - curves.sum(axis=0)
        for j in range(p):
            held = method.traits.one_bandwidth and sweep >= _CHOOSING_SWEEPS
            own = Told(method, {"bandwidth": np.ravel(fits[j].bandwidth)}) if held else method
            remainder = residuals + curves[j]
            fits[j] = smooth(X[:, j], remainder, estimator=own)
            curves[j] = fits[j].predict(X[:, j])
            residuals = remainder - curves[j]
            if np.isnan(residuals).any():
                raise InputError(
                    f"{method!r} gives NaN within predictor {columns[j]}, so no sum can be fitted."
                )
        if np.std(curves.sum(axis=0) - before) <= 1e-3 * np.std(y):
            break
    else:
        warnings.warn(
            f"The curves were still changing after {_MOST_SWEEPS} sweeps of backfitting. Drop "
            "predictors that others nearly determine, or give a bandwidth.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return list(fits.values())


def _joint_polynomials(X: np.ndarray, y: np.ndarray, degree: int, weakest: float) -> np.ndarray:
    """Each column's part ``(p, n)`` of one least-squares fit."""
    terms = chebvander(2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, degree)[..., 1:]
    terms = terms - terms.mean(axis=0)
    coefficients = np.linalg.lstsq(terms.reshape(len(X), -1), y, rcond=weakest)[0]
    return np.einsum("npd,pd->pn", terms, coefficients.reshape(-1, degree))
