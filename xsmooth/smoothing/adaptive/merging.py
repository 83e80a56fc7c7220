"""Under white noise, neighbouring knots are merged, except where the `scan` finds detail.

The work then follows the detail in the curve, and not the number of knots.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from xsmooth.execution.arrays import clamp, compiled, constant, floats, indices, to_host
from xsmooth.execution.blocks import in_row_blocks, take_rows
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import add_in_rows, summed, take_in_rows, total, with_ends
from xsmooth.smoothing.adaptive.design import unit_range
from xsmooth.smoothing.adaptive.knots import Knots, Unmerged
from xsmooth.smoothing.adaptive.ladder import Ladder, count_levels
from xsmooth.smoothing.adaptive.plan import KnotPlan, by_kind
from xsmooth.smoothing.adaptive.scan import Blocks, blocks_of, scan
from xsmooth.smoothing.noise.persistence import prior_odds
from xsmooth_backends import Array, backend_of, namespace
from xsmooth_backends.trees import map_leaves

#: The knots of a curve without detail; and how many more each loud block asks for.
_PLAIN, _FOR_LOUD = 48, 2
#: Merging pays only if it leaves at most one knot in this many.
_LEAST_GAIN = 3
#: Where the typical gap is under this share of the mean, the crowd would get too few cells.
_CROWDED = 0.2
#: The rows beside a gap wider than this share of the range would be taken to lie inside it.
_GAP = 1 / 12
#: The last level of a curve without detail has a bandwidth of about one cell.
_LAST_REACH = 2.4


def merged_plans(
    plan: KnotPlan, knots: Knots, correlation: float | str
) -> Iterator[tuple[KnotPlan, Knots]]:
    """The plan's data sets, in groups that need equally many knots, each with those."""
    backend, size, rows = backend_of(knots.x), plan.sizes.knots, len(plan.rows)
    # The scan is too weak for short series, knows no circles, and would miss what has low weights.
    scannable = size >= 2 * _PLAIN and knots.periods is None and not plan.weighted
    even = (plan.gap * size > _CROWDED) & (plan.widest < _GAP)
    if not (scannable and correlation in ("auto", 0) and even.any()):
        yield plan, knots
        return
    blocks, second = blocks_of(size)
    blocks = blocks._replace(judged=1.0 * blocks.judged)
    blocks = map_leaves(partial(constant, like=knots.x), blocks)
    widths = np.full(rows, blocks.start.shape[1])
    loud, found = in_row_blocks(
        backend, widths, lambda some: scan(take_rows(knots, some), blocks, second=second)
    )
    counts = _PLAIN * 2 ** np.ceil(np.log2(1 + _FOR_LOUD / _PLAIN * to_host(found)[:, 0]))
    pays = (counts == _PLAIN) | (_LEAST_GAIN * counts <= size)
    counts = np.where(pays & even, counts, size)
    shallow = count_levels(_LAST_REACH * plan.gap * size / _PLAIN)
    kinds = np.c_[counts, np.where(counts == _PLAIN, shallow, plan.levels)]
    for (count, levels), some in by_kind(kinds, backend):
        its, own = plan.take(some), take_rows(knots, some)
        if count < size:
            detail = take_rows(loud, some) if count > _PLAIN else None
            cells = _cells(own.x, detail, blocks, count=count)
            # The stretch between two cells is no gap in the data.
            gap = np.maximum(its.gap, 1 / _PLAIN)
            its = its._replace(levels=levels, gap=gap, cells=cells)
            own = merged(own, cells, count=count)
        yield its, own


@compiled
def _cells(x: Array, loud: Array | None, blocks: Blocks, *, count: int) -> Array:
    """Each knot's cell. Every gap between knots takes a step of under one cell, so none is empty.

    The end knots stay alone, so that the curve reaches them. Their neighbours are half cells.
    """
    xp, size, x = namespace(x), x.shape[1], unit_range(x)
    steps = (_PLAIN - 3) / 2 * (x[:, 2:-1] - x[:, 1:-2] + 1 / size)
    if loud is not None:
        length = blocks.stop - blocks.start
        share = floats(loud) / floats(length)
        opened, closed = (
            add_in_rows(clamp(each, 0, size), share, size + 1)
            for each in (blocks.start - length, blocks.stop + length - 1)
        )
        detail = xp.cumulative_sum(opened - closed, axis=1)[:, 1 : size - 2]
        steps = steps + detail * ((count - _PLAIN) / total(detail))
    steps = xp.minimum(steps, 1 - 1e-9)
    # The odd remainder keeps the cells' ends off equally spaced x.
    steps = steps + (1 - steps) * ((count - 3 - 2**0.5 / 1e3 - total(steps)) / total(1 - steps))
    inner = xp.astype(1.5 + xp.cumulative_sum(steps, axis=1, include_initial=True), xp.int64)
    return xp.concat([0 * inner[:, :1], inner, inner[:, -1:] + 1], axis=1)


def evenly(x: Array, values: Array, details: Array, ladder: Ladder) -> Array:
    """At equal steps, and less the ``details`` that only crowded knots show, for a spectrum."""
    coarse = values - summed(floats(ladder.bandwidth < 0.4 / _PLAIN), details)
    return locate(x, floats(indices(_PLAIN - 2, x))[None, :] / (_PLAIN - 3)).line(coarse)


@compiled
def merged(knots: Knots, cells: Array, *, count: int) -> Knots:
    """Their scatter is that about the slope of the means on either side."""
    xp, add = namespace(cells), partial(add_in_rows, cells, size=count)
    weights, unit = add(knots.weights), unit_range(knots.x)
    x, means = (add(knots.weights * each) / weights for each in (unit, knots.means))
    run, rise = (each[:, 2:] - each[:, :-2] for each in (x, means))
    line = take_in_rows(with_ends(rise / run), cells) * (unit - take_in_rows(x, cells))
    squares = knots.weights * (knots.means - take_in_rows(means, cells) - line) ** 2
    tied, members = knots.counts is not None, add(xp.ones_like(knots.x))
    return knots._replace(
        x=knots.x[:, :1] + x * (knots.x[:, -1:] - knots.x[:, :1]),
        means=means,
        weights=weights,
        squares=add(knots.squares),
        counts=add(knots.counts) if tied else members,
        scatter=add(squares + knots.scatter if tied else squares),
        unmerged=Unmerged(members, prior_odds(unit), knots.y_range),
    )
