"""A method is a value: the same one serves `smooth`, cross-validation, studies and scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.blocks import column
from xsmooth.inputs.sample import Sample
from xsmooth.status import Status
from xsmooth.traits import Traits
from xsmooth_backends import Array, namespace

if TYPE_CHECKING:
    from xsmooth.smoothing.inference.limits import Uncertainty
    from xsmooth.smoothing.noise.model import Noise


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
    Whatever it cannot tell is None.

    Parameters
    ----------
    predict : function
        From points ``(rows, m)`` to the curve there.
    bandwidth : number or (rows,), optional
        For `smooth` and studies to report.
    status : int or (rows,)
        The `Status` of the bandwidth's choice.

    Attributes
    ----------
    derivative : int
        The order that the fit estimates unless it is asked for another.
    highest_derivative : int
        If above 0, the functions below take any ``derivative`` up to it.
    diagnostics : mapping
        What was fitted and found, which the notes of a `Fit` put in words.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 50)[None]
    >>> fitted = xs.LocalPolynomial(bandwidth=0.1).fit(xs.Sample(x, 3 * x))
    >>> fitted.predict(x[:, :2], derivative=1).round(3)
    array([[3., 3.]])
    """

    #: ``(rows,)``, on the host: each data set's bandwidth.
    bandwidth: Any = None
    #: The `Status` of its choice.
    bandwidth_status: Any = 0
    #: ``(rows, k)`` twice, on the host: the bandwidths that a rule tried, and their scores.
    bandwidth_search: tuple[Any, Any] = (None, None)
    derivative: int = 0
    highest_derivative: int = 0
    diagnostics: Mapping[str, Any] = MappingProxyType({})
    #: Whether its closed form is xsmooth's, which knows nothing of any tuning before the fit.
    built_in: ClassVar[bool] = False

    def __init__(
        self, predict: Callable[[Array], Array], bandwidth: Any = None, status: Any = 0
    ) -> None:
        self._predict, self.bandwidth, self.bandwidth_status = predict, bandwidth, status

    @cached_property
    def noise(self) -> "Noise | None":
        """The noise that the fit's error rests on."""
        return None

    def _order(self, derivative: int | None) -> int:
        if derivative is None or check_integer("derivative", derivative, 0) == self.derivative:
            return self.derivative
        if derivative > self.highest_derivative:
            raise InputError(
                f"This fit has no derivative of order {derivative}. Use a local polynomial of at "
                "least that degree."
            )
        return int(derivative)

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        """The curve, or a derivative of it.

        Parameters
        ----------
        at : (1 or rows, m)
            Points, laid out as the sample's x.
        derivative : int, optional
            The fit's own by default.

        Returns
        -------
        (rows, m)
            NaN where there is no estimate.
        """
        if derivative is not None:
            self._order(derivative)
        return self._predict(at)

    def predict_with_status(self, at: Array, derivative: int | None = None) -> Curve:
        """`predict`, with the `Status` of each value if the method has any."""
        return Curve(self.predict(at) if derivative is None else self.predict(at, derivative))

    def apply(
        self, y: Array, at: Array, derivative: int | None = None, debiased: bool = False
    ) -> Array | None:
        """The same smoother on other y, with its tuning held.

        It is linear in y, except on the logit or log scale. With ``debiased`` it always is.

        Parameters
        ----------
        y : (rows × count, n)
            ``count`` consecutive rows for each data set, as `Noise.draw` gives them.
        at, derivative
            As in `predict`.
        debiased : bool
            Apply the less biased smoother whose standard error the limits use.

        Returns
        -------
        (rows × count, m)
        """
        return None

    def error(self, at: Array, derivative: int | None = None) -> "Uncertainty | None":
        """What the limits at ``at`` are made from."""
        return None

    def interval(self, at: Array, level: float, simultaneous: bool) -> tuple[Array, Array] | None:
        """Lower and upper confidence limits ``(rows, m)``. Define `error` or this."""
        error = error_of(self, at)
        return None if error is None else error.limits(level, simultaneous)

    def std_error(self, at: Array) -> Array | None:
        """``(rows, m)``: that of `predict`. By default it is the one in `error`."""
        error = error_of(self, at)
        return None if error is None else error.std_error

    def degrees_of_freedom(self) -> Array | None:
        """``(rows,)``: the sum of the weights that each y has in its own fitted value."""
        return None

    def local_bandwidth(self, at: Array) -> Array | None:
        """``(rows, m)``, for a method whose bandwidth varies along x."""
        return None

    def leave_one_out(self) -> Array | None:
        """``(rows, n)``: each y as the others predict it, or NaN where only a new fit can tell."""
        return None


def error_of(fitted: Fitted, *arguments: Any) -> "Uncertainty | None":
    """`Fitted.error`, even if a user's fit keeps a value of its own under that name."""
    error = type(fitted).error
    return error(fitted, *arguments) if callable(error) else None


class FittedWithStatus(Fitted):
    """A subclass defines `predict_with_status`."""

    def predict(self, at: Array, derivative: int | None = None) -> Array:
        return self.predict_with_status(at, derivative).values


class Method(ABC):
    """A way to estimate the mean of y from x. A subclass is a frozen dataclass with a `fit`.

    Examples
    --------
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
    #: Whether `fit` heeds `Sample.weights`.
    takes_weights: ClassVar[bool] = False
    #: Whether `fit` heeds `Sample.classes`.
    classifies: ClassVar[bool] = False
    #: xsmooth's own get no copies and no checks. A subclass does not inherit that.
    built_in: ClassVar[bool] = False

    def __init_subclass__(cls, built_in: bool = False) -> None:
        super().__init_subclass__()
        cls.built_in = built_in

        def ours(name: str) -> bool:
            return next(vars(each) for each in cls.__mro__ if name in vars(each)).get(
                "built_in", False
            )

        if built_in or ours("fit"):
            return
        # A user's new fit does not heed all that the built-in one that it replaces did.
        if ours("takes_weights"):
            cls.takes_weights = False
        if ours("traits"):
            cls.traits = property(partial(_unheeding, cls.traits))  # type: ignore[assignment, method-assign]

    @abstractmethod
    def fit(self, sample: Sample) -> Fitted:
        """Fit each row of a sample, independently of the others.

        Parameters
        ----------
        sample : Sample

        Returns
        -------
        Fitted
        """

    @property
    def traits(self) -> Traits:
        """All that the method declares. A wrapper returns those of the method that it wraps."""
        return Traits(
            several_predictors=self.several_predictors,
            takes_weights=self.takes_weights,
            classifies=self.classifies,
            derivative=getattr(self, "derivative", 0),
            takes_derivative=self._has_derivative_field(),
        )

    def _has_derivative_field(self) -> bool:
        return "derivative" in getattr(self, "__dataclass_fields__", ())

    def with_derivative(self, order: int | None) -> Self:
        """With its field ``derivative`` set to that order, if it has one and an order is given."""
        if order is None or not self._has_derivative_field():
            return self
        return replace(self, derivative=order)  # type: ignore[type-var]

    def check(self, n: int, p: int, rows: str = "the data") -> None:  # noqa: B027
        """Refuse, before any work, what cannot be fitted to n ``rows`` of p predictors."""

    def most_refits(self, n: int) -> int:
        """How many fits to n rows cross-validation may ask for."""
        return 5_000


def _unheeding(inherited: Any, method: Method) -> Traits:
    heeded = {"takes_weights": method.takes_weights, "skips_absent": False, "borrows": False}
    return inherited.fget(method)._replace(**heeded, closed_form=True, explains=False)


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
