"""Which observations are held out together."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.labels import check_aligned, label_numbers
from xsmooth.inputs.predictors import Dataset
from xsmooth.models.dependence.copies import groups_with_copies_joined, originals

MOST_REPEATS = 1_000


@dataclass(frozen=True, eq=False)
class Units:
    """What is taken as independent: groups of rows, or single rows without their copies."""

    data: Dataset
    #: ``(data.n,)``: each row's unit, numbered from 0.
    numbers: np.ndarray
    #: For each of the caller's rows, the row of ``data`` that stands for it.
    places: np.ndarray
    #: How many of the caller's groups were joined to another, as they share copies with it.
    joined: int = 0
    #: The units are settled, so that a method is told of them and does not look for its own.
    named: bool = False

    @classmethod
    def of(cls, data: Dataset, groups: Any) -> Self:
        every_row = np.arange(data.n)
        numbers = None if groups is None else _given("groups", data.n, groups)
        if numbers is not None and numbers.max() + 1 == data.n:
            return cls(data, every_row, every_row, named=True)
        table = np.column_stack(
            [to_host(data.responses[0, 0, :]), to_host(data.predictors[0, ...])]
        )
        if numbers is not None:
            linked = numbers if data.batch else groups_with_copies_joined(table, numbers)
            return cls(data, linked, every_row, int(numbers.max() - linked.max()), named=True)
        source = originals(table)
        # The data sets of a batch share their folds, so they must share their copies too.
        if np.array_equal(source, every_row) or not all(
            np.array_equal(each[:, source], each)
            for each in map(to_host, (data.predictors, data.responses.mT))
        ):
            return cls(data, every_row, every_row)
        kept, places = np.unique(source, return_inverse=True)
        return cls(data.take(kept), np.arange(len(kept)), places)

    @property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def grouped(self) -> bool:
        return self.count < self.data.n

    @property
    def effective_count(self) -> float:
        """Kish's effective sample size: so many equal units give a mean of the same variance."""
        return float(1 / np.sum((np.bincount(self.numbers) / self.data.n) ** 2))

    def weight_in_balance(self) -> float:
        """What one unit of the rarest class counts for in the balanced error."""
        codes = class_codes(self.data)
        units = np.bincount(np.unique(codes * self.count + self.numbers) // self.count)
        # A class of one row is missed by every method alike.
        return 1 / (len(units) * units[np.bincount(codes) > 1].min(initial=self.count))

    @property
    def noun(self) -> str:
        if self.grouped:
            return "groups"
        return "rows that are not copies" if self.data.n < len(self.places) else "rows"

    @property
    def assumption(self) -> str:
        if self.grouped:
            text = f"The {self.count:,} groups were held out whole, and taken as independent."
            if self.joined:
                text += f" {self.joined:,} more were joined to these, "
                text += "as they hold copies of their rows."
            return text
        if copies := len(self.places) - self.count:
            return (
                f"{copies:,} of {len(self.places):,} rows repeat another more often than chance "
                f"explains, so they were taken for copies, and the other {self.count:,} as "
                "independent."
            )
        return "The rows were taken as independent."


def assign_folds(units: Units, folds: Any, repeats: int, seed: int, loss: str) -> np.ndarray:
    """Each row's fold in each repeat, as ``(repeats, n)``, the same on every backend."""
    check_integer("repeats", repeats, 1, MOST_REPEATS)
    check_integer("seed", seed, 0)
    count = units.count
    if count < 2:
        raise InputError(f"Cross-validation needs at least 2 {units.noun}; got {count}.")
    if isinstance(folds, str):
        if folds != "loo":
            raise InputError(f"folds must be a number, 'loo' or a label per row; got {folds!r}.")
        fixed = units.numbers
    elif np.ndim(folds) > 0:
        fixed = _given_folds(units, folds)
    elif check_integer("folds", folds, 2) > count:
        raise InputError(
            f"folds is {folds:,}, more than the {count:,} {units.noun}. "
            f"The largest that would do is {count:,}."
        )
    elif folds == count:
        fixed = units.numbers
    else:
        generator = np.random.default_rng(seed)
        ranks = np.stack([generator.permutation(count)[units.numbers] for _ in range(repeats)])
        if loss == "balanced" and not (units.grouped or units.data.batch):
            # Stratified, as a fold's error would otherwise follow its number of rare rows.
            ranks = np.argsort(np.argsort(class_codes(units.data) * count + ranks))
        return ranks % folds
    if repeats > 1:
        raise InputError(f"These folds are not random, so repeats must be 1; got {repeats}.")
    return fixed[None]


def class_codes(data: Dataset) -> np.ndarray:
    """``(n,)``: the number of each row's class, in the first data set."""
    return to_host(data.responses[0, 0, :]).astype(np.int64)


def fold_sizes(folds: np.ndarray) -> np.ndarray:
    """``(repeats, folds)``"""
    return np.stack([np.bincount(each) for each in folds])


def check_row_labels(X: Any, y: Any, folds: Any, groups: Any) -> None:
    check_aligned(X=X, y=y if getattr(y, "ndim", 1) == 1 else None, folds=folds, groups=groups)


def _given(name: str, n: int, labels: Any) -> np.ndarray:
    distinct, numbers = label_numbers(name, labels)
    if numbers.shape != (n,):
        raise InputError(
            f"{name} must hold one label for each of the {n:,} rows; got the shape {numbers.shape}."
        )
    if len(distinct) < 2:
        raise InputError(f"{name} must hold at least two different labels.")
    return numbers


def _given_folds(units: Units, labels: Any) -> np.ndarray:
    """A copy follows its original, but a group that the folds divide is a mistake."""
    given = _given("folds", len(units.places), labels)
    first = np.unique(units.numbers[units.places], return_index=True)[1]
    folds = given[first][units.numbers]
    if units.grouped and not np.array_equal(folds, given):
        raise InputError("folds divides a group. Give all rows of a group one fold, or a number.")
    if np.ptp(folds) == 0:
        raise InputError("All folds but one hold only copies of its rows. Give a number of folds.")
    return np.unique(folds, return_inverse=True)[1]
