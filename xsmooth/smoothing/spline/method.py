"""The spline as a method."""

from dataclasses import dataclass

from xsmooth.errors import InputError, check_choice, check_integer
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.smoothing.noise.families import FAMILIES
from xsmooth.smoothing.spline.fitted import HIGHEST_DERIVATIVE, FittedSpline
from xsmooth.traits import Traits

#: What users write for it as an estimator.
SPLINE = "spline"
#: A fit's time grows with the cube of k.
MOST_KNOTS = 500


@dataclass(frozen=True)
class Spline(Method, built_in=True):
    """A penalised cubic spline: mgcv's ``gam(y ~ s(x, bs = "cr", k = k), method = "REML")``.

    It takes rows as independent and weights as precisions, and its interval is mgcv's Bayesian
    one. Beyond the data it is straight.

    Parameters
    ----------
    k : 3 to 500
        How many knots, at quantiles of the distinct x. With fewer distinct x, each is a knot.
    derivative : 0, 1 or 2
    family : "auto", "gaussian", "binomial" or "poisson"
        As in `smooth`.

    References
    ----------
    Wood (2011). Fast stable restricted maximum likelihood and marginal likelihood estimation of
    semiparametric generalized linear models. *JRSS B* 73, 3-36.

    Wood (2017). *Generalized Additive Models: An Introduction with R*, 2nd edition.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 50)
    >>> xs.smooth(x, np.sin(3 * x), estimator=Spline(k=10), at=[0.5]).values.round(3)
    array([0.997])
    """

    k: int = 10
    derivative: int = 0
    family: str = "auto"
    takes_weights = True

    def __post_init__(self) -> None:
        check_integer("k", self.k, 3, MOST_KNOTS)
        if check_integer("derivative", self.derivative, 0) > HIGHEST_DERIVATIVE:
            raise InputError(
                f"A cubic spline has derivatives up to {HIGHEST_DERIVATIVE}. For "
                f"derivative={self.derivative}, use a local polynomial of at least that degree."
            )
        check_choice("family", self.family, FAMILIES)

    @property
    def traits(self) -> Traits:
        return Traits(
            takes_weights=self.takes_weights,
            closed_form=False,
            derivative=self.derivative,
            takes_derivative=True,
            family=self.family,
            correlation=0,
            fewest_points=3,
            periods=3,
            explains=True,
            keeps_lines=True,
            standardises=True,
            description=f"A cubic regression spline with {self.k} knots, penalised by REML",
        )

    def fit(self, sample: Sample) -> Fitted:
        order = self.with_derivative(sample.derivative).derivative
        return FittedSpline(sample, int(self.k), self.family, int(order))
