"""The rules by name, what each can do, and the checked plug-in that is the default."""

from collections.abc import Callable

import numpy as np

from xsmooth.bandwidth.choice import Choice, merge
from xsmooth.bandwidth.double_smoothing import least_risk
from xsmooth.bandwidth.plug_in import plug_in
from xsmooth.bandwidth.scores import corrected_aic, generalised_cv, leave_one_out, residual_score
from xsmooth.bandwidth.search import Search, minimise
from xsmooth.bandwidth.thumb import kernel_constant, rule_of_thumb
from xsmooth.errors import InputError
from xsmooth.numerics.arrays import compiled, floats, namespace, spans, take_in_rows, to_host
from xsmooth.numerics.batches import padded
from xsmooth.smoothers.cells import condense
from xsmooth.smoothers.kernels import GAUSSIAN
from xsmooth.smoothers.local import Local
from xsmooth.smoothers.sample import Sample
from xsmooth.smoothers.status import Status
from xsmooth_backends import Array

RULES = ("auto", "rsw", "cv", "gcv", "aicc", "thumb", "visual")
_CRITERIA = {"cv": leave_one_out, "gcv": generalised_cv, "aicc": corrected_aic}
#: The plug-in is rejected when n times its excess over the best AICc is more than this.
_EXCESS_ALLOWED = 6.0
#: Blocks of rows are searched side by side, with room for this many elements a row.
_SEARCH_WIDTH = 128


def check_rule_suits(rule: str, fit: Local, weighted: bool = False) -> None:
    if fit.derivative and rule in (*_CRITERIA, "visual"):
        raise InputError(
            f"The bandwidth rule {rule!r} scores the curve itself, so it cannot choose for "
            f"derivative={fit.derivative}. Use 'auto' or 'thumb', or give a bandwidth."
        )
    if weighted and rule == "rsw":
        raise InputError(
            "The bandwidth rule 'rsw' has no form for unequal weights. Use 'auto', or another rule."
        )


def choose(sample: Sample, rule: str, fit: Local) -> Choice:
    """A usable bandwidth for every row."""
    if sample.weights is None:
        return _choose(sample, rule, fit)
    # The rules count points by position, so rows are grouped by how many points they have.
    counts, unequal = to_host(_census(sample.weights)).astype(np.int64)
    check_rule_suits(rule, fit, weighted=bool(unequal.any()))
    if unequal.all() and (counts == sample.size).all():
        return _choose(sample, rule, fit)
    kinds = sample.per_row(2 * counts + unequal)
    groups = [padded(np.flatnonzero(kinds == kind), sample.backend) for kind in np.unique(kinds)]

    def choose_group(rows: np.ndarray) -> Choice:
        part = sample.take(rows)
        count, weighted = divmod(int(kinds[rows[0]]), 2)
        x, y, weights = _present(part.x, part.y, part.weights, count=count)
        return _choose(Sample(x, y, weights if weighted else None), rule, fit)

    return merge(sample.rows, groups, [choose_group(rows) for rows in groups])


def _choose(sample: Sample, rule: str, fit: Local) -> Choice:
    if rule == "thumb":
        return rule_of_thumb(sample, fit)
    if rule == "rsw":
        return _plug_in_or_aicc(sample, fit)
    if rule == "visual" or fit.derivative:
        return _in_blocks(sample, lambda part: least_risk(part, fit, visual=rule == "visual"))
    if rule == "auto" and fit.degree <= 1 and sample.weights is None:
        return _in_blocks(sample, lambda part: _checked_plug_in(part, fit))
    return _in_blocks(
        sample, lambda part: _best_score(part, fit, "aicc" if rule == "auto" else rule)
    )


def _best_score(sample: Sample, fit: Local, name: str) -> Choice:
    cells = condense(sample)
    choice = minimise(cells.sample, residual_score(cells, fit, _CRITERIA[name]))
    scale = to_host(sample.scaling.scale)
    scores = choice.scores + 2 * np.log(scale) if name == "aicc" else choice.scores * scale**2
    return choice._replace(scores=scores)


def _plug_in_for(sample: Sample, fit: Local) -> Choice:
    choice = plug_in(sample)
    factor = (
        1.0
        if fit.kernel.gaussian
        else kernel_constant(fit.kernel, 1, 0) / kernel_constant(GAUSSIAN, 1, 0)
    )
    return Choice(choice.value * factor, choice.status.copy())


def _plug_in_or_aicc(sample: Sample, fit: Local) -> Choice:
    choice = _plug_in_for(sample, fit)
    if choice.status.any():
        rows = padded(np.flatnonzero(choice.status), sample.backend)
        fallback = _choose(sample.take(rows), "aicc", Local(kernel=fit.kernel))
        choice.value[rows] = fallback.value
        choice.status[rows] |= fallback.status
    return choice


def _checked_plug_in(sample: Sample, fit: Local) -> Choice:
    """The plug-in, unless it failed or AICc finds it clearly worse than another bandwidth."""
    proposal, cells = _plug_in_for(sample, fit), condense(sample)
    search = Search(cells.sample, residual_score(cells, fit, corrected_aic))
    search.descend(ratio=2.0)
    (score,), _ = search.scores_at(proposal.value[None, :])
    kept = sample.size * (score - search.best_score) <= _EXCESS_ALLOWED
    if kept.all():
        return proposal
    search.refine(2.0, ~kept)
    best = search.choice()
    reason = np.where(proposal.status == 0, Status.PLUG_IN_REJECTED, proposal.status)
    return Choice(
        np.where(kept, proposal.value, best.value), np.where(kept, 0, reason | best.status)
    )


def _in_blocks(sample: Sample, rule: Callable[[Sample], Choice]) -> Choice:
    backend = sample.backend
    blocks = [
        np.arange(span.start, span.stop)
        for span in spans(sample.rows, backend.block_size // max(_SEARCH_WIDTH, sample.size))
    ]
    if len(blocks) == 1:
        return rule(sample)
    blocks = [padded(rows, backend) for rows in blocks]
    return merge(sample.rows, blocks, backend.map(lambda rows: rule(sample.take(rows)), blocks))


@compiled
def _census(weights: Array) -> Array:
    """How many points each row has, and whether their weights differ."""
    xp = namespace(weights)
    present = weights > 0
    return xp.stack(
        [xp.sum(floats(present), axis=1), floats(xp.any(present & (weights < 1), axis=1))]
    )


@compiled
def _present(x: Array, y: Array, weights: Array, *, count: int) -> tuple[Array, Array, Array]:
    kept = namespace(x).argsort(-weights, axis=1, stable=False)[:, :count]
    return take_in_rows(x, kept), take_in_rows(y, kept), take_in_rows(weights, kept)
