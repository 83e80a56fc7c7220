"""`smooth` and `select_bandwidth`."""

from typing import Any

import numpy as np

from xsmooth.api.axis import as_duration, axis_of
from xsmooth.api.bandwidth_choice import BandwidthChoice
from xsmooth.api.fit import Fit
from xsmooth.api.observations import observe
from xsmooth.api.placement import placed
from xsmooth.api.smoothing_methods import GasserMuller, LocalPolynomial, PriestleyChao, Smoother
from xsmooth.bandwidth.choice import Choice
from xsmooth.bandwidth.rules import RULES, check_rule_suits
from xsmooth.errors import InputError, check_choice, check_integer

_CONVOLUTIONS = {kind.name: kind for kind in (PriestleyChao, GasserMuller)}
ESTIMATORS = ("local-polynomial", *_CONVOLUTIONS)
#: A rule must see some residuals: it needs this many points beyond the degree.
_SPARE_POINTS = 4


def smooth(
    x: Any,
    y: Any,
    *,
    degree: int = 1,
    derivative: int = 0,
    bandwidth: Any = "auto",
    kernel: str = "gaussian",
    weights: Any = None,
    at: Any = None,
    method: str = "auto",
    bins: int | None = None,
    estimator: str = "local-polynomial",
    nan_policy: str = "raise",
) -> Fit:
    """Estimate the mean of y as a smooth function of x, or a derivative of it.

    Parameters
    ----------
    x, y : (..., n)
        Observations along the last axis; leading axes are a batch, and broadcast. x may hold
        dates, durations or times of day; a derivative is then per day.
    degree : 0 to 5
        0 is Nadaraya-Watson, 1 local linear, 3 local cubic.
    derivative : 0 to degree
    bandwidth : rule, number, duration or (...)
        The kernel's standard deviation in x's units, or a rule of `select_bandwidth`.
    kernel : "gaussian", "epanechnikov", "biweight", "triweight", "tricube" or "uniform"
    weights : (..., n), optional
        They multiply the kernel's weights. A point of weight 0 is left out.
    at : (m,) or (..., m), optional
        Where to evaluate. The default is 401 points that follow the data, or the bins' nodes.
    method : "auto", "exact" or "binned"
        "auto" is within 0.1% of y's standard deviation of "exact", in time that grows as n + m
        rather than n × m. "binned" is R's ``locpoly``, on ``bins`` nodes (default 401).
    estimator : "local-polynomial", "priestley-chao" or "gasser-muller"
    nan_policy : "raise" or "omit"
        What to do with points where x, y or the weight is missing or infinite.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> fit = smooth(x, 2 * x + 1, bandwidth=0.1)
    >>> fit.predict([0.25, 0.5]).round(3)
    array([1.5, 2. ])
    """
    rule = bandwidth if isinstance(bandwidth, str) and as_duration(bandwidth) is None else None
    smoother: Smoother = LocalPolynomial(
        degree, "auto" if rule is None else rule, kernel, method, bins
    )
    if check_choice("estimator", estimator, ESTIMATORS) in _CONVOLUTIONS:
        if (degree, derivative) != (1, 0) or weights is not None or method == "binned":
            raise InputError(
                f"estimator={estimator!r} takes no degree, derivative, weights or bins. "
                "Leave them out, or use estimator='local-polynomial'."
            )
        smoother = _CONVOLUTIONS[estimator](smoother.bandwidth, kernel)
    derivative = _check_derivative(derivative, degree)
    with placed(x, y, weights, at, bandwidth) as place:
        axis = axis_of(x)
        if rule is None:
            lengths = _check_bandwidths(axis.lengths(place, bandwidth), bandwidth)
            data = observe(
                place, axis, x, y, weights, nan_policy, max(degree + 1, 2), lengths.shape
            )
            choice = Choice(np.broadcast_to(lengths, data.batch).flatten(), data.sample.per_row(0))
        else:
            check_rule_suits(rule, smoother.local(derivative))
            data = observe(place, axis, x, y, weights, nan_policy, degree + _SPARE_POINTS)
            choice = smoother.choose(data.sample, derivative)
        names = tuple(
            str(getattr(each, "name", None) or name) for each, name in ((x, "x"), (y, "y"))
        )
        return Fit(data, smoother, derivative, choice, rule, at, names)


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
        choose alone with weights or a degree above 1. The least estimated risk for a derivative.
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
    smoother = LocalPolynomial(degree, check_choice("rule", rule, RULES), kernel)
    derivative = _check_derivative(derivative, degree)
    check_rule_suits(rule, smoother.local(derivative))
    with placed(x, y, weights) as place:
        data = observe(place, axis_of(x), x, y, weights, nan_policy, degree + _SPARE_POINTS)
        return BandwidthChoice.of(data, smoother.choose(data.sample, derivative), rule)


def _check_derivative(derivative: int, degree: int) -> int:
    if check_integer("derivative", derivative, 0) > degree:
        raise InputError(
            f"derivative={derivative} needs a polynomial of at least that degree; got "
            f"degree={degree}. degree={derivative + 1} is the usual choice."
        )
    return int(derivative)


def _check_bandwidths(lengths: np.ndarray, given: Any) -> np.ndarray:
    if isinstance(given, bool) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise InputError(
            f"bandwidth must be positive and finite, or one of {', '.join(map(repr, RULES))}; "
            f"got {given!r}."
        )
    return lengths
