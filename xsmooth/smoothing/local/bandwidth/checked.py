"""A plug-in bandwidth where it holds up, and otherwise AICc where that does.

AICc is the steadier judge, but it assumes equal noise and ample data. It rewards chasing noisy
points in a sparse tail or under heavy weights, and flattens a signal of a dozen points.
Leave-one-out assumes neither, so it can save the plug-in, and overrule AICc's own choice.
"""

import numpy as np

from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.condensing import condense
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths
from xsmooth.smoothing.local.bandwidth.scores import (
    corrected_aic,
    leave_one_out_error,
    summaries_of,
)
from xsmooth.smoothing.local.bandwidth.search import Search
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.status import Status

#: A bandwidth is clearly worse when n times its excess over the best log score is more than this.
_EXCESS_ALLOWED = 6.0
#: However few the points, so is one whose leave-one-out error is this many times the best.
_RATIO_ALLOWED = 1.22


def checked_choice(
    data: PointSet, model: LocalModel, plug_in: Bandwidths | None = None
) -> Bandwidths:
    cells = condense(data)
    proposal = plug_in or Bandwidths(data.per_row(np.nan), data.per_row(0))
    summaries = summaries_of(cells, model)
    summaries.expect(proposal.value[None, :])
    search = Search(cells.data, summaries.scorer(corrected_aic))
    search.descend(ratio=2.0)
    (score,), _ = search.scores_at(proposal.value[None, :])
    suspect = ~(data.size * (score - search.best_score) <= _EXCESS_ALLOWED)
    if not suspect.any():
        return proposal
    summaries = summaries.with_left_out()
    judge = Search(cells.data, summaries.scorer(leave_one_out_error))
    judge.descend(2.0, suspect)
    summaries.expect(judge.refinements(2.0, suspect))
    for each in search, judge:
        each.refine(2.0, suspect)
    rejected = Status.PLUG_IN_REJECTED * (plug_in is not None)
    reason = np.where(proposal.status == 0, rejected, proposal.status)
    chosen = _first_acceptable(judge, data.size, [proposal, search.choice()], suspect)
    replaced = suspect & (chosen.value != proposal.value)
    return Bandwidths(
        np.where(replaced, chosen.value, proposal.value),
        np.where(replaced, reason | chosen.status, 0),
    )


def _first_acceptable(
    search: Search, n: int, options: list[Bandwidths], active: np.ndarray
) -> Bandwidths:
    """The first option that leave-one-out does not find clearly worse than its own choice."""
    scores, _ = search.scores_at(np.where(active, [each.value for each in options], np.nan))
    acceptable = scores <= search.best_score * min(np.exp(_EXCESS_ALLOWED / n), _RATIO_ALLOWED)
    own = search.choice()
    return Bandwidths(
        np.select(acceptable, [each.value for each in options], own.value),
        np.select(acceptable, [each.status for each in options], own.status),
    )
