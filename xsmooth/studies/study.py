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
    """The cross of functions, sample sizes, noise levels, designs, noises, responses and p.

    ``functions`` maps names to functions of x or to formulas; a list of formulas names itself.
    ``estimators`` maps names to methods, or to functions of ``x (rows, n)``, ``y (rows, n)`` and
    ``grid (m,)`` that return ``(rows, m)``. ``criteria`` lists built-in names, or maps names to
    those or to functions of ``grid (m,)``, ``estimates (rows, m)`` and ``truth (m,)`` that return
    ``(rows,)``. Curves are scored at ``grid`` points on ``interval``, less the fraction ``trim``
    at each end; with several predictors, at ``grid`` fresh test points. ``only`` lists the
    scenarios to keep, each as a table of levels. Up to 1,000 scenarios, 100 estimators and
    n = 10 million.

    By default n is 100, sigma 0.2, the noise normal, the design equispaced and the criteria MISE
    and EVE. With several predictors the design is uniform and the criterion MISE.

    >>> from xsmooth import LocalPolynomial
    >>> study = Study(functions=["m1", "x**2"], estimators={"LL": LocalPolynomial()}, n=[50, 200])
    >>> len(study.scenarios)
    4
    >>> x, y = study.draw(7, function="m1", n=50)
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
        return Truth(f"functions[{function!r}]", self.functions[function], self.interval)

    def draw(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """The x, ``(n,)`` or ``(n, p)``, and y of one replication, counted from 0.

        Name the ``function``, ``n``, ``design`` or other level wherever there are several.
        """
        return self._one(replication, scenario, lambda source, first: source.draw(first, 1))

    def test_points(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """Where that replication is scored, ``(grid,)`` or ``(grid, p)``, and the truth there."""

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
