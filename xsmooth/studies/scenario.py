"""One cell of a study's cross, and the data drawn for it."""

import hashlib
import json
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, copied
from xsmooth.inputs.numpy_code import call_own
from xsmooth.inputs.placement import Placement, is_finite
from xsmooth.numerics import random
from xsmooth.studies.designs import DESIGNS, NOISES, Design, Noise
from xsmooth_backends import Array, Backend, backend_of

# A user's function need not be safe to run on several threads.
_one_at_a_time = threading.RLock()


class Scenario(NamedTuple):
    function: str
    n: int
    sigma: float
    design: str
    noise: str

    def __str__(self) -> str:
        return (
            f"{self.function}, n = {self.n}, sigma = {self.sigma:g}, "
            f"{self.design} design, {self.noise} noise"
        )

    def stream(self, purpose: str) -> int:
        """Its own random stream, which the study's other scenarios do not change."""
        return int.from_bytes(hashlib.sha256(json.dumps([purpose, *self]).encode()).digest()[:8])


def true_values(name: str, function: Callable[[Array], Array], x: Array) -> Array:
    """``function(x)``, checked. The function gets a copy, which it is free to change."""
    backend = backend_of(x)
    xp = backend.xp
    with _one_at_a_time:
        returned = call_own(f"functions[{name!r}]", function, copied(x))
        values = copied(Placement(backend).floats(f"functions[{name!r}]", returned))
    if values.shape not in (x.shape, ()):
        raise InputError(
            f"functions[{name!r}] must return the shape of its argument, {tuple(x.shape)}; "
            f"got {tuple(values.shape)}. Make it work element by element."
        )
    values = values if values.shape else xp.broadcast_to(values, x.shape)
    if not is_finite(values):
        place = backend.to_host(x)[~np.isfinite(backend.to_host(values))][0]
        raise InputError(
            f"functions[{name!r}] is not finite at x = {place:g}. Change it, or the interval."
        )
    return values


@compiled
def _draw_x(start: Array, ends: Array, *, design: Design, rows: int, n: int) -> Array:
    return ends[0] + (ends[1] - ends[0]) * design.draw(start, rows, n)


@compiled
def _draw_y(
    start: Array, x: Array, mean: Array, ends: Array, sigma: Array, *, noise: Noise, rows: int
) -> Array:
    return mean + noise.draw(start, rows, (x - ends[0]) / (ends[1] - ends[0]), sigma)


class Source:
    """Draws a scenario's replications on a backend. Use it within the backend's scope."""

    def __init__(
        self,
        scenario: Scenario,
        function: Callable[[Array], Array],
        interval: tuple[float, float],
        seed: int,
        backend: Backend,
    ) -> None:
        self.scenario, self.function, self.seed, self.backend = scenario, function, seed, backend
        self._design, self._noise = DESIGNS[scenario.design], NOISES[scenario.noise]
        self._ends, self._sigma = (
            backend.to_device(np.array(a)) for a in (interval, scenario.sigma)
        )
        #: The x ``(1, n)`` that every replication shares, if the design is fixed.
        self.fixed_x = None
        if (points := self._design.fixed(interval, scenario.n)) is not None:
            self.fixed_x = backend.to_device(points[None])
            self._fixed_mean = true_values(scenario.function, function, self.fixed_x)

    def draw(self, first: int, rows: int) -> tuple[Array, Array]:
        """Increasing x ``(1 or rows, n)`` and y ``(rows, n)``, from replication ``first`` on."""

        def start(purpose: str) -> Array:
            stream = self.scenario.stream(purpose)
            return self.backend.to_device(random.address(self.seed, stream, first))

        if self.fixed_x is None:
            x = _draw_x(
                start("design"), self._ends, design=self._design, rows=rows, n=self.scenario.n
            )
            mean = true_values(self.scenario.function, self.function, x)
        else:
            x, mean = self.fixed_x, self._fixed_mean
        return x, _draw_y(
            start("noise"), x, mean, self._ends, self._sigma, noise=self._noise, rows=rows
        )
