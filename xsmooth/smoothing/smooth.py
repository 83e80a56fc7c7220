"""`smooth` and `select_bandwidth`."""

from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice
from xsmooth.inputs.axis import Axis, LogAxis, TimeAxis, axis_of
from xsmooth.inputs.frames import Naming, against_index, columns_of, label_codes
from xsmooth.inputs.labels import check_aligned, paired
from xsmooth.inputs.observations import observe
from xsmooth.inputs.placement import Placement, placed
from xsmooth.inputs.text import read_answers, read_dates
from xsmooth.method import Method
from xsmooth.smoothing import options
from xsmooth.smoothing.exposure import as_rates
from xsmooth.smoothing.grouping import fit_groups
from xsmooth.smoothing.local.bandwidth.choice import BandwidthChoice, in_callers_terms
from xsmooth.smoothing.local.bandwidth.rule import Given
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.smoothing.local.methods import LocalPolynomial
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.results.fit import Fit


def smooth(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    by: Any = None,
    pool: bool = True,
    groups: Any = None,
    degree: int | None = None,
    derivative: int = 0,
    bandwidth: Any = None,
    span: float | None = None,
    kernel: str | None = None,
    robust: bool | int = False,
    period: Any = None,
    log_x: bool = False,
    weights: Any = None,
    exposure: Any = None,
    at: Any = None,
    method: str | None = None,
    bins: int | None = None,
    estimator: str | Method | None = None,
    family: str = "auto",
    correlation: float | str = "auto",
    nan_policy: str = "raise",
) -> Any:
    """Estimate the mean of y as a smooth function of x, or a derivative of it.

    The default is `Adaptive`, whose bandwidth varies along x. Naming a bandwidth, degree, kernel,
    method, bins or estimator gives a local polynomial with one bandwidth, a span gives loess, and
    ``estimator="spline"`` gives `Spline`.

    Parameters
    ----------
    x, y : (..., n)
        Observations along the last axis; leading axes are a batch, and broadcast. x may hold
        dates, durations or times of day; a derivative is then per day. y may hold yes and no. A
        Series alone is smoothed against its index.
    data : pandas or Polars DataFrame, optional
        x, y, weights, exposure, by and groups may then name its columns.
    by : (n,) labels, optional
        One curve for each label.
    pool : bool
        Whether, under ``by`` and the adaptive default, small groups borrow the others' smoothness.
    groups : (..., n) labels, optional
        Subjects that were measured several times. The one curve and its limits allow for them.
    degree : 0 to 5
        0 is Nadaraya-Watson, 1 (the default) local linear, 3 local cubic.
    derivative : 0 to degree, or to 2 for the adaptive curve
    bandwidth : "adaptive", rule, number, duration or (...)
        The kernel's standard deviation in x's units, or a rule of `select_bandwidth`: "auto" by
        default.
    span : number, optional
        The share of the data in each window, as in loess. The default kernel is then the tricube.
    robust : bool, or a number of iterations
        Give outliers less weight, or none. True is 3 iterations.
    period : number or duration, optional
        The curve repeats after it.
    log_x : bool
        Smooth against log x. Results are at x, and bandwidths in natural logarithms.
    kernel : "gaussian", "epanechnikov", "biweight", "triweight", "tricube" or "uniform"
    weights : (..., n), optional
        They multiply the kernel's weights. A point of weight 0 is left out.
    exposure : (..., n), optional
        The time at risk, or the trials, in which y counts events. The curve is then the rate, as
        are the fitted values and residuals. The family is "poisson" unless it is "binomial".
    at : (m,) or (..., m), optional
        Where to evaluate. The default is 401 points that follow the data, or the bins' nodes.
    method : "auto", "exact" or "binned"
        "auto" is within 0.1% of y's standard deviation of "exact", in time that grows as n + m
        rather than n × m. "binned" is R's ``locpoly``, on equally spaced nodes.
    bins : int
        How many nodes; 401 by default.
    estimator : "local-polynomial", "priestley-chao", "gasser-muller", "spline" or a `Method`
        A method carries its own options, from degree, derivative and bandwidth to family.
    family : "auto", "gaussian", "binomial" or "poisson"
        The adaptive curve fits "binomial" on the logit scale, with weights as numbers of trials,
        and "poisson" on the log scale. "auto" takes yes/no as binomial, and keeps other whole
        numbers at 0 or above; "gaussian" does neither.
    correlation : "auto", or a number between -1 and 1
        Of the errors at neighbouring x. 0 says that they are independent.
    nan_policy : "raise" or "omit"
        What to do with points where x, y or the weight is missing or infinite.

    Returns
    -------
    Fit
        With ``by``, a `GroupedFit`.

    Examples
    --------
    >>> x = np.linspace(0, 1, 50)
    >>> fit = smooth(x, 2 * x + 1, bandwidth=0.1)
    >>> fit.predict([0.25, 0.5]).round(3)
    array([1.5, 2. ])
    """
    x, y, weights, exposure, by, groups = columns_of(
        data, x=x, y=y, weights=weights, exposure=exposure, by=by, groups=groups
    )
    x, y = (against_index(x), x) if y is None else (x, y)
    naming, x, y = Naming.of(x, y, exposure), read_dates("x", x), read_answers("y", y)
    axis = axis_of(x)
    options.refuse_clashes(
        {
            "span": span is not None,
            "bandwidth": bandwidth is not None,
            "bins": bins is not None,
            "method='binned'": method == "binned",
            "estimator": estimator not in (None, "local-polynomial"),
            "log_x": log_x,
            "weights": weights is not None,
            "exposure": exposure is not None,
            "period": period is not None,
            "derivative": bool(
                derivative or (isinstance(estimator, Method) and estimator.traits.derivative)
            ),
            "dates": isinstance(axis, TimeAxis),
        }
    )
    if exposure is not None and family == "auto" and not isinstance(estimator, Method):
        family = "poisson"
    own = {"degree": degree, "kernel": kernel, "method": method, "bins": bins}
    common = {"derivative": derivative, "family": family, "correlation": correlation}
    chosen = options.method_of(bandwidth, span, estimator, own, common)
    axis = LogAxis() if log_x else axis
    if weights is not None or exposure is not None:
        options.check_takes_weights(chosen)
    check_aligned(y=y if getattr(y, "ndim", 1) == 1 else None, by=by, groups=groups)
    with placed(x, y, weights, exposure, at, bandwidth) as place:
        if exposure is not None:
            x, y, exposure = paired(x=x, y=y, exposure=exposure)
            y, weights = as_rates(place, y, exposure, chosen, nan_policy)
        lengths = np.array(1.0)
        if not options.is_rule(bandwidth):
            lengths = _check_bandwidths(axis.lengths(place, bandwidth), bandwidth)
            chosen = replace(chosen, bandwidth=float(lengths.flat[0]))
        modify = partial(
            options.modified,
            robust=robust,
            period=_period(place, axis, period),
            grouped=groups is not None and not chosen.traits.subjects,
        )
        traits = modify(chosen).traits
        if traits.period:
            options.check_phases(axis.positions(place, "x", x), traits.period)
        if traits.robust:
            options.check_not_yes_or_no(place.floats("y", y))
        subjects = None if groups is None else _subjects(groups, nan_policy)
        if by is not None:
            if lengths.ndim:
                raise InputError("by and several bandwidths cannot be combined. Give one for all.")
            columns = x, y, weights, subjects
            return fit_groups(
                place, axis, columns, by, modify(chosen), at, naming, nan_policy, pool
            )
        fewest = traits.fewest_points
        found = observe(place, axis, x, y, weights, nan_policy, fewest, lengths.shape, subjects)
        if lengths.ndim:
            each = Given(np.broadcast_to(lengths, found.batch).flatten())
            chosen = replace(chosen, bandwidth=each)
        return Fit([Batch(found, modify(chosen))], at, naming)


