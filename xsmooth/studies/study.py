"""A Monte Carlo study, as a value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from xsmooth.criteria import window
from xsmooth.errors import InputError, check_between, check_integer, located
from xsmooth.studies import arguments
from xsmooth.studies.arguments import generators, levels, named
from xsmooth.studies.combinations import as_estimator, check_combination
from xsmooth.studies.data.designs import GivenPoints, as_design
from xsmooth.studies.data.noises import as_noise, as_sigma
from xsmooth.studies.data.responses import Gaussian, as_response
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.data.truth import HIGHEST_DERIVATIVE, Truth, as_function
from xsmooth.studies.scenario import Scenario, levels_of, matching, varying
from xsmooth.studies.scoring.criteria import as_criterion
from xsmooth_backends import Array, current_backend

MOST_SCENARIOS = 1000
MOST_PREDICTORS = 100
_AXES = ("n", "response", "sigma", "snr", "design", "noise")


@dataclass(frozen=True, kw_only=True)
class Study:
    """A Monte Carlo study: the data to draw, the estimators to fit, and how to score them.

    `functions` and the arguments from `n` to `p` take one value or several, and are crossed into
    at most 1,000 scenarios. In each replication, every estimator fits the same draw.

    Parameters
    ----------
    functions : list of str, or dict
        The true curves: formulas such as "sin(2*pi*x)" or "m1", or a dict from names to formulas
        or functions of x.
    estimators : dict
        From up to 100 names to methods, oracles, or functions of `x (rows, n)`, `y (rows, n)` and
        `grid (m,)` that return `(rows, m)` or an `Estimate`.
    n : int or list of int, default 100
        Observations in a data set, up to 10 million.
    sigma : float, str or list, default 0.2
        The noise's standard deviation, as a number or a formula in x.
    snr : float or list of float, optional
        In place of `sigma`: the standard deviation of f(x) over that of the noise.
    design : str, array_like, callable, list or dict, optional
        Where x lies: "equispaced", "uniform", "normal", "beta(a, b)", the points themselves, or a
        function of `(n, rng)`. By default "equispaced", or "uniform" with several predictors.
    noise : str, callable, list or dict, default "normal"
        Or "heavy-tailed", "unequal", "t(degrees)", "ar1(rho)", "contaminated(share, factor)", or a
        function of `(x, rng)`.
    response : str, callable, list or dict, default "gaussian"
        Or "bernoulli", "poisson", or a function of `(mean, rng)`. These take no noise.
    p : int or list of int, default 1
        Predictors, up to 100.
    only : list of dict, optional
        The scenarios to keep, as in `[{"function": "m1", "n": 400}]`.
    derivative : int, default 0
        The order of the derivative to estimate, up to 3.
    criteria : list of str, or dict, optional
        Built-in names such as "mise" and "coverage", or a dict from names to those or to functions
        of `grid (m,)`, `estimates (rows, m)` and `truth (m,)` that return `(rows,)`. By default
        "mise" and "eve", or "mise" alone with several predictors.
    level : float, default 0.95
        Of intervals and bands.
    replications : int, default 500
        Data sets for each scenario.
    seed : int, default 0
        With the scenario and the replication's number, it fixes each draw on every backend.
    interval : pair of float, default (0, 1)
        Where x lies and curves are scored.
    grid : int, default 401
        How many points are scored: equally spaced, or with several predictors drawn afresh.
    trim : float, default 0
        The fraction of the interval left unscored at each end.

    Attributes
    ----------
    scenarios : list
        The combinations that the study runs, as named tuples of their levels.

    Examples
    --------
    >>> import xsmooth as xs
    >>> study = xs.Study(functions=["m1", "x^2"], estimators={"line": xs.Linear()}, n=[50, 200])
    >>> len(study.scenarios)
    4
    """

    functions: Any
    estimators: Mapping[str, Any]
    n: Any = None
    sigma: Any = None
    snr: Any = None
    design: Any = None
    noise: Any = None
    response: Any = "gaussian"
    p: Any = 1
    only: Any = None
    derivative: int = 0
    criteria: Any = None
    level: float = 0.95
    replications: int = 500
    seed: int = 0
    interval: Any = (0.0, 1.0)
    grid: int = 401
    trim: float = 0.0
    scenarios: list[Scenario] = field(init=False, repr=False)
    #: The sd(f) behind each snr, kept once it is found.
    signal_sds: dict[Scenario, float] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        def settle(name: str, check: Callable[..., Any], *rest: Any, default: Any = None) -> None:
            value = default if getattr(self, name) is None else getattr(self, name)
            object.__setattr__(self, name, check(name, value, *rest))

        settle("p", levels, partial(check_integer, least=1, most=MOST_PREDICTORS))
        settle("functions", named, as_function)
        settle("estimators", named, as_estimator)
        usual = ("uniform", ["mise"]) if self.multivariate else ("equispaced", ["mise", "eve"])
        settle("design", generators, as_design, default=usual[0])
        settle("criteria", named, as_criterion, default=usual[1])
        sizes = [len(each.x) for each in self.design.values() if isinstance(each, GivenPoints)]
        check_size = partial(check_integer, least=2, most=10**7 // max(self.p))
        settle("n", levels, check_size, default=list(dict.fromkeys(sizes)) or 100)
        settle("response", generators, as_response)
        if any(isinstance(each, Gaussian) for each in self.response.values()):
            settle("noise", generators, as_noise, default="normal")
            if self.snr is None or self.sigma is not None:
                settle("sigma", levels, as_sigma, default=0.2)
            if self.snr is not None:
                settle("snr", levels, partial(check_between, above=1e-50, below=1e50))
        settle("derivative", check_integer, 0, HIGHEST_DERIVATIVE)
        settle("level", check_between, 0, 1)
        settle("replications", check_integer, 2, 10**9)
        settle("seed", check_integer, 0, 2**64 - 1)
        settle("interval", arguments.as_interval)
        settle("grid", check_integer, 3, window.MOST_POINTS)
        settle("trim", arguments.from_zero, 0.5)
        check_combination(self)
        object.__setattr__(self, "scenarios", self._crossed())

    def _crossed(self) -> list[Scenario]:
        axes = {
            "function": self.functions,
            **{axis: getattr(self, axis) or [None] for axis in _AXES},
            "p": self.p if self.multivariate else [None],
        }
        if (count := prod(map(len, axes.values()))) > MOST_SCENARIOS:
            raise InputError(
                f"A study may cross {MOST_SCENARIOS:,} scenarios; got {count:,}. Split it up."
            )
        cross = []
        for cell in product(*axes.values()):
            each = Scenario(**dict(zip(axes, cell, strict=True)))
            if not isinstance(self.response[each.response], Gaussian):
                each = each._replace(sigma=None, noise=None, snr=None)
            if isinstance(design := self.design[each.design], GivenPoints):
                each = each._replace(n=len(design.x))
            cross.append(each)
        if self.only is not None:
            tables = arguments.listed("only", self.only)
            with located("only"):
                if not all(isinstance(each, Mapping) for each in tables):
                    raise InputError('it must list tables of levels, such as {"n": 100}.')
                cross = [each for table in tables for each in matching(cross, table)]
        return list(dict.fromkeys(cross))

    @property
    def multivariate(self) -> bool:
        """Whether x has an axis of predictors, and errors are measured at test points."""
        return max(self.p) > 1

    @property
    def skip(self) -> int:
        """The grid points left out at each end."""
        return round(self.trim * (self.grid - 1))

    @property
    def grid_points(self) -> np.ndarray:
        """``(1, grid)`` points from one end of the interval to the other."""
        return np.linspace(self.interval[0], self.interval[1], self.grid)[None]

    @property
    def scored_points(self) -> np.ndarray:
        """Those of the grid that ``trim`` leaves."""
        return self.grid_points[0, self.skip : self.grid - self.skip]

    def truth(self, function: str) -> Truth:
        """The true curve of that name."""
        return Truth(f"functions[{function!r}]", self.functions[function], self.interval)

    def draw(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """Draw one replication's data again.

        Parameters
        ----------
        replication : int
            Its number, counted from 0.
        **scenario
            The `function`, `n`, `design` or other level, wherever the study has several.

        Returns
        -------
        x : ndarray
            `(n,)`, or `(n, p)` with several predictors.
        y : ndarray
            `(n,)`.

        Examples
        --------
        >>> import xsmooth as xs
        >>> x, y = xs.paper_study().draw(7, function="m1")
        >>> y.shape
        (100,)
        """
        return self._one(replication, scenario, lambda source, first: source.draw(first, 1))

    def test_points(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """The points at which one replication is scored, and the truth there.

        Parameters
        ----------
        replication : int
            Its number, counted from 0.
        **scenario
            The `function`, `n`, `design` or other level, wherever the study has several.

        Returns
        -------
        points : ndarray
            `(grid,)`, or `(grid, p)` with several predictors.
        truth : ndarray
            `(grid,)`: the true function, or the study's derivative of it.

        Examples
        --------
        >>> import xsmooth as xs
        >>> points, truth = xs.paper_study().test_points(0, function="m3")
        >>> float(points[200]), float(truth[200])
        (0.5, 0.25)
        """

        def points(source: DataSource, first: int) -> tuple[Array, Array]:
            grid = source.backend.to_device(self.grid_points)
            at = source.test_points(first, 1) if self.multivariate else grid
            return at, source.truth.at(at, self.derivative)

        return self._one(replication, scenario, points)

    def _one(
        self,
        replication: int,
        wanted: Mapping[str, Any],
        draw: Callable[[DataSource, int], tuple[Array, Array]],
    ) -> tuple[np.ndarray, np.ndarray]:
        first = check_integer("replication", replication, 0, 10**9)
        chosen, backend = matching(self.scenarios, wanted), current_backend()
        for axis in varying(chosen):
            if len(present := levels_of(chosen, axis)) > 1:
                raise InputError(f"{axis} must be one of the study's {present}. Name it.")
        with backend.scope():
            drawn = draw(DataSource(self, chosen[0], backend), first)
            x, y = (np.array(backend.to_host(each)[0]) for each in drawn)
        return x, y
