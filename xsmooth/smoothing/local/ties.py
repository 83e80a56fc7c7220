"""Observations that share an x."""

from xsmooth.execution.arrays import compiled
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.gaps import gaps_between
from xsmooth.numerics.rows import add_in_rows, take_in_rows
from xsmooth_backends import Array, namespace


def tie_groups(x: Array, near: Array | float = 0.0) -> Array:
    """For sorted x, the number of each point's group: of equal values, or ``near`` ones."""
    xp = namespace(x)
    return xp.cumulative_sum(
        xp.astype(gaps_between(x) > near, xp.int64), axis=1, include_initial=True
    )


@compiled
def tie_means(points: Points) -> Array:
    """For sorted points, the mean response of each one's group. Row order then cannot matter."""
    xp, size = namespace(points.x), points.x.shape[1]
    group = tie_groups(points.x)
    weights = xp.ones_like(points.x) if points.weights is None else points.weights
    means = add_in_rows(group, points.sums, size) / add_in_rows(group, weights, size)
    return take_in_rows(means, group)
