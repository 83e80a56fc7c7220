"""Whether the parts of a study make sense together."""

from typing import Any

from xsmooth.errors import InputError, located
from xsmooth.fitting import Told, check_predicts_y
from xsmooth.method import Method
from xsmooth.studies.data.designs import Fixed, GivenPoints
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.responses import Gaussian
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.own_code import check_callable
from xsmooth.studies.scoring.criteria import BUILT_IN, Kind
from xsmooth.studies.scoring.fits import PerReplication


def _is_function(estimator: Any) -> bool:
    return isinstance(estimator, PerReplication) or not isinstance(estimator, Method | Oracle)


def as_estimator(value: Any) -> Any:
    if isinstance(value, type):
        check_predicts_y(value)
    if not (isinstance(value, Method | Oracle) or callable(value)):
        raise InputError(
            f"expected a method such as LocalPolynomial(), or a function of (x, y, grid); got "
            f"{value!r}. per_replication wraps a function that fits one data set."
        )
    if _is_function(value):
        function = value.function if isinstance(value, PerReplication) else value
        check_callable(function, ("x", "y", "grid"), "rng")
    return value


def for_derivative(estimator: Any, derivative: int) -> Any:
    """The estimator of the study's derivative. A function is trusted to be one."""
    if isinstance(estimator, Oracle):
        estimator.smoother(1.0, derivative)
    if isinstance(estimator, Oracle) or _is_function(estimator):
        return estimator
    if (own := estimator.traits.derivative) == derivative:
        return estimator
    if own == 0 and estimator.traits.takes_derivative:
        aimed = estimator.with_derivative(derivative)
        return aimed if aimed.traits.derivative else Told(estimator, {"derivative": derivative})
    if own == 0:
        raise InputError(
            "it has no field named derivative, so it estimates only the curve. Use "
            "LocalPolynomial, Adaptive, or a function that returns the derivative."
        )
    raise InputError(
        f"it estimates a derivative of order {own}, but the study has derivative={derivative}. "
        "Set it on the study alone."
    )


def check_combination(study: Any) -> None:
    if "bandwidth" in study.criteria:
        raise InputError("criteria cannot use the name 'bandwidth'. Choose another.")
    if study.grid - 2 * study.skip < 2:
        raise InputError(f"trim = {study.trim} leaves too little of the grid. Lower it.")
    _check_noise(study)
    for name, design in study.design.items():
        if isinstance(design, GivenPoints) and len(design.x) not in study.n:
            raise InputError(
                f"design[{name!r}] has {len(design.x):,} points, but n is {list(study.n)}. "
                "Leave n out, or add that number."
            )
    formulas = {f"functions[{name!r}]": each for name, each in study.functions.items()}
    texts = [each for each in study.sigma or () if isinstance(each, str)]
    formulas |= {f"sigma = {text!r}": Formula(text) for text in texts}
    for place, each in formulas.items():
        if isinstance(each, Formula) and each.predictors > min(study.p):
            raise InputError(f"{place} uses x{each.predictors}, but p is {min(study.p)}. Raise p.")
    if study.multivariate:
        _check_multivariate(study)
    for name, each in study.estimators.items():
        with located(f"estimators[{name!r}]"):
            for_derivative(each, study.derivative)


def _check_noise(study: Any) -> None:
    if study.sigma is not None and study.snr is not None:
        raise InputError("sigma and snr both set the size of the noise. Make one of them None.")
    adds_noise = any(isinstance(each, Gaussian) for each in study.response.values())
    for name in "sigma", "snr", "noise":
        if not adds_noise and getattr(study, name) is not None:
            raise InputError(
                f"{name} does not apply to the response {next(iter(study.response))!r}, which "
                f"draws y from its mean. Leave {name} out, or make it None."
            )


def _check_multivariate(study: Any) -> None:
    def refuse(what: str, remedy: str) -> InputError:
        return InputError(f"{what} needs one predictor, but p is {max(study.p)}. {remedy}")

    for name in "derivative", "trim":
        if getattr(study, name):
            raise refuse(name, "Leave it out.")
    for name, each in study.design.items():
        if isinstance(each, Fixed):
            raise refuse(f"design[{name!r}]", 'Use a random one, such as "uniform".')
    for name, each in study.criteria.items():
        if isinstance(each, str) and BUILT_IN[each].kind is Kind.VISUAL:
            raise refuse(f"criteria[{name!r}]", 'Use criteria such as ["mise"].')
    for name, each in study.estimators.items():
        if not (
            _is_function(each) or (isinstance(each, Method) and each.traits.several_predictors)
        ):
            raise refuse(f"estimators[{name!r}]", "Use Linear, Neighbors, Kernel or your own.")
