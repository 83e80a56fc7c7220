"""The values of a study's true function, and of its derivatives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import perm
from typing import Any

import numpy as np

from xsmooth.errors import InputError, located
from xsmooth.execution.arrays import broadcast, clamp, copied, to_host
from xsmooth.inputs.numpy_code import call_own
from xsmooth.inputs.placement import Placement, is_finite
from xsmooth.own_code.arguments import needs, one_at_a_time
from xsmooth.studies.data.designs import Interval
from xsmooth.studies.data.formula import Formula
from xsmooth.studies.data.streams import OwnDraws, Stream
from xsmooth_backends import Array, backend_of

HIGHEST_DERIVATIVE = 3
#: Python code is differentiated through a polynomial on these nodes, a _STEP of the interval apart.
_NODES, _STEP = np.arange(-4.0, 5.0), 2.0**-10


@dataclass(frozen=True)
class Truth:
    """``place`` says where the study has this function, for messages."""

    place: str
    function: Callable[..., Array]
    interval: Interval

    def name_of(self, derivative: int) -> str:
        return f"The derivative of {self.place}" if derivative else self.place

    @property
    def is_random(self) -> bool:
        return is_random(self.function)

    def drawn(self, stream: Stream) -> "Truth":
        """The function of each of those replications. It finds its generator afresh each time."""

        def values(x: Array) -> Array:
            with located(self.place):
                return OwnDraws(self.function, "(x, rng)").stacked(stream, x.shape[1:2], to_host(x))

        return _Drawn(self.place, values, self.interval, stream.rows) if self.is_random else self

    def at(self, x: Array, derivative: int = 0) -> Array:
        """``(rows, n)`` finite values, for x ``(rows, n)`` or ``(rows, n, p)``."""
        backend, shape, function = backend_of(x), tuple(x.shape[:2]), self.function
        if isinstance(function, Formula):
            function = partial(function, derivative=derivative, multivariate=x.ndim == 3)
        elif derivative:
            return self._differenced(x, derivative)
        # The function gets a copy, which it is free to change.
        with one_at_a_time:
            try:
                returned = call_own(self.place, function, copied(x))
            except (TypeError, IndexError) as error:
                raise InputError(
                    f"{self.place} raised {type(error).__name__}: {error}. It gets an array of the "
                    f"shape {tuple(x.shape)}."
                ) from error
            values = copied(Placement(backend).floats(self.place, returned))
        if values.shape not in (shape, ()):
            remedy = "Take the predictors as x[..., 0], x[..., 1], and so on."
            raise InputError(
                f"{self.place} must return the shape {shape}; got {tuple(values.shape)}. "
                + (remedy if x.ndim == 3 else "Make it work element by element.")
            )
        values = values if values.shape else backend.xp.broadcast_to(values, shape)
        if not is_finite(values):
            where = np.ravel(backend.to_host(x)[~np.isfinite(backend.to_host(values))][0])
            raise InputError(
                f"{self.name_of(derivative)} is not finite at x = "
                f"{', '.join(f'{each:g}' for each in where)}. Change it, or the interval."
            )
        return values

    def _differenced(self, x: Array, derivative: int) -> Array:
        xp, (low, high) = backend_of(x).xp, self.interval
        step = _STEP * (high - low)
        # The function may be undefined beyond the interval, so the nodes move inside it.
        inside = (x >= low) & (x <= high)
        centre = xp.where(inside, clamp(x, low + 4 * step, high - 4 * step), x)
        nodes = [centre + node * step for node in _NODES.tolist()]
        values = [self.at(xp.where(inside, clamp(each, low, high), each)) for each in nodes]
        differences = xp.stack(values, axis=-1) - values[4][..., None]
        powers = differences @ backend_of(x).to_device(np.linalg.inv(np.vander(_NODES)).T[:, ::-1])
        offset, found = (x - centre) / step, 0 * x
        for power in range(len(_NODES) - 1, derivative - 1, -1):
            found = found * offset + perm(power, derivative) * powers[..., power]
        return found / step**derivative


@dataclass(frozen=True)
class _Drawn(Truth):
    rows: int

    def at(self, x: Array, derivative: int = 0) -> Array:
        return super().at(broadcast(x, (self.rows, *x.shape[1:])), derivative)


def is_random(function: Callable[..., Any]) -> bool:
    return not isinstance(function, Formula) and bool(needs(function, ["rng"], after=1))


def as_function(value: Any, parameters: Mapping[str, Any]) -> Callable[..., Any]:
    if isinstance(value, str | Formula):
        return Formula(value if isinstance(value, str) else value.text, parameters)
    if not callable(value):
        raise InputError(f"expected a formula in quotes, or a function of x; got {value!r}.")
    return value
