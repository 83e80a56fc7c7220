"""``compare``: does a global or a local model predict this table better?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, located
from xsmooth.execution.arrays import constant, to_host
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import Dataset, dataset
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.models.dependence.clusters import tight_clusters
from xsmooth.models.dependence.nearness import with_levels_tied
from xsmooth.models.dependence.patches import crowded_patches
from xsmooth.models.kernel.method import Kernel
from xsmooth.models.losses import CLASS_LOSSES, LOSSES
from xsmooth.models.methods import Baseline, Linear, Neighbors
from xsmooth.models.neighbors import candidate_ks, least_error_k
from xsmooth.selection.caveats import long_tails, rare_class
from xsmooth.selection.cross_validation import score_methods
from xsmooth.selection.folds import Units, assign_folds, check_row_labels, class_codes, fold_sizes
from xsmooth.selection.scores import Scores
from xsmooth.selection.verdict import Verdict

LINEAR, TUNED, KERNEL, BASELINE = "linear", "k-NN", "kernel", "baseline"
LEAST_UNITS = 5
#: Beside a class five times its size, a class seldom wins a plain vote.
RARE = 0.2
#: Up to this many rows, the luck of the folds matters enough to draw them five times.
REPEATED_UP_TO = 2_000
#: With many predictors, kernel regression sums over all pairs of rows in each fold.
MOST_FOR_KERNEL = 20_000
#: In standard errors: rows that crowd by so much are held out in patches as well.
_CROWDED = 2.5
#: Patches are few, so a true winner may lack proof on them. But it keeps this much of its lead.
_LEAD_KEPT = 0.7


def fixed(k: int) -> str:
    """The name under which a fixed k is scored."""
    return f"{k}-NN"


@dataclass(frozen=True)
class _FixedClass(Baseline):
    """One class, chosen from all rows.

    Chosen inside each fold, it would be too easy to beat: of evenly matched classes, the most
    common in the training rows is the least common in the held-out ones.
    """

    number: float

    def fit(self, sample: Sample) -> Fitted:
        rows = sample.y.shape[0]
        return Fitted(lambda at: constant(np.full((rows, at.shape[1]), self.number), at))


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    scores : Scores
        Those of "linear", "baseline", "k-NN" with k chosen inside each fold, "5-NN" and so on for
        each of `ks`, and on request "kernel".
    verdict : Verdict
        "k-NN" against "linear", or for classes against "baseline". With "kernel", among the three.
    ks : tuple of int
        The fixed k that were scored.
    best_k : int
        The k with the least cross-validated error; that error is therefore optimistic.
    rule_k : int
        √n, rounded.
    room_for_k : bool
        Whether a k above the last of `ks` could have been tried.
    rows : array
        The positions of the rows that were used: all but the copies.
    """

    scores: Scores
    verdict: Verdict
    ks: tuple[int, ...]
    best_k: int
    rule_k: int
    room_for_k: bool
    rows: np.ndarray

    def __repr__(self) -> str:
        return f"Verdict: {self.verdict}\nBest k: {self.best_k}; the √n rule gives {self.rule_k}."


