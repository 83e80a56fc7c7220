"""The default's plan, on the host: which data sets go together, and the sizes of their arrays.

Given its plan, a fit is a pure function of y.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.execution.blocks import padded, take_rows
from xsmooth.inputs.observations import TooFewPoints
from xsmooth.inputs.point_set import PointSet
from xsmooth.numerics.gaps import Gaps
from xsmooth.numerics.rows import total
from xsmooth.smoothing.adaptive.cycles import turns_of_rows
from xsmooth.smoothing.adaptive.knots import KnotSizes, as_ties, sorted_cells
from xsmooth.smoothing.adaptive.ladder import count_levels
from xsmooth.smoothing.condensing import cut_into, hide_detail
from xsmooth.smoothing.near_ties import near_gap
from xsmooth_backends import Array, Backend, namespace

#: Above twice the first number of rows, narrow cells stand in for the distinct x: that many, or
#: the second number where those would hide detail, or up to the third to follow a cycle.
FEW_CELLS, MANY_CELLS, _MOST_CELLS = 2**11, 2**15, 2**17
_CELLS_A_TURN = 8
_MOST_DOSES, _MANY_GAPS = 16, 64


class KnotPlan(NamedTuple):
    """For the data sets ``rows``, whose knots and ladders have one shape."""

    rows: np.ndarray
    sizes: KnotSizes
    levels: int
    #: For each of them: the typical and the widest gap between knots, as shares of x's range.
    gap: np.ndarray
    widest: np.ndarray
    #: Whether knots are cells of different x.
    condensed: bool
    #: For each of them: the longest gap that counts as a tie.
    near: np.ndarray
    #: Whether they are fitted on the logit or log scale.
    linked: bool
    #: Whether their weights differ.
    weighted: bool
    #: ``(1 or rows, knots)``: where neighbouring knots are merged, the number of each one's cell.
    cells: Array = None

    @property
    def balanced(self) -> bool:
        """Whether those need not be inverse variances, as trials and exposures are."""
        return self.weighted and not self.linked

    def take(self, some: np.ndarray) -> "KnotPlan":
        rows, gap, widest, near = take_rows((self.rows, self.gap, self.widest, self.near), some)
        return self._replace(rows=rows, gap=gap, widest=widest, near=near)


def plan_knots(
    data: PointSet, linked: np.ndarray | bool = False
) -> Iterator[tuple[KnotPlan, PointSet]]:
    """Each plan with its data sets, which remember what was computed for it."""
    for rows, part, count in _cell_counts(data):
        cells, contents = sorted_cells(part, count)
        near = near_gap(cells)
        cells = as_ties(cells, near)
        sizes = cells.per_row(cells.gaps.number + 1)
        if sizes.min() < 2:
            raise TooFewPoints("Too few points: this needs 2 or more distinct x.")
        present = to_host(total(contents.counts))[:, 0] if data.weighted else data.size
        gap = cells.per_row(_typical_gap(cells.gaps, cells.extent.width))
        widest = cells.per_row(cells.gaps.widest / cells.extent.width)
        tied, links = present > sizes, data.per_row(linked)[rows]
        # Doses are often spaced by factors, and each has rows enough to be told from the next.
        doses = (tied | links) & (sizes <= _MOST_DOSES)
        depths = count_levels(np.where(doses, cells.gaps.least / cells.extent.width, gap))
        unequal = cells.per_row(data.weighted and part.read(_unequal)[:, 0])
        kinds = np.c_[sizes, tied, depths, links, unequal]
        condensed = count < data.size and not data.circle
        for (size, is_tied, levels, link, weighted), some in by_kind(kinds, data.backend):
            shape, flags = KnotSizes(count, size, bool(is_tied)), (bool(link), bool(weighted))
            plan = KnotPlan(rows, shape, levels, gap, widest, condensed, near, *flags)
            yield plan.take(some), part.take(some)


def _typical_gap(gaps: Gaps, width: np.ndarray) -> np.ndarray:
    """The median, as a share of the range. That of many scattered x is taken as its expectation,
    so that chance does not split a batch into ladders of several depths."""
    mean, median = 1 / gaps.number, gaps.median / width
    scattered = (gaps.number >= _MANY_GAPS) & (gaps.least < gaps.median / 5)
    return np.where(scattered & (np.abs(median / mean - 0.75) < 0.45), np.log(2) * mean, median)


def by_kind(kinds: np.ndarray, backend: Backend) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each distinct row of the table ``kinds``, with the places where it stands."""
    kinds = kinds.astype(np.int64)
    if (kinds == kinds[0]).all():
        yield kinds[0].tolist(), np.arange(len(kinds))
        return
    distinct, kind_of = np.unique(kinds, axis=0, return_inverse=True)
    for number, kind in enumerate(distinct.tolist()):
        yield kind, padded(np.flatnonzero(kind_of.ravel() == number), backend, len(kinds))


def _unequal(data: PointSet) -> Array:
    """Whether any weight is neither 0 nor 1."""
    return namespace(data.x).any(data.points.squares != data.points.weights, axis=1, keepdims=True)


def _cell_counts(data: PointSet) -> Iterator[tuple[np.ndarray, PointSet, int]]:
    rows = np.arange(data.rows)
    if data.size <= 2 * FEW_CELLS:
        yield rows, data, data.size
        return
    # Only cells of several rows show whether y varies within them.
    finer = hide_detail(cut_into(data, min(FEW_CELLS, data.size // 16 * 2)), data)
    counts = np.where(finer, MANY_CELLS, FEW_CELLS)
    if finer.any() and data.size > MANY_CELLS:
        needed = _CELLS_A_TURN * finer * to_host(turns_of_rows(data.ordered))[:, 0]
        counts = np.maximum(counts, 2 ** np.ceil(np.log2(needed.clip(1, _MOST_CELLS))))
    for count in np.unique(counts):
        chosen = rows[counts == count]
        yield chosen, data.take(chosen), min(int(count), data.size)
