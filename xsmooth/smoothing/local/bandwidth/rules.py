"""The rules by name."""

from xsmooth.smoothing.local.bandwidth.auto import Auto
from xsmooth.smoothing.local.bandwidth.plug_in import PlugIn
from xsmooth.smoothing.local.bandwidth.rule import Rule
from xsmooth.smoothing.local.bandwidth.scores import (
    LeastScore,
    corrected_aic,
    generalised_cv,
    leave_one_out_error,
)
from xsmooth.smoothing.local.bandwidth.thumb import Thumb
from xsmooth.smoothing.local.bandwidth.visual import Visual

_RULES = (
    Auto("auto", "the least AICc, unless cross-validation finds a clearly better bandwidth"),
    PlugIn("rsw", "the Ruppert-Sheather-Wand plug-in"),
    LeastScore(
        "cv",
        "the least leave-one-out error",
        "leave-one-out mean squared error",
        leave_one_out_error,
    ),
    LeastScore(
        "gcv",
        "the least generalised cross-validation score",
        "generalised cross-validation score",
        generalised_cv,
    ),
    LeastScore("aicc", "the least AICc", "AICc", corrected_aic),
    Thumb("thumb", "a rule of thumb from one global polynomial"),
    Visual("visual", "the least estimated visual error", "estimated squared visual error"),
)
RULES: dict[str, Rule] = {rule.name: rule for rule in _RULES}
