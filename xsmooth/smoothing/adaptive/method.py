"""The adaptive smoother as a method."""

from dataclasses import dataclass, field
from functools import partial

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import constant
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.smoothing.adaptive.borrowing import Borrowed
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.adaptive.joining import HIGHEST_DERIVATIVE
from xsmooth.smoothing.noise.families import check_noise, family_of
from xsmooth_backends.trees import map_leaves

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
        return self._curves(sample, None)

    def _curves(self, sample: Sample, borrowed: Borrowed | None) -> FittedAdaptive:
        data = sample.point_set
        family = family_of(data, self.family, sample.heaviest)
        return FittedAdaptive(data, family, self.correlation, int(self.derivative), borrowed)


@dataclass(frozen=True, eq=False)
class Borrowing(Adaptive):
    """The adaptive curve of groups, with the smoothness that each borrows, on the host."""

    borrowed: Borrowed | None = field(default=None, repr=False)

    def fit(self, sample: Sample) -> Fitted:
        return self._curves(sample, map_leaves(partial(constant, like=sample.y), self.borrowed))
