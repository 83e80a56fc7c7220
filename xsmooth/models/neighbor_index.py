"""The training set of k-NN, with repeated points merged, and the search for candidates in it.

The search works in rounded coordinates and only proposes. It also returns a horizon: a distance
within which no point was missed. `neighbor_means` then measures exactly.
"""

from typing import NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled, constant, floats, indices, to_host
from xsmooth.models.losses import indicators
from xsmooth.models.scaling import EPSILON, center_and_scale
from xsmooth.numerics.rows import add_in_rows, flat_index, smallest_in_rows, take_in_rows
from xsmooth_backends import Array, backend_of, namespace

#: Below this many points, all pairs of a whole batch cost less than a tree for each data set.
SMALL_SET = 512


class Sites(NamedTuple):
    """Each data set's distinct points come first; the rest of its n places have a count of 0."""

    #: ``(sets, n, p)``, as given.
    locations: Array
    #: ``(sets, n)``: how many observations lie at each point.
    counts: Array
    #: ``(c, sets * n)``: the sum of their responses.
    sums: Array
    #: ``(sets, 1, p)``: the search measures ``(x - origin) * scale``.
    origin: Array
    scale: Array


class Index:
    """``predictors (sets, n, p)`` and ``responses (sets, c, n)``, ready for searches.

    With ``classes``, the responses are class numbers, and each becomes that many 0-1 responses.
    Rows that are not ``present (sets, n)`` are no one's neighbours. Without ``merge``, each
    row is a site of its own, in the `order`.
    """

    def __init__(
        self,
        predictors: Array,
        responses: Array,
        standardize: bool,
        classes: int,
        present: Array | None = None,
        merge: bool = True,
    ) -> None:
        self.backend = backend = backend_of(predictors)
        self.points, self._places, self.order, distinct = _merge(
            predictors, responses, present, standardize=standardize, classes=classes, merge=merge
        )
        counts = to_host(distinct).tolist()
        self.distinct = max(counts)
        sets, n, p = predictors.shape
        self._trees = []
        if p <= backend.tree_dimensions and (sets == 1 or n > SMALL_SET or backend.compiles):
            places = to_host(self._places)
            self._trees = [backend.tree_of(*each) for each in zip(places, counts, strict=True)]

    def cost(self, width: int) -> int:
        """Elements in the largest temporary, for each query."""
        _, n, p = self._places.shape
        measured = min(width, self.distinct) * max(p, self.points.sums.shape[0], 4)
        pairs = 4 * n * self.backend.block_size // self.backend.batch_size
        return measured if self._trees or width >= self.distinct else max(measured, pairs)

    def candidates(self, queries: Array, width: int) -> tuple[Array, Array]:
        """``width`` near points ``(sets, m, width)`` of each query, and its squared horizon."""
        if width >= self.distinct:
            return _everything(queries, width=self.distinct)
        places = _placed(queries, self.points)
        if not self._trees:
            return _by_all_pairs(places, self._places, self.points.counts, width=width)
        found = [t.nearest(q, width) for t, q in zip(self._trees, to_host(places), strict=True)]
        rows, last = (constant(np.stack(each), queries) for each in zip(*found, strict=True))
        return rows, _tree_horizon(last, places)


def take_points(locations: Array, index: Array) -> Array:
    """``locations[s, index[s, ...], :]`` for ``locations (sets, n, p)``."""
    xp = namespace(locations)
    _, n, p = locations.shape
    flat = xp.reshape(flat_index(index, n), (-1,))
    return xp.reshape(xp.take(xp.reshape(locations, (-1, p)), flat, axis=0), (*index.shape, p))


@compiled
def _merge(
    predictors: Array,
    responses: Array,
    present: Array | None,
    *,
    standardize: bool,
    classes: int,
    merge: bool,
) -> tuple[Sites, Array, Array, Array]:
    xp = namespace(predictors)
    sets, n, p = predictors.shape
    center, scale = center_and_scale(predictors)
    # Sorting along one oblique direction brings equal points together. Should another point
    # come between them, they stay apart and still count as tied.
    oblique = constant(np.cos(np.arange(1.0, p + 1) ** 1.5), scale)
    along = xp.sum((predictors - center) * scale * oblique, axis=-1)
    along = along if present is None else xp.where(present, along, xp.inf)
    # Equal points follow their response, so that nothing depends on the order of the rows.
    order = xp.argsort(responses[:, 0, :], axis=-1)
    order = take_in_rows(order, xp.argsort(take_in_rows(along, order), axis=-1))
    ordered = take_points(predictors, order)
    changes = xp.any(ordered[:, 1:, :] != ordered[:, :-1, :], axis=-1)
    changes = changes if merge else xp.ones_like(changes)
    group = xp.cumulative_sum(xp.astype(changes, xp.int64), axis=-1, include_initial=True)
    counts = add_in_rows(group, xp.ones_like(ordered[..., 0]), n)
    last = xp.astype(xp.cumulative_sum(counts, axis=-1), xp.int64) - 1
    locations = take_points(ordered, last)

    responses = indicators(responses, classes) if classes else responses
    if present is not None:
        counts = add_in_rows(group, take_in_rows(floats(present), order), n)
        responses = responses * floats(present)[:, None, :]
    columns = xp.reshape(xp.permute_dims(responses, (1, 0, 2)), (-1, sets * n))
    columns = take_in_rows(columns, xp.reshape(flat_index(order, n), (1, -1)))
    sums = add_in_rows(xp.reshape(flat_index(group, n), (1, -1)), columns, sets * n)

    if not standardize:  # one factor for all columns, only to keep squares within range
        common = xp.min(xp.where(scale > 0, scale, xp.inf), axis=-1, keepdims=True)
        scale = xp.where(
            xp.any(predictors != predictors[:, :1, :], axis=1)[:, None, :], common, 0.0
        )
        scale = xp.where(scale == xp.inf, 1.0, scale)
    # Unlike the mean, the middle point is not dragged away from the others by an outlier.
    points = Sites(locations, counts, sums, ordered[:, n // 2 : n // 2 + 1, :], scale)
    return points, _placed(locations, points), order, xp.count_nonzero(counts, axis=1)


@compiled
def _placed(locations: Array, points: Sites) -> Array:
    return (locations - points.origin) * points.scale


@compiled
def _everything(queries: Array, *, width: int) -> tuple[Array, Array]:
    xp = namespace(queries)
    rows = xp.broadcast_to(indices(width, queries), (*queries.shape[:2], width))
    return rows, xp.full_like(queries[..., 0], xp.inf)


@compiled
def _tree_horizon(last: Array, places: Array) -> Array:
    xp = namespace(last)
    rounding = 8 * EPSILON * (xp.sqrt(xp.sum(places**2, axis=-1)) + last)
    return xp.maximum(last - rounding, 0.0) ** 2


@compiled
def _by_all_pairs(
    queries: Array, places: Array, counts: Array, *, width: int
) -> tuple[Array, Array]:
    """Squared distances as one matrix product, less a bound on its rounding."""
    xp = namespace(queries)
    lengths = xp.where(counts > 0, xp.vecdot(places, places), xp.inf)
    partial = (-2 * queries) @ places.mT + lengths[:, None, :]
    rows = smallest_in_rows(xp.reshape(partial, (-1, places.shape[1])), width)
    rows = xp.reshape(rows, (*queries.shape[:2], width))
    own = xp.vecdot(queries, queries)
    last = xp.max(xp.take_along_axis(partial, rows, axis=-1), axis=-1) + own
    rounding = 8 * (queries.shape[-1] + 4) * EPSILON
    return rows, last * (1 - rounding) - rounding * own
