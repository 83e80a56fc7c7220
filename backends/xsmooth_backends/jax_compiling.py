"""``jit``, with next to no optimising for a CPU's small kernels, whose run time is overhead."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax

#: These compile four times as fast.
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


@cache
def jitted(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    static = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    return jax.jit(function, static_argnames=static)


@cache
def _quick_options() -> dict[str, Any]:
    """XLA may drop an option in any release."""
    try:
        jax.jit(lambda: 0).lower().compile(_QUICK)
    except jax.errors.JaxRuntimeError:
        return {}
    return _QUICK


def _is_small(lowered: Any) -> bool:
    """Whether it takes under a millisecond; or a few, for one small data set and so seldom."""
    shapes = [each.shape for each in jax.tree.leaves((lowered.args_info, lowered.out_info))]
    lone = all(len(each) < 2 or (each[0] <= 16 and each[-1] <= 8192) for each in shapes)
    return lowered.cost_analysis().get("bytes accessed", 0) <= (2**26 if lone else 2**22)


@cache
def by_size(function: Callable[..., Any], device: Any) -> Callable[..., Any]:
    plain, programs = jitted(function), dict[Any, Any]()

    def run(*arguments: Any, **static: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        if any(isinstance(each, jax.core.Tracer) for each in leaves):
            return plain(*arguments, **static)
        if (key := (structure, *map(jax.typeof, leaves), *static.items())) not in programs:
            lowered = plain.lower(*arguments, **static)
            programs[key] = lowered.compile(_quick_options()) if _is_small(lowered) else None
        return programs[key](*arguments) if programs[key] else plain(*arguments, **static)

    return run
