"""``cross_validate``."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice, located
from xsmooth.execution.arrays import to_host
from xsmooth.fitting import check_predicts_y
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import Dataset, dataset
from xsmooth.method import Method
from xsmooth.models.losses import CLASS_LOSSES, LOSSES, losses
from xsmooth.models.methods import EveryK, Neighbors
from xsmooth.models.scaling import EPSILON
from xsmooth.own_code.calls import FunctionMethod, function_of
from xsmooth.own_code.r.session import r_ends_after
from xsmooth.selection.folds import Units, assign_folds, check_row_labels, fold_sizes
from xsmooth.selection.held_out import Contestant, training_and_held_out
from xsmooth.selection.scores import MethodScore, Scores, std_error_of_folds


def cross_validate(
    X: Any,
    y: Any,
    methods: Mapping[str, Any],
    *,
    folds: Any = 10,
    groups: Any = None,
    repeats: int = 1,
    loss: str = "squared",
    seed: int = 0,
) -> Scores:
    """Estimate each method's error on new data, with the same folds for all.

    Parameters
    ----------
    X : (..., n, p) array or data frame
        The predictors; a 1-D X is one predictor, which smoothers need.
    y : (..., n) array
        The response; class labels under the 0-1 or the balanced loss.
    methods : mapping of str to Method or callable
        Methods, or functions of `(x, y, grid)` as a `Study` takes them, `from_r`'s among them.
        Any scaling, k or bandwidth that a method learns, it learns inside each fold. All fixed k
        share one neighbour search.
    folds : int, "loo" or (n,) array
        How many random folds, leave-one-out, or each row's fold. Leave-one-out is in closed form
        for `Linear`, `Baseline`, a fixed k, and a `LocalPolynomial` with a fixed bandwidth and
        `method="auto"`. Other methods are fitted n times, for n up to 5,000; or up to 500 with
        `k="auto"`, which searches anew each time.
    groups : (n,) array, optional
        Labels, such as subjects. Each group is held out whole, also where k is chosen. Without
        them, rows that repeat more often than chance explains count once.
    repeats : int
        How often to draw the random folds.
    loss : "squared", "absolute", "zero-one" or "balanced"
        The last is the mean over the classes of the share missed.
    seed : int
        For the random folds, and for a function that takes `rng`.

    Returns
    -------
    Scores
        Each method's errors, by name.

    References
    ----------
    Stone, M. (1974). Cross-validatory choice and assessment of statistical predictions.
    *Journal of the Royal Statistical Society, Series B* 36, 111–147.

    Examples
    --------
    >>> import xsmooth as xs
    >>> from xsmooth.datasets import blood_pressure
    >>> methods = {"linear": xs.Linear(), "5-NN": xs.Neighbors(k=5)}
    >>> xs.cross_validate(*blood_pressure(), methods, folds="loo")
    leave-one-out cross-validation, squared loss
               training           CV    std error
    linear      279.781      303.613      202.536
    5-NN        266.347      411.123      221.159
    The rows were taken as independent.
    """
    check_choice("loss", loss, LOSSES)
    if not isinstance(methods, Mapping) or not methods:
        raise InputError(
            f"methods must map names to methods, as {{'linear': Linear()}} does; got {methods!r}."
        )
    check_row_labels(X, y, folds, groups)
    with placed(X, y) as place, r_ends_after():
        units = Units.of(dataset(place, X, y, classify=loss in CLASS_LOSSES), groups)
        methods = {
            name: FunctionMethod(each, units.data.p > 1, seed) if function_of(each) else each
            for name, each in methods.items()
        }
        return score_methods(units, methods, assign_folds(units, folds, repeats, seed, loss), loss)


def score_methods(
    units: Units, methods: Mapping[str, Method], folds: np.ndarray, loss: str
) -> Scores:
    data, sizes = units.data, fold_sizes(folds)
    for name, method in methods.items():
        _check(name, method, data, data.n - int(sizes.max()))
    contestants = _contestants(methods)
    for each in contestants:
        if sizes.shape[1] < data.n or not each.method.traits.closed_form:
            each.check_refits(sizes.shape[1], data.n)
    found = dict(pair for each in contestants for pair in _scores(each, units, loss, folds).items())
    rounding = 64 * EPSILON * np.abs(to_host(data.responses)).max()
    resolution = float(rounding**2 if loss == "squared" else rounding)
    return Scores({name: found[name] for name in methods}, units, folds, loss, resolution)


def _check(name: str, method: Method, data: Dataset, trained_on: int) -> None:
    with located(repr(name)):
        check_predicts_y(method)
    if data.classes and not method.traits.classifies:
        raise InputError(
            f"{name!r} predicts a quantity, which is hardly ever exactly a class, so a loss for "
            "classes does not apply. Use Neighbors or Baseline, or another loss."
        )
    if data.p > 1 and not method.traits.several_predictors:
        raise InputError(f"{name!r} takes one predictor, but X has {data.p}. Give X one column.")
    with located(repr(name)):
        method.check(trained_on, data.p, "the smallest training fold")


def _contestants(methods: Mapping[str, Method]) -> list[Contestant]:
    """All fixed k of one scaling enter together."""
    found: list[Contestant] = []
    by_scaling: dict[bool, dict[str, int]] = {}
    for name, method in methods.items():
        if type(method) is Neighbors and method.k != "auto":
            by_scaling.setdefault(method.standardize, {})[name] = int(method.k)
        else:
            found.append(Contestant(method, {name: 0}))
    for standardize, named in by_scaling.items():
        ks = tuple(sorted(set(named.values())))
        columns = {name: ks.index(k) for name, k in named.items()}
        found.append(Contestant(EveryK(ks, standardize), columns))
    return found


def _scores(
    contestant: Contestant, units: Units, loss: str, folds: np.ndarray
) -> dict[str, MethodScore]:
    data, sizes = units.data, fold_sizes(folds)
    whole = data.sample(loss)
    if units.named:
        whole.groups = np.broadcast_to(units.numbers, data.predictors.shape[:2])
    loss_of = partial(losses, loss=loss, classes=data.classes)
    training, (predictions, beyond_reach) = training_and_held_out(contestant, data, whole, folds)
    training = to_host(loss_of(training, whole.y)).mean(axis=1)
    observed = to_host(data.responses)[:, :, None]
    by_fold = np.argsort(folds, axis=1, kind="stable").ravel()
    by_fold += np.arange(len(folds)).repeat(data.n) * data.n
    scores = {}
    for name, column in contestant.columns.items():
        with np.errstate(over="ignore", invalid="ignore"):
            each = loss_of(predictions[..., column, None], observed)
            each = each.reshape(*observed.shape[:2], -1)[..., by_fold]
            totals = np.add.reduceat(each, np.cumsum(sizes) - sizes.ravel(), axis=-1)
            fold_errors = totals.reshape(*each.shape[:2], *sizes.shape) / sizes
            std_error = std_error_of_folds(fold_errors, sizes, units.grouped)
        scores[name] = MethodScore(
            mean=data.result(each.mean(axis=2)),
            std_error=data.result(std_error),
            training_error=data.result(training[:, column], axes=1),
            beyond_reach=data.result(beyond_reach),
            fold_errors=data.result(fold_errors),
            predictions=data.labelled(predictions[..., column][..., units.places]),
        )
    return scores
