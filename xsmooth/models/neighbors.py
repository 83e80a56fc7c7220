"""k-nearest neighbours in bounded memory: one search serves every k.

Predictors are ``(sets, n, p)`` and responses ``(sets, c, n)``, as for the linear model.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xsmooth.execution.arrays import compiled, constant, to_host
from xsmooth.execution.blocks import join_rows, padded, power_of_two, spans
from xsmooth.models.losses import losses
from xsmooth.models.neighbor_index import Index, take_points
from xsmooth.models.neighbor_means import Means, Queries, nearest_first, neighbor_means
from xsmooth.models.scaling import center_and_scale
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves

#: Choosing k scores at most this many observations, each against all the others.
MOST_SCORED = 5_000
#: With groups, k is chosen by holding out this many folds of them in turn.
GROUP_FOLDS = 10


def candidate_ks(n: int, most: int | None = None) -> list[int]:
    """The k worth trying on n observations: each up to 50, then steps of 10% up to ``most``.

    By default that is 2√n, but from 50 to 320, as the cost of a search grows with k.
    """
    most = min(n - 1, max(50, min(round(2 * n**0.5), 320)) if most is None else most)
    steps = [round(50 * 1.1**step) for step in range(1, 200) if 50 * 1.1**step < most / 1.05]
    return sorted({*range(1, min(most, 50) + 1), *steps, max(most, 1)})


def least_error_k(ks: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """``(...)`` for ``errors (..., ks)``. Of equally good k, the largest has the least variance."""
    good = errors <= errors.min(axis=-1, keepdims=True) * (1 + 1e-9)
    return ks[::-1][np.argmax(good[..., ::-1], axis=-1)]


class _FoldsLieApart(Exception):
    """Too many rows are surrounded by their own fold for one search to serve all folds."""


class Neighborhood:
    """A training set. With ``classes``, its responses are class numbers and neighbours vote."""

    def __init__(
        self,
        predictors: Array,
        responses: Array,
        *,
        standardize: bool = False,
        classes: int = 0,
        loss: str = "squared",
    ) -> None:
        self._predictors, self._responses = predictors, responses
        self._standardize, self._classes, self._loss = standardize, classes, loss
        #: ``(sets, c)``
        self.shape = responses.shape[:2]
        self._index = Index(predictors, responses, standardize, classes)

    def means(self, at: Array, ks: Sequence[int]) -> Means:
        """Predictions at ``at (sets, m, p)`` for increasing ``ks``."""
        return self._search(Queries(at), ks)

    def leave_one_out(self, ks: Sequence[int]) -> Array:
        """Each observation's prediction from the others; NaN where only a new fit can tell."""
        queries = Queries(self._predictors, self._responses.mT)
        if not self._standardize or self._predictors.shape[2] == 1:
            return self._search(queries, ks).values
        stretch, reliable = _stretch_without_each(self._predictors)
        means = self._search(queries._replace(stretch=stretch), ks)
        return namespace(stretch).where(reliable[:, None, :, None], means.values, np.nan)

    def with_and_without_folds(self, ks: Sequence[int], folds: np.ndarray) -> Array | None:
        """Each observation's predictions from all, then from the other ``folds (repeats, n)``.

        One search gives them all, as ``(sets, c, 1 + repeats, n, ks)``. None where it cannot.
        """
        index, predictors = self._index, self._predictors
        repeated = np.mean(to_host(index.points.counts) == 0)
        if (
            self._standardize  # Each fold has its own scales,
            or self._loss == "balanced"  # or its own sizes of the classes.
            or repeated > 0.1  # Merging these saves more.
            or any(map(partial(_varies_in_one_fold, to_host(predictors)), folds))
        ):
            return None
        if repeated:  # Equal points may lie in different folds.
            index = Index(predictors, self._responses, False, self._classes, merge=False)
        try:
            values = self._search(Queries(predictors), ks, index=index, folds=folds).values
        except _FoldsLieApart:
            return None
        return namespace(values).reshape(values, (*self.shape, -1, *values.shape[2:]))

    def best_k(self, most: int | None = None, groups: np.ndarray | None = None) -> np.ndarray:
        """For each response, ``(sets, c)``, the k with the least leave-one-out loss.

        With ``groups (sets, n)``, no row is predicted from its own group.
        """
        n = self._responses.shape[2]
        if n < 3:
            return np.ones(self.shape, dtype=np.int64)
        ks = np.array(candidate_ks(n, most))
        queries, rows = Queries(self._predictors, self._responses.mT), None
        if n > MOST_SCORED:  # evenly along the index's order, which is not the order of the rows
            evenly = np.linspace(0, n - 1, MOST_SCORED).astype(np.int64)
            rows = to_host(self._index.order)[:, evenly]
            queries = _subsample(queries, constant(rows, self._predictors))
        if groups is None or all(len(np.unique(each)) in (1, n) for each in groups):
            values = self._search(queries, ks.tolist()).values
        else:
            folds = np.stack([np.unique(g, return_inverse=True)[1] % GROUP_FOLDS for g in groups])
            ks = ks[ks <= n - max(np.bincount(each).max() for each in folds)]
            own = folds if rows is None else np.take_along_axis(folds, rows, axis=1)
            values = self._from_other_folds(queries.at, own, folds, ks.tolist())
        errors = to_host(_mean_losses(values, queries.own, loss=self._loss, classes=self._classes))
        return least_error_k(ks, errors)

    def _from_other_folds(
        self, at: Array, own: np.ndarray, folds: np.ndarray, ks: Sequence[int]
    ) -> Array:
        """Predictions at ``at``, each without the rows whose ``folds`` equal its ``own``."""
        training = self._predictors, self._responses, self._standardize, self._classes
        parts, places, done = [], np.zeros_like(own), 0
        for fold in np.unique(own):
            held = own == fold
            # The fold's rows come first; others fill up, so that all sets have equally many.
            count = int(held.sum(axis=1).max())
            count = power_of_two(count) if self._index.backend.compiles else count
            rows = np.argsort(~held, axis=1, kind="stable")[:, :count]
            index = Index(*training, constant(folds != fold, at))
            queries = _subsample(Queries(at), constant(rows, at))
            parts.append(self._search(queries, ks, index=index).values)
            places = np.where(held, done + np.cumsum(held, axis=1) - 1, places)
            done += rows.shape[1]
        return _in_place(parts, constant(places, at))

    def predict(self, at: Array, k: np.ndarray, *, shares: bool = False) -> Array:
        """Predictions ``(sets, c, m)`` with each response's own ``k (sets, c)``.

        With ``shares``, each class's share of the vote, as ``(sets, c * classes, m)``.
        """
        k = k.repeat(self._classes, axis=1) if shares else k
        ks, position = np.unique(k, return_inverse=True)
        if self._index.backend.compiles:
            ks = np.pad(ks, (0, power_of_two(ks.size) - ks.size), mode="edge")
        values = self._search(Queries(at), ks.tolist(), shares).values
        return _pick(values, constant(position.reshape(k.shape), values))

    def _search(
        self,
        queries: Queries,
        ks: Sequence[int],
        shares: bool = False,
        index: Index | None = None,
        folds: np.ndarray | None = None,
    ) -> Means:
        """With ``folds``, each response is followed by its means without each query's fold."""
        index, backend = index or self._index, self._index.backend
        sets, m, _ = queries.at.shape
        wanted = backend.to_device(np.array(ks, dtype=np.float64))
        vote = self._loss if self._classes and not shares else None
        # One more than k shows whether the k-th is tied.
        width = ks[-1] + 1 + (queries.own is not None)
        repeats = []
        if folds is not None:
            width, order = _width_among_folds(ks[-1], folds, sets), to_host(index.order)
            repeats = [(backend.to_device(each[order].reshape(1, -1)), each) for each in folds]
        width = power_of_two(width) if backend.compiles else width

        def blocks(rows: np.ndarray, width: int) -> list[np.ndarray]:
            step = power_of_two(4 * backend.block_size / sets / index.cost(width))
            parts = [rows[span] for span in spans(rows.size, step)]
            return [padded(each, backend) for each in parts]

        def solve(rows: np.ndarray, width: int) -> tuple[np.ndarray, Means, np.ndarray]:
            """The rows, their means, and those whose neighbours may run past the candidates."""
            block = _take_queries(queries, backend.to_device(rows))
            candidates, horizon = index.candidates(block.at, width)
            near, tied = nearest_first(index.points, block, candidates)
            tied, classes = bool(to_host(tied)), self._classes
            measured = index.points, block, near, horizon, wanted
            without = partial(neighbor_means, *measured, classes=classes, vote=vote, tied=tied)
            hidden = [(sites, backend.to_device(each[rows])) for sites, each in repeats]
            means, settled = zip(*map(without, [None, *hidden]), strict=True)
            unsettled = np.unique(rows[~np.all([to_host(each) for each in settled], axis=0)])
            if repeats and unsettled.size * width > affordable:
                raise _FoldsLieApart
            return rows, _side_by_side(means) if repeats else means[0], unsettled

        pending, solved = blocks(np.arange(m), width), []
        affordable = pending[0].size * width / 4  # So that each round costs half of the one before.
        while pending:
            found = backend.map(partial(solve, width=width), pending)
            solved += [each[:2] for each in found]
            width *= 2
            pending = blocks(np.concatenate([each[2] for each in found]), width)
        done, parts = zip(*solved, strict=True)
        return join_rows(done, parts, axis=-2)


