"""The rules by name, and what each can do."""

from collections.abc import Callable

import numpy as np

from xsmooth.bandwidth.checked import checked_choice
from xsmooth.bandwidth.choice import Choice, merge
from xsmooth.bandwidth.double_smoothing import least_risk
from xsmooth.bandwidth.plug_in import plug_in
from xsmooth.bandwidth.scores import corrected_aic, generalised_cv, leave_one_out, residual_score
from xsmooth.bandwidth.search import minimise
from xsmooth.bandwidth.thumb import kernel_constant, rule_of_thumb
from xsmooth.errors import InputError
from xsmooth.numerics.arrays import compiled, floats, namespace, spans, take_in_rows, to_host
from xsmooth.numerics.batches import padded
from xsmooth.smoothers.cells import FEW_POINTS, condense
from xsmooth.smoothers.kernels import GAUSSIAN
from xsmooth.smoothers.local import Local
from xsmooth.smoothers.sample import Sample
from xsmooth_backends import Array

RULES = ("auto", "rsw", "cv", "gcv", "aicc", "thumb", "visual")
_CRITERIA = {"cv": leave_one_out, "gcv": generalised_cv, "aicc": corrected_aic}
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
        return _plug_in_or_fallback(sample, fit)
    if rule == "visual" or fit.derivative:
        return _in_blocks(sample, lambda part: least_risk(part, fit, visual=rule == "visual"))
    if rule != "auto":
        return _in_blocks(sample, lambda part: _best_score(part, fit, rule))
    if fit.degree > 1 or sample.weights is not None:
        return _in_blocks(sample, lambda part: checked_choice(part, fit))
    return _in_blocks(sample, lambda part: checked_choice(part, fit, _plug_in_for(part, fit)))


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


def _plug_in_or_fallback(sample: Sample, fit: Local) -> Choice:
    choice = _plug_in_for(sample, fit)
    if choice.status.any():
        rows = padded(np.flatnonzero(choice.status), sample.backend)
        fallback = _in_blocks(
            sample.take(rows), lambda part: checked_choice(part, Local(kernel=fit.kernel))
        )
        choice.value[rows] = fallback.value
        choice.status[rows] |= fallback.status
    return choice


def _in_blocks(sample: Sample, rule: Callable[[Sample], Choice]) -> Choice:
    backend = sample.backend
    # How finely a large sample is condensed must depend on that sample alone.
    step = backend.block_size // max(_SEARCH_WIDTH, sample.size) if sample.size <= FEW_POINTS else 1
    blocks = [np.arange(span.start, span.stop) for span in spans(sample.rows, step)]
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
