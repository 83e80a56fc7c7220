"""The kernel smoothers as methods."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, ClassVar

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.inputs.point_set import PointSet
from xsmooth.inputs.sample import Sample
from xsmooth.method import Curve, Fitted, FittedWithStatus, Method
from xsmooth.smoothing.local.arguments import check_powers
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Given
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.smoothing.local.convolution_estimators import (
    GASSER_MULLER,
    PRIESTLEY_CHAO,
    fit_convolution,
)
from xsmooth.smoothing.local.curves import fit_polynomial
from xsmooth.smoothing.local.intervals import (
    Dependent,
    confidence_limits,
    find_dependent,
    standard_errors,
)
from xsmooth.smoothing.local.kernels import kernel_named
from xsmooth.smoothing.local.leave_one_out import left_out_values
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.local.moments.plan import METHODS
from xsmooth.smoothing.local.residuals import hat_trace
from xsmooth.smoothing.noise.families import Family, check_noise, curve_in_range, family_of
from xsmooth.smoothing.spacing import GRID_SIZE, default_grid, even_grid
from xsmooth_backends import Array

MOST_BINS = 1_000_000
_DEGREE_NAMES = {0: "Nadaraya-Watson", 1: "Local linear", 2: "Local quadratic", 3: "Local cubic"}


def degree_title(degree: int) -> str:
    return _DEGREE_NAMES.get(degree, f"Local degree-{degree}")


class Smoother(Method):
    """What the kernel smoothers share: a kernel, and a bandwidth that is a number or a rule."""

    bandwidth: float | str | Given
    kernel: str
    takes_weights = True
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

    @abstractmethod
    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array) -> Curve:
        """The fit of each row at its own bandwidth."""

    def grid(self, data: PointSet) -> Array:
        return default_grid(data)

    def choose(self, sample: Sample) -> Bandwidths:
        given = self.bandwidth
        if isinstance(given, str):
            return RULES[given].assuming(self.correlation).choose(sample, self.model)
        return (given if isinstance(given, Given) else Given(given)).choose(sample, self.model)

    def may_have_closed_form(self) -> bool:
        return False

    def fit(self, sample: Sample) -> Fitted:
        return _FittedSmoother(self, sample)


class _FittedSmoother(FittedWithStatus):
    def __init__(self, method: Any, sample: Sample) -> None:
        self._method, self._sample, self._data = method, sample, sample.point_set
        self.bandwidth, self.bandwidth_status, candidates, scores = method.choose(sample)
        self.bandwidth_search = candidates, scores

    def predict_with_status(self, at: Array) -> Curve:
        return self._method.curve(self._data, self.bandwidth, at)


class FittedPolynomial(_FittedSmoother):
    def __init__(self, method: "LocalPolynomial", sample: Sample) -> None:
        self._method, self._sample = method, sample
        # Values are least squares unless a family is named or "auto" is free to recognise one.
        named = method.family in ("binomial", "poisson")
        bounded = named or (method.family == "auto" and method.bandwidth == "auto")
        self._range = self.family if bounded else None
        super().__init__(method, sample)

    @cached_property
    def family(self) -> Family:
        return family_of(self._sample.point_set, self._method.family, self._sample.heaviest)

    @cached_property
    def dependent(self) -> Dependent | None:
        return find_dependent(self._sample, self.bandwidth, self.family, self._method.correlation)

    def predict_with_status(self, at: Array) -> Curve:
        curve = super().predict_with_status(at)
        return curve if self._method.derivative else curve_in_range(self._range, curve)

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array]:
        fit = self._data, self.bandwidth, at, self._method.model
        return confidence_limits(*fit, level, simultaneous, self.family, self.dependent)

    def std_error(self, at: Array) -> Array:
        return standard_errors(self._data, self.bandwidth, at, self._method.model, self.dependent)

    def degrees_of_freedom(self) -> Array:
        return hat_trace(self._data, self.bandwidth, replace(self._method.model, derivative=0))

    def leave_one_out(self) -> Array | None:
        method, sample = self._method, self._sample
        if not method.may_have_closed_form() or sample.weights is not None:
            return None
        return left_out_values(sample.x, sample.y, self.bandwidth, method.model)


@dataclass(frozen=True)
class LocalPolynomial(Smoother):
    """Local polynomial regression; the fields mean what they do in `smooth`.

    >>> LocalPolynomial(degree=3, bandwidth="rsw", method="binned").degree
    3
    """

    degree: int = 1
    bandwidth: float | str | Given = "auto"
    kernel: str = "gaussian"
    method: str = "auto"
    bins: int | None = None
    derivative: int = 0
    family: str = "auto"
    correlation: float | str = "auto"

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
        return degree_title(self.degree)

    def grid(self, data: PointSet) -> Array:
        binned = self.method == "binned"
        return even_grid(data, self.bins or GRID_SIZE) if binned else default_grid(data)

    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array) -> Curve:
        return fit_polynomial(data, bandwidth, at, self.model, self.method, self.bins or GRID_SIZE)

    def may_have_closed_form(self) -> bool:
        linear = not isinstance(self.bandwidth, str) and self.family in ("auto", "gaussian")
        return self.method == "auto" and linear and not self.derivative

    def fit(self, sample: Sample) -> Fitted:
        return FittedPolynomial(self, sample)


@dataclass(frozen=True)
class _Convolution(Smoother):
    name: ClassVar[str]
    bandwidth: float | str | Given = "auto"
    kernel: str = "gaussian"

    @property
    def title(self) -> str:
        return self.name.title()

    def curve(self, data: PointSet, bandwidth: np.ndarray, at: Array) -> Curve:
        return fit_convolution(data, bandwidth, at, self.model.kernel, self.name)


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
