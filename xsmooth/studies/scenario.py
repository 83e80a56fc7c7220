"""One cell of a study's cross, and the data drawn for it."""

import hashlib
import json
import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xsmooth.api.placement import Placement, is_finite
from xsmooth.errors import InputError
from xsmooth.numerics import random
from xsmooth.numerics.arrays import clamp, compiled
from xsmooth.smoothers.sample import sort_rows
from xsmooth_backends import Array, Backend, backend_of

DESIGNS = ("equispaced", "uniform", "normal")
NOISES = ("normal", "heavy-tailed", "unequal")
# Fewer would leave the squared errors without a variance, and so without a standard error.
_DEGREES_OF_FREEDOM = 5
_TAIL_BEYOND_TWO_SD = math.erfc(math.sqrt(2)) / 2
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
        returned = function(xp.asarray(x, copy=True))
        values = xp.asarray(Placement(backend).floats(f"functions[{name!r}]", returned), copy=True)
    if values.shape not in (x.shape, ()):
        raise InputError(
            f"functions[{name!r}] must return the shape of its argument, {x.shape}; "
            f"got {values.shape}. Make it work element by element."
        )
    values = values if values.shape else xp.broadcast_to(values, x.shape)
    if not is_finite(values):
        place = backend.to_host(x)[~np.isfinite(backend.to_host(values))][0]
        raise InputError(
            f"functions[{name!r}] is not finite at x = {place:g}. Change it, or the interval."
        )
    return values


@compiled
def _random_design(start: Array, ends: Array, *, rows: int, n: int, design: str) -> Array:
    unit = sort_rows(random.uniform(start, rows=rows, count=n))
    if design == "normal":
        levels = _TAIL_BEYOND_TWO_SD + (1 - 2 * _TAIL_BEYOND_TWO_SD) * unit
        unit = clamp(0.5 + backend_of(start).normal_quantile(levels) / 4, 0.0, 1.0)
    return ends[0] + (ends[1] - ends[0]) * unit


@compiled
def _add_noise(
    start: Array, x: Array, mean: Array, sizes: Array, *, rows: int, noise: str
) -> Array:
    low, high, sigma = sizes[0], sizes[1], sizes[2]
    if noise == "heavy-tailed":
        errors = random.student(start, rows=rows, count=x.shape[1], degrees=_DEGREES_OF_FREEDOM)
        return mean + sigma * math.sqrt(1 - 2 / _DEGREES_OF_FREEDOM) * errors
    if noise == "unequal":
        # The variance still averages sigma squared over the interval.
        sigma = sigma * (0.5 + (x - low) / (high - low)) / math.sqrt(13 / 12)
    return mean + sigma * random.normal(start, rows=rows, count=x.shape[1])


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
        self._sizes = backend.to_device(np.array([*interval, scenario.sigma]))
        #: The x ``(1, n)`` that every replication shares, if the design is fixed.
        self.fixed_x = None
        if scenario.design == "equispaced":
            self.fixed_x = backend.to_device(np.linspace(*interval, scenario.n)[None])
            self._fixed_mean = true_values(scenario.function, function, self.fixed_x)

    def draw(self, first: int, rows: int) -> tuple[Array, Array]:
        """Increasing x ``(1 or rows, n)`` and y ``(rows, n)``, from replication ``first`` on."""
        name, n, _, design, noise = self.scenario

        def start(purpose: str) -> Array:
            stream = self.scenario.stream(purpose)
            return self.backend.to_device(random.address(self.seed, stream, first))

        if self.fixed_x is None:
            x = _random_design(start("design"), self._sizes, rows=rows, n=n, design=design)
            mean = true_values(name, self.function, x)
        else:
            x, mean = self.fixed_x, self._fixed_mean
        return x, _add_noise(start("noise"), x, mean, self._sizes, rows=rows, noise=noise)
