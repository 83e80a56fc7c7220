"""``jit``. On a CPU no kernel spreads over XLA's pool, and each is optimised once that pays."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from statistics import fmean
from typing import Any

import jax

#: An FFT that shares XLA's pool waits for it from inside it, so two at once can wait for ever.
_SAFE = {"xla_cpu_multi_thread_eigen": False}
#: These compile three times as fast as the defaults, and run about half as fast.
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
_QUICK |= {"xla_cpu_parallel_codegen_split_count": 1, "xla_llvm_disable_expensive_passes": True}
#: By when its steps have computed this many elements each, optimising a program would have paid.
_WORTH_OPTIMISING = 2**23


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


def _step_sizes(jaxpr: Any) -> Iterator[int]:
    """The elements that each step computes, with those of a loop counted once."""
    for step in jaxpr.eqns:
        yield sum(each.aval.size for each in step.outvars)
        for each in step.params.values():
            yield from _step_sizes(each) if hasattr(each, "eqns") else ()


class _Program:
    """A function for arguments of one shape: compiled quickly at first, and well once it is hot."""

    def __init__(self, traced: Any) -> None:
        self._lowered, self._compiled, self._work = traced.lower(), dict[bool, Any](), 0.0
        self._each_call = fmean([1, *_step_sizes(traced.jaxpr)])

    def __call__(self, *arguments: Any) -> Any:
        self._work += self._each_call
        if (hot := self._work > _WORTH_OPTIMISING) not in self._compiled:
            wanted = _SAFE if hot else _SAFE | _QUICK
            options = {name: value for name, value in wanted.items() if _is_known(name, value)}
            self._compiled[hot] = self._lowered.compile(options)
        return self._compiled[hot](*arguments)


@cache
def by_use(function: Callable[..., Any], device: Any) -> Callable[..., Any]:
    plain, programs = jitted(function), dict[Any, _Program]()

    def run(*arguments: Any, **static: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        if jax.config.jax_disable_jit or any(isinstance(each, jax.core.Tracer) for each in leaves):
            return plain(*arguments, **static)
        if (key := (structure, *map(jax.typeof, leaves), *static.items())) not in programs:
            programs[key] = _Program(plain.trace(*arguments, **static))
        return programs[key](*arguments)

    return run
