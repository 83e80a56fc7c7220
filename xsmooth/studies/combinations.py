"""Whether the parts of a study make sense together."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from xsmooth.errors import InputError, located
from xsmooth.fitting import Told, check_predicts_y
from xsmooth.method import Method
from xsmooth.own_code.arguments import check_callable
from xsmooth.own_code.calls import function_of
from xsmooth.studies.data.designs import Fixed, GivenPoints
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.responses import Gaussian
from xsmooth.studies.oracle import Oracle
from xsmooth.studies.scoring.criteria import BUILT_IN, Kind, as_criterion, scorer_of


def own_functions(parts: Iterable[Any]) -> Iterator[Callable[..., Any]]:
    """Those among some estimators and criteria, and within any oracles."""
    for each in parts:
        if isinstance(each, Oracle):
            yield from own_functions([scorer_of(each.criterion), *(each.over or {}).values()])
        elif function := function_of(each):
            yield function


def as_estimator(value: Any, offers: Collection[str]) -> Any:
    if isinstance(value, type):
        check_predicts_y(value)
    if not (isinstance(value, Method | Oracle) or callable(value)):
        raise InputError(
            f"expected a method such as LocalPolynomial(), or a function of (x, y, grid); got "
            f"{value!r}. per_replication wraps a function that fits one data set."
        )
    if function := function_of(value):
        check_callable(function, ("x", "y", "grid"), ["rng"], offers)
    if isinstance(value, Oracle):
        as_criterion(value.criterion, offers)
        for name, each in (value.over or {}).items():
            with located(f"over[{name!r}]"):
                as_estimator(each, offers)
    return value


def for_derivative(estimator: Any, derivative: int) -> Any:
    """The estimator of the study's derivative. A function is trusted to be one."""
    if isinstance(estimator, Oracle) and estimator.over:
        aimed = {name: for_derivative(each, derivative) for name, each in estimator.over.items()}
        return replace(estimator, over=aimed)
    if isinstance(estimator, Oracle):
        estimator.smoother(1.0, derivative)
    if isinstance(estimator, Oracle) or function_of(estimator):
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
    if study.functions:
        _check_simulation(study)
    _check_real_data(study)
    for name, each in study.estimators.items():
        with located(f"estimators[{name!r}]"):
            for_derivative(each, study.derivative)


def _check_real_data(study: Any) -> None:
    for name in (
        () if study.functions else ("n", "sigma", "snr", "design", "noise", "quantile", "at")
    ):
        if getattr(study, name) is not None:
            raise InputError(f"{name} does not apply to real data. Leave it out, or add functions.")
    if not study.functions and (study.trim or list(study.response) != ["gaussian"]):
        raise InputError("trim and response do not apply to real data. Leave them out.")
    if study.data and study.derivative:
        raise InputError("Real data have no true derivative to score. Leave derivative out.")
    kinds = {name: BUILT_IN[e].kind for name, e in study.scorers.items() if isinstance(e, str)}
    for name, kind in kinds.items():
        if kind is Kind.HELD_OUT and not study.data:
            raise InputError(f'criteria[{name!r}] needs real data. Give data, or use "mise".')
        if kind not in (Kind.HELD_OUT, Kind.TIME) and not study.functions:
            raise InputError(f'criteria[{name!r}] needs a known truth. For data, use "held_out".')
    scored = len(kinds) < len(study.criteria) or {Kind.HELD_OUT, Kind.TIME} & {*kinds.values()}
    if study.data and not scored:
        raise InputError('None of the criteria scores real data. Add "held_out".')
    for data, (real, *_) in study.folded.items():
        for name, each in study.estimators.items() if real.x.ndim == 2 else ():
            if not (isinstance(each, Oracle) or _takes_several(each)):
                raise InputError(
                    f"estimators[{name!r}] needs one predictor, but data[{data!r}] has "
                    f"{real.x.shape[1]}. Use Linear, Neighbors, Kernel or your own."
                )


def _takes_several(estimator: Any) -> bool:
    if isinstance(estimator, Oracle):
        return estimator.over is not None and all(map(_takes_several, estimator.over.values()))
    return bool(function_of(estimator) or estimator.traits.several_predictors)


def _check_simulation(study: Any) -> None:
    _check_noise(study)
    for name, design in study.design.items():
        if isinstance(design, GivenPoints) and len(design.x) not in study.n:
            raise InputError(
                f"design[{name!r}] has {len(design.x):,} points, but n is {list(study.n)}. "
                "Leave n out, or add that number."
            )
    formulas = {f"functions[{name!r}]": each for name, each in study.functions.items()}
    texts = [each for each in study.sigma or () if isinstance(each, str)]
    formulas |= {
        f"sigma = {text!r}": Formula(text, dict.fromkeys(["n", *study.parameters], 1))
        for text in texts
    }
    for place, each in formulas.items():
        if isinstance(each, Formula) and each.predictors > min(study.p):
            raise InputError(f"{place} uses x{each.predictors}, but p is {min(study.p)}. Raise p.")
    if study.multivariate:
        _check_multivariate(study)
    adds_noise = all(isinstance(each, Gaussian) for each in study.response.values())
    if study.quantile and (study.derivative or not adds_noise):
        raise InputError(
            'quantile needs the response "gaussian", with any noise, and no derivative.'
        )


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

    for name in "derivative", "trim", "at":
        if getattr(study, name):
            raise refuse(name, "Leave it out.")
    for name, each in study.design.items():
        if isinstance(each, Fixed):
            raise refuse(f"design[{name!r}]", 'Use a random one, such as "uniform".')
    for name, each in study.scorers.items():
        if isinstance(each, str) and BUILT_IN[each].kind is Kind.VISUAL:
            raise refuse(f"criteria[{name!r}]", 'Use criteria such as ["mise"].')
    for name, each in study.estimators.items():
        if not _takes_several(each):
            raise refuse(f"estimators[{name!r}]", "Use Linear, Neighbors, Kernel or your own.")
