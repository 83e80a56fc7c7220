"""One estimator at several settings."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import is_dataclass, replace
from functools import partial
from inspect import signature
from itertools import product
from math import prod
from typing import Any

from xsmooth.errors import InputError, located
from xsmooth.inputs.numpy_code import OnNumpy
from xsmooth.own_code.calls import PerReplication
from xsmooth.studies.arguments import MOST_NAMES, listed


def sweep(estimator: Any, name: str | None = None, /, **settings: Any) -> dict[str, Any]:
    """One estimator for each combination of some settings.

    `StudyResult.plot` can then draw errors against a setting that varies.

    Parameters
    ----------
    estimator : Method, type or callable
        A method, its class, or a function that takes the settings as keywords.
    name : str, optional
        The start of each name, given by position. By default it is the estimator's own.
    **settings
        A value or a list for each, with up to 100 combinations in all.

    Returns
    -------
    dict
        From names such as "Neighbors(k=5)" to estimators, as `Study` takes them.

    Examples
    --------
    >>> import xsmooth as xs
    >>> list(xs.sweep(xs.LocalPolynomial, "LP", degree=[1, 3], bandwidth=0.1))
    ['LP(degree=1, bandwidth=0.1)', 'LP(degree=3, bandwidth=0.1)']
    """
    values = {key: listed(key, each) for key, each in settings.items()}
    if not values or prod(map(len, values.values())) > MOST_NAMES:
        raise InputError(f"A sweep needs 1 to {MOST_NAMES} settings in all, as in k=[5, 10].")
    inner = estimator.function if isinstance(estimator, PerReplication) else estimator
    inner = getattr(inner, "__wrapped__", inner)
    name = name or getattr(inner, "__name__", type(inner).__name__).strip("<>")
    labelled = [list(zip(_texts(key, each), each, strict=True)) for key, each in values.items()]
    found = {}
    for choice in product(*labelled):
        texts, chosen = zip(*choice, strict=True)
        with located(label := f"{name}({', '.join(texts)})"):
            found[label] = _with(estimator, dict(zip(values, chosen, strict=True)))
    return found


def _texts(key: str, values: list[Any]) -> list[str]:
    for digits in 4, 17:
        texts = [f"{each:.{digits}g}" if isinstance(each, float) else each for each in values]
        if len(set(map(str, texts))) == len(values):
            return [f"{key}={getattr(each, '__name__', each)}" for each in texts]
    raise InputError(f"{key} repeats a value. Give each once.")


def _with(estimator: Any, settings: dict[str, Any]) -> Any:
    if isinstance(estimator, PerReplication | OnNumpy):
        return replace(estimator, function=_with(estimator.function, settings))
    try:
        if isinstance(estimator, type):
            return estimator(**settings)
        if is_dataclass(estimator) and not callable(estimator):
            return replace(estimator, **settings)
        with suppress(ValueError):  # Some compiled functions have no signature.
            signature(estimator, follow_wrapped=False).bind_partial(**settings)
        return partial(estimator, **settings)
    except TypeError as error:
        raise InputError(f"the estimator cannot take these settings ({error}).") from None


def setting_of(estimator: Any, key: str) -> Any:
    """The value that a sweep gave it."""
    if isinstance(estimator, PerReplication | OnNumpy):
        return setting_of(estimator.function, key)
    is_function = isinstance(estimator, partial)
    return estimator.keywords.get(key) if is_function else getattr(estimator, key, None)


def split_name(name: str, setting: str) -> tuple[str, str] | None:
    """A swept estimator's name without that ``setting``, and the setting's value."""
    found = re.fullmatch(rf"(.*(?:\(|, )){re.escape(setting)}=([^,()]*)(?:, )?(.*\))", name)
    if found is None:
        return None
    return (found[1] + found[3]).replace(", )", ")").removesuffix("()"), found[2]


def swept_settings(names: list[str]) -> dict[str, set[str]]:
    """Those in which estimators that are otherwise alike differ, each with those estimators."""
    found = {}
    for setting in dict.fromkeys(key for name in names for key in re.findall(r"[( ](\w+)=", name)):
        rests = {name: parts[0] for name in names if (parts := split_name(name, setting))}
        counts = Counter(rests.values())
        if members := {name for name, rest in rests.items() if counts[rest] > 1}:
            found[setting] = members
    return found


def swept(names: list[str]) -> set[str]:
    return set().union(*swept_settings(names).values())
