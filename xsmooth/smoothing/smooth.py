"""`smooth` and `select_bandwidth`."""

from dataclasses import replace
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice, located
from xsmooth.fitting import check_predicts_y
from xsmooth.inputs.axis import as_duration, axis_of
from xsmooth.inputs.observations import observe
from xsmooth.inputs.placement import placed
from xsmooth.method import Method
from xsmooth.smoothing.adaptive.method import ADAPTIVE, Adaptive
from xsmooth.smoothing.bandwidth.rule import Given
from xsmooth.smoothing.bandwidth.rules import RULES
from xsmooth.smoothing.bandwidth_choice import BandwidthChoice
from xsmooth.smoothing.fit import Fit
from xsmooth.smoothing.methods import GasserMuller, LocalPolynomial, PriestleyChao, Smoother

_CONVOLUTIONS = {kind.name: kind for kind in (PriestleyChao, GasserMuller)}
ESTIMATORS = ("local-polynomial", *_CONVOLUTIONS)
#: A rule must see some residuals: it needs this many points beyond the degree.
_SPARE_POINTS = 4


def smooth(
    x: Any,
    y: Any,
    *,
    degree: int | None = None,
    derivative: int = 0,
    bandwidth: Any = None,
    kernel: str | None = None,
    weights: Any = None,
    at: Any = None,
    method: str | None = None,
    bins: int | None = None,
    estimator: str | Method | None = None,
    family: str = "auto",
    correlation: float | str = "auto",
    nan_policy: str = "raise",
) -> Fit:
    """Estimate the mean of y as a smooth function of x, or a derivative of it.

    The default is `Adaptive`, whose bandwidth varies along x. Naming a bandwidth, degree, kernel,
    method, bins or estimator gives a local polynomial with one bandwidth.

    Parameters
    ----------
    x, y : (..., n)
        Observations along the last axis; leading axes are a batch, and broadcast. x may hold
        dates, durations or times of day; a derivative is then per day.
    degree : 0 to 5
        0 is Nadaraya-Watson, 1 (the default) local linear, 3 local cubic.
    derivative : 0 to degree, or to 2 for the adaptive curve
    bandwidth : "adaptive", rule, number, duration or (...)
        The kernel's standard deviation in x's units, or a rule of `select_bandwidth`: "auto" by
        default.
    kernel : "gaussian", "epanechnikov", "biweight", "triweight", "tricube" or "uniform"
    weights : (..., n), optional
        They multiply the kernel's weights. A point of weight 0 is left out.
    at : (m,) or (..., m), optional
        Where to evaluate. The default is 401 points that follow the data, or the bins' nodes.
    method : "auto", "exact" or "binned"
        "auto" is within 0.1% of y's standard deviation of "exact", in time that grows as n + m
        rather than n × m. "binned" is R's ``locpoly``, on ``bins`` nodes (default 401).
    estimator : "local-polynomial", "priestley-chao", "gasser-muller" or a `Method`
        A method carries its own options, all but weights, at and nan_policy.
    family : "auto", "gaussian", "binomial" or "poisson"
        "auto" keeps yes/no responses within [0, 1], and counts at 0 or above; "gaussian" never
        does. "binomial" also takes proportions, and reads weights as numbers of trials.
    correlation : "auto", or a number between -1 and 1
        Of the errors at neighbouring x. 0 says that they are independent.
    nan_policy : "raise" or "omit"
        What to do with points where x, y or the weight is missing or infinite.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> fit = smooth(x, 2 * x + 1, bandwidth=0.1)
    >>> fit.predict([0.25, 0.5]).round(3)
    array([1.5, 2. ])
    """
    is_rule = bandwidth is None or (isinstance(bandwidth, str) and as_duration(bandwidth) is None)
    options: dict[str, Any] = {"degree": degree, "kernel": kernel, "method": method, "bins": bins}
    named = {name: value for name, value in options.items() if value is not None}
    common: dict[str, Any] = {
        "derivative": derivative,
        "family": family,
        "correlation": correlation,
    }
    rule = bandwidth if is_rule else "auto"
    if is_adaptive(rule, [*named, *["estimator"] * (estimator is not None)]):
        chosen: Any = Adaptive(**common)
    else:
        polynomial = LocalPolynomial(bandwidth="auto" if rule is None else rule, **named, **common)
        chosen = _estimator(estimator, polynomial, given=not is_rule, weighted=weights is not None)
    with placed(x, y, weights, at, bandwidth) as place:
        axis, lengths = axis_of(x), np.array(1.0)
        if not is_rule:
            lengths = _check_bandwidths(axis.lengths(place, bandwidth), bandwidth)
        fewest = _fewest_points(chosen, given=not is_rule)
        data = observe(place, axis, x, y, weights, nan_policy, fewest, lengths.shape)
        if not is_rule:
            each = Given(np.broadcast_to(lengths, data.batch).flatten())
            chosen = replace(chosen, bandwidth=each if lengths.ndim else float(lengths))
        names = (str(getattr(each, "name", None) or name) for each, name in ((x, "x"), (y, "y")))
        return Fit(
            data, chosen, at, tuple(names), y.index if hasattr(y, "iloc") and y.ndim == 1 else None
        )


