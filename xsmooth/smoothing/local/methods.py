"""The kernel smoothers as methods."""

from abc import abstractmethod
from dataclasses import dataclass
from math import inf
from typing import ClassVar

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, Method
from xsmooth.smoothing.local.arguments import check_powers
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Given
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.smoothing.local.convolution_estimators import (
    GASSER_MULLER,
    PRIESTLEY_CHAO,
    fit_convolution,
)
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.moments.plan import METHODS
from xsmooth.smoothing.local.one_bandwidth import FittedPolynomial, FittedSmoother
from xsmooth.smoothing.noise.families import NAMED, check_noise
from xsmooth.smoothing.spacing import GRID_SIZE
from xsmooth.traits import Traits
from xsmooth_backends import Array

MOST_BINS = 1_000_000
#: A rule must see some residuals: it needs this many points beyond the degree.
_SPARE_POINTS = 4


class Smoother(Method, built_in=True):
    """What the kernel smoothers share: a kernel, and a bandwidth that is a number or a rule."""

    bandwidth: float | str | Given
    kernel: str
    #: Of the errors, for the rule "auto".
    correlation: float | str = "auto"

    def __post_init__(self) -> None:
        model = self.model
        if isinstance(self.bandwidth, str):
            RULES[check_choice("bandwidth", self.bandwidth, RULES)].check(model)
        elif not isinstance(self.bandwidth, Given):
            check_between("bandwidth", self.bandwidth, 0, inf)

    @property
    def model(self) -> LocalModel:
        """The local polynomial for which a rule chooses the bandwidth."""
        return LocalModel(kernel=kernel_named(self.kernel))

    @property
    @abstractmethod
    def title(self) -> str:
        """The estimator's name in prose."""

    @property
    def traits(self) -> Traits:
        rule, degree = (
            self.bandwidth if isinstance(self.bandwidth, str) else None,
            self.model.degree,
        )
        return Traits(
            takes_weights=self.takes_weights,
            skips_absent=True,
            closed_form=False,
            correlation=self.correlation,
            fewest_points=max(degree + (_SPARE_POINTS if rule else 1), 2),
            fewest_at_bandwidth=max(degree + 1, 2),
            one_bandwidth=True,
            rule=rule,
            explains=True,
            standardises=True,
            description=f"{self.title}, with the bandwidth {self.bandwidth!r}",
        )

    @abstractmethod
    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel) -> Curve:
        """The fit of each row at its own bandwidth."""

    def choose(self, sample: Sample) -> Bandwidths:
        """Each row's bandwidth."""
        given = self.bandwidth if sample.bandwidth is None else sample.bandwidth
        if isinstance(given, str):
            return RULES[given].assuming(self.correlation).choose(sample, self.model)
        return (given if isinstance(given, Given) else Given(given)).choose(sample, self.model)


@dataclass(frozen=True)
class LocalPolynomial(Smoother, built_in=True):
    """Local polynomial regression with one bandwidth.

    Parameters
    ----------
    degree : 0 to 5
    bandwidth : number or rule
        The kernel's standard deviation, or a rule of `select_bandwidth`.
    kernel, method, bins, derivative, family, correlation
        As in `smooth`.

    References
    ----------
    Fan and Gijbels (1996). *Local Polynomial Modelling and Its Applications*. Chapman & Hall.

    Calonico, Cattaneo and Farrell (2018). On the effect of bias estimation on coverage accuracy in
    nonparametric inference. *JASA* 113, 767-779.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 50)
    >>> xs.smooth(x, x**2, estimator=LocalPolynomial(2, 0.1), at=[0.5]).values.round(3)
    array([0.25])
    """

    degree: int = 1
    bandwidth: float | str | Given = "auto"
    kernel: str = "gaussian"
    method: str = "auto"
    bins: int | None = None
    derivative: int = 0
    family: str = "auto"
    correlation: float | str = "auto"
    takes_weights = True

    def __post_init__(self) -> None:
        check_powers(self.degree, self.derivative)
        check_noise(self.family, self.correlation)
        check_choice("method", self.method, METHODS)
        if self.bins is not None:
            check_integer("bins", self.bins, 2, MOST_BINS)
            if self.method != "binned":
                raise InputError(
                    f"bins applies to method='binned' only; got method={self.method!r}."
                )
        super().__post_init__()

    @property
    def model(self) -> LocalModel:
        return LocalModel(int(self.degree), int(self.derivative), kernel_named(self.kernel))

    @property
    def title(self) -> str:
        return self.model.title

    @property
    def traits(self) -> Traits:
        linear = not isinstance(self.bandwidth, str) and self.family not in NAMED
        return super().traits._replace(
            closed_form=self.method == "auto" and linear and not self.derivative,
            derivative=self.derivative,
            takes_derivative=True,
            family=self.family,
            bins=(self.bins or GRID_SIZE) if self.method == "binned" else None,
            keeps_lines=self.degree > 0,
        )

    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel) -> Curve:
        return fit_polynomial(data, bandwidth, at, model, self.method, self.bins or GRID_SIZE)

    def fit(self, sample: Sample) -> Fitted:
        # A published rule or a given bandwidth gives least squares, unless a family is named.
        bounded = self.family in NAMED or (self.family == "auto" and self.bandwidth == "auto")
        return FittedPolynomial(self.with_derivative(sample.derivative), sample, bounded)


@dataclass(frozen=True)
class _FixedDesignSmoother(Smoother, built_in=True):
    #: What `smooth` takes for it as ``estimator``.
    name: ClassVar[str]
    bandwidth: float | str | Given = "auto"
    kernel: str = "gaussian"

    @property
    def title(self) -> str:
        return self.name.title()

    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array, model: LocalModel) -> Curve:
        return fit_convolution(data, bandwidth, at, model.kernel, self.name)

    def fit(self, sample: Sample) -> Fitted:
        fitted = FittedSmoother(self, sample)
        fitted.highest_derivative = 0  # The model's degree is only for the rule.
        return fitted


@dataclass(frozen=True)
class PriestleyChao(_FixedDesignSmoother, built_in=True):
    """The sum of (xᵢ - xᵢ₋₁) K_h(t - xᵢ) yᵢ over sorted x. It sags toward 0 near the ends.

    Parameters
    ----------
    bandwidth : number or rule
        A rule chooses that of the local linear fit.
    kernel : str
        As in `smooth`.

    References
    ----------
    Priestley and Chao (1972). Non-parametric function fitting. *JRSS B* 34, 385-392.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 201)
    >>> xs.smooth(x, 1 + 0 * x, estimator=PriestleyChao(0.05), at=[0, 0.5]).values.round(1)
    array([0.5, 1. ])
    """

    name = PRIESTLEY_CHAO


@dataclass(frozen=True)
class GasserMuller(_FixedDesignSmoother, built_in=True):
    """Each yᵢ weighed by the kernel's mass between the midpoints to its neighbours.

    The first and last y take all the mass beyond them, so the weights add up to 1.

    Parameters
    ----------
    bandwidth : number or rule
        A rule chooses that of the local linear fit.
    kernel : str
        As in `smooth`.

    References
    ----------
    Gasser and Müller (1979). Kernel estimation of regression functions. In *Smoothing Techniques
    for Curve Estimation*, 23-68. Springer.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 201)
    >>> xs.smooth(x, 1 + 0 * x, estimator=GasserMuller(0.05), at=[0, 0.5]).values.round(1)
    array([1., 1.])
    """

    name = GASSER_MULLER
