"""The result of cross-validation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, suggestion
from xsmooth.execution.arrays import to_host
from xsmooth.models.losses import CLASS_LOSSES
from xsmooth.selection.folds import Units, fold_sizes
from xsmooth.selection.verdict import Verdict, combine_pairs, corrected_test
from xsmooth_backends import Array


@dataclass(frozen=True, eq=False)
class MethodScore:
    """One method's errors in cross-validation. Each starts with the batch axes of the data.

    Attributes
    ----------
    mean : (...) array
        The mean loss over all held-out predictions.
    std_error : (...) array
        The standard deviation of the K fold errors over √K. Repeats steady it but do not shrink it.
    training_error : (...) array
        The mean loss of the fit to all rows, on those rows.
    beyond_reach : (...) array
        How many held-out points, over all repeats, took a smoother's value at the nearest end.
    fold_errors : (..., repeats, folds) array
        The mean loss in each fold.
    predictions : (..., repeats, n) array
        Each row's prediction while it was held out.
    """

    mean: Array
    std_error: Array
    training_error: Array
    beyond_reach: Array
    fold_errors: Array = field(repr=False)
    predictions: Array = field(repr=False)


def linearized(fold_errors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Errors ``(..., repeats, folds)`` of folds of unequal ``sizes``, as those of equal ones.

    The mean over rows is a ratio of sums over folds, and this is its linear approximation.
    """
    shares = sizes / sizes.mean()
    mean = (shares * fold_errors).mean(axis=(-2, -1), keepdims=True)
    return mean + shares * (fold_errors - mean)


def std_error_of_folds(fold_errors: np.ndarray, sizes: np.ndarray, grouped: bool) -> np.ndarray:
    """That of the mean of errors ``(..., repeats, folds)``. Only groups make ``sizes`` matter."""
    comparable = linearized(fold_errors, sizes) if grouped else fold_errors
    return np.sqrt(comparable.var(axis=-1, ddof=1).mean(axis=-1) / sizes.shape[1])


class Scores(Mapping[str, MethodScore]):
    """The result of cross-validation: a mapping from each method's name to its `MethodScore`.

    Attributes
    ----------
    loss : str
        The name of the loss.
    folds : (repeats, n) array
        Each row's fold.
    scheme : str
        The folds in words.
    assumption : str
        What was taken as independent.
    """

    def __init__(
        self,
        scores: dict[str, MethodScore],
        units: Units,
        folds: np.ndarray,
        loss: str,
        resolution: float,
    ) -> None:
        self._scores, self.loss, self._resolution = scores, loss, resolution
        self.folds, self.assumption = folds[:, units.places], units.assumption
        self._sizes = fold_sizes(folds)
        self._effective_groups = units.effective_count if units.grouped else None
        # By the rule of three, no sample rules out a difference of three of its members.
        self._least_std_error = 1.5 * units.weight_in_balance() if loss == "balanced" else 0.0
        repeats, count = self._sizes.shape
        kind = "leave-one-out" if count == units.count else f"{count}-fold"
        self.scheme = f"{kind} cross-validation"
        if units.grouped:
            self.scheme += " of groups"
        if repeats > 1:
            self.scheme += f", repeated {repeats} times"

    def __getitem__(self, name: str) -> MethodScore:
        return self._scores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def verdict(self, first: str, second: str, *more: str, level: float = 0.95) -> Verdict:
        """Test whether one of the methods predicts better than the rest, for a single data set.

        Name them before seeing their scores. The best of many k looks better than it is;
        `Neighbors(k="auto")` chooses within each fold, and does not.

        Parameters
        ----------
        first, second : str
            The names of two methods.
        *more : str
            Further names. The tests then allow for the number of pairs, by Bonferroni's rule.
        level : float
            The confidence level.

        Returns
        -------
        Verdict
            The winner, if there is one, and the evidence.
        """
        check_between("level", level, 0, 1)
        names = first, second, *more
        for name in names:
            if name not in self:
                hint = suggestion(name, list(map(str, self)))
                raise InputError(f"No method is called {name!r}.{hint}")
        if not more:
            return self._paired(first, second, level, 1)
        if len(set(names)) < len(names):
            raise InputError(f"Name each method once; got {', '.join(map(repr, names))}.")
        pairs = [self._paired(*pair, level, comb(len(names), 2)) for pair in combinations(names, 2)]
        return combine_pairs(min(names, key=lambda name: float(self[name].mean)), pairs)

    def _paired(self, first: str, second: str, level: float, tests: int) -> Verdict:
        one, other = self[first], self[second]
        if one.mean.ndim:
            raise InputError(
                f"A verdict is for one data set; got a batch of {tuple(one.mean.shape)}."
            )
        by_fold = np.stack([to_host(one.fold_errors), to_host(other.fold_errors)])
        if not np.isfinite(by_fold).all():
            raise InputError(f"{first!r} or {second!r} has an error that is not finite.")
        means, dof = np.stack([to_host(one.mean), to_host(other.mean)]), self._sizes.size - 1.0
        if self._effective_groups:
            by_fold = linearized(by_fold, self._sizes)
            dof = min(dof, max(self._effective_groups - 1, 0.1))
        least_std_error = 0.0
        if self.loss == "balanced":
            # Two rare rows that are neighbours are each other's hit, which doubles the variance.
            doubled = 2 * np.var(by_fold[0] - by_fold[1], ddof=1) / by_fold.shape[2]
            least_std_error = max(self._least_std_error, float(doubled**0.5))
        return corrected_test(
            (first, second),
            means,
            by_fold,
            dof,
            level,
            self._resolution,
            counts=self.loss in CLASS_LOSSES,
            least_std_error=least_std_error,
            tests=tests,
        )

    def to_pandas(self) -> Any:
        """A data frame with a row for each method, and for each data set of a batch."""
        import pandas as pd

        fields = ("training_error", "mean", "std_error", "beyond_reach")
        frames = {
            name: pd.DataFrame({each: to_host(getattr(score, each)).ravel() for each in fields})
            for name, score in self.items()
        }
        frame = pd.concat(frames, names=["method", "data_set"])
        return frame if len(frame) > len(self) else frame.droplevel("data_set")

    def __repr__(self) -> str:
        batch = tuple(next(iter(self.values())).mean.shape)
        width = max(len(str(name)) for name in self)
        title = f"{self.scheme}, {self.loss} loss"
        if batch:
            title += f", averaged over a batch of {batch}"
        lines = [title, f"{'':{width}} {'training':>12} {'CV':>12} {'std error':>12}"]
        for name, score in self.items():
            figures = (score.training_error, score.mean, score.std_error)
            cells = " ".join(f"{to_host(each).mean():12.6g}" for each in figures)
            lines.append(f"{name!s:{width}} {cells}")
            if beyond := int(to_host(score.beyond_reach).sum()):
                lines[-1] += f"  ({beyond:,} beyond its reach took the nearest end)"
        return "\n".join([*lines, self.assumption])
