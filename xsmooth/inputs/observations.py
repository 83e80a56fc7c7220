"""The caller's x, y and weights, checked and flattened into a sample."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice
from xsmooth.execution.arrays import broadcast, compiled, copied, floats, indices, to_host
from xsmooth.inputs.axis import Axis
from xsmooth.inputs.labels import paired
from xsmooth.inputs.placement import Placement, check_finite, is_finite
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import Shape, common_batch, shared_rows
from xsmooth.numerics.rows import take_in_rows
from xsmooth_backends import Array, namespace


class TooFewPoints(InputError):
    """No data set of the batch can be fitted."""


@dataclass(frozen=True)
class Observations:
    """A sample, and what it takes to give results back in the caller's terms."""

    sample: Sample
    place: Placement
    axis: Axis
    batch: Shape
    #: Per row, on the host: how many points were left out, and whether too few remain.
    omitted: np.ndarray
    unusable: np.ndarray

    def points(self, name: str, values: Any) -> tuple[Array, Shape]:
        """Points to evaluate at, as ``(1 or rows, m)``, and the shape of the results there."""
        at = self.axis.positions(self.place, name, values)
        check_finite(name, at)
        if not prod(at.shape):
            raise InputError(f"{name} is empty; give at least one point.")
        xp = namespace(at)
        at = copied(at)
        if not self.batch or at.ndim == 0:
            return xp.reshape(at, (1, -1)), (*self.batch, *at.shape)
        if common_batch({"the data": self.batch, name: at.shape[:-1]}) != self.batch:
            raise InputError(
                f"{name} has the shape {tuple(at.shape)}; it must be (m,), or "
                f"{(*self.batch, 'm')} to give each data set its own points."
            )
        return shared_rows(at, self.batch), (*self.batch, at.shape[-1])

    def shaped(self, array: Array, shape: Shape) -> Array:
        return self.place.result(namespace(array).reshape(array, shape))


def observe(
    place: Placement,
    axis: Axis,
    x: Any,
    y: Any,
    weights: Any,
    nan_policy: str,
    fewest: int,
    bandwidths: Shape = (),
    groups: np.ndarray | None = None,
) -> Observations:
    """Check the data, which need ``fewest`` points; ``bandwidths`` may widen their batch.

    ``groups`` number the subjects from 0, with -1 for a missing label.
    """
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    x, y, weights = paired(x=x, y=y, weights=weights)
    arrays = {"x": axis.positions(place, "x", x), "y": place.floats("y", y)}
    if weights is not None:
        arrays["weights"] = place.floats("weights", weights)
    check_lengths(arrays if groups is None else arrays | {"groups": groups}, fewest)
    if groups is not None and (groups < 0).any():
        arrays["y"] = arrays["y"] + place.floats("groups", np.where(groups < 0, np.nan, 0.0))
    batches = {name: array.shape[:-1] for name, array in arrays.items()}
    batches |= {} if groups is None else {"groups": groups.shape[:-1]}
    batch = common_batch(batches | {"bandwidth": bandwidths})
    x, y, *rest = (shared_rows(array, batch) for array in arrays.values())
    rows = prod(batch)
    sample = plain = Sample(x, broadcast(y, (rows, y.shape[1])))
    omitted, counts = np.zeros(rows, np.int64), np.full(rows, y.shape[1])
    if rest or not sample.point_set.is_finite():
        complete = all(map(is_finite, arrays.values()))
        if nan_policy == "raise":
            for name, array in arrays.items():
                check_finite(name, array, "Pass nan_policy='omit' to leave such points out.")
        x, y, weights, heaviest, census = weigh(
            x, sample.y, rest[0] if rest else None, complete=complete
        )
        counts, omitted, negative = to_host(census).astype(np.int64) + np.zeros_like(omitted)
        if negative.any():
            raise InputError(f"weights must not be negative; {negative.sum():,} of them are.")
        sample = Sample(x, y, weights, heaviest=heaviest)
    unusable = (counts < fewest) | (sample.point_set.extent.width == 0)
    if unusable.all():
        raise TooFewPoints(
            f"Too few points: this needs {fewest} or more, at 2 or more distinct x, but "
            + (f"only {counts.max()} can be used." if counts.max() < fewest else "x is constant.")
        )
    if unusable.any():
        flags = place.backend.to_device(unusable[:, None])
        x, y, weights = _with_stand_ins(sample.x, sample.y, sample.weights, flags)
        sample = Sample(x, y, weights, heaviest=sample.heaviest)
    if sample is not plain and not sample.point_set.is_finite():
        raise InputError("x or y is so large that its sum or range overflows. Rescale it.")
    sample.groups = None if groups is None else shared_rows(groups, batch)
    return Observations(sample, place, axis, batch, omitted, unusable)


def check_lengths(arrays: dict[str, Array], fewest: int) -> None:
    first, shape = next((name, tuple(array.shape)) for name, array in arrays.items())
    for name, array in arrays.items():
        if array.ndim == 0:
            raise InputError(f"{name} must be an array of observations; got a single number.")
        if array.shape[-1] != shape[-1]:
            raise InputError(
                f"{first} has the shape {shape} and {name} {tuple(array.shape)}, but their last "
                "axes, which hold the observations, must be equally long. Put each data set in a "
                "row."
            )
    if shape[-1] < fewest:
        raise TooFewPoints(
            f"Too few points: this needs {fewest} or more, but x has the shape {shape}. "
            + (
                "Observations go along the last axis."
                if len(shape) > 1
                else "Add data, or lower the degree and give a bandwidth."
            )
        )


@compiled
def weigh(x: Array, y: Array, weights: Array | None, *, complete: bool) -> tuple[Array, ...]:
    """x, y, weights and heaviest as in `Sample`; and the counts of used, missing and negative."""
    xp = namespace(x)
    weights = xp.ones_like(x) if weights is None else weights
    known = xp.isfinite(x) & xp.isfinite(weights)
    known = known if complete else known & xp.isfinite(y)
    weights = xp.where(known, weights, 0.0)
    heaviest = xp.argmax(weights, axis=1, keepdims=True)
    used = weights > 0
    x, y = (xp.where(used, each, take_in_rows(each, heaviest)) for each in (x, y))
    census = xp.stack([xp.sum(floats(mask), axis=1) for mask in (used, ~known, weights < 0)])
    most = take_in_rows(weights, heaviest)
    return x, y, weights / most, xp.where(most > 0, most, 1.0), census


@compiled
def _with_stand_ins(
    x: Array, y: Array, weights: Array | None, unusable: Array
) -> tuple[Array, ...]:
    """Put harmless data in the rows that cannot be fitted; their results are discarded."""
    xp = namespace(x)
    x = xp.where(unusable, floats(indices(x.shape[1], x)), x)
    return (
        x,
        xp.where(unusable, 0.0, y),
        None if weights is None else xp.where(unusable, 1.0, weights),
    )