def compare(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    degree: int = 1,
    kernel: bool = False,
    max_k: int | None = None,
    folds: Any = None,
    repeats: int | None = None,
    loss: str = "squared",
    rare: float = RARE,
    seed: int = 0,
) -> Comparison:
    """Test whether linear regression or k-NN predicts one data set better.

    k-NN standardises the predictors and chooses k inside each training fold, and the test allows
    for the overlap of folds. The folds do not depend on the order of the rows.

    Parameters
    ----------
    X : (n, p) array or data frame
        The predictors; a 1-D X is one predictor.
    y : (n,) array
        The response; class labels under the 0-1 or the balanced loss.
    groups : (n,) array, optional
        Labels, such as subjects, whose rows are held out together. Without them, copies of a row
        count once, and a winner must also win on any clusters of rows.
    degree : int
        The highest power of each predictor in the linear model.
    kernel : bool
        Add local linear kernel regression, for up to 20,000 rows. Its bandwidths are chosen inside
        each fold too, and a winner must beat both others.
    max_k : int, optional
        The largest k to try; by default 2√n, but from 50 to 320.
    folds : int, "loo" or (n,) array, optional
        As in `cross_validate`; by default 10.
    repeats : int, optional
        How often to draw the folds; by default five times for up to 2,000 rows, and else once.
    loss : "squared", "absolute", "zero-one" or "balanced"
        Under the last two, k-NN is set against the most common class.
    rare : float
        The 0-1 loss cannot see a class with under `rare` times the rows of the most common, so
        then `"balanced"` takes its place. 0 prevents that.
    seed : int
        For the random folds.

    Returns
    -------
    Comparison
        The verdict, every method's scores and the best k.

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error.
    *Machine Learning* 52, 239–281.

    Examples
    --------
    >>> import numpy as np
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 6, 100)
    >>> xs.compare(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 100)).verdict.winner
    'k-NN'
    """
    check_choice("loss", loss, LOSSES)
    if rare != 0:
        check_between("rare", rare, 0, 1)
    check_row_labels(X, y, folds, groups)
    with placed(X, y) as place:
        data = dataset(place, X, y, classify=loss in CLASS_LOSSES)
        if data.batch:
            raise InputError(f"compare takes one data set; got a batch of shape {data.batch}.")
        _check_response(data)
        if kernel:
            _check_kernel(data)
        units = Units.of(data, groups)
        notes = rare_class(units.data, rare) if loss == "zero-one" else []
        contest = partial(
            _contest, degree=degree, kernel=kernel, loss="balanced" if notes else loss, seed=seed
        )
        result = contest(units, max_k, folds, repeats)
        verdict = replace(result.verdict, notes=(*notes, units.assumption))
        if verdict.winner and groups is None and not np.ndim(folds):
            verdict = _tried_on_clusters(verdict, result.scores, units, contest)
        notes = [*verdict.notes, *long_tails(units.data)]
    return replace(result, verdict=replace(verdict, notes=tuple(notes)))


def _tried_on_clusters(
    verdict: Verdict, scores: Scores, units: Units, contest: Callable[..., Comparison]
) -> Verdict:
    """The ``verdict``, without its winner if that may owe its lead to unnamed subjects."""
    x, winner = with_levels_tied(to_host(units.data.predictors)[0]), str(verdict.winner)
    clusters = tight = tight_clusters(x)
    if tight is None and winner in (TUNED, KERNEL):
        clusters = crowded_patches(x, to_host(units.data.responses)[0, 0], evidence=_CROWDED)
    if clusters is None:
        return verdict
    with located("With clusters of rows held out whole"):
        second = contest(replace(units, numbers=clusters), None, None, None)
    agree = second.verdict.winner == winner
    if tight is None and (
        agree or _lead(second.scores, winner) > _LEAD_KEPT * _lead(scores, winner)
    ):
        return verdict
    notes = (
        *verdict.notes,
        _about_clusters(clusters.max() + 1, tight=tight is not None, agree=agree),
    )
    return replace(
        verdict, winner=winner if agree else None, by_clusters=second.verdict, notes=notes
    )


def _lead(scores: Scores, name: str) -> float:
    """How far a method's error lies below that of the model which neighbours cannot help."""
    return float(scores[LINEAR if LINEAR in scores else BASELINE].mean - scores[name].mean)


