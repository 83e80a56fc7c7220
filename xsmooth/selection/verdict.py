"""Whether one method really predicts better than another."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Verdict:
    """A paired test of two methods' errors on the same folds. Print it to get it in words.

    Attributes
    ----------
    first, second : str
        The two methods. Among more, they are the one of least error and its closest rival.
    winner : str or None
        The better one; None when it is too close to call.
    difference : float
        The first's cross-validated error less the second's.
    ratio : float or None
        The first's error over the second's, if the evidence is on that scale.
    interval : tuple of float
        The confidence interval of the `ratio`, or without one of the `difference`.
    level : float
        The interval's confidence level.
    p_value : float
        Two-sided, for equal errors.
    by_clusters : Verdict or None
        The same test with clusters of rows held out whole, where `compare` found tight ones, or
        looser ones that undo the lead. Unless it names the same winner, there is none.
    notes : tuple of str
        What `compare` assumed, and where its verdict holds.
    others : tuple of Verdict
        Among more methods, the tests of the other pairs. A winner has beaten every rival.

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error.
    *Machine Learning* 52, 239–281.
    """

    first: str
    second: str
    winner: str | None
    difference: float
    ratio: float | None
    interval: tuple[float, float]
    level: float
    p_value: float
    by_clusters: "Verdict | None" = None
    notes: tuple[str, ...] = ()
    others: tuple["Verdict", ...] = ()

    def __str__(self) -> str:
        finding = self._finding()
        for other in self.others:
            finding += f"\n{other.first} against {other.second}: {other._finding()}"
        if self.others:
            finding += f"\nThese intervals and p-values allow for {len(self.others) + 1} tests."
        if self.by_clusters is not None and self.winner is None:
            finding = (
                f"no winner, as it depends on what is held out.\nWith single rows, {finding}\n"
                f"With whole clusters, {self.by_clusters}"
            )
        return "\n".join([finding, *self.notes])

    def _finding(self) -> str:
        ahead, behind = self.second, self.first
        lead, low, high = map(self._lead, (self.ratio or self.difference, *self.interval))
        if self.difference <= 0:
            ahead, behind, low, high = behind, ahead, high, low
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        evidence = f"by {lead} ({self.level * 100:g}% interval {low} to {high}, {p})"
        if self.p_value < 1 - self.level:
            return f"{ahead} predicts better than {behind}: its error is lower {evidence}."
        if self.difference == 0:
            return f"too close to call: {ahead} and {behind} have the same error."
        return f"too close to call: {ahead} is ahead of {behind} {evidence}, which may be chance."

    def _lead(self, value: float) -> str:
        """A ratio or difference, as how far the better error lies below the other."""
        sign = -1 if self.difference <= 0 else 1
        if self.ratio is None:
            return f"{sign * value + 0:.3g}"
        return f"{100 * (1 - value**-sign):.3g}%"


def combine_pairs(best: str, pairs: list[Verdict]) -> Verdict:
    """One verdict from the tests of all pairs; ``best`` has the least error."""
    own = [each for each in pairs if best in (each.first, each.second)]
    closest = max(own, key=lambda each: (each.p_value, -abs(each.difference)))
    rest = sorted((each for each in pairs if each is not closest), key=lambda each: each not in own)
    return replace(closest, others=tuple(rest))


def corrected_test(
    names: tuple[str, str],
    means: np.ndarray,
    by_fold: np.ndarray,
    dof: float,
    level: float,
    resolution: float,
    *,
    counts: bool,
    least_std_error: float,
    tests: int = 1,
) -> Verdict:
    """Nadeau and Bengio's corrected t-test of ``means (2,)``, from ``by_fold (2, repeats, folds)``.

    Training sets overlap, so the mean of J differences has the variance s²(1/J + held out /
    trained on), not s²/J. An error or a difference within ``resolution`` is rounding.

    A few huge errors of one method swamp the difference of the means, and an outlier that both
    share swamps their ratio. Near equal means the two tests coincide, so the clearer one is used.
    Errors that are ``counts`` are bounded and often 0, and need no ratio. The standard error of
    the difference is at least ``least_std_error``. The ``level`` holds for all ``tests`` at once.
    """
    from scipy.special import stdtr, stdtrit

    effect = difference = float(means[0] - means[1])
    std_error, relative = max(_std_error(by_fold), least_std_error), False
    tied = abs(difference) <= max(resolution, 1e-10 * means.max())  # as when both fit two levels
    if not counts and not tied:
        # The delta method: a log mean varies as the fold errors do, over that mean.
        floored = np.maximum(means, resolution)
        log_ratio = np.log(floored[0] / floored[1])
        log_std_error = _std_error(by_fold / floored[:, None, None])
        if relative := abs(log_ratio) * std_error > abs(difference) * log_std_error:
            effect, std_error = log_ratio, log_std_error
    if tied:
        effect, difference, p_value = 0.0, 0.0, 1.0
    else:
        p_value = float(2 * stdtr(dof, -abs(effect) / std_error)) if std_error else 0.0
    p_value, quantile = min(tests * p_value, 1.0), stdtrit(dof, 1 - (1 - level) / (2 * tests))
    figures = effect + quantile * std_error * np.array([0, -1, 1])
    centre, low, high = (np.exp(figures.clip(-700, 700)) if relative else figures).tolist()
    winner = None
    if p_value < 1 - level:
        winner = names[1] if difference > 0 else names[0]
    ratio = centre if relative else None
    return Verdict(*names, winner, difference, ratio, (low, high), level, p_value)


def _std_error(by_fold: np.ndarray) -> float:
    paired = by_fold[0] - by_fold[1]
    return float(paired.std(ddof=1) * (1 / paired.size + 1 / (paired.shape[1] - 1)) ** 0.5)
