"""The scenarios of the benchmark. Any change to them, or to a peer's tuning, is a new version."""

from xsmooth.benchmark.peers import installed_peers
from xsmooth.smoothing.adaptive.method import Adaptive
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.spline.method import Spline
from xsmooth.studies.study import Study

VERSION = 1
REPLICATIONS = 50

_FUNCTIONS = {
    "wave": "sin(2*pi*x)",
    "arch": "x*(1 - x)",
    "bump": "exp(-50*(x - 0.5)^2)",
    "spike": "sin(4*x - 2) + 2*exp(-30*(4*x - 2)^2)",
    "chirp": "sqrt(x*(1 - x)) * sin(2.4*pi/(x + 0.2))",
}
#: Two each of: smooth, sharp, skewed, unequal and correlated.
_SCENARIOS = [
    ("wave", "equispaced", "normal"),
    ("arch", "uniform", "normal"),
    ("spike", "uniform", "normal"),
    ("chirp", "equispaced", "normal"),
    ("wave", "beta(1, 2)", "normal"),
    ("spike", "beta(1, 2)", "normal"),
    ("wave", "equispaced", "unequal"),
    ("bump", "uniform", "unequal"),
    ("wave", "equispaced", "ar1(0.5)"),
    ("bump", "equispaced", "ar1(0.5)"),
]


def benchmark_study(replications: int = REPLICATIONS) -> Study:
    """The fixed suite that `xsmooth benchmark` runs.

    Parameters
    ----------
    replications : int, default 50
        For each scenario.

    Returns
    -------
    Study
        Of xsmooth's smoothers, and those of SciPy, statsmodels and scikit-learn where installed.

    Examples
    --------
    >>> import xsmooth as xs
    >>> len(xs.benchmark_study().scenarios)
    10
    """
    ours = {
        "adaptive": Adaptive(),
        "local linear": LocalPolynomial(),
        "local quadratic": LocalPolynomial(degree=2),
        "plug-in": LocalPolynomial(bandwidth="rsw"),
        "REML spline": Spline(),
    }
    return Study(
        functions=_FUNCTIONS,
        design=["equispaced", "uniform", "beta(1, 2)"],
        noise=["normal", "unequal", "ar1(0.5)"],
        only=[dict(zip(("function", "design", "noise"), e, strict=True)) for e in _SCENARIOS],
        n=200,
        snr=3,
        estimators=ours | installed_peers(),
        criteria={"mise": "mise", "visual": "eve_symmetric"}
        | {name: name for name in ("coverage", "length", "seconds")},
        replications=replications,
        seed=VERSION,
    )
