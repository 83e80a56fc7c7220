"""The randomness of some replications, for xsmooth's generators and for users' own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.placement import host_floats
from xsmooth.inputs.shapes import Shape
from xsmooth.numerics import random
from xsmooth.own_code.arguments import asks_for, one_at_a_time
from xsmooth_backends import Array, Backend


class Stream(NamedTuple):
    """``rows`` replications from ``first`` on. ``number`` stands for a scenario and a purpose."""

    backend: Backend
    seed: int
    number: int
    first: int
    rows: int

    @property
    def start(self) -> Array:
        return self.backend.to_device(random.address(self.seed, self.number, self.first))

    def generator(self, row: int) -> np.random.Generator:
        address = random.address(self.seed, self.number, self.first + row)
        return np.random.Generator(np.random.PCG64(address.tolist()))


@dataclass(frozen=True)
class OwnDraws:
    """A user's function that draws one replication on the host."""

    function: Callable[..., Any]
    #: How it is called, in words.
    usage: str

    def __post_init__(self) -> None:
        if not asks_for(self.function, "rng", after=1):
            raise InputError(
                f"expected a function of {self.usage}, which draws from the NumPy generator rng. "
                "That parameter must have this name."
            )

    def stacked(self, stream: Stream, shape: Shape, first: Any, **offers: Any) -> Array:
        """``(rows, *shape)``. An argument that is an array has a row for all, or one for each."""
        named = {name: each for name, each in offers.items() if asks_for(self.function, name, 1)}

        def draw(row: int) -> np.ndarray:
            def own(value: Any) -> Any:
                return value[row % len(value)].copy() if isinstance(value, np.ndarray) else value

            keywords = {name: own(each) for name, each in named.items()}
            try:
                returned = self.function(own(first), rng=stream.generator(row), **keywords)
            except Exception as error:
                raise InputError(
                    f"called with {self.usage}, it raised {type(error).__name__}: {error}"
                ) from error
            values = np.array(host_floats("its result", returned))
            values = values[:, 0] if "p" in named and values.shape == (*shape, 1) else values
            if values.shape != shape:
                raise InputError(f"it must return the shape {shape}; got {values.shape}.")
            if not np.isfinite(values).all():
                raise InputError(f"it gave NaN or infinity in replication {stream.first + row}.")
            return values

        with one_at_a_time:
            return stream.backend.to_device(np.stack([draw(row) for row in range(stream.rows)]))