def _contest(
    units: Units,
    max_k: int | None,
    folds: Any,
    repeats: int | None,
    *,
    degree: int,
    kernel: bool,
    loss: str,
    seed: int,
) -> Comparison:
    data, n, count = units.data, units.data.n, units.count
    if count < LEAST_UNITS:
        raise InputError(f"A comparison needs at least {LEAST_UNITS} {units.noun}; got {count}.")
    if 2 * (largest := int(np.bincount(units.numbers).max())) > n:
        raise InputError(
            f"One group has {largest:,} of the {n:,} rows, so the rest could not stand in for it "
            "when it is held out. Compare within that group, or without it."
        )
    units = replace(units, numbers=_ranks(units), named=True)
    folds = min(10, count) if folds is None else folds
    if repeats is None:
        repeats = 5 if isinstance(folds, int) and folds < count and n <= REPEATED_UP_TO else 1
    assigned = assign_folds(units, folds, repeats, seed, loss)
    trained_on = n - int(fold_sizes(assigned).max())

    tuned = Neighbors("auto", standardize=True, max_k=max_k)
    tuned.check(trained_on, data.p, "the smallest training fold")
    ks = candidate_ks(n, max_k)
    largest, rule_k = min(ks[-1], trained_on), round(n**0.5)
    ks = sorted(k for k in {*ks, rule_k} if k <= largest)
    methods: dict[str, Method] = {} if data.classes else {LINEAR: Linear(degree)}
    methods[TUNED] = replace(tuned, max_k=ks[-1])
    rivals = [BASELINE if data.classes else LINEAR, TUNED]
    if kernel:
        methods[KERNEL] = Kernel()
        rivals.append(KERNEL)
    methods[BASELINE] = _baseline(data)
    methods |= {fixed(k): Neighbors(k, standardize=True) for k in ks}
    scores = score_methods(units, methods, assigned, loss)
    errors = np.array([to_host(scores[fixed(k)].mean) for k in ks])
    best_k = int(least_error_k(np.array(ks), errors))
    verdict = scores.verdict(*rivals)
    rows = np.unique(units.places, return_index=True)[1]
    return Comparison(scores, verdict, tuple(ks), best_k, rule_k, ks[-1] < trained_on, rows)


def _about_clusters(count: int, *, tight: bool, agree: bool) -> str:
    found = (
        f"But they lie in {count:,} tight clusters, as repeated measures do."
        if tight
        else "But they crowd together and near neighbours share their errors, as repeated measures "
        f"do. So {count:,} clusters of neighbours were held out as well."
    )
    if agree:
        return f"{found} With those held out whole, the winner is the same."
    return (
        f"{found} If there are subjects, name them with groups= or --group. If new rows will fall "
        "in the same clusters, the result for single rows stands."
    )


def _check_kernel(data: Dataset) -> None:
    if data.classes:
        raise InputError(
            "kernel and classes cannot be combined, since kernel regression predicts a quantity. "
            "Leave it out, or regress on 0 and 1."
        )
    if data.n > MOST_FOR_KERNEL:
        raise InputError(
            f"With kernel regression, compare takes up to {MOST_FOR_KERNEL:,} rows; got "
            f"{data.n:,}. Give it a sample."
        )


def _check_response(data: Dataset) -> None:
    responses = to_host(data.responses)
    if responses.min() == responses.max():
        raise InputError(
            "The response has the same value in every row: nothing is left to predict."
        )
    if not 1e-70 < np.ptp(responses) < 1e70:
        raise InputError(
            f"The response spans {np.ptp(responses):.3g}, too extreme for the variance of squared "
            "errors. Express it in other units."
        )


def _baseline(data: Dataset) -> Baseline:
    if not data.classes:
        return Baseline()
    return _FixedClass(float(np.bincount(class_codes(data)).argmax()))


def _ranks(units: Units) -> np.ndarray:
    """The units numbered as they appear once rows are sorted by response, then by predictors."""
    data = units.data
    by_name = np.argsort([str(name).casefold() for name in data.columns or range(data.p)])
    keys = [*to_host(data.predictors)[0].T[by_name[::-1]], to_host(data.responses)[0, 0]]
    first = np.unique(units.numbers[np.lexsort([units.numbers, *keys])], return_index=True)[1]
    return np.argsort(np.argsort(first))[units.numbers]
