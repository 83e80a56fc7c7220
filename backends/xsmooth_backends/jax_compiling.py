"""``jit``. On a CPU no kernel spreads over XLA's pool, and small ones are hardly optimised."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax

#: An FFT that shares XLA's pool waits for it from inside it, so two at once can wait for ever.
_SAFE = {"xla_cpu_multi_thread_eigen": False}
#: These compile up to four times as fast. A small kernel's run time is overhead in any case.
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
_QUICK |= {"xla_cpu_parallel_codegen_split_count": 1, "xla_llvm_disable_expensive_passes": True}


@cache
def jitted(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    static = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    return jax.jit(function, static_argnames=static)


@cache
def _is_known(option: str, value: Any) -> bool:
    """XLA may drop an option in any release."""
    try:
        jax.jit(lambda: 0).lower().compile({option: value})
    except jax.errors.JaxRuntimeError:
        return False
    return True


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
            wanted = _SAFE | _QUICK if _is_small(traced.jaxpr) else _SAFE
            options = {name: value for name, value in wanted.items() if _is_known(name, value)}
            programs[key] = traced.lower().compile(options)
        return programs[key](*arguments)

    return run
