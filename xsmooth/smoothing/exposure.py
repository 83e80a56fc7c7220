"""Counts with their exposure become rates, weighted by it."""

from typing import Any

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.inputs.observations import check_lengths
from xsmooth.inputs.placement import Placement, check_finite
from xsmooth.inputs.shapes import common_batch
from xsmooth.method import Method
from xsmooth.smoothing.noise.families import NAMED
from xsmooth_backends import Array, namespace


def as_rates(
    place: Placement, y: Any, exposure: Any, method: Method, nan_policy: str
) -> tuple[Array, Array]:
    """The rates and their weights. One number is the exposure of every row."""
    if (family := method.traits.family) not in NAMED:
        raise InputError(f"exposure needs family='poisson' or 'binomial'; got {family!r}.")
    y, exposure = place.floats("y", y), place.floats("exposure", exposure)
    if exposure.ndim == 0:
        exposure = namespace(y).broadcast_to(exposure, y.shape[-1:])
    check_lengths({"y": y, "exposure": exposure}, 0)
    common_batch({"y": y.shape[:-1], "exposure": exposure.shape[:-1]})
    if nan_policy == "raise":
        check_finite("exposure", exposure, "Pass nan_policy='omit' to leave such points out.")
    rates, faults = _rates(y, exposure)
    negative, unexposed, exceeding = to_host(faults).astype(int)
    if negative:
        raise InputError(f"exposure must not be negative, as it is in {negative:,} of the rows.")
    if unexposed:
        raise InputError(
            f"exposure is 0 where y is not, in {unexposed:,} of the rows. Correct them, or leave "
            "them out."
        )
    if exceeding and family == "binomial":
        raise InputError(f"y has more successes than its trials in {exceeding:,} of the rows.")
    return rates, exposure


@compiled
def _rates(y: Array, exposure: Array) -> tuple[Array, Array]:
    xp = namespace(y)
    faults = exposure < 0, (exposure == 0) & (xp.abs(y) > 0), y > exposure
    return y / (exposure + floats(exposure == 0)), xp.stack([xp.sum(floats(a)) for a in faults])
