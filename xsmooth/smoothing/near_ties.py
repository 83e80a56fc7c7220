"""Near ties: tight clusters of x, such as readings minutes apart or visits a few days off.

The gaps between x are split where short and long ones are likeliest to be of two kinds. The short
ones count as ties if that is clear, the clusters are tight, and y has no shape within them.
"""

import numpy as np

from xsmooth.execution.arrays import compiled, floats, to_host
from xsmooth.execution.blocks import column, padded, take_rows
from xsmooth.inputs.point_set import Points, PointSet, mean_response
from xsmooth.numerics.gaps import describe_gaps, gaps_between
from xsmooth.numerics.rows import add_in_rows, search_in_rows, sort_rows, take_in_rows, total
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.local.ties import tie_groups
from xsmooth_backends import Array, namespace

#: The log likelihood ratio for two kinds of gap. Scattered x seldom reach it. Real clusters
#: add about 1 for each point, so it rises by an eighth of that, to three times this.
_CLEAR = 6.0
#: A cluster's standard deviation is at most this share of the distance between clusters. Working
#: days in their weeks have 1/5.
_TIGHT = 1 / 7


def near_gap(data: PointSet) -> np.ndarray:
    """For sorted data, on the host: each row's longest gap that counts as a tie, or 0."""
    near = data.per_row(data.read(_split)[:, 0] if data.size > 3 else 0.0)
    if near.any():
        rows = padded(np.flatnonzero(near), data.backend, data.rows)
        points = take_rows(data.points, rows)
        near[rows] *= to_host(_are_ties(points, column(near[rows], data.x)))[:, 0]
    return near


def _split(data: PointSet) -> Array:
    return _likeliest_split(data.x)


def cluster_means(values: Array, weights: Array | None, cluster: Array) -> Array:
    """For each point, that of its cluster."""
    xp = namespace(values)
    weights = xp.ones_like(values[:1, :]) if weights is None else weights
    sums, mass = (
        take_in_rows(add_in_rows(cluster, each, values.shape[1]), cluster)
        for each in (weights * values, weights)
    )
    return xp.where(mass > 0, sums / mass, values)


@compiled
def _are_ties(points: Points, near: Array) -> Array:
    xp, length = namespace(points.x), points.x[:, -1:] - points.x[:, :1]
    x = (points.x - points.x[:, :1]) / length
    cluster = tie_groups(points.x, near)
    weights = xp.ones_like(x) if points.weights is None else points.weights
    present, count = floats(weights > 0), floats(cluster[:, -1:]) + 1
    centres, spare = cluster_means(x, present, cluster), total(present) - count + TINY
    deviation = xp.sqrt(total(present * (x - centres) ** 2) / spare)
    largest = xp.max(add_in_rows(cluster, present, x.shape[1]), axis=1, keepdims=True)
    # A few means tell little of the curve's slope across each cluster.
    share = _TIGHT * xp.minimum(_TIGHT * (count - 2), 1.0)
    spread = deviation / describe_gaps(centres).median[:, None]
    # Beside a few far x, all the rest would pass for a cluster.
    tight = (spread < share) & (2 * largest <= total(present))
    # A drift over a few readings in quick succession is no part of the curve.
    brief = (spread < _TIGHT * share) & (_TIGHT * total(present) <= count)
    y = mean_response(points.sums, points.weights)
    return tight & (brief | _has_no_shape(x - centres, y, weights, centres, cluster))


def _has_no_shape(
    offsets: Array, y: Array, weights: Array, centres: Array, cluster: Array
) -> Array:
    """Whether y in a cluster varies as between neighbours, and is level or slopes as the means."""
    xp, size, means = namespace(y), y.shape[1], cluster_means(y, weights, cluster)
    rows, count = total(floats(weights > 0)), floats(cluster[:, -1:]) + 1
    gaps, inside = offsets[:, 1:] - offsets[:, :-1], floats(cluster[:, 1:] == cluster[:, :-1])
    # The shorter gaps show the noise with the least of the curve's slope.
    short = floats(gaps <= 1.01 * total(inside * gaps) / (total(inside) + TINY))
    left, right = weights[:, :-1], weights[:, 1:]
    paired = inside * short * left * right / (left + right + TINY)
    pairs = total(floats(paired > 0)) + TINY
    noise = total(paired * (y[:, 1:] - y[:, :-1]) ** 2) / pairs + 1e-9
    within = total(weights * (y - means) ** 2) / (rows - count + TINY)

    before = xp.maximum(search_in_rows(cluster, cluster) - 1, 0)
    after = xp.minimum(search_in_rows(cluster, cluster, side="right"), size - 1)
    rise, run = (
        take_in_rows(each, after) - take_in_rows(each, before) for each in (means, centres)
    )
    tilts, spreads = (
        add_in_rows(cluster, weights * offsets * each, size) for each in (y - means, offsets)
    )
    expected = add_in_rows(cluster, weights * offsets**2 * rise / (run + TINY), size)
    squares = (total(each * each / (spreads + TINY)) for each in (tilts, tilts - expected))
    tilted = xp.minimum(*squares) / count
    # The margins are for chance, and for clusters too small to have a shape.
    small = 1 + 2 * count / rows
    level = within <= noise * (small + 5 / xp.sqrt(pairs))
    return level & (tilted <= (within + 1e-9) * (small + 5 / xp.sqrt(count)))


@compiled
def _likeliest_split(x: Array) -> Array:
    """Between gaps. Both kinds are exponential; long ones start at up to half their mean."""
    xp, length = namespace(x), x[:, -1:] - x[:, :1]
    gaps = sort_rows(gaps_between(x) / length)
    counts, sums = (
        xp.cumulative_sum(each, axis=1, include_initial=True) for each in (floats(gaps > 0), gaps)
    )
    short, long = counts[:, :-1] + TINY, counts[:, -1:] - counts[:, :-1] + TINY
    mean = (sums[:, -1:] - sums[:, :-1]) / long
    cost = short * xp.log((sums[:, :-1] + TINY) / short**2)
    cost = cost + long * xp.log((xp.maximum(mean - gaps, mean / 2) + TINY) / long)
    unsplit = xp.min(xp.where(short < 1, cost, xp.inf), axis=1, keepdims=True)
    gain = ((unsplit - cost) * floats(long > 1.5))[:, 1:]
    most = xp.max(gain, axis=1, keepdims=True)
    # A cluster's outermost points lie apart, so among likely splits a long, wide step decides.
    step = floats(gain > 0.8 * most) * gaps[:, 1:] ** 2 / (gaps[:, :-1] + TINY)
    clear = min(_CLEAR + x.shape[1] / 8, 3 * _CLEAR)
    best = xp.argmax(step, axis=1, keepdims=True)
    return length * take_in_rows(gaps[:, :-1] + gaps[:, 1:], best) / 2 * floats(most > clear)
