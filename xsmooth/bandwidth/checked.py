"""The default: the plug-in where it holds up, and otherwise AICc where that does.

AICc is the steadier judge, but it assumes equal noise and ample data. It rewards chasing noisy
points in a sparse tail or under heavy weights, and flattens a signal of a dozen points.
Leave-one-out assumes neither, so it can save the plug-in, and overrule AICc's own choice.
"""

import numpy as np

from xsmooth.bandwidth.choice import Choice
from xsmooth.bandwidth.scores import corrected_aic, leave_one_out, residual_score
from xsmooth.bandwidth.search import Search
from xsmooth.smoothers.cells import Cells, condense
from xsmooth.smoothers.local import Local
from xsmooth.smoothers.sample import Sample
from xsmooth.smoothers.status import Status

#: A bandwidth is clearly worse when n times its excess over the best log score is more than this.
_EXCESS_ALLOWED = 6.0
#: However few the points, so is one whose leave-one-out error is this many times the best.
_RATIO_ALLOWED = 1.22


def checked_choice(sample: Sample, fit: Local, plug_in: Choice | None = None) -> Choice:
    cells = condense(sample)
    proposal = plug_in or Choice(sample.per_row(np.nan), sample.per_row(0))
    search = Search(cells.sample, residual_score(cells, fit, corrected_aic))
    search.descend(ratio=2.0)
    (score,), _ = search.scores_at(proposal.value[None, :])
    doubted = ~(sample.size * (score - search.best_score) <= _EXCESS_ALLOWED)
    if not doubted.any():
        return proposal
    search.refine(2.0, doubted)
    rejected = Status.PLUG_IN_REJECTED * (plug_in is not None)
    reason = np.where(proposal.status == 0, rejected, proposal.status)
    chosen = first_acceptable(cells, fit, sample.size, [proposal, search.choice()], doubted)
    replaced = doubted & (chosen.value != proposal.value)
    return Choice(
        np.where(replaced, chosen.value, proposal.value),
        np.where(replaced, reason | chosen.status, 0),
    )


def first_acceptable(
    cells: Cells, fit: Local, n: int, options: list[Choice], active: np.ndarray | bool = True
) -> Choice:
    """The first option that leave-one-out does not find clearly worse than its own choice."""
    search = Search(cells.sample, residual_score(cells, fit, leave_one_out))
    search.descend(2.0, active)
    search.refine(2.0, active)
    scores, _ = search.scores_at(np.where(active, [each.value for each in options], np.nan))
    acceptable = scores <= search.best_score * min(np.exp(_EXCESS_ALLOWED / n), _RATIO_ALLOWED)
    own = search.choice()
    return Choice(
        np.select(acceptable, [each.value for each in options], own.value),
        np.select(acceptable, [each.status for each in options], own.status),
    )
