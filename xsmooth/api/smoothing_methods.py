"""The kernel smoothers as values, for cross-validation and studies."""

from abc import abstractmethod
from dataclasses import dataclass
from math import inf
from typing import ClassVar

import numpy as np

from xsmooth.api.method import Estimate, Method
from xsmooth.bandwidth.choice import Choice
from xsmooth.bandwidth.rules import RULES, check_rule_suits, choose
from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.smoothers.completion import flags_by_row
from xsmooth.smoothers.convolution_estimators import GASSER_MULLER, PRIESTLEY_CHAO, fit_convolution
from xsmooth.smoothers.kernels import KERNELS
from xsmooth.smoothers.local import Curve, Local
from xsmooth.smoothers.polynomial import METHODS, fit_polynomial
from xsmooth.smoothers.sample import Sample
from xsmooth.smoothers.spacing import GRID_SIZE, default_grid, even_grid
from xsmooth_backends import Array

HIGHEST_DEGREE = 5
MOST_BINS = 1_000_000


class Smoother(Method):
    """What the kernel smoothers share: a kernel, and a bandwidth that is a number or a rule."""

    bandwidth: float | str
    kernel: str

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        if isinstance(self.bandwidth, str):
            check_choice("bandwidth", self.bandwidth, RULES)
            check_rule_suits(self.bandwidth, self.local())
        else:
            check_between("bandwidth", self.bandwidth, 0, inf)

    def local(self, derivative: int = 0) -> Local:
        """The local polynomial for which a rule chooses the bandwidth."""
        return Local(1, derivative, KERNELS[self.kernel])

    def grid(self, sample: Sample) -> Array:
        return default_grid(sample)

    @abstractmethod
    def curve(self, sample: Sample, bandwidth: np.ndarray, at: Array, derivative: int = 0) -> Curve:
        """The fit of each row at its own bandwidth."""

    def choose(self, sample: Sample, derivative: int = 0) -> Choice:
        if isinstance(self.bandwidth, str):
            return choose(sample, self.bandwidth, self.local(derivative))
        return Choice(sample.per_row(float(self.bandwidth)), sample.per_row(0))

    def estimate(self, sample: Sample, at: Array) -> Estimate:
        choice = self.choose(sample)
        curve = self.curve(sample, choice.value, at)
        return Estimate(curve.values, choice.value, choice.status | flags_by_row(curve))


@dataclass(frozen=True)
class LocalPolynomial(Smoother):
    """Local polynomial regression; the fields mean what they do in `smooth`.

    >>> LocalPolynomial(degree=3, bandwidth="rsw", method="binned").degree
    3
    """

    degree: int = 1
    bandwidth: float | str = "auto"
    kernel: str = "gaussian"
    method: str = "auto"
    bins: int | None = None

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 0, HIGHEST_DEGREE)
        check_choice("method", self.method, METHODS)
        if self.bins is not None:
            check_integer("bins", self.bins, 2, MOST_BINS)
            if self.method != "binned":
                raise InputError(
                    f"bins applies to method='binned' only; got method={self.method!r}."
                )
        super().__post_init__()

    def local(self, derivative: int = 0) -> Local:
        return Local(int(self.degree), derivative, KERNELS[self.kernel])

    def grid(self, sample: Sample) -> Array:
        if self.method == "binned":
            return even_grid(sample, self.bins or GRID_SIZE)
        return default_grid(sample)

    def curve(self, sample: Sample, bandwidth: np.ndarray, at: Array, derivative: int = 0) -> Curve:
        fit = self.local(derivative)
        return fit_polynomial(sample, bandwidth, at, fit, self.method, self.bins or GRID_SIZE)


@dataclass(frozen=True)
class _Convolution(Smoother):
    name: ClassVar[str]
    bandwidth: float | str = "auto"
    kernel: str = "gaussian"

    def curve(self, sample: Sample, bandwidth: np.ndarray, at: Array, derivative: int = 0) -> Curve:
        return fit_convolution(sample, bandwidth, at, KERNELS[self.kernel], self.name)


@dataclass(frozen=True)
class PriestleyChao(_Convolution):
    """The sum of (xᵢ - xᵢ₋₁) K_h(t - xᵢ) yᵢ over sorted x. It sags toward 0 near the ends.

    A rule chooses the bandwidth of the local linear fit.

    >>> PriestleyChao(bandwidth=0.05)
    PriestleyChao(bandwidth=0.05, kernel='gaussian')
    """

    name = PRIESTLEY_CHAO


@dataclass(frozen=True)
class GasserMuller(_Convolution):
    """Each yᵢ weighed by the kernel's mass between the midpoints to its neighbours.

    The first and last y take all the mass beyond them, so the weights add up to 1. A rule
    chooses the bandwidth of the local linear fit.

    >>> GasserMuller(kernel="epanechnikov")
    GasserMuller(bandwidth='auto', kernel='epanechnikov')
    """

    name = GASSER_MULLER
