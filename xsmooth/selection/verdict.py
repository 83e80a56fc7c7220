"""Whether one method really predicts better than another."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Verdict:
    """A paired test of two methods' errors on the same folds."""

    first: str
    second: str
    #: The better one's name; None when it is too close to call.
    winner: str | None
    #: The first's cross-validated error less the second's.
    difference: float
    #: Its confidence interval at ``level``.
    interval: tuple[float, float]
    level: float
    p_value: float

    def __str__(self) -> str:
        ahead, behind = (self.first, self.second)[:: 1 if self.difference <= 0 else -1]
        low, high = sorted(each * (-1 if self.difference <= 0 else 1) for each in self.interval)
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        evidence = (
            f"by {abs(self.difference):.3g} ({self.level * 100:g}% interval {low + 0:.3g} to "
            f"{high + 0:.3g}, {p})"
        )
        if self.winner is not None:
            return f"{ahead} predicts better than {behind}: its error is lower {evidence}."
        if self.difference == 0:
            return f"too close to call: {ahead} and {behind} have the same error."
        return f"too close to call: {ahead} is ahead of {behind} {evidence}, which may be chance."


def corrected_test(
    names: tuple[str, str],
    difference: float,
    by_fold: np.ndarray,
    level: float,
    resolution: float,
) -> Verdict:
    """Nadeau and Bengio's corrected t-test of the differences ``by_fold (repeats, folds)``.

    Training sets overlap, so the mean of J differences has the variance s²(1/J + held out /
    trained on), not s²/J. A difference within ``resolution`` is rounding.
    """
    from scipy.special import stdtr, stdtrit

    freedom = by_fold.size - 1
    std_error = float(by_fold.std(ddof=1) * (1 / by_fold.size + 1 / (by_fold.shape[1] - 1)) ** 0.5)
    if abs(difference) <= resolution:
        difference, p_value = 0.0, 1.0
    else:
        p_value = float(2 * stdtr(freedom, -abs(difference) / std_error)) if std_error else 0.0
    margin = float(stdtrit(freedom, (1 + level) / 2)) * std_error
    winner = names[difference > 0] if p_value < 1 - level else None
    interval = (difference - margin, difference + margin)
    return Verdict(*names, winner, difference, interval, level, p_value)
