"""From the options of `smooth` to the method that they name."""

from numbers import Integral
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice, check_integer, located
from xsmooth.execution.arrays import to_host
from xsmooth.fitting import check_predicts_y
from xsmooth.inputs.axis import as_duration
from xsmooth.method import Method
from xsmooth.smoothing.adaptive.method import ADAPTIVE, Adaptive
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import GasserMuller, LocalPolynomial, PriestleyChao
from xsmooth.smoothing.modifiers.periodic import Periodic
from xsmooth.smoothing.modifiers.repeated import Repeated
from xsmooth.smoothing.modifiers.robust import Robust
from xsmooth.smoothing.spline.method import SPLINE, Spline
from xsmooth_backends import Array, namespace

_CONVOLUTIONS = {kind.name: kind for kind in (PriestleyChao, GasserMuller)}
ESTIMATORS = ("local-polynomial", *_CONVOLUTIONS, SPLINE)
#: Options that exclude each other, and the remedy. The modifiers refuse those of a method's own.
_CLASHES = {
    ("span", "bandwidth"): "Each sets the window; give one of them",
    ("span", "bins"): "Leave bins out",
    ("span", "method='binned'"): "Leave method out",
    ("span", "estimator"): "Leave the estimator out, or use estimator=Loess(span)",
    ("exposure", "weights"): "Divide y by the exposure, and pass the product of both as weights",
    ("log_x", "period"): "For a curve that repeats in log x, pass np.log(x) as x",
    ("log_x", "derivative"): "For the slope per unit of log x, pass np.log(x) as x",
    ("log_x", "dates"): "Pass the time since an event as a number",
}


def refuse_clashes(given: dict[str, bool]) -> None:
    for (first, second), remedy in _CLASHES.items():
        if given.get(first) and given.get(second):
            raise InputError(f"{first} and {second} cannot be combined. {remedy}.")


def is_rule(bandwidth: Any) -> bool:
    return bandwidth is None or (isinstance(bandwidth, str) and as_duration(bandwidth) is None)


def method_of(
    bandwidth: Any, span: Any, estimator: Any, own: dict[str, Any], common: dict[str, Any]
) -> Any:
    """``own`` are the options that only a local polynomial has, and ``common`` the rest.

    A bandwidth that is not a rule needs x's units, and so is left for the caller to put in.
    """
    named = {name: value for name, value in own.items() if value is not None}
    if span is not None:
        return Loess(span, **named, **common)
    if estimator == SPLINE:
        return spline_of(**common, **own, bandwidth=bandwidth)
    rule = bandwidth if is_rule(bandwidth) else "auto"
    names = list(named) if estimator is None else [*named, "estimator"]
    if rule == ADAPTIVE and names:
        raise InputError(
            f"bandwidth={ADAPTIVE!r} takes no {names[0]}. Leave it out, or use bandwidth='auto'."
        )
    if rule in (None, ADAPTIVE) and not names:
        return Adaptive(**common)
    polynomial = LocalPolynomial(bandwidth="auto" if rule is None else rule, **named, **common)
    return _estimator(estimator, polynomial, given=not is_rule(bandwidth))


def spline_of(derivative: int, family: str, correlation: Any, **others: Any) -> Spline:
    """The ``others`` are options that it does not have, and so must be None."""
    others["correlation"] = None if correlation in ("auto", 0) else correlation
    if refused := [name for name, value in others.items() if value is not None]:
        raise InputError(f"A spline takes no {refused[0]}. Leave it out, or use another estimator.")
    return Spline(derivative=derivative, family=family)


def _estimator(estimator: Any, polynomial: LocalPolynomial, given: bool) -> Any:
    if estimator is None:
        return polynomial
    if isinstance(estimator, Method):
        if given or polynomial != LocalPolynomial():
            raise InputError(
                "A method carries its own options. Give degree, derivative, bandwidth, family and "
                "the like to it, as in estimator=LocalPolynomial(degree=2)."
            )
    elif not isinstance(estimator, str):
        with located("estimator"):
            check_predicts_y(estimator)
    elif check_choice("estimator", estimator, ESTIMATORS) not in _CONVOLUTIONS:
        return polynomial
    elif polynomial.method == "binned" or polynomial != LocalPolynomial(
        bandwidth=polynomial.bandwidth, kernel=polynomial.kernel, method=polynomial.method
    ):
        raise InputError(
            f"estimator={estimator!r} takes no degree, derivative, bins, family or correlation. "
            "Leave them out, or use estimator='local-polynomial'."
        )
    else:
        estimator = _CONVOLUTIONS[estimator](polynomial.bandwidth, polynomial.kernel)
    return estimator


def check_takes_weights(method: Method) -> None:
    if not method.traits.takes_weights:
        raise InputError(f"{method!r} takes no weights. Drop them, or use a local polynomial.")


def check_not_yes_or_no(y: Array) -> None:
    xp = namespace(y)
    marks = xp.all((y == 0) | (y == 1) | xp.isnan(y)), xp.any(y == 0), xp.any(y == 1)
    if to_host(xp.stack(marks)).all():
        raise InputError(
            "robust cannot be used where y is yes or no, since the rarer answer would pass for "
            "outliers. Leave it out."
        )


def check_phases(x: Array, period: float) -> None:
    known = to_host(x)[np.isfinite(to_host(x))]
    turns = (known - known[:1]) / period
    if turns.any() and np.abs(turns - np.round(turns)).max() < 1e-9:
        raise InputError("Every x lies at the same place in the period. Give a longer period.")


def modified(method: Method, robust: Any, period: Any, grouped: bool = False) -> Method:
    """Outliers are judged last, against the curve that the other options give."""
    method = Repeated(method) if grouped else method
    method = method if period is None else Periodic(method, period)
    if isinstance(robust, bool | np.bool_):
        return Robust(method) if robust else method
    if not isinstance(robust, Integral):
        raise InputError(f"robust must be True, False or a number of iterations; got {robust!r}.")
    return Robust(method, int(robust)) if check_integer("robust", robust, 0) else method
