"""The adaptive smoother as a method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import constant
from xsmooth.inputs.axis import axis_of
from xsmooth.inputs.observations import observe
from xsmooth.inputs.placement import Placement, host_array, on_device
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.text import read_answers, read_dates
from xsmooth.method import Fitted, Method
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.adaptive.joining import HIGHEST_DERIVATIVE
from xsmooth.smoothing.adaptive.plan import plan_knots
from xsmooth.smoothing.adaptive.traced import PlannedCurve
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.noise.families import check_noise, family_of, has_link
from xsmooth.smoothing.spacing import default_grid
from xsmooth.traits import Traits
from xsmooth_backends import Array, load_backend
from xsmooth_backends.trees import map_leaves

#: What users write for it as a bandwidth.
ADAPTIVE = "adaptive"


@dataclass(frozen=True)
class Adaptive(Method, built_in=True):
    """The default of `smooth`: local quadratics whose bandwidth follows the curve and the noise.

    Parameters
    ----------
    derivative : 0, 1 or 2
    family : "auto", "gaussian", "binomial" or "poisson"
    correlation : "auto", or a number between -1 and 1
        As in `smooth`.

    References
    ----------
    The method is xsmooth's own. It builds on:

    Lepski, Mammen and Spokoiny (1997). Optimal spatial adaptation to inhomogeneous smoothness: an
    approach based on kernel estimates with variable bandwidth selectors. *Annals of Statistics* 25,
    929-947.

    Cai and Silverman (2001). Incorporating information on neighbouring coefficients into wavelet
    estimation. *Sankhyā B* 63, 127-148.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 50)
    >>> xs.smooth(x, x**2, estimator=Adaptive(derivative=1), at=[0.5]).values.round(2)
    array([1.])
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

    def _at_one_bandwidth(self) -> LocalPolynomial:
        """What takes its place for data too few to choose their own smoothness."""
        noise: Any = {"family": self.family, "correlation": self.correlation}
        return LocalPolynomial(max(self.derivative, 1), 1.0, derivative=self.derivative, **noise)

    @property
    def traits(self) -> Traits:
        return self._at_one_bandwidth().traits._replace(
            closed_form=False,
            fewest_points=5,
            one_bandwidth=False,
            rule=ADAPTIVE,
            borrows=True,
            description="Local quadratics whose bandwidth follows the curve",
        )

    def fit(self, sample: Sample) -> Fitted:
        method = self.with_derivative(sample.derivative)
        if sample.bandwidth is not None:
            return method._at_one_bandwidth().fit(sample)
        data, order = sample.point_set, int(method.derivative)
        borrowed = map_leaves(partial(constant, like=data.x), sample.borrowed)
        family = family_of(sample, self.family)
        return FittedAdaptive(data, family, self.correlation, order, borrowed, on_link=True)

    def plan(self, x: Any, y: Any, at: Any = None, weights: Any = None) -> Callable[[Any], Array]:
        """The curve as a pure function of y, for ``jax.jit`` and ``jax.vmap``.

        Each call tunes itself to its own y. It keeps every knot, since shapes cannot follow y. From
        96 points on `smooth` may merge some, and then differs by a fraction of a standard error.

        Parameters
        ----------
        x : (n,)
        y : (n,)
            An example. It decides whether the curve is on the logit or log scale, whether nearly
            tied x count as ties, and above 4,096 points how finely they are condensed.
        at : (m,), optional
            Where to evaluate; by default where `smooth` does.
        weights : (n,), optional

        Returns
        -------
        function
            From y ``(n,)`` to the curve ``(m,)``. It does not check y for missing values, or
            against the family's range.

        Examples
        --------
        >>> x = np.linspace(0, 1, 50)
        >>> curve = Adaptive().plan(x, np.sin(x), at=[0.5])
        >>> curve(2 * x).round(3)
        array([1.])
        """
        host, fewest = Placement(load_backend("numpy")), self.traits.fewest_points
        x, y, at, weights = (host_array(a) if on_device(a) else a for a in (x, y, at, weights))
        x, y = read_dates("x", x), read_answers("y", y)
        with host.backend.scope():
            data = observe(host, axis_of(x), x, y, weights, "raise", fewest)
            if data.batch or np.ndim(at) > 1:
                raise InputError(
                    "A plan is for one data set and one list of points. Use jax.vmap for more."
                )
            sample, points = data.sample, data.sample.point_set
            ((plan, _),) = plan_knots(points, has_link(family_of(sample, self.family), points))
            at = default_grid(points) if at is None else data.points("at", at)[0]
        fixed = points.x, sample.weights, sample.heaviest, at
        return PlannedCurve(plan, *fixed, int(self.derivative), self.family, self.correlation)
