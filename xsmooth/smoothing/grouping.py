"""One curve for each label: groups become the rows of a batch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError, check_choice
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.axis import Axis
from xsmooth.inputs.frames import Naming, label_codes
from xsmooth.inputs.labels import paired
from xsmooth.inputs.observations import TooFewPoints, observe
from xsmooth.inputs.placement import Placement, check_finite
from xsmooth.method import Method
from xsmooth.smoothing.pooling import pooled
from xsmooth.smoothing.results.batch import Batch
from xsmooth.smoothing.results.fit import GroupedFit
from xsmooth.smoothing.results.groups import Groups, Members
from xsmooth.traits import Traits
from xsmooth_backends.trees import map_leaves

MOST_GROUPS = 10_000
#: Groups of up to this many rows share one batch. Larger ones go with those within a factor of 4,
#: so that padding costs little.
_SMALL = 256


class _SortedRows(NamedTuple):
    """On the host: the rows that can be used, ordered by group."""

    row: np.ndarray
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    subjects: np.ndarray | None
    #: For each group: its first row here, and how many it has.
    start: np.ndarray
    size: np.ndarray


def fit_groups(
    place: Placement,
    axis: Axis,
    columns: tuple[Any, ...],
    by: Any,
    method: Method,
    at: Any,
    naming: Naming,
    nan_policy: str,
    pool: bool,
) -> GroupedFit:
    """``columns`` are x, y, the weights and the subjects' numbers."""
    name = str(getattr(by, "name", None) or "group")
    labels, codes = label_codes("by", by)
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"by takes up to {MOST_GROUPS:,} groups; {name!r} has {len(labels):,} values. Choose a "
            "column with fewer."
        )
    if np.ndim(at) > 1:
        raise InputError("by and points for each data set cannot be combined. Give one list as at.")
    table, omitted = _usable_rows(place, axis, columns, codes, len(labels), nan_policy)
    members = [_observed(place, axis, table, *plan) for plan in _plans(table, method.traits)]
    if not members:
        raise TooFewPoints(f"No group of {name!r} has enough points for a curve.")
    if pool and method.traits.borrows:
        members = pooled(members, method)
    batches = [Batch(each.data, method, each.flags) for each in members]
    return GroupedFit(batches, at, naming, Groups(members, labels, name, len(codes), omitted))


def _usable_rows(
    place: Placement,
    axis: Axis,
    columns: tuple[Any, ...],
    codes: np.ndarray,
    count: int,
    nan_policy: str,
) -> tuple[_SortedRows, int]:
    """And how many have a missing value."""
    x, y, weights = paired(x=columns[0], y=columns[1], weights=columns[2])
    numbers = {"x": axis.positions(place, "x", x), "y": place.floats("y", y)}
    numbers |= {} if weights is None else {"weights": place.floats("weights", weights)}
    arrays = {name: to_host(each) for name, each in numbers.items()}
    arrays |= {"by": np.where(codes < 0, np.nan, codes)}
    arrays |= {} if columns[3] is None else {"groups": np.where(columns[3] < 0, np.nan, 0.0)}
    for name, each in arrays.items():
        if each.ndim != 1 or each.shape != arrays["x"].shape:
            raise InputError(
                f"by needs one value of each column for each row, and no batch; x has the shape "
                f"{arrays['x'].shape} and {name} {each.shape}."
            )
        if check_choice("nan_policy", nan_policy, ("raise", "omit")) == "raise":
            check_finite(name, each, "Pass nan_policy='omit' to leave such points out.")
    complete = np.isfinite(list(arrays.values())).all(axis=0)
    row = np.flatnonzero(complete & (arrays.get("weights", 1) != 0))
    row = row[np.argsort(codes[row], kind="stable")]
    size = np.bincount(codes[row], minlength=count)
    x, y, weights, subjects = map_leaves(
        lambda each: each[row], (arrays["x"], arrays["y"], arrays.get("weights"), columns[3])
    )
    table = _SortedRows(row, x, y, weights, subjects, np.cumsum(size) - size, size)
    return table, int((~complete).sum())


def _plans(table: _SortedRows, traits: Traits) -> Iterator[tuple[np.ndarray, int, Any]]:
    """The groups of each batch, the fewest points that they need, and any bandwidths to hold.

    A group that is too small for a bandwidth to be chosen gets its whole range as one.
    """
    group, width = np.arange(len(table.size)).repeat(table.size), np.zeros(len(table.size))
    least = np.full_like(width, np.inf)
    np.minimum.at(least, group, table.x)
    np.maximum.at(width, group, table.x - least[group])
    enough = (width > 0) & (table.size >= traits.fewest_points)
    kinds = np.ceil(np.log2(np.maximum(table.size, _SMALL)) / 2)
    for kind in np.unique(kinds[enough]):
        yield np.flatnonzero(enough & (kinds == kind)), traits.fewest_points, None
    if fewest := traits.fewest_at_bandwidth:
        sparse = np.flatnonzero(~enough & (width > 0) & (table.size >= fewest))
        if sparse.size:
            yield sparse, fewest, width[sparse]


def _observed(
    place: Placement,
    axis: Axis,
    table: _SortedRows,
    groups: np.ndarray,
    fewest: int,
    bandwidth: Any,
) -> Members:
    """A row for each group, padded with absent points."""
    size = table.size[groups, None]
    step = np.arange(size.max())
    index, present = table.start[groups, None] + np.minimum(step, size - 1), step < size
    x, weights = table.x[index], present * (1.0 if table.weights is None else table.weights[index])
    x = x[:1] if (x == x[0]).all() else x
    subjects = None if table.subjects is None else table.subjects[index]
    plain = table.weights is None and present.all()
    data = observe(
        place, Axis(), x, table.y[index], None if plain else weights, "raise", fewest, (), subjects
    )
    data = replace(data, axis=axis, sample=data.sample.told(bandwidth=bandwidth))
    return Members(groups, np.where(present, table.row[index], -1), data)
