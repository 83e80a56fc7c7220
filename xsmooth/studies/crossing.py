"""From a study's arguments to its scenarios."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from typing import Any

from xsmooth.errors import InputError, located
from xsmooth.own_code.arguments import needs
from xsmooth.studies.arguments import listed
from xsmooth.studies.combinations import own_functions
from xsmooth.studies.data.designs import GivenPoints
from xsmooth.studies.data.parameters import parameters_of_data
from xsmooth.studies.data.responses import Gaussian
from xsmooth.studies.scenario import Scenario, matching

MOST_SCENARIOS = 1000
#: Before ``only`` picks from them.
_MOST_CROSSED = 100_000
_AXES = ("n", "response", "sigma", "snr", "design", "noise", "quantile")


def parameters_of_code(study: Any, estimators: Iterable[str] | None = None) -> set[str]:
    """Those that the user's criteria ask for, and those ``estimators`` or else all."""
    chosen = [study.estimators[name] for name in estimators or study.estimators]
    functions = own_functions([*chosen, *study.scorers.values()])
    return {name for each in functions for name in needs(each, study.parameters, after=3)}


def crossed(study: Any) -> list[Scenario]:
    axes = {
        "function": study.functions or [],
        **{axis: getattr(study, axis) or [None] for axis in _AXES},
        "p": study.p if study.multivariate else [None],
    }
    count = prod(map(len, axes.values())) + len(study.folded)
    _check_count(count * prod(map(len, study.parameters.values())), _MOST_CROSSED)
    cross = _with_parameters(study, [*dict.fromkeys(_simulated(study, axes)), *_real(study)])
    if study.only is not None:
        tables = listed("only", study.only)
        with located("only"):
            if not all(isinstance(each, Mapping) for each in tables):
                raise InputError('it must list tables of levels, such as {"n": 100}.')
            cross = list(dict.fromkeys(each for table in tables for each in matching(cross, table)))
    _check_count(len(cross), MOST_SCENARIOS)
    return cross


def _check_count(count: int, most: int) -> None:
    if count > most:
        raise InputError(
            f"A study may cross {MOST_SCENARIOS:,} scenarios; got {count:,}. Split it up."
        )


def _simulated(study: Any, axes: dict[str, Any]) -> Iterator[Scenario]:
    for cell in product(*axes.values()):
        each = Scenario(**dict(zip(axes, cell, strict=True)))
        if not isinstance(study.response[each.response], Gaussian):
            each = each._replace(sigma=None, noise=None, snr=None)
        if isinstance(design := study.design[each.design], GivenPoints):
            each = each._replace(n=len(design.x))
        yield each


def _real(study: Any) -> Iterator[Scenario]:
    for name, (data, *_) in study.folded.items():
        p = data.x.shape[1] if data.x.ndim == 2 else None
        yield Scenario(None, len(data.y), None, None, None, response=None, p=p, data=name)


def _with_parameters(study: Any, scenarios: list[Scenario]) -> list[Scenario]:
    """One that only the data take is crossed only with the scenarios that it affects."""
    of_data = {each: parameters_of_data(study, each) for each in scenarios}
    only_of_data = set().union(*of_data.values()) - parameters_of_code(study)
    found = []
    for each, own in of_data.items():
        names = [name for name in study.parameters if name in own or name not in only_of_data]
        cells = product(*([(name, level) for level in study.parameters[name]] for name in names))
        found += [each._replace(parameters=cell) for cell in cells]
    return found
