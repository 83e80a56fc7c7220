"""Other libraries' smoothers, each tuned on the sample as a skilled user would.

Those that have families are told the response, and no other is told anything of the scenario.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.own_code.calls import PerReplication
from xsmooth.own_code.estimate import Estimate
from xsmooth.own_code.r.function import RFunction
from xsmooth.own_code.r.session import RError, rscript
from xsmooth.traits import Traits

_FOLDS = 5


def _with_limits(values: np.ndarray, std_errors: np.ndarray, level: float) -> Estimate:
    half_width = NormalDist().inv_cdf((1 + level) / 2) * std_errors
    return Estimate(values, values - half_width, values + half_width)


def spline(x: np.ndarray, y: np.ndarray, grid: np.ndarray, level: float = 0.95) -> Estimate:
    """SciPy's own search for the penalty is on a linear scale, and can miss by far.

    So the penalty is chosen here, from the eigenvalues of the cubic spline's kernel.
    """
    from scipy.interpolate import make_smoothing_spline

    contrasts = np.linalg.qr(np.vander(x, 2), mode="complete")[0][:, 2:]
    eigenvalues, basis = np.linalg.eigh(
        contrasts.T @ (np.abs(x[:, None] - x) ** 3 / 12) @ contrasts
    )
    basis = contrasts @ basis
    penalties = eigenvalues[-1] * np.geomspace(1e-9, 1e2, 111)
    #: The share of each component that stays in the residuals.
    residual_shares = penalties[:, None] / (penalties[:, None] + np.maximum(eigenvalues, 0))
    variances = residual_shares @ (y @ basis) ** 2 / len(eigenvalues)
    best = np.argmin(
        np.log(variances) - np.log(residual_shares).mean(axis=1)
    )  # Restricted likelihood.
    distinct, tied, counts = np.unique(x, return_inverse=True, return_counts=True)
    curve = make_smoothing_spline(distinct, np.bincount(tied, y) / counts, counts, penalties[best])
    inside = np.clip(grid, x[0], x[-1])
    values = curve(inside) + curve(inside, 1) * (grid - inside)
    # Wahba's Bayesian interval, from the leverages.
    at_data = np.sqrt(variances[best] * (1 - basis**2 @ residual_shares[best]))
    return _with_limits(values, np.interp(grid, x, at_data), level)


def savitzky_golay(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The filter needs even spacing, so x is filtered as y is, and the two are paired again."""
    from scipy.signal import savgol_coeffs, savgol_filter

    n = len(y)

    def aicc(setting: tuple[int, int]) -> float:
        window, order = setting
        trace = order + 1 + (n - window) * savgol_coeffs(*setting)[window // 2]
        squares = np.mean((y - savgol_filter(y, *setting)) ** 2)
        return np.log(squares) + 2 * (trace + 1) / (n - trace - 2)

    windows = np.unique(np.geomspace(7, n - 1, 16).astype(int) | 1).tolist()
    best = min(product(windows, (2, 4)), key=aicc)
    return np.interp(grid, np.maximum.accumulate(savgol_filter(x, *best)), savgol_filter(y, *best))


def lowess(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """With no outliers to resist, the robustness iterations would only cost time and precision."""
    from statsmodels.nonparametric import smoothers_lowess

    folds = [np.arange(len(x)) % _FOLDS == fold for fold in range(_FOLDS)]

    def fit(kept: Any, span: float, at: np.ndarray) -> np.ndarray:
        return smoothers_lowess.lowess(
            y[kept], x[kept], span, it=0, xvals=at, is_sorted=True, missing="none"
        )

    def held_out(span: float) -> float:
        error = sum(np.sum((fit(~fold, span, x[fold]) - y[fold]) ** 2) for fold in folds)
        return np.nan_to_num(error, nan=np.inf)

    # Among tied x, a narrow span may leave a point without a value.
    fits = (
        fit(slice(None), e, grid) for e in sorted(np.geomspace(6 / len(x), 1, 14), key=held_out)
    )
    return next(each for each in fits if np.isfinite(each).all())


def gaussian_process(x: np.ndarray, y: np.ndarray, grid: np.ndarray, level: float) -> Estimate:
    """The likelihood can have two peaks, so the search starts from the best of a few scales."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    # The bounds suit x of about unit range, which real data need not have.
    unit = 10 ** np.round(np.log10(np.ptp(x)))

    def model(scale: float, **options: Any) -> Any:
        signal = kernels.ConstantKernel() * kernels.Matern(scale, (unit / 1e3, unit * 1e2), nu=2.5)
        kernel = signal + kernels.WhiteKernel(0.1, (1e-4, 1e1))
        return GaussianProcessRegressor(kernel, normalize_y=True, **options).fit(x[:, None], y)

    def likelihood(scale: float) -> float:
        return model(scale, optimizer=None).log_marginal_likelihood_value_

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = model(max(np.ptp(x) * np.array([0.03, 0.1, 0.3, 1]), key=likelihood))
    values, sd = fitted.predict(grid[:, None], return_std=True)
    # The interval is for the curve, so the noise's share of the variance is taken out.
    variances = np.maximum(sd**2 - fitted.kernel_.k2.noise_level * y.var(), 0)
    return _with_limits(values, np.sqrt(variances), level)


def gamrs(
    x: np.ndarray, y: np.ndarray, grid: np.ndarray, level: float, response: str | None
) -> Estimate:
    from gamrs import Gam

    model = Gam(family=response or "gaussian").fit(x[:, None], y)
    return Estimate(*model.predict_ci(grid[:, None], level=level))


@dataclass(frozen=True)
class Peer(PerReplication, built_in=True):
    """A folder knows it by its ``library``, which includes the version."""

    function: Callable[..., Any] = field(repr=False)
    library: str
    title: str = field(repr=False)

    @property
    def traits(self) -> Traits:
        return Traits(description=self.title)


PEERS = {
    "spline": (spline, "scipy", "SciPy's smoothing spline, by restricted likelihood"),
    "Savitzky-Golay": (savitzky_golay, "scipy", "SciPy's filter; window and order by AICc"),
    "lowess": (lowess, "statsmodels", "statsmodels' lowess; span by cross-validation"),
    "GP": (gaussian_process, "scikit-learn", "scikit-learn's Gaussian process, Matérn 5/2"),
}
PEERS_OF_2 = {"gamrs": (gamrs, "gamrs", "the spline of gamrs, with 10 basis functions, by REML")}
#: The function in peers.R, and whether it needs mgcv.
R_PEERS = {
    "mgcv": ("plain", True, "the cubic spline of mgcv, with up to 40 basis functions, by REML"),
    "mgcv adaptive": ("adaptive", True, "the adaptive spline of mgcv, by REML"),
    "loess": ("local_quadratic", False, "R's loess; span by AICc"),
    "smooth.spline": ("cubic_spline", False, "R's smoothing spline, by GCV with a penalty of 1.4"),
}


def installed_peers(suite: int) -> dict[str, Peer]:
    from importlib import metadata

    found = {}
    for name, (function, library, title) in (PEERS | (PEERS_OF_2 if suite > 1 else {})).items():
        with suppress(metadata.PackageNotFoundError):
            found[name] = Peer(function, f"{library} {metadata.version(library)}", title)  # type: ignore[arg-type]
    return found


def peers_in_r() -> dict[str, Peer]:
    if rscript() is None:
        return {}
    code, mgcv = Path(__file__).with_suffix(".R").read_text("utf-8"), ""
    asking = RFunction("peers.R", code, "mgcv_version")
    with suppress(InputError, RError):
        parts = asking(0, 0, 0, rng=np.random.default_rng(0)).values
        mgcv = f", mgcv {'.'.join(f'{each:g}' for each in parts)}"
    version = asking.session.version
    return {
        name: Peer(replace(asking, name=function), f"R {version}{mgcv if needs else ''}", title)
        for name, (function, needs, title) in R_PEERS.items()
        if version and (mgcv or not needs)
    }