def _width_among_folds(k: int, folds: np.ndarray, sets: int) -> int:
    """Enough candidates that about 99 in 100 rows find k of them outside their random fold."""
    own = max(np.bincount(each).max() - 1 for each in folds) / folds.shape[1]
    deviations = np.sqrt(2 * np.log(30 * sets * len(folds)))
    return 2 + round((k + deviations * np.sqrt(k * own)) / (1 - own))


def _varies_in_one_fold(predictors: np.ndarray, folds: np.ndarray) -> bool:
    """Whether some column is constant in all other folds, so that their fit would ignore it."""
    starts = np.flatnonzero(np.diff(np.sort(folds), prepend=-1))
    by_fold = predictors[:, np.argsort(folds)]
    least, most = (
        np.sort(end.reduceat(by_fold, starts, axis=1), axis=1) for end in (np.minimum, np.maximum)
    )
    return bool(np.any((least[:, 1] >= most[:, -2]) & (least[:, 0] < most[:, -1])))


@compiled
def _take_queries(queries: Queries, rows: Array) -> Queries:
    xp = namespace(rows)
    return Queries(*(None if each is None else xp.take(each, rows, axis=1) for each in queries))


@compiled
def _side_by_side(parts: Sequence[Means]) -> Means:
    xp = namespace(parts[0].values)
    values = xp.stack([each.values for each in parts], axis=2)
    values = xp.reshape(values, (values.shape[0], -1, *values.shape[3:]))
    return parts[0]._replace(values=values)


