"""Yardsticks: the fits whose settings are best for each sample, judged against the truth."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_integer
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.spacing import GRID_SIZE
from xsmooth.studies.arguments import named
from xsmooth.studies.scoring.criteria import OF_LIMITS, Criterion, Kind, check_criterion, kind_of

#: The candidates of Chung's VE estimator.
PAPERS_CANDIDATES: dict[str, Any] = {"smallest": 0.01, "largest": 0.5, "candidates": 40}
#: By default they run from this many spacings of x, where the fit passes through the data, to this
#: many intervals, where it is one polynomial. Steps of this ratio cost at most 1% of the error.
_INTERPOLATING, _GLOBAL, _STEP = 0.3, 2.0, 1.15


@dataclass(frozen=True)
class Oracle:
    """For each sample, the candidate that has the least error.

    It needs the true curve, so it exists only in studies, as a yardstick. Unless `over` lists them,
    the candidates are local polynomials, with log-spaced bandwidths from interpolation to a global
    fit. If any of `smallest`, `largest` and `candidates` is given, the others are those of Chung's
    VE estimator: 0.01, 0.5 and 40.

    Parameters
    ----------
    criterion : str, callable or Criterion, default "mise"
        The error to minimise: a built-in name, or your own as `Study` takes it.
    over : dict, optional
        Any estimators to choose from, such as a `sweep`. The arguments below then do not apply.
    degree : int, default 1
        Of the local polynomial.
    kernel : str, default "gaussian"
        As in `LocalPolynomial`.
    method : str, default "auto"
        As in `LocalPolynomial`.
    bins : int, optional
        As in `LocalPolynomial`.
    smallest, largest : float, optional
        The first and last candidate bandwidths, as fractions of the study's interval.
    candidates : int, optional
        How many there are, from 2 to 200.

    Examples
    --------
    >>> import xsmooth as xs
    >>> xs.Oracle("ase").bandwidths(1.0, n=100)[[0, -1]]
    array([0.003, 2.   ])
    >>> xs.Oracle("ase", candidates=40).bandwidths(1.0, n=100)[[0, -1]]
    array([0.01, 0.5 ])
    >>> best = xs.Oracle("ase", over=xs.sweep(xs.Neighbors, k=[2, 4, 8, 16]))
    """

    criterion: str | Callable[..., Any] | Criterion = "mise"
    _: KW_ONLY
    over: Mapping[str, Any] | None = None
    degree: int = 1
    kernel: str = "gaussian"
    method: str = "auto"
    bins: int | None = None
    smallest: float | None = None
    largest: float | None = None
    candidates: int | None = None

    def __post_init__(self) -> None:
        if kind_of(check_criterion(self.criterion)) in (
            *OF_LIMITS,
            Kind.TIME,
            Kind.TEST,
            Kind.HELD_OUT,
        ):
            raise InputError(
                f'An oracle minimises an error, such as "mise"; got {self.criterion!r}.'
            )
        if self.over is not None:
            self._check_over()
        given = {
            name: each for name in PAPERS_CANDIDATES if (each := getattr(self, name)) is not None
        }
        if given:
            for name, value in (PAPERS_CANDIDATES | given).items():
                object.__setattr__(self, name, value)
            smallest = check_between("smallest", self.smallest, 0, 100)
            check_between("largest", self.largest, smallest, 100)
            check_integer("candidates", self.candidates, 2, 200)
        self.smoother(1.0)

    def _check_over(self) -> None:
        def candidate(value: Any) -> Any:
            if isinstance(value, Oracle):
                raise InputError("an oracle cannot be a candidate. List its candidates instead.")
            return value

        if not isinstance(self.over, Mapping):
            raise InputError(
                f"over must map names to estimators, as sweep's result does; got {self.over!r:.80}."
            )
        object.__setattr__(self, "over", named("over", self.over, candidate))
        for each in fields(self)[2:]:
            if getattr(self, each.name) != each.default:
                raise InputError(f"{each.name} does not apply with over. Leave it out.")

    def bandwidths(self, width: float, n: int) -> np.ndarray:
        """The candidates for n points on an interval of that width."""
        if self.smallest and self.largest and self.candidates:
            return width * np.geomspace(self.smallest, self.largest, self.candidates)
        smallest = _INTERPOLATING / n
        if self.method == "binned":  # It takes no bandwidth below the bins' width.
            smallest = max(smallest, 1 / ((self.bins or GRID_SIZE) - 1))
        steps = int(np.ceil(np.log(_GLOBAL / smallest) / np.log(_STEP)))
        return width * np.geomspace(smallest, _GLOBAL, steps + 1)

    def smoother(self, bandwidth: float | Given, derivative: int = 0) -> LocalPolynomial:
        """The method at one candidate."""
        return LocalPolynomial(
            self.degree, bandwidth, self.kernel, self.method, self.bins, derivative
        )


@dataclass(frozen=True)
class VisualOracle(Oracle):
    """The `Oracle` of least visual error. With `candidates=40` it is Chung's VE estimator.

    Parameters
    ----------
    over : dict, optional
        As in `Oracle`.
    degree : int, default 1
        Of the local polynomial.
    kernel : str, default "gaussian"
        As in `LocalPolynomial`.
    method : str, default "auto"
        As in `LocalPolynomial`.
    bins : int, optional
        As in `LocalPolynomial`.
    smallest, largest : float, optional
        The first and last candidate bandwidths, as fractions of the study's interval.
    candidates : int, optional
        How many there are, from 2 to 200.

    References
    ----------
    Marron, J. S. and Tsybakov, A. B. (1995). Visual error criteria for qualitative smoothing.
    Journal of the American Statistical Association, 90, 499-507.

    Chung, S. S. A comparison study on the error criteria in nonparametric regression estimators.

    Examples
    --------
    >>> import xsmooth as xs
    >>> xs.VisualOracle(degree=3).criterion
    'eve'
    """

    #: Always the expected visual error.
    criterion: str = field(default="eve", init=False, repr=False)
