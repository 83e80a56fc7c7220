"""Running users' code on a batch, so that a replication in which it raises fails alone."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import to_host_together
from xsmooth.fitting import BadResult
from xsmooth.inputs.numpy_code import hint
from xsmooth.studies.scoring.chunk import UNSCORED
from xsmooth_backends import Array, Backend

_LONGEST_MESSAGE = 300


class Attempt(NamedTuple):
    """What an estimator or a criterion gave for a batch, with NaN in the rows where it raised."""

    #: None if it has no such thing to give, or raised in every row.
    values: Array
    #: ``(rows,)``, on the host or the device: the bandwidths, and every `Status` of a row's points.
    bandwidth: Any = None
    status: Any = 0
    #: The first exception, in words; empty if there was none.
    message: str = ""
    #: Whether it raised, for all rows or ``(rows,)`` on the host.
    raised: Any = False
    #: Named numbers ``(rows,)`` on the host, any p-value among them; `UNSCORED` if not given.
    extras: Mapping[str, np.ndarray] = {}
    #: Like ``raised``: whether a row, unlike others, had no such thing to give.
    lacking: Any = False


def _in_words(error: Exception, backend: Backend) -> str:
    text = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
    text = "".join(each if each.isprintable() else " " for each in text)
    return text + hint(backend) if isinstance(error, TypeError) else text


def guarded(
    call: Callable[[slice], Attempt], backend: Backend, count: int, singly: bool = False
) -> Attempt:
    """``call`` on all rows at once; ``singly``, or if that raises, on each alone."""
    if not singly:
        try:
            return call(slice(0, count))
        except BadResult:
            raise
        except Exception:
            pass
    found: list[Attempt | None] = []
    message = ""
    for row in range(count):
        try:
            found.append(call(slice(row, row + 1)))
        except BadResult:
            raise
        except Exception as error:
            found.append(None)
            message = message or _in_words(error, backend)
    rows, values = [each or Attempt(None) for each in found], None
    if given := [each.values for each in rows if each.values is not None]:
        missing = backend.to_device(np.full(given[0].shape, np.nan))
        values = backend.xp.concat([missing if e.values is None else e.values for e in rows])
    names = dict.fromkeys(name for each in rows for name in each.extras)
    return Attempt(
        values,
        np.hstack([np.nan if each.bandwidth is None else each.bandwidth for each in rows]),
        np.hstack(to_host_together([each.status for each in rows], backend)),
        message,
        np.array([each is None for each in found]),
        {name: np.hstack([each.extras.get(name, UNSCORED) for each in rows]) for name in names},
        np.array([each is not None and each.values is None for each in found]),
    )
