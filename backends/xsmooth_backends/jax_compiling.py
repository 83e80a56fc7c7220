"""``jit``, with next to no optimising for a CPU's small kernels, whose run time is overhead."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax

#: These compile four times as fast.
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
_QUICK |= {"xla_cpu_parallel_codegen_split_count": 1, "xla_llvm_disable_expensive_passes": True}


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


def _elements(jaxpr: Any) -> int:
    """Computed by all its steps, with those of a loop counted once."""
    inner = [each for step in jaxpr.eqns for each in step.params.values() if hasattr(each, "eqns")]
    return sum(v.aval.size for step in jaxpr.eqns for v in step.outvars) + sum(
        map(_elements, inner)
    )


def _is_small(jaxpr: Any) -> bool:
    """Whether it takes microseconds; or milliseconds, but for one small data set and so seldom."""
    shapes = [each.shape for each in (*jaxpr.in_avals, *jaxpr.out_avals)]
    lone = all(len(each) < 2 or (each[0] <= 16 and each[-1] <= 8192) for each in shapes)
    return _elements(jaxpr) <= (2**21 if lone else 2**15)


@cache
def by_size(function: Callable[..., Any], device: Any) -> Callable[..., Any]:
    plain, programs = jitted(function), dict[Any, Any]()

    def run(*arguments: Any, **static: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        if jax.config.jax_disable_jit or any(isinstance(each, jax.core.Tracer) for each in leaves):
            return plain(*arguments, **static)
        if (key := (structure, *map(jax.typeof, leaves), *static.items())) not in programs:
            traced = plain.trace(*arguments, **static)
            small = _is_small(traced.jaxpr)
            programs[key] = traced.lower().compile(_quick_options()) if small else None
        return programs[key](*arguments) if programs[key] else plain(*arguments, **static)

    return run
