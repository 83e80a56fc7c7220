"""``compare``: does a global or a local model predict this table better?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice
from xsmooth.execution.arrays import constant, to_host
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import Dataset, dataset
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.models.losses import LOSSES
from xsmooth.models.methods import Baseline, Linear, Neighbors
from xsmooth.models.neighbors import candidate_ks
from xsmooth.selection.cross_validation import score_methods
from xsmooth.selection.folds import assign_folds, check_fold_labels
from xsmooth.selection.scores import Scores
from xsmooth.selection.verdict import Verdict

LINEAR, TUNED, BASELINE = "linear", "k-NN", "baseline"
LEAST_ROWS = 5
#: Up to this many rows, the luck of the folds matters enough to draw them five times.
REPEATED_UP_TO = 2_000


def fixed(k: int) -> str:
    """The name under which a fixed k is scored."""
    return f"{k}-NN"


@dataclass(frozen=True)
class _Always(Baseline):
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
    """``scores`` holds "linear", "baseline", "k-NN" with k chosen inside each fold, and "5-NN"
    and so on for each of ``ks``. The ``verdict`` sets "k-NN" against "linear", or for classes
    against "baseline"."""

    scores: Scores
    verdict: Verdict
    ks: tuple[int, ...]
    #: The k with the least cross-validated error; that error is therefore optimistic.
    best_k: int
    #: √n, rounded.
    rule_k: int

    def __repr__(self) -> str:
        return f"Verdict: {self.verdict}\nBest k: {self.best_k}; the √n rule gives {self.rule_k}."


def compare(
    X: Any,
    y: Any,
    *,
    degree: int = 1,
    max_k: int | None = None,
    folds: int | str | None = None,
    repeats: int | None = None,
    loss: str = "squared",
    seed: int = 0,
) -> Comparison:
    """Set linear regression against k-NN on one data set, ``X (n, p)`` and ``y (n,)``.

    k-NN standardises the predictors and chooses k inside each training fold, and the test allows
    for the overlap of folds. By default there are 10, drawn five times for up to 2,000 rows; they
    do not depend on the order of the rows. With ``loss="zero-one"``, y holds classes, and k-NN is
    set against the most common class.

    >>> x = np.linspace(0, 6, 100)
    >>> compare(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 100)).verdict.winner
    'k-NN'
    """
    check_choice("loss", loss, LOSSES)
    check_fold_labels(X, y, folds)
    with placed(X, y) as place:
        data = dataset(place, X, y, classify=loss == "zero-one")
        _check(data)
        n = data.n
        folds = min(10, n) if folds is None else folds
        if repeats is None:
            repeats = 5 if isinstance(folds, int) and folds < n <= REPEATED_UP_TO else 1
        assigned = assign_folds(n, folds, repeats, seed)
        assigned = assigned if np.ndim(folds) else assigned[:, _ranks(data)]
        trained_on = n - int(np.bincount(assigned[0]).max())

        tuned = Neighbors("auto", standardize=True, max_k=max_k)
        tuned.check(trained_on, data.p, "the smallest training fold")
        ks = candidate_ks(n, max_k)
        largest, rule_k = min(ks[-1], trained_on), round(n**0.5)
        ks = sorted(k for k in {*ks, rule_k} if k <= largest)
        methods: dict[str, Method] = {} if data.classes else {LINEAR: Linear(degree)}
        methods |= {TUNED: replace(tuned, max_k=ks[-1]), BASELINE: _baseline(data)}
        methods |= {fixed(k): Neighbors(k, standardize=True) for k in ks}
        scores = score_methods(data, methods, assigned, loss)
    errors = np.array([to_host(scores[fixed(k)].mean) for k in ks])
    best_k = ks[np.flatnonzero(errors <= errors.min() * (1 + 1e-9))[-1]]
    verdict = scores.verdict(BASELINE if data.classes else LINEAR, TUNED)
    return Comparison(scores, verdict, tuple(ks), best_k, rule_k)


def _check(data: Dataset) -> None:
    if data.batch:
        raise InputError(f"compare takes one data set; got a batch of shape {data.batch}.")
    if data.n < LEAST_ROWS:
        raise InputError(f"A comparison needs at least {LEAST_ROWS} complete rows; got {data.n}.")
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
    return _Always(float(np.bincount(to_host(data.responses).ravel().astype(np.int64)).argmax()))


def _ranks(data: Dataset) -> np.ndarray:
    """Each row's place once sorted by response, and then by predictors in order of name."""
    order = np.argsort([str(name).casefold() for name in data.columns or range(data.p)])
    keys = [*to_host(data.predictors)[0].T[order[::-1]], to_host(data.responses)[0, 0]]
    return np.argsort(np.lexsort(keys))
