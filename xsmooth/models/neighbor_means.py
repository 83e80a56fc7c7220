"""The k-NN average for every k at once, with tied neighbours sharing the remaining weight."""

from typing import NamedTuple

from xsmooth.execution.arrays import broadcast, compiled, floats
from xsmooth.models.losses import indicators, winners
from xsmooth.models.neighbor_index import Sites, take_points
from xsmooth.numerics.rows import add_in_rows, flat_index, search_in_rows, take_in_rows, total
from xsmooth_backends import Array, namespace

#: Distances that differ by less than this share are tied. Rounding alone moves them by far less.
TIE_TOLERANCE = 1e-9
_TIED = (1 + TIE_TOLERANCE) ** 2


class Queries(NamedTuple):
    """Each has its m queries on axis 1."""

    #: ``(sets, m, p)``
    at: Array
    #: ``(sets, m, c)``: when the queries are observations that must not count, their responses.
    own: Array | None = None
    #: ``(sets, m, p)``: factors of at least 1 on each query's scale.
    stretch: Array | None = None


class Means(NamedTuple):
    #: ``(sets, c, m, ks)``
    values: Array
    #: ``(sets, m, ks)``: the sum of the squared weights, which is 1/k without ties.
    squared_weights: Array


class Nearest(NamedTuple):
    """The candidates of each query, nearest first, as ``(sets * m, width)``."""

    #: Among the sites of all sets.
    rows: Array
    #: Squared.
    distances: Array
    counts: Array


@compiled
def nearest_first(points: Sites, queries: Queries, candidates: Array) -> tuple[Nearest, Array]:
    """The candidates as measured exactly, and whether any of their observations are tied."""
    xp = namespace(candidates)
    flat = (-1, candidates.shape[-1])
    scale = points.scale if queries.stretch is None else points.scale * queries.stretch
    # Subtracting before scaling keeps equal gaps equal.
    gaps = (take_points(points.locations, candidates) - queries.at[:, :, None, :]) * scale[
        :, :, None, :
    ]
    counts = take_in_rows(points.counts, candidates)
    distances = xp.reshape(xp.where(counts > 0, xp.vecdot(gaps, gaps), xp.inf), flat)
    order = flat_index(xp.argsort(distances, axis=-1, stable=False), flat[1])
    rows = flat_index(candidates, points.counts.shape[1])
    near = Nearest(
        *(take_in_rows(xp.reshape(each, (1, -1)), order) for each in (rows, distances, counts))
    )
    return near, xp.any(counts > 1) | ~xp.all(_farther(near.distances))


@compiled
def neighbor_means(
    points: Sites,
    queries: Queries,
    near: Nearest,
    horizon: Array,
    ks: Array,
    folds: tuple[Array, Array] | None,
    *,
    classes: int,
    vote: str | None,
    tied: bool,
) -> tuple[Means, Array]:
    """The means for increasing ``ks``, and which of the m had every neighbour among ``near``.

    ``folds`` of the sites ``(1, sets * n)`` and of the m queries hide each query's own fold.
    ``vote`` names the loss for which the classes' shares become one class.
    """
    xp = namespace(horizon)
    (sets, m), (rows, distances, counts) = horizon.shape, near
    sums = take_in_rows(points.sums, rows[None, ...])
    if folds is not None:
        others = xp.reshape(take_in_rows(folds[0], rows), (sets, m, -1)) != folds[1][:, None]
        visible = floats(xp.reshape(others, rows.shape))
        counts, sums = counts * visible, sums * visible
    reached = xp.cumulative_sum(counts, axis=-1, include_initial=True)
    totals = xp.cumulative_sum(sums, axis=-1, include_initial=True)
    own = None
    if queries.own is not None:  # it lies in the first group of ties, at distance 0
        own = indicators(queries.own.mT, classes) if classes else queries.own.mT
        own = xp.reshape(xp.permute_dims(own, (1, 0, 2)), (-1, sets * m, 1))
        reached = xp.concat([reached[:, :1], reached[:, 1:] - 1], axis=-1)
        totals = xp.concat([totals[..., :1], totals[..., 1:] - own], axis=-1)

    def total_before(index: Array) -> Array:
        flat = flat_index(index, totals.shape[-1])[None, ...]
        return take_in_rows(xp.reshape(totals, (totals.shape[0], -1)), flat)

    if tied:
        start, stop = _tied_with_kth(distances, reached, ks)
        nearer, inner = take_in_rows(reached, start), total_before(start)
        share = (ks - nearer) / (take_in_rows(reached, stop) - nearer)
        values = (inner + share * (total_before(stop) - inner)) / ks
        squared = (nearer + share * (ks - nearer)) / ks**2
    else:
        stop = xp.astype(ks, xp.int64) + int(own is not None)
        stop = stop if folds is None else _past_kth(reached, stop)
        stop = broadcast(stop, (sets * m, ks.shape[0]))
        values, squared = total_before(stop) / ks, broadcast(1 / ks, stop.shape)
    values = xp.reshape(values, (-1, sets, m, ks.shape[0]))
    if vote == "balanced":  # a class counts by its share of the neighbours over its share of all
        n = points.counts.shape[1]
        sizes = total(xp.reshape(points.sums, (-1, sets, 1, n)))
        sizes = sizes if own is None else sizes - xp.reshape(own, (-1, sets, m, 1))
        values = values * (n / xp.maximum(sizes, 1.0))
    values = xp.permute_dims(values, (1, 0, 2, 3))
    values = winners(values, classes) if vote else values

    farthest = xp.reshape(take_in_rows(distances, stop[:, -1:] - 1), (sets, m))
    settled = xp.all((farthest * _TIED < horizon) | (horizon == xp.inf), axis=0)
    return Means(values, xp.reshape(squared, (sets, m, -1))), settled


def _farther(distances: Array) -> Array:
    """Which of the ordered distances are not tied with the one before."""
    return distances[:, 1:] > distances[:, :-1] * _TIED


def _past_kth(reached: Array, ks: Array) -> Array:
    """How many candidates it takes to reach each k, or all of them if they do not."""
    xp, before = namespace(reached), reached[:, :-1]
    frequencies = add_in_rows(xp.astype(before, xp.int64), xp.ones_like(before), before.shape[1])
    return xp.astype(xp.take(xp.cumulative_sum(frequencies, axis=-1), ks - 1, axis=1), xp.int64)


def _tied_with_kth(distances: Array, reached: Array, ks: Array) -> tuple[Array, Array]:
    """Where the group of ties that holds the k-th neighbour starts and stops, for each k."""
    xp = namespace(distances)
    ones = xp.ones_like(distances)
    breaks = xp.astype(_farther(distances), xp.int64)
    group = xp.cumulative_sum(breaks, axis=-1, include_initial=True)
    sizes = add_in_rows(group, ones, distances.shape[1])
    edges = xp.astype(xp.cumulative_sum(sizes, axis=-1, include_initial=True), xp.int64)
    # A group lies wholly before the k-th neighbour for every k above the count at its end.
    first_k = search_in_rows(ks[None, :], take_in_rows(reached, edges[:, 1:]), side="right")
    passed = add_in_rows(first_k, ones, ks.shape[0] + 1)
    before = xp.astype(xp.cumulative_sum(passed[:, :-1], axis=-1), xp.int64)
    before = xp.minimum(before, distances.shape[1] - 1)  # The candidates may hold fewer than k.
    return take_in_rows(edges, before), take_in_rows(edges, before + 1)
