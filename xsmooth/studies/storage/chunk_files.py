"""One file of a folder's chunks, in any format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from xsmooth.atomic import replacing
from xsmooth.errors import InputError
from xsmooth.studies.scoring.chunk import FIT, Entry, Outcome

#: Entries by estimator, the number of its run from 0, and criterion.
Entries: TypeAlias = dict[tuple[str, int, str], Entry]


class OtherChunks(InputError):
    def __str__(self) -> str:
        return (
            "The chunks do not have the estimators, criteria and grid of study.json. "
            "Delete that file, and run the study that made them in its folder."
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            yield arrays
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is damaged. Delete it, and the study will compute it again."
        ) from error


def write(path: Path, about: dict[str, Any], entries: Entries) -> None:
    """The entries' rows are stacked, and ``contents`` says whose they are."""
    listed = [
        [*key, len(e.values), len(e.sums), e.message, e.machine, e.names]
        for key, e in entries.items()
    ]
    with replacing(path) as file:
        np.savez(
            file,
            allow_pickle=False,
            contents=np.bytes_(json.dumps(about | {"entries": listed})),
            values=np.vstack([each.values for each in entries.values()]),
            sums=np.vstack([each.sums for each in entries.values()]),
        )


def read_contents(path: Path) -> dict[str, Any]:
    with _opened(path) as arrays:
        return json.loads(arrays["contents"].item())


def read(path: Path) -> Entries:
    entries = {}
    with _opened(path) as arrays:
        values, sums = arrays["values"], arrays["sums"]
        listed = json.loads(arrays["contents"].item())["entries"]
        for name, run, criterion, rows, sum_rows, *words in listed:
            # Format 2 kept no squares of intervals' lengths.
            own = np.vstack([sums[:2], sums[:1] * np.nan]) if sum_rows == 2 else sums[:sum_rows]
            entries[name, run, criterion] = Entry(values[:rows], own, *words)
            values, sums = values[rows:], sums[sum_rows:]
    return entries


def read_format_1(path: Path, order: dict[str, Any], grid: int) -> Entries:
    """It has every estimator and criterion, in the ``order`` of the record, then the bandwidth."""
    with _opened(path) as arrays:
        names = "scores", "outcomes", "statuses", "sums", "messages"
        scores, outcomes, statuses, sums, messages = (arrays[name] for name in names)
    estimators, criteria = order["estimators"], order["criteria"]
    if (*scores.shape[:2], sums.shape[2]) != (len(estimators), len(criteria) + 1, grid):
        raise OtherChunks
    entries = {}
    for index, name in enumerate(estimators):
        fit = np.stack([scores[index, -1], outcomes[index], statuses[index]])
        # One message served the fit and every criterion.
        message, failed = str(messages[index]), outcomes[index] == Outcome.FAILED
        entries[name, 0, FIT] = Entry(fit, sums[index], message if failed.any() else "")
        for criterion, row in zip(criteria, scores[index], strict=False):
            reason = message if np.any(np.isnan(row) & ~failed) else ""
            entries[name, 0, criterion] = Entry(row[None], sums[index, :0], reason)
    return entries
