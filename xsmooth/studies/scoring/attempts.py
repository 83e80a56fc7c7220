"""Running users' code on a batch, so that a replication in which it raises fails alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import to_host_together
from xsmooth.fitting import BadResult
from xsmooth.inputs.numpy_code import hint
from xsmooth.inputs.shapes import Shape
from xsmooth_backends import Array, Backend

_LONGEST_MESSAGE = 300


class Attempt(NamedTuple):
    """What an estimator or a criterion gave for a batch, with NaN in the rows where it raised."""

    #: None if it has no such thing to give.
    values: Array
    #: ``(rows,)``, on the host or the device: the bandwidths, and every `Status` of a row's points.
    bandwidth: Any = None
    status: Any = 0
    #: The first exception, in words; empty if there was none.
    message: str = ""
    #: Whether it raised, for all rows or ``(rows,)`` on the host.
    raised: Any = False


def _in_words(error: Exception, backend: Backend) -> str:
    text = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
    text = "".join(each if each.isprintable() else " " for each in text)
    return text + hint(backend) if isinstance(error, TypeError) else text


def guarded(
    call: Callable[[slice], Attempt], backend: Backend, shape: Shape, *, singly: bool = False
) -> Attempt:
    """``call`` on all rows at once; ``singly``, or if that raises, on each alone."""
    if not singly:
        try:
            return call(slice(0, shape[0]))
        except BadResult:
            raise
        except Exception:
            pass
    found: list[Attempt | None] = []
    message = ""
    for row in range(shape[0]):
        try:
            found.append(call(slice(row, row + 1)))
        except BadResult:
            raise
        except Exception as error:
            found.append(None)
            message = message or _in_words(error, backend)
    answers = [each for each in found if each is not None]
    if answers and all(each.values is None for each in answers):
        return Attempt(None)
    missing = backend.to_device(np.full((1, *shape[1:]), np.nan))
    rows = [each or Attempt(None) for each in found]
    statuses = to_host_together([each.status for each in rows], backend)
    return Attempt(
        backend.xp.concat([missing if each.values is None else each.values for each in rows]),
        np.hstack([np.nan if each.bandwidth is None else each.bandwidth for each in rows]),
        np.hstack(statuses),
        message,
        np.array([each is None for each in found]),
    )
