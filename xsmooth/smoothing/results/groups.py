"""Labels for the rows of a result: which batch holds each group, and where its points came from."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import indices, to_host
from xsmooth.inputs.observations import Observations
from xsmooth.status import Status
from xsmooth_backends import Array


class Members(NamedTuple):
    """Groups that are fitted together."""

    #: Their places among all labels; and ``(groups, n)``, the caller's row of each point or -1.
    groups: np.ndarray
    rows: np.ndarray
    data: Observations

    @property
    def sparse(self) -> bool:
        """Whether they have too few points for a bandwidth to be chosen."""
        return self.data.sample.bandwidth is not None

    @property
    def flags(self) -> int:
        return Status.TOO_FEW_POINTS if self.sparse else 0

    def alone(self, row: int) -> "Members":
        """One of them, without its padding."""
        rows, sample = self.rows[row][self.rows[row] >= 0], self.data.sample
        sample = sample.take(np.array([row]), indices(len(rows), sample.x)[None, :])
        given = sample.weights, sample.heaviest
        if all(each is None or (to_host(each) == 1).all() for each in given):
            sample.weights = sample.heaviest = None
        none = np.zeros(1, np.int64)
        data = replace(self.data, sample=sample, batch=(), omitted=none, unusable=none > 0)
        return Members(self.groups[row], rows, data)


class Groups:
    def __init__(
        self, members: list[Members], labels: list[Hashable], name: str, size: int, omitted: int
    ) -> None:
        """``name`` is that of the labels' column, which has ``size`` rows, ``omitted`` of them."""
        self.members, self.name, self.size, self.omitted = members, name, size, omitted
        fitted = np.sort(np.concatenate([each.groups for each in members]))
        #: For each batch, its groups' places among `labels`.
        self.places = [np.searchsorted(fitted, each.groups) for each in members]
        self.labels = [labels[group] for group in fitted]
        self.skipped = [labels[group] for group in np.setdiff1d(range(len(labels)), fitted)]

    @cached_property
    def homes(self) -> dict[Hashable, tuple[Members, int]]:
        """Each label's batch, and its row there."""
        return {
            self.labels[place]: (members, row)
            for members, places in zip(self.members, self.places, strict=True)
            for row, place in enumerate(places)
        }

    def in_callers_order(self, tables: list[Array]) -> np.ndarray:
        """From a value for each point of each batch, one for each of the caller's rows."""
        values = np.full(self.size, np.nan)
        for members, table in zip(self.members, tables, strict=True):
            values[members.rows[members.rows >= 0]] = to_host(table)[members.rows >= 0]
        return values
