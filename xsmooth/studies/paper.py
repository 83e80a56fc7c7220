"""The studies and published figures of Chung's comparison of error criteria."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria.measures import sse, sve
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.smooth import select_bandwidth, smooth
from xsmooth.studies.data.named_functions import CHUNG
from xsmooth.studies.oracle import PAPERS_CANDIDATES, VisualOracle
from xsmooth.studies.study import Study

NODES = 401
EARNINGS_ROWS = 205
DEGREES = {"NW": 0, "LL": 1, "LC": 3}

PUBLISHED_TABLE_1 = {
    "SSE": {"NW": 56.601, "LL": 53.810, "LC": 51.626},
    "SVE": {"NW": 56.343, "LL": 52.609, "LC": 49.808},
}
#: For m1 to m4. EVE is printed times 100.
PUBLISHED_TABLE_2 = {
    "mise": {
        "NW": (0.0069, 0.0159, 0.0014, 0.0647),
        "LL": (0.0068, 0.0160, 0.0014, 0.0647),
        "LC": (0.0028, 0.0041, 0.0023, 0.0067),
        "VE": (0.0032, 0.0056, 0.0010, 0.0077),
    },
    "eve": {
        "NW": (0.0576, 0.0392, 0.4679, 0.0441),
        "LL": (0.0581, 0.0369, 0.4706, 0.0435),
        "LC": (0.0182, 0.0137, 0.7225, 0.0123),
        "VE": (0.0207, 0.0146, 0.3025, 0.0144),
    },
}

# The paper prints none of these. Each was fitted to its published errors.
INFERRED_EARNINGS_BANDWIDTH = 1.598
IMPLIED_BANDWIDTHS = {"m1": 0.073, "m2": 0.048, "m3": 0.101, "m4": 0.064}
IMPLIED_TRIM = 0.05


def _smoothers(bandwidth: str | float) -> dict[str, Any]:
    return {
        name: LocalPolynomial(degree=degree, bandwidth=bandwidth, method="binned", bins=NODES)
        for name, degree in DEGREES.items()
    }


def paper_study(replications: int = 500, *, seed: int = 1) -> Study:
    """Chung's simulation as the paper describes it: m1 to m4, n = 100 and sigma = 0.2.

    Parameters
    ----------
    replications : int, default 500
        For each of the four functions.
    seed : int, default 1
        Fixes every draw.

    Returns
    -------
    Study
        Of the local constant, linear and cubic fits with the plug-in bandwidth, and the visual
        oracle. `xsmooth reproduce` runs it.

    References
    ----------
    Chung, S. S. A comparison study on the error criteria in nonparametric regression estimators.

    Examples
    --------
    >>> import xsmooth as xs
    >>> list(xs.paper_study(2000).estimators)
    ['NW', 'LL', 'LC', 'VE']
    """
    return Study(
        functions=list(CHUNG),
        estimators=_smoothers("rsw")
        | {"VE": VisualOracle(method="binned", bins=NODES, **PAPERS_CANDIDATES)},
        n=100,
        sigma=0.2,
        grid=NODES,
        replications=replications,
        seed=seed,
    )


def diagnosis_studies(described: Study) -> list[Study]:
    """For each function, the changes to ``described`` that bring it near the published rows."""
    return [
        replace(described, functions=[name], estimators=_smoothers(bandwidth), trim=IMPLIED_TRIM)
        for name, bandwidth in IMPLIED_BANDWIDTHS.items()
    ]


class EarningsFit(NamedTuple):
    """The three smoothers of Table 1 and Figure 1, at one bandwidth."""

    label: str
    grid: np.ndarray
    curves: dict[str, np.ndarray]
    #: Laid out as `PUBLISHED_TABLE_1`.
    errors: dict[str, dict[str, float]]


def earnings_fits(age: np.ndarray, log_wage: np.ndarray) -> list[EarningsFit]:
    """At the plug-in bandwidth, and at the inferred one."""
    plug_in = float(select_bandwidth(age, log_wage, rule="rsw").value)
    grid = np.linspace(age.min(), age.max(), NODES)

    def at_bandwidth(origin: str, bandwidth: float) -> EarningsFit:
        found = EarningsFit(f"{origin} h = {bandwidth:.3f}", grid, {}, {"SSE": {}, "SVE": {}})
        for name, method in _smoothers(bandwidth).items():
            fit = smooth(age, log_wage, estimator=method, at=grid)
            found.curves[name] = fit.values
            found.errors["SSE"][name] = float(sse(log_wage, fit.predict(age)))
            found.errors["SVE"][name] = float(sve(age, log_wage, grid, fit.values))
        return found

    return [at_bandwidth("plug-in", plug_in), at_bandwidth("inferred", INFERRED_EARNINGS_BANDWIDTH)]
