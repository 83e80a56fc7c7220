"""A Monte Carlo study, as a value."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from xsmooth.criteria import window
from xsmooth.criteria.target import Target
from xsmooth.errors import InputError, check_between, check_choice, check_integer, located
from xsmooth.fitting import check_predicts_y
from xsmooth.method import Method
from xsmooth.studies.designs import DESIGNS, NOISES
from xsmooth.studies.formula import MOST_CHARACTERS, Formula
from xsmooth.studies.oracle import VisualOracle
from xsmooth.studies.scenario import Scenario, Source
from xsmooth_backends import Array, current_backend

#: Each scores one replication; a study reports the mean.
CRITERIA: dict[str, Callable[[Target, Array], Array]] = {
    "mise": Target.ise,
    "eve": Target.squared_visual_error,
    "eve_segments": partial(Target.squared_visual_error, graph="segments"),
    "l1": Target.l1,
    "sup": Target.sup,
}
MOST_SCENARIOS = 1000
MOST_NAMES = 100


@dataclass(frozen=True, kw_only=True)
class Study:
    """The cross of functions, sample sizes, noise levels, designs and noise kinds.

    ``functions`` maps names to functions of x or to formulas; a list of formulas names itself.
    ``estimators`` maps names to methods, or to functions of ``x (rows, n)``, ``y (rows, n)`` and
    ``grid (m,)`` that return ``(rows, m)``. ``criteria`` lists built-in names, or maps names to
    those or to functions of ``grid (m,)``, ``estimates (rows, m)`` and ``truth (m,)`` that return
    ``(rows,)``. Curves are scored at ``grid`` points on ``interval``, less the fraction ``trim``
    at each end. Up to 1,000 scenarios, 100 estimators and n = 10 million.

    >>> from xsmooth import LocalPolynomial
    >>> study = Study(functions=["m1", "x**2"], estimators={"LL": LocalPolynomial()}, n=[50, 200])
    >>> len(study.scenarios)
    4
    >>> x, y = study.draw(7, function="m1", n=50)
    """

    functions: Any
    estimators: Mapping[str, Any]
    n: Any = 100
    sigma: Any = 0.2
    design: Any = "equispaced"
    noise: Any = "normal"
    criteria: Any = ("mise", "eve")
    replications: int = 500
    seed: int = 0
    interval: Any = (0.0, 1.0)
    grid: int = 401
    trim: float = 0.0

    def __post_init__(self) -> None:
        checked = {
            "functions": _named("functions", self.functions, _function),
            "estimators": _named("estimators", self.estimators, _estimator),
            "criteria": _named("criteria", self.criteria, _criterion),
            "n": _levels("n", self.n, partial(check_integer, least=2, most=10**7)),
            "sigma": _levels("sigma", self.sigma, partial(_from_zero, below=1e50)),
            "design": _levels("design", self.design, partial(check_choice, options=DESIGNS)),
            "noise": _levels("noise", self.noise, partial(check_choice, options=NOISES)),
            "replications": check_integer("replications", self.replications, 2, 10**9),
            "seed": check_integer("seed", self.seed, 0, 2**64 - 1),
            "interval": _interval(self.interval),
            "grid": check_integer("grid", self.grid, 3, window.MOST_POINTS),
            "trim": _from_zero("trim", self.trim, below=0.5),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if "bandwidth" in self.criteria:
            raise InputError("criteria cannot use the name 'bandwidth'. Choose another.")
        if self.grid - 2 * self.skip < 2:
            raise InputError(f"trim = {self.trim} leaves too little of the grid. Lower it.")
        if (count := prod(map(len, self._axes))) > MOST_SCENARIOS:
            raise InputError(
                f"A study may cross {MOST_SCENARIOS:,} scenarios; got {count:,}. Split it up."
            )

    @property
    def _axes(self) -> tuple[Any, ...]:
        return self.functions, self.n, self.sigma, self.design, self.noise

    @property
    def scenarios(self) -> list[Scenario]:
        return [Scenario(*levels) for levels in product(*self._axes)]

    @property
    def skip(self) -> int:
        """The grid points left out at each end."""
        return round(self.trim * (self.grid - 1))

    def even_points(self, count: int) -> np.ndarray:
        """``(1, count)`` points from one end of the interval to the other."""
        return np.linspace(self.interval[0], self.interval[1], count)[None]

    def draw(self, replication: int, **scenario: Any) -> tuple[np.ndarray, np.ndarray]:
        """The x and y, both ``(n,)``, of one replication, counted from 0.

        Name the ``function``, ``n``, ``sigma``, ``design`` or ``noise`` where there are several.
        """
        first = check_integer("replication", replication, 0, 10**9)
        for name in scenario:
            check_choice("A keyword of draw", name, Scenario._fields)
        chosen = []
        for name, axis in zip(Scenario._fields, map(list, self._axes), strict=True):
            level = scenario.get(name, axis[0] if len(axis) == 1 else None)
            if level not in axis:
                raise InputError(f"{name} must be one of the study's {axis}; got {level!r}.")
            chosen.append(axis[axis.index(level)])
        backend, function = current_backend(), self.functions[chosen[0]]
        with backend.scope():
            source = Source(Scenario(*chosen), function, self.interval, self.seed, backend)
            x, y = (np.array(backend.to_host(each)[0]) for each in source.draw(first, 1))
        return x, y


def _listed(name: str, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    listed = list(values) if several and getattr(values, "shape", None) != () else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one value.")
    return listed


def _levels(name: str, values: Any, check: Callable[[str, Any], Any]) -> tuple[Any, ...]:
    levels = tuple(check(name, value) for value in _listed(name, values))
    if len(set(levels)) < len(levels):
        raise InputError(f"{name} repeats a value. Give each once.")
    return levels


def _named(name: str, values: Any, check: Callable[[Any], Any]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        texts = _listed(name, values)
        if name == "estimators" or not all(isinstance(text, str) for text in texts):
            listing = "" if name == "estimators" else ", or be a list of strings"
            raise InputError(f"{name} must map a name to each one{listing}; got {values!r:.200}.")
        values = {text: text for text in _levels(name, texts, lambda _, t: " ".join(t.split()))}
    if not 1 <= len(values) <= MOST_NAMES:
        raise InputError(f"{name} must have 1 to {MOST_NAMES} entries; got {len(values):,}.")
    checked = {}
    for key, value in values.items():
        with located(f"{name}[{key!r:.60}]"):
            checked[key] = check(value)
            if not (isinstance(key, str) and key.isprintable() and 0 < len(key) <= MOST_CHARACTERS):
                raise InputError(f"a name must be 1 to {MOST_CHARACTERS:,} printable characters.")
    return checked


def _function(value: Any) -> Callable[[Array], Array]:
    if isinstance(value, str):
        return Formula(value)
    if not callable(value):
        raise InputError(f"expected a formula in quotes, or a function of x; got {value!r}.")
    return value


def _estimator(value: Any) -> Any:
    if not (isinstance(value, Method | VisualOracle) or callable(value)):
        raise InputError(
            f"expected a method such as LocalPolynomial(), or a function of (x, y, grid); got "
            f"{value!r}. per_replication wraps a function that fits one data set."
        )
    if isinstance(value, Method | type):
        check_predicts_y(value)
    return value


def _criterion(value: Any) -> Any:
    return value if callable(value) else check_choice("a criterion", value, CRITERIA)


def _from_zero(name: str, value: Any, below: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < below:  # type: ignore[operator]
        raise InputError(f"{name} must be a number from 0 to below {below:g}; got {value!r}.")
    return abs(float(value))


def _interval(value: Any) -> tuple[float, float]:
    ends = [check_between("interval", end, -1e50, 1e50) for end in _listed("interval", value)]
    if len(ends) != 2 or not ends[1] - ends[0] > max(1e-9 * abs(ends[0]), 1e-50):
        raise InputError(f"interval must be a lower and a clearly higher end; got {value!r}.")
    return ends[0], ends[1]