@compiled
def _pick(values: Array, position: Array) -> Array:
    xp = namespace(values)
    index = xp.broadcast_to(position[:, :, None, None], (*values.shape[:3], 1))
    return xp.take_along_axis(values, index, axis=-1)[..., 0]


@compiled
def _subsample(queries: Queries, rows: Array) -> Queries:
    return map_leaves(lambda each: take_points(each, rows), queries)


@compiled
def _in_place(parts: list[Array], places: Array) -> Array:
    xp = namespace(places)
    values = xp.concat(parts, axis=2)
    shape = (*values.shape[:2], places.shape[1], values.shape[3])
    return xp.take_along_axis(values, xp.broadcast_to(places[:, None, :, None], shape), axis=2)


@compiled
def _mean_losses(values: Array, own: Array, *, loss: str, classes: int) -> Array:
    return namespace(values).mean(losses(values, own.mT, loss=loss, classes=classes), axis=2)


@compiled
def _stretch_without_each(predictors: Array) -> tuple[Array, Array]:
    """How each column's scale grows without each observation, up to a common factor."""
    xp = namespace(predictors)
    center, scale = center_and_scale(predictors)
    remaining = 1 - ((predictors - center) * scale) ** 2 / (predictors.shape[1] - 1)
    # Where one observation makes nearly all of a column's variance, too few digits remain.
    reliable = xp.all(remaining > 1e-4, axis=-1)
    return xp.where(reliable[..., None], remaining, 1.0) ** -0.5, reliable
