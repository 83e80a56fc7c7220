"""A method is a value: the same one serves `smooth`, cross-validation, studies and scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from xsmooth.execution.blocks import column
from xsmooth.inputs.sample import Sample
from xsmooth.status import Status
from xsmooth_backends import Array, namespace


class Curve(NamedTuple):
    """A fit at ``(rows, m)`` points."""

    values: Array
    #: The `Status` flags of each value, if the method has any.
    status: Array = None
    #: The sum of the squared weights that give each value: its variance under unit noise.
    variance: Array = None


class Fitted:
    """A method's fit to each row of a `Sample`.

    Make one from a ``predict`` function, or subclass it to add what else the method can tell.
    """

    #: ``(rows,)``, on the host: each data set's bandwidth, and the `Status` of its choice.
    bandwidth: Any = None
    bandwidth_status: Any = 0
    #: ``(rows, k)`` twice, on the host: the bandwidths that a rule tried, and their scores.
    bandwidth_search: tuple[Any, Any] = (None, None)

    def __init__(
        self, predict: Callable[[Array], Array], bandwidth: Any = None, status: Any = 0
    ) -> None:
        self._predict, self.bandwidth, self.bandwidth_status = predict, bandwidth, status

    def predict(self, at: Array) -> Array:
        """``(rows, m)`` for points laid out as the sample's x; NaN where there is no estimate."""
        return self._predict(at)

    def predict_with_status(self, at: Array) -> Curve:
        return Curve(self.predict(at))

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        """Lower and upper confidence limits ``(rows, m)``; None if the method has none."""
        return None

    def std_error(self, at: Array) -> Array | None:
        """``(rows, m)``: that of `predict`; None if the method has none."""
        return None

    def degrees_of_freedom(self) -> Array | None:
        """``(rows,)``: the sum of the weights that each y has in its own fitted value."""
        return None

    def local_bandwidth(self, at: Array) -> Array | None:
        """``(rows, m)``, for a method whose bandwidth varies along x."""
        return None

    def leave_one_out(self) -> Array | None:
        """``(rows, n)``: each y as the others predict it, or NaN where only a new fit can tell.

        None if there is no closed form.
        """
        return None


class FittedWithStatus(Fitted):
    """A subclass defines `predict_with_status`."""

    def predict(self, at: Array) -> Array:
        return self.predict_with_status(at).values


class Method(ABC):
    """A way to estimate the mean of y from x. A subclass is a frozen dataclass with a `fit`.

    >>> import xsmooth as xs
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Parabolas(xs.Method):
    ...     h: float
    ...     def fit(self, sample):
    ...         return xs.Fitted(lambda at: xs.local_polynomial(sample.x, sample.y, at, self.h, 2))
    >>> xs.smooth([0, 1, 2, 3], [0, 1, 4, 9], estimator=Parabolas(1.0), at=[1.5]).values.round(6)
    array([2.25])
    """

    #: Whether x and the points to predict at have a last axis of predictors.
    several_predictors: ClassVar[bool] = False
    #: Whether `fit` heeds `Sample.weights`, and `Sample.classes`.
    takes_weights: ClassVar[bool] = False
    classifies: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        # A user's new fit does not heed weights merely because the one that it replaces did.
        claimant = next(each for each in cls.__mro__ if "takes_weights" in vars(each))
        ours = [each.__module__.startswith("xsmooth.") for each in (claimant, cls)]
        if "fit" in vars(cls) and ours == [True, False]:
            cls.takes_weights = False

    @abstractmethod
    def fit(self, sample: Sample) -> Fitted:
        """Fit each row of ``sample``, independently of the others."""

    def check(self, n: int, p: int, rows: str = "the data") -> None:  # noqa: B027
        """Refuse, before any work, what cannot be fitted to n ``rows`` of p predictors."""

    def may_have_closed_form(self) -> bool:
        """False if `Fitted.leave_one_out` would be None, so that no fit is made to find out."""
        return True

    def most_refits(self, n: int) -> int:
        """How many fits to n rows cross-validation may ask for."""
        return 5_000


def add_status(curve: Curve, flags: np.ndarray) -> Curve:
    """Mark every point of each row with that row's ``flags``."""
    if not flags.any():
        return curve
    return curve._replace(status=curve.status | column(flags.astype(np.int16), curve.status))


def where_known(curve: Curve, error: Array) -> Array:
    """``error``, but NaN where the curve has no value or only bridges a gap."""
    xp = namespace(error)
    known = (curve.status & int(Status.GAP_BRIDGED) == 0) & ~xp.isnan(curve.values)
    return xp.where(known, error, xp.nan)