def is_adaptive(rule: str | None, named: list[str]) -> bool:
    """Whether a call is adaptive, given which options of a local polynomial it names."""
    if rule == ADAPTIVE and named:
        raise InputError(
            f"bandwidth={ADAPTIVE!r} takes no {named[0]}. Leave it out, or use bandwidth='auto'."
        )
    return rule in (None, ADAPTIVE) and not named


def _estimator(estimator: Any, polynomial: LocalPolynomial, given: bool, weighted: bool) -> Any:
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
    # The convolution estimators heed weights only to pass over absent points.
    if weighted and (
        not estimator.takes_weights or isinstance(estimator, PriestleyChao | GasserMuller)
    ):
        raise InputError(
            f"{type(estimator).__name__} takes no weights. Drop them, or use a local polynomial."
        )
    return estimator


def _fewest_points(method: Method, given: bool = False) -> int:
    if not isinstance(method, Smoother):
        return 1 + _SPARE_POINTS if isinstance(method, Adaptive) else 2
    by_rule = isinstance(method.bandwidth, str) and not given
    return max(method.model.degree + (_SPARE_POINTS if by_rule else 1), 2)


def select_bandwidth(
    x: Any,
    y: Any,
    *,
    rule: str = "auto",
    degree: int = 1,
    derivative: int = 0,
    kernel: str = "gaussian",
    weights: Any = None,
    nan_policy: str = "raise",
) -> BandwidthChoice:
    """Choose a bandwidth for each data set in ``x, y (..., n)``, for the fit that `smooth` would
    make with the same arguments.

    Rules
    -----
    "auto"
        The plug-in, unless it fails or both AICc and leave-one-out find it clearly worse; they
        choose alone with weights or a degree above 1. With tied x or correlated errors, and for a
        derivative, the least squared error if the adaptive curve were true.
    "rsw"
        Ruppert, Sheather and Wand's plug-in (R's ``dpill``): the local linear fit's bandwidth,
        whatever the degree. Others step in only where it fails. It takes no weights.
    "cv", "gcv", "aicc"
        Leave-one-out and generalised cross-validation, and the corrected AIC. No derivatives.
    "thumb"
        Fan and Gijbels' rule of thumb, from one global polynomial.
    "visual"
        The least estimated visual error. No derivatives.

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)
    >>> y = np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, 200)
    >>> select_bandwidth(x, y, rule="rsw").value.round(2)
    np.float64(0.02)
    """
    smoother = LocalPolynomial(
        degree, check_choice("rule", rule, RULES), kernel, derivative=derivative
    )
    with placed(x, y, weights) as place:
        data = observe(place, axis_of(x), x, y, weights, nan_policy, _fewest_points(smoother))
        return BandwidthChoice.of(data, smoother.choose(data.sample), rule)


def _check_bandwidths(lengths: np.ndarray, given: Any) -> np.ndarray:
    if isinstance(given, bool) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise InputError(
            f"bandwidth must be positive and finite, or one of {', '.join(map(repr, RULES))}; "
            f"got {given!r}."
        )
    return lengths
