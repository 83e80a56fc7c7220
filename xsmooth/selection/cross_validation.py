"""``cross_validate``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xsmooth.api.method import Method
from xsmooth.api.placement import placed
from xsmooth.api.predictors import Dataset, dataset
from xsmooth.api.table_methods import TableMethod
from xsmooth.errors import InputError, check_choice
from xsmooth.models.losses import LOSSES, losses
from xsmooth.models.scaling import EPSILON
from xsmooth.numerics.arrays import to_host
from xsmooth.selection.families import families
from xsmooth.selection.family import Family
from xsmooth.selection.folds import assign_folds, check_fold_labels
from xsmooth.selection.held_out import check_refits, held_out
from xsmooth.selection.scores import Score, Scores


def cross_validate(
    X: Any,
    y: Any,
    methods: Mapping[str, Method],
    *,
    folds: Any = 10,
    repeats: int = 1,
    loss: str = "squared",
    seed: int = 0,
) -> Scores:
    """Estimate each method's error on new data, with the same folds for all.

    Args:
        X: ``(..., n, p)``, or 1-D for one predictor, which smoothers need.
        y: ``(..., n)``; class labels under the 0-1 loss.
        methods: By name. Any scaling, k or bandwidth that a method learns, it learns inside each
            fold. All fixed k share one neighbour search.
        folds: How many random folds; ``"loo"`` for leave-one-out; or each row's fold, ``(n,)``.
            Leave-one-out is in closed form for `Linear`, `Baseline`, a fixed k, and a
            `LocalPolynomial` with a fixed bandwidth and ``method="auto"``. Other methods are
            fitted n times, for n up to 5,000; ``k="auto"``, which searches anew each time, 500.
        repeats: How often to draw the random folds.
        loss: ``"squared"``, ``"absolute"`` or ``"zero-one"``.

    >>> import xsmooth as xs
    >>> from xsmooth.datasets import blood_pressure
    >>> methods = {"linear": xs.Linear(), "5-NN": xs.Neighbors(k=5)}
    >>> cross_validate(*blood_pressure(), methods, folds="loo")
    leave-one-out cross-validation, squared loss
               training           CV    std error
    linear      279.781      303.613      202.536
    5-NN        266.347      411.123      221.159
    """
    check_choice("loss", loss, LOSSES)
    if not isinstance(methods, Mapping) or not methods:
        raise InputError(
            f"methods must map names to methods, as {{'linear': Linear()}} does; got {methods!r}."
        )
    check_fold_labels(X, y, folds)
    with placed(X, y) as place:
        data = dataset(place, X, y, classify=loss == "zero-one")
        return score_methods(data, methods, assign_folds(data.n, folds, repeats, seed), loss)


def score_methods(
    data: Dataset, methods: Mapping[str, Method], folds: np.ndarray, loss: str
) -> Scores:
    grouped = families(methods, data.p, loss, data.classes)
    sizes = np.bincount(folds[0])
    for name, method in methods.items():
        if isinstance(method, TableMethod):
            try:
                method.check(data.n - int(sizes.max()), data.p, "the smallest training fold")
            except InputError as error:
                raise InputError(f"{name!r}: {error}") from None
    for family in grouped:
        if not (family.has_closed_form and sizes.size == data.n):
            check_refits(family, sizes.size, data.n)
    found = {name: score for each in grouped for name, score in _scores(each, data, folds).items()}
    rounding = 64 * EPSILON * np.abs(to_host(data.responses)).max()
    resolution = float(rounding**2 if loss == "squared" else rounding)
    return Scores({name: found[name] for name in methods}, folds, loss, resolution)


def _scores(family: Family, data: Dataset, folds: np.ndarray) -> dict[str, Score]:
    fitted = family.predict(data.predictors, data.responses, data.predictors)[0]
    training = to_host(losses(fitted, data.responses, loss=family.loss)).mean(axis=2)
    del fitted
    predictions, beyond_reach = held_out(family, data, folds)
    observed = to_host(data.responses)[:, :, None]
    sizes = np.bincount(folds[0])
    by_fold = np.argsort(folds, axis=1, kind="stable")[None, None]
    scores = {}
    for name, column in family.columns.items():
        with np.errstate(over="ignore", invalid="ignore"):
            each = losses(predictions[..., column, None], observed, loss=family.loss)[..., 0]
            ordered = np.take_along_axis(each, by_fold, axis=-1)
            fold_errors = np.add.reduceat(ordered, np.cumsum(sizes) - sizes, axis=-1) / sizes
            variance = fold_errors.var(axis=-1, ddof=1).mean(axis=-1) / sizes.size
        scores[name] = Score(
            mean=data.result(each.mean(axis=(2, 3))),
            std_error=data.result(np.sqrt(variance)),
            training_error=data.result(training[..., column]),
            beyond_reach=data.result(beyond_reach),
            fold_errors=data.result(fold_errors),
            predictions=data.labelled(predictions[..., column]),
        )
    return scores
