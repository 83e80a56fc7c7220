"""A Monte Carlo study, as a value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from xsmooth.criteria import window
from xsmooth.errors import InputError, check_between, check_integer, located
from xsmooth.studies import arguments
from xsmooth.studies.arguments import generators, levels, named
from xsmooth.studies.combinations import as_estimator, check_combination
from xsmooth.studies.crossing import crossed
from xsmooth.studies.data.designs import GivenPoints, as_design
from xsmooth.studies.data.noises import as_noise, as_sigma
from xsmooth.studies.data.parameters import as_parameters, with_values
from xsmooth.studies.data.real import Folded, as_real_data, folded
from xsmooth.studies.data.responses import Gaussian, as_response
from xsmooth.studies.data.source import DataSource
from xsmooth.studies.data.truth import HIGHEST_DERIVATIVE, Truth, as_function
from xsmooth.studies.scenario import Scenario, levels_of, matching, varying
from xsmooth.studies.scoring.criteria import as_criterion, scorer_of
from xsmooth_backends import Array, current_backend

MOST_PREDICTORS = 100
MOST_CHOSEN_POINTS = 50


@dataclass(frozen=True, kw_only=True)
class Study:
    """A Monte Carlo study: the data to draw, the estimators to fit, and how to score them.

    `functions` and the arguments from `n` to `parameters` take one value or several, and are
    crossed into at most 1,000 scenarios. In each replication, every estimator fits the same draw.
    Each of the `data` is a further scenario, whose replications are its folds.

    Parameters
    ----------
    functions : list of str, or dict
        The true curves: formulas such as "sin(2*pi*x)" or "m1", or a dict from names to formulas
        or functions of x. One that also takes `rng` is drawn anew in each replication.
    estimators : dict
        From up to 100 names to methods, oracles, or functions of `x (rows, n)`, `y (rows, n)` and
        `grid (m,)` that return `(rows, m)` or an `Estimate`. A function is also given `level`, and
        those of `n`, `sigma`, `quantile`, `response` and the parameters for which it has an
        argument with no default.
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
        Or "heavy-tailed", "unequal", "t(degrees)", "ar1(rho)", "contaminated(share, factor)", a
        function of `(x, rng)`, or a distribution of SciPy.
    response : str, callable, list or dict, default "gaussian"
        Or "bernoulli", "poisson", or a function of `(mean, rng)`. These take no noise.
    p : int or list of int, default 1
        Predictors, up to 100.
    quantile : float or list of float, optional
        Makes that quantile of y the target, in place of its mean.
    parameters : dict, optional
        From names of your own to numbers or words, which formulas and functions take by name.
    only : list of dict, optional
        The scenarios to keep, as in `[{"function": "m1", "n": 400}]`.
    data : dict, optional
        From names to real data sets `(x, y)` or `(x, y, groups)`, scored by "held_out".
    folds : int or "loo", default 10
        For each of the `data`, drawn as by `cross_validate` with the same seed.
    derivative : int, default 0
        The order of the derivative to estimate, up to 3.
    criteria : list of str, or dict, optional
        Built-in names such as "mise" and "coverage", or a dict from names to those, to functions
        of `grid (m,)`, `estimates (rows, m)` and `truth (m,)` that return `(rows,)`, or to a
        `Criterion`. By default "mise", with one predictor "eve", and with data "held_out".
    at : list of float, optional
        Up to 50 x at which bias, variance, MSE, coverage and length are also found.
    level : float, default 0.95
        Of intervals and bands. A test rejects at 1 − `level`.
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

    functions: Any = None
    estimators: Mapping[str, Any]
    n: Any = None
    sigma: Any = None
    snr: Any = None
    design: Any = None
    noise: Any = None
    response: Any = "gaussian"
    p: Any = 1
    quantile: Any = None
    parameters: Any = None
    only: Any = None
    data: Any = None
    folds: int | str = 10
    derivative: int = 0
    criteria: Any = None
    at: Any = None
    level: float = 0.95
    replications: int = 500
    seed: int = 0
    interval: Any = (0.0, 1.0)
    grid: int = 401
    trim: float = 0.0
    scenarios: list[Scenario] = field(init=False, repr=False)
    #: Each of the data, with its folds.
    folded: dict[str, Folded] = field(init=False, repr=False, compare=False)
    #: The sd(f) behind each snr, kept once it is found.
    signal_sds: dict[Scenario, float] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def _settle(
        self, name: str, check: Callable[..., Any], *rest: Any, default: Any = None
    ) -> None:
        value = default if getattr(self, name) is None else getattr(self, name)
        if value is not None or self.__dataclass_fields__[name].default is not None:
            object.__setattr__(self, name, check(name, value, *rest))

    def __post_init__(self) -> None:
        settle = self._settle
        if self.functions is None and self.data is None:
            raise InputError('A study needs functions, such as ["m1"], or real data.')
        settle("parameters", as_parameters, default={})
        settle("p", levels, partial(check_integer, least=1, most=MOST_PREDICTORS), default=1)
        settle("response", generators, as_response, default="gaussian")
        settle("data", named, as_real_data)
        usual = ["held_out"] if self.data else []
        if self.functions is not None:
            self._settle_simulation()
            usual = ["mise", *([] if self.multivariate else ["eve"]), *usual]
        settle("estimators", named, partial(as_estimator, offers=self.offers))
        settle("criteria", named, partial(as_criterion, offers=self.offers), default=usual)
        settle("derivative", check_integer, 0, HIGHEST_DERIVATIVE)
        settle("level", check_between, 0, 1)
        settle("replications", check_integer, 2, 10**9)
        settle("seed", check_integer, 0, 2**64 - 1)
        settle("interval", arguments.as_interval)
        settle("grid", check_integer, 3, window.MOST_POINTS)
        settle("trim", arguments.from_zero, 0.5)
        settle("at", arguments.points_in, self.interval, MOST_CHOSEN_POINTS)
        if not isinstance(self.folds, str):
            check_integer("folds", self.folds, 2)
        object.__setattr__(self, "folded", {})
        for name, each in (self.data or {}).items():
            with located(f"data[{name!r}]"):
                self.folded[name] = folded(each, self.folds, self.seed)
        check_combination(self)
        object.__setattr__(self, "scenarios", crossed(self))

    def _settle_simulation(self) -> None:
        settle, names = self._settle, self.parameters
        firsts = {"n": 1} | {name: values[0] for name, values in names.items()}
        settle("functions", named, partial(as_function, parameters=firsts))
        usual = "uniform" if self.multivariate else "equispaced"
        settle("design", generators, partial(as_design, parameters=names), default=usual)
        sizes = [len(each.x) for each in self.design.values() if isinstance(each, GivenPoints)]
        check_size = partial(check_integer, least=2, most=10**7 // max(self.p))
        settle("n", levels, check_size, default=list(dict.fromkeys(sizes)) or 100)
        settle("quantile", levels, partial(check_between, above=0, below=1))
        if any(isinstance(each, Gaussian) for each in self.response.values()):
            settle("noise", generators, partial(as_noise, parameters=names), default="normal")
            check_sigma = partial(as_sigma, parameters=firsts)
            settle("sigma", levels, check_sigma, default=0.2 if self.snr is None else None)
            settle("snr", levels, partial(check_between, above=1e-50, below=1e50))

    @property
    def offers(self) -> list[str]:
        """What an estimator or criterion may ask for by name."""
        return ["n", "sigma", "level", "quantile", "response", *self.parameters]

    @property
    def scorers(self) -> dict[str, Any]:
        """Each criterion's built-in name or function."""
        return {name: scorer_of(each) for name, each in self.criteria.items()}

    def replications_of(self, scenario: Scenario) -> int:
        """The study's number, or a real data set's folds."""
        return len(self.folded[scenario.data].sizes) if scenario.data else self.replications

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

    def truth(self, scenario: Scenario) -> Truth:
        """A scenario's true function."""
        with located(place := f"functions[{scenario.function!r}]"):
            function = with_values(self.functions[scenario.function], scenario.values)
        return Truth(place, function, self.interval)

    def draw(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """Draw one replication's data again. Of real data, these are a fold's training rows.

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
        return self._one(replication, scenario, 0, lambda source, first: source.draw(first, 1))

    def test_points(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """The points at which one replication is scored, and the truth there.

        Of real data, these are the x and y of the rows that a fold holds out.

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
            `(grid,)`: the true function, or the study's derivative or quantile.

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
            return at, source.target(at, first, 1)

        return self._one(replication, scenario, 1, points)

    def _one(
        self,
        replication: int,
        wanted: Mapping[str, Any],
        side_of_fold: int,
        draw: Callable[[DataSource, int], tuple[Array, Array]],
    ) -> tuple[np.ndarray, np.ndarray]:
        chosen, backend = matching(self.scenarios, wanted), current_backend()
        for axis in varying(chosen):
            if len(present := levels_of(chosen, axis)) > 1:
                raise InputError(f"{axis} must be one of the study's {present}. Name it.")
        real = self.folded[chosen[0].data] if chosen[0].data else None
        first = check_integer("replication", replication, 0, len(real.sizes) - 1 if real else 10**9)
        if real:
            rows = real.rows(first, 1)[side_of_fold][0]
            return real.data.x[rows], real.data.y[rows]
        with backend.scope():
            drawn = draw(DataSource(self, chosen[0], backend), first)
            x, y = (np.array(backend.to_host(each)[0]) for each in drawn)
        return x, y
