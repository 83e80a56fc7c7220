"""The k-NN average for every k at once, with tied neighbours sharing the remaining weight."""

from typing import NamedTuple

from xsmooth.execution.arrays import compiled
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


@compiled
def neighbor_means(
    points: Sites,
    queries: Queries,
    candidates: Array,
    horizon: Array,
    ks: Array,
    *,
    classes: int,
    vote: str | None,
) -> tuple[Means, Array]:
    """The means for increasing ``ks``, and whether the candidates held every neighbour needed.

    ``vote`` names the loss for which the classes' shares become one class.
    """
    xp = namespace(candidates)
    sets, m, width = candidates.shape
    rows, distances, counts = _nearest_first(points, queries, candidates)
    reached = xp.cumulative_sum(counts, axis=-1, include_initial=True)
    totals = xp.cumulative_sum(
        take_in_rows(points.sums, rows[None, ...]), axis=-1, include_initial=True
    )
    own = None
    if queries.own is not None:  # it lies in the first group of ties, at distance 0
        own = indicators(queries.own.mT, classes) if classes else queries.own.mT
        own = xp.reshape(xp.permute_dims(own, (1, 0, 2)), (-1, sets * m, 1))
        reached = xp.concat([reached[:, :1], reached[:, 1:] - 1], axis=-1)
        totals = xp.concat([totals[..., :1], totals[..., 1:] - own], axis=-1)

    start, stop = _tied_with_kth(distances, reached, ks)
    nearer = take_in_rows(reached, start)
    share = (ks - nearer) / (take_in_rows(reached, stop) - nearer)
    totals = xp.reshape(totals, (totals.shape[0], -1))
    inner, outer = (
        take_in_rows(totals, flat_index(i, width + 1)[None, ...]) for i in (start, stop)
    )
    values = xp.reshape((inner + share * (outer - inner)) / ks, (-1, sets, m, ks.shape[0]))
    if vote == "balanced":  # a class counts by its share of the neighbours over its share of all
        n = points.counts.shape[1]
        sizes = total(xp.reshape(points.sums, (-1, sets, 1, n)))
        sizes = sizes if own is None else sizes - xp.reshape(own, (-1, sets, m, 1))
        values = values * (n / xp.maximum(sizes, 1.0))
    values = xp.permute_dims(values, (1, 0, 2, 3))
    squared = xp.reshape((nearer + share * (ks - nearer)) / ks**2, (sets, m, -1))

    farthest = take_in_rows(distances, stop[:, -1:] - 1)
    horizon = xp.reshape(horizon, (-1, 1))
    settled = xp.all((farthest * _TIED < horizon) | (horizon == xp.inf))
    return Means(winners(values, classes) if vote else values, squared), settled


def _nearest_first(points: Sites, queries: Queries, candidates: Array) -> tuple[Array, ...]:
    """Flat rows, squared distances and counts of the candidates, as ``(sets * m, width)``."""
    xp = namespace(candidates)
    flat = (-1, candidates.shape[-1])
    scale = points.scale if queries.stretch is None else points.scale * queries.stretch
    # Subtracting before scaling keeps equal gaps equal.
    gaps = (take_points(points.locations, candidates) - queries.at[:, :, None, :]) * scale[
        :, :, None, :
    ]
    counts = take_in_rows(points.counts, candidates)
    distances = xp.reshape(xp.where(counts > 0, xp.vecdot(gaps, gaps), xp.inf), flat)
    order = xp.argsort(distances, axis=-1)
    rows = flat_index(candidates, points.counts.shape[1])
    return tuple(take_in_rows(xp.reshape(each, flat), order) for each in (rows, distances, counts))


def _tied_with_kth(distances: Array, reached: Array, ks: Array) -> tuple[Array, Array]:
    """Where the group of ties that holds the k-th neighbour starts and stops, for each k."""
    xp = namespace(distances)
    ones = xp.ones_like(distances)
    breaks = xp.astype(distances[:, 1:] > distances[:, :-1] * _TIED, xp.int64)
    group = xp.cumulative_sum(breaks, axis=-1, include_initial=True)
    sizes = add_in_rows(group, ones, distances.shape[1])
    edges = xp.astype(xp.cumulative_sum(sizes, axis=-1, include_initial=True), xp.int64)
    # A group lies wholly before the k-th neighbour for every k above the count at its end.
    first_k = search_in_rows(ks[None, :], take_in_rows(reached, edges[:, 1:]), side="right")
    passed = add_in_rows(first_k, ones, ks.shape[0] + 1)
    before = xp.astype(xp.cumulative_sum(passed[:, :-1], axis=-1), xp.int64)
    return take_in_rows(edges, before), take_in_rows(edges, before + 1)
