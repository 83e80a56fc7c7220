"""What a method needs and can do. Callers ask this, and never the method's class."""

from typing import NamedTuple


class Traits(NamedTuple):
    """What a `Method` declares. The defaults promise nothing.

    Attributes
    ----------
    several_predictors, takes_weights, classifies : bool
        As the attributes of `Method`.
    skips_absent : bool
        It passes over points of weight 0, even if it takes no other weights.
    closed_form : bool
        False if `Fitted.leave_one_out` would be None, so that no fit is made to find out.
    derivative : int
        The order that it estimates.
    takes_derivative : bool
        It estimates the order `Sample.derivative` instead, if there is one.
    family, correlation : str or number
        What it assumes of the noise, as in `smooth`.
    fewest_points : int
        How many it needs.
    fewest_at_bandwidth : int, optional
        How many it needs with `Sample.bandwidth`; None if it does not heed that.
    one_bandwidth : bool
        Its only tuning is one bandwidth, which can be chosen on some data and held on others.
    rule : str, optional
        What chooses its bandwidth.
    bins : int, optional
        It sees the data on so many equally spaced nodes.
    periods : int
        How many periods of data `Periodic` lays out for it.
    reweights : bool
        It does not tune itself, so `Robust` can give it weights in place of pseudo-values.
    borrows : bool
        It heeds `Sample.borrowed`, so that small groups can be pooled.
    explains : bool
        Its `Fitted.diagnostics` are about the sample's own rows, in their order.
    keeps_lines : bool
        It leaves a straight line as it is.
    standardises : bool
        It keeps only a standardised copy of y.
    period : float, optional
        Its curve repeats after this.
    subjects, robust : bool
        It allows for `Sample.groups`, and for outliers.
    description : str
        What it is, for the reader of a study.

    Examples
    --------
    >>> import xsmooth as xs
    >>> traits = xs.Robust(xs.Periodic(xs.Loess(), period=24)).traits
    >>> traits.period, traits.robust, traits.takes_weights
    (24, True, True)
    """

    several_predictors: bool = False
    takes_weights: bool = False
    classifies: bool = False
    skips_absent: bool = False
    closed_form: bool = True
    derivative: int = 0
    takes_derivative: bool = False
    family: str = "gaussian"
    correlation: float | str = "auto"
    fewest_points: int = 2
    fewest_at_bandwidth: int | None = None
    one_bandwidth: bool = False
    rule: str | None = None
    bins: int | None = None
    periods: int = 2
    reweights: bool = False
    borrows: bool = False
    explains: bool = False
    keeps_lines: bool = False
    standardises: bool = False
    period: float | None = None
    subjects: bool = False
    robust: bool = False
    description: str = ""
