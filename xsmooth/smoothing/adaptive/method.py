"""The adaptive smoother as a method."""

from dataclasses import dataclass

from xsmooth.errors import InputError, check_integer
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.smoothing.adaptive.fitted import AdaptiveCurves
from xsmooth.smoothing.adaptive.joining import HIGHEST_DERIVATIVE
from xsmooth.smoothing.families import check_noise, family_of

#: What users write for it as a bandwidth.
ADAPTIVE = "adaptive"


@dataclass(frozen=True)
class Adaptive(Method):
    """The default of `smooth`: local quadratics whose bandwidth follows the curve and the noise.

    The fields mean what they do in `smooth`.

    >>> Adaptive(family="poisson")
    Adaptive(derivative=0, family='poisson', correlation='auto')
    """

    derivative: int = 0
    family: str = "auto"
    correlation: float | str = "auto"
    takes_weights = True

    def __post_init__(self) -> None:
        if check_integer("derivative", self.derivative, 0) > HIGHEST_DERIVATIVE:
            raise InputError(
                f"The adaptive curve has derivatives up to {HIGHEST_DERIVATIVE}. For "
                f"derivative={self.derivative}, use a local polynomial of at least that degree."
            )
        check_noise(self.family, self.correlation)

    def may_have_closed_form(self) -> bool:
        return False

    def fit(self, sample: Sample) -> Fitted:
        family = family_of(sample.point_set, self.family, sample.heaviest)
        return AdaptiveCurves(sample.point_set, family, self.correlation, int(self.derivative))
