"""Which observations are held out together."""

from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_integer
from xsmooth.inputs.placement import check_aligned, host_array

MOST_REPEATS = 1_000


def assign_folds(n: int, folds: Any, repeats: int, seed: int) -> np.ndarray:
    """Each observation's fold in each repeat, as ``(repeats, n)``, the same on every backend."""
    check_integer("repeats", repeats, 1, MOST_REPEATS)
    check_integer("seed", seed, 0)
    if n < 2:
        raise InputError(f"Cross-validation needs at least 2 rows; got {n}.")
    if isinstance(folds, str):
        if folds != "loo":
            raise InputError(f"folds must be a number, 'loo' or a label per row; got {folds!r}.")
        fixed = np.arange(n)
    elif np.ndim(folds) > 0:
        fixed = _given(n, host_array(folds))
    elif check_integer("folds", folds, 2) > n:
        raise InputError(
            f"folds is {folds:,}, more than the {n:,} rows. The largest that would do is {n:,}."
        )
    elif folds == n:
        fixed = np.arange(n)
    else:
        generator = np.random.default_rng(seed)
        return np.stack([generator.permutation(n) % folds for _ in range(repeats)])
    if repeats > 1:
        raise InputError(f"These folds are not random, so repeats must be 1; got {repeats}.")
    return fixed[None]


def check_fold_labels(X: Any, y: Any, folds: Any) -> None:
    check_aligned(X=X, folds=folds)
    check_aligned(y=y, folds=folds)


def _given(n: int, labels: np.ndarray) -> np.ndarray:
    problem = f"folds must hold one label for each of the {n:,} rows, of one type, none missing"
    try:
        distinct, numbers = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise InputError(f"{problem}.") from error
    if labels.shape != (n,) or np.any(distinct != distinct):
        raise InputError(f"{problem}; got the shape {labels.shape}.")
    if len(distinct) < 2:
        raise InputError("folds must hold at least two different labels.")
    return numbers
