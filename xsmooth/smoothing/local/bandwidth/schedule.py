"""When a search's candidates are scored. That changes its time, and never its choice."""

import numpy as np

from xsmooth.inputs.point_set import PointSet


def scores_ahead(data: PointSet) -> bool:
    """Whether candidates that may prove needless cost less than waiting for the host again."""
    return data.backend.on_gpu


def descent_turns(data: PointSet, ratio: float, steps: np.ndarray) -> np.ndarray:
    """Where a ladder of bandwidths, each ``ratio`` below the last, is split into calls."""
    # Few rows fill a block by scoring several rungs at once, though some may prove needless.
    work = np.cumsum(data.rows * (data.size + 32 * ratio**steps))
    turns = np.flatnonzero(np.diff(work // (data.backend.block_size / 2))) + 1
    if not scores_ahead(data):
        return turns
    # One turn down to where the variance nearly always ends the descent.
    return turns[ratio**turns > 8 * min(4 * data.size**0.5, data.size / 3)]