def _period(place: Placement, axis: Axis, period: Any) -> float | None:
    if period is None:
        return None
    length = axis.lengths(place, period, "period")
    return check_between(
        "period", period if length.ndim or period is True else float(length), 0, inf
    )


def _subjects(groups: Any, nan_policy: str) -> np.ndarray:
    labels, codes = label_codes("groups", groups)
    if nan_policy != "omit" and (missing := np.count_nonzero(codes < 0)):
        raise InputError(
            f"groups has no label in {missing:,} rows. Pass nan_policy='omit' to leave those out."
        )
    if len(labels) < 2:
        raise InputError("groups must hold at least two different labels.")
    return codes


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
    """Choose a bandwidth for each data set, for the fit that `smooth` would make.

    Parameters
    ----------
    x, y : (..., n)
    rule : str
        - "auto": the plug-in, unless it fails or both AICc and leave-one-out find it clearly
          worse; they choose alone with weights or a degree above 1. With tied x or correlated
          errors, and for a derivative, the least squared error if the adaptive curve were true.
        - "rsw": Ruppert, Sheather and Wand's plug-in (R's ``dpill``): the local linear fit's
          bandwidth, whatever the degree. Others step in only where it fails. It takes no weights.
        - "cv", "gcv", "aicc": leave-one-out and generalised cross-validation, and the corrected
          AIC. No derivatives.
        - "thumb": Fan and Gijbels' rule of thumb, from one global polynomial.
        - "visual": the least estimated visual error. No derivatives.
    degree, derivative, kernel, weights, nan_policy
        As in `smooth`.

    Returns
    -------
    BandwidthChoice

    References
    ----------
    Ruppert, Sheather and Wand (1995). An effective bandwidth selector for local least squares
    regression. *JASA* 90, 1257-1270.

    Hurvich, Simonoff and Tsai (1998). Smoothing parameter selection in nonparametric regression
    using an improved Akaike information criterion. *JRSS B* 60, 271-293.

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
    x, y = read_dates("x", x), read_answers("y", y)
    with placed(x, y, weights) as place:
        fewest = smoother.traits.fewest_points
        data = observe(place, axis_of(x), x, y, weights, nan_policy, fewest)
        return in_callers_terms(data, smoother.choose(data.sample), rule)


def _check_bandwidths(lengths: np.ndarray, given: Any) -> np.ndarray:
    if (
        isinstance(given, bool)
        or not lengths.size
        or not (np.isfinite(lengths) & (lengths > 0)).all()
    ):
        raise InputError(
            f"bandwidth must be positive and finite, or one of {', '.join(map(repr, RULES))}; "
            f"got {given!r}."
        )
    return lengths
