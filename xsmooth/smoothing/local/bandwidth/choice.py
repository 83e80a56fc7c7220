"""The result of `select_bandwidth`, and statuses in words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.observations import Observations
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.status import DATA_SET_MEANINGS, POINT_MEANINGS, Status
from xsmooth_backends import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def status_notes(status: np.ndarray) -> list[str]:
    """One sentence for each kind of status in ``(rows, m)``."""
    seen = np.bitwise_or.reduce(status, axis=None)
    notes = []
    for flag, meaning in DATA_SET_MEANINGS.items():
        if seen & flag:
            count = np.count_nonzero(status[:, 0] & flag)
            in_some = f"In {count:,} of {len(status):,} data sets {meaning}"
            notes.append(in_some if len(status) > 1 else meaning[0].upper() + meaning[1:])
    for flag, meaning in POINT_MEANINGS.items():
        if seen & flag:
            notes.append(
                f"At {np.count_nonzero(status & flag):,} of {status.size:,} points {meaning}"
            )
    return [f"{note}." for note in notes]


def describe_lengths(lengths: Any) -> str:
    """One bandwidth, or the range of a batch of them."""
    values = np.ravel(to_host(lengths))
    values = values[~np.isnan(values)]
    ends = np.array([values.min(), values.max()])
    unit = ""
    if ends.dtype.kind == "m":
        ends = ends / np.timedelta64(1, "s")
        name = next((name for name, size in _SECONDS.items() if ends[1] >= 2 * size), "seconds")
        ends, unit = ends / _SECONDS[name], f" {name}"
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends)) + unit


@dataclass(frozen=True, repr=False)
class BandwidthChoice:
    """The bandwidth of each data set in a batch, as `select_bandwidth` returns it.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 100)
    >>> y = np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.2, 100)
    >>> choice = xs.select_bandwidth(x, y, rule="cv")
    >>> bool(choice.value == choice.candidates[np.nanargmin(choice.scores)])
    True
    """

    #: The rule's name; None for a bandwidth that the caller gave.
    rule: str | None
    #: ``(...)``, in x's units; NaN for a data set with too few points.
    value: Array
    #: ``(...)`` integers, to be read with `Status`.
    status: Array
    #: ``(..., k)``: the bandwidths that a searching rule tried, rising. A data set that tried fewer
    #: than k ends in NaN. None for "auto", "rsw" and "thumb".
    candidates: Array | None
    #: ``(..., k)``: their scores.
    scores: Array | None

    @property
    def notes(self) -> list[str]:
        """The statuses in words."""
        return status_notes(to_host(self.status).reshape(-1, 1))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the score against the bandwidth, and mark the choice.

        Parameters
        ----------
        ax : Axes, optional

        Returns
        -------
        Axes
        """
        from xsmooth.smoothing.local.bandwidth.plots import plot_scores

        if self.candidates is None:
            raise InputError(
                "Only the rules 'cv', 'gcv', 'aicc' and 'visual' have a score to plot."
            )
        name = str(RULES[str(self.rule)].score_name)
        return plot_scores(to_host(self.candidates), to_host(self.scores), name, ax)

    @property
    def source(self) -> str:
        """How it came about, in words."""
        return "as given" if self.rule is None else f"by rule {self.rule!r}"

    def __repr__(self) -> str:
        return "\n  ".join(
            [f"Bandwidth {describe_lengths(self.value)}, {self.source}", *self.notes]
        )


def in_callers_terms(data: Observations, choice: Bandwidths, rule: str | None) -> BandwidthChoice:
    def lengths(values: np.ndarray, *last: int) -> Any:
        return data.axis.length_labels(data.place, values.reshape(data.batch + last))

    value = lengths(np.where(data.unusable, np.nan, choice.value))
    status = np.where(data.unusable, int(Status.TOO_FEW_POINTS), choice.status).astype(np.int16)
    status = data.place.scalar_or_array(status.reshape(data.batch))
    if choice.candidates is None or rule is None or RULES[rule].score_name is None:
        return BandwidthChoice(rule, value, status, None, None)
    blank = np.where(data.unusable, np.nan, 0.0)[:, None]
    scores = data.shaped(choice.scores + blank, (*data.batch, -1))
    return BandwidthChoice(rule, value, status, lengths(choice.candidates + blank, -1), scores)
