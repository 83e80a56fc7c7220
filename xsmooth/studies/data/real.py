"""A real data set, and its folds. They are those of `cross_validate`."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.labels import label_numbers
from xsmooth.inputs.placement import placed
from xsmooth.inputs.predictors import dataset
from xsmooth.selection.folds import Units, assign_folds, check_row_labels
from xsmooth_backends import use_backend

MOST_FOLDS = 5_000


class RealData(NamedTuple):
    #: ``(n,)``, or ``(n, p)`` with several predictors.
    x: np.ndarray
    y: np.ndarray
    #: Numbers that are equal for rows that are held out together.
    groups: np.ndarray | None = None
    #: On how they were read.
    remark: str = ""


class Folded(NamedTuple):
    """Without the rows that are copies."""

    data: RealData
    #: ``(n,)``: each row's fold.
    folds: np.ndarray
    grouped: bool
    #: What was taken as independent, unless it is simply the rows.
    remark: str

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.folds)

    def rows(self, first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Those ``(count, k)`` to train on and to hold out, for consecutive folds of one size."""
        held = self.folds == np.arange(first, first + count)[:, None]
        training, test = (np.nonzero(each)[1].reshape(count, -1) for each in (~held, held))
        return training, test

    def __str__(self) -> str:
        arrays = *(each for each in self.data[:3] if each is not None), self.folds
        digest = hashlib.sha256(b"".join(each.astype("<f8").tobytes() for each in arrays))
        size = f"{len(self.folds):,} rows in {len(self.sizes):,} folds"
        return f"{size}, checksum {digest.hexdigest()[:12]}"


def as_real_data(value: Any) -> RealData:
    if isinstance(value, RealData):
        return value
    if not isinstance(value, tuple | list) or len(value) not in (2, 3):
        raise InputError(f"expected (x, y), or (x, y, groups); got {value!r:.80}.")
    x, y, groups, _ = RealData(*value)
    check_row_labels(x, y, None, groups)
    if getattr(getattr(x, "dtype", None), "kind", "") in ("M", "m"):
        x = np.asarray(x - x.min(), "m8[ns]") / np.timedelta64(1, "D")
    with use_backend("numpy"), placed(x, y) as place:
        data = dataset(place, x, y)
        if data.batch:
            raise InputError(f"expected one data set; got a batch of {data.batch}.")
        x, y = to_host(data.predictors)[0], to_host(data.responses)[0, 0]
    groups = None if groups is None else label_numbers("groups", groups)[1]
    return RealData(x[:, 0] if data.p == 1 else x, y, groups)


def folded(data: RealData, folds: int | str, seed: int) -> Folded:
    with use_backend("numpy"), placed() as place:
        units = Units.of(dataset(place, data.x, data.y), data.groups)
        numbers = assign_folds(units, folds, 1, seed, "squared")[0]
    if numbers.max() >= MOST_FOLDS:
        raise InputError(f"it would have over {MOST_FOLDS:,} folds. 10 are usually enough.")
    x, y = units.data.predictors[0], units.data.responses[0, 0]
    kept = RealData(x[:, 0] if data.x.ndim == 1 else x, y, units.numbers if units.named else None)
    remark = units.assumption if units.count < len(data.y) else ""
    return Folded(kept, numbers, units.grouped, f"{data.remark} {remark}".strip())
